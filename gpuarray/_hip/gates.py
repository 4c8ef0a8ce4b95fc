"""Which types have matrix instructions, by architecture and ROCm release; and other limits."""

from itertools import product
from typing import NamedTuple

from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.capabilities import FEATURE_TITLES, Capabilities, Feature, Version, dotted
from gpuarray._runtime.dtypes import E4M3, E4M3_FNUZ, E5M2, E5M2_FNUZ, DType

OLDEST_ROCM = (5, 7)
MATH_MODES_FROM = (6, 1)  # hipblasSetMathMode, which is how TF32 is asked for
OCP, FNUZ = (E4M3, E5M2), (E4M3_FNUZ, E5M2_FNUZ)
_DLPACK_ROCM = 10


class Family(NamedTuple):
    """For each feature, the first ROCm whose libraries use its hardware; None if it has none."""

    architectures: tuple[str, ...]
    sixteen_bit: Version | None = None
    tf32: Version | None = None
    fp8: Version | None = None
    fp8_types: tuple[DType, DType] = OCP

    def first_release(self, feature: Feature) -> Version | None:
        # int8 came with the 16-bit instructions. No hipBLASLt has 128-value block scales, and
        # our kernel for fp16x3 is not portable.
        others = {"tf32": self.tf32, "fp8": self.fp8, "fp8_blocks": None, "fp16x3": None}
        return others.get(feature, self.sixteen_bit)


GATES = (
    Family(("gfx906",)),
    Family(("gfx908", "gfx90a"), sixteen_bit=OLDEST_ROCM),
    Family(("gfx940", "gfx941", "gfx942"), (6, 0), MATH_MODES_FROM, (6, 0), FNUZ),
    Family(("gfx950",), sixteen_bit=(7, 0), fp8=(7, 0)),  # its TF32 is an emulation
    Family(("gfx1030",)),
    Family(("gfx1100", "gfx1101", "gfx1102"), sixteen_bit=OLDEST_ROCM),
    Family(("gfx1150", "gfx1151"), sixteen_bit=(6, 4)),
    Family(("gfx1200", "gfx1201"), sixteen_bit=(6, 4), fp8=(6, 4)),
)


def describe(
    index: int,
    name: str,
    target: str,
    libraries: dict[str, Version],
    memory: int,
    multiprocessors: int,
    warp_size: int,
    max_blocks: int,
) -> Capabilities:
    """`target` is the architecture with its settings, such as "gfx942:sramecc+:xnack-"."""
    label, architecture = f"hip:{index}", target.partition(":")[0]
    device = f"{label} ({name})"
    family = next((f for f in GATES if architecture in f.architectures), Family(()))
    closed: dict[Feature, str] = {}
    for feature, title in FEATURE_TITLES.items():
        needed = family.first_release(feature)
        having = [arch for f in GATES if f.first_release(feature) for arch in f.architectures]
        if not having:
            closed[feature] = f"{title} has no hardware path on {device}."
        elif needed is None:
            closed[feature] = f"{title} needs {_either(having)}; {device} is {architecture}."
        elif libraries["ROCm"] < needed:
            closed[feature] = (
                f"{title} on {device} needs ROCm {dotted(needed)}; "
                f"found {dotted(libraries['ROCm'])}."
            )
        elif feature == "fp8" and "hipBLASLt" not in libraries:
            closed[feature] = f"FP8 on {device} needs hipBLASLt, which could not be loaded."
    return Capabilities(
        label=label,
        name=name,
        architecture=architecture,
        libraries=libraries,
        memory=memory,
        warp_size=warp_size,
        multiprocessors=multiprocessors,
        vector_bytes=16,
        max_blocks=min(max_blocks, (2**32 - 1) // THREADS),  # a launch counts threads in 32 bits
        closed_gates=closed,
        shortcuts=frozenset() if "fp8" in closed else frozenset({"options"}),
        fp8_type=family.fp8_types[0],
        fp8_pairs=frozenset(product(family.fp8_types, family.fp8_types)),
        fp8_rows=16,  # as hipBLASLt needs before ROCm 6.3
        max_gemm_size=2**31 - 2**20,
        max_gemm_batch=65535,
        max_gemv_span=2**31 - 1,  # no wider is known to work
        gemm_workspace=0 if "fp8" in closed else 64 << 20,  # only hipBLASLt uses ours
        dlpack_device=(_DLPACK_ROCM, index),
        dlpack_default_stream=0,
    )


def _either(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"
