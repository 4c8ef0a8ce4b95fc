"""Launching the map kernel: merging axes, and choosing packs or tiles."""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.stdlib cimport labs
from libc.string cimport memcmp

from gpuarray._core.element cimport element_type
from gpuarray._core.launch cimport enqueue
from gpuarray._runtime.prepared cimport Kernel

from itertools import count as counter

from gpuarray._kernels import map_specs, specs
from gpuarray._kernels.effort import effort_of

cdef enum:
    MAX_WORDS = 2 * MAX_INPUTS_AT_ANY_RANK + 8 + (MAX_INPUTS_AT_ANY_RANK + 2) * MAX_NDIM
    SMALL = 4096  # below this many elements only the launch costs, so one plain kernel serves
    REGISTERS = 40  # that a thread's loads may fill; more would leave too few threads running
    EFFORT = 640  # in a thread's copies of the expression; more would only slow the compiler

# A MapSpec's fields, in bytes that are the key to its kernel.
cdef struct Reading:
    signed char access, layout, wrap
cdef struct Variant:
    int context
    signed char ndim, vector, unroll, wide, chooses
    Reading inputs[MAX_INPUTS]

cdef int THREADS = specs.THREADS
cdef int STRAND = map_specs.STRAND
cdef int PACKED = specs.Access.PACKED
cdef int REPEATED = specs.Access.REPEATED
cdef int SCALAR = specs.Access.SCALAR

cdef object formula_numbers = counter()
cdef dict formulas = {}


@cython.final
cdef class Formula:
    """An expression and an output type, with the kernels built for them so far.

    The values numbered in `saves` are stored too, to as many of the last inputs, which no step
    reads. Like the output, those may be the very elements of an input.
    """

    def __init__(self, expression, dtype, saves=()):
        self.expression, self.output, self.kernels = expression, element_type(dtype), {}
        self.number, self.effort = next(formula_numbers), effort_of(expression)
        self.saves, self.choices = tuple(saves), ()
        if not saves:
            self.choices, self.choice = map_specs.choices_with(expression, self.output.dtype)


cpdef Formula formula_for(expression, dtype):
    formula = formulas.get((expression, dtype))
    if formula is None:
        formula = formulas[expression, dtype] = Formula(expression, dtype)
    return formula


@cython.cdivision(True)
cdef int run_work(Formula formula, Work* work, Py_ssize_t count, Queue queue) except -1:
    """`work` has `count` elements, at least one, and is used up."""
    simplify(work)
    cdef int vector_bytes = queue.context.vector_bytes
    cdef bint chooses = len(formula.choices) and vector_bytes > 1 and not is_wrapped(work)
    if vector_bytes == 1 or (count < SMALL and not chooses):
        return launch(formula, work, 1, 1, False, count, queue)
    cdef int copies = max(EFFORT // max(formula.effort, 1), 1), vector = 1
    if count >= SMALL:
        vector = widest_vector(work, vector_bytes, copies)
        if vector == 1 and launch_tiles(formula, work, copies, queue):
            return 0
    if chooses:
        generalize(work, 3 if vector == 1 else 1)
    cdef int unroll = most_turns(work, vector, copies)
    return launch(formula, work, vector, unroll, chooses, count, queue)


cdef bint is_wrapped(Work* work) noexcept:
    for i in range(work.inputs):
        if work.wrap_axis[i] >= 0:
            return True
    return False


cdef void generalize(Work* work, int ndim) noexcept:
    """Give the work two inputs and at least `ndim` axes, so that fewer kernels serve."""
    for axis in range(work.ndim, ndim):
        work.shape[axis] = 1
        for i in range(work.inputs + 1):
            work.strides[i][axis] = 0
    work.ndim = max(work.ndim, ndim)
    if work.inputs == 1:
        for axis in range(work.ndim):
            work.strides[2][axis], work.strides[1][axis] = work.strides[1][axis], 0
        work.slots[2][0], work.itemsizes[2] = work.slots[1][0], work.itemsizes[1]
        work.slots[1][0] = work.slots[1][1] = work.itemsizes[1] = 0
        work.inputs, work.wrap_axis[1] = 2, -1


cdef void swap_axes(Work* work, int one, int other) noexcept:
    if one == other:
        return
    work.shape[one], work.shape[other] = work.shape[other], work.shape[one]
    for i in range(work.inputs + 1):
        work.strides[i][one], work.strides[i][other] = (
            work.strides[i][other], work.strides[i][one]
        )
    for i in range(work.inputs):
        if work.wrap_axis[i] == one or work.wrap_axis[i] == other:
            work.wrap_axis[i] = one + other - work.wrap_axis[i]


cdef void simplify(Work* work) noexcept:
    """Drop unit axes, put the output's fastest axis last, and merge axes that run on."""
    cdef Py_ssize_t* output = work.strides[work.inputs]
    cdef int kept = 0, axis, position, i
    for i in range(work.inputs):
        axis = work.wrap_axis[i]
        if axis >= 0 and (work.shape[axis] == 1 or work.strides[i][axis] == 0):
            work.wrap_axis[i] = -1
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
        if runs_on(work, position, axis):
            for i in range(work.inputs):
                if work.wrap_axis[i] == position:
                    work.wrap_axis[i] = axis
                    work.wrap_cut[i] *= work.shape[axis]
            work.shape[axis] *= work.shape[position]
        else:
            work.ndim += 1
        swap_axes(work, axis, work.ndim - 1)


cdef bint runs_on(Work* work, int outer, int inner) noexcept:
    for i in range(work.inputs + 1):
        if work.strides[i][outer] != work.strides[i][inner] * work.shape[inner]:
            return False
        if i < work.inputs and work.wrap_axis[i] == inner:
            return False
    return True


cdef int registers_loaded(Work* work, int vector) noexcept:
    cdef int total = 0
    for i in range(work.inputs):
        total += (work.itemsizes[i] * (vector if work.strides[i][work.ndim - 1] else 1) + 3) // 4
    return total


@cython.cdivision(True)
cdef int widest_vector(Work* work, int vector_bytes, int copies) noexcept:
    """How many consecutive elements a thread can take with one access for each operand."""
    cdef int last = work.ndim - 1, widest = 1, vector, i, axis
    cdef Py_ssize_t bits
    for i in range(work.inputs + 1):
        if work.strides[i][last] not in (0, work.itemsizes[i]):
            return 1
        if work.strides[i][last]:
            widest = max(widest, work.itemsizes[i])
    if work.strides[work.inputs][last] == 0:
        return 1
    vector = max(vector_bytes // widest, 1)
    while vector > 1 and (vector > copies or registers_loaded(work, vector) > REGISTERS):
        vector //= 2
    for i in range(work.inputs + 1):
        if work.strides[i][last]:
            bits = work.slots[i][0]
            for axis in range(last):
                bits |= work.strides[i][axis]
            if i < work.inputs and work.wrap_axis[i] == last:
                bits |= (work.wrap_cut[i] | work.shape[last]) * work.itemsizes[i]
            if bits & (vector * work.itemsizes[i] - 1):
                return 1
    return vector


@cython.cdivision(True)
cdef int most_turns(Work* work, int vector, int copies) noexcept:
    """Enough to keep 32 bytes of the widest operand in flight, if registers and code allow."""
    cdef int widest = 1, registers = registers_loaded(work, vector), unroll
    for i in range(work.inputs + 1):
        widest = max(widest, work.itemsizes[i])
    unroll = 2 if vector > 1 else min(32 // widest, 8)
    while unroll > 1 and (unroll * vector > copies or unroll * registers > REGISTERS):
        unroll //= 2
    return unroll


cdef bint reaches_far(Work* work) noexcept:
    cdef int64_t reach
    for i in range(work.inputs + 1):
        reach = 0
        for axis in range(work.ndim):
            reach += work.shape[axis] * labs(work.strides[i][axis])
        if reach > INT32_MAX:
            return True
    return False


cdef int bits_to_cover(Py_ssize_t size, int most) noexcept:
    cdef int bits = 0
    while bits < most and (<Py_ssize_t>1) << bits < size:
        bits += 1
    return bits


@cython.cdivision(True)
cdef int64_t with_inverse(int64_t size) noexcept:
    """A size below 2^31, under the multiplier with which source/map.cuh divides by it."""
    cdef uint64_t excess = ((<uint64_t>1) << bits_to_cover(size, 31)) - size
    return <int64_t>(((excess << 32) // <uint64_t>size + 1) << 32) | size


@cython.cdivision(True)
cdef int64_t arrange_threads(
    int64_t* words, Work* work, int vector, int unroll, bint few, bint weaves
) noexcept:
    """The words of a MapSpec from the number of threads, which is returned, to the shape, but
    for the choice and the scalars."""
    cdef int64_t* shape = words + 7
    cdef int last = work.ndim - 1, spread = 0, weave = 0, axis
    cdef int64_t threads = 1, group
    for axis in range(work.ndim):
        shape[axis] = work.shape[axis]
    shape[last] = (shape[last] + vector - 1) // vector
    words[3], words[4] = work.shape[max(last - 1, 0)], work.shape[last] % vector
    if weaves and last >= 2 and shape[last] >= STRAND and shape[last - 1] >= 16:
        weave = 2
        shape[last - 1] = (shape[last - 1] + 3) // 4
    for axis in range(1, work.ndim):
        threads *= shape[axis]
    if few:
        spread = bits_to_cover(shape[0], 30)  # past the end, so that each thread has one turn
    elif threads < STRAND:
        spread = bits_to_cover((THREADS + threads - 1) // threads, 30)  # so that warps coalesce
    group = <int64_t>unroll << spread
    threads *= (shape[0] // group << spread) + min(shape[0] % group, (<int64_t>1) << spread)
    if weave:
        threads = (threads + STRAND - 1) // STRAND * STRAND << weave
    words[0], words[1], words[2] = threads, spread, weave
    return threads


cdef int pack_layouts(
    int64_t* words, Work* work, int vector, bint shares, Variant* variant
) noexcept:
    """Write the output's strides and the arrays', the same ones once if `shares`. Returns how many
    words that took."""
    cdef int count = 0, ndim = work.ndim, turn, i, axis, layout
    for turn in range(work.inputs + 1):
        i = turn - 1 if turn else work.inputs
        layout = 0
        if work.itemsizes[i] or variant.chooses:
            for axis in range(ndim):
                words[count * ndim + axis] = work.strides[i][axis]
            words[count * ndim + ndim - 1] *= vector
            layout = 0 if shares else count
            while layout < count and memcmp(words + layout * ndim, words + count * ndim, 8 * ndim):
                layout += 1
            count += layout == count
        if turn:
            variant.inputs[i].layout = layout
    return count * ndim


@cython.cdivision(True)
cdef int launch(
    Formula formula, Work* work, int vector, int unroll, bint chooses, Py_ssize_t count, Queue queue
) except -1:
    cdef int64_t words[MAX_WORDS]
    cdef int64_t* geometry = words + 2 * work.inputs + 1
    cdef int64_t* shape = geometry + 7
    cdef Variant variant
    cdef int last = work.ndim - 1, arrays = 0, i
    cdef bint on_host = queue.context.vector_bytes == 1, large = count >= SMALL and not on_host
    cdef bint few = not large or (
        count // vector <= 1024 * <Py_ssize_t>queue.context.capabilities.multiprocessors
    )
    if not few and last >= 2 and work.shape[0] < unroll <= work.shape[1] and (
        work.shape[last] >= STRAND * vector
    ):
        swap_axes(work, 0, 1)  # turns need a long axis

    geometry[5], geometry[6] = formula.choice, 0
    for i in range(work.inputs):
        words[2 * i], words[2 * i + 1] = work.slots[i][0], work.slots[i][1]
        variant.inputs[i].wrap = work.wrap_axis[i]
        if work.wrap_axis[i] >= 0:
            words[2 * i + 1] = work.wrap_cut[i] // (vector if work.wrap_axis[i] == last else 1)
        if chooses:
            geometry[6] |= (work.itemsizes[i] == 0) << i
            variant.inputs[i].access = PACKED
        elif work.itemsizes[i] == 0:
            variant.inputs[i].access = SCALAR
        else:
            arrays += 1
            variant.inputs[i].access = PACKED if vector == 1 or work.strides[i][last] else REPEATED
    words[2 * work.inputs] = work.slots[work.inputs][0]

    # With fewer arrays, or on one axis, there is too little to share to be worth more kernels.
    cdef bint many = large and arrays > 2 and last > 0
    cdef int64_t threads = arrange_threads(geometry, work, vector, unroll, few, many and not few)
    cdef size_t blocks = (threads + THREADS - 1) // THREADS
    cdef int length = shape - words + work.ndim
    variant.context, variant.ndim = queue.context.number, work.ndim
    variant.vector, variant.unroll, variant.chooses = vector, unroll, chooses
    length += pack_layouts(words + length, work, vector, many, &variant)
    variant.wide = on_host or blocks > queue.context.max_blocks or (
        max(count, threads) > INT32_MAX or reaches_far(work)
    )
    if not variant.wide:
        for i in range(1, work.ndim):
            shape[i] = with_inverse(shape[i])
    cdef Kernel kernel = kernel_for(formula, &variant, work.inputs, queue)
    return enqueue(queue, kernel, min(blocks, queue.context.max_blocks), THREADS, words, length)


cdef Kernel kernel_for(Formula formula, Variant* variant, int inputs, Queue queue):
    cdef bytes key = (<char*>variant)[:<char*>&variant.inputs[inputs] - <char*>variant]
    kernel = formula.kernels.get(key)
    if kernel is None:
        expression = formula.expression
        kernel = formula.kernels[key] = queue.context.kernel(map_specs.MapSpec(
            specs.Expression(expression.inputs[:1] * 2) if variant.chooses else expression,
            formula.output.dtype,
            tuple([specs.Access(variant.inputs[i].access) for i in range(inputs)]),
            tuple([variant.inputs[i].layout for i in range(inputs)]),
            tuple([variant.inputs[i].wrap for i in range(inputs)]),
            variant.ndim, variant.vector, variant.unroll, variant.wide != 0,
            formula.choices if variant.chooses else (),
            formula.saves,
        ))
    return <Kernel>kernel


cdef int crossing_axis(Work* work, int i) noexcept:
    """The axis along which an input is contiguous, if the output is so along another. Else -1."""
    cdef int last = work.ndim - 1, axis
    if work.itemsizes[i] and labs(work.strides[i][last]) > work.itemsizes[i]:
        for axis in range(last):
            if labs(work.strides[i][axis]) == work.itemsizes[i]:
                return axis
    return -1


@cython.cdivision(True)
cdef int pack_tiles(int64_t* words, Work* work, int rows, int columns) noexcept:
    """The words that TiledMapSpec lists, and how many."""
    cdef int last = work.ndim - 1, i, axis, group
    cdef int64_t* space = words + 2 * work.inputs + 2
    cdef int64_t tiles = 1
    for i in range(work.inputs + 1):
        words[2 * i], words[2 * i + 1] = work.slots[i][0], work.slots[i][1]
    for axis in range(work.ndim):
        group = columns if axis == last else rows if axis == last - 1 else 1
        space[axis] = (work.shape[axis] + group - 1) // group
        tiles *= space[axis]
        for i in range(work.inputs + 1):
            space[(i + 1) * work.ndim + axis] = work.strides[i][axis] * group
    words[2 * work.inputs + 1] = tiles
    space += (work.inputs + 2) * work.ndim
    space[0], space[1] = work.shape[last - 1], work.shape[last]
    return space + 2 - words


cdef bint launch_tiles(Formula formula, Work* work, int copies, Queue queue) except -1:
    """Take the work if an input lies across the output, so that one of them would not coalesce."""
    cdef int last = work.ndim - 1, axis = -1, staged = 0, loaded = 0, i
    cdef uint64_t crossed = 0
    if is_wrapped(work):
        return False
    for i in range(work.inputs - len(formula.saves)):
        loaded += work.itemsizes[i]
        if axis < 0:
            axis = crossing_axis(work, i)
        if axis >= 0 and crossing_axis(work, i) == axis:
            crossed |= (<uint64_t>1) << i
            staged += work.itemsizes[i]
    # The cache serves short rows and small matrices as well as a tile would.
    if axis < 0 or work.shape[last] <= 16 or work.shape[axis] * work.shape[last] < 1024:
        return False

    # Shared memory, registers and code bound a tile: 64 by 64, 32 by 32 or 16 by 16.
    cdef int registers = registers_loaded(work, 1), area_bits = 8
    if loaded <= 8 and registers <= 4 and copies >= 16:
        area_bits = 12
    elif staged <= 32 and 4 * registers <= 2 * REGISTERS and copies >= 2:
        area_bits = 10
    elif staged > 128:
        return False
    cdef int row_bits = bits_to_cover(work.shape[axis], area_bits // 2)
    cdef int column_bits = bits_to_cover(work.shape[last], area_bits - row_bits)
    cdef int64_t words[MAX_WORDS]
    swap_axes(work, axis, last - 1)
    cdef int count = pack_tiles(words, work, 1 << row_bits, 1 << column_bits)

    access = tuple([PACKED if work.itemsizes[i] else SCALAR for i in range(work.inputs)])
    wide = reaches_far(work)
    key = (queue.context.number, access, work.ndim, crossed, row_bits, column_bits, wide)
    kernel = formula.kernels.get(key)
    if kernel is None:
        kernel = formula.kernels[key] = queue.context.kernel(map_specs.TiledMapSpec(
            formula.expression, formula.output.dtype, tuple(map(specs.Access, access)),
            *key[2:], formula.saves,
        ))
    cdef size_t blocks = min(<size_t>words[2 * work.inputs + 1], queue.context.max_blocks)
    enqueue(queue, <Kernel>kernel, blocks, THREADS, words, count)
    return True
