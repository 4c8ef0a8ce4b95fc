"""A vendor's LAPACK, for matrices large enough to fill the device one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, Protocol, TypeAlias

from gpuarray._runtime.dtypes import DType

Extra: TypeAlias = Literal["potrf_batched", "syev_batched", "geev"]
# Gives the address of so many bytes of device memory, which last until the call's work is done.
Room: TypeAlias = Callable[[int], int]


class SolverSession(Protocol):
    """A handle bound to one stream, for one caller at a time.

    The routines are LAPACK's, in the complex form for a complex `dtype`. Matrices are addresses
    of columns without gaps, and `a` is overwritten. `info` is the address of an int32, which is
    left positive if the work fails. Of a Hermitian matrix, the lower triangle is read.
    """

    def getrf(self, dtype: DType, n: int, a: int, pivots: int, info: int, room: Room) -> None: ...

    def getrs(
        self, dtype: DType, n: int, columns: int, a: int, pivots: int, b: int, info: int
    ) -> None: ...

    def potrf(self, dtype: DType, n: int, a: int, info: int, room: Room) -> None: ...

    def potrs(self, dtype: DType, n: int, columns: int, a: int, b: int, info: int) -> None: ...

    def geqrf(
        self, dtype: DType, m: int, n: int, a: int, tau: int, info: int, room: Room
    ) -> None: ...

    def orgqr(
        self, dtype: DType, m: int, n: int, k: int, a: int, tau: int, info: int, room: Room
    ) -> None: ...

    def syevd(
        self, dtype: DType, vectors: bool, n: int, a: int, values: int, info: int, room: Room
    ) -> None: ...

    def gesvd(
        self, dtype: DType, n: int, a: int, values: int, u: int, vh: int, info: int, room: Room
    ) -> None:
        """Of a square matrix. `u` and `vh` are both 0 if only the values are wanted."""

    def potrf_batched(self, dtype: DType, n: int, count: int, addresses: int, info: int) -> None:
        """The matrices' addresses are listed on the device. There is an `info` for each."""

    def syev_batched(
        self,
        dtype: DType,
        vectors: bool,
        n: int,
        count: int,
        a: int,
        values: int,
        info: int,
        room: Room,
    ) -> None:
        """There is an `info` for each matrix."""

    def geev(
        self, dtype: DType, n: int, a: int, values: int, vectors: int, info: int, room: Room
    ) -> None:
        """The values are complex. The right `vectors`, unless 0, have `dtype` and LAPACK's form."""


class Solver(ABC):
    extras: frozenset[Extra]  # the routines that only some libraries have

    @abstractmethod
    def take_session(self, stream: int) -> SolverSession:
        """An idle session of `stream`, or a new one."""

    @abstractmethod
    def return_session(self, stream: int, session: SolverSession) -> None: ...
