"""The path of every product: one cache lookup, one allocation, one call.

An operand is an ndarray or a quantized array. Of the second kind this knows only `_signature`,
bytes that tell its layouts apart, and `_codes`, the ndarray that holds its values.
"""

import sys
from contextvars import ContextVar

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.contextvars cimport get_value

from gpuarray._core.array cimport (
    MAX_NDIM,
    Layout,
    allocate_array,
    may_overlap,
    ndarray,
    read_shape,
    upward,
)
from gpuarray._core.element cimport ElementType, element_type
from gpuarray._core.launch cimport SingleLaunch, shared_context
from gpuarray._core.storage cimport deferral
from gpuarray._core.symmetry cimport symmetry_code
from gpuarray._runtime.context cimport Queue
from gpuarray._runtime.prepared cimport Product
from gpuarray._runtime.settings cimport is_tracing

from gpuarray._runtime.errors import DeclinedError, OutOfMemoryError
from gpuarray._runtime.fallback import report_fallback
from gpuarray._runtime.tables import drop_oldest

PRECISIONS = ("auto", "native", "fp16x3", "tf32", "fp16", "bf16", "fp8")
current_precision = ContextVar("gpuarray precision", default="auto")

cdef object precision_variable = current_precision
cdef dict precision_codes = {name: code for code, name in enumerate(PRECISIONS)}

MOST_PLANS = 4096
cdef dict cache = {}


@cython.final
cdef class Prepared:
    """A plan bound to a device, for operands of one layout.

    `run(a, b, out, terms)` carries it out. Where that is one GEMM on the operands as they lie,
    `product` is that GEMM, and `b_first` says which operand is BLAS's first. `replan(reason)`
    gives what to try next, if the library declines. If the plan takes scratch memory,
    `without_scratch()` gives the best that takes none.
    """

    cdef readonly object plan
    cdef object describe
    cdef object replan
    cdef object without_scratch
    cdef object fallback
    cdef object run
    cdef Product product
    cdef bint b_first
    cdef tuple shape
    cdef ElementType type

    def __init__(
        self, plan, describe, replan, without_scratch, tuple shape, dtype, run, Product product,
        bint b_first,
    ):
        self.plan, self.describe, self.replan, self.fallback = plan, describe, replan, plan.fallback
        self.without_scratch = without_scratch
        self.shape, self.type = shape, element_type(dtype)
        self.run, self.product, self.b_first = run, product, b_first


cpdef str checked_precision(precision):
    """The mode that a `precision=` argument stands for."""
    if precision is None:
        return get_value(precision_variable)
    if not isinstance(precision, str) or precision not in precision_codes:
        raise ValueError(f"unknown precision {precision!r}; valid ones: {', '.join(PRECISIONS)}")
    return PRECISIONS[precision_codes[precision]]  # an enumeration of str prints otherwise


cdef int describe_operand(Py_ssize_t* words, ndarray array) noexcept:
    cdef int axis
    cdef bint aligned = (array.storage.address + array.offset) % 16 == 0
    words[0] = (array.rank * 32 + array.type.code) * 2 + aligned
    for axis in range(array.rank):
        words[1 + 2 * axis], words[2 + 2 * axis] = array.dims[axis], array.steps[axis]
    return 1 + 2 * array.rank


cdef inline ndarray array_in(operand):
    return <ndarray>operand if type(operand) is ndarray else <ndarray?>operand._codes


cdef signature(a, b, dtype, str mode, terms):
    cdef Py_ssize_t words[3 + 4 * MAX_NDIM]
    cdef int result = 31 if dtype is None else element_type(dtype).code
    cdef int used = 1
    cdef ndarray left = array_in(a), right = array_in(b)
    if left.storage.context is not right.storage.context:
        shared_context((left, right))
    words[0] = (left.storage.context.number * 32 + result) * 32 + <int>precision_codes[mode]
    words[0] = words[0] * 4 + symmetry_code(left, right)
    used += describe_operand(words + used, left)
    used += describe_operand(words + used, right)
    arrays = PyBytes_FromStringAndSize(<char*>words, used * sizeof(Py_ssize_t))
    if left is a and right is b and terms is None:
        return arrays
    return (
        arrays,
        None if left is a else a._signature,
        None if right is b else b._signature,
        None if terms is None else terms.request,
    )


cdef Prepared look_up(key, a, b, dtype, str mode, terms):
    prepared = cache.get(key)
    if prepared is None:
        prepared = upward["prepare_product"](a, b, dtype, mode, terms)
        cache[key] = prepared
        drop_oldest(cache, MOST_PLANS)
    return prepared


def plan_for(a, b, dtype, precision):
    cdef str mode = checked_precision(precision)
    return look_up(signature(a, b, dtype, mode, None), a, b, dtype, mode, None).plan


def forget_plans():
    cache.clear()


def multiply(a, b, ndarray out, dtype, precision, terms=None):
    """a @ b, with gemm's `terms` if any.

    The result goes into `out` if that takes it as it is, or else into a new array.
    """
    cdef str mode = checked_precision(precision)
    settle(array_in(a))
    settle(array_in(b))
    key = signature(a, b, dtype, mode, terms)  # once: a write to `out` can end a symmetry
    cdef Prepared prepared = look_up(key, a, b, dtype, mode, terms)
    cdef bint is_cached = True
    while True:
        try:
            return carry_out(prepared, a, b, out, terms)
        except OutOfMemoryError:
            if prepared.without_scratch is None:
                raise
            # The shortage may pass, so the next call tries the better plan again.
            prepared, is_cached = prepared.without_scratch(), False
        except DeclinedError as error:
            # GemmEx tells what it does not support only when it is called.
            prepared = prepared.replan(str(error))
            if is_cached:
                cache[key] = prepared


cdef inline int settle(ndarray operand) except -1:
    """Before the result is allocated, so that what the operand was made from can go first."""
    return 0 if operand.storage.pending is None else deferral.settle(operand.storage, False)


cdef bint takes_result(ndarray out, Prepared prepared, ndarray a, ndarray b) except -1:
    return (
        out.type is prepared.type
        and out.c_contiguous
        and (out.storage.address + out.offset) % 16 == 0
        and out.shape == prepared.shape
        and not may_overlap(out, a)
        and not may_overlap(out, b)
    )


cdef ndarray carry_out(Prepared prepared, left, right, ndarray out, terms):
    cdef ndarray a = array_in(left), b = array_in(right)
    cdef Queue queue = a.storage.context.queue()
    cdef Layout layout
    cdef bint is_new = out is None or not takes_result(out, prepared, a, b)
    if prepared.fallback is not None:
        report_fallback(prepared.fallback, "Computed in float32.")
    if is_new:
        read_shape(&layout, prepared.shape)
        out = allocate_array(queue, prepared.type, &layout, NULL)

    if type(prepared.run) is SingleLaunch:
        (<SingleLaunch>prepared.run).start(queue, a, b, out)
    elif prepared.product is None:
        prepared.run(left, right, out, terms)
    elif prepared.b_first:
        queue.multiply(prepared.product, b.read(queue), a.read(queue), out.write(queue), 0)
    else:
        queue.multiply(prepared.product, a.read(queue), b.read(queue), out.write(queue), 0)

    if is_tracing():
        sys.stderr.write(f"gpuarray: {prepared.describe()}\n")
    return out._as_result() if is_new and out.rank == 0 else out
