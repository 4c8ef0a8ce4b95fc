"""Running an expression over arrays: broadcasting, result layout and overlap."""

from libc.stdlib cimport labs

from gpuarray._core.array cimport MAX_NDIM, Layout, allocate_array, may_overlap
from gpuarray._core.element cimport Scalar
from gpuarray._core.launch cimport shared_context
from gpuarray._core.mapping cimport MAX_INPUTS_AT_ANY_RANK, Work, formula_for, run_work
from gpuarray._runtime.context cimport Queue

from gpuarray._kernels import specs


def evaluate_into(ndarray out not None, expression, *inputs):
    """out[...] = expression(*inputs), where each input is an array or a Scalar."""
    formula = formula_for(expression, out.type.dtype)
    run_formula(formula, list(inputs), out, shared_context((out, *inputs)))


def copy_into(ndarray out not None, ndarray source not None):
    """out[...] = source, with any cast."""
    if out.type is not source.type or not same_elements(source, out):
        evaluate_into(out, specs.Expression((source.type.dtype,)), source)


cdef ndarray run_formula(Formula formula, list inputs, ndarray out, Context context):
    """Evaluate into `out`, or if it is None into a new array laid out as the inputs are."""
    cdef Queue queue = context.queue()
    cdef Layout layout
    cdef Work work
    cdef int order[MAX_NDIM]
    cdef int i
    cdef ndarray array
    if len(inputs) > MAX_INPUTS_AT_ANY_RANK:
        raise ValueError(f"an expression has at most {MAX_INPUTS_AT_ANY_RANK} inputs")
    broadcast(&layout, inputs, out)
    work.inputs, work.ndim = len(inputs), layout.ndim
    for i in range(work.inputs):
        if type(inputs[i]) is ndarray:
            array = <ndarray>inputs[i]
            if out is not None and may_overlap(array, out) and not same_elements(array, out):
                inputs[i] = array = array.copy("K")
            set_operand(&work, i, array, array.read(queue))
        else:
            set_scalar(&work, i, <Scalar?>inputs[i])
    for i in range(layout.ndim):
        work.shape[i] = layout.shape[i]

    if out is None:
        order_like_inputs(&work, order)
        out = allocate_array(queue, formula.output, &layout, order)
    if out.count:
        set_operand(&work, work.inputs, out, out.write(queue))
        run_work(formula, &work, out.count, queue)
    return out


cdef int broadcast(Layout* layout, list inputs, ndarray out) except -1:
    cdef ndarray array
    cdef int axis, shift
    layout.ndim = 0 if out is None else out.rank
    for operand in inputs:
        if type(operand) is ndarray:
            layout.ndim = max(layout.ndim, (<ndarray>operand).rank)
    if out is not None and out.rank < layout.ndim:
        raise mismatch(inputs, out)
    for axis in range(layout.ndim):
        layout.shape[axis] = 1 if out is None else out.dims[axis]
    for operand in inputs:
        if type(operand) is ndarray:
            array = <ndarray>operand
            shift = layout.ndim - array.rank
            for axis in range(array.rank):
                if array.dims[axis] != 1 and array.dims[axis] != layout.shape[shift + axis]:
                    if layout.shape[shift + axis] != 1 or out is not None:
                        raise mismatch(inputs, out)
                    layout.shape[shift + axis] = array.dims[axis]
    return 0


cdef mismatch(list inputs, ndarray out):
    shapes = " ".join([str(getattr(operand, "shape", ())) for operand in inputs])
    target = "together" if out is None else f"into the output's shape {out.shape}"
    return ValueError(f"operands with shapes {shapes} could not be broadcast {target}")


cdef bint same_elements(ndarray a, ndarray b) noexcept:
    """Then each element is read and written by one thread, and needs no temporary."""
    if a.storage.address + a.offset != b.storage.address + b.offset:
        return False
    if a.storage.context is not b.storage.context or a.rank != b.rank or a.type.size != b.type.size:
        return False
    for axis in range(a.rank):
        if a.dims[axis] != b.dims[axis] or (a.dims[axis] != 1 and a.steps[axis] != b.steps[axis]):
            return False
    return True


cdef void set_operand(Work* work, int i, ndarray array, size_t address) noexcept:
    cdef int axis, own
    work.slots[i][0], work.slots[i][1], work.itemsizes[i] = address, 0, array.type.size
    work.wrap_axis[i] = -1
    for axis in range(work.ndim):
        own = axis - (work.ndim - array.rank)
        work.strides[i][axis] = array.steps[own] if own >= 0 and array.dims[own] != 1 else 0


cdef void set_scalar(Work* work, int i, Scalar value) noexcept:
    work.slots[i][0], work.slots[i][1], work.itemsizes[i] = value.words[0], value.words[1], 0
    work.wrap_axis[i] = -1
    for axis in range(work.ndim):
        work.strides[i][axis] = 0


cdef void order_like_inputs(Work* work, int* order) noexcept:
    """NumPy's "K" order: an axis becomes faster than another only if no input disagrees."""
    cdef int axis, position, target, i, other
    cdef bint slower, faster
    for axis in range(work.ndim - 1, -1, -1):
        target = axis
        for position in range(axis + 1, work.ndim):
            other = order[position]
            slower = faster = False
            for i in range(work.inputs):
                if work.strides[i][axis] and work.strides[i][other]:
                    if labs(work.strides[i][axis]) < labs(work.strides[i][other]):
                        faster = True
                    else:
                        slower = True
            if slower:
                break
            if faster:
                target = position
        for position in range(axis, target):
            order[position] = order[position + 1]
        order[target] = axis
