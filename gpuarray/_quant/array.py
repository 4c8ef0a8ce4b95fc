"""QuantizedArray, and the two ways to make one."""

from math import prod
from typing import Any, NamedTuple, NoReturn

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.product import multiply
from gpuarray._core.transfer import as_array, as_arrays, upload
from gpuarray._devices import Device, context_of
from gpuarray._gemm.problem import Operand
from gpuarray._quant.dequantizer import dequantize
from gpuarray._quant.formats import checked_threshold, coding_for
from gpuarray._quant.outliers import quantize_with_outliers
from gpuarray._quant.quantizer import quantizer
from gpuarray._quant.storage import Geometry, Stored
from gpuarray._quant.wrapping import geometry_for, wrap_fp8
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import (
    BFLOAT16,
    FLOAT32,
    FP8,
    INTEGERS,
    REAL_FLOATS,
    DType,
    supported,
)


class Signature(NamedTuple):
    """All that a plan may know of a quantized array."""

    geometry: Geometry
    shape: tuple[int, ...]  # as it was quantized
    axes: tuple[int, ...]  # the array is that, transposed by these
    dtype: DType
    threshold: float | None


class QuantizedArray:
    """Codes and scales that stand for an array of floats in `@`, `matmul`, `dot` and `gemm`.

    It never changes. Make one with `gpuarray.quantize` or `from_fp8`.
    """

    __module__ = "gpuarray"
    __slots__ = ("__weakref__", "_codes", "_signature", "_stored", "_transpose")
    __array_ufunc__ = None  # so that NumPy's `@` defers to ours

    _codes: ndarray
    _signature: Signature
    _stored: Stored
    _transpose: "QuantizedArray | None"

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("make a QuantizedArray with gpuarray.quantize or QuantizedArray.from_fp8")

    @classmethod
    def from_fp8(
        cls, data: Any, scales: Any, *, block_size: Any = None, dtype: Any = BFLOAT16
    ) -> "QuantizedArray":
        """Wrap FP8 values that were scaled elsewhere: value = data x scale.

        `scales` is one number, one for each row, one for each column (..., 1, columns), or with
        `block_size` one for each block. The result may share the memory of `data`.
        """
        data, scales = as_arrays(data, scales)
        if data.dtype not in FP8:
            raise TypeError(
                f"from_fp8 takes FP8 data, not {data.dtype}; quantize scales and rounds"
            )
        if scales.dtype not in REAL_FLOATS | INTEGERS:
            raise TypeError(f"scales must be real numbers, not {scales.dtype}")
        if supported(dtype) not in REAL_FLOATS - FP8:
            raise TypeError(
                f"dtype must be bfloat16, float16, float32 or float64, not {supported(dtype)}"
            )
        return _wrapped(data, scales, block_size, supported(dtype))

    @property
    def shape(self) -> tuple[int, ...]:
        _, shape, axes, _, _ = self._signature
        return tuple([shape[axis] for axis in axes])

    @property
    def ndim(self) -> int:
        return len(self._signature.axes)

    @property
    def size(self) -> int:
        return prod(self._signature.shape)

    @property
    def dtype(self) -> DType:
        """The type that it was made from, and behaves as."""
        return self._signature.dtype

    @property
    def format(self) -> str:
        return self._signature.geometry.coding.format

    @property
    def nbytes(self) -> int:
        """What it holds on the device, scales and padding included."""
        return self._stored.nbytes

    @property
    def device(self) -> Device:
        return self._codes.device

    @property
    def T(self) -> "QuantizedArray":
        # Kept, since `x @ w.T` asks at every product. It does not point back, so there is no cycle.
        if self._transpose is None:
            self._transpose = self._with_axes(self._signature.axes[::-1])
        return self._transpose

    @property
    def mT(self) -> "QuantizedArray":
        if self.ndim < 2:
            raise ValueError("matrix transpose with ndim < 2 is undefined")
        *batch, rows, columns = self._signature.axes
        return self._with_axes((*batch, columns, rows))

    def dequantize(self) -> ndarray:
        """The values, as a new array of `dtype`."""
        _, shape, axes, dtype, _ = self._signature
        values = dequantize(self._stored, shape, dtype)
        return values if axes == tuple(sorted(axes)) else values.transpose(axes)

    def to_device(self, device: Device | str, /) -> "QuantizedArray":
        from gpuarray._quant.host import from_host, to_host  # which builds on this module

        context = context_of(device)
        return self if context is self._context else from_host(to_host(self), context)

    def __matmul__(self, other: Any) -> ndarray:
        a, b = as_operands(self, other)
        return multiply(a, b, None, None, None)

    def __rmatmul__(self, other: Any) -> ndarray:
        a, b = as_operands(other, self)
        return multiply(a, b, None, None, None)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            "a QuantizedArray is an operand of @, matmul, dot and gemm only; "
            "for anything else, call its dequantize()"
        )

    def __copy__(self) -> "QuantizedArray":
        return self

    def __deepcopy__(self, memo: object) -> "QuantizedArray":
        return self

    def __repr__(self) -> str:
        coding, threshold = self._signature.geometry.coding, self._signature.threshold
        scaling = (
            f"block_size={coding.block_size}" if coding.block else f"scaling={coding.scaling!r}"
        )
        outliers = "" if threshold is None else f", outlier_threshold={threshold}"
        return (
            f"QuantizedArray(shape={self.shape}, dtype={self.dtype}, format={self.format!r}, "
            f"{scaling}{outliers}, device={str(self.device)!r})"
        )

    @property
    def _context(self) -> Context:
        return self._codes._context

    def _with_axes(self, axes: tuple[int, ...]) -> "QuantizedArray":
        return holding(self._stored, self._signature.shape, self.dtype, axes)


def holding(
    stored: Stored, shape: tuple[int, ...], dtype: DType, axes: tuple[int, ...] | None = None
) -> QuantizedArray:
    array = object.__new__(QuantizedArray)
    threshold = stored.outliers.threshold if stored.outliers else None
    array._signature = Signature(
        stored.geometry, shape, axes or tuple(range(len(shape))), dtype, threshold
    )
    array._stored, array._codes, array._transpose = stored, stored.codes, None
    return array


def quantize(
    x: Any,
    format: str,
    *,
    scaling: str | None = None,
    block_size: int | tuple[int, int] | None = None,
    outlier_threshold: float | None = None,
) -> QuantizedArray:
    """Round `x` to a narrow format, with scales along its last axis.

    | format               | scaling                      | block_size                  |
    | fp8_e4m3, fp8_e5m2   | "row", "tensor" or "block"   | 128, or (128, 128)          |
    | int8                 | "row"                        |                             |
    | nf4, fp4             | "block"                      | 64, or 32, 128, ... 4096    |

    With `outlier_threshold`, int8 keeps in 16 bits each column that has a magnitude so large.
    """
    x = as_array(x)
    coding = coding_for(format, scaling, block_size, x._context.capabilities)
    threshold = checked_threshold(outlier_threshold, format)
    if x.dtype not in REAL_FLOATS:
        raise TypeError(f"only real floating arrays can be quantized, not {x.dtype}")
    _require_an_axis(x)
    geometry, source = geometry_for(coding, x.shape, x), _as_stack(Operand.of(x))
    if threshold is None:
        return holding(quantizer(x._context, source, geometry)(x), x.shape, x.dtype)
    return holding(quantize_with_outliers(x, source, geometry, threshold), x.shape, x.dtype)


def as_operands(a: Any, b: Any) -> tuple[ndarray | QuantizedArray, ndarray | QuantizedArray]:
    """Two operands, at least one quantized, as a pair that the table has routes for."""
    if type(a) is not QuantizedArray:
        return _beside(b, a), b
    if type(b) is not QuantizedArray:
        return a, _beside(a, b)
    # 4-bit weights meet dense values. Of two such operands, the larger stays as it is.
    packed = [x.size + 1 if x._stored.geometry.coding.is_nibbles else 0 for x in (a, b)]
    if any(packed):
        return (a, b.dequantize()) if packed[0] > packed[1] else (a.dequantize(), b)
    return a, b


def _beside(quantized: QuantizedArray, dense: Any) -> ndarray | QuantizedArray:
    if type(dense) is not ndarray:
        dense = upload(dense, quantized._context)
    if (
        dense.itemsize == 1
        and dense.dtype in FP8
        and dense.ndim
        and not quantized._stored.geometry.coding.is_nibbles
    ):
        # Raw FP8 keeps its values.
        one = new_array(dense._context, (), FLOAT32)
        one.fill(1)
        return _wrapped(dense, one, None, dense.dtype)
    return dense  # type: ignore[no-any-return]


def _wrapped(data: ndarray, scales: ndarray, block_size: Any, dtype: DType) -> QuantizedArray:
    _require_an_axis(data)
    stored, swapped = wrap_fp8(data, scales, block_size)
    return (
        holding(stored, data.mT.shape, dtype).mT if swapped else holding(stored, data.shape, dtype)
    )


def _require_an_axis(x: ndarray) -> None:
    if x.ndim == 0:
        raise ValueError("a 0-d array has no axis to scale along")


def _as_stack(layout: Operand) -> Operand:
    shape = (1, *layout.shape) if len(layout.shape) == 1 else layout.shape
    strides = (0, *layout.strides)[-len(shape) :]
    strides = tuple(
        [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
    )
    return Operand(layout.dtype, shape, strides, layout.aligned)
