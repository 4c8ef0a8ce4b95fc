"""The split kernels through every branch, at sizes that the emulator can run."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.routes import split
from gpuarray._gemm.split import schedule as split_schedule

from .routes import answer_of, through

FLOAT32 = np.finfo(np.float32)


@pytest.fixture(autouse=True)
def _takes_any_size(monkeypatch):
    monkeypatch.setattr(split, "_LEAST_WORK", 0)
    if "warp_groups" not in ga.zeros(1)._context.capabilities.shortcuts:
        pytest.skip("the device has no warp groups")


@pytest.fixture
def rng():
    return np.random.default_rng(6)


def normal(rng, *shape, dtype=np.float32):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def check(a, b, precision="auto"):
    """Each entry is within a few roundings of the exact product. Returns the result."""
    result = through("split", a, b, precision=precision).get()
    x, y = (each.get().astype(np.result_type(each.dtype, np.float64)) for each in (a, b))
    assert result.dtype == np.result_type(a.dtype, b.dtype)
    assert (abs(result - x @ y) <= 4 * FLOAT32.eps * (abs(x) @ abs(y))).all()
    return result


def by_split(a, b, precision="auto"):
    return through("split", ga.asarray(a), ga.asarray(b), precision=precision).get()


@pytest.mark.parametrize(
    ("m", "n", "k"), [(128, 256, 128), (33, 387, 128), (33, 34, 131), (130, 40, 700)]
)
def test_whole_tiles_edges_and_tiles_cut_along_k(rng, m, n, k):
    a, b = ga.asarray(normal(rng, m, k)), ga.asarray(normal(rng, k, n))
    assert np.array_equal(check(a, b), check(a, b))


def test_layouts(rng):
    x, y = ga.asarray(normal(rng, 270, 270)), ga.asarray(normal(rng, 140, 140))
    check(x[:132, :40].T, y[:36, :132].T)
    check(x[1:41, 1:130], y[1:130, 3:40])
    check(x[::-6, ::-2], y[134::-1, ::3])
    check(ga.broadcast_to(x[0, :140], (40, 140)), ga.broadcast_to(y[:, :1], (140, 40)))


def test_stacks_and_a_shared_operand(rng):
    a, b = ga.asarray(normal(rng, 3, 40, 128)), ga.asarray(normal(rng, 3, 128, 33))
    check(a, b)
    check(a, b[1])
    check(a[::2], b[1])
    check(a[1], b[::-2])


def test_complex(rng):
    a = ga.asarray(normal(rng, 35, 129, dtype=np.complex64))
    check(a, ga.asarray(normal(rng, 129, 70, dtype=np.complex64)))
    check(a[:, :128], a[:33, 1:].T)


def test_one_triangle_gives_an_exactly_symmetric_result(rng):
    a = ga.asarray(normal(rng, 261, 128))
    result = check(a, a.T)
    assert np.array_equal(result, result.T)


def test_complex_triangles(rng):
    a = ga.asarray(normal(rng, 130, 128, dtype=np.complex64))
    hermitian = check(a, a.conj().T)
    assert np.array_equal(hermitian, hermitian.conj().T)
    symmetric = check(a[:40], a[:40].T)
    assert np.array_equal(symmetric, symmetric.T)


@pytest.mark.parametrize(("m", "n", "k"), [(300, 33, 1100), (130, 130, 17 * 32)])
def test_whole_waves_and_sums_of_several_segments(rng, monkeypatch, m, n, k):
    jobs_of = split_schedule.jobs_of
    monkeypatch.setattr("gpuarray._gemm.split.launches.jobs_of", lambda slab, _: jobs_of(slab, 2))
    check(ga.asarray(normal(rng, m, k)), ga.asarray(normal(rng, k, n)))


@pytest.mark.parametrize("shapes", [((300, 128), (128, 40)), ((3, 40, 128), (3, 128, 40))])
def test_slabs_keep_scratch_within_its_limit(rng, monkeypatch, shapes):
    a, b = (ga.asarray(normal(rng, *shape)) for shape in shapes)
    limit = answer_of("split", a, b).scratch - 1
    monkeypatch.setattr(split, "scratch_limit", lambda capabilities: limit)
    assert answer_of("split", a, b).scratch <= limit
    check(a, b)


def test_slabs_along_k_add_up_and_stay_symmetric(rng, monkeypatch):
    a = ga.asarray(normal(rng, 40, 600))
    limit = answer_of("split", a, a.T).scratch - 1
    monkeypatch.setattr(split, "scratch_limit", lambda capabilities: limit)
    result = check(a, a.T)
    assert np.array_equal(result, result.T)


@pytest.mark.parametrize(("low", "high"), [(-149, 20), (-60, 55), (-149, 55), (-149, 127)])
def test_a_permutation_moves_every_bit(rng, low, high):
    a = np.ldexp(rng.uniform(-2, 2, (40, 128)), rng.integers(low, high, (40, 128)))
    a, order = a.astype(np.float32), rng.permutation(128)
    assert np.array_equal(by_split(a, np.eye(128, dtype=np.float32)[:, order]), a[:, order])


@pytest.mark.parametrize("k", [256, 900])
def test_a_diagonal_matrix_gives_products_rounded_once(rng, k):
    a, diagonal = normal(rng, 33, k), normal(rng, k)
    diagonal[128:256] = 0
    assert np.array_equal(by_split(a, np.diag(diagonal)), a * diagonal)
    assert np.array_equal(by_split(np.diag(diagonal), a.T), (a * diagonal).T)


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_the_zeros_of_a_banded_matrix_still_meet_special_values(rng, special):
    a, band = normal(rng, 33, 520), np.triu(np.tril(normal(rng, 520, 130), 3), -3)
    check(ga.asarray(a), ga.asarray(band))
    a[4, 500] = special
    assert np.array_equal(np.isnan(by_split(a, band)), np.tile(np.arange(33) == 4, (130, 1)).T)


def test_infinity_nan_and_overflow_reach_only_their_entries(rng):
    a, b = normal(rng, 140, 260), normal(rng, 260, 140)
    a[3, 5], b[5, 7], a[130, 259], b[9, 135] = np.inf, 0, np.nan, np.nan
    a[9], b[:, 9] = 0, 0
    a[9, 0], b[0, 8:11] = FLOAT32.max, (1, 2, -2)
    with np.errstate(all="ignore"):
        exact = np.einsum("ik,kj", a.astype(float), b.astype(float)).astype(np.float32)
    np.testing.assert_allclose(by_split(a, b), exact, rtol=1e-6, atol=1e-4)


def test_products_that_underflow_round_at_each_step_as_in_the_plain_gemm():
    a = np.full((32, 128), 2.0**-75, np.float32)
    assert (by_split(a, a.T * np.float32(1.5)) == 128 * FLOAT32.smallest_subnormal).all()
    assert (by_split(a, a.T / np.float32(2)) == 0).all()


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 60), (np.float64, 480)])
def test_fp16x3_scales_each_row_and_column(rng, dtype, reach):
    a = np.ldexp(normal(rng, 128, 130, dtype=dtype), rng.integers(-reach, reach, (128, 1)))
    b = np.ldexp(normal(rng, 130, 131, dtype=dtype), rng.integers(-reach, reach, 131))
    a[5] = 0
    check(ga.asarray(a), ga.asarray(b), "fp16x3")
    b[2, 130] = -np.inf
    with np.errstate(invalid="ignore"):
        assert np.array_equal(by_split(a, b, "fp16x3")[:, 130], -np.inf * a[:, 2], equal_nan=True)
