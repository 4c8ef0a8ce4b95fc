"""The default float32 product against the plain GEMM's error, where it is split into pieces."""

import numpy as np
import pytest

import gpuarray as ga

pytestmark = pytest.mark.hardware

NOISE = 1.1  # between the worst entries of two methods that are equally accurate
FLOAT32 = np.finfo(np.float32)


@pytest.fixture
def rng():
    return ga.random.default_rng(6)


def normal(rng, m, n, k):
    return tuple(rng.standard_normal(shape, dtype=ga.float32) for shape in [(m, k), (k, n)])


def positive(rng, m, n, k):
    return tuple(rng.random(shape, dtype=ga.float32) for shape in [(m, k), (k, n)])


def nearly_constant(rng, m, n, k):
    return tuple(1 + x / 64 for x in positive(rng, m, n, k))


def cancelling(rng, m, n, k):
    """The second half of each sum takes back all but a thousandth of the first."""
    a, b = positive(rng, m, n, k // 2)
    return ga.hstack([a, a]), ga.vstack([b, -b * (1 + normal(rng, m, n, k // 2)[1] / 1000)])


def alternating(rng, m, n, k):
    a, b = nearly_constant(rng, m, n, k)
    a[:, ::2] *= -1
    return a, b


def wide(rng, m, n, k):
    return tuple(ga.exp(6 * x) for x in normal(rng, m, n, k))


def wide_and_signed(rng, m, n, k):
    pairs = zip(wide(rng, m, n, k), normal(rng, m, n, k), strict=True)
    return tuple(ga.copysign(x, sign) for x, sign in pairs)


def log_uniform(rng, m, n, k):
    pairs = zip(positive(rng, m, n, k), normal(rng, m, n, k), strict=True)
    return tuple(ga.copysign(2 ** (80 * x - 40), sign) for x, sign in pairs)


def down_to_subnormal(rng, m, n, k):
    return tuple(ga.exp(-110 * x) for x in positive(rng, m, n, k))


def complex_normal(rng, m, n, k):
    pairs = zip(normal(rng, m, n, k), normal(rng, m, n, k), strict=True)
    return tuple(x + 1j * y for x, y in pairs)


DATA = [
    normal,
    positive,
    nearly_constant,
    cancelling,
    alternating,
    wide,
    wide_and_signed,
    log_uniform,
    down_to_subnormal,
    complex_normal,
]


def products(a, b, precision="auto"):
    """Ours, the plain GEMM's, and the one in double precision."""
    if ga.explain(a, b, precision=precision).route != "split":
        assert "warp_groups" not in a._context.capabilities.shortcuts
        pytest.skip("this device does not split")
    assert ga.explain(a, b, precision="native").route == "gemm"
    double = ga.result_type(a.dtype, ga.float64)
    exact = ga.matmul(a, b, dtype=double, precision="native")
    return ga.matmul(a, b, precision=precision), ga.matmul(a, b, precision="native"), exact


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(
    ("m", "n", "k"),
    [
        (4096, 4096, 256),
        (2048, 2048, 2048),
        (3072, 3072, 4096),
        (1500, 2500, 9002),
        (512, 512, 300_000),
    ],
)
def test_the_worst_entry_is_no_worse_than_the_plain_gemms(rng, data, m, n, k):
    a, b = data(rng, m, n, k)
    ours, plain, exact = products(a, b)
    scale = ga.matmul(abs(a), abs(b), dtype=ga.float64, precision="native")
    errors = [float((abs(result - exact) / scale).max()) for result in (ours, plain)]
    assert errors[0] <= NOISE * errors[1]
    assert (ours == a @ b).all()


@pytest.mark.parametrize("data", [normal, positive, cancelling])
@pytest.mark.parametrize(("m", "n", "k"), [(2048, 2048, 512), (4096, 4096, 4096)])
def test_fp16x3_is_no_worse_in_norm(rng, data, m, n, k):
    ours, plain, exact = products(*data(rng, m, n, k), "fp16x3")
    assert ga.linalg.norm(ours - exact) <= ga.linalg.norm(plain - exact)


@pytest.mark.parametrize("data", [normal, wide_and_signed, down_to_subnormal, complex_normal])
def test_identity_and_permutation_matrices_are_exact(rng, data):
    a, order = data(rng, 2051, 1, 2051)[0], rng.permutation(2051)
    identity = ga.eye(2051, dtype=a.dtype)
    assert (products(a, identity)[0] == a).all()
    assert (products(identity[order], a)[0] == a[order]).all()
    assert (products(a.T, identity[:, order])[0] == a.T[:, order]).all()


@pytest.mark.parametrize(("a_most", "b_most"), [(2, 2), (90, 90), (4000, 2), (1, 8000)])
def test_small_integers_are_exact(rng, a_most, b_most):
    for least in (-1, 0):
        a, b = (rng.integers(least * x, x + 1, (2048, 2048)) for x in (a_most, b_most))
        ours, _, exact = products(a.astype(ga.float32), b.astype(ga.float32))
        assert (ours == exact).all()


def test_integers_that_fill_all_three_pieces_are_exact(rng):
    a = rng.integers(-(2**21), 2**21, (2048, 2048)).astype(ga.float32)
    b = sum(ga.eye(2048, k=k, dtype=ga.float32) * sign for k, sign in [(0, 1), (1, -2), (40, 3)])
    ours, _, exact = products(a, b)
    assert (ours == exact).all()


@pytest.mark.parametrize("reach", [0, 1, 20])
def test_banded_matrices_give_the_plain_gemms_bits(rng, reach):
    a, b = normal(rng, 4096, 4096, 4096)
    band = ga.triu(ga.tril(b, reach), -reach)
    for operands in [(a, band), (band, a)]:
        ours, plain, _ = products(*operands)
        assert (ours == plain).all()


def same_as_plain(a, b):
    """The same infinities and NaNs, and finite entries as close as rounding leaves them."""
    ours, plain, _ = products(a, b)
    finite = ga.isfinite(plain)
    assert ga.array_equal(ga.where(finite, 0, ours), ga.where(finite, 0, plain), equal_nan=True)
    sizes = [ga.nan_to_num(abs(x), posinf=0) for x in (a, b)]
    room = 32 * FLOAT32.eps * ga.matmul(*sizes, dtype=ga.float64)
    assert (~finite | (abs(ours.astype(ga.float64) - plain) <= room)).all()
    return ours


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan, FLOAT32.max, 1e30])
def test_scattered_special_values_give_what_the_plain_gemm_gives(rng, special):
    a, b = normal(rng, 2500, 2100, 2048)
    b[::3, ::5] = 0
    a[[0, 700, 2499], [0, 99, 2047]] = special
    b[[1000, 2047], [5, 2099]] = special
    same_as_plain(a, b)


@pytest.mark.parametrize(
    ("a_scale", "b_scale"), [(1e37, 1e-37), (1e18, 1e18), (1e19, 1e17), (1e-40, 1e30), (1e15, 1e15)]
)
def test_huge_and_subnormal_operands_give_what_the_plain_gemm_gives(rng, a_scale, b_scale):
    a, b = normal(rng, 2048, 2048, 2048)
    assert ga.isfinite(same_as_plain(a * a_scale, b * b_scale)).all()


@pytest.mark.parametrize(("a_scale", "b_scale"), [(1e-40, 1), (1e-21, 1e-21), (1e-23, 1e-23)])
def test_subnormal_results_are_the_plain_gemms(rng, a_scale, b_scale):
    a, b = normal(rng, 4096, 4096, 512)
    ours, plain, _ = products(a * a_scale, b * b_scale)
    assert (ours == plain).all()


def test_sums_that_overflow_are_infinite(rng):
    a, b = nearly_constant(rng, 2048, 2048, 2048)
    assert ga.isposinf(same_as_plain(a * 1e18, b * 1e18)).all()
