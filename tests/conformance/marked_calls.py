"""Calls made with text and numbers of a user's own classes, which leave a mark when printed."""

import enum
import tempfile

import numpy as np

import gpuarray as ga
from gpuarray._kernels.render import render

MARK = "the_users_own"


class Marking:
    def __str__(self):
        return MARK

    def __repr__(self):
        return MARK

    def __format__(self, _):
        return MARK


class S(Marking, str):
    """Equal to a valid name, so it passes any check by lookup. Changing case keeps the class."""

    def lower(self):
        return S(super().lower())

    def upper(self):
        return S(super().upper())


class N(Marking, int):
    pass


def named(function):
    function.__name__ = function.__qualname__ = function.__doc__ = MARK
    return function


def stored(q):
    with tempfile.TemporaryDirectory() as folder:
        ga.save_tensors(f"{folder}/{MARK}", {MARK: q})
        return ga.load_tensors(f"{folder}/{MARK}")[MARK]


CALLS = """
ga.ones(N(3), S("int16"), S("F"), device=S("".join(str(a.device)))) + N(1)
ga.arange(N(5), dtype=noted).astype(np.dtype("f8", metadata={MARK: MARK}), casting=S("safe"))
ga.asarray(np.ones(4, noted)).view(noted).sum(dtype=noted)
ga.add(a, a, casting=S("unsafe"), order=S("F"), signature=S("dd->d"))
ga.maximum.reduce(a, N(0), S("float64")), ga.add.accumulate(a, N(1), noted)
ga.add.at(a.copy(), ga.arange(2), N(1))
ga.matmul(a, a, precision=S("bf16")), ga.matmul(a, a, precision=S("fp8"))
ga.gemm(a, a, bias=a[0], activation=S("gelu")), ga.gemm(a, a, activation=S("relu"))
ga.einsum(S("ij,ij,ij->i"), a, a, a, optimize=S("greedy"), order=S("C"))
a @ ga.quantize(a, S("nf4"), scaling=S("block"), block_size=N(32)).T
a @ stored(ga.quantize(a, S("fp8_e4m3"), scaling=S("tensor"))).T
ga.take(a, ga.arange(9), N(0), mode=S("wrap")), ga.roll(a, N(1), N(1)) + a
ga.pad(a, N(1), S("reflect")), ga.triu(a, N(1)), ga.concatenate([a, a], N(1))
ga.sort(a, N(0), kind=S("stable")), ga.searchsorted(a[0], a[1], S("right"))
ga.partition(a, N(2)), ga.quantile(a, 0.3, method=S("lower"))
ga.convolve(a[0], a[1], S("same")), ga.histogram(a, N(3))[0]
ga.linalg.norm(a, S("fro")), ga.linalg.qr(a, S("r")), ga.linalg.eigvalsh(a, S("U"))
ga.fft.irfft(a, N(8), norm=S("ortho"))
ga.random.default_rng(N(1)).integers(N(5), size=N(4), dtype=S("int8"))
[graphed(a, **{MARK: MARK}) for _ in range(3)]
""".strip().splitlines()


def leaves(value):
    return [x for part in value for x in leaves(part)] if isinstance(value, tuple) else [value]


def check(spec):
    assert MARK not in "".join(render(spec, "", 32)).lower(), spec
    for leaf in leaves(spec):
        is_ours = isinstance(leaf, enum.Enum) and type(leaf).__module__.startswith("gpuarray.")
        assert is_ours or isinstance(leaf, np.dtype) or type(leaf) in (int, bool, str), spec


def make_calls():
    """The specifications that they ask for. In a new process, no equal one is cached already."""
    backend, specs = type(ga.default_device()._context.backend), []
    build = backend.kernel
    backend.kernel = lambda self, spec: specs.append(spec) or build(self, spec)
    names = {
        "a": ga.asarray(np.eye(8, dtype="float32") + 1),
        "noted": np.dtype("float32", metadata={MARK: MARK}),
        "graphed": ga.graph(named(lambda x, **_: ga.exp(x) * x - 1)),
    }
    for call in CALLS:
        eval(call, globals() | names)
        ga.synchronize()
    return specs
