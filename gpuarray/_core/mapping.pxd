cimport cython
from libc.stdint cimport int64_t

from gpuarray._core.array cimport MAX_NDIM
from gpuarray._core.element cimport ElementType
from gpuarray._runtime.context cimport Queue

# A kernel's arguments stay within 4 KB: a few inputs may have any rank, and many a low one.
cdef enum:
    MAX_INPUTS = 40  # of which at most 8 are destinations
    MAX_INPUTS_AT_ANY_RANK = 6
    MAX_FUSED_NDIM = 6

# The work of one call. Operands are numbered with the inputs first, then the output.
cdef struct Work:
    int inputs
    int ndim
    Py_ssize_t shape[MAX_NDIM]
    Py_ssize_t strides[MAX_INPUTS + 1][MAX_NDIM]
    int64_t slots[MAX_INPUTS + 1][2]
    int itemsizes[MAX_INPUTS + 1]  # 0 for a scalar
    # Position p along this axis, unless it is -1, reads element (p + cut) mod the axis's size.
    int wrap_axis[MAX_INPUTS + 1]
    Py_ssize_t wrap_cut[MAX_INPUTS + 1]


@cython.final
cdef class Formula:
    cdef object expression
    cdef ElementType output
    cdef tuple saves
    cdef dict kernels
    cdef int number
    cdef int effort
    cdef tuple choices  # of the kernel that it shares with other single operations, if any
    cdef int choice


cpdef Formula formula_for(expression, dtype)
cdef int run_work(Formula formula, Work* work, Py_ssize_t count, Queue queue) except -1
