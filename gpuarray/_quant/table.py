"""The routes for products with a quantized operand."""

from collections.abc import Iterator
from types import ModuleType

from gpuarray._gemm.choice import Choice
from gpuarray._quant.pairing import Pairing
from gpuarray._quant.routes import decode, dequantized, float32, rescaled, scaled, thin
from gpuarray._runtime.capabilities import Capabilities

# In order of preference. The last two take whatever is left.
ROUTES: dict[str, ModuleType] = {
    "thin": thin,
    "decode": decode,
    "scaled": scaled,
    "rescaled": rescaled,
    "float32": float32,
    "dequantized": dequantized,
}


def answers(pairing: Pairing, capabilities: Capabilities) -> Iterator[tuple[str, Choice | str]]:
    for name, route in ROUTES.items():
        if pairing.problem.is_empty and route is not dequantized:
            yield name, "a size is 0"
        else:
            yield name, route.consider(pairing, capabilities)
