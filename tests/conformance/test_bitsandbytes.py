"""NF4 against bitsandbytes on a CPU, where that is installed.

Its blocks run across rows and ours do not, so rows here are whole blocks, or there is only one.
"""

import warnings

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .quantized import BLOCK_SIZES, around_every_tie, sample

with warnings.catch_warnings(action="ignore"):
    bitsandbytes = pytest.importorskip("bitsandbytes.functional")
    torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore:::torch", "ignore:::bitsandbytes")

DTYPES = ["float32", "float16", "bfloat16"]


def check(host, size):
    tensor = torch.from_numpy(host.astype("float32")).to(getattr(torch, host.dtype.name))
    packed, state = bitsandbytes.quantize_4bit(tensor, blocksize=size, quant_type="nf4")
    theirs = bitsandbytes.dequantize_4bit(packed, state).float().numpy().reshape(host.shape)
    assert_equal(ga.quantize(host, "nf4", block_size=size).dequantize(), theirs.astype(host.dtype))


@pytest.mark.parametrize("size", BLOCK_SIZES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_block_size(dtype, size, rng):
    host = sample(rng, (8, 8192))
    host[1] = 0
    host[2] *= 1e-5  # subnormal in float16
    host[3] *= 1e3
    check(host.astype(dtype), size)


@pytest.mark.parametrize("length", [1, 63, 200, 201])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_partial_last_block(dtype, length, rng):
    check(sample(rng, (length,), dtype), 64)


def test_values_at_and_beside_every_boundary(rng):
    # Under scales that are not powers of two, dividing by them would give other codes.
    row = np.resize(around_every_tie("nf4"), 64)
    scales = np.float32([1, 1e-30, 1e30, 3e38, *np.exp2(rng.uniform(-8, 8, 200))])
    check(scales[:, None] * row, 64)
