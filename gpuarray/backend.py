"""The interface for a backend of your own, which need offer only memory and GEMM.

Name a subclass of `Backend` in the entry point group "gpuarray.backends".
See docs/details/backends.md.
"""

import abc as _abc
import dataclasses as _dataclasses
import typing as _typing

import numpy as _np

__all__ = ["Backend", "Gemm", "Matrix"]


@_dataclasses.dataclass(frozen=True, kw_only=True)
class Matrix:
    """A stack of matrices in a buffer, stored by columns as in BLAS."""

    buffer: _typing.Any
    offset: int  # in bytes
    dtype: _np.dtype[_typing.Any]
    transposed: bool  # the product takes its transpose, never conjugated
    leading: int  # elements from one column to the next
    batch_stride: int  # elements from one matrix to the next; an operand's may be 0


@_dataclasses.dataclass(frozen=True, kw_only=True)
class Gemm:
    """c = op(a) op(b) for each of `batch` matrices, where op(a) is m x k and op(b) is k x n.

    No size is 0. `c` is not transposed, overlaps neither operand, and is not to be read. All three
    have one type, except that 16-bit operands, which must be summed in float32, may give a
    float32 `c`.
    """

    m: int
    n: int
    k: int
    batch: int
    a: Matrix
    b: Matrix
    c: Matrix


class Backend(_abc.ABC):
    """One device. It is called by one thread at a time, and must do its work in that order."""

    memory: int
    """Its size in bytes."""

    name: str = "unnamed"
    """The model."""

    gemm_types: _typing.Collection[_typing.Any] = ("float32", "float64")
    """Any of float16, bfloat16, float32, float64, complex64 and complex128."""

    def __init__(self, index: int) -> None:
        self.index = index

    @classmethod
    def device_count(cls) -> int:
        return 1

    @_abc.abstractmethod
    def allocate(self, nbytes: int) -> _typing.Any:
        """Any object that stands for a new buffer. Raises MemoryError if there is no room."""

    @_abc.abstractmethod
    def free(self, buffer: _typing.Any) -> None: ...

    @_abc.abstractmethod
    def upload(self, buffer: _typing.Any, offset: int, data: memoryview) -> None:
        """Copy bytes to the device. `data` is valid only during the call."""

    @_abc.abstractmethod
    def download(self, buffer: _typing.Any, offset: int, data: memoryview) -> None:
        """Fill `data` from the device."""

    @_abc.abstractmethod
    def gemm(self, gemm: Gemm) -> None:
        """It may return before the product is done, if `synchronize` waits."""

    def synchronize(self) -> None:  # noqa: B027
        """Wait for all work."""
