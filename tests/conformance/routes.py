"""Running a product by a route of one's choice, whatever the heuristic would pick."""

from gpuarray._core.array import new_array
from gpuarray._gemm.terms import Request
from gpuarray._routines.planning import _posed


def answer_of(route, a, b, dtype=None, precision="auto"):
    """The route's Choice, or its reason for refusing."""
    _, answers = _posed(a, b, dtype, precision, Request())
    return dict(answers(a._context.capabilities))[route]


def bound(route, a, b, dtype=None, precision="auto", variant=None):
    """A function of no arguments that gives a @ b. The variant defaults to the route's first."""
    problem, _ = _posed(a, b, dtype, precision, Request())
    choice = answer_of(route, a, b, dtype, precision)
    assert not isinstance(choice, str), f"{route} refused: {choice}"
    run = choice.bind(a._context, choice.variants[0] if variant is None else variant).run

    def product():
        result = new_array(a._context, problem.shape, problem.result)
        run(a, b, result, None)
        return result

    return product


def through(route, a, b, **options):
    return bound(route, a, b, **options)()
