"""Runs one product of every kind that has a gate, and says how each went."""

import warnings

import numpy as np

import emulator
import gpuarray as ga

from .support import PRODUCTS, named

# Name: the gate that it needs, the operands' type and the precision mode.
CASES = {
    "float16 arrays": ("FP16", "float16", "native"),
    "bfloat16 arrays": ("BF16", "bfloat16", "native"),
    "FP8 arrays": ("FP8", "float8_e4m3fn", "native"),
    "tf32 mode": ("TF32", "float32", "tf32"),
    "fp16 mode": ("FP16", "float32", "fp16"),
    "bf16 mode": ("BF16", "float32", "bf16"),
    "fp8 mode": ("FP8", "float32", "fp8"),
    "fp8 mode on bfloat16": ("FP8", "bfloat16", "fp8"),
    "fp16 mode on float64": ("FP16", "float64", "fp16"),
    "float32 arrays": (None, "float32", "native"),
}


def survey():
    """Plain data, so that another process can print it as JSON."""
    rng = np.random.default_rng(0)
    left, right = 3 * rng.standard_normal((2, 9, 40)), rng.standard_normal((2, 40, 16)) / 5
    outcomes = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for name, (_, dtype, precision) in CASES.items():
            a, b = ga.asarray(left.astype(dtype)), ga.asarray(right.astype(dtype))
            with emulator.recording() as calls:
                result = ga.matmul(a, b, precision=precision)
            outcomes[name] = {
                "calls": [[call.a_type, call.compute] for call in named(calls, PRODUCTS)],
                "fallback": ga.explain(a, b, precision=precision).fallback,
                "dtype": str(result.dtype),
                "values": result.get().astype(np.float64).tolist(),
            }
    messages = [f"{warning.category.__name__}: {warning.message}" for warning in caught]
    return {"outcomes": outcomes, "warnings": messages}
