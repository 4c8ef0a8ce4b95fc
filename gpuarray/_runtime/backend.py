"""What a backend provides. Addresses, streams and events cross this interface as integers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import DType
from gpuarray._runtime.errors import MissingLibraryError
from gpuarray._runtime.prepared import BlasSession, Kernel, Product

if TYPE_CHECKING:
    from gpuarray._runtime.graphs import Graphs
    from gpuarray._runtime.solver import Solver
    from gpuarray._runtime.transforms import Transforms

DEFAULT_STREAM = 0
NO_DLPACK = 12  # DLPack's type for devices that it knows nothing of
MOST_ALGORITHMS = 8  # that a library is asked to offer for one product

# What shares a float32 scale in an FP8 operand with k along its rows, and how the scales lie:
#   tensor  everything
#   row     a row
#   block   128 values of a row; the scales of one block of k are adjacent for all rows
#   tile    128 x 128 values; the scales of one band of rows are adjacent, padded to a multiple of 4
Scaling: TypeAlias = Literal["tensor", "row", "block", "tile"]
Activation: TypeAlias = Literal["relu", "gelu"]


class Matrix(NamedTuple):
    """One operand of a GEMM, stored by columns. Distances count elements."""

    dtype: DType
    transposed: bool
    leading: int
    batch_stride: int


class Options(NamedTuple):
    """What goes beyond a plain GEMM. It needs every address aligned to 16 bytes.

    C = activation(alpha scales op(A) op(B) + beta addend + bias). The bias has C's type and one
    value for each of its rows; the addend lies as C does.
    """

    scaling: tuple[Scaling, Scaling] = ("tensor", "tensor")  # of A and B, if they are FP8
    bias: bool = False
    activation: Activation | None = None
    fast_accum: bool = False
    algorithm: int = 0  # a place in the library's list, which starts with its best guess


class Gemm(NamedTuple):
    """C = op(A) op(B) in BLAS's terms, summed in float32, int32 or wider. C is never read."""

    m: int
    n: int
    k: int
    batch: int
    a: Matrix
    b: Matrix
    c: Matrix
    tf32: bool  # float32 operands may be rounded to TF32
    scaled: bool  # the result is multiplied by a float32 in device memory, aligned to 16 bytes
    options: Options | None = None


class RankUpdate(NamedTuple):
    """The upper triangle of the dense n x n C = op(A) op(A)', with ' the conjugate transpose."""

    n: int
    k: int
    a: Matrix
    adds: bool  # to what C holds


class Rows(NamedTuple):
    """Of the host's memory, in bytes."""

    start: int
    height: int
    width: int
    pitch: int


class Paging(NamedTuple):
    has_managed_memory: bool
    obstacle: str | None  # why pages do not move on demand, in whole sentences


class Blas(ABC):
    @abstractmethod
    def open_session(self, stream: int) -> BlasSession:
        """Make a handle and a workspace bound to `stream`, for one caller at a time."""

    @abstractmethod
    def prepare(self, gemm: Gemm) -> Product:
        """Choose the call and its algorithm. Raises DeclinedError if there is none."""

    def prepare_rank_update(self, update: RankUpdate) -> Product:
        """Optional: for the shortcut "rank_updates". The product reads only its first operand."""
        raise NotImplementedError


class Backend(ABC):
    """One device. Any method may be called from any thread."""

    capabilities: Capabilities
    blas: Blas
    compiles = True  # so that a new kernel takes time to make
    is_host = False  # its addresses are the host's, and its work is done at the call
    why_no_kernels: str | None = None  # if the host has to run them
    captures = False  # whether it has `graphs`
    _graphs: "Graphs | None" = None
    _solver: "Solver | None" = None
    _transforms: "Transforms | None" = None

    def solver(self) -> "Solver":
        """Opened on first use. Raises MissingLibraryError."""
        if self._solver is None:
            self._solver = self.open_solver()
        return self._solver

    def transforms(self) -> "Transforms":
        """Opened on first use. Raises MissingLibraryError."""
        if self._transforms is None:
            self._transforms = self.open_transforms()
        return self._transforms

    def paging(self) -> Paging:
        return Paging(False, f"{self.capabilities.label} has no managed memory.")

    def graphs(self) -> "Graphs":
        """Opened on first use."""
        if self._graphs is None:
            self._graphs = self.open_graphs()
        return self._graphs

    def open_graphs(self) -> "Graphs":
        """Optional. Raises DeviceError if the driver is too old."""
        raise NotImplementedError

    def open_solver(self) -> "Solver":
        """Optional."""
        raise MissingLibraryError(f"{self.capabilities.label} has no linear algebra library.")

    def open_transforms(self) -> "Transforms":
        """Optional."""
        raise MissingLibraryError(f"{self.capabilities.label} has no FFT library.")

    @abstractmethod
    def kernel(self, spec: Any) -> Kernel:
        """Build the kernel that a specification from `_kernels` describes."""

    @abstractmethod
    def allocate(self, nbytes: int) -> int:
        """Return memory aligned to 256 bytes, or raise OutOfMemoryError."""

    @abstractmethod
    def free(self, address: int) -> None: ...

    def free_bytes(self) -> int | None:
        """Optional: how much more could be allocated now."""
        return None

    def allocate_managed(self, nbytes: int) -> int:
        """Optional, with `paging`. It is freed as other memory is."""
        raise NotImplementedError

    def prefetch(self, address: int, nbytes: int, target: "Backend | None", stream: int) -> None:
        """Move managed pages to a device of the same backend, or with None to the host."""
        raise NotImplementedError

    def reaches(self, peer: "Backend") -> bool:
        """Whether `copy_from_peer` works, which from then on it does."""
        return False

    def copy_from_peer(
        self, address: int, peer: "Backend", source: int, nbytes: int, stream: int
    ) -> None:
        """Enqueue a copy. The two devices' streams can wait for each other's events."""
        raise NotImplementedError

    def copy_rows(self, upward: bool, address: int, rows: Rows, threads: int, stream: int) -> bool:
        """An upload or a download, with no gaps on the device, by at most so many threads.

        Returns False if the caller must find another way.
        """
        return False

    def owns(self, address: int) -> bool:
        """Whether memory that another library allocated is this device's."""
        return False

    @abstractmethod
    def upload(self, address: int, host: int, nbytes: int, stream: int) -> None:
        """Copy from the host, returning once the host memory may change."""

    @abstractmethod
    def download(self, host: int, address: int, nbytes: int, stream: int) -> None:
        """Copy to the host, returning once the bytes are there."""

    @abstractmethod
    def clear(self, address: int, nbytes: int, stream: int) -> None: ...

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for every stream of the device."""

    @abstractmethod
    def create_stream(self) -> int:
        """Return a stream with no implicit order against any other."""

    @abstractmethod
    def synchronize_stream(self, stream: int) -> None: ...

    @abstractmethod
    def stream_done(self, stream: int) -> bool: ...

    @abstractmethod
    def wait_event(self, stream: int, event: int) -> None:
        """Hold later work on `stream` until `event` is reached. The host does not wait."""

    @abstractmethod
    def create_event(self, timed: bool) -> int: ...

    @abstractmethod
    def destroy_event(self, event: int) -> None: ...

    @abstractmethod
    def record_event(self, event: int, stream: int) -> None: ...

    @abstractmethod
    def synchronize_event(self, event: int) -> None: ...

    @abstractmethod
    def event_done(self, event: int) -> bool: ...

    @abstractmethod
    def elapsed_milliseconds(self, start: int, end: int) -> float: ...
