"""A wide mix of operations, whose shapes and scalars change with a seed.

Each is written once, for `xp` as gpuarray and as NumPy. Values are small whole numbers, so that
most results are exact in any order of summing. A new family of routines should add a line here.
"""

import contextlib
import math
import random
import threading

import numpy as np

import gpuarray as ga

EXPECTED_WARNING = ".*Computed in float32"  # on a device without one of the reduced precisions
OPERATIONS = {}
_TOLERANCES = {}


class Inputs:
    """What all operations read, and none writes. No size that they draw exceeds `side`."""

    def __init__(self, xp, side):
        self.xp, self.side = xp, side
        values = np.random.default_rng(0).integers(-3, 4, 64 * side * side + 4096)
        self.flat = {name: xp.asarray(values.astype(name)) for name in ("f2", "f4", "f8", "i4")}
        # Every format holds these exactly, once they are scaled.
        self.weights = xp.asarray(values[: 128 * side].reshape(side, 128).clip(-1, 1).astype("f2"))
        self.packed = {name: _quantized(xp, self.weights, name) for name in ("nf4", "int8")}
        self.step = ga.graph(_step) if xp is ga else _step
        self.spectrum = ga.graph(ga.fft.fft) if xp is ga else np.fft.fft
        self.renew(0)

    def renew(self, number):
        """Leave new arrays pending, one inside the other."""
        side = self.side - number % 3
        self.inner = self.flat["f4"][: side * side].reshape(side, side) * 2 + number % 5
        self.outer = self.inner * self.inner - 1


class Turn:
    """One operation's draws."""

    def __init__(self, inputs, seed):
        self.inputs, self.random = inputs, random.Random(seed)

    def size(self, least=2, most=None):
        return self.random.randint(least, most or max(self.inputs.side, least + 8))

    def length(self):
        return self.size(most=self.inputs.side**2)

    def scalar(self):
        return self.random.randint(1, 4096) / 8

    def array(self, *shape, dtype="f4"):
        """A view of the inputs. A size of None is drawn."""
        shape = [size or self.size() for size in shape]
        start = 16 * self.random.randrange(256)
        return self.inputs.flat[dtype][start : start + math.prod(shape)].reshape(shape)

    def matrix(self, dtype="f4"):
        return self.array(None, None, dtype=dtype)

    def vector(self, dtype="f4"):
        return self.array(self.length(), dtype=dtype)

    def factors(self, m=None, n=None, k=None, dtype="f4", batch=()):
        k = k or self.size()
        return self.array(*batch, m, k, dtype=dtype), self.array(*batch, k, n, dtype=dtype)

    def definite(self, *batch):
        n = self.size(most=min(self.inputs.side, 150))
        a = self.array(*batch, n, n, dtype="f8")
        return a + a.mT + self.inputs.xp.eye(n) * (8 * n)

    def indices(self, count, bound):
        return self.inputs.xp.asarray(np.arange(count) * 7 % bound)


def carry_out(name, inputs, seed):
    return OPERATIONS[name](inputs.xp, Turn(inputs, f"{name} {seed}"))


def assert_right(name, result, host_inputs, seed):
    expected, found = np.asarray(carry_out(name, host_inputs, seed)), result.get()
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), (name, seed)
    bound = _TOLERANCES[name] * np.abs(expected).max(initial=1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=bound, err_msg=f"{name}, seed {seed}")


def _add(tolerance=0, **operations):
    OPERATIONS.update(operations)
    _TOLERANCES.update(dict.fromkeys(operations, tolerance))


def _operation(function):
    _add(**{function.__name__: function})
    return function


def _quantized(xp, weights, name):
    return ga.quantize(weights, name) if xp is ga else weights


def _step(x, gain):
    return (x * gain + 1).sum(axis=0)


def _product(xp, a, b, precision):
    return ga.matmul(a, b, precision=precision) if xp is ga else a @ b


_add(
    product=lambda xp, t: xp.matmul(*t.factors()),
    native=lambda xp, t: _product(xp, *t.factors(dtype="f8"), "native"),
    bf16=lambda xp, t: _product(xp, *t.factors(), "bf16"),
    fp8=lambda xp, t: _product(xp, *t.factors(), "fp8"),
    half=lambda xp, t: xp.matmul(*t.factors(dtype="f2")),
    integers=lambda xp, t: xp.matmul(*t.factors(dtype="i4")),
    by_vector=lambda xp, t: xp.matmul(*t.factors(n=1)),
    tall=lambda xp, t: xp.matmul(*t.factors(t.length(), 4, 4)),
    stacks=lambda xp, t: xp.matmul(*t.factors(t.size(most=4), 3, 3, batch=[t.length()])),
    gram=lambda xp, t: (a := t.matrix()) @ a.T,
    einsum=lambda xp, t: xp.einsum("ij,jk,k->i", *t.factors(n=5), t.array(5)),
    nf4=lambda xp, t: t.array(t.size(1), 128, dtype="f2") @ t.inputs.packed["nf4"].T,
    int8=lambda xp, t: t.inputs.weights[: t.size(1)] @ t.inputs.packed["int8"].T,
    chain=lambda xp, t: xp.maximum((a := t.matrix()) * t.scalar() - a, t.scalar()),
    transposed=lambda xp, t: (t.matrix().T + t.scalar()).astype("f8", order="C"),
    shared_chain=lambda xp, t: t.inputs.outer + t.inputs.inner * t.scalar(),
    shared_sum=lambda xp, t: (t.inputs.outer - t.inputs.inner).sum(axis=1),
    total=lambda xp, t: t.matrix().sum(axis=t.size(0, 1)),
    fused_total=lambda xp, t: ((a := t.vector()) * a + 1).sum(),
    argmax=lambda xp, t: t.matrix().argmax(axis=1),
    cumsum=lambda xp, t: t.matrix().cumsum(axis=t.size(0, 1)),
    sort=lambda xp, t: xp.sort(t.matrix()),
    argsort=lambda xp, t: xp.argsort(t.vector(), kind="stable"),
    median=lambda xp, t: xp.median(t.matrix(), axis=1),
    search=lambda xp, t: xp.searchsorted(xp.arange(t.length(), dtype="f4"), t.vector()),
    gather=lambda xp, t: (a := t.matrix())[t.indices(t.size(), len(a))],
    mask=lambda xp, t: (a := t.vector())[a > 0],
    count=lambda xp, t: xp.bincount(t.indices(t.length(), t.size())),
    join=lambda xp, t: xp.concatenate([t.array(None, 8) for _ in range(t.size(most=9))]),
    pad=lambda xp, t: xp.pad(t.matrix(), t.size(), "wrap"),
    triangle=lambda xp, t: xp.tril(xp.roll(t.matrix(), t.size(), 1), t.size(0, 5)),
    convolve=lambda xp, t: xp.convolve(t.vector(), t.array(None)),
    upload=lambda xp, t: xp.asarray(np.full((t.size(), t.size()), t.scalar())),
    through_numpy=lambda xp, t: np.add.reduce(np.flip(t.matrix(), 0)),
    replay=lambda xp, t: t.inputs.step(t.array(t.inputs.side, 8), 2.0),
    record=lambda xp, t: t.inputs.step(t.array(None, 8), t.size(1, 100)),
)
_add(
    1e-5,
    deviation=lambda xp, t: t.matrix().std(axis=0),
    recorded_fft=lambda xp, t: t.inputs.spectrum(t.array(None, 8)),
    fft=lambda xp, t: xp.fft.fft(t.matrix()),
    real_fft=lambda xp, t: xp.fft.irfft2(xp.fft.rfft2(t.matrix())),
)
_add(
    1e-11,
    solve=lambda xp, t: xp.linalg.solve(a := t.definite(2), a[0]),
    cholesky=lambda xp, t: xp.linalg.cholesky(t.definite()),
    eigvalsh=lambda xp, t: xp.linalg.eigvalsh(t.definite()),
    linspace=lambda xp, t: xp.linspace(0, t.scalar(), t.length()),
)


@_operation
def quantize(xp, t):
    weights = _quantized(xp, t.inputs.weights[: t.size()], "fp8_e4m3")
    return weights.dequantize() if xp is ga else weights


@_operation
def epilogue(xp, t):
    (a, b), alpha = t.factors(dtype="f2"), t.size(1, 4)
    bias = t.array(b.shape[1], dtype="f2")
    if xp is np:
        return np.maximum(alpha * (a.astype("f4") @ b) + bias, 0).astype("f2")
    return ga.gemm(a, b, alpha=alpha, bias=bias, activation="relu")


@_operation
def scatter(xp, t):
    a = t.vector().copy()
    a[t.indices(t.size(), len(a))] = t.scalar()
    xp.add.at(a, t.indices(t.size(), len(a)), 1)
    a[1:] += a[:-1]
    return a


@_operation
def draw(xp, t):
    """The values are not NumPy's, but twins give the same ones, and a permutation has them all."""
    seed, shape = t.size(most=2**40), (t.size(), t.size())
    first, second = (xp.random.default_rng(seed) for _ in range(2))
    same = first.standard_normal(shape, "f4") == second.standard_normal(shape, "f4")
    return same * xp.sort(first.permutation(shape[1]))


@_operation
def new_graph(xp, t):
    step, a = ga.graph(_step) if xp is ga else _step, t.array(None, 8)
    return step(a, 2.0) + step(a, 2.0)


@_operation
def new_stream(xp, t):
    a = t.matrix() * 2
    with ga.Stream() if xp is ga else contextlib.nullcontext() as stream:
        result = a + 1
    if stream:
        stream.record().synchronize()
    return result


@_operation
def new_thread(xp, t):
    a, results = t.matrix() * 2, []
    thread = threading.Thread(target=lambda: results.append(a + 1))
    thread.start()
    thread.join()
    return results[0]
