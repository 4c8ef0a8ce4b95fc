"""The table of elementwise operations.

Each row gives an operation's meaning on the host. On a GPU it is the function `op_<name>` in the
row's source file. A row whose host function is a NumPy ufunc takes its type rules from it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuarray._runtime.dtypes import HostArray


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


def _gelu(x: HostArray) -> Any:
    return x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x * x * x)))


def _ufuncs(source: str, names: str) -> dict[str, Operation]:
    return {name: Operation(getattr(np, name), source) for name in names.split()}


OPERATIONS: dict[str, Operation] = {
    **_ufuncs("arithmetic", "add subtract multiply divide negative positive absolute"),
    **_ufuncs("arithmetic", "conjugate square"),
    **_ufuncs("powers", "floor_divide remainder power sqrt"),
    **_ufuncs("comparison", "equal not_equal less less_equal greater greater_equal"),
    **_ufuncs("comparison", "maximum minimum isnan isinf isfinite"),
    **_ufuncs("bitwise", "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"),
    **_ufuncs("bitwise", "logical_and logical_or logical_xor logical_not"),
    # The rest serve products, on real floating values only.
    **_ufuncs("rounding", "fmax ldexp"),
    "cast": Operation(lambda x: x, "rounding"),
    "finite_magnitude": Operation(_finite_magnitude, "rounding"),
    "saturate": Operation(_saturate, "rounding"),
    "round_tf32": Operation(_round_tf32, "rounding"),
    "scale_twice": Operation(_scale_twice, "epilogue"),
    "gelu": Operation(_gelu, "epilogue"),
}
