"""Operations to compare at two sizes: by counts in test_scaling.py, by time in tools/scaling.py.

Each is an expression in the arrays of `Operands`, which all have about `n` elements.
"""

import math

import gpuarray as ga

USUAL = 1 << 24  # elements


def _linear(n):
    return n


def _sorting(n):
    return n * math.log2(n)


def _cubic(n):
    return n**1.5


_BY_WORK = {
    _linear: """
        x + y; ga.tanh(x * 2 + y) - x; ga.where(x > 0, x, y); x.astype('f2'); a.T.copy(); a + a[0]
        x.sum(); a.sum(0); a.sum(1); (x * y).max(); x.argmax(); a.var(0); tall.mean(1); tall.min(0)
        x.cumsum(); a.cumsum(0); ga.diff(x); ga.gradient(a)[0]; ga.isclose(x, y); ga.linalg.norm(a)
        x[places]; a[places[: len(a)] % len(a)]; x[x > 0]; ga.nonzero(x > 0)[0]; ga.bincount(bins)
        ga.put(y, places, x); ga.add.at(y, places, x); ga.histogram(x, 100, (0, 1))[0]
        ga.concatenate([x, y]); ga.stack([x, y], 1); ga.pad(a, 3, 'reflect'); ga.roll(a, 5, 1)
        ga.tile(x, 2); ga.repeat(x, 2); ga.tril(a); ga.convolve(x, y[:31])
        ga.cross(*pairs[..., :3])
        ga.interp(x, ga.arange(100.0), y[:100]); ga.median(x); ga.partition(x, 5); ga.cov(tall.T)
        ga.quantile(a, 0.3, axis=1); ga.arange(n); ga.linspace(0, 1, n); rng.random(n, 'f4')
        rng.standard_normal(n); rng.gamma(2.0, size=n); rng.permutation(n)
        x @ y; a @ a[0]; a[0] @ a; tall @ tall[:16]; tall.T @ tall; stack @ stack; a[:, :4] @ a[:4]
        ga.einsum('ij,ij->i', a, b); ga.einsum('ij,jk,k->i', a, b, a[0]); ga.kron(a, b[:1, :2])
        ga.quantize(a, 'nf4'); ga.quantize(a, 'int8'); nf4.dequantize(); a[:1] @ nf4.T
        ga.linalg.det(stack); ga.linalg.inv(stack); ga.linalg.eigvalsh(stack); ga.linalg.qr(tall).R
    """,
    _sorting: """
        ga.sort(x); ga.argsort(x); ga.sort(a); ga.unique(bins); ga.searchsorted(ordered, y)
        ga.isin(places, bins); ga.lexsort([x, bins]); ga.multiply.at(y, places, x)
        ga.fft.fft(x); ga.fft.rfft2(a); ga.fft.irfft(a)
    """,
    _cubic: """
        a @ b; a @ a.T; half @ half; half[1:, 1:] @ half[1:, 1:]; whole @ whole; half @ nf4.T
        ga.matmul(a, b, precision='native'); ga.matmul(a, b, precision='bf16')
        ga.matmul(a, b, precision='fp8'); ga.matmul(a, b, precision='fp16x3')
    """,
}
# Each expression's work as a function of n.
WORKLOADS = {
    expression.strip(): work
    for work, text in _BY_WORK.items()
    for expression in text.strip().replace("\n", ";").split(";")
}

_RECIPES = {
    "x": "rng.random(n, 'f4')",
    "y": "rng.random(n, 'f4')",
    "a": "x.reshape(side, side)",
    "b": "y.reshape(side, side)",
    "half": "a.astype('f2')",
    "whole": "(a * 100).astype('i4')",
    "tall": "x.reshape(-1, 16)",
    "stack": "x.reshape(-1, 4, 4) + 4 * ga.eye(4, dtype='f4')",
    "pairs": "x.reshape(2, -1, 4)",
    "places": "rng.integers(n, size=n)",
    "bins": "rng.integers(1000, size=n)",
    "ordered": "ga.sort(x)",
    "nf4": "ga.quantize(half, 'nf4')",
}


class Operands(dict):
    """The names that the expressions use. An array is made when it is first asked for."""

    def __init__(self, elements):
        side = round(math.sqrt(elements) / 16) * 16
        super().__init__(ga=ga, len=len, n=side * side, side=side, rng=ga.random.default_rng(0))

    def __missing__(self, name):
        self[name] = self.compute(_RECIPES[name])
        return self[name]

    def compute(self, expression):
        result = eval(expression, {}, self)
        ga.evaluate()
        return result

    def peak_of(self, expression):
        """The most bytes that one call adds to those in use."""
        self.compute(expression)
        ga.default_device()._context.pool.restart_peak()
        before = ga.memory.stats().used
        self.compute(expression)
        return ga.memory.stats().peak - before
