"""Phases, and the special functions that NumPy has."""

import math
import operator
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.loops import Value, apply, choice, rule_of_function, step
from gpuarray._core.transfer import as_array
from gpuarray._core.ufunc import Elementwise
from gpuarray._routines import ufuncs
from gpuarray._routines.shapes import axes_of
from gpuarray._runtime.dtypes import BOOL, FLOAT64, INTEGERS, REAL_FLOATS, supported


def _phase_in_units(y: Value, x: Value, unit: Value) -> Value:
    return apply("multiply", apply("arctan2", y, x), unit)


def _sine_ratio(x: Value, pi: Value) -> Value:
    turned = apply("multiply", x, pi)
    return step("sine_ratio", [turned], [turned.dtype], turned.dtype)


def _bessel(x: Value) -> Value:
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    dtype = x.dtype if x.dtype in REAL_FLOATS else FLOAT64
    return step("i0", [x], [dtype], dtype)


_angle = Elementwise("angle", 3, rule_of_function(_phase_in_units))
_sinc = Elementwise("sinc", 2, rule_of_function(_sine_ratio))
_i0 = Elementwise("i0", 1, rule_of_function(_bessel))


def angle(z: Any, deg: bool = False) -> ndarray:
    z = as_array(z)
    parts = (z.imag, z.real) if z.dtype.kind == "c" else (0, z)
    return _angle(*parts, 180 / math.pi) if deg else ufuncs.arctan2(*parts)


def sinc(x: Any) -> ndarray:
    """sin(pi x) / (pi x)"""
    return _sinc(x, math.pi)


def i0(x: Any) -> ndarray:
    """The modified Bessel function of the first kind and order 0."""
    return _i0(x, out=...)


def _correction(later: Value, earlier: Value, period: Value, half: Value, least: Value) -> Value:
    """The whole periods that bring a jump within half of one, if it is at least `least`."""
    jump = apply("not_equal" if later.dtype == BOOL else "subtract", later, earlier)  # as `diff`
    shifted = apply("remainder", apply("add", jump, half), period)
    wrapped = apply("subtract", shifted, half)
    # A jump of just half a period keeps its sign. An odd whole period has no such jump.
    zero = apply("subtract", half, half)
    halfway = apply("equal", wrapped, apply("negative", half))
    if wrapped.dtype in INTEGERS:
        halfway = apply("logical_and", halfway, apply("equal", apply("add", half, half), period))
    wrapped = choice(apply("logical_and", halfway, apply("greater", jump, zero)), half, wrapped)
    small = apply("less", apply("absolute", jump), least)
    return choice(small, zero, apply("subtract", wrapped, jump))


_corrections = Elementwise("unwrap", 5, rule_of_function(_correction))


def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> ndarray:
    """Adds whole periods so that neighbours differ by at most half of one, or by `discont`."""
    p = as_array(p)
    if p.ndim == 0:
        raise ValueError("unwrap needs an array of at least one dimension")
    before = (slice(None),) * axes_of(p, operator.index(axis))[0]
    later, earlier = (*before, slice(1, None)), (*before, slice(-1))
    dtype = supported(np.result_type(p.dtype, getattr(period, "dtype", period)))
    half = period // 2 if dtype in INTEGERS else period / 2
    least = period / 2 if discont is None else discont
    corrections = _corrections(p[later], p[earlier], period, half, least)
    result: ndarray = p.astype(dtype)
    ufuncs.add(p[later], corrections.cumsum(axis), out=result[later], casting="unsafe")
    return result
