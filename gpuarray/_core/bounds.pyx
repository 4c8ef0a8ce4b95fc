"""What is known of the values in an index array or a mask, so that using it need not wait.

A note covers a whole storage, so every view has it, and it lasts until the next write, as the
stamps of symmetry.pyx do.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from gpuarray._core.array cimport ndarray
from gpuarray._core.element cimport ElementType
from gpuarray._core.symmetry cimport stamp_of
from gpuarray._runtime.context cimport Queue

from weakref import ref

cdef Py_ssize_t BYTES_FOR_A_WAIT = 1 << 24  # that a GPU reads in the time of one


@cython.final
@cython.no_gc
cdef class Bounds:
    """Of the values of `source` when they were made. What is picked from it shares them."""

    cdef ElementType type
    cdef bint known, measured
    cdef int64_t low, high
    cdef Py_ssize_t doubts  # checks that they could not spare
    cdef object source  # a weak reference


@cython.final
@cython.no_gc
cdef class Note:
    cdef uint64_t stamp
    cdef Bounds bounds
    cdef bint distinct
    cdef Py_ssize_t scatters


@cython.final
@cython.no_gc
cdef class Tally:
    cdef uint64_t stamp
    cdef Py_ssize_t offset, count
    cdef object result


cdef bint is_watched(ndarray array) except -1:
    """Whether we see each write. A graph's replay may find other values in what it did not make."""
    if array.storage.shared or array.storage.lender is not None:
        return False
    cdef Queue queue = array.storage.context.queue()
    return queue.recorder is None or array.storage.home is queue


cdef Note note_of(ndarray array):
    if type(array.storage.origin) is not Note or not is_watched(array):
        return None
    cdef Note note = <Note>array.storage.origin
    return note if note.stamp == stamp_of(array) and note.bounds.type is array.type else None


cdef Note new_note(ndarray array, Bounds bounds):
    cdef Note note = Note.__new__(Note)
    note.stamp, note.bounds = stamp_of(array), bounds
    array.storage.origin = note
    return note


cdef Note blank_note(ndarray array):
    cdef Bounds bounds = Bounds.__new__(Bounds)
    bounds.type, bounds.source = array.type, ref(array if array.owner is None else array.owner)
    return new_note(array, bounds)


cdef Note any_note(ndarray array):
    return note_of(array) or blank_note(array)


cdef bint is_whole(ndarray array) noexcept:
    cdef Py_ssize_t nbytes = array.storage.end - array.storage.start
    return (array.c_contiguous or array.f_contiguous) and array.count * array.type.size == nbytes


def note_range(ndarray array not None, low, high, bint distinct=False):
    """Its values are from `low` to `high`, inclusive. Returns the array."""
    if not (array.type.is_integer and is_watched(array) and is_whole(array)):
        return array
    if not -2**63 <= low <= high < 2**63:
        return array
    cdef Note note = any_note(array)
    if note.bounds.known:
        low, high = max(low, note.bounds.low), min(high, note.bounds.high)
    if note.bounds.source() is not (array if array.owner is None else array.owner):
        note = blank_note(array)  # the bounds were another's too
    note.bounds.known, note.bounds.low, note.bounds.high = True, low, high
    note.distinct |= distinct
    return array


def note_subset(ndarray result not None, ndarray source not None):
    """`result` is new, and each of its values is one of the source's."""
    if source.type.is_integer and is_watched(source):
        new_note(result, any_note(source).bounds)


def known_range(ndarray array not None):
    """Bounds for the values, inclusive, or None."""
    cdef Note note = note_of(array)
    return (note.bounds.low, note.bounds.high) if note is not None and note.bounds.known else None


def is_within(ndarray index not None, int64_t length):
    cdef Note note = note_of(index)
    if note is None or not note.bounds.known:
        return False
    return -length <= note.bounds.low and note.bounds.high < length


def is_distinct(ndarray index not None):
    """Whether no two of its elements can stand for one position."""
    cdef Note note = note_of(index)
    if note is None or not (note.distinct and note.bounds.known and note.bounds.low >= 0):
        return False
    cdef int axis, long_axes = 0
    for axis in range(index.rank):
        if index.dims[axis] > 1:
            long_axes += 1 if index.steps[axis] else 2
    return long_axes <= 1 or index.c_contiguous or index.f_contiguous


def worth_measuring(ndarray index not None):
    """Count a check of `index`. Returns the array that its values came from, just once, when
    finding that one's range costs no more than the checks so far; otherwise None.
    """
    if not is_watched(index) or index.storage.context.queue().recorder is not None:
        return None
    cdef Bounds bounds = any_note(index).bounds
    bounds.doubts += 1
    if bounds.measured or bounds.doubts < 2:
        return None
    cdef ndarray source = bounds.source()
    cdef Note note = None if source is None else note_of(source)
    if note is None or note.bounds is not bounds or not is_whole(source):
        return None
    if source.nbytes // bounds.doubts > BYTES_FOR_A_WAIT + index.nbytes:
        return None
    bounds.measured = True
    return source


def worth_searching_for_repeats(ndarray index not None):
    """Count a scatter through `index`. True just once, when it is seen to be used again."""
    cdef Note note = note_of(index)
    if note is None or not is_whole(index):
        return False
    note.scatters += 1
    return note.scatters == 2


def note_tally(ndarray mask not None, result):
    """`mask` is contiguous. `result` must not refer to it."""
    cdef Tally tally = Tally.__new__(Tally)
    tally.stamp, tally.offset, tally.count = stamp_of(mask), mask.offset, mask.count
    tally.result = result
    if is_watched(mask):
        mask.storage.origin = tally


def known_tally(ndarray mask not None):
    if type(mask.storage.origin) is not Tally or not is_watched(mask):
        return None
    cdef Tally tally = <Tally>mask.storage.origin
    if (tally.stamp, tally.offset, tally.count) == (stamp_of(mask), mask.offset, mask.count):
        return tally.result
    return None
