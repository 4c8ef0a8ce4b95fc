"""Uploads and downloads of whole arrays. Loops make tiny ones at every step, so this is Cython."""

from cpython.buffer cimport (
    PyBUF_STRIDES,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_GetBuffer,
)

from gpuarray._core.array cimport MAX_NDIM, Layout, allocate_array, ndarray
from gpuarray._core.element cimport element_type
from gpuarray._runtime.context cimport Context

import numpy as np

from gpuarray._core.launch import copy_from_host, copy_to_host
from gpuarray._runtime.dtypes import NAMES, dense_copy, host_array

cdef extern from * nogil:
    char fetch_and_add "__sync_fetch_and_add"(char*, char)

cdef object HostArray = np.ndarray, empty = np.empty


def upload(values, Context context not None, dtype=None, str order="K"):
    """A new array with the values of anything that NumPy takes for one.

    Its axes lie in memory as the host's do, unless `order` is "C" or "F".
    """
    as_it_is = type(values) is HostArray and (
        values.dtype in NAMES if dtype is None else values.dtype is dtype
    )
    host = values if as_it_is else host_array(values, dtype)
    if order == "C" or order == "F":
        if not host.flags[order]:
            host = dense_copy(host, host.dtype, order)
    array = upload_if_dense(host, context)
    if array is None:
        array = upload_if_dense(dense_copy(host, host.dtype), context)
    return array


cdef ndarray upload_if_dense(host, Context context):
    cdef Py_buffer view
    cdef Layout layout
    cdef int axes[MAX_NDIM]
    PyObject_GetBuffer(host, &view, PyBUF_STRIDES)
    try:
        layout.ndim = view.ndim
        for axis in range(view.ndim):
            layout.shape[axis], axes[axis] = view.shape[axis], axis
        if not PyBuffer_IsContiguous(&view, b"C") and not sort_axes(&view, axes):
            return None
        array = allocate_array(context.queue(), element_type(host.dtype), &layout, axes)
        copy_from_host(array, <size_t>view.buf)
        return array
    finally:
        PyBuffer_Release(&view)


cdef bint sort_axes(Py_buffer* view, int* axes) noexcept:
    """Puts them from slowest to fastest, and says whether the elements then follow each other."""
    cdef Py_ssize_t expected = view.itemsize
    cdef int i, j
    for i in range(1, view.ndim):
        j = i
        while j and view.strides[axes[j - 1]] < view.strides[axes[j]]:
            axes[j - 1], axes[j] = axes[j], axes[j - 1]
            j -= 1
    for i in range(view.ndim - 1, -1, -1):
        if view.shape[axes[i]] != 1 and view.strides[axes[i]] != expected:
            return False
        expected *= view.shape[axes[i]]
    return True


def upload_into(ndarray target not None, host):
    """Copy a NumPy array straight into `target` if the two lie alike. Returns whether they do."""
    cdef Py_buffer view
    if host.dtype != target.type.dtype or not (target.c_contiguous or target.f_contiguous):
        return False
    PyObject_GetBuffer(host, &view, PyBUF_STRIDES)
    try:
        if view.ndim != target.rank:
            return False
        for axis in range(view.ndim):
            if view.shape[axis] != target.dims[axis]:
                return False
            if view.shape[axis] != 1 and view.strides[axis] != target.steps[axis]:
                return False
        copy_from_host(target, <size_t>view.buf)
        return True
    finally:
        PyBuffer_Release(&view)


def download(ndarray array not None):
    cdef Py_buffer view
    if not (array.c_contiguous or array.f_contiguous):
        array = array.copy()
    host = empty(array.shape, array.type.dtype, "C" if array.c_contiguous else "F")
    PyObject_GetBuffer(host, &view, PyBUF_STRIDES)
    try:
        copy_to_host(array, <size_t>view.buf)
    finally:
        PyBuffer_Release(&view)
    return host


def touch_pages(size_t host, size_t nbytes):
    """Have the system provide them now. No byte changes, even if another thread is writing it."""
    cdef size_t page
    with nogil:
        for page in range((nbytes + 4095) // 4096):
            fetch_and_add(<char*>host + 4096 * page, 0)


def is_on_host(values):
    """True only of NumPy's arrays, Python's numbers, and lists or tuples of those."""
    return holds_host_values(values, MAX_NDIM)


cdef bint holds_host_values(values, int depth) except -1:
    kind = type(values)
    if kind is list or kind is tuple:
        if depth == 0:
            return False
        for item in values:
            if not holds_host_values(item, depth - 1):
                return False
        return True
    return kind is float or kind is int or kind is HostArray or kind is bool or kind is complex
