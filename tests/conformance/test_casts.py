"""Conversion between dtypes."""

import ml_dtypes
import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, check_error
from .data import (
    ALL_DTYPES,
    BFLOAT16,
    BOOL,
    COMPLEX,
    FP8,
    INTEGERS,
    REAL_FLOATS,
    SIXTEEN_BIT,
    dtypes,
    every_value,
    random_values,
    round_to,
    special_values,
    widen,
)
from .layouts import LAYOUTS, lay_out

# Every dtype is cast to and from each of these.
HUBS = dtypes("bool int64 float32 complex128")
PAIRS = [(a, b) for a in ALL_DTYPES for b in ALL_DTYPES if a != b and (a in HUBS or b in HUBS)]
PAIRS += [
    tuple(dtypes(pair))
    for pair in [
        "int8 uint64",
        "uint8 int8",
        "int32 int16",
        "uint64 float64",
        "uint64 float16",
        "uint8 bfloat16",
        "float64 uint64",
        "float64 int32",
        "float16 uint8",
        "float16 float64",
        "float16 bfloat16",
        "bfloat16 float16",
        "bfloat16 int8",
        "bfloat16 float8_e4m3fn",
        "float8_e5m2 float16",
        "float64 complex64",
    ]
]
NARROW_FLOATS = SIXTEEN_BIT + FP8


def in_range(values, dtype):
    """Casting a float to an integer type that cannot hold it is unspecified."""
    info = np.iinfo(dtype)
    whole = np.trunc(widen(values).real)
    return values[(whole >= info.min) & (whole < float(info.max + 1))]


@pytest.mark.parametrize(("source", "target"), PAIRS, ids=str)
def test_cast(source, target, rng):
    values = np.concatenate([special_values(source), random_values(rng, 64, source)])
    if source not in BOOL + INTEGERS and target in INTEGERS:
        values = in_range(
            np.append(values, np.array([2.0**31, 1.5 * 2**63]).astype(source)), target
        )
    assert_equal(ga.asarray(values).astype(target), round_to(values, target), signed_zeros=True)


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_every_narrow_value_widens_exactly(dtype):
    values = every_value(dtype)
    assert_equal(ga.asarray(values).astype("float32"), values.astype("float32"), signed_zeros=True)


def around_every_tie(narrow, wide):
    """The midpoints of neighbouring values, overflow included, and the floats either side."""
    values = widen(every_value(narrow))
    values = np.unique(np.abs(values[np.isfinite(values)]))
    values = np.append(values, 2 * values[-1] - values[-2])
    ties = ((values[:-1] + values[1:]) / 2).astype(wide)
    near = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    return np.concatenate([near, -near, special_values(wide)])


@pytest.mark.parametrize("target", NARROW_FLOATS, ids=str)
def test_narrowing_float32_equals_numpy_and_ml_dtypes(target):
    values = around_every_tie(target, "float32")
    assert_equal(ga.asarray(values).astype(target), values.astype(target), signed_zeros=True)


@pytest.mark.parametrize("target", NARROW_FLOATS, ids=str)
def test_narrowing_float64_rounds_once(target):
    values = around_every_tie(target, "float64")
    assert_equal(ga.asarray(values).astype(target), round_to(values, target), signed_zeros=True)


@pytest.mark.parametrize(
    ("source", "power", "target"),
    [("int64", 60, "float32"), ("int64", 60, BFLOAT16), ("int32", 30, BFLOAT16)],
    ids=str,
)
def test_wide_integers_round_once(source, power, target):
    step = 2 ** (power - ml_dtypes.finfo(target).nmant)
    tie = 2**power + step // 2
    actual = ga.asarray([tie - 1, tie, tie + 1], dtype=source).astype(target)
    assert_equal(actual, np.array([2.0**power, 2.0**power, 2.0**power + step]).astype(target))


@pytest.mark.parametrize(
    ("source", "target"), list(zip(FP8, FP8[2:] + FP8[:2], strict=True)), ids=str
)
def test_the_two_fp8_encodings_are_not_taken_for_each_other(source, target):
    values = every_value(source)
    assert_equal(ga.asarray(values).astype(target), round_to(values, target), signed_zeros=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("source", "target"), [("float32", "float16"), ("int8", "float64")])
def test_casts_of_any_layout(source, target, layout, rng):
    values = random_values(rng, (67, 131), source)
    assert_equal(lay_out(values, layout).astype(target), values.astype(target))


@pytest.mark.parametrize("dtype", REAL_FLOATS + COMPLEX, ids=str)
def test_python_floats_are_stored_rounded(dtype):
    values = [0.1, -2.7, 1e-3, 200.0]
    assert_equal(ga.asarray(values, dtype=dtype), round_to(values, dtype))
    assert_equal(ga.full(21, 0.1, dtype), round_to([0.1] * 21, dtype))


@pytest.mark.parametrize(
    "statement",
    [
        "a.astype('int32', casting='same_kind')",
        "a.astype('float16', casting='safe')",
        "a.astype('float64', casting='no')",
        "a.astype('float64', casting='sometimes')",
    ],
)
def test_casting_rules(statement):
    check_error(statement, a=np.ones(3, "float32"))


@pytest.mark.parametrize(
    "expression",
    [
        "a.astype('int64')",
        "a.astype('float32')",
        "a == b",
        "a != b",
        "a < b",
        "a & b",
        "a ^ b",
        "a + b",
        "a * b",
        "~a",
        "xp.logical_xor(a, b)",
        "xp.minimum(a, b)",
        "a.sum()",
        "a[1:].all(axis=0)",
        "a[1:].min(axis=0)",
        "a[:, :1] @ b[:1]",
        "a[1] @ b[2]",
        *[
            pytest.param(expression, marks=pytest.mark.composed)
            for expression in [
                "(a & b).sum(0)",
                "b.cumsum(1)",
                "b.argmax(1)",
                "xp.bincount(b[0])",
                "xp.repeat(a[1], b[0])",
                "xp.einsum('ij->i', b)",
            ]
        ],
    ],
)
def test_any_nonzero_byte_of_a_bool_is_true(expression):
    raw = np.tile(np.array([0, 1, 2, 128, 255], np.uint8), (5, 1))
    a, b = ga.asarray(raw.T.copy()).view(bool), ga.asarray(raw).view(bool)
    expected = eval(expression, {"xp": np, "a": raw.T != 0, "b": raw != 0})
    assert_equal(eval(expression, {"xp": ga, "a": a, "b": b}), expected)
