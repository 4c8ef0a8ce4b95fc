"""Starting a planned reduction, with no Python in between."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from gpuarray._core.array cimport ndarray
from gpuarray._core.element cimport Scalar
from gpuarray._core.launch cimport enqueue
from gpuarray._core.storage cimport Storage, allocate_storage
from gpuarray._runtime.context cimport Context, Queue
from gpuarray._runtime.prepared cimport Kernel

from gpuarray._core.array import new_array
from gpuarray._core.launch import clear
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.dtypes import INT32

cdef enum:
    MOST_WORDS = 512  # a kernel's parameters may take 4 KB
    COUNTER = 4  # bytes
    KEPT_COUNTERS = 4096

cdef int threads = THREADS

# Kernels leave their counters at zero, and a stream runs one kernel at a time, so each queue has
# one set for good, as it has a BLAS workspace.
cdef dict kept_counters = {}


cdef size_t counters_of(Queue queue) except 0:
    address = kept_counters.get(queue)
    if address is None:
        backend = queue.context.backend
        address = queue.context.with_room(backend.allocate, KEPT_COUNTERS * COUNTER)
        backend.clear(address, KEPT_COUNTERS * COUNTER, queue.stream)
        kept_counters[queue] = address
    return address


@cython.final
cdef class Plan:
    """One launch of a ReduceSpec, which is compiled on first use. With None there is no work.

    `states` counts bytes. `words` are those after the initial value.
    """

    cdef Context context
    cdef readonly object spec
    cdef Kernel kernel
    cdef size_t blocks, states, counters
    cdef vector[int64_t] words

    def __init__(self, Context context not None, spec, blocks, states, counters, words):
        self.context, self.spec, self.words = context, spec, words
        self.blocks, self.states, self.counters = min(blocks, context.max_blocks), states, counters
        if spec is not None and 2 * len(spec.access) + 6 + self.words.size() > MOST_WORDS:
            raise ValueError(f"a kernel takes at most {MOST_WORDS} words")

    def run(self, ndarray out not None, inputs, tuple initial):
        """Each input is an array or a Scalar. `initial` is a slot and its Start."""
        if self.spec is None:
            return
        if self.kernel is None:
            self.kernel = self.context.kernel(self.spec)
        cdef Queue queue = self.context.queue()
        cdef int64_t words[MOST_WORDS]  # not shared, since a launch lets other threads run
        cdef int64_t* word = words
        cdef Storage states
        cdef ndarray counters
        for operand in inputs:
            if type(operand) is ndarray:
                word[0], word[1] = (<ndarray>operand).read(queue), 0
            else:
                memcpy(word, (<Scalar?>operand).words, 2 * sizeof(int64_t))
            word += 2
        word[0], word[1], word[2] = out.write(queue), 0, 0
        value, word[4], word[5] = initial
        if type(value) is ndarray:
            word[3] = (<ndarray>value).read(queue)
        else:
            word[3] = value
        if self.states:
            states = allocate_storage(queue, self.states)
            word[1] = states.write(queue)
            # A graph may be replayed on any stream, beside this one's work.
            if self.counters <= KEPT_COUNTERS and queue.recorder is None:
                word[2] = counters_of(queue)
            else:
                counters = new_array(self.context, self.counters, INT32)
                clear(counters)
                word[2] = counters.write(queue)
        memcpy(word + 6, self.words.data(), self.words.size() * sizeof(int64_t))
        cdef int count = word + 6 - words + self.words.size()
        enqueue(queue, self.kernel, self.blocks, threads, words, count)


def signature(operands):
    """Bytes that are equal only if a plan for one list of arrays and Scalars serves the other."""
    cdef vector[Py_ssize_t] numbers
    cdef ndarray array
    cdef size_t address
    cdef int axis
    numbers.reserve(64)
    for operand in operands:
        if type(operand) is not ndarray:
            numbers.push_back(-1)
            continue
        array = <ndarray>operand
        address = (array.storage.address + array.offset) | 16
        numbers.push_back(array.storage.context.number)
        numbers.push_back(array.type.code << 16 | array.rank << 8 | address & (~address + 1))
        for axis in range(array.rank):
            numbers.push_back(array.dims[axis])
            numbers.push_back(array.steps[axis])
    return PyBytes_FromStringAndSize(<char*>numbers.data(), numbers.size() * sizeof(Py_ssize_t))
