"""The elementwise functions that are not ufuncs."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import (
    assert_close,
    assert_equal,
    assert_same_layout,
    check,
    check_call,
    check_effect,
    check_error,
    check_view,
)
from .data import (
    BFLOAT16,
    COMPLEX,
    FLOATS,
    NUMPY_DTYPES,
    all_pairs,
    counting,
    dtypes,
    random_values,
    special_values,
)

composed = pytest.mark.composed


def operands():
    return {
        "a": counting(3, 4) * np.float32(1.37) - 6,
        "s": np.array([np.nan, np.inf, -np.inf, -0.0, 2.5]),
        "n": np.array([100, -7, 25, 127], "int8"),
        "u": np.array([0, 1, 200, 255], "uint8"),
        "z": np.array([1.25 + 2.55j, -3, 0, -0.45j], "complex64"),
        "m": np.array([True, False, False, True]),
    }


@composed
@pytest.mark.parametrize(
    "expression",
    [
        "xp.where(m, n, 3)",
        "xp.where(m, n, 0.5)",
        "xp.where(m, a, 0.1)",
        "xp.where(m, 1, 2.5)",
        "xp.where(m, n, u)",
        "xp.where(m, True, False)",
        "xp.where(z, a, np.float64(1))",
        "xp.where(s, s, 1j)",
        "xp.where(True, a, [1, 2, 3, 4])",
        "xp.clip(a, -1, 2.5)",
        "xp.clip(a, 3, 1)",
        "xp.clip(a, None, 2)",
        "xp.clip(a, n, None)",
        "xp.clip(a, None, None)",
        "xp.clip(a, -a.T[0][:, None], u)",
        "xp.clip(s, 0, 1)",
        "xp.clip(a, np.nan, 1)",
        "xp.clip(a, 0, np.nan)",
        "xp.clip(n, 0.5, 30)",
        "xp.clip(n, 0, 30, dtype='float32')",
        "xp.clip(3, n, 50)",
        "xp.clip([1, 5], 2, 3)",
        "xp.clip(z, 0, 1)",
        "xp.clip(m, False, m[::-1])",
        "a.clip(0)",
        "a.clip(max=1)",
        "xp.round(a)",
        "xp.round(a, 1)",
        "xp.round(a * 100, -2)",
        "xp.around(s, 3)",
        "xp.round(s * 1e-30, 31)",
        "xp.round(s, 400)",
        "xp.round(a.astype('float16'), 1)",
        "xp.round(n, 2)",
        "xp.round(n[:3], -1)",
        "xp.round(m)",
        "xp.round(z)",
        "xp.round(z, 1)",
        "xp.round(z[0], 1)",
        "xp.round(2.5)",
        "a.round(decimals=1)",
        "xp.nan_to_num(s)",
        "xp.nan_to_num(s.astype('float16'))",
        "xp.nan_to_num(s, nan=-1, posinf=9, neginf=np.float32(-9))",
        "xp.nan_to_num(s, nan=s[::-1])",
        "xp.nan_to_num(n)",
        "xp.nan_to_num(np.nan)",
        "xp.isposinf(s)",
        "xp.isneginf(s)",
        "xp.isposinf(n)",
        "xp.isneginf(-np.inf)",
        "xp.isreal(z)",
        "xp.isreal(a)",
        "xp.iscomplex(z)",
        "xp.iscomplex(n)",
        "xp.isclose(a, a * 1.000001)",
        "xp.isclose(a, 0.85, atol=0.01)",
        "xp.isclose(n, 25)",
        "xp.isclose(n, 1000, rtol=0.88)",
        "xp.isclose(25, n, 0, 32)",
        "xp.isclose(n, u, atol=[0, 8, 0, 128])",
        "xp.isclose(m, m[::-1])",
        "xp.isclose(1, 1 + 1e-9)",
        "xp.isclose(z, -3 + 1e-6j)",
        "xp.select([a < -3, a < 2], [a, -a])",
        "xp.select([m, n < 30], [1, u], default=0.5)",
        "xp.select([m, ~m], [n, u], a)",
        "xp.select([[True, False]], [[1, 2]], -1)",
        "xp.select([False], [1])",
        "xp.piecewise(a, [a < 0, a > 3], [-1, lambda x: x * x])",
        "xp.piecewise(a, [a < 0, a < -3], [xp.negative, 7, lambda x: x + 1])",
        "xp.piecewise(n, m, [lambda x, k, *, by: x // k + by, 2.5], 2, by=1)",
        "xp.piecewise(n, [True, False, True, False], [1])",
        "xp.piecewise(a, [a > 100], [lambda x: 1 / 0])",
        "xp.piecewise(2.5, [False, True], [1, 2])",
        "xp.piecewise(2.5, False, [1, 2])",
        "xp.asarray_chkfinite([1, 2], 'float32')",
        "xp.unwrap(n.astype('int64'), period=10)",
        "xp.unwrap(xp.arange(40) ** 2 % 7, period=7)",
        "xp.unwrap(xp.arange(40) ** 2 % 8, period=8)",
        "xp.unwrap(n[:3], period=16.0)",
        "xp.unwrap([0, 180, 360, 180, 0, 350, 10], period=360)",
        "xp.unwrap([0, 200, 450], discont=220, period=360)",
        "xp.unwrap(s)",
        "xp.unwrap(a > 0)",
        "xp.unwrap(a > 0, period=1)",
        "xp.unwrap(a > 0, period=1.5)",
        "xp.unwrap(a[:, :1])",
        "xp.unwrap(a[:, :0])",
    ],
)
def test_values(expression):
    check(expression, **operands())


@composed
@pytest.mark.parametrize(
    "expression",
    [
        "xp.clip(u, -1, 300)",
        "xp.clip(u, 5, 2**70)",
        "xp.clip(a, min=1)",
        "xp.clip(a, max=1, min=0)",
    ],
)
def test_newer_forms_of_clip(expression):
    check(expression, **operands())


@composed
def test_clip_as_the_array_api_spells_it():
    a = ga.asarray([1, 5, 9])
    assert_equal(ga.clip(a, 3), [3, 5, 9])
    assert_equal(ga.clip(a, 3, max=6), [3, 5, 6])


@composed
def test_fix_rounds_toward_zero():
    assert_equal(ga.fix([-1.7, -0.2, 2.9]), [-1.0, -0.0, 2.0], signed_zeros=True)


@composed
@pytest.mark.parametrize(
    "statement",
    [
        "assert xp.clip(a, 0, 1, out=a) is a",
        "xp.clip(a, 0, 1, a, where=m)",
        "xp.clip(a[::-1], a[0], 3, out=a)",
        "xp.clip(a[0], -2, 2, out=n, casting='unsafe')",
        "xp.round(a, 1, out=a)",
        "xp.round(z, 1, z)",
        "xp.round(n, 1, out=a[0])",
        "xp.round(n)[0] = n[0]",
        "assert xp.nan_to_num(s, copy=False) is s",
        "xp.nan_to_num(s)[:] = 0",
        "xp.nan_to_num(n)[:] = 0",
        "xp.isposinf(s[:4], out=m)",
        "xp.isneginf(s[:4], n)",
    ],
)
def test_effects(statement):
    check_effect(statement, **operands())


@composed
@pytest.mark.parametrize(
    "statement",
    [
        "xp.where(m, a, s)",
        "xp.clip(u, 300, 400)",
        "xp.clip(n, 0.5, 3, out=n)",
        "xp.clip(n, 0.5, 3, dtype='int8')",
        "xp.clip(a, s, 1)",
        "xp.round(a, 1.5)",
        "xp.round(m, 1)",
        "xp.round(a[0], 1, out=n)",
        "xp.nan_to_num(s, nan=1j)",
        "xp.nan_to_num(s, nan=s[:, None])",
        "xp.isposinf(z)",
        "xp.i0(z)",
        "xp.isclose(a, s)",
        "xp.select([], [])",
        "xp.select([m], [1, 2])",
        "xp.select([n], [1])",
        "xp.select([m], [s])",
        "xp.piecewise(n, [m], [1, 2, 3])",
        "xp.asarray_chkfinite(s)",
        "xp.unwrap(a[0, 0])",
        "xp.unwrap(a, axis=2)",
        "xp.packbits(a)",
        "xp.packbits(m, axis=1)",
        "xp.packbits(m, bitorder='middle')",
        "xp.unpackbits(n)",
        "xp.unpackbits(u, bitorder=10)",
        "xp.unpackbits(u, count=-33)",
    ],
)
def test_bad_calls(statement):
    check_error(statement, **operands())


@composed
@pytest.mark.parametrize(
    "expression",
    [
        "xp.allclose(a, a + 1e-9)",
        "xp.allclose(s, s)",
        "xp.allclose(s, s, equal_nan=True)",
        "xp.allclose(a[:0], 1)",
        "xp.array_equal(n, [100, -7, 25, 127.0])",
        "xp.array_equal(n, n[None])",
        "xp.array_equal(s, s)",
        "xp.array_equal(s, s + 0, equal_nan=True)",
        "xp.array_equal(s, s[::-1], equal_nan=True)",
        "xp.array_equal(n, n, equal_nan=True)",
        "xp.array_equal(n, [[1], [2, 3]])",
        "xp.array_equal(n, None)",
        "xp.array_equal(['a', 'b'], ['a', 'b'])",
        "xp.array_equiv(['a', 'a'], 'a')",
        "xp.array_equiv(n, n[None])",
        "xp.array_equiv(n, n[:, None])",
        "xp.array_equiv(n, s)",
    ],
)
def test_verdicts_are_python_bools(expression):
    on_device = {name: ga.asarray(value) for name, value in operands().items()}
    assert eval(expression, {"xp": ga, **on_device}) is eval(expression, {"xp": np, **operands()})


@composed
@pytest.mark.parametrize(
    "expression", ["xp.clip(a.T, 1, 5)", "xp.round(a.T, 1)", "xp.nan_to_num(a.T)"]
)
def test_results_keep_the_order_of_axes(expression):
    assert_same_layout(*check(expression, a=counting(2, 3, 4)))


@composed
@pytest.mark.parametrize("imaginary", [1e-15, 1e-10, np.nan])
@pytest.mark.parametrize("tolerance", [100, 1e-9])
def test_real_if_close(imaginary, tolerance):
    check_view(f"xp.real_if_close(a, {tolerance})", np.array([2, complex(1, imaginary)]))


@composed
@pytest.mark.parametrize("dtype", dtypes("int8 uint64 float16 float32 float64 complex64"), ids=str)
@pytest.mark.parametrize("equal_nan", [False, True])
def test_closeness_of_special_values(dtype, equal_nan):
    a, b = all_pairs(special_values(dtype), special_values(dtype))
    check(f"xp.isclose(a, b, 0.3, 0.01, {equal_nan})", a=a, b=b)


@pytest.mark.parametrize("dtype", dtypes("float32 complex128"), ids=str)
def test_replacing_special_values(dtype):
    assert_equal(*check("xp.nan_to_num(a, nan=7)", a=special_values(dtype)), signed_zeros=True)


@composed
def test_bfloat16_stays_bfloat16():
    a = ga.asarray([np.nan, np.inf, -3, 0.5], BFLOAT16)
    assert_equal(ga.clip(a, -1, 1), np.array([np.nan, 1, -1, 0.5], BFLOAT16))
    assert_equal(ga.nan_to_num(a, posinf=8), np.array([0, 8, -3, 0.5], BFLOAT16))


@composed
@pytest.mark.parametrize("dtype", dtypes("int16 float16 float64 complex64 complex128"), ids=str)
@pytest.mark.parametrize("deg", [False, True])
def test_angle(dtype, deg, rng):
    z = np.append(special_values(dtype), random_values(rng, 100, dtype))
    assert_close(ga.angle(z, deg), np.angle(z, deg), ulps=4)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_i0(dtype):
    # The sum of the series in extended precision, on both sides of where it gives way to another.
    x = np.linspace(-1, 80, 500).astype(dtype)
    ratios = (x.astype(np.longdouble)[:, None] / (2 * np.arange(1, 200))) ** 2
    assert_close(ga.i0(x), (1 + np.cumprod(ratios, axis=1).sum(axis=1)).astype(dtype), ulps=5)
    special = np.array([0, np.inf, -np.inf, np.nan, 1000], dtype)
    assert_close(ga.i0(special), np.array([1, np.inf, np.inf, np.nan, np.inf], dtype), ulps=2)


@pytest.mark.parametrize("dtype", [FLOATS[1], COMPLEX[1]], ids=str)
def test_sinc(dtype, rng):
    x = np.append(random_values(rng, 200, dtype), np.array([0, 1, -2, np.nan], dtype))
    assert_close(ga.sinc(x), np.sinc(x), ulps=6)


@composed
@pytest.mark.parametrize("name", ["sinc", "i0", "angle", "round", "nan_to_num", "isreal"])
def test_result_types(name):
    for dtype in NUMPY_DTYPES:
        check_call(lambda xp, a: getattr(xp, name)(a), [np.empty(0, dtype)], [ga.empty(0, dtype)])


@composed
@pytest.mark.parametrize("axis", [0, -1])
def test_unwrap_recovers_a_phase(axis, rng):
    phase = np.cumsum(rng.uniform(-3, 3, (50, 60)), axis) + 200
    wrapped = np.angle(np.exp(1j * phase))
    np.testing.assert_allclose(
        ga.unwrap(wrapped, axis=axis).get(), np.unwrap(wrapped, axis=axis), rtol=0, atol=1e-13
    )


@composed
@pytest.mark.parametrize("bitorder", ["big", "little"])
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("shape", [(3, 16, 21), (2, 0, 9)], ids=str)
def test_packing_bits(shape, axis, bitorder, rng):
    for dtype in ("bool", "int32"):
        bits = (rng.integers(-1, 2, shape) * 256).astype(dtype)
        check(f"xp.packbits(a, {axis}, {bitorder!r})", a=bits)
    packed = random_values(rng, shape, "uint8")
    for count in (None, 0, 5, -3, 200) if packed.size else (None,):
        check(f"xp.unpackbits(a, {axis}, {count}, {bitorder!r})", a=packed)


@composed
def test_packing_the_bits_of_one_number():
    check("xp.packbits(a)", a=np.array(3))
    check("xp.unpackbits(a)", a=np.array(3, "uint8"))
