"""The shapes of the weights in Llama 3, and of the activations that meet them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Projection:
    """Weights of n x k."""

    model: str
    name: str
    n: int
    k: int

    def shrunk(self, divisor: int) -> "Projection":
        return Projection(self.model, self.name, self.n // divisor, self.k // divisor)


PROJECTIONS = (
    Projection("8B", "QKV", 6144, 4096),
    Projection("8B", "output", 4096, 4096),
    Projection("8B", "gate/up", 14336, 4096),
    Projection("8B", "down", 4096, 14336),
    Projection("70B", "QKV", 10240, 8192),
    Projection("70B", "output", 8192, 8192),
    Projection("70B", "gate/up", 28672, 8192),
    Projection("70B", "down", 8192, 28672),
)
ROWS = (1, 16, 32, 64, 128, 256, 1024, 8192)
