# Where an array's elements lie, and whether two arrays share any.

from libc.stdlib cimport labs

cdef struct Region:
    size_t address
    int itemsize
    int rank
    const Py_ssize_t* dims
    const Py_ssize_t* steps


cdef inline size_t farthest(Region region, int direction) noexcept:
    """The address of the highest element, or with a direction of -1 the lowest."""
    cdef size_t address = region.address
    cdef int axis
    for axis in range(region.rank):
        if (region.steps[axis] < 0) == (direction < 0):
            address += (region.dims[axis] - 1) * region.steps[axis]
    return address


cdef inline bint ranges_meet(Region a, Region b) noexcept:
    """Neither may be empty."""
    return (
        farthest(a, -1) < farthest(b, 1) + b.itemsize
        and farthest(b, -1) < farthest(a, 1) + a.itemsize
    )


cdef inline bint same_elements(Region a, Region b) noexcept:
    """Then each element is read and written by one thread, and needs no temporary."""
    cdef int axis
    if a.address != b.address or a.rank != b.rank or a.itemsize != b.itemsize:
        return False
    for axis in range(a.rank):
        if a.dims[axis] != b.dims[axis] or (a.dims[axis] != 1 and a.steps[axis] != b.steps[axis]):
            return False
    return True


cdef inline size_t common_step(Region region, size_t divisor) noexcept:
    """The greatest common divisor of its steps and `divisor`."""
    cdef size_t other
    cdef int axis
    for axis in range(region.rank):
        other = labs(region.steps[axis]) if region.dims[axis] > 1 else 0
        while other:
            divisor, other = other, divisor % other
    return divisor


cdef inline bint interleave(Region a, Region b) noexcept:
    """Whether each lies in the other's gaps, as two columns of a matrix do."""
    cdef size_t period = common_step(a, common_step(b, 0))
    if period == 0:
        return False
    cdef size_t lead = (b.address % period + period - a.address % period) % period
    return lead >= <size_t>a.itemsize and lead + b.itemsize <= period


cdef inline bint needs_temporary(Region source, Region target) noexcept:
    """Whether a map could overwrite an element of `source` that is yet to be read."""
    return (
        ranges_meet(source, target)
        and not same_elements(source, target)
        and not interleave(source, target)
    )
