"""A product as plain data: shapes, strides, alignment and types, but no values."""

from functools import cache
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, merged
from gpuarray._gemm.terms import Request
from gpuarray._runtime import dtypes
from gpuarray._runtime.dtypes import FLOAT32, FP8, DType


class Operand(NamedTuple):
    """The layout of a stack of matrices. Strides count elements."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    aligned: bool = True  # to 16 bytes, at its first element

    @classmethod
    def of(cls, array: ndarray) -> "Operand":
        itemsize = array.itemsize
        strides = tuple([stride // itemsize for stride in array.strides])
        return cls(array.dtype, array.shape, strides, array._alignment == 16)

    @classmethod
    def dense(cls, dtype: DType, shape: tuple[int, ...], by_columns: bool = False) -> "Operand":
        *batch, rows, columns = shape
        strides = [1, rows] if by_columns else [columns, 1]
        span = rows * columns
        for size in reversed(batch):
            strides.insert(0, span if size > 1 else 0)
            span *= size
        return cls(dtype, shape, tuple(strides))

    @property
    def transposed(self) -> "Operand":
        shape, strides = ((*axes[:-2], axes[-1], axes[-2]) for axes in (self.shape, self.strides))
        return Operand(self.dtype, shape, strides, self.aligned)

    @property
    def first_matrix(self) -> "Operand":
        return self._replace(shape=self.shape[-2:], strides=self.strides[-2:])

    @property
    def by_columns(self) -> bool:
        """Whether going down a column is the shorter step through memory."""
        rows, columns = self.shape[-2:]
        down, across = (abs(stride) for stride in self.strides[-2:])
        return rows > 1 and (columns == 1 or across == 0 or 0 < down < across)

    @property
    def span(self) -> int:
        """The elements that it reaches over, or would once copied."""
        reach = sum((n - 1) * abs(step) for n, step in zip(self.shape, self.strides, strict=True))
        return max(reach + 1, prod(self.shape))

    @property
    def byte_strides(self) -> list[int]:
        return [stride * self.dtype.itemsize for stride in self.strides]

    def view(self, array: ndarray) -> ndarray:
        """This layout over the memory that starts at `array`."""
        return array._view(self.shape, self.byte_strides)


class Problem(NamedTuple):
    """a (*batch, m, k) times b (*batch, k, n), into a new C-contiguous result.

    Both have every batch axis. Where one is broadcast, its size is 1 and its stride 0.
    """

    a: Operand
    b: Operand
    batch: tuple[int, ...]
    result: DType
    precision: str
    shape: tuple[int, ...]  # of the result, as the caller sees it
    request: Request = Request()
    codings: tuple[str, str] = ("", "")  # for a quantized operand, all else that tells it apart
    # Whether b holds a's transpose, or its conjugate transpose, though perhaps in another layout.
    # The result must then be exactly symmetric, or Hermitian.
    symmetry: Literal["", "symmetric", "hermitian"] = ""

    @property
    def is_empty(self) -> bool:
        return self.k == 0 or 0 in self.shape

    @property
    def m(self) -> int:
        return self.a.shape[-2]

    @property
    def n(self) -> int:
        return self.b.shape[-1]

    @property
    def k(self) -> int:
        return self.a.shape[-1]

    def folded(self) -> "Problem":
        """A stack that meets one b is one taller matrix, if its rows are evenly spaced."""
        a, b = self.a, self.b
        if not self.batch or self.symmetry or any(b.strides[:-2]):
            return self
        rows, *others = merged(map(Axis, (*self.batch, self.m), zip(a.strides[:-1])), 1)
        if others:
            return self
        taller = Operand(a.dtype, (rows.size, self.k), (*rows.strides, a.strides[-1]), a.aligned)
        return self._replace(a=taller, b=b.first_matrix, batch=())

    def __str__(self) -> str:
        batch = f" batch={'x'.join(map(str, self.batch))}" if self.batch else ""
        a, b = self.codings[0] or self.a.dtype, self.codings[1] or self.b.dtype
        epilogue = f" epilogue={self.request.epilogue}" if self.request.epilogue else ""
        return (
            f"m={self.m} n={self.n} k={self.k}{batch} {a} @ {b} -> {self.result} "
            f"precision={self.precision}{epilogue}{' fast_accum' * self.request.fast_accum}"
            f"{' ' * bool(self.symmetry)}{self.symmetry}"
        )


def pose(a: Operand, b: Operand, dtype: Any = None, precision: str = "auto") -> Problem:
    """Apply matmul's rules for shapes and types to operands of any rank."""
    if not a.shape or not b.shape:
        raise ValueError(f"matmul needs at least one dimension: shapes {a.shape} and {b.shape}")
    left = a if len(a.shape) > 1 else a._replace(shape=(1, *a.shape), strides=(0, *a.strides))
    right = b if len(b.shape) > 1 else b._replace(shape=(*b.shape, 1), strides=(*b.strides, 0))
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(
            f"shapes {a.shape} and {b.shape} not aligned: {left.shape[-1]} != {right.shape[-2]}"
        )
    batch = broadcast_shapes(left.shape[:-2], right.shape[:-2])
    if batch is None:
        raise ValueError(f"the batch axes of shapes {a.shape} and {b.shape} cannot be broadcast")
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if len(b.shape) > 1 else ()))
    return Problem(
        _with_batch(left, batch),
        _with_batch(right, batch),
        tuple([size for size in batch if size != 1]),
        result_type(a.dtype, b.dtype, dtype),
        precision,
        shape,
    )


def broadcast_shapes(one: tuple[int, ...], other: tuple[int, ...]) -> tuple[int, ...] | None:
    """NumPy's function of this name stops at 32 dimensions."""
    if len(one) < len(other):
        one, other = other, one
    sizes = list(one)
    for axis, size in enumerate(other, len(one) - len(other)):
        if sizes[axis] == 1:
            sizes[axis] = size
        elif size not in (1, sizes[axis]):
            return None
    return tuple(sizes)


def _with_batch(operand: Operand, batch: tuple[int, ...]) -> Operand:
    shape, strides = [], []
    for axis, size in enumerate(batch, len(operand.shape) - 2 - len(batch)):
        if size != 1:
            varies = axis >= 0 and operand.shape[axis] > 1 and operand.strides[axis] != 0
            shape.append(size if varies else 1)
            strides.append(operand.strides[axis] if varies else 0)
    for size, stride in zip(operand.shape[-2:], operand.strides[-2:], strict=True):
        shape.append(size)
        strides.append(stride if size > 1 else 0)
    return Operand(operand.dtype, tuple(shape), tuple(strides), operand.aligned)


@cache
def common_type(a: DType, b: DType) -> DType:
    """NumPy's promotion, except that a sum of FP8 products is too coarse to be kept in FP8."""
    promoted = dtypes.supported(np.multiply.resolve_dtypes((a, b, None))[2])
    return FLOAT32 if promoted in FP8 else promoted


def result_type(a: DType, b: DType, dtype: Any) -> DType:
    if dtype is None:
        return common_type(a, b)
    result = dtypes.supported(dtype)
    if result in FP8:
        raise TypeError(f"a product cannot be computed in {result}; cast its result with astype")
    return result
