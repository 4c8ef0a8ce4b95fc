"""Recognising a product with a transpose or a conjugate. A false claim is a wrong answer."""

import weakref

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core.symmetry import symmetry_of
from gpuarray._gemm.problem import broadcast_shapes
from gpuarray._gemm.terms import Epilogue, Request
from gpuarray._routines.planning import _posed

from .compare import is_gpu
from .data import random_values, small_integers
from .layouts import LAYOUTS, lay_out
from .products import assert_exact_product


@pytest.fixture
def a(rng):
    return ga.array(small_integers(rng, (6, 6), "complex128"))


CLAIMS = {
    "symmetric": [
        "a, a.T",
        "a.T, a",
        "a[1:4, ::2], a[1:4, ::2].T",
        "a[::-1], a.T[:, ::-1]",
        "a[:, :1], a.T[:1]",
        "a.real, a.real.T",
        "ga.conj(r := a.real).T, r",
        "(s := a.reshape(2, 3, 6)), s.mT",
        "a[None], a.T",
        "ga.broadcast_to(a, (3, 6, 6)), a.T",
        "(c := a.conj()), c.T",
        "ga.from_dlpack(a), a.T",
    ],
    "hermitian": [
        "a, a.conj().T",
        "a, a.T.conj()",
        "a.conj().T, a",
        "a.T.conj(), a",
        "a.T, a.conj()",
        "ga.conj(a).T, a",
        "np.conjugate(a).T, a",
        "a[:1], a[:1].conj().T",
        "a[::-1, 1::2], a[::-1, 1::2].conj().T",
        "a[2:5], a.conj()[2:5].T",
        "a[4::-2, 1:3], a[:, :5].conj()[4::-2, 1:3].T",
        "a.reshape(4, 9), a.conj().reshape(4, 9).T",
        "(s := a.reshape(2, 3, 6)), s.conj().mT",
        "(s := ga.broadcast_to(a, (2, 6, 6))), s.conj().mT",
        "a[0, :, None], a[0].conj()[None]",
    ],
    "": [
        "a, a",
        "a[0], a[0]",
        "a[0], a[0].conj()",
        "a[:1], a[:1].T",
        "a[:3], a[:4].T",
        "a[:3], a[3:].T",
        "a[:3], a[::2].T",
        "a, a.T.copy()",
        "a.real, a.imag.T",
        "a.real, a.real.view('int64').T",
        "(s := a.reshape(2, 3, 6)), s[0].T",
        "(s := a.reshape(2, 3, 6))[:, None], s.mT",
        "(s := a.reshape(4, 3, 3))[:2], s[::2].mT",
        "a, a.conj()",
        "a[:3], a[3:].conj().T",
        "a[:3], a.conj()[3:].T",
        "a, a.copy().conj().T",
        "a, (-a).conj().T",
        "a, ga.conj(a, dtype='complex64').T",
        "a.real, a.conj().imag.T",
        "a.imag, a.conj().imag.T",
        "a.view('complex64'), a.conj().view('complex64').T",
        "a[:2], a[:, :4].conj().reshape(4, 6)[:2].T",
        "a.reshape(4, 9), a.T.copy().conj().reshape(4, 9).T",
        "(s := a.reshape(2, 3, 6)), s[::-1].conj().mT",
    ],
}


@pytest.mark.parametrize(
    ("claim", "operands"), [(claim, each) for claim in CLAIMS for each in CLAIMS[claim]]
)
def test_what_is_recognised(claim, operands, a):
    assert symmetry_of(*eval(operands)) == claim


def _any_view(rng, x):
    for _ in range(rng.integers(3)):
        kind = rng.integers(3)
        if kind == 0:
            x = x.transpose(rng.permutation(x.ndim).tolist())
        elif kind == 1:
            cuts = [slice(None), slice(1, None), slice(2), slice(None, None, -1), slice(0, 9, 2)]
            x = x[tuple(cuts[i] for i in rng.integers(len(cuts), size=x.ndim))]
        elif x.size:
            first = rng.choice([size for size in (1, 2, 3, 4) if x.size % size == 0])
            try:
                x = x.reshape((first, -1) if rng.integers(2) else (first, -1, 1), copy=False)
            except ValueError:
                continue
    return x


@pytest.mark.composed
def test_every_claim_about_views_is_true(rng):
    whole, claims = ga.array(random_values(rng, (2, 4, 4), "complex64")), 0
    for _ in range(6000):
        source = _any_view(rng, whole)
        left = _any_view(rng, [whole, source][rng.integers(2)])
        right = _any_view(rng, [source, source.conj()][rng.integers(2)]).mT
        fits = broadcast_shapes(left.shape[:-2], right.shape[:-2]) is not None
        if fits and (claim := symmetry_of(left, right)):
            expected = left.get().mT
            claims += 1
            assert (right.get() == (expected.conj() if claim == "hermitian" else expected)).all()
    assert claims > 300


@pytest.mark.composed
@pytest.mark.parametrize("layout", [*LAYOUTS, "fortran"])
def test_the_conjugate_of_any_layout_is_known(layout, rng):
    x = lay_out(small_integers(rng, (2, 1, 3, 2, 2, 5, 4), "complex64"), layout)
    assert symmetry_of(x, x.conj().mT) == symmetry_of(x.mT.conj(), x) == "hermitian"


WRITES = [
    "x[0, 1] = 9",
    "x.T[2] += 1",
    "x.imag = 2",
    "x.fill(3)",
    "x.flat[7] = 9",
    "x[[0, 2], [1, 1]] = 9",
    "x[x.real > 0] = 9",
    "x.put([3], 9)",
    "x.sort()",
    "ga.conj(x, out=x)",
    "ga.copyto(x, np.ones((6, 6)))",
    "ga.add.at(x, (0, 1), 1)",
    "ga.cumsum(x.copy(), 0, out=x)",
    "ga.sum(x.copy(), 0, out=x[0])",
    "ga.matmul(x.copy(), x.copy(), out=x)",
    "ga.fft.fft(ga.eye(6, 1), 6, out=x)",
    "ga.random.default_rng(0).shuffle(x)",
    "ga.from_dlpack(x)[0] = 9",
]


@pytest.mark.parametrize("written", ["source", "copy"])
@pytest.mark.parametrize(
    "write", [WRITES[0], *[pytest.param(w, marks=pytest.mark.composed) for w in WRITES[1:]]]
)
def test_a_write_to_either_side_ends_it(write, written, a):
    copy = a.conj()
    assert_exact_product(a @ copy.T, a.get(), copy.get().T)
    exec(write, {"x": a if written == "source" else copy, "ga": ga, "np": np})
    newer = a.conj()
    assert symmetry_of(a, copy.T) == symmetry_of(copy.T, a) == ""
    assert symmetry_of(a, newer.T) == "hermitian"
    assert_exact_product(a @ copy.T, a.get(), copy.get().T)


class Lent:
    """Another library's array, over the same memory."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("exported", ["source before", "source after", "copy"])
@pytest.mark.shares_memory
def test_exported_memory_is_never_believed(exported, a):
    alias = ga.from_dlpack(Lent(a)) if exported == "source before" else None
    copy = a.conj()
    if alias is None:
        alias = ga.from_dlpack(Lent(copy if exported == "copy" else a))
    alias[0, 1] = 9
    assert symmetry_of(a, copy.T) == ""
    assert_exact_product(a @ copy.T, a.get(), copy.get().T)


@pytest.mark.shares_memory
def test_imported_memory_is_never_believed(a):
    imported = ga.from_dlpack(Lent(a))
    copy = imported.conj()
    a[0, 1] = 9
    assert symmetry_of(imported, copy.T) == ""
    assert symmetry_of(imported, imported.T) == "symmetric"


@pytest.mark.parametrize("exported", [0, 1])
def test_the_array_interface_ends_it_for_good(exported, a, device):
    if not is_gpu(device):
        pytest.skip("needs a GPU")
    copy = a.conj()
    assert (a, copy)[exported].__cuda_array_interface__["data"]
    assert symmetry_of(a, copy.T) == ""
    assert symmetry_of(a, a.conj().T) == ("hermitian" if exported else "")


def test_a_users_kernel_may_write_through_an_address_that_it_kept(a, device):
    if not is_gpu(device):
        pytest.skip("needs a GPU")
    source = """extern "C" __global__ void keep(const double* x, unsigned long long* kept) {
      if (x) *kept = (unsigned long long)x; else ((double*)*kept)[2] = 9;
    }"""
    kernel, kept = ga.Kernel(source, "keep"), ga.zeros(1, "uint64")
    kernel(1, 1, [a, kept])
    copy = a.conj()
    assert symmetry_of(a, copy.T) == "hermitian"
    kernel(1, 1, [None, kept])
    assert a[0, 1].real == 9
    assert symmetry_of(a, a.conj().T) == "hermitian"
    assert symmetry_of(a, copy.T) == ""


@pytest.mark.pooled
def test_the_source_is_not_kept_alive_nor_its_successor_taken_for_it():
    source = ga.ones((6, 6), "complex128")
    copy, address, alive = source.conj(), source._address, weakref.ref(source)
    ga.evaluate(copy)
    used = ga.memory.stats().used
    del source
    assert alive() is None
    assert ga.memory.stats().used < used
    successors = [ga.empty((6, 6), "complex128") for _ in range(64)]
    assert address in [each._address for each in successors]
    for each in successors:
        assert symmetry_of(each, copy.T) == ""
        each.conj()
        assert symmetry_of(each, copy.T) == ""


def test_a_plan_for_a_symmetric_product_is_not_used_for_its_like(rng):
    x, y = (ga.array(small_integers(rng, (6, 6), "complex128")) for _ in range(2))
    for right in x.T, y.T, x.conj().T, y.conj().T:
        assert_exact_product(x @ right, x.get(), right.get())


@pytest.mark.parametrize(
    ("dtype", "precision", "kept"),
    [
        ("float32", "auto", True),
        ("float32", "native", False),
        ("float32", "bf16", False),
        ("float16", "fp16", True),
        ("int32", "native", True),
    ],
)
def test_it_is_kept_where_the_operands_keep_their_values(dtype, precision, kept):
    x = ga.empty((4, 5), dtype)
    assert bool(_posed(x, x.T, None, precision, Request())[0].symmetry) == kept


def test_an_epilogue_has_no_symmetry():
    x, request = ga.empty((4, 5)), Request(Epilogue(True, None, None, None, plain=True))
    assert _posed(x, x.T, None, "auto", request)[0].symmetry == ""


@pytest.mark.composed
@pytest.mark.parametrize(
    "product",
    [
        "x.dot(y.T)",
        "ga.dot(y.T, x)",
        "ga.inner(x, y)",
        "ga.tensordot(x, y, (0, 0))",
        "ga.einsum('ik,jk->ij', x, y)",
        "ga.einsum('ki,kj->ji', x, y)",
        "ga.einsum('bik,bjk->bij', x.reshape(2, 20, 50), y.reshape(2, 20, 50))",
        "ga.cov(x)",
        "ga.cov(x, rowvar=False)",
    ],
)
@pytest.mark.parametrize(
    ("dtype", "claim"), [("float64", "symmetric"), ("complex128", "hermitian")]
)
def test_other_functions_reach_it(product, dtype, claim, rng, monkeypatch, capsys):
    x = ga.array(random_values(rng, (40, 50), dtype))
    monkeypatch.setenv("GPUARRAY_TRACE", "1")
    result = eval(product, {"x": x, "y": x.conj(), "ga": ga}).get()
    assert f"precision=auto {claim}" in capsys.readouterr().err
    assert (result == result.conj().mT).all()
