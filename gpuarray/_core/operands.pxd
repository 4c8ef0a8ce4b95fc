# Entering a map's operands in its Work, whose rank is already set.

from gpuarray._core.element cimport Scalar
from gpuarray._core.mapping cimport Work
from gpuarray._core.regions cimport Region


cdef inline void set_array(Work* work, int i, Region region) noexcept:
    cdef int axis, own
    work.slots[i][0], work.slots[i][1] = region.address, 0
    work.itemsizes[i], work.wrap_axis[i] = region.itemsize, -1
    for axis in range(work.ndim):
        own = axis - (work.ndim - region.rank)
        work.strides[i][axis] = region.steps[own] if own >= 0 and region.dims[own] != 1 else 0


cdef inline void set_scalar(Work* work, int i, Scalar value) noexcept:
    cdef int axis
    work.slots[i][0], work.slots[i][1] = value.words[0], value.words[1]
    work.itemsizes[i], work.wrap_axis[i] = 0, -1
    for axis in range(work.ndim):
        work.strides[i][axis] = 0
