"""Values survive the trip to a device and back, at each size where the way changes."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core.host_copies import upload_into
from gpuarray._runtime.conversion import copy_in_parallel

MEBIBYTE = 1 << 20


def noise(nbytes, seed=0):
    words = np.random.PCG64([seed, nbytes]).random_raw(nbytes // 8 + 1)
    return words.view(np.uint8)[:nbytes]


@pytest.fixture(autouse=True, scope="module")
def _enough_copied_to_be_staged():
    ga.asarray(noise(20 * MEBIBYTE))


@pytest.mark.parametrize(
    "nbytes",
    [
        *(
            size + more
            for size in (1, 1 << 17, 1 << 19, MEBIBYTE, 2 * MEBIBYTE)
            for more in (-1, 0)
        ),
        5 * MEBIBYTE + 3,
        *(pytest.param(n * MEBIBYTE + 5, marks=pytest.mark.hardware) for n in (70, 600)),
    ],
)
def test_a_misaligned_source_may_change_once_it_is_uploaded(nbytes):
    source = noise(nbytes + 3)[3:]
    expected, array = source.copy(), ga.asarray(source)
    source[...] = 0
    assert np.array_equal(array.get(), expected)
    assert np.array_equal(array[1:].get(), expected[1:])


def test_many_small_uploads_keep_their_own_values():
    source = np.zeros(9001, np.int32)
    arrays = []
    for step in range(200):
        source[...] = step
        arrays.append(ga.asarray(source))
    assert [np.unique(array.get()).tolist() for array in arrays] == [[n] for n in range(200)]


def test_a_read_only_mapped_file_is_uploaded(tmp_path):
    values = noise(3 * MEBIBYTE)
    values.tofile(tmp_path / "values")
    mapped = np.memmap(tmp_path / "values", np.float32, "r", offset=1, shape=700_000)
    assert ga.asarray(mapped).get().tobytes() == mapped.tobytes()


@pytest.mark.parametrize("own_streams", [False, True])
def test_threads_transfer_at_once(own_streams):
    def work(seed):
        with ga.Stream() if own_streams else ga.default_device():
            sources = [noise(nbytes, seed) for nbytes in (8, 3 * MEBIBYTE, 5000, 600_000) * 2]
            arrays = [ga.asarray(source) for source in sources]
            return all(map(np.array_equal, [array.get() for array in arrays], sources))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


@pytest.mark.hardware
def test_an_interrupt_ends_a_huge_upload_early():
    source = np.ones(2048 * MEBIBYTE, np.uint8)
    array = ga.zeros(source.shape, source.dtype)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        with pytest.raises(KeyboardInterrupt):
            upload_into(array, source)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert array[-1:].get() == 0
    upload_into(array, source)
    assert array[-1:].get() == 1


LAYOUTS = {
    "dense": "a",
    "fortran": "a.T",
    "permuted": "a.transpose(1, 0, 2)",
    "stepped": "a[..., ::2]",
    "reversed": "a[::-1, :, ::-1]",
    "broadcast": "np.broadcast_to(a[:, :1], a.shape)",
    "swapped": "a.astype('>f8')",
    "unaligned": "np.frombuffer(b'.' + a.tobytes(), a.dtype, offset=1)",
}


@pytest.fixture(scope="module", params=[(2, 3, 4), (3, 701, 1002)], ids=["small", "large"])
def values(request):
    return np.random.default_rng(0).standard_normal(request.param)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(("dtype", "order"), [(None, "K"), ("float32", "K"), (None, "F")])
def test_any_layout_is_uploaded_as_numpy_would_copy_it(values, layout, dtype, order):
    source = eval(layout, {"a": values, "np": np})
    array, expected = ga.array(source, dtype, order=order), np.array(source, dtype, order=order)
    assert array.strides == expected.strides
    if not expected.flags.forc:  # so that the download needs no kernel
        axes = np.argsort(expected.strides)
        array, expected = array.transpose(*axes), expected.transpose(axes)
    assert np.array_equal(array.get(), expected)


def test_a_large_upload_rounds_once():
    # By way of float32 this would be a tie, and go down to 1.
    source = np.full(MEBIBYTE + 5, 1 + 2.0**-8 + 2.0**-40)
    assert (ga.asarray(source, ga.bfloat16).get().astype("float32") == 1 + 2.0**-7).all()


def test_a_large_conversion_warns_or_raises_as_numpy_does():
    source = np.ones(2 * MEBIBYTE)
    source[::100_000] = 1e300
    with np.errstate(over="warn"), pytest.warns(RuntimeWarning, match="overflow") as caught:
        array = ga.asarray(source, "float32")
    assert len(caught) == 1
    assert np.array_equal(array.get(), np.where(source > 1, np.inf, 1))
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        ga.asarray(source, "float32")


def test_a_large_conversion_needs_no_thread(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    source = np.arange(2 * MEBIBYTE)
    assert np.array_equal(ga.asarray(source, "int32").get(), source)


def test_an_interrupted_conversion_leaves_no_thread():
    def store(target, source):
        if threading.current_thread() is threading.main_thread():
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait(60)

    interrupted, threads = threading.Event(), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        copy_in_parallel(np.empty(8 * MEBIBYTE, bool), np.dtype(bool), "K", store)
    assert threading.active_count() == threads


@pytest.mark.parametrize("target", ["a[1]", "a[2].T", "a[:, 1]"])
@pytest.mark.parametrize("order", "CF")
def test_assigning_host_values_changes_only_the_target(target, order):
    source = np.arange(9, dtype="float32").reshape(3, 3).copy(order)
    array, expected = ga.zeros((3, 3, 3), "float32"), np.zeros((3, 3, 3), "float32")
    for a in (array, expected):
        eval(target, {"a": a})[...] = source
    assert np.array_equal(array.get(), expected)
