"""The routes for dense operands. A problem's epilogue picks a row, and each route does the rest."""

from collections.abc import Iterator
from types import ModuleType

from gpuarray._gemm.choice import Choice
from gpuarray._gemm.precision import entry_of
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.routes import dots, empty, float32, fp8, gemm, rounded, separate, tiled
from gpuarray._runtime.capabilities import Capabilities

# In order of preference. The last of each row takes whatever is left.
_BLAS: dict[str, ModuleType] = {"fp8": fp8, "rounded": rounded, "gemm": gemm}
ROUTES = {"empty": empty, **_BLAS, "float32": float32, "tiled": tiled, "dots": dots}
WITH_EPILOGUE = {**_BLAS, "separate": separate}


def answers(problem: Problem, capabilities: Capabilities) -> Iterator[tuple[str, Choice | str]]:
    entry = entry_of(problem, capabilities)
    routes = ROUTES if problem.request.epilogue is None else WITH_EPILOGUE
    for name, route in routes.items():
        if problem.is_empty and route not in (empty, separate):
            yield name, "a size is 0"
        else:
            yield name, route.consider(problem, entry, capabilities)
