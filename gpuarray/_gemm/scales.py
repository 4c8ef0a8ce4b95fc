"""Power-of-two scales for the operands of one product, found and kept on the device."""

import struct
from collections.abc import Sequence

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import evaluate_into
from gpuarray._core.launch import launch
from gpuarray._core.operand_layout import OperandLayout
from gpuarray._core.reduction import NO_INITIAL, Reducer, Reduction, reduce_into
from gpuarray._core.reduction_launch import Plan
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.specs import Expression, RescaleSpec, ScalesField, ScalesSpec, Step
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64, INT32, DType, arithmetic_type

# The largest exponents that leave a multiplier and its reciprocal normal numbers.
_EXPONENT_LIMITS = {FLOAT32: 126, FLOAT64: 1022}
_SCALES = ScalesSpec()


class Scaler:
    """Finds the scales that bring each operand's largest finite magnitude within `bound`.

    An operand whose layout is None is left unscaled. The host sets the pace of a small product,
    so what depends only on the layouts is worked out once.
    """

    def __init__(self, context: Context, layouts: Sequence[Operand | None], bound: float) -> None:
        self._context = context
        self._searches = [x and _Search(context, x) for x in layouts]
        limits = [_EXPONENT_LIMITS[arithmetic_type(x.dtype)] if x else 0 for x in layouts]
        self._words = (*struct.unpack("q", struct.pack("d", bound)), *limits)

    def scales_of(self, a: ndarray, b: ndarray) -> "Scales":
        context, (in_a, in_b) = self._context, self._searches
        fields = new_array(context, ScalesField.END // 8, FLOAT64)
        magnitudes = (in_a.largest(a) if in_a else 0, in_b.largest(b) if in_b else 0)
        launch(context.kernel(_SCALES), 1, fields, (*magnitudes, fields, *self._words))
        return Scales(fields)


class _Search:
    """`largest_magnitude`, of one layout over the memory that starts at an array."""

    def __init__(self, context: Context, layout: Operand) -> None:
        self._context, self._layout = context, layout
        self._plans: dict[int, Plan] = {}  # by alignment, of which a layout tells too little

    def largest(self, operand: ndarray) -> ndarray:
        alignment = operand._alignment
        if alignment not in self._plans:
            self._plans[alignment] = self._plan(alignment)
        magnitude = new_array(self._context, (), FLOAT64)
        self._plans[alignment].run(magnitude, (operand,), NO_INITIAL)
        return magnitude

    def _plan(self, alignment: int) -> Plan:
        shape, strides = self._layout.shape, tuple(self._layout.byte_strides)
        reducer, expression = _finite_maximum(self._layout.dtype)
        reduction = Reduction(self._context, reducer, shape, tuple(range(len(shape))), FLOAT64, ())
        return reduction.plan(expression, (OperandLayout(strides, alignment),))


class Scales:
    """Those of one product, in the fields that `ScalesField` names."""

    def __init__(self, fields: ndarray) -> None:
        self._fields = fields

    def multiplier(self, operand: int) -> ndarray:
        return self._field(ScalesField.MULTIPLIERS + 8 * operand, FLOAT64)

    @property
    def alpha(self) -> ndarray:
        """What BLAS multiplies by to undo the scaling, as far as a float32 can."""
        return self._field(ScalesField.ALPHA, FLOAT32)

    def finish(self, result: ndarray) -> None:
        """Undo what `alpha` could not. For all but extreme data the kernel returns at once."""
        context = result._context
        kernel = context.kernel(RescaleSpec(result.dtype))
        words = (self._field(ScalesField.REMAINDER, INT32), result, result.size)
        launch(kernel, context.capabilities.multiprocessors, result, words)

    def undo_into(self, result: ndarray, product: ndarray) -> None:
        """Undo all of the scaling, for a float32 product computed without `alpha`."""
        real = arithmetic_type(result.dtype)
        ldexp = Expression((FLOAT32, INT32), (Step("ldexp", (0, 1), (real, INT32), real),))
        evaluate_into(result, ldexp, product, self._field(ScalesField.EXPONENT, INT32))

    def _field(self, offset: int, dtype: DType) -> ndarray:
        return self._fields._view((), (), offset, dtype)


def largest_magnitude(operand: ndarray) -> ndarray:
    """Among the finite values of a real floating array, as a float64 on the device."""
    return _largest(operand, tuple(range(operand.ndim)), ())


def largest_magnitudes(operand: ndarray, axis: int) -> ndarray:
    """The same for each line along `axis`, which is kept with a length of 1."""
    before, after = operand.shape[:axis], operand.shape[axis + 1 :]
    return _largest(operand, (axis,), (*before, *after)).reshape((*before, 1, *after))


def _largest(operand: ndarray, axes: tuple[int, ...], shape: tuple[int, ...]) -> ndarray:
    magnitude = new_array(operand._context, shape, FLOAT64)
    reduce_into(magnitude, *_finite_maximum(operand.dtype), [operand], axes)
    return magnitude


def _finite_maximum(dtype: DType) -> tuple[Reducer, Expression]:
    real = arithmetic_type(dtype)
    return Reducer("fmax", real, 0), Expression((dtype,)).then("finite_magnitude", real)
