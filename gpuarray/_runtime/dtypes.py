"""The element types an array can have, and casting between them on the host."""

from typing import Any, Literal, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]
HostArray: TypeAlias = np.ndarray[Any, DType]

# NumPy's releases change a few results, and programs expect those of the NumPy that they have.
BEFORE_NUMPY_2_5 = np.lib.NumpyVersion(np.__version__) < "2.5.0.dev0"
BEFORE_NUMPY_2_6 = np.lib.NumpyVersion(np.__version__) < "2.6.0.dev0"

BOOL: DType = np.dtype(np.bool)
INT8: DType = np.dtype(np.int8)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
UINT8: DType = np.dtype(np.uint8)
UINT64: DType = np.dtype(np.uint64)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
E4M3: DType = np.dtype(ml_dtypes.float8_e4m3fn)
E5M2: DType = np.dtype(ml_dtypes.float8_e5m2)
E4M3_FNUZ: DType = np.dtype(ml_dtypes.float8_e4m3fnuz)
E5M2_FNUZ: DType = np.dtype(ml_dtypes.float8_e5m2fnuz)

# ml_dtypes gives its types no dependable `kind`, so families are told apart by membership.
INTEGERS = frozenset(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
FP8 = frozenset({E4M3, E5M2, E4M3_FNUZ, E5M2_FNUZ})
NARROW_FLOATS = FP8 | {FLOAT16, BFLOAT16}
REAL_FLOATS = NARROW_FLOATS | {FLOAT32, FLOAT64}
COMPLEX = frozenset({COMPLEX64, COMPLEX128})
EXACT = INTEGERS | {BOOL}

NAMES: dict[DType, str] = {
    dtype: dtype.name for dtype in sorted(EXACT | REAL_FLOATS | COMPLEX, key=lambda d: d.name)
}
_CANONICAL = {dtype: dtype for dtype in NAMES}
_LARGE = 1 << 20  # elements, from which several threads share a copy on the host


def supported(dtype: Any) -> DType:
    """The native-endian dtype that `dtype` names, or TypeError if no array can have it."""
    asked = np.dtype(dtype)
    found = _CANONICAL.get(asked if asked.isnative else asked.newbyteorder("="))
    if found is None:
        raise TypeError(f"gpuarray has no dtype {asked}; it has {', '.join(NAMES.values())}")
    return found


def arithmetic_type(dtype: DType) -> DType:
    """The type in which values of `dtype` are computed and accumulated."""
    return FLOAT32 if dtype in NARROW_FLOATS else dtype


def largest(dtype: DType) -> float:
    """The largest finite value of a floating type."""
    return float(ml_dtypes.finfo(dtype).max)


def host_array(values: Any, dtype: DType | None = None) -> HostArray:
    """`numpy.asarray`, limited to the types that arrays can have, in native byte order."""
    if isinstance(values, np.ndarray):
        if type(values) is not np.ndarray and np.count_nonzero(getattr(values, "mask", 0)):
            raise TypeError(
                "a masked array's mask would be ignored; pass its filled() or compressed()"
            )
        if values.size >= _LARGE and values.dtype.kind in "biufc":
            wanted = supported(values.dtype) if dtype is None else np.dtype(dtype)
            # A complex value that loses its imaginary part warns, which only the caller may do.
            if wanted != values.dtype and (values.dtype.kind != "c" or wanted.kind == "c"):
                return dense_copy(np.asarray(values), wanted)
    if dtype is None:
        array = np.asarray(values)
        return array.astype(supported(array.dtype), copy=False)
    if dtype in NARROW_FLOATS:
        array = np.asarray(values)
        if array.dtype.kind in "iuf":
            return host_cast(array, dtype)
    return np.asarray(values, dtype)


def dense_copy(values: HostArray, dtype: DType, order: Literal["C", "F", "K"] = "K") -> HostArray:
    """A copy with no gaps, rounded once to `dtype`."""
    if values.size < _LARGE:
        return host_cast(values, dtype).copy(order)
    from gpuarray._runtime.conversion import copy_in_parallel

    return copy_in_parallel(values, dtype, order, _store)


def _store(target: HostArray, source: HostArray) -> None:
    rounds_twice = target.dtype in NARROW_FLOATS and target.dtype != FLOAT16
    np.copyto(target, host_cast(source, target.dtype) if rounds_twice else source, "unsafe")


def host_cast(values: HostArray, dtype: DType) -> HostArray:
    """`values` as `dtype`, rounded once. Returns `values` itself if it has that type."""
    if values.dtype == dtype:
        return values
    if dtype in NARROW_FLOATS and dtype != FLOAT16:
        # ml_dtypes before 0.7 goes through float32 and so rounds twice.
        real = values.real
        wide = real.dtype.kind in "iu" or real.dtype.itemsize > 4
        values = _float32_rounded_to_odd(real) if wide else real.astype(FLOAT32, copy=False)
    return values.astype(dtype)


def _float32_rounded_to_odd(values: HostArray) -> HostArray:
    """Rounding an inexact value to the odd neighbour keeps a later, coarser rounding right."""
    if values.dtype.kind in "iu":
        values = values.astype(np.longdouble if values.dtype.itemsize == 8 else FLOAT64)
    with np.errstate(all="ignore"):
        rounded = values.astype(FLOAT32)
        away, toward = abs(rounded) > abs(values), abs(rounded) < abs(values)
    bits = rounded.view(np.uint32)
    bits -= away
    bits |= away | toward
    return rounded
