"""dask.array on our chunks: in this process, and on a cluster of two workers on loopback."""

import os
import signal
import subprocess
import sys
import time

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from dask.sizeof import sizeof
from distributed.protocol import deserialize_bytes, serialize, serialize_bytes

import emulator
import gpuarray as ga
import gpuarray.dask
from clusters import ON_FREE_PORTS
from gpuarray._core import host_copies
from gpuarray._runtime.dtypes import NAMES

from .compare import assert_equal

pytestmark = [pytest.mark.composed, pytest.mark.pooled, pytest.mark.xdist_group("dask")]

HOST = np.random.default_rng(0).integers(-4, 5, (20, 18)).astype(float)
# bfloat16 rounds each of these to 1.
FINE = np.full((8, 32), 1 + 2.0**-12, np.float32)
EXPRESSIONS = [
    "da.where(x > 0, np.abs(x) * 2, -x) + whole",
    "whole - x + HOST",
    "x.sum(0), x.max(), x.mean(1), x.var(0), (x > 3).any(1), da.nansum(x), x.cumsum(1)",
    "x[3:17:2, ::-1], x[5], x[[1, 19, 4]], x[None, :, 2]",
    "x.rechunk((7, 11)), x.T, x.ravel(), da.concatenate([x, x]), da.stack([x, x])",
    "da.roll(x, 3, 0)",
    "x @ x.T, x.T @ x[:, 0], x @ whole.T, da.einsum('ij,kj->ik', x, x)",
    "da.tensordot(x, x, (0, 0)), da.tensordot(x, x, 2), x.dot(x.T)",
    "x.astype('int8') @ x.T.astype('int8'), da.ones_like(x)",
    "x.map_overlap(lambda block: block * 2, depth=1, boundary='reflect')",
]


def evaluated(expression, whole, **options):
    names = {"x": da.from_array(whole, (8, 7)), "whole": whole, "HOST": HOST, "da": da, "np": np}
    return dask.compute(*eval(f"[{expression}]", names), **options)


def assert_as_numpy(found, expression):
    for actual, expected in zip(found, evaluated(expression, HOST, scheduler="sync"), strict=True):
        assert (type(actual), actual.dtype) == (ga.ndarray, expected.dtype)
        np.testing.assert_allclose(actual.get(), expected, rtol=1e-13)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_chunks_stay_on_the_device(expression, monkeypatch, strict):
    names = {"x": da.from_array(ga.asarray(HOST), (8, 7)), "whole": ga.asarray(HOST)}
    lazy = eval(f"[{expression}]", names | {"HOST": HOST, "da": da, "np": np})
    assert {type(each._meta) for each in lazy} == {ga.ndarray}
    with monkeypatch.context() as patch:
        patch.setattr(host_copies, "copy_to_host", lambda array, host: pytest.fail("a download"))
        found = dask.compute(*lazy, scheduler="threads")
    assert_as_numpy(found, expression)


@pytest.mark.parametrize(
    ("creation", "expected"),
    [
        ("da.ones((5, 6), chunks=3)", np.ones((5, 6))),
        ("da.zeros(5, chunks=3, dtype=ga.bfloat16)", np.zeros(5, ga.bfloat16)),
        ("da.full(4, 2.5, chunks=3)", np.full(4, 2.5)),
        ("da.empty((4, 0), chunks=3)", np.empty((4, 0))),
        ("da.arange(2, 20, 3, chunks=4)", np.arange(2, 20, 3)),
        ("da.from_array(HOST, 7).to_backend()", HOST),
    ],
)
def test_creation(creation, expected):
    with dask.config.set({"array.backend": "gpuarray"}):
        x = eval(creation)
    assert_equal(x.compute(scheduler="sync"), expected)
    assert type(x.to_backend("numpy").compute(scheduler="sync")) is np.ndarray


@pytest.mark.parametrize("generator", [da.random.default_rng, da.random.RandomState])
def test_random_chunks_differ_and_repeat(generator):
    with dask.config.set({"array.backend": "gpuarray"}):
        x, y = (generator(1).normal(size=4000, chunks=1000).compute(scheduler="sync") for _ in "xy")
    assert_equal(x, y.get())
    assert len(set(x.tolist())) == 4000
    assert abs(float(x.std()) - 1) < 0.1


@pytest.mark.parametrize("dtype", NAMES, ids=str)
@pytest.mark.parametrize("view", ["a", "a.T", "a[::-2, 1:]", "a[:0]", "a[1, 2]"])
def test_every_type_and_layout_is_sent_whole(dtype, view):
    sent = eval(view, {"a": ga.asarray(abs(HOST).astype(dtype))})
    assert serialize(sent)[0]["serializer"] == "dask"
    received = deserialize_bytes(serialize_bytes(sent))
    assert_equal(received, sent.get())
    assert (received.device, received._is_value) == (sent.device, sent._is_value)


def test_a_receiver_need_not_have_imported_anything(monkeypatch):
    monkeypatch.setenv("GPUARRAY_DEVICE", "cpu")  # for one that lacks the sender's device
    script = "import sys; from distributed.protocol import deserialize_bytes as read\n"
    script += "print(read(sys.stdin.buffer.read()).tolist())"
    message = serialize_bytes(ga.asarray([1.5, 2], ga.bfloat16))
    assert subprocess.check_output([sys.executable, "-c", script], input=message) == b"[1.5, 2.0]\n"


def test_sizes_and_tokens():
    a = ga.zeros((100, 50), "float32")
    assert [sizeof(x) for x in (a, a[:10], ga.broadcast_to(a[0], (9, 50)))] == [20_000, 2000, 200]
    assert sys.getsizeof(a) - sys.getsizeof(a[:]) == 20_000
    assert sizeof(q := ga.quantize(a, "int8")) == q.nbytes
    tokens = [dask.base.tokenize(x) for x in (a, a.copy(), a + 1, a.T, a.view("int32"))]
    assert (tokens[0], len(set(tokens))) == (tokens[1], 4)


PRODUCTS = ["x @ ones", "da.tensordot(x, ones, 1)", "da.einsum('ij,jk', x, ones)"]
PRODUCTS += ["x.rechunk((4, -1)).map_blocks(lambda a: a @ ga.ones((a.shape[1],) * 2, a.dtype))"]


def check_precision(product, **options):
    x, ones = (da.from_array(ga.asarray(each), 16) for each in (FINE, np.ones((32, 8), "float32")))
    names = {"x": x, "ones": ones, "da": da, "ga": ga}
    with ga.precision("bf16"):
        reduced = eval(product, names)
        with ga.precision("auto"):
            inner = eval(product, names)
    found = dask.compute(reduced, inner, eval(product, names), **options)
    assert [np.unique(each.get()).tolist() for each in found] == [[32], *[[32 + 2.0**-7]] * 2]
    assert not dask.config.get("array_plugins", None)


@pytest.mark.may_fall_back
@pytest.mark.parametrize("product", PRODUCTS)
def test_a_product_has_the_precision_in_which_it_was_written(product):
    check_precision(product, scheduler="threads")


# A cluster


@pytest.fixture(scope="module")
def client(pytestconfig):
    options = dict(ON_FREE_PORTS)
    if (name := pytestconfig.getoption("--device")) in emulator.SETUPS:
        options["preload"] = [f"import emulator\nemulator.install(**emulator.SETUPS[{name!r}])"]
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.register_plugin(ga.dask.AssignDevices())
        yield client


def test_the_same_expressions_on_a_cluster(client):
    expression = ", ".join(EXPRESSIONS)
    assert_as_numpy(evaluated(expression, ga.asarray(HOST), scheduler=client), expression)


def test_workers_make_and_keep_chunks_on_their_devices(client, device):
    with dask.config.set({"array.backend": "gpuarray"}):
        x = da.ones((40, 40), chunks=10, dtype=ga.bfloat16) * da.arange(40, chunks=10).astype(
            ga.bfloat16
        )
    kept = client.persist(x.T @ x)
    places = client.map(lambda a: (type(a), a.device.kind), distributed.futures_of(kept, client))
    assert set(client.gather(places)) == {(ga.ndarray, device.kind)}
    expected = (40 * np.outer(np.arange(40.0), np.arange(40))).astype(ga.bfloat16)
    found = kept.to_backend("numpy").compute(scheduler=client)
    np.testing.assert_allclose(found.astype(float), expected.astype(float), rtol=2**-6)


@pytest.mark.may_fall_back
def test_precision_reaches_the_workers(client):
    for product in PRODUCTS:
        check_precision(product, scheduler=client)


def test_a_product_outlives_a_worker(client, tmp_path, device):
    def dawdle(block):
        """The seventh product to start kills its worker, when both hold chunks and partial sums."""
        if block.size:
            with open(tmp_path / "started", "ab", buffering=0) as log:
                log.write(b".")
                if log.tell() == 7:
                    os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.01)
        return block

    host = np.random.default_rng(1).integers(-4, 5, (64, 64)).astype("float32")
    x = da.from_array(host, 16).to_backend("gpuarray")
    before = set(client.run(os.getpid).values())
    found = ((x @ x).map_blocks(dawdle) @ x).compute(scheduler=client)
    assert_equal(found, host @ host @ host)
    client.wait_for_workers(2, timeout=60)
    after = client.run(lambda: (os.getpid(), ga._devices.adopted_device().kind)).values()
    assert len({pid for pid, _ in after} - before) == 1
    assert {kind for _, kind in after} == {device.kind}


def test_a_star_import_does_not_hide_dask():
    assert "dask" not in ga.__all__


def test_a_plugin_with_no_devices_is_refused():
    with pytest.raises(ValueError, match="devices is empty"):
        ga.dask.AssignDevices([])
