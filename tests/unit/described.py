"""Devices and operands as plain descriptions, for planning with no device at hand."""

from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from gpuarray._cuda import gates as cuda_gates
from gpuarray._gemm.plan import plan
from gpuarray._gemm.problem import Operand, pose
from gpuarray._gemm.terms import Request
from gpuarray._hip import gates as hip_gates
from gpuarray._quant import table
from gpuarray._quant.array import Signature
from gpuarray._quant.formats import coding_for
from gpuarray._quant.pairing import pair
from gpuarray._quant.storage import Geometry


def nvidia(capability, cublas=(13, 1, 0), name="Card"):
    return cuda_gates.describe(
        0,
        name,
        capability,
        {"cuBLAS": cublas},
        memory=2**36,
        multiprocessors=132,
        warp_size=32,
        max_blocks=2**31 - 1,
    )


def amd(target, release, hipblaslt=True):
    return hip_gates.describe(
        0,
        "Card",
        target,
        {"ROCm": release} | ({"hipBLASLt": (1,)} if hipblaslt else {}),
        memory=2**36,
        multiprocessors=304,
        warp_size=64 if target.startswith("gfx9") else 32,
        max_blocks=2**31 - 1,
    )


HOPPER = nvidia((9, 0))


def operand(dtype, *shape, strides=None):
    dense = tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return Operand(np.dtype(dtype), shape, dense if strides is None else strides)


class Quantized(NamedTuple):
    """What `quantize` would make of an array of this shape, on whichever device is planned for."""

    scheme: str  # such as "nf4", "fp8_e4m3 tensor", "fp8_e4m3 tile" or "int8 outliers"
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    dtype: np.dtype

    @property
    def T(self):
        return self._replace(axes=self.axes[::-1])

    @property
    def mT(self):
        return self._replace(axes=(*self.axes[:-2], *self.axes[:-3:-1]))

    def on(self, device):
        format, _, detail = self.scheme.partition(" ")
        scaling = detail if detail in ("tensor", "row", "block") else None
        coding = coding_for(format, scaling, (128, 128) if detail == "tile" else None, device)
        *batch, rows, columns = (1, *self.shape)
        geometry = Geometry.at_rest(coding, prod(batch), rows, columns, device)
        threshold = 6.0 if detail == "outliers" else None
        return Signature(geometry, self.shape, self.axes, self.dtype, threshold)


def quantized(scheme, *shape, dtype="bfloat16"):
    return Quantized(scheme, shape, tuple(range(len(shape))), np.dtype(dtype))


def posed(device, a, b=None, *, dtype=None, precision="auto", epilogue=None):
    """The problem and its table. A dtype in place of an operand is a 256 x 256 matrix."""
    a, b = (x if isinstance(x, tuple) else operand(x, 256, 256) for x in (a, b or a))
    if isinstance(a, Operand) and isinstance(b, Operand):
        return pose(a, b, dtype, precision)._replace(request=Request(epilogue)), None
    a, b = (x if isinstance(x, Operand) else x.on(device) for x in (a, b))
    pairing = pair(a, b, dtype, Request(epilogue), device)
    return pairing.problem, partial(table.answers, pairing)


def planned(device, a, b=None, *, winner=None, **options):
    problem, answers = posed(device, a, b, **options)
    return plan(problem, device, answers, winner)


def planned_layer(device, scheme, m=512, n=1024, k=1024, **options):
    """bfloat16 activations times quantized weights."""
    return planned(device, operand("bfloat16", m, k), quantized(scheme, n, k).T, **options)
