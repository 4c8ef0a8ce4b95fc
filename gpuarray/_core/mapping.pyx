"""Launching the map kernel: merging axes, and choosing packs or tiles."""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.stdlib cimport labs

from gpuarray._core.element cimport element_type
from gpuarray._core.launch cimport enqueue
from gpuarray._runtime.prepared cimport Kernel

from itertools import count as counter

from gpuarray._kernels import specs
from gpuarray._kernels.effort import effort_of

cdef enum:
    MAX_WORDS = 2 * MAX_INPUTS_AT_ANY_RANK + 2 + (MAX_INPUTS_AT_ANY_RANK + 2) * MAX_NDIM
    SMALL = 4096  # below this many elements only the launch costs, so one plain kernel serves

cdef int THREADS = specs.THREADS
cdef int PACKED = specs.Access.PACKED
cdef int REPEATED = specs.Access.REPEATED
cdef int SCALAR = specs.Access.SCALAR

cdef object formula_numbers = counter()
cdef dict formulas = {}


@cython.final
cdef class Formula:
    """An expression and an output type, with the kernels built for them so far."""

    def __init__(self, expression, dtype):
        self.expression, self.output, self.kernels = expression, element_type(dtype), {}
        self.number, self.effort = next(formula_numbers), effort_of(expression)


cpdef Formula formula_for(expression, dtype):
    formula = formulas.get((expression, dtype))
    if formula is None:
        formula = formulas[expression, dtype] = Formula(expression, dtype)
    return formula


cdef int run_work(Formula formula, Work* work, Py_ssize_t count, Queue queue) except -1:
    """`work` has `count` elements, at least one, and is used up."""
    simplify(work)
    return dispatch(formula, work, count, queue)


cdef void swap_axes(Work* work, int one, int other) noexcept:
    work.shape[one], work.shape[other] = work.shape[other], work.shape[one]
    for i in range(work.inputs + 1):
        work.strides[i][one], work.strides[i][other] = (
            work.strides[i][other], work.strides[i][one]
        )


cdef void simplify(Work* work) noexcept:
    """Drop unit axes, put the output's fastest axis last, and merge axes that run on."""
    cdef Py_ssize_t* output = work.strides[work.inputs]
    cdef int kept = 0, axis, position, i
    for axis in range(work.ndim):
        if work.shape[axis] != 1:
            swap_axes(work, axis, kept)
            position = kept
            while position > 0 and labs(output[position - 1]) < labs(output[position]):
                swap_axes(work, position, position - 1)
                position -= 1
            kept += 1
    if kept == 0:
        work.shape[0] = 1
        for i in range(work.inputs + 1):
            work.strides[i][0] = 0
    work.ndim = 1
    for axis in range(1, kept):
        position = work.ndim - 1
        for i in range(work.inputs + 1):
            if work.strides[i][position] != work.strides[i][axis] * work.shape[axis]:
                position = work.ndim
                break
        if position == work.ndim:
            work.ndim += 1
        else:
            work.shape[axis] *= work.shape[position]
        swap_axes(work, axis, position)


cdef int widest_vector(Work* work, int vector_bytes) noexcept:
    """How many consecutive elements a thread can take with one access for each operand."""
    cdef int last = work.ndim - 1, widest = 1, vector, i, axis
    cdef Py_ssize_t bits
    for i in range(work.inputs + 1):
        if work.strides[i][last] not in (0, work.itemsizes[i]):
            return 1
        if work.strides[i][last]:
            widest = max(widest, work.itemsizes[i])
    vector = max(vector_bytes // widest, 1)
    # Short rows would leave too much to the second launch that takes their ends.
    if work.strides[work.inputs][last] == 0 or (
        work.shape[last] % vector and work.shape[last] < 32 * vector
    ):
        return 1
    for i in range(work.inputs + 1):
        if work.strides[i][last]:
            bits = work.slots[i][0]
            for axis in range(last):
                bits |= work.strides[i][axis]
            if bits & (vector * work.itemsizes[i] - 1):
                return 1
    return vector


cdef int dispatch(Formula formula, Work* work, Py_ssize_t count, Queue queue) except -1:
    if count < SMALL:
        return launch(formula, work, 1, 1, queue)
    cdef int vector = widest_vector(work, queue.context.vector_bytes)
    if vector == 1:
        if queue.context.vector_bytes > 1 and launch_tiles(formula, work, queue):
            return 0
        return launch(formula, work, 1, 4, queue)
    cdef int last = work.ndim - 1
    cdef Py_ssize_t rest = work.shape[last] % vector
    launch(formula, work, vector, 2, queue)
    if rest == 0:
        return 0
    for i in range(work.inputs + 1):
        work.slots[i][0] += (work.shape[last] - rest) * work.strides[i][last]
    work.shape[last] = rest
    return launch(formula, work, 1, 1, queue)


cdef int pack_words(int64_t* words, Work* work, int rows, int columns, bint* wide) noexcept:
    """The words that MapSpec lists, and how many. A step of the last two axes is so many elements.

    `columns` are rounded down, as a pack's are, unless there are `rows` too, as in a tile.
    """
    cdef int last = work.ndim - 1, i, axis
    cdef int64_t* space = words + 2 * work.inputs + 2
    cdef int64_t steps = 1, reach
    cdef int64_t group[MAX_NDIM]
    for axis in range(work.ndim):
        group[axis] = columns if axis == last else rows if axis == last - 1 else 1
        space[axis] = (work.shape[axis] + (group[axis] - 1 if rows > 1 else 0)) // group[axis]
        steps *= space[axis]
    wide[0] = False
    for i in range(work.inputs + 1):
        words[2 * i], words[2 * i + 1] = work.slots[i][0], work.slots[i][1]
        reach = 0
        for axis in range(work.ndim):
            space[(i + 1) * work.ndim + axis] = work.strides[i][axis] * group[axis]
            reach += work.shape[axis] * labs(work.strides[i][axis])
        wide[0] |= reach > INT32_MAX
    words[2 * work.inputs + 1] = steps
    return space - words + (work.inputs + 2) * work.ndim


cdef int launch(Formula formula, Work* work, int vector, int unroll, Queue queue) except -1:
    cdef int64_t words[MAX_WORDS]
    cdef int access[MAX_INPUTS]
    cdef bint wide
    cdef int count = pack_words(words, work, 1, vector, &wide), last = work.ndim - 1, i
    cdef uint64_t key = (((queue.context.number * 128 + work.ndim) * 32 + vector) * 8 + unroll)
    cdef uint64_t kinds_code = 0
    key = key * 2 + wide
    for i in range(work.inputs):
        if work.itemsizes[i] == 0:
            access[i] = SCALAR
        else:
            access[i] = REPEATED if vector > 1 and work.strides[i][last] == 0 else PACKED
        kinds_code = kinds_code * 4 + access[i]
    kernel = formula.kernels.get((key, kinds_code))
    if kernel is None:
        kinds = tuple([specs.Access(access[i]) for i in range(work.inputs)])
        kernel = formula.kernels[key, kinds_code] = queue.context.kernel(specs.MapSpec(
            formula.expression, formula.output.dtype, kinds, work.ndim, vector, unroll, wide
        ))

    cdef size_t blocks = (words[2 * work.inputs + 1] + THREADS * unroll - 1) // (THREADS * unroll)
    return enqueue(
        queue, <Kernel>kernel, min(blocks, queue.context.max_blocks), THREADS, words, count
    )


cdef int crossing_axis(Work* work, int i) noexcept:
    """The axis along which an input is contiguous, if the output is so along another. Else -1."""
    cdef int last = work.ndim - 1, axis
    if work.itemsizes[i] and labs(work.strides[i][last]) > work.itemsizes[i]:
        for axis in range(last):
            if labs(work.strides[i][axis]) == work.itemsizes[i]:
                return axis
    return -1


cdef int bits_to_cover(Py_ssize_t size, int most) noexcept:
    cdef int bits = 0
    while bits < most and 1 << bits < size:
        bits += 1
    return bits


cdef bint launch_tiles(Formula formula, Work* work, Queue queue) except -1:
    """Take the work if an input lies across the output, so that one of them would not coalesce."""
    cdef int last = work.ndim - 1, axis = -1, crossed = 0, staged = 0, loaded = 0, i
    for i in range(work.inputs):
        loaded += work.itemsizes[i]
        if axis < 0:
            axis = crossing_axis(work, i)
        if axis >= 0 and crossing_axis(work, i) == axis:
            crossed |= 1 << i
            staged += work.itemsizes[i]
    # The cache serves short rows and small matrices as well as a tile would.
    if axis < 0 or staged > 32 or work.shape[last] <= 16:
        return False
    if work.shape[axis] * work.shape[last] < 1024:
        return False

    # Shared memory and registers bound a tile: 64 by 64, or for larger elements 32 by 32.
    cdef int area_bits = 12 if loaded <= 8 else 10
    cdef int row_bits = bits_to_cover(work.shape[axis], area_bits // 2)
    cdef int column_bits = bits_to_cover(work.shape[last], area_bits - row_bits)
    cdef int64_t words[MAX_WORDS + 2]
    cdef bint wide
    swap_axes(work, axis, last - 1)
    cdef int count = pack_words(words, work, 1 << row_bits, 1 << column_bits, &wide)
    words[count], words[count + 1] = work.shape[last - 1], work.shape[last]

    access = tuple([PACKED if work.itemsizes[i] else SCALAR for i in range(work.inputs)])
    key = (queue.context.number, access, work.ndim, crossed, row_bits, column_bits, wide)
    kernel = formula.kernels.get(key)
    if kernel is None:
        kernel = formula.kernels[key] = queue.context.kernel(specs.TiledMapSpec(
            formula.expression, formula.output.dtype, tuple(map(specs.Access, access)), *key[2:]
        ))
    cdef size_t blocks = min(<size_t>words[2 * work.inputs + 1], queue.context.max_blocks)
    enqueue(queue, <Kernel>kernel, blocks, THREADS, words, count + 2)
    return True
