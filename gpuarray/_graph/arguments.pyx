"""The arguments of one call, and the key of the recording that can serve it."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair

from gpuarray._core.array cimport region_of
from gpuarray._core.regions cimport farthest
from gpuarray._core.symmetry cimport stamp_of
from gpuarray._runtime.context cimport scoped_context

from enum import Enum
from types import MethodType

import numpy as np

from gpuarray._core.product import current_precision
from gpuarray._devices import Device, context_of
from gpuarray._runtime.dtypes import NAMES

DEEPEST = 32  # of nested containers; a list may hold itself

cdef int deepest = DEEPEST
cdef Py_ssize_t FEW_ARRAYS = 64  # which are quicker to search than to hash
cdef frozenset EXACT = frozenset({type(None), bool, int, str, bytes, range, type(...), Device})
cdef tuple VALUES = (*EXACT, float, complex, np.generic, np.dtype, Enum, type)
cdef object HostArray = np.ndarray
cdef object HostScalar = np.generic


cpdef bint is_value(x) except -1:
    """Whether it cannot change, and holds no array."""
    return isinstance(x, VALUES)


cpdef bint is_sequence(x) except -1:
    """A list, a tuple or a named tuple."""
    return type(x) is tuple or type(x) is list or (isinstance(x, tuple) and hasattr(x, "_make"))


cpdef bint is_host_array(x) except -1:
    return type(x) is HostArray and x.dtype.newbyteorder("=") in NAMES


def watch_for_writes(ndarray array not None):
    stamp_of(array)


def was_written(ndarray array not None):
    """Since `watch_for_writes`."""
    return array.storage.stamp == 0


@cython.final
cdef class Call:
    """`arrays` are the distinct device arrays, `hosts` NumPy's, and `objects` what is known by id.

    Arrays whose memory overlaps form a group, which moves as a whole. `group_of` is -1 for an
    empty array. `context` is None if the arrays are on several devices, and `key` is None
    whenever the function is simply to be called.
    """

    def __init__(self, tuple args not None, dict kwargs not None):
        cdef ndarray array
        cdef Context scoped = scoped_context()
        self.arrays, self.objects, self.hosts = [], [], []
        self.values = [current_precision.get(), scoped]
        self.words.reserve(64)
        self.scan(args, 0)
        if kwargs:
            self.scan(kwargs, 0)
        self.context = self.arrays[0]._context if self.arrays else context_of(None)
        for array in self.arrays:
            if array.storage.context is not self.context:
                self.context = None
                return
        queue = self.context.queue()
        if queue.recorder is not None or not self.context.backend.captures:
            return
        for array in self.arrays:
            array.storage.read(queue)  # a pending array has no address before this
        self.words.push_back(self.context.number)
        self.group()
        words = PyBytes_FromStringAndSize(<char*>self.words.data(), 8 * self.words.size())
        self.key = (words, *self.values)

    def is_like(self, Call other not None):
        return self.key == other.key and all([a is b for a, b in zip(self.arrays, other.arrays)])

    cdef int scan(self, value, int depth) except -1:
        cdef double number
        cdef int64_t bits = 0
        kind = type(value)
        self.values.append(kind)
        if kind is ndarray:
            self.scan_array(value)
        elif kind is float:
            number = value  # by its bits, which tell -0.0 from 0.0 and let NaN equal itself
            memcpy(&bits, &number, 8)
            self.words.push_back(bits)
        elif kind in EXACT:
            self.values.append(value)
        elif depth < deepest and is_sequence(value):
            self.words.push_back(len(value))
            for item in value:
                self.scan(item, depth + 1)
        elif depth < deepest and kind is dict:
            self.words.push_back(len(value))
            for name, item in (<dict>value).items():
                self.scan(name, depth + 1)
                self.scan(item, depth + 1)
        elif is_host_array(value):
            self.hosts.append(value)
        elif isinstance(value, HostScalar):
            self.values += value.dtype, value.tobytes()
        elif kind is complex:
            self.scan((value.real, value.imag), 0)
        elif kind is slice:
            self.scan((value.start, value.stop, value.step), depth + 1)
        elif kind is MethodType:
            self.scan((value.__func__, value.__self__), depth + 1)
        elif isinstance(value, np.dtype):
            self.values.append(value)
        else:
            self.words.push_back(<size_t><void*>value)
            self.objects.append(value)
        return 0

    cdef Py_ssize_t place_of(self, ndarray array) except -2:
        """In `arrays`, or -1."""
        cdef Py_ssize_t place, count = len(self.arrays)
        if count <= FEW_ARRAYS:
            for place in range(count):
                if self.arrays[place] is array:
                    return place
            return -1
        if self.places is None:
            self.places = {}
        for place in range(len(self.places), count):
            self.places[<size_t><void*>self.arrays[place]] = place
        return self.places.get(<size_t><void*>array, -1)

    cdef int scan_array(self, ndarray array) except -1:
        cdef Py_ssize_t earlier = self.place_of(array)
        cdef int axis
        if earlier >= 0:
            self.words.push_back(-1 - earlier)
            return 0
        self.arrays.append(array)
        self.words.push_back(
            ((array.rank * 32 + array.type.code) * 2 + array.writeable) * 2 + array.is_value
        )
        for axis in range(array.rank):
            self.words.push_back(array.dims[axis])
            self.words.push_back(array.steps[axis])
        return 0

    cdef int group(self) except -1:
        """Number the groups in the order of their first arrays, and add the places in them."""
        cdef int count = len(self.arrays), i
        cdef vector[Span] spans, merged
        cdef vector[pair[size_t, int]] rising
        cdef vector[int] numbers
        cdef pair[size_t, int] entry
        for i in range(count):
            spans.push_back(extent(<ndarray>self.arrays[i]))
            if (<ndarray>self.arrays[i]).count:
                rising.push_back(pair[size_t, int](spans[i].low, i))
        sort(rising.begin(), rising.end())
        self.group_of.assign(count, -1)
        for entry in rising:
            i = entry.second
            if merged.empty() or spans[i].low >= merged.back().high:
                merged.push_back(spans[i])
            merged[merged.size() - 1].high = max(merged.back().high, spans[i].high)
            self.group_of[i] = merged.size() - 1

        numbers.assign(merged.size(), -1)
        for i in range(count):
            if self.group_of[i] < 0:
                continue
            if numbers[self.group_of[i]] < 0:
                numbers[self.group_of[i]] = self.groups.size()
                self.groups.push_back(merged[self.group_of[i]])
            self.group_of[i] = numbers[self.group_of[i]]
            self.words.push_back(self.group_of[i] * 16 + spans[i].low % 16)
            self.words.push_back(spans[i].low - self.groups[self.group_of[i]].low)
        return 0


cdef Span extent(ndarray array) noexcept:
    return Span(farthest(region_of(array), -1), farthest(region_of(array), 1) + array.type.size)
