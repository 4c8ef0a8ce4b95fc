import contextlib
import gc
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import gpuarray as ga

from .compare import is_external, is_gpu


def pytest_generate_tests(metafunc):
    name = metafunc.config.getoption("--device")
    may_have_own_routes = name == "emulator" or name.startswith(("cuda", "hip"))
    if "either_table" in metafunc.fixturenames and may_have_own_routes:
        metafunc.parametrize("either_table", ["default", "plain"], indirect=True)


@pytest.fixture
def gpu(device):
    if not is_gpu(device):
        pytest.skip("needs a GPU")


@pytest.fixture
def strict(device, monkeypatch):
    """Forbids fallbacks on `cpu` too. A partial backend lives by them."""
    if not is_external(device):
        monkeypatch.setenv("GPUARRAY_FALLBACK", "error")


@pytest.fixture
def own_kernels(device):
    if is_external(device):
        pytest.skip("the host does its work")


@pytest.fixture
def either_table(request):
    """Runs a test by the default routes, and again without those that take small products."""
    if getattr(request, "param", None) == "plain":
        request.getfixturevalue("without_own_routes")


@pytest.fixture(autouse=True)
def quiet_floating_point():
    """References overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def other_device(device):
    others = [found for found in ga.devices() if found != device]
    if not others:
        pytest.skip("needs a second device")
    return others[0]


@pytest.fixture
def empty_pool():
    """Start and end with no garbage, nothing cached and the limit as it was."""

    def drain():
        gc.collect()
        ga.synchronize()
        ga.memory.release()

    limit = ga.memory.stats().limit
    drain()
    ballast = _fill_cached_gaps()
    ga.memory.set_limit(limit)
    yield
    ballast.clear()
    ga.memory.set_limit(limit)
    drain()


def _fill_cached_gaps():
    """An array that an earlier test left alive keeps the rest of its segment cached."""
    stats, ballast = ga.memory.stats(), []
    ga.memory.set_limit(stats.used + stats.cached)
    for size in (2**20 + 512, 2**16, 512):
        with contextlib.suppress(ga.OutOfMemoryError):
            while ga.memory.stats().cached:
                ballast.append(ga.empty(size, "uint8"))
    return ballast


@pytest.fixture
def run(pytestconfig):
    """Gives the output of a script, which must end silently and with status 0.

    With `imports`, it starts with gpuarray as `ga`.
    """
    prelude = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n"
    if (name := pytestconfig.getoption("--device")).startswith("emulator"):
        prelude += f"import emulator; emulator.install(**emulator.SETUPS[{name!r}])\n"
    importing = "import gpuarray as ga\n"
    if is_external(ga.default_device()):
        importing += "import warnings; warnings.simplefilter('ignore', ga.FallbackWarning)\n"

    def run(script, imports=True, timeout=120):
        source = prelude + importing * imports + textwrap.dedent(script)
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", source]
        ended = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, check=False
        )
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout.strip()

    return run
