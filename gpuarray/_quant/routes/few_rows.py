"""What our two kernels for a few rows share: which operand is the weights, and the epilogue."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.epilogue import finisher
from gpuarray._gemm.terms import Terms
from gpuarray._quant.pairing import Pairing, Side
from gpuarray._runtime.dtypes import DType, arithmetic_type


class Roles(NamedTuple):
    weights: Side
    x: Side
    weights_first: bool
    batches: int
    written: DType  # the result's type, or a wider one if an epilogue follows

    @property
    def rows_for_each_matrix(self) -> int:
        """The rows of x that meet one matrix of weights."""
        return self.x.rows * self.batches // self.weights.batches

    @property
    def output_strides(self) -> tuple[int, int, int]:
        """For a matrix, a row of the weights and a row of x."""
        size = self.written.itemsize
        matrix = self.weights.rows * self.x.rows * size
        if self.weights_first:
            return matrix, self.x.rows * size, size
        return matrix, size, self.weights.rows * size


def roles_in(pairing: Pairing) -> Roles:
    """The weights are the 4-bit operand, or else the one with more rows."""
    left, right = pairing.sides
    first = left.rows > right.rows if pairing.codings else left.held is not None
    batches = prod(pairing.batch)
    result = pairing.problem.result
    written = arithmetic_type(result) if pairing.problem.request.epilogue else result
    return Roles(*((left, right) if first else (right, left)), first, batches, written)


def launcher(
    call: str, pairing: Pairing, roles: Roles, multiply: Callable[[Any, Any, ndarray], None]
) -> Launcher:
    """From `multiply(weights, x, output)`."""
    problem, first = pairing.problem, roles.weights_first
    epilogue = problem.request.epilogue
    finish = finisher(epilogue, roles.written, problem.result)

    def run(a: Any, b: Any, result: ndarray, terms: Terms | None) -> None:
        sums = (
            result if epilogue is None else new_array(result._context, problem.shape, roles.written)
        )
        multiply(a if first else b, b if first else a, sums)
        if epilogue is not None:
            finish(result, sums, (), terms)

    return Launcher(call, run)
