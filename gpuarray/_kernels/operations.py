"""The table of elementwise operations.

Each row gives an operation's meaning on the host. On a GPU it is the function `op_<name>` in the
last of the row's source files; the others are those it builds on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuarray._runtime.dtypes import NAMES, NARROW_FLOATS, DType, HostArray


class Operation(NamedTuple):
    host: Callable[..., Any]
    source: str


def _finite_magnitude(x: HostArray) -> Any:
    return np.where(np.isfinite(x), abs(x), np.nan)


def _saturate(x: HostArray, bound: HostArray) -> Any:
    return np.where(np.isfinite(x), np.clip(x, -bound, bound), x)


def _round_tf32(x: HostArray) -> Any:
    bits = x.view(np.uint32)
    rounded = (bits + (0xFFF + ((bits >> 13) & 1))) & 0xFFFFE000
    return np.where(np.isfinite(x), rounded.view(np.float32), x)


def _scale_twice(x: HostArray, s: HostArray, t: HostArray) -> Any:
    both = s * t
    return np.where((abs(both) >= 2.0**-126) & np.isfinite(both), x * both, x * s * t)


def _scale_parts(x: HostArray, s: HostArray) -> Any:
    result = np.array(x.real * s, x.dtype)
    result.imag = x.imag * s
    return result


def _log10(x: HostArray) -> Any:
    """NumPy's float32 loop can miss the whole number that a power of ten should give."""
    return np.log10(x, dtype=np.float64 if x.dtype == np.float32 else None)


def _i0(x: HostArray) -> Any:
    return np.where(np.isinf(x), abs(x), np.i0(x))  # NaN there before NumPy 2.6


def _reciprocal(x: HostArray) -> Any:
    """A complex zero has an infinite one, which NumPy's was not before 2.6."""
    return np.where(x == 0, 1 / x, np.reciprocal(x)) if x.dtype.kind == "c" else np.reciprocal(x)


def _gelu(x: HostArray) -> Any:
    return x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x * x * x)))


def _nan_to_num(x: HostArray, nan: HostArray, highest: HostArray, lowest: HostArray) -> Any:
    if x.dtype.kind != "c":
        return np.select([np.isnan(x), x == np.inf, x == -np.inf], [nan, highest, lowest], x)
    result = np.array(_nan_to_num(x.real, nan, highest, lowest), x.dtype)
    result.imag = _nan_to_num(x.imag, nan, highest, lowest)
    return result


def _in_type(function: np.ufunc, dtype: DType) -> Callable[..., Any]:
    return lambda *widened: function(*[x.astype(dtype) for x in widened])


def _ufuncs(source: str, names: str) -> dict[str, Operation]:
    return {name: Operation(getattr(np, name), source) for name in names.split()}


_EXPONENTIALS = "maths exponentials"
_TRIGONOMETRY = f"{_EXPONENTIALS} trigonometry"
_INVERSES = f"{_EXPONENTIALS} powers inverses"
_PARTS = "maths parts"

# Operations get narrow floats widened, so those that depend on the type have a row for each.
_FOR_TYPE = {
    (name, dtype): f"{name}_{NAMES[dtype]}"
    for name in ("nextafter", "spacing")
    for dtype in NAMES
    if dtype in NARROW_FLOATS
}

OPERATIONS: dict[str, Operation] = {
    **_ufuncs("arithmetic", "add subtract multiply divide negative positive absolute"),
    **_ufuncs("arithmetic", "conjugate square hypot"),
    **_ufuncs("comparison", "equal not_equal less less_equal greater greater_equal"),
    **_ufuncs("comparison", "maximum minimum fmax fmin isnan isinf isfinite"),
    **_ufuncs("bitwise", "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"),
    **_ufuncs("bitwise", "bitwise_count logical_and logical_or logical_xor logical_not"),
    **_ufuncs("maths", "fabs cbrt arctan2 copysign ldexp"),
    **_ufuncs("maths division", "floor_divide remainder fmod gcd lcm"),
    "reciprocal": Operation(_reciprocal, "maths division"),
    **_ufuncs("maths powers", "power float_power sqrt"),
    **_ufuncs(_EXPONENTIALS, "exp exp2 expm1 log log2 log1p logaddexp logaddexp2"),
    "log10": Operation(_log10, _EXPONENTIALS),
    **_ufuncs(_TRIGONOMETRY, "sin cos tan sinh cosh tanh degrees radians rad2deg deg2rad"),
    **_ufuncs(_INVERSES, "arcsin arccos arctan arcsinh arccosh arctanh"),
    **_ufuncs(_PARTS, "sign signbit heaviside floor ceil trunc rint nextafter spacing"),
    **{
        row: Operation(_in_type(getattr(np, name), dtype), _PARTS)
        for (name, dtype), row in _FOR_TYPE.items()
    },
    "library_power": Operation(np.power, "maths"),
    "fractional_part": Operation(lambda x: np.modf(x)[0], _PARTS),
    "significand": Operation(lambda x: np.frexp(x)[0], _PARTS),
    "exponent": Operation(lambda x: np.frexp(x)[1], _PARTS),
    "where": Operation(np.where, "selection"),
    "nan_to_num": Operation(_nan_to_num, "selection"),
    "sine_ratio": Operation(lambda x: np.where(x, np.sin(x) / x, 1), f"{_TRIGONOMETRY} special"),
    "i0": Operation(_i0, f"{_TRIGONOMETRY} special"),
    "scale_parts": Operation(_scale_parts, "scale_parts"),
    "cast": Operation(lambda x: x, "rounding"),
    # The rest serve products, on real floating values only.
    "finite_magnitude": Operation(_finite_magnitude, "rounding"),
    "saturate": Operation(_saturate, "rounding"),
    "round_tf32": Operation(_round_tf32, "rounding"),
    "scale_twice": Operation(_scale_twice, "epilogue"),
    "gelu": Operation(_gelu, "epilogue"),
}

# For a ufunc with two results, the operation that gives each.
PAIRS = {
    "divmod": ("floor_divide", "remainder"),
    "modf": ("fractional_part", "trunc"),
    "frexp": ("significand", "exponent"),
}


def operation_for(name: str, dtype: DType) -> str:
    """The row that computes the operation `name` on values of `dtype`."""
    return _FOR_TYPE.get((name, dtype), name)
