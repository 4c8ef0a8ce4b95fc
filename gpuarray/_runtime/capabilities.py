"""A device described as plain data: all that planning and launch geometry may know of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from gpuarray._runtime.dtypes import DType

Version: TypeAlias = tuple[int, ...]
# Without a feature, a product takes the float32 fallback and says so.
Feature: TypeAlias = Literal["float16", "bfloat16", "tf32", "fp8", "fp8_blocks", "int8", "fp16x3"]
# Without a shortcut, another route does the same work and nothing is said.
Shortcut: TypeAlias = Literal[
    "options",  # BLAS takes backend.Options for 16- and 32-bit floats, and epilogues for FP8
    "relu",  # its relu keeps NaN, in a 16-bit result of aligned operands
    "row_scales",  # it applies a scale for each row of both FP8 operands
    "warp_tiles",  # kernels can call the matrix instructions that the prelude wraps
    "warp_groups",  # and those for four warps at once, fed by bulk copies
    "early_start",  # a kernel that waits for the one before it may be launched while that runs
    "thin_bytes",  # our thin kernel was measured to beat BLAS on FP8 and int8 here
    "even_sums",  # its plain GEMM sums every entry of a real product in one and the same order
    "own_triangle",  # given one real array twice, its plain GEMM mirrors one triangle
    "rank_updates",  # BLAS's routines for one triangle of a symmetric product were measured here
    "own_routes",  # the crossovers of our dense routes were measured here
]

FEATURE_TITLES: dict[Feature, str] = {
    "float16": "FP16",
    "bfloat16": "BF16",
    "tf32": "TF32",
    "fp8": "FP8",
    "fp8_blocks": "FP8 with block scales",
    "int8": "INT8",
    "fp16x3": "FP16x3",
}


@dataclass(frozen=True)
class Capabilities:
    label: str  # as users write it: "cpu", or a backend's name and an index
    name: str  # the model
    architecture: str
    libraries: Mapping[str, Version]
    memory: int

    warp_size: int
    multiprocessors: int  # 1 where splitting work between blocks gains nothing
    vector_bytes: int  # the widest access a thread should make
    max_blocks: int  # in one launch

    closed_gates: Mapping[Feature, str]  # why each feature that has no hardware path has none
    shortcuts: frozenset[Shortcut]
    fp8_type: DType  # the e4m3 encoding that precision="fp8" rounds to
    fp8_pairs: frozenset[tuple[DType, DType]]  # what BLAS multiplies, where the gate is open
    fp8_rows: int  # the rows of an 8-bit operand are padded to a multiple of this
    max_gemm_size: int  # of m, n, k and leading dimensions
    max_gemm_batch: int
    max_gemv_span: int  # elements that an operand may reach over, where m or n is 1
    gemm_workspace: int  # bytes for each BLAS session

    dlpack_device: tuple[int, int]
    dlpack_default_stream: int | None  # DLPack's number for stream 0; None without streams


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
