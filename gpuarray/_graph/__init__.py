"""Recording a function's device work, and repeating it as one graph.

The first call runs the function as it is, and notes each device call with its addresses as places
in the arguments, the results and the temporaries. A graph is captured from those notes, so no code
of the user's ever runs while a stream is capturing.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def graph(fn: Callable[P, R]) -> Callable[P, R]:
    """`fn`, with its work on the GPU recorded at the first call and replayed as one graph after.

    There is a recording for each combination of the arrays' shapes, types and layouts and of the
    other arguments' values, so pass a number that keeps changing as a 0-d array. Python code in
    `fn` runs only while recording. Reading a value on the host there raises RuntimeError.
    """
    from gpuarray._graph.function import Graph

    return Graph(fn)
