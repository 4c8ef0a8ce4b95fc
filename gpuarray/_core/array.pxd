cimport cython

from gpuarray._core.element cimport ElementType
from gpuarray._core.regions cimport Region
from gpuarray._core.storage cimport Storage
from gpuarray._runtime.context cimport Queue

cdef enum:
    MAX_NDIM = 64
    INLINE_NDIM = 4

cdef struct Layout:
    int ndim
    Py_ssize_t shape[MAX_NDIM]
    Py_ssize_t strides[MAX_NDIM]


@cython.final
cdef class ndarray:
    cdef Storage storage
    cdef ElementType type
    cdef Py_ssize_t offset
    cdef int rank
    cdef Py_ssize_t count
    cdef Py_ssize_t* dims
    cdef Py_ssize_t* steps
    cdef Py_ssize_t inline_geometry[2 * INLINE_NDIM]
    cdef bint c_contiguous
    cdef bint f_contiguous
    cdef bint writeable
    cdef bint is_value
    cdef ndarray owner
    cdef object __weakref__

    cdef size_t read(self, Queue queue) except? 0
    cdef size_t write(self, Queue queue) except? 0
    cdef ndarray viewed(self, Layout* layout, Py_ssize_t offset, ElementType type)


cdef dict upward

cdef int read_shape(Layout* layout, shape) except -1
cdef Py_ssize_t make_dense(Layout* layout, int itemsize, const int* order) except -1
cdef ndarray wrap(Storage storage, ElementType type, Layout* layout)
cdef ndarray allocate_array(Queue queue, ElementType type, Layout* layout, const int* order)
cpdef bint may_overlap(ndarray a, ndarray b) noexcept


cdef inline Region region_of(ndarray array) noexcept:
    cdef size_t address = array.storage.address + array.offset
    return Region(address, array.type.size, array.rank, array.dims, array.steps)
