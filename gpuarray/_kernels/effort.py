"""Roughly what an expression's arithmetic costs, for weighing it against memory traffic."""

from gpuarray._kernels.operations import OPERATIONS
from gpuarray._kernels.specs import Expression, Step

EFFORT_OF_A_BYTE = 8  # additions that a GPU does in the time that it moves one

_DIVIDING = {"divide", "reciprocal", "sqrt", "hypot"}
_BY_SOURCE = {
    "division": 24,
    "exponentials": 16,
    "maths": 48,
    "powers": 48,
    "trigonometry": 32,
    "inverses": 32,
    "special": 64,
    "epilogue": 16,
}


def effort_of(expression: Expression) -> int:
    """For one element, counted in additions of float32."""
    return sum(map(_effort, expression.steps))


def _effort(step: Step) -> int:
    dtype = step.argument_types[-1]
    source = OPERATIONS[step.operation].source.split()[-1]
    plain = 10 if step.operation in _DIVIDING else _BY_SOURCE.get(source, 1)
    parts = 2 if dtype.kind == "c" else 1
    return plain * parts * parts * (1 if dtype.itemsize < 8 * parts else 2 if plain == 1 else 4)
