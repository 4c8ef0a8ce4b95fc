"""Running an expression over arrays, now or later: broadcasting, result layout and overlap."""

from libc.stdlib cimport labs

from gpuarray._core.array cimport MAX_NDIM, Layout, allocate_array, may_overlap, region_of
from gpuarray._core.element cimport ElementType, Scalar
from gpuarray._core.fusion cimport assign, defer, defer_roll
from gpuarray._core.launch cimport shared_context
from gpuarray._core.mapping cimport (
    MAX_FUSED_NDIM,
    MAX_INPUTS_AT_ANY_RANK,
    Work,
    formula_for,
    run_work,
)
from gpuarray._core.operands cimport set_array, set_scalar
from gpuarray._core.regions cimport needs_temporary, same_elements
from gpuarray._runtime.context cimport Queue
from gpuarray._runtime.settings cimport is_fusing

from gpuarray._kernels.specs import Expression
from gpuarray._runtime.fallback import report_fallback

cdef dict copies = {}


def compute(expression, *inputs, dtype=None, order=None, str name=None):
    """A new array of expression(*inputs), where each input is an array or a Scalar.

    `order` lists its axes from slowest to fastest. By default it lies as the inputs do.
    """
    formula = formula_for(expression, expression.result if dtype is None else dtype)
    context = shared_context(inputs)
    return run_formula(formula, name or name_of(expression), list(inputs), None, context, order)


def evaluate_into(ndarray out not None, expression, *inputs):
    """out[...] = expression(*inputs)"""
    formula = formula_for(expression, out.type.dtype)
    run_formula(formula, name_of(expression), list(inputs), out, shared_context((out, *inputs)))


def copy_into(ndarray out not None, ndarray source not None):
    """out[...] = source, with any cast."""
    if out.type is source.type and may_overlap(source, out):
        if same_elements(region_of(source), region_of(out)):
            return
    context = shared_context((out, source))
    run_formula(copying(source.type, out.type), "copy", [source], out, context)


def rolled(ndarray array not None, int axis, Py_ssize_t distance, order):
    """A deferred roll along one axis, or None if it cannot be one. `order` is as for `compute`."""
    cdef Layout layout
    cdef int axes[MAX_NDIM]
    if array.count == 0 or array.rank > MAX_FUSED_NDIM or not is_fusing():
        return None
    broadcast(&layout, [array], None)
    for position in range(layout.ndim):
        axes[position] = order[position]
    cut = -distance % array.dims[axis]
    return defer_roll(copying(array.type, array.type), array, axis, cut, &layout, axes)


cdef Formula copying(ElementType source, ElementType target):
    formula = copies.get(source.code * 32 + target.code)
    if formula is None:
        formula = formula_for(Expression((source.dtype,)), target.dtype)
        copies[source.code * 32 + target.code] = formula
    return formula


cdef str name_of(expression):
    return "+".join([step.operation for step in expression.steps]) or "copy"


cdef ndarray run_formula(
    Formula formula, str name, list inputs, ndarray out, Context context, order=None
):
    """Evaluate into `out`, or if it is None into a new array. `name` is for messages."""
    cdef Queue queue = context.queue()
    cdef Layout layout
    cdef int axes[MAX_NDIM]
    cdef int axis
    if len(inputs) > MAX_INPUTS_AT_ANY_RANK:
        raise ValueError(f"an expression has at most {MAX_INPUTS_AT_ANY_RANK} inputs")
    broadcast(&layout, inputs, out)
    cdef bint is_empty = False
    for axis in range(layout.ndim):
        is_empty |= layout.shape[axis] == 0
    if context.why_no_kernels is not None:  # now, since the work itself may come at another line
        report_fallback(context.why_no_kernels, "Computed on the host.")
    cdef bint may_fuse = not is_empty and layout.ndim <= MAX_FUSED_NDIM

    if out is None:
        if order is None:
            order_like_inputs(inputs, layout.ndim, axes)
        else:
            for axis in range(layout.ndim):
                axes[axis] = order[axis]
        if may_fuse and is_fusing():
            return defer(formula, name, inputs, &layout, axes, queue)
        out = allocate_array(queue, formula.output, &layout, axes)
    elif may_fuse and involves_pending(inputs, out) and is_fusing():
        assign(formula, name, inputs, out, queue)
        return out
    if not is_empty:
        run_now(formula, inputs, out, queue)
    return out


cdef bint involves_pending(list inputs, ndarray out) noexcept:
    for operand in inputs:
        if type(operand) is ndarray and (<ndarray>operand).storage.pending is not None:
            return True
    return out.storage.pending is not None


cdef int run_now(Formula formula, list inputs, ndarray out, Queue queue) except -1:
    cdef Work work
    cdef ndarray array
    cdef int i
    work.inputs, work.ndim = len(inputs), out.rank
    for i in range(out.rank):
        work.shape[i] = out.dims[i]
    for i in range(work.inputs):
        if type(inputs[i]) is ndarray:
            array = <ndarray>inputs[i]
            if may_overlap(array, out) and needs_temporary(region_of(array), region_of(out)):
                inputs[i] = array = array.copy("K")
            array.read(queue)
            set_array(&work, i, region_of(array))
        else:
            set_scalar(&work, i, <Scalar?>inputs[i])
    out.write(queue)
    set_array(&work, work.inputs, region_of(out))
    return run_work(formula, &work, out.count, queue)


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


cdef inline Py_ssize_t pace(ndarray array, int from_end) noexcept:
    """How far it moves in memory along an axis of the shape that it is broadcast to."""
    cdef int axis = array.rank - from_end
    return labs(array.steps[axis]) if axis >= 0 and array.dims[axis] != 1 else 0


cdef void order_like_inputs(list inputs, int ndim, int* order) noexcept:
    """NumPy's "K" order: an axis becomes faster than another only if no input disagrees."""
    cdef int axis, position, target, other
    cdef Py_ssize_t along, along_other
    cdef bint slower, faster
    for axis in range(ndim - 1, -1, -1):
        target = axis
        for position in range(axis + 1, ndim):
            other = order[position]
            slower = faster = False
            for operand in inputs:
                if type(operand) is ndarray:
                    along = pace(<ndarray>operand, ndim - axis)
                    along_other = pace(<ndarray>operand, ndim - other)
                    faster |= 0 < along < along_other
                    slower |= 0 < along_other <= along
            if slower:
                break
            if faster:
                target = position
        for position in range(axis, target):
            order[position] = order[position + 1]
        order[target] = axis
