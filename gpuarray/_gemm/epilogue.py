"""What follows the sums: in the library's own epilogue where it has one, or else in one pass."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import Scalar, scalar
from gpuarray._core.elementwise import evaluate_into
from gpuarray._gemm.packing import loads_whole
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.terms import Epilogue, Terms
from gpuarray._kernels.specs import Expression, Step
from gpuarray._runtime.backend import Activation, Options
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import BFLOAT16, FLOAT16, FLOAT32, FP8, DType, arithmetic_type

# Takes the result, the sums, what else the finisher was told of, and the terms.
Finisher: TypeAlias = Callable[[ndarray, ndarray, Sequence[ndarray], Terms | None], None]


def why_no_options(problem: Problem, capabilities: Capabilities) -> str | None:
    """Why the library cannot be asked for an epilogue or an algorithm, whatever the operands."""
    if "options" not in capabilities.shortcuts:
        return "this BLAS has only its plain GEMM"
    # With options a complex product may be three real ones, which lose a tiny imaginary part.
    if problem.result not in (FLOAT16, BFLOAT16, FLOAT32):
        return f"BLAS has only its plain GEMM for {problem.result}"
    if len(problem.batch) > 1 or max(problem.batch, default=0) > capabilities.max_gemm_batch:
        return "the batch may take several calls"
    return "the result has one column" if problem.n == 1 else None


def why_not_fused(problem: Problem, operand: DType, capabilities: Capabilities) -> str | None:
    """Why the library cannot apply the problem's epilogue, to operands of this type."""
    epilogue = problem.request.epilogue
    if epilogue is None:
        return None
    if not epilogue.plain:
        return "BLAS cannot read c or the bias as they are"
    if operand in FP8 and problem.result == FLOAT32 and epilogue.bias is not None:
        return "BLAS has no float32 bias for FP8"
    return why_no_options(problem, capabilities)


def fused(
    problem: Problem, left: Operand, right: Operand, capabilities: Capabilities
) -> tuple[Options, Activation | None]:
    """The options that apply the epilogue, and any activation that they leave to `activate`.

    A library's gelu has the digits of a 16-bit type. Its relu may turn NaN into 0: where it is
    trusted at all, the kernels for float32 and for ragged operands still do.
    """
    epilogue, fast_accum = problem.request.epilogue, problem.request.fast_accum
    options = Options(fast_accum=fast_accum)
    if epilogue is None:
        return options, None
    options = options._replace(bias=epilogue.bias is not None)
    keeps_nan = (
        "relu" in capabilities.shortcuts
        and problem.n % 8 == 0
        and all(map(_is_even, (left, right)))
    )
    if problem.result == FLOAT32 or (epilogue.activation == "relu" and not keeps_nan):
        return options, epilogue.activation
    return options._replace(activation=epilogue.activation), None


def _is_even(operand: Operand) -> bool:
    """Whether each contiguous line starts and ends on a 16-byte boundary."""
    axis = -2 if operand.by_columns else -1
    return loads_whole(operand, axis) and operand.shape[axis] * operand.dtype.itemsize % 16 == 0


def activate(result: ndarray, activation: Activation) -> None:
    """In place. That loses nothing for relu, nor in float32."""
    dtype = result.dtype
    if activation == "gelu":
        evaluate_into(result, Expression((dtype,)).then("gelu", dtype), result)
    else:
        relu = Expression((dtype, dtype)).then("maximum", dtype, 1)
        evaluate_into(result, relu, result, scalar(0, dtype))


def finisher(
    epilogue: Epilogue | None, sums: DType, result: DType, scaled: bool = False, added: bool = False
) -> Finisher:
    """Makes the result from the sums, rounding once.

    If `scaled`, they are first multiplied by two float32 arrays; if `added`, one is then added.
    """
    real = arithmetic_type(result)
    if scaled and epilogue is not None and (added or epilogue.addend is not None):
        return _in_two_passes(
            finisher(None, sums, real, scaled, added), finisher(epilogue, real, result), real
        )

    chain = _Chain(sums, real)
    if scaled:
        chain.apply("scale_twice", FLOAT32, FLOAT32)
    if added:
        chain.apply("add", FLOAT32)
    if epilogue is not None:
        _add_epilogue(chain, epilogue)
    expression, zero = chain.expression(), scalar(0, real)

    def finish(
        target: ndarray, values: ndarray, more: Sequence[ndarray], terms: Terms | None
    ) -> None:
        inputs: list[ndarray | Scalar] = [values, *more]
        if epilogue is not None and terms is not None:
            if epilogue.scaled:
                inputs.append(scalar(terms.alpha, real))
            if terms.addend is not None:
                inputs += terms.addend, scalar(terms.beta, real)
            if terms.bias is not None:
                inputs.append(terms.bias)
            if epilogue.activation == "relu":
                inputs.append(zero)
        evaluate_into(target, expression, *inputs)

    return finish


def _in_two_passes(first: Finisher, second: Finisher, between: DType) -> Finisher:
    """For more inputs than one kernel takes."""

    def finish(
        target: ndarray, values: ndarray, more: Sequence[ndarray], terms: Terms | None
    ) -> None:
        scaled = new_array(target._context, target.shape, between)
        first(scaled, values, more, None)
        second(target, scaled, (), terms)

    return finish


def _add_epilogue(chain: "_Chain", epilogue: Epilogue) -> None:
    if epilogue.scaled:
        chain.apply("multiply", chain.real)
    if epilogue.addend is not None:
        chain.add_product(epilogue.addend, chain.real)
    if epilogue.bias is not None:
        chain.apply("add", epilogue.bias)
    if epilogue.activation == "relu":
        chain.apply("maximum", chain.real)
    elif epilogue.activation == "gelu":
        chain.apply("gelu")


class _Chain:
    """Builds an expression whose steps, all in one type, bring in new inputs as they go."""

    def __init__(self, first: DType, real: DType) -> None:
        self.real = real
        self._inputs = [first]
        # Until the inputs are all known, step i is numbered ~i.
        self._steps: list[tuple[str, tuple[int, ...]]] = []
        self._latest = 0

    def apply(self, operation: str, *inputs: DType) -> None:
        self._latest = self._step(operation, self._latest, *map(self._input, inputs))

    def add_product(self, one: DType, other: DType) -> None:
        product = self._step("multiply", self._input(one), self._input(other))
        self._latest = self._step("add", self._latest, product)

    def expression(self) -> Expression:
        def number(value: int) -> int:
            return value if value >= 0 else len(self._inputs) + ~value

        steps = [
            Step(operation, tuple(map(number, values)), (self.real,) * len(values), self.real)
            for operation, values in self._steps
        ]
        return Expression(tuple(self._inputs), tuple(steps))

    def _input(self, dtype: DType) -> int:
        self._inputs.append(dtype)
        return len(self._inputs) - 1

    def _step(self, operation: str, *values: int) -> int:
        self._steps.append((operation, values))
        return -len(self._steps)
