"""Elementwise functions: NumPy's keywords, and a cache of what each mix of types computes."""

cimport cython
from libc.stdint cimport uint64_t

from gpuarray._core.array cimport may_overlap, ndarray, upward
from gpuarray._core.element cimport ElementType, element_type, to_scalar
from gpuarray._core.elementwise cimport run_formula
from gpuarray._core.launch cimport shared_context
from gpuarray._core.mapping cimport Formula, formula_for
from gpuarray._core.symmetry cimport remember_conjugate, stamp_of
from gpuarray._runtime.context cimport Context

import numpy as np

from gpuarray._core import loops
from gpuarray._core.array import new_array
from gpuarray._core.transfer import as_arrays, upload
from gpuarray._devices import context_of
from gpuarray._runtime import dtypes
from gpuarray._runtime.fallback import warn_caller

# An operand's code is its element type's, or one of these for Python's weakly typed numbers.
cdef enum:
    WEAK_INT = 24
    WEAK_FLOAT = 25
    WEAK_COMPLEX = 26
    NO_OUTPUT = 27
    BY_VALUE = 32  # added for a typed scalar from the host


@cython.final
cdef class Loop:
    cdef list formulas  # one for each result
    cdef tuple input_types
    cdef tuple computed_in
    cdef bint discards_imaginary

    cdef int prepare(self, list operands) except -1:
        cdef int i
        if self.discards_imaginary:
            warn_caller(
                "Casting complex values to real discards the imaginary part",
                np.exceptions.ComplexWarning,
            )
        for i in range(len(operands)):
            if type(operands[i]) is not ndarray:
                operands[i] = to_scalar(operands[i], <ElementType>self.input_types[i])
        return 0


cdef class Elementwise:
    """A function that is called as a ufunc is, and computes what `rule` says (see loops.py).

    `special_case(loop_types, operands, mask)` may return another (function, operands) to run.
    """

    cdef readonly str __name__
    cdef readonly int nin
    cdef readonly int nout
    cdef object rule
    cdef object special_case
    cdef dict loops
    cdef bint conjugates

    def __init__(self, str name, int nin, rule, special_case=None):
        self.__name__, self.nin, self.nout = name, nin, 1
        self.rule, self.special_case, self.loops = rule, special_case, {}

    def __call__(
        self, *args, out=None, where=True, casting="same_kind", order="K", dtype=None,
        subok=True, signature=None,
    ):
        cdef list operands = list(args)
        cdef Context context
        if len(operands) != self.nin:
            if not self.nin < len(operands) <= self.nin + self.nout or out is not None:
                raise TypeError(
                    f"{self.__name__}() takes {self.nin} operands and at most {self.nout} "
                    f"outputs, by position or as out=; {len(args)} came by position"
                )
            out = operands.pop() if self.nout == 1 else (*args[self.nin:], None)[:self.nout]
            del operands[self.nin:]
        if subok is not True and subok is not False:
            raise TypeError("'subok' must be a boolean")
        if (
            where is not True or signature is not None or order != "K" or self.nout != 1
            or out is Ellipsis
        ):
            return self.call_in_full(operands, out, where, casting, order, dtype, signature)
        if out is None:
            context = shared_context(operands)
        else:
            out = checked_output(out)
            context = shared_context((out, *operands))
        if context is None:
            context = context_of(None)
        return self.call(operands, out, dtype, casting, context)

    @cython.final
    cdef ndarray call(self, list operands, ndarray out, dtype, casting, Context context):
        cdef long code = NO_OUTPUT if out is None else out.type.code
        cdef int i
        for i in range(self.nin):
            code = code * 2 * BY_VALUE + classify(operands, i, context)
        key = code
        if dtype is not None or casting != "same_kind":
            key = (code, None if dtype is None else element_type(dtype), casting)
        cdef Loop loop = self.loops.get(key)
        if loop is None:
            loop = self.loops[key] = self.resolve(operands, [out], dtype, None, casting)

        if self.special_case is not None:
            other = self.special_case(loop.computed_in, operands, None)
            if other is not None:
                return other[0](*other[1], out=out, dtype=dtype, casting=casting)
        loop.prepare(operands)
        cdef uint64_t stamp = 0
        if self.conjugates and out is None and type(operands[0]) is ndarray:
            stamp = stamp_of(<ndarray>operands[0])
        cdef Formula formula = <Formula>loop.formulas[0]
        cdef ndarray result = run_formula(formula, self.__name__, operands, out, context)
        if stamp:
            remember_conjugate(result, <ndarray>operands[0], stamp)
        return result._as_result() if out is None and result.rank == 0 else result

    @cython.final
    cdef call_in_full(self, list operands, out, where, casting, order, dtype, signature):
        cdef list outs = checked_outputs(out, self.nout)
        cdef bint masked = where is not True
        cdef Formula formula
        order = checked_order(order)
        if signature is not None and dtype is not None:
            raise TypeError("cannot specify both 'signature' and 'dtype'")
        if masked:
            operands.append(checked_mask(where))
        cdef Context context = shared_context(outs + operands) or context_of(None)
        key = (
            *[classify(operands, i, context) for i in range(len(operands))],
            *[None if each is None else (<ndarray>each).type for each in outs],
            None if dtype is None else element_type(dtype), signature, casting,
        )
        cdef Loop loop = self.loops.get(key)
        if loop is None:
            loop = self.loops[key] = self.resolve(operands, outs, dtype, signature, casting)

        if self.special_case is not None:
            mask = operands[self.nin] if masked else None
            other = self.special_case(loop.computed_in, operands[:self.nin], mask)
            if other is not None:
                if signature is not None:
                    dtype = (<Formula>loop.formulas[0]).expression.steps[0].result
                return other[0](
                    *other[1], out=out, where=where, casting=casting, order=order, dtype=dtype
                )
        loop.prepare(operands)
        if order == "A":
            order = "F" if all([is_fortran(each) for each in operands + outs]) else "C"
        targets = outs if self.nout == 1 else shared_targets(loop, operands, outs, context)
        results = []
        for formula, given, target in zip(loop.formulas, outs, targets):
            inputs = list(operands)
            if masked:
                inputs.append(to_scalar(0, formula.output) if given is None else given)
            result = run_formula(formula, self.__name__, inputs, target, context)
            if given is None:
                result = in_order(result, order)
                result = result if out is Ellipsis else result._as_result()
            results.append(result)
        return results[0] if self.nout == 1 else tuple(results)

    @cython.final
    cdef Loop resolve(self, list operands, list outs, dtype, signature, casting):
        if dtype is not None:
            signature = (None,) * self.nin + (dtypes.supported(dtype),) * self.nout
        outputs = tuple([None if out is None else out.dtype for out in outs])
        program = loops.program_for(
            self.rule,
            [getattr(operand, "dtype", type(operand)) for operand in operands],
            [type(operand) is not ndarray for operand in operands],
            loops.Options(outputs, signature, casting),
            len(operands) > self.nin,
        )
        cdef Loop loop = Loop()
        loop.formulas = [
            formula_for(expression, expression.result if output is None else output)
            for expression, output in zip(program.expressions, outputs)
        ]
        loop.input_types = tuple([element_type(each) for each in program.inputs])
        loop.computed_in, loop.discards_imaginary = program.loop, program.discards_imaginary
        return loop


@cython.final
cdef class ufunc(Elementwise):
    # Instances have their own __doc__, which a docstring here would hide.
    cdef object prototype

    def __init__(self, str name, special_case=None):
        self.prototype = getattr(np, name)
        super().__init__(name, self.prototype.nin, loops.rule_of_ufunc(name), special_case)
        self.nout, self.conjugates = self.prototype.nout, name == "conjugate"

    def __repr__(self):
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self):
        return by_name, (self.__name__,)

    @property
    def __doc__(self):
        return f"{self.__name__}{self.__signature__}\n\nnumpy.{self.__name__}, on the device."

    @property
    def __signature__(self):
        from inspect import Parameter, Signature

        operands = ["x"] if self.nin == 1 else ["x1", "x2"]
        keywords = dict(
            where=True, casting="same_kind", order="K", dtype=None, subok=True, signature=None
        )
        return Signature([
            *[Parameter(name, Parameter.POSITIONAL_ONLY) for name in operands],
            Parameter("out", Parameter.POSITIONAL_OR_KEYWORD, default=None),
            *[Parameter(name, Parameter.KEYWORD_ONLY, default=x) for name, x in keywords.items()],
        ])

    @property
    def nargs(self):
        return self.nin + self.nout

    @property
    def identity(self):
        return self.prototype.identity

    @property
    def signature(self):
        return None

    @property
    def types(self):
        """NumPy's loops, less those of types that no array can have."""
        held = set("?bBhHiIlLqQefdFD->")
        return [each for each in self.prototype.types if held.issuperset(each)]

    @property
    def ntypes(self):
        return len(self.types)

    def resolve_dtypes(self, *args, **kwargs):
        return self.prototype.resolve_dtypes(*args, **kwargs)

    def outer(self, A, B, /, **kwargs):
        if self.nin != 2:
            raise ValueError("outer product only supported for binary functions")
        if not dtypes.BEFORE_NUMPY_2_6 and not {type(A), type(B)}.isdisjoint((int, float, complex)):
            return self(A, B, **kwargs)  # the number takes the array's type
        A, B = as_arrays(A, B, beside=kwargs.get("out"))
        return self(A._view(A.shape + (1,) * B.ndim, A.strides + (0,) * B.ndim), B, **kwargs)

    def reduce(self, *args, **kwargs):
        return upward["ufunc_reduce"](self.folding("reduce"), *args, **kwargs)

    def accumulate(self, *args, **kwargs):
        return upward["ufunc_accumulate"](self.folding("accumulate"), *args, **kwargs)

    def reduceat(self, *args, **kwargs):
        return upward["ufunc_reduceat"](self.folding("reduceat"), *args, **kwargs)

    def at(self, *args):
        if self.nout != 1:
            raise ValueError("at only supported for functions returning a single value")
        upward["ufunc_at"](self.__name__, *args)

    cdef str folding(self, str method):
        """The name, once the function is known to fold two values into one."""
        if self.nin != 2:
            raise ValueError(f"{method} only supported for binary functions")
        if self.nout != 1:
            error = ValueError if dtypes.BEFORE_NUMPY_2_6 else TypeError
            raise error(f"{method} only supported for functions returning a single value")
        return self.__name__


def by_name(name):
    return upward[name]


cdef int classify(list operands, int i, Context context) except -1:
    """Return an operand's code, having made it a device array or a scalar on the host."""
    operand = operands[i]
    kind = type(operand)
    if kind is ndarray:
        return (<ndarray>operand).type.code
    if kind is float:
        return WEAK_FLOAT
    if kind is int:
        return WEAK_INT
    if kind is complex:
        return WEAK_COMPLEX
    host = dtypes.host_array(operand)
    operands[i] = upload(host, context) if host.ndim else host
    return element_type(host.dtype).code + (0 if host.ndim else BY_VALUE)


cpdef ndarray checked_output(out):
    """The array that an `out=` argument names, once it is known to take a result."""
    if type(out) is tuple:
        if len(out) != 1:
            raise ValueError(f"the out tuple must have exactly one entry, not {len(out)}")
        out = out[0]
        if out is None:
            return None
    if type(out) is not ndarray or (<ndarray>out).is_value:
        found = "a 0-d result, which is a value" if type(out) is ndarray else type(out).__name__
        raise TypeError(f"out must be a gpuarray.ndarray, not {found}")
    if not (<ndarray>out).writeable:
        raise ValueError("output array is read-only")
    return out


cdef list checked_outputs(out, int count):
    if out is None or out is Ellipsis:
        return [None] * count
    if count == 1:
        return [checked_output(out)]
    if type(out) is not tuple:
        raise TypeError("'out' must be a tuple of arrays")
    if len(out) != count:
        raise ValueError(f"the out tuple must have exactly {count} entries, not {len(out)}")
    return [checked_output((each,)) for each in out]


cdef list shared_targets(Loop loop, list operands, list outs, Context context):
    """Arrays of one shape for two results, the first of which spares the second's operands."""
    shapes = {out.shape for out in outs if out is not None}
    if not shapes:
        return outs
    if len(shapes) > 1:
        raise ValueError(f"the outputs' shapes differ: {outs[0].shape} and {outs[1].shape}")
    for i, operand in enumerate(operands):
        if outs[0] is not None and type(operand) is ndarray and may_overlap(operand, outs[0]):
            operands[i] = operand.copy("K")
    shape = shapes.pop()
    return [
        new_array(context, shape, (<Formula>formula).output.dtype) if out is None else out
        for formula, out in zip(loop.formulas, outs)
    ]


cdef checked_mask(where):
    if type(where) is not ndarray and not isinstance(where, np.ndarray):
        return np.asarray(where, bool)
    loops.require_cast(where.dtype, dtypes.BOOL, "safe")
    return where


cdef checked_order(order):
    if order is None:
        return "K"
    if not isinstance(order, str):
        raise TypeError(f"order must be str, not {type(order).__name__}")
    if order.upper() not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    return order.upper()


cdef bint is_fortran(operand) noexcept:
    return type(operand) is not ndarray or (<ndarray>operand).f_contiguous


cdef in_order(ndarray result, order):
    if order == "K" or (result.c_contiguous if order == "C" else result.f_contiguous):
        return result
    return result.copy(order)
