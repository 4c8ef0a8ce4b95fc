"""Deferred elementwise work: what is fused, when it runs, and what it keeps alive."""

import threading
import tracemalloc

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import fusion

MEGABYTE = 2**20


@pytest.fixture(autouse=True)
def _insisting(monkeypatch):
    monkeypatch.delenv("GPUARRAY_FUSE", raising=False)
    former = fusion.insist(True)
    yield
    fusion.insist(former)


@pytest.fixture
def fused(monkeypatch, capsys):
    """Gives the operations of each fused kernel since it was last asked."""
    monkeypatch.setenv("GPUARRAY_TRACE", "1")

    def read():
        lines = capsys.readouterr().err.splitlines()
        start = "gpuarray: fused "
        return [x[len(start) : x.index(" on ")] for x in lines if x.startswith(start)]

    return read


@pytest.fixture
def pair(rng):
    """Small integers, so that sums and products are exact."""
    return rng.integers(-9, 9, (2, 6, 8)).astype("float32")


class Foreign:
    """An array of ours, as if it were another library's."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def assert_equal(ours, expected):
    np.testing.assert_array_equal(ours.get(), expected, strict=True)


def used():
    return ga.memory.stats().used


def test_a_chain_is_one_kernel_with_the_bits_of_its_steps(rng, fused, monkeypatch):
    a, b = map(ga.asarray, rng.standard_normal((2, 6, 8)).astype("float32"))

    def chain():
        return (ga.exp(-((a - b) ** 2) / 2) * a + 1).get()

    together = chain()
    assert fused() == ["subtract, square, negative, divide, exp, multiply, add"]
    monkeypatch.setenv("GPUARRAY_FUSE", "0")
    assert chain().tobytes() == together.tobytes()
    assert fused() == []


@pytest.mark.composed
def test_broadcasts_casts_choices_and_slices_join_a_chain(pair, fused):
    def chain(xp, a, b):
        return xp.where(a[:, ::2] > b[0, :4], a[:, 1::2].astype("int16"), b[:, :1] * 2)

    assert_equal(chain(ga, *map(ga.asarray, pair)), chain(np, *pair))
    assert fused() == ["greater, astype, multiply, where"]


@pytest.mark.composed
@pytest.mark.parametrize("dtype", ["float16", ga.bfloat16, "int8", "bool"])
def test_each_step_rounds_to_its_own_type(rng, dtype):
    host = rng.uniform(-100, 100, 50).astype("float32")

    def chain(a):
        narrow = a.astype(dtype)
        return (narrow * narrow + narrow).astype("float64") / 4

    assert_equal(chain(ga.asarray(host)), chain(host))


def test_a_stencil_update_is_one_kernel_with_no_temporary(pair, fused):
    def update(u, v):
        v[1:-1] = u[2:] + u[:-2]

    u, v = map(ga.asarray, pair)
    peak = ga.memory.stats().peak
    update(u, v), update(*pair)
    assert fused() == ["add, copy"]
    assert ga.memory.stats().peak == peak
    assert_equal(v, pair[1])


@pytest.mark.composed
@pytest.mark.parametrize("shift", [0, 1, -1, 5, -17, 2**70])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_roll_is_read_in_place(pair, fused, shift, axis):
    a, b = map(ga.asarray, pair)
    distance = shift % pair[0].shape[axis]
    assert_equal(ga.roll(a, shift, axis) - b, np.roll(pair[0], distance, axis) - pair[1])
    assert fused() == ["roll, subtract"]
    assert_equal(ga.roll(a[0], shift) * b, np.roll(pair[0, 0], shift % 8) * pair[1])
    a += ga.roll(a, shift, axis)
    assert_equal(a, pair[0] + np.roll(pair[0], distance, axis))


@pytest.mark.composed
def test_a_right_side_that_reads_the_target_is_not_stored(pair, fused):
    x, g = map(ga.asarray, pair)
    before = used()
    x -= 2 * (g + x)
    ga.evaluate(x)
    assert fused() == ["add, multiply, subtract"]
    assert used() == before
    assert_equal(x, pair[0] - 2 * (pair[1] + pair[0]))


@pytest.mark.composed
def test_a_right_side_that_is_kept_has_the_old_values(pair):
    x, g = map(ga.asarray, pair)
    step = g + x
    x -= step
    assert_equal(step * 2, (pair[1] + pair[0]) * 2)
    assert float(step.sum()) == pair.sum()
    assert_equal(x, -pair[1])
    assert_equal(step, pair[1] + pair[0])


@pytest.mark.composed
@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:], np.s_[::-1]),
        (np.s_[:], np.s_[0]),
        (np.s_[:, ::2], np.s_[:, 1::2]),
        (np.s_[:, 2::2], np.s_[:, :-2:2]),
    ],
)
def test_an_overlapping_assignment_reads_first(pair, target, source):
    host, ours = pair[0], ga.asarray(pair[0])
    for a in (host, ours):
        a[target] += a[source] * 3
        a[target] = a[source] - 1
    assert_equal(ours, host)


@pytest.mark.composed
def test_updating_a_pending_array_leaves_it_pending(pair, fused):
    a, b = map(ga.asarray, pair)
    y = a * b
    earlier = y + 1
    y -= a
    assert y._is_pending
    assert_equal(y, pair[0] * pair[1] - pair[0])
    assert_equal(earlier, pair[0] * pair[1] + 1)
    assert fused() == ["multiply, subtract"]  # which stores the product for the other reader


@pytest.mark.composed
@pytest.mark.parametrize(
    "write",
    [
        lambda a: a.fill(0),
        lambda a: a[2:].__imul__(0),
        lambda a: a.__setitem__([0, 1], 0),
        lambda a: a.__setitem__(..., np.zeros(a.shape, a.dtype)),
        lambda a: a.sort(),
        lambda a: ga.matmul(ga.ones((6, 2), a.dtype), ga.ones((2, 8), a.dtype), out=a),
        pytest.param(lambda a: ga.from_dlpack(Foreign(a)).fill(0), marks=pytest.mark.shares_memory),
        lambda a: setattr(a, "shape", (8, 6)),
    ],
)
def test_readers_see_their_inputs_as_they_were(pair, write):
    a = ga.asarray(pair[0])
    y = (a + 1) * 2
    write(a)
    assert_equal(y, (pair[0] + 1) * 2)


@pytest.mark.shares_memory
def test_reads_of_shared_memory_are_never_deferred(pair):
    exported = ga.asarray(pair[0])
    imported = ga.from_dlpack(Foreign(exported))
    assert not (exported + 1)._is_pending
    assert not (imported + 1)._is_pending
    assert not ga.roll(imported, 1, 0)._is_pending


@pytest.mark.parametrize(
    "use",
    [
        ga.evaluate,
        lambda y: ga.evaluate({"a": [(y, 1.0, None)]}),
        lambda y: ga.evaluate(),
        lambda y: y[0],
        lambda y: y.get(),
        lambda y: y @ ga.ones((8, 2), y.dtype),
        lambda y: ga.synchronize(),
        lambda y: ga.Event().record(),
        lambda y: ga.Stream().__enter__().__exit__(None, None, None),
    ],
)
def test_what_evaluates(pair, use):
    y = ga.asarray(pair[0]) + 1
    assert y._is_pending
    assert (y.shape, y.strides, y.dtype) == (pair[0].shape, pair[0].strides, pair.dtype)
    assert y._is_pending
    use(y)
    assert not y._is_pending


@pytest.mark.parametrize("end", [ga.Stream.synchronize, ga.Stream.record, lambda s: s.done])
def test_a_stream_has_its_work_when_asked_about_it(pair, end):
    a = ga.asarray(pair[0])
    with ga.Stream() as stream:
        y = a + 1
        end(stream)
        assert not y._is_pending
        z = a + 1
    assert not z._is_pending


def test_evaluate_refuses_what_is_no_array():
    with pytest.raises(TypeError, match="takes arrays, not str"):
        ga.evaluate("a")


def test_errors_of_shape_and_type_come_at_the_call(pair):
    y = ga.asarray(pair[0]) + 1
    with pytest.raises(ValueError, match="broadcast"):
        y + ga.ones(5, y.dtype)
    with pytest.raises(TypeError):
        y & y
    with pytest.raises(ValueError, match="too big"):
        ga.broadcast_to(y[0, :1], (2**32, 1)) + ga.broadcast_to(y[0, :1], (2**32,))


def test_two_pending_arrays_are_not_taken_for_one(pair):
    a, b = map(ga.asarray, pair)
    assert not ga.may_share_memory(a + 1, b + 1)
    assert "symmetric" not in str(ga.explain(a + 1, b.T + 1).route)
    assert_equal((a + 1) @ (b.T + 1), (pair[0] + 1) @ (pair[1].T + 1))


@pytest.mark.composed
def test_a_value_in_constant_use_gets_stored(pair, fused):
    a = ga.asarray(pair[0])
    weights = a * a
    for _ in range(5):
        ga.evaluate(weights + a)
    assert len(fused()) <= 2
    assert not weights._is_pending


def test_one_kernel_stores_all_the_variables_of_a_loop(pair, fused):
    def step(x, v):
        v = v - x
        return x + 2 * v, v

    ours, expected = tuple(map(ga.asarray, pair)), tuple(pair)
    before = used()
    for _ in range(3):
        ours, expected = step(*ours), step(*expected)
        ga.evaluate()
        assert fused() == ["subtract, multiply, add"]
        assert used() == before
    assert_equal(ours[0], expected[0])
    assert_equal(ours[1], expected[1])


@pytest.mark.parametrize("shape", [(6, 8), (70, 67)])
@pytest.mark.parametrize("transposed", [False, True])
def test_an_assignment_stores_the_readers_of_its_target_first(rng, fused, shape, transposed):
    x = rng.integers(-9, 9, shape).astype("float32")
    g = np.asarray(x * x, order="F" if transposed else "C")

    def update(x, g):
        is_low = x < g - 3
        x += is_low * g
        return x, is_low

    ours = update(ga.asarray(x), ga.asarray(g))
    ga.evaluate(ours[0])
    assert fused() == ["subtract, less, multiply, add"]
    for found, expected in zip(ours, update(x, g), strict=True):
        assert_equal(found, expected)
    assert fused() == []


@pytest.mark.composed
def test_a_long_loop_is_cut_at_the_same_point_of_its_body(pair, fused):
    def loop(x):
        for _ in range(200):
            x = abs(abs(x - 1) * -1 + 3) - x * 0
        return x

    ours = loop(ga.asarray(pair[0]))
    kernels = fused()
    assert len(kernels) > 20
    assert len(set(kernels)) == 1
    assert_equal(ours, loop(pair[0]))


@pytest.mark.composed
@pytest.mark.parametrize("steps", [20_000, pytest.param(10**6, marks=pytest.mark.hardware)])
def test_a_long_loop_holds_bounded_memory(steps):
    def loop(x, steps):
        for _ in range(steps):
            x = x + 1
        return x

    x = loop(ga.zeros(4), steps - 5000)
    before = used()
    tracemalloc.start()
    x = loop(x, 5000)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 50_000
    assert used() <= before + 512
    assert_equal(x, np.full(4, float(steps)))


def test_only_so_many_results_stay_pending(pair):
    a = ga.asarray(pair[0])
    results = [a + i for i in range(300)]
    assert 0 < sum(y._is_pending for y in results) < 200
    assert_equal(results[0], pair[0])


@pytest.mark.composed
@pytest.mark.usefixtures("empty_pool")
def test_dropped_inputs_are_not_kept_for_long():
    before, most = used(), 0
    total = ga.zeros(8 * MEGABYTE, "uint8")
    for _ in range(12):
        total = total + ga.ones(8 * MEGABYTE, "uint8")
        most = max(most, used())
    assert most - before <= 2 * 8 * MEGABYTE
    assert int(total.min()) == int(total.max()) == 12


@pytest.mark.composed
@pytest.mark.usefixtures("empty_pool")
def test_dropped_inputs_go_before_memory_runs_out():
    ga.memory.set_limit(used() + ga.memory.stats().cached + 4 * 65536)
    total = ga.zeros(65536, "uint8")
    for _ in range(12):
        total = total + ga.ones(65536, "uint8")
    assert_equal(total, np.full(65536, 12, "uint8"))


def test_a_result_takes_the_place_of_an_input_that_is_gone(pair):
    a = ga.asarray(pair[0])
    address, y = a._address, a + 1
    del a
    assert y._address == address
    assert_equal(y, pair[0] + 1)


def test_but_not_if_something_else_reads_it(pair):
    a = ga.asarray(pair[0])
    y, z = a + 1, a + 2
    del a
    assert_equal(y, pair[0] + 1)
    assert_equal(z, pair[0] + 2)


@pytest.mark.usefixtures("empty_pool")
def test_a_late_error_names_its_operation_and_leaves_the_arrays_usable(pair):
    a = ga.asarray(pair[0])
    ga.memory.set_limit(used())
    y = a + 1
    for attempt in (y.get, ga.synchronize, lambda: a.fill(0)):
        with pytest.raises(ga.OutOfMemoryError, match=r"earlier add, of float32 \(6, 8\)"):
            attempt()
    ga.memory.set_limit(None)
    assert_equal(y, pair[0] + 1)
    assert_equal(a, pair[0])


def test_threads_can_ask_for_one_pending_array_at_once(pair):
    a, results = ga.asarray(pair[0]), []
    for _ in range(10):
        y = a + 1
        threads = [threading.Thread(target=lambda y=y: results.append(y.get())) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    np.testing.assert_array_equal(results, [pair[0] + 1] * 40)
