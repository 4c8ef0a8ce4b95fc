"""Power-of-two scales for the operands of one product, found and kept on the device."""

import struct

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import evaluate_into
from gpuarray._core.launch import launch
from gpuarray._core.reduction import Reducer, reduce_into
from gpuarray._kernels.specs import Expression, RescaleSpec, ScalesField, ScalesSpec, Step
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64, INT32, DType, arithmetic_type

# The largest exponents that leave a multiplier and its reciprocal normal numbers.
_EXPONENT_LIMITS = {FLOAT32: 126, FLOAT64: 1022}


class Scales:
    """Brings each operand's largest finite magnitude within `bound`. None is left unscaled."""

    def __init__(self, operands: list[ndarray | None], bound: float) -> None:
        self._context = next(x for x in operands if x is not None)._context
        self._struct = new_array(self._context, ScalesField.END // 8, FLOAT64)
        magnitudes: list[ndarray | int] = [
            0 if x is None else largest_magnitude(x) for x in operands
        ]
        limits = [0 if x is None else _EXPONENT_LIMITS[arithmetic_type(x.dtype)] for x in operands]
        (bound_bits,) = struct.unpack("q", struct.pack("d", bound))
        words: list[ndarray | int] = [*magnitudes, self._struct, bound_bits, *limits]
        launch(self._context.kernel(ScalesSpec()), 1, self._struct, words)

    def multiplier(self, operand: int) -> ndarray:
        return self._field(ScalesField.MULTIPLIERS + 8 * operand, FLOAT64)

    @property
    def alpha(self) -> ndarray:
        """What BLAS multiplies by to undo the scaling, as far as a float32 can."""
        return self._field(ScalesField.ALPHA, FLOAT32)

    def finish(self, result: ndarray) -> None:
        """Undo what `alpha` could not. For all but extreme data the kernel returns at once."""
        kernel = self._context.kernel(RescaleSpec(result.dtype))
        words: list[ndarray | int] = [
            self._field(ScalesField.REMAINDER, INT32),
            result,
            result.size,
        ]
        launch(kernel, self._context.capabilities.multiprocessors, result, words)

    def undo_into(self, result: ndarray, product: ndarray) -> None:
        """Undo all of the scaling, for a float32 product computed without `alpha`."""
        real = arithmetic_type(result.dtype)
        ldexp = Expression((FLOAT32, INT32), (Step("ldexp", (0, 1), (real, INT32), real),))
        evaluate_into(result, ldexp, product, self._field(ScalesField.EXPONENT, INT32))

    def _field(self, offset: int, dtype: DType) -> ndarray:
        return self._struct._view((), (), offset, dtype)


def largest_magnitude(operand: ndarray) -> ndarray:
    """Among the finite values of a real floating array, as a float64 on the device."""
    return _largest(operand, tuple(range(operand.ndim)), ())


def largest_magnitudes(operand: ndarray, axis: int) -> ndarray:
    """The same for each line along `axis`, which is kept with a length of 1."""
    before, after = operand.shape[:axis], operand.shape[axis + 1 :]
    return _largest(operand, (axis,), (*before, *after)).reshape((*before, 1, *after))


def _largest(operand: ndarray, axes: tuple[int, ...], shape: tuple[int, ...]) -> ndarray:
    real = arithmetic_type(operand.dtype)
    magnitude = new_array(operand._context, shape, FLOAT64)
    expression = Expression((operand.dtype,)).then("finite_magnitude", real)
    reduce_into(magnitude, Reducer("fmax", real, 0), expression, [operand], axes)
    return magnitude
