from gpuarray._core.array cimport Layout, ndarray
from gpuarray._core.mapping cimport Formula
from gpuarray._runtime.context cimport Queue


cdef ndarray defer(Formula formula, str name, list inputs, Layout* layout, int* order, Queue queue)
cdef ndarray defer_roll(
    Formula copying, ndarray array, int axis, Py_ssize_t cut, Layout* layout, int* order
)
cdef int assign(Formula formula, str name, list inputs, ndarray out, Queue queue) except -1
