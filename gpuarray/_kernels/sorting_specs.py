"""The kernels that sort and search.

Sorts are stable, and work on the contiguous rows of a matrix of any dtype but complex128. Their
`value` and `flip` are those of an Ordering.
"""

from typing import NamedTuple

import numpy as np

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import EXACT, DType

DIGITS = 256  # values that one pass of the radix sort tells apart
PROGRESS_BYTES = 128  # at the start of its workspace, as in source/radix.cuh
SEARCH_UNROLL = 4  # values that a thread seeks at once
POST_BYTES = 24000  # of a sorted row, in shared memory; a power of two would crowd one bank
MOST_TARGETS = 4  # ranks that one selection finds
_BIN_BITS = 11  # that a sweep of a selection settles
_CAPACITY = 4096  # keys that it can keep in shared memory


class Ordering(NamedTuple):
    """Signed and descending sorts reuse a kernel, by inverting some bits before they compare."""

    value: DType  # unsigned, in place of any integer type
    flip: int

    @classmethod
    def of(cls, dtype: DType, descending: bool) -> "Ordering":
        sign = 1 << 8 * dtype.itemsize - 1
        if dtype not in EXACT:
            flip = sign if descending else 0
        else:
            flip = (2 * sign - 1 if descending else 0) ^ (sign if dtype.kind == "i" else 0)
            dtype = np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype
        return cls(dtype, flip - 2**64 if flip >= 2**63 else flip)


class SortRowsSpec(NamedTuple):
    """Sort rows of up to `THREADS * items` values. A block takes as many rows as fit.

    Words: addresses of the source, the sorted values and the int64 indices, of which either may
    be 0; flip, rows, length.
    """

    value: DType
    items: int  # for each thread; odd, so that threads keep to different banks of shared memory
    resident: int  # blocks that should fit on a multiprocessor

    def recipe(self) -> Recipe:
        return Recipe("order sort_rows")


class CountDigitsSpec(NamedTuple):
    """Prepare a cleared workspace, laid out as source/radix.cuh says, for the radix passes.

    Words: addresses of the source and the workspace; flip, rows, length, the values that a block
    counts, blocks for each row.
    """

    value: DType
    counter: DType  # unsigned, with two bits to spare above a row's length

    def recipe(self) -> Recipe:
        return Recipe("order radix count_digits")


class RadixPassSpec(NamedTuple):
    """Order each row by one byte of its keys. The last pass ends in the first of two buffers.

    Words: addresses of the source, two buffers of values, two of indices and the workspace; the
    byte's place, flip, whether the last pass writes values; rows, length, tiles for each row.
    """

    value: DType
    counter: DType
    position: DType  # of an index between passes; the last pass writes int64
    indexed: bool
    block: int  # threads, at least DIGITS
    items: int  # for each thread
    resident: int
    look: int  # earlier tiles whose status a thread reads at once

    def recipe(self) -> Recipe:
        return Recipe("order radix radix_pass")


class SelectSpec(NamedTuple):
    """For each row and each of a few targets, find the value that a sort would put at a rank.

    The values are real, of two bytes or more, and -0 comes before 0. For `quantiles` the result is
    two matrices of values, those at the rank and those a step of 0 or 1 on, and NaN for a row that
    has one. Otherwise it is a *cut* of three words for PartitionSpec.

    Rows of several chunks need a cleared `progress_bytes` for each target, and `launches` launches.

    Words: addresses of the source, the values, the cuts and the progress; flip, rows, length, the
    values that a block reads, blocks for each row; the number of targets; MOST_TARGETS words with a
    rank in the low half and a step in the high.
    """

    value: DType
    quantiles: bool

    @property
    def progress_bytes(self) -> int:
        return 64 + (4 << _BIN_BITS) + _CAPACITY * max(self.value.itemsize, 4)

    @property
    def launches(self) -> int:
        """One may follow a misleading sample, and the last sees that one value is left."""
        return 2 - (-8 * self.value.itemsize // _BIN_BITS)

    def recipe(self) -> Recipe:
        sizes = {"BIN_BITS": _BIN_BITS, "CAPACITY": _CAPACITY, "MOST_TARGETS": MOST_TARGETS}
        return Recipe("order cuts select", {name: str(size) for name, size in sizes.items()})


class PartitionSpec(NamedTuple):
    """Write each row's values, or their int64 indices: those less than its cut, those equal to it
    and then the rest, each in their order. With neither, tally each chunk for such a launch.

    Words: addresses of the source, the values, the indices, the cuts and the tallies; flip, rows,
    length, the values that a block reads, blocks for each row.
    """

    value: DType

    def recipe(self) -> Recipe:
        return Recipe("order cuts partition")


class SearchSpec(NamedTuple):
    """For each of some contiguous values, the int64 position where it belongs in a sorted row.

    Words: addresses of the row, the values and the positions; the row's stride and length; the
    number of values; whether they go to the right of their equals; the gap between the entries that
    a block keeps in shared memory, from 1 to one more than the length.
    """

    value: DType

    def recipe(self) -> Recipe:
        return Recipe("search", {"UNROLL": str(SEARCH_UNROLL), "POST_BYTES": str(POST_BYTES)})
