"""Which types have tensor cores, by compute capability and cuBLAS version; and other limits."""

from typing import NamedTuple

from gpuarray._runtime.capabilities import (
    FEATURE_TITLES,
    Capabilities,
    Feature,
    Shortcut,
    Version,
    dotted,
)
from gpuarray._runtime.dtypes import E4M3, E5M2

_DLPACK_CUDA = 2
_DLPACK_LEGACY_STREAM = 1


class Gate(NamedTuple):
    capability: Version
    cublas: Version  # the library's own version, which is not the toolkit's
    alone: bool = False  # later capabilities lack it
    until: Version = (2**31,)  # the first version of the library that is not known to have it


# For each feature, the last row that a device's capability reaches is the one that applies.
GATES: dict[Feature, tuple[Gate, ...]] = {
    "float16": (Gate((7, 0), (11, 0)),),
    "bfloat16": (Gate((8, 0), (11, 0)),),
    "tf32": (Gate((8, 0), (11, 0)),),
    "fp8": (Gate((8, 9), (12, 1, 3)), Gate((9, 0), (11, 11)), Gate((10, 0), (12, 8))),
    "fp8_blocks": (Gate((9, 0), (12, 9), alone=True),),
    "int8": (Gate((7, 5), (11, 0)),),
    "fp16x3": (Gate((9, 0), (11, 0), alone=True),),  # by a kernel of ours, so any cuBLAS will do
}
SHORTCUTS: dict[Shortcut, Gate] = {
    "options": Gate((7, 0), (11, 3)),
    "relu": Gate((9, 0), (13, 1), alone=True),  # the manual is silent on NaN, so where it was tried
    "row_scales": Gate((9, 0), (12, 9), alone=True),
    "warp_tiles": Gate((8, 0), (0,)),
    "warp_groups": Gate((9, 0), (0,), alone=True),
    "early_start": Gate((9, 0), (0,), alone=True),
    "thin_bytes": Gate((9, 0), (0,), alone=True),
    # The manual does not promise it, so only in the releases that were tried.
    "even_sums": Gate((9, 0), (13, 1), alone=True, until=(13, 2)),
    "rank_updates": Gate((9, 0), (0,), alone=True),
    "own_routes": Gate((9, 0), (0,), alone=True),
}


def gate_for(feature: Feature, capability: Version) -> Gate | None:
    return next((gate for gate in reversed(GATES[feature]) if _reaches(capability, gate)), None)


def _reaches(capability: Version, gate: Gate) -> bool:
    return capability == gate.capability if gate.alone else capability >= gate.capability


def describe(
    index: int,
    name: str,
    capability: Version,
    libraries: dict[str, Version],
    memory: int,
    multiprocessors: int,
    warp_size: int,
    max_blocks: int,
) -> Capabilities:
    label = f"cuda:{index}"
    device = f"{label} ({name})"
    closed: dict[Feature, str] = {}
    for feature, gates in GATES.items():
        title = FEATURE_TITLES[feature]
        gate = gate_for(feature, capability)
        if gate is None:
            closed[feature] = (
                f"{title} needs compute capability {dotted(gates[0].capability)}; "
                f"{device} has {dotted(capability)}."
            )
        elif libraries["cuBLAS"] < gate.cublas:
            closed[feature] = (
                f"{title} on {device} needs cuBLAS {dotted(gate.cublas)}; "
                f"found {dotted(libraries['cuBLAS'])}."
            )
    return Capabilities(
        label=label,
        name=name,
        architecture="sm_{}{}".format(*capability),
        libraries=libraries,
        memory=memory,
        warp_size=warp_size,
        multiprocessors=multiprocessors,
        vector_bytes=16,
        max_blocks=max_blocks,
        closed_gates=closed,
        shortcuts=frozenset(
            name
            for name, gate in SHORTCUTS.items()
            if _reaches(capability, gate) and gate.cublas <= libraries["cuBLAS"] < gate.until
        ),
        fp8_type=E4M3,
        fp8_pairs=frozenset({(E4M3, E4M3), (E4M3, E5M2), (E5M2, E4M3)}),
        fp8_rows=4,  # for 16-byte columns of float32, and for block scales
        # Sizes are ints, and kernels round them up to whole tiles.
        max_gemm_size=2**31 - 2**20,
        max_gemm_batch=65535,
        # NVIDIA's release notes list stray accesses past this as mended in 12.8 Update 1.
        max_gemv_span=2**63 - 1 if libraries["cuBLAS"] >= (12, 8, 4) else 2**31 - 1,
        gemm_workspace=(32 if capability >= (9, 0) else 4) << 20,  # as cuBLAS's manual advises
        dlpack_device=(_DLPACK_CUDA, index),
        dlpack_default_stream=_DLPACK_LEGACY_STREAM,
    )
