"""Telling that b is a's transpose or conjugate transpose, without looking at a value.

A transpose is a view, so geometry tells. A conjugate is a copy, whose storage notes where each
element came from and the stamp that the source had then. A write removes a storage's note and its
stamp, and no stamp is given twice. Memory that another library can write is never believed.
"""

cimport cython
from libcpp.vector cimport vector

from gpuarray._core.array cimport MAX_NDIM, may_overlap
from gpuarray._core.element cimport ElementType
from gpuarray._core.storage cimport Storage

cdef uint64_t last_stamp = 0
cdef uint64_t last_void_stamp = 0

# An axis of a dense copy, with its strides in bytes there and in the source.
cdef struct Axis:
    Py_ssize_t size
    Py_ssize_t step
    Py_ssize_t source_step


@cython.final
@cython.no_gc
cdef class Origin:
    cdef uint64_t stamp
    cdef ElementType type
    cdef Py_ssize_t offset
    cdef vector[Axis] axes  # fastest first


def symmetry_of(ndarray a not None, ndarray b not None):
    return ("", "symmetric", "hermitian")[symmetry_code(a, b)]


def forget_conjugates():
    """For when code that is not ours may write through any address that it was ever given."""
    global last_void_stamp
    last_void_stamp = last_stamp


cdef Symmetry symmetry_code(ndarray a, ndarray b) noexcept:
    if a.rank < 2 or b.rank < 2 or a.type is not b.type or a.count == 0 or b.count == 0:
        return GENERAL
    if a.storage.address + a.offset == b.storage.address + b.offset and may_overlap(a, b):
        if is_transpose(a, b, b.steps):
            return SYMMETRIC if a.dims[a.rank - 2] > 1 else GENERAL
    elif is_conjugate_transpose(a, b) or is_conjugate_transpose(b, a):
        if a.type.dtype.kind == "c":
            return HERMITIAN
        return SYMMETRIC if a.dims[a.rank - 2] > 1 else GENERAL
    return GENERAL


cdef bint is_transpose(ndarray a, ndarray b, const Py_ssize_t* b_steps) noexcept:
    """Whether b, with these strides and a's first element, holds the transpose of each matrix."""
    cdef int back, i, j
    for back in range(2):
        i, j = a.rank - 1 - back, b.rank - 2 + back
        if a.dims[i] != b.dims[j] or (a.dims[i] > 1 and a.steps[i] != b_steps[j]):
            return False
    for back in range(3, max(a.rank, b.rank) + 1):
        if batch_step(a, a.steps, a.rank - back) != batch_step(b, b_steps, b.rank - back):
            return False
    return True


cdef inline Py_ssize_t batch_step(ndarray array, const Py_ssize_t* steps, int axis) noexcept:
    return steps[axis] if axis >= 0 and array.dims[axis] > 1 else 0


cdef bint is_conjugate_transpose(ndarray source, ndarray copy) noexcept:
    if type(copy.storage.origin) is not Origin:
        return False
    cdef Origin origin = <Origin>copy.storage.origin
    cdef Py_ssize_t steps[MAX_NDIM]
    cdef Py_ssize_t offset
    return (
        origin.stamp == source.storage.stamp
        and origin.stamp > last_void_stamp
        and origin.type is copy.type
        and is_private(source.storage)
        and is_private(copy.storage)
        and trace_back(origin, copy, &offset, steps)
        and offset == source.offset
        and is_transpose(source, copy, steps)
    )


cdef inline bint is_private(Storage storage) noexcept:
    return not storage.shared and storage.lender is None


@cython.cdivision(True)
cdef bint trace_back(Origin origin, ndarray view, Py_ssize_t* offset, Py_ssize_t* steps) noexcept:
    """Where the elements of a view of the copy lie in the source, if strides can say it.

    They can if no walk through the view runs off the end of an axis of the copy into the next.
    """
    cdef Py_ssize_t first, lowest, highest, move, itemsize = view.type.size
    cdef Axis along
    cdef int axis
    if view.offset % itemsize:
        return False
    for axis in range(view.rank):
        steps[axis] = 0
        if view.dims[axis] > 1 and view.steps[axis] % itemsize:
            return False
    offset[0] = origin.offset
    for along in origin.axes:
        first = lowest = highest = view.offset // along.step % along.size
        offset[0] += first * along.source_step
        for axis in range(view.rank):
            if view.dims[axis] > 1:
                move = (view.offset + view.steps[axis]) // along.step % along.size - first
                steps[axis] += move * along.source_step
                lowest += min(move, 0) * (view.dims[axis] - 1)
                highest += max(move, 0) * (view.dims[axis] - 1)
        if lowest < 0 or highest >= along.size:
            return False
    return True


cdef uint64_t stamp_of(ndarray array) noexcept:
    """A number for what its storage holds now."""
    global last_stamp
    if array.storage.stamp <= last_void_stamp:
        last_stamp += 1
        array.storage.stamp = last_stamp
    return array.storage.stamp


cdef int remember_conjugate(ndarray copy, ndarray source, uint64_t stamp) except -1:
    """`copy` is new and dense, and was made from `source` while that had this stamp."""
    if copy.type is not source.type or copy.count == 0:
        return 0
    cdef Origin origin = Origin.__new__(Origin)
    cdef Py_ssize_t step = copy.type.size
    cdef int axis
    origin.stamp, origin.type, origin.offset = stamp, copy.type, source.offset
    for _ in range(copy.rank):
        for axis in range(copy.rank):
            if copy.dims[axis] > 1 and copy.steps[axis] == step:
                add_axis(origin.axes, Axis(copy.dims[axis], step, source.steps[axis]))
                step *= copy.dims[axis]
    copy.storage.origin = origin
    return 0


cdef int add_axis(vector[Axis]& axes, Axis slower) except -1:
    """Axes that run on in the source are merged, so that a reshaped copy is still known."""
    cdef Axis* last = <Axis*>NULL if axes.empty() else &axes.back()
    if last and last.size * last.source_step == slower.source_step:
        last.size *= slower.size
    else:
        axes.push_back(slower)
    return 0
