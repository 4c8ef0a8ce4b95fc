"""The device's source for every ufunc, against NumPy in extended precision.

Compiling costs more than running, so one kernel holds all of a type's operations and an operand
picks among them. That reaches below the public API; test_ufunc_values.py goes through it.
"""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import loops
from gpuarray._core.ufunc import Elementwise
from gpuarray._kernels.operations import PAIRS
from gpuarray._routines.ufuncs import BY_NAME

from .compare import assert_close, assert_equal, is_gpu
from .data import (
    BFLOAT16,
    COMPLEX,
    FLOATS,
    FP8,
    all_pairs,
    dtypes,
    every_value,
    random_values,
    special_values,
)

# The largest errors allowed, in units of the result's size times the type's epsilon.
ULPS = {
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"), 2),
    **dict.fromkeys(("sin", "cos", "cosh", "tanh", "arcsin", "arccos", "arctan"), 2),
    **dict.fromkeys(("degrees", "radians", "rad2deg", "deg2rad"), 2),
    **dict.fromkeys(("sinh", "arcsinh", "arctanh", "arctan2", "hypot"), 3),
    **dict.fromkeys(("tan", "arccosh", "cbrt", "power", "float_power"), 4),
}
CANCELLING = ("logaddexp", "logaddexp2")
EXTREMES = ("maximum", "minimum", "fmax", "fmin")  # the processor chooses between 0 and -0
ON_COMPLEX = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
)


@pytest.fixture(autouse=True)
def needs_source(device):
    if not is_gpu(device):
        pytest.skip("NumPy itself does the work")


def evaluate(names, x, y):
    """Each named ufunc's results, in the type of x."""
    rows = [(name, part) for name in names for part in range(BY_NAME[name].nout)]

    def pick(row, one, *operands):
        values = []
        for name, part in rows:
            options = loops.Options((None,) * BY_NAME[name].nout)
            values.append(loops.rule_of_ufunc(name)(operands[: BY_NAME[name].nin], options)[part])
        # A tree of choices, by each bit of the row's number in turn.
        while len(values) > 1:
            odd, types = loops.apply("bitwise_and", row, one), [np.dtype(bool), x.dtype, x.dtype]
            pairs = zip(values[::2], [*values[1::2], values[-1]], strict=False)
            values = [loops.step("where", [odd, b, a], types, x.dtype) for a, b in pairs]
            row = loops.apply("right_shift", row, one)
        return values[0]

    function = Elementwise("pick", 4, loops.rule_of_function(pick))
    numbers, one = np.arange(len(rows), dtype=np.uint8)[:, None], np.uint8(1)
    results = function(numbers, one, x, y)
    return dict(zip(rows, results, strict=True))


def reference(name, part, x, y):
    function = getattr(np, name)
    results = function(*(x, y)[: function.nin])
    return results[part] if name in PAIRS else results


def having_loop(dtype):
    loop = {1: dtype.char, 2: dtype.char * 2}
    return [
        name
        for name, function in BY_NAME.items()
        if any(each.startswith(f"{loop[function.nin]}->") for each in function.types)
    ]


def over_all_sizes(rng, count, dtype):
    """Moderate values, values of any exponent, and values close to 1."""
    info, signs = np.finfo(dtype), rng.choice([-1.0, 1.0], (4, count))
    sizes = [
        np.exp2(rng.uniform(-4, 4, count)),
        rng.uniform(0, 1.02 * np.log(float(info.max)), count),
        np.exp2(rng.uniform(info.minexp - info.nmant, info.maxexp - 0.01, count)),
        1 + rng.choice([-1.0, 1.0], count) * np.exp2(rng.uniform(-info.nmant - 2, -1, count)),
    ]
    return rng.permutation((signs * sizes).ravel().astype(dtype))


def check_each(results, check):
    found = []
    for (name, part), actual in results.items():
        try:
            check(name, part, actual)
        except AssertionError as error:
            found.append(f"{name}: {error}")
    if found:
        pytest.fail("\n".join(found))


@pytest.fixture
def samples(request):
    return 40 if "emulator" in request.config.getoption("--device") else 20_000


@pytest.mark.parametrize("dtype", dtypes("bool int8 uint16 int32 int64 uint64"), ids=str)
def test_integers(dtype, rng):
    special = special_values(dtype)
    x, y = (np.append(each, random_values(rng, 40, dtype)) for each in all_pairs(special, special))

    def check(name, part, actual):
        assert_equal(actual, reference(name, part, x, y).astype(dtype))

    names = [name for name in having_loop(dtype) if name != "power"]
    check_each(evaluate(names, x, y), check)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_floats(dtype, rng, samples):
    special = np.append(special_values(dtype), np.array([4, -4, 1.5, -1.5, 1000], dtype))
    x, y = (np.append(a, over_all_sizes(rng, samples, dtype)) for a in all_pairs(special, special))

    def check(name, part, actual):
        if name not in (*ULPS, *CANCELLING):
            expected = reference(name, part, x, y).astype(dtype)
            assert_equal(actual, expected, signed_zeros=name not in EXTREMES)
            return
        exact = reference(name, part, x.astype(np.longdouble), y.astype(np.longdouble))
        expected = exact.astype(dtype)
        if name in CANCELLING:  # the larger argument plus something in [0, 1]
            bound = 2 * np.finfo(dtype).eps * np.maximum(abs(expected), abs(np.maximum(x, y)))
            bound += np.finfo(dtype).eps * (abs(x - y) + 2) * abs(exact - np.maximum(x, y))
            assert_near(actual.get(), expected, bound + np.finfo(dtype).smallest_subnormal, x)
        else:
            assert_close(actual, expected, ULPS[name])
            zero = exact == 0
            assert np.array_equal(np.signbit(actual.get()[zero]), np.signbit(expected[zero]))

    check_each(evaluate(having_loop(dtype), x, y), check)


def assert_near(found, expected, bound, inputs):
    same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    wrong = ~same & ~(np.isfinite(expected) & (abs(found - expected) <= bound))
    cases = list(zip(*(each[wrong].tolist() for each in (inputs, found, expected)), strict=True))
    if cases:
        raise AssertionError(f"{len(cases)} wrong, as (input, found, expected): {cases[:3]}")


def from_parts(real, imag, dtype):
    return np.stack([real, imag], axis=-1).astype(np.finfo(dtype).dtype).view(dtype)[..., 0]


def complex_reference(name, z):
    """Where NumPy cancels or strays from C99, from other functions that do not."""
    z = z.astype(np.clongdouble)
    if name == "exp2":
        return np.exp(from_parts(z.real * np.log(2, dtype="g"), z.imag * np.log(2, dtype="g"), "G"))
    if name == "expm1":
        return np.where(abs(z) < 1, 2 * np.exp(z / 2) * np.sinh(z / 2), np.exp(z) - 1)
    if name == "log1p":
        return np.where(
            abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(from_parts(1 + z.real, z.imag, "G"))
        )
    return getattr(np, name)(z)


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_functions(dtype, rng, samples):
    info = np.finfo(dtype)
    sizes = np.array([0, 0.5, 1, 2, info.smallest_subnormal, info.max, np.inf, np.nan])
    parts = np.append(sizes, -sizes[:-1])
    real, imag = (
        np.append(a, over_all_sizes(rng, 2 * samples, info.dtype)) for a in all_pairs(parts, parts)
    )
    z = from_parts(real, imag, dtype)

    def check(name, part, actual):
        # exp2 rounds the angle, as NumPy's does.
        kept = ~(np.isfinite(imag) & (abs(imag) > 2)) if name == "exp2" else slice(None)
        found, exact = actual.get()[kept], complex_reference(name, z[kept])
        size = np.nan_to_num(abs(np.stack([exact.real, exact.imag])), posinf=0).max(axis=0)
        if name == "expm1":  # which has zeros away from 0
            size = np.where(abs(z) < 1, size, np.fmax(size, 1))
        bound = 6 * np.maximum(info.eps * size, info.smallest_subnormal)
        for got, wanted in [(found.real, exact.real), (found.imag, exact.imag)]:
            wanted = wanted.astype(info.dtype)
            # C99 leaves the signs of zeros and infinities open beside a NaN or an infinite angle.
            signed = np.isfinite(z[kept]) | (~np.isnan(z[kept]) & name.startswith(("arc", "log")))
            assert_near(abs(got), abs(wanted), bound, z[kept])
            assert_near(got[signed], wanted[signed], bound[signed], z[kept][signed])
            if name not in ("expm1", "log1p"):
                zero = signed & (wanted == 0) & (got == 0)
                assert_near(
                    np.copysign(1, got[zero]), np.copysign(1, wanted[zero]), 0, z[kept][zero]
                )

    check_each(evaluate(ON_COMPLEX, z, z), check)


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_arithmetic(dtype, rng):
    special = special_values(dtype)[::2]
    x, y = (np.append(each, random_values(rng, 40, dtype)) for each in all_pairs(special, special))
    rounded = ("multiply", "divide", "square", "absolute", "reciprocal", "sign")

    def check(name, part, actual):
        expected = reference(name, part, x, y).astype(dtype)
        if name == "reciprocal":
            expected[x == 0] = complex(np.inf, np.nan)  # as 1 / x; all NaN before NumPy 2.6
        if name in rounded:
            assert_close(actual, expected, 4)
        else:
            assert_equal(actual, expected, signed_zeros=name not in EXTREMES)

    names = [name for name in having_loop(dtype) if name not in ON_COMPLEX and "power" not in name]
    check_each(evaluate(names, x, y), check)


@pytest.mark.parametrize("dtype", [FLOATS[0], BFLOAT16, *FP8], ids=str)
def test_neighbours_of_narrow_floats(dtype, rng):
    values = every_value(dtype) if dtype.itemsize == 1 else special_values(dtype)
    x, y = all_pairs(values, np.array([0, -0.0, 1, -1e9, 1e9, 15, -15, np.nan]).astype(dtype))

    # Between two float16 zeros, NumPy before 2.5 returns the first and not the second.
    signed = dtype != np.float16 or np.lib.NumpyVersion(np.__version__) >= "2.5.0"

    def check(name, part, actual):
        assert_equal(actual, reference(name, part, x, y), signed_zeros=signed)

    check_each(evaluate(["nextafter", "spacing"], x, y), check)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_logarithms_of_whole_powers_are_whole(dtype):
    info = np.finfo(dtype)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    assert_equal(ga.log2(np.ldexp(dtype.type(1), n)), n.astype(dtype))
    n = np.arange(int(np.log10(info.tiny)), int(np.log10(info.max)) + 1)
    assert_equal(ga.log10(np.array([f"1e{k}" for k in n]).astype(dtype)), n.astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_whole_powers_are_exact_where_they_can_be(dtype):
    info = np.finfo(dtype)
    n = np.arange(info.minexp, info.maxexp)
    assert_equal(ga.power(np.full(n.size, 2, dtype), n.astype(dtype)), np.ldexp(dtype.type(1), n))
    x, y = all_pairs(np.arange(-70, 70, 3, dtype), np.arange(-20, 20, 0.5, dtype))
    exact = x.astype(np.longdouble) ** y
    found, expected = ga.power(x, y), exact.astype(dtype)
    assert_close(found, expected, 2)
    np.testing.assert_array_equal(found.get()[expected == exact], exact[expected == exact])


def test_ldexp_with_exponents_beyond_32_bits():
    x, exponents = all_pairs(special_values("float32"), np.array([0, 3, -140, 2**32, -(2**32) - 1]))
    assert_equal(ga.ldexp(x, exponents), np.ldexp(x, exponents), signed_zeros=True)


@pytest.mark.parametrize("name", ["hypot", "divmod", "log1p", "tan", "arccos", "frexp", "fmin"])
def test_a_source_file_needs_only_those_that_its_row_names(name):
    x = np.array([0.25, -0.5, 0.75], "float32")
    actual, expected = (getattr(xp, name)(*[x] * BY_NAME[name].nin) for xp in (ga, np))
    if name in PAIRS:
        assert_equal(actual[0], expected[0])
        assert_equal(actual[1], expected[1])
    else:
        assert_close(actual, expected, 4)


@pytest.mark.parametrize("dtype", dtypes("int8 uint64 complex64"), ids=str)
def test_powers(dtype, rng):
    x, y = random_values(rng, 50, dtype), np.arange(50).astype(dtype)
    if dtype in COMPLEX:
        y = np.where(y.real < 9, y - 4, x[::-1])
        assert_close(ga.power(x, y), np.power(x, y, dtype=complex).astype(dtype), 8)
    else:
        assert_equal(ga.power(x, y), np.power(x, y))
