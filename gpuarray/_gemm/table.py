"""The routes for dense operands. A problem's epilogue picks a row, and each route does the rest."""

from collections.abc import Iterator
from math import prod
from types import ModuleType

from gpuarray._gemm.choice import Choice, scratch_limit
from gpuarray._gemm.mirror import mirrored
from gpuarray._gemm.precision import Entry, entry_of
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.routes import (
    batched,
    bundle,
    conjugated,
    dots,
    empty,
    float32,
    fp8,
    gemm,
    limbs,
    outer,
    pieces,
    ragged,
    rounded,
    separate,
    skinny,
    split,
    symmetric,
    tiled,
    tiny,
    vector,
)
from gpuarray._gemm.terms import Request
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import EXACT, arithmetic_type

# In order of preference. The last of each row takes whatever is left.
_OWN: dict[str, ModuleType] = {
    "tiny": tiny,
    "batched": batched,
    "vector": vector,
    "skinny": skinny,
    "bundle": bundle,
    "outer": outer,
    "limbs": limbs,
    "split": split,
    "symmetric": symmetric,
    "ragged": ragged,
}
_BLAS: dict[str, ModuleType] = {"fp8": fp8, "rounded": rounded, "gemm": gemm}
_REST: dict[str, ModuleType] = {"float32": float32, "tiled": tiled, "dots": dots}
ROUTES = {"empty": empty, **_OWN, "pieces": pieces, **_BLAS, **_REST}
CONJUGATING = {"empty": empty, "tiny": tiny, "vector": vector, "conjugated": conjugated}
WITH_EPILOGUE = {**_BLAS, "separate": separate}
_FAR_AHEAD = ("batched", "skinny", "split", "ragged")
_WORTH_LAUNCHES = 1 << 20  # elements, below which one call of BLAS beats any two of ours
_MATRIX_COST = 256  # BLAS spends as long on each matrix of a stack as on so many elements
_KEEP_SYMMETRY = frozenset(_OWN) - {"ragged"}


def answers(problem: Problem, capabilities: Capabilities) -> Iterator[tuple[str, Choice | str]]:
    entry = entry_of(problem, capabilities)
    routes = ROUTES if problem.request.epilogue is None else WITH_EPILOGUE
    if problem.request.conjugates:
        # Its symmetry was found for the operands as they lie, before a is conjugated.
        routes, problem = CONJUGATING, problem._replace(symmetry="")
    is_empty = problem.is_empty
    if routes is WITH_EPILOGUE and (apart := _apart(problem, entry, capabilities)):
        yield "separate", apart
    for name, route in routes.items():
        answer: Choice | str
        if is_empty and route not in (empty, separate):
            answer = "a size is 0"
        elif name in _OWN:
            answer = _own_answer(route, problem, entry, capabilities)
        else:
            answer = route.consider(problem, entry, capabilities)
        if isinstance(answer, Choice) and name not in _KEEP_SYMMETRY:
            answer = mirrored(answer, problem, route is gemm)
        yield name, answer


def _apart(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | None:
    """A second pass for the epilogue, if the sums have a route that gains more than it costs."""
    matrices, m, n, k = prod(problem.batch), problem.m, problem.n, problem.k
    if matrices * max(m * k + k * n + m * n, _MATRIX_COST) < _WORTH_LAUNCHES:
        return None
    sums = problem._replace(result=arithmetic_type(problem.result), request=Request())
    scratch = separate.sums_bytes(problem)
    if scratch > scratch_limit(capabilities):
        return None
    for name, answer in answers(sums, capabilities):
        if isinstance(answer, Choice) and answer.slower is None:
            if name not in _FAR_AHEAD:
                break
            return separate.consider(problem, entry, capabilities)._replace(scratch=scratch)
    return None


def _own_answer(
    route: ModuleType, problem: Problem, entry: Entry, capabilities: Capabilities
) -> Choice | str:
    """What holds for every route that sets out to beat the vendor's plain call."""
    if problem.precision == "native" and problem.result not in EXACT:
        return "precision 'native' asks for the plain GEMM"
    if capabilities.multiprocessors == 1 and route is not symmetric:
        return "it is for GPUs"
    answer: Choice | str = route.consider(problem, entry, capabilities)
    # Symmetry is promised everywhere, and rests on the vendor's own routine.
    if isinstance(answer, str) or route is symmetric or "own_routes" in capabilities.shortcuts:
        return answer
    return answer._replace(slower="it has not been measured on this architecture")
