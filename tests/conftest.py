"""`--device` chooses where the tests run: cpu, an emulated GPU, or a real cuda or hip one."""

import gc
import os
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

import emulator

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def is_external(name):
    """A backend of someone else's, for which the host does all but products."""
    return name.partition(":")[0] not in ("cpu", "cuda", "hip", *emulator.SETUPS)


def is_hardware(name):
    return name.partition(":")[0] in ("cuda", "hip")


def pytest_addoption(parser):
    names = ", ".join(["cpu", *emulator.SETUPS, "partial", "cuda", "cuda:N", "hip", "hip:N"])
    parser.addoption("--device", default="cpu", help=f"one of: {names}")
    parser.addoption(
        "--exact-memory",
        action="store_true",
        help="give each array an allocation of its own, for a memory checker",
    )
    parser.addoption(
        "--thorough", action="store_true", help="on an emulator, run the `composed` tests too"
    )
    parser.addoption(
        "--programs", type=float, default=1, help="run so many times as many random programs"
    )


def pytest_configure(config):
    name = config.getoption("--device")
    os.environ["GPUARRAY_DEVICE"] = name
    for setting in ("GPUARRAY_FALLBACK", "GPUARRAY_TRACE"):
        os.environ.pop(setting, None)
    os.environ["SCIPY_ARRAY_API"] = "1"  # which SciPy reads when it is imported
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new process compiles the package
    # Shared between runs and workers, and apart from the user's own cache.
    cache = os.path.join(tempfile.gettempdir(), f"gpuarray-tests-{os.geteuid()}-{name}")
    os.environ.setdefault("GPUARRAY_CACHE_DIR", cache)
    if name == "partial":
        import partial_backend

        config.add_cleanup((folder := tempfile.TemporaryDirectory()).cleanup)
        paths = partial_backend.register(folder.name)
        sys.path += paths
        os.environ["PYTHONPATH"] = os.pathsep.join(
            [*paths, *filter(None, [os.getenv("PYTHONPATH")])]
        )
    if is_external(name):
        reason = rf".*\b{name.partition(':')[0]}.\d+ has"
        config.addinivalue_line("filterwarnings", f"ignore:{reason}:gpuarray.FallbackWarning")
    if name in emulator.SETUPS:
        machine = emulator.install(**emulator.SETUPS[name])
        os.environ["GPUARRAY_DEVICE"] = "cuda:0" if machine.cuda else "hip:0"


def pytest_collection_modifyitems(config, items):
    if config.getoption("--device") in emulator.SETUPS and not config.getoption("--thorough"):
        left_out = [item for item in items if item.get_closest_marker("composed")]
        items[:] = [item for item in items if not item.get_closest_marker("composed")]
        config.hook.pytest_deselected(items=left_out)
    if not is_hardware(config.getoption("--device")):
        for item in items:
            if item.get_closest_marker("hardware"):
                item.add_marker(pytest.mark.skip(reason="needs a real GPU: --device cuda or hip"))
    if is_external(config.getoption("--device")):
        for item in items:
            if item.get_closest_marker("shares_memory"):
                item.add_marker(pytest.mark.skip(reason="its memory is its own"))


def pytest_collection_finish():
    gc.freeze()  # many tests collect garbage, which would walk all the test items each time


@pytest.fixture(scope="session")
def device():
    import gpuarray as ga

    return ga.default_device()


@pytest.fixture
def without_own_routes(monkeypatch):
    """Small products reach BLAS, or the integer kernels, as large ones do."""
    from gpuarray._core.product import forget_plans
    from gpuarray._gemm import table

    for row in ("ROUTES", "CONJUGATING"):
        rest = {name: each for name, each in getattr(table, row).items() if name not in table._OWN}
        monkeypatch.setattr(table, row, rest)
    forget_plans()
    yield
    forget_plans()


@pytest.fixture(autouse=True)
def fallbacks_forbidden(request, monkeypatch):
    """A GPU must do a conformance test's work itself, unless the test is about a fallback."""
    name = request.config.getoption("--device")
    is_gpu = name == "emulator" or is_hardware(name)
    conformance = request.node.path.parent.name == "conformance"
    if is_gpu and conformance and not request.node.get_closest_marker("may_fall_back"):
        monkeypatch.setenv("GPUARRAY_FALLBACK", "error")


_used_when_collected = []


@pytest.fixture(autouse=True)
def no_earlier_garbage():
    """Arrays in an earlier test's tracebacks would be freed while this one counts bytes."""
    from gpuarray._devices import opened_contexts

    def used():
        pools = (pool for x in opened_contexts() for pool in (x.pool, x.managed_pool))
        return [pool.statistics()[0] for pool in pools]

    if used() != _used_when_collected:  # a collection for every test would be slow
        gc.collect()
        _used_when_collected[:] = used()


@pytest.fixture(autouse=True)
def guarded_memory(request, device, no_earlier_garbage):
    """The emulator's sentinels surround allocations, so each array must have its own.

    Tests marked `pooled` are about the pool, and get it as users do.
    """
    emulated = request.config.getoption("--device") in emulator.SETUPS
    # A map loads the whole of an aligned pack of which it needs a part. Sentinels allow that.
    exact = 1 if emulated else 16 * request.config.getoption("--exact-memory")
    pool = device._context.pool
    wanted = 0 if request.node.get_closest_marker("pooled") else exact
    if pool.exact != wanted:
        pool.release()
        pool.exact = wanted
    yield
    if emulated:
        emulator.check()
    elif request.node.get_closest_marker("hardware"):
        pool.release()  # parallel workers share the card, and must not each hoard gigabytes
