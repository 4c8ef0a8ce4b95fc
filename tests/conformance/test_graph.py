"""A function under `ga.graph` gives what the function gives, call after call."""

import collections
import copy
import gc
import pickle
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, is_gpu

CALLS = 4  # one records, and one more may set things up
Pair = collections.namedtuple("Pair", "first second")
SCALE = 2.0


def whole(rng, *shape, dtype="float32"):
    """Small whole numbers, whose sums and products are exact in any order."""
    return rng.integers(-4, 5, shape).astype(dtype)


def counted(fn):
    """A graph of `fn`, and a list that grows whenever its Python runs."""
    runs = []

    def noting(*args, **kwargs):
        runs.append(None)
        return fn(*args, **kwargs)

    return ga.graph(noting), runs


def assert_ran(runs, recordings, calls):
    assert len(runs) == (recordings if is_gpu(ga.default_device()) else calls)


def assert_replays(fn, operands, recordings=1):
    """Each result is compared only after all the calls, which must have left it alone."""
    (step, runs), outcomes = counted(fn), []
    for _ in range(CALLS):
        hosts = operands()
        plain, given = ([ga.asarray(host) for host in hosts] for _ in range(2))
        outcomes.append((fn(*plain), plain, step(*given), given))
    for expected, plain, actual, given in outcomes:
        if not isinstance(expected, tuple):
            expected, actual = (expected,), (actual,)
        for ours, theirs in zip([*actual, *given], [*expected, *plain], strict=True):
            assert ours.strides == theirs.strides
            if theirs.dtype.kind in "fc":  # a fused reduction may add in another order
                assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
                np.testing.assert_allclose(ours.get(), theirs.get(), rtol=1e-5, atol=1e-5)
            else:
                assert_equal(ours, theirs.get())
    assert len(runs) <= recordings or not is_gpu(ga.default_device())


@ga.graph
def doubled(x):
    """Twice x."""
    return x * 2


# What may be inside

EXPRESSIONS = [
    "ga.tanh(a @ b + 1) @ b - a.sum(0)",
    "ga.matmul(a, b, precision='native')",
    "a.astype('int32') @ b.astype('int32')",
    "a @ a.T, a @ b[0]",
    "ga.gemm(a, b, a, alpha=2, beta=3, bias=b[0], activation='relu')",
    "ga.einsum('ij,jk,kl->il', a, b, a)",
    "(a * b).sum(), a.max(1), a.argmin(0), a.cumsum(1)",
    "ga.zeros(5) + a[0, :5], ga.arange(8) * a, ga.zeros(3), ga.empty(0)",
    "a + np.arange(8, dtype='float32'), ga.asarray([1, 2])",
    "ga.concatenate([a, b.T]), ga.roll(a, 3, 1) + b, ga.pad(a, 1)",
    "ga.sort(a), b[ga.argsort(a[0], stable=True)]",
    "a[abs(b[0]).astype('int64')], a[[1, 3]]",
    "ga.fft.rfft(a), ga.fft.fft2(b)",
    "ga.linalg.solve(a + 40 * ga.eye(8, dtype='float32'), b), ga.linalg.norm(a)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression(expression, rng):
    fn = eval(f"lambda a, b: ({expression})", {"ga": ga, "np": np})
    assert_replays(fn, lambda: [whole(rng, 8, 8), whole(rng, 8, 8)])


@pytest.mark.may_fall_back
@pytest.mark.filterwarnings("ignore::gpuarray.FallbackWarning")
@pytest.mark.parametrize("mode", ["native", "tf32", "bf16", "fp8"])
def test_products_by_the_libraries(mode, rng, without_own_routes):
    assert_replays(
        lambda a, b: ga.matmul(a, b, precision=mode) + 1,
        lambda: [whole(rng, 32, 48), whole(rng, 48, 16)],
    )


@pytest.mark.hardware
@pytest.mark.parametrize(
    ("dtype", "m", "k", "n"),
    [
        ("float32", 2048, 2048, 2048),
        ("float16", 1023, 1025, 1027),
        ("float16", 4, 4096, 4096),
        ("float64", 4096, 4096, 2),
        ("float32", 16, 200_000, 16),
        ("int32", 1024, 1024, 1024),
        ("int8", 512, 512, 512),
        ("complex64", 300, 300, 300),
    ],
)
def test_large_products(dtype, m, k, n, rng):
    assert_replays(
        lambda a, b: (a @ b, (a[:, :512] @ a[:, :512].T)[::2]),
        lambda: [whole(rng, m, k, dtype=dtype), whole(rng, k, n, dtype=dtype)],
    )


@pytest.mark.hardware
@pytest.mark.parametrize(
    "expression",
    ["(a * a).sum(), a.sum(0)", "a.cumsum()", "ga.sort(a, None)", "ga.fft.fft2(a)", "ga.median(a)"],
)
def test_large_arrays(expression, rng):
    fn = eval(f"lambda a: ({expression})", {"ga": ga})
    assert_replays(fn, lambda: [whole(rng, 1500, 2000, dtype="float64")])


def test_a_quantized_operand(rng):
    weights = ga.quantize(ga.asarray(whole(rng, 16, 64)), "int8")
    assert_replays(lambda x: x @ weights.T, lambda: [whole(rng, 2, 64)], recordings=2)


def test_a_kernel_of_the_users(gpu, rng):
    source = 'extern "C" __global__ void add(const float* x, float* y, float z) {'
    kernel = ga.Kernel(source + "y[threadIdx.x] = x[threadIdx.x] + z; }", "add")

    def fn(x):
        y = ga.empty_like(x)
        kernel((1,), (8,), (x * 2, y, np.float32(3)))
        return y

    assert_replays(fn, lambda: [whole(rng, 8)])


def test_a_graph_inside_another(rng):
    doubled(ga.asarray(whole(rng, 8)))
    assert_replays(lambda x: doubled(doubled(x) + 1), lambda: [whole(rng, 8)])


def test_random_numbers_are_those_of_plain_calls():
    def walk(x, generator):
        x = x + generator.standard_normal(6)
        return x * generator.random(6) + generator.integers(0, 9, 6)

    step, runs = counted(walk)
    ours, theirs, x = ga.random.default_rng(1), ga.random.default_rng(1), ga.zeros(6)
    for _ in range(CALLS):
        assert_equal(step(x, ours), walk(x, theirs).get())
        assert_equal(ours.random(2), theirs.random(2).get())
    assert_ran(runs, 1, CALLS)


def test_seeding_between_calls_repeats_the_numbers():
    step, x, seen = ga.graph(lambda x: x + ga.random.rand(4)), ga.zeros(4), []
    for _ in range(2):
        ga.random.seed(5)
        seen.append([tuple(step(x).tolist()) for _ in range(3)])
    assert seen[0] == seen[1]
    assert len(set(seen[0])) == 3


# Arguments and results


def test_each_shape_type_and_layout_has_a_recording(rng):
    step, runs = counted(lambda x: x * 2 + x.sum())
    views = [lambda x: x, lambda x: x[:2], lambda x: x.T, lambda x: x[::-1, 1::2]]
    views += [lambda x: x.astype("int32"), lambda x: x[1, 1, ...]]
    for view in views * 3:
        host = whole(rng, 4, 6)
        expected = view(host) * 2 + view(host).sum()
        assert_equal(step(view(ga.asarray(host))), expected)
    assert_ran(runs, len(views), 3 * len(views))


def test_an_empty_argument(rng):
    assert_replays(lambda x, y: y + x.sum(), lambda: [whole(rng, 0, 3), whole(rng, 3)], CALLS)


def test_nested_arguments_and_results(rng):
    def fn(layers, *, inputs):
        x = inputs["x"]
        for w, b in layers:
            x = x * w + b
        return {"out": [x, Pair(x.sum(), None)], "depth": len(layers), "again": x}

    step, runs = counted(fn)
    for _ in range(CALLS):
        x, w, b = whole(rng, 3, 5)
        layers = [(ga.asarray(w), ga.asarray(b)), Pair(ga.asarray(b), ga.asarray(w))]
        result = step(layers, inputs={"x": ga.asarray(x)})
        assert_equal(result["out"][0], (x * w + b) * b + w)
        assert_equal(result["out"][1].first, ((x * w + b) * b + w).sum())
        assert result["again"] is result["out"][0]
        assert (result["depth"], result["out"][1].second) == (2, None)
    assert_ran(runs, 1, CALLS)


def test_many_arguments_and_results(rng):
    assert_replays(lambda *xs: tuple(x + x for x in xs), lambda: list(whole(rng, 130, 3)))


def test_numbers_are_told_apart_by_type_and_value():
    step, host = ga.graph(lambda x, y: x * y), np.arange(1, 4, dtype="int32")
    for number in [1, 1.0, True, 2, 0.0, -0.0, np.float32(2), np.nan] * 2:
        assert_equal(step(ga.asarray(host), number), host * number, signed_zeros=True)


def test_a_number_that_keeps_changing_stops_being_recorded():
    step, x = ga.graph(lambda x, t: x + t), ga.zeros(3)
    step(x, -1.0)
    used = ga.memory.stats().used
    for t in range(200):
        assert step(x, float(t)).tolist() == [t] * 3
    assert ga.memory.stats().used - used < 32 << 10


def test_numpy_arguments_are_read_at_each_call(rng):
    (step, runs), x, host = counted(lambda x, batch: x + batch[0]), ga.ones(4), np.zeros(4)
    for _ in range(CALLS):
        host[:] = whole(rng, 4)
        assert_equal(step(x, [host]), host + 1)
    assert_ran(runs, 1, CALLS)


def test_a_numpy_argument_updated_in_place():
    def bump(host):
        host += 1

    step, host = ga.graph(bump), np.zeros(3)
    for _ in range(CALLS):
        step(host)
    assert host.tolist() == [CALLS] * 3


@pytest.mark.parametrize("size", [6, 300_000])
def test_arguments_updated_in_place(size, rng):
    def fn(x, v):
        v -= x
        x[1:] += v[:-1]
        return x * 2

    assert_replays(fn, lambda: list(whole(rng, 2, size, dtype="float64")))


def test_a_result_fed_back(rng):
    step, host = ga.graph(lambda x: x[::-1] + 1), whole(rng, 5)
    states = [ga.asarray(host)]
    for _ in range(6):
        states.append(step(states[-1]))
    for state in states:
        assert_equal(state, host)
        host = host[::-1] + 1


def test_arguments_that_share_memory(rng):
    def fn(x, y):
        x += 1
        return x * y

    step = ga.graph(fn)
    pairs = ["a[:4], a[4:]", "a[:4], a[:4]", "a[:4], a[2:6]", "a[::2], a[1::2]", "a[4:], a[7:3:-1]"]
    for pair in [*pairs, "a, a", "a, a.copy()"] * 3:
        host = whole(rng, 8)
        array = ga.asarray(host)
        assert_equal(step(*eval(pair, {"a": array})), fn(*eval(pair, {"a": host})))
        assert_equal(array, host)


def test_an_argument_or_its_view_as_a_result(rng):
    step = ga.graph(lambda x: (x, x[1:].T, (y := x + 1), y[0]))
    for _ in range(CALLS):
        host = whole(rng, 3, 4)
        x = ga.asarray(host)
        same, view, made, row = step(x)
        assert same is x
        view[...], row[...] = 7, 9
        expected = host + 1
        host[1:], expected[0] = 7, 9
        assert_equal(x, host)
        assert_equal(made, expected)


def test_deferred_work_around_a_call(rng):
    def bump(x):
        x += 1

    step, host = ga.graph(bump), whole(rng, 5)
    for _ in range(CALLS):
        x = ga.asarray(host) * 2
        ga.evaluate(x)
        before = x * 3
        step(x)
        assert_equal(before, host * 6)
        assert_equal(x, host * 2 + 1)
        assert_equal(doubled(x - 1), host * 4)


# What the function reaches by itself


def test_a_closed_over_array_is_read_and_written_where_it_is():
    weights, total = ga.ones(3), ga.zeros(3)

    def fn(x):
        total[...] += x * weights
        return total

    step, runs = counted(fn)
    for _ in range(CALLS):
        assert step(ga.ones(3)) is total
        weights *= 2
    assert total.tolist() == [2**CALLS - 1] * 3
    assert_ran(runs, 1, CALLS)


def test_a_closed_over_array_as_an_argument_too():
    state = ga.ones(3)

    def fn(x):
        state[...] += 1
        return x + state

    for order in ("sso", "oos"):
        step = ga.graph(fn)
        for which in order * 2:
            after = state.get() + 1
            x = state if which == "s" else ga.zeros(3)
            assert_equal(step(x), after * 2 if which == "s" else after)


def test_variables_that_are_given_new_values(monkeypatch):
    offset, settings, host = ga.zeros(2), {"power": 1}, np.zeros(2)
    step, x = ga.graph(lambda x: (x * SCALE) ** settings["power"] + offset + host), ga.ones(2)

    def check(expected):
        assert [step(x).tolist() for _ in range(2)] == [[expected] * 2] * 2

    check(2)
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    check(3)
    settings["power"] = 2
    check(9)
    former, offset = offset, ga.ones(2)
    check(10)
    host += 5
    check(15)
    assert former.tolist() == [0, 0]


class Model:
    def __init__(self, weight):
        self.weights, self.rate = ga.full(3, float(weight)), 1.0

    @ga.graph
    def train(self, x):
        self.weights -= self.rate * x
        return self.weights.sum()


def test_a_method():
    first, second, x = Model(10), Model(20), ga.ones(3)
    assert [float(each.train(x)) for each in [first, second] * 3] == [27, 57, 24, 54, 21, 51]
    first.rate = 2.0
    assert float(first.train(x)) == 15
    first.weights = ga.zeros(3)
    assert float(first.train(x)) == -6
    dropped = weakref.ref(first)
    del first
    assert dropped() is None


def test_a_decorated_function_is_like_the_function():
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert copy.deepcopy(ga.graph(abs))(ga.asarray([-1])).tolist() == [1]
    with pytest.raises(TypeError, match="graph takes a function"):
        ga.graph(3)


def test_the_precision_of_a_block(rng):
    step, x = ga.graph(lambda x: x @ x), ga.asarray(rng.random((16, 16), "float32"))
    for mode in ["auto", "bf16"] * 2:
        with ga.precision(mode), warnings.catch_warnings(action="ignore"):
            assert_equal(step(x), (x @ x).get())


def rebinding():
    total = ga.zeros(2)

    def fn(x):
        nonlocal total
        total = total + x
        return total

    return fn


def keeping():
    history = []
    return lambda x: history.append(x + 1) or sum(history)


def counting():
    time = 0

    def fn(x):
        nonlocal time
        time += 1
        return x * time

    return fn


def drawing_on_the_host():
    generator = np.random.default_rng(0)
    return lambda x: x + generator.random(2)


def iterating():
    batches = iter(np.arange(40.0).reshape(20, 2))
    return lambda x: x + next(batches)


def seeding():
    return lambda x: x + ga.random.default_rng(3).random(2)


@pytest.mark.may_fall_back
@pytest.mark.parametrize(
    "make", [rebinding, keeping, counting, drawing_on_the_host, iterating, seeding]
)
def test_a_function_with_effects_on_the_host_is_called_each_time(make, device, monkeypatch):
    monkeypatch.setattr("gpuarray._runtime.fallback._reported", set())
    step, plain, x = ga.graph(make()), make(), ga.ones(2)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(6):
            assert_equal(step(x), plain(x).get())
    said = ["ga.graph cannot replay" in str(warning.message) for warning in caught]
    assert said == ([True] if is_gpu(device) else [])


@pytest.mark.may_fall_back
@pytest.mark.filterwarnings("ignore::gpuarray.FallbackWarning")
def test_a_call_to_the_solver_library(rng):
    assert_replays(
        lambda a: ga.linalg.eigvalsh(a + a.T),
        lambda: [whole(rng, 70, 70, dtype="float64")],
        recordings=CALLS,
    )


# Errors

HOST_READS = ["x.get()", "float(x[0])", "1 if x.sum() > 0 else 2", "repr(x)", "np.asarray(x)"]


@pytest.mark.parametrize("read", [*HOST_READS, "x[x > 0]", "x.tolist()"])
def test_a_host_read_is_refused(read, device):
    step, x = ga.graph(eval(f"lambda x: (x + 1, {read})", {"np": np})), ga.ones(3)
    if not is_gpu(device):
        assert step(x)[0].tolist() == [2, 2, 2]
        return
    with ga.Stream():
        for _ in range(20):
            with pytest.raises(RuntimeError, match=r"ga\.graph cannot make a host read"):
                step(x)
        assert [doubled(x).tolist() for _ in range(2)] == [[2, 2, 2]] * 2


def test_an_exception_leaves_what_was_done_before_it():
    failing = [True]

    def fn(x):
        x += 1
        if failing[0]:
            raise KeyError("from the function")
        return x * 2

    step, x = ga.graph(fn), ga.zeros(2)
    with pytest.raises(KeyError, match="from the function"):
        step(x)
    failing[0] = False
    assert [step(x).tolist() for _ in range(3)] == [[4, 4], [6, 6], [8, 8]]


def test_a_replay_checks_its_indices():
    def fn(x, index):
        x += 1
        x[index] = 0

    steps, x = [ga.graph(lambda x, index: x[index]), ga.graph(fn)], ga.zeros(3)
    for step in steps:
        for _ in range(2):
            step(x, ga.asarray([0]))
        with pytest.raises(IndexError, match="out of bounds"):
            step(x, ga.asarray([3]))
        step(x, ga.asarray([1]))
    with pytest.raises(IndexError, match="out of bounds"):
        ga.graph(lambda x, index: x[index])(x, ga.asarray([3]))  # while recording, too
    assert x.tolist() == [2, 0, 4]


def test_a_replay_finds_a_singular_matrix():
    step = ga.graph(ga.linalg.inv)
    for scale in (1, 2, 0, 4):
        if scale:
            assert_equal(step(ga.eye(2) * scale), np.eye(2) / scale)
        else:
            with pytest.raises(ga.linalg.LinAlgError, match="Singular"):
                step(ga.zeros((2, 2)))


# Streams, threads and memory


@pytest.mark.pooled
def test_calls_on_several_streams(rng):
    step, host = ga.graph(lambda x, w: (x @ w) % 5 + 1), whole(rng, 8, 8)
    x, w, expected = ga.asarray(host), ga.asarray(host), host
    for stream in [ga.Stream(), ga.Stream()] * 3:
        with stream:
            x = step(x, w)
        x, expected = step(x, w), ((expected @ host) % 5 + 1) @ host % 5 + 1
    assert_equal(x, expected)


@pytest.mark.pooled
def test_a_stream_block_inside(rng):
    stream = ga.Stream()

    def fn(x):
        with stream:
            y = x * 2
        stream.synchronize()
        return y + 1

    assert_replays(fn, lambda: [whole(rng, 5)])


@pytest.mark.pooled
@pytest.mark.parametrize("own_streams", [False, True])
def test_threads_share_a_graph(own_streams, device):
    step, barrier = ga.graph(lambda x: (x + 1).cumsum()[::-1] - x.sum()), threading.Barrier(4)

    def work(number):
        barrier.wait()
        with ga.Stream() if own_streams else device:
            results = [step(ga.full(2, number + 10 * turn)) for turn in range(20)]
            ga.synchronize()
            return [result.tolist() for result in results]

    with ThreadPoolExecutor(4) as pool:
        for number, results in enumerate(pool.map(work, range(4))):
            assert results == [[2, 1 - number - 10 * turn] for turn in range(20)]


def test_each_device_has_its_recordings(other_device, device):
    for where in [device, other_device] * 3:
        result = doubled(ga.ones(2, device=where))
        assert (result.device, result.tolist()) == (where, [2, 2])


@pytest.mark.pooled
def test_memory_is_bounded_and_comes_back(empty_pool):
    before, step = ga.memory.stats().used, ga.graph(lambda x: x + 1)
    for size in range(1, 200):
        for _ in range(2):
            step(ga.zeros(size, "uint8"))
    assert ga.memory.stats().used - before <= 64 * 1024
    del step
    gc.collect()
    assert ga.memory.stats().used == before


@pytest.mark.pooled
def test_a_replay_with_no_memory_changes_nothing(empty_pool):
    def fn(x):
        x[0] += 1
        return x.copy()

    step, x = ga.graph(fn), ga.zeros(1 << 19)
    kept = [step(x), step(x)]
    limit = ga.memory.stats().limit
    ga.memory.release()
    ga.memory.set_limit(ga.memory.stats().used)
    with pytest.raises(ga.OutOfMemoryError):
        kept += [step(x) for _ in range(100)]
    ga.memory.set_limit(limit)
    done = float(x[0])
    assert [float(each[0]) for each in (*kept, step(x))] == [1, 2, done + 1]
