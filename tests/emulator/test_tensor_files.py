"""A file saved on a device of one FP8 encoding works on a device of the other."""

import warnings

import numpy as np
import pytest

import emulator
import gpuarray as ga
from conformance import file_layout
from conformance.data import FP8, every_value

from .support import WAVE32, WAVE64, noise, on, whole_numbers

# Each machine, and the type in which it multiplies e4m3.
MACHINES = {
    "fnuz": (WAVE64, "float8_e4m3fnuz"),
    "ocp": (emulator.SETUPS["emulator"], "float8_e4m3fn"),
    "amd ocp": (WAVE32, "float8_e4m3fn"),
}
SCALINGS = {
    "tensor": {"scaling": "tensor"},
    "row": {},
    "1x128": {"scaling": "block"},
    "128x128": {"block_size": (128, 128)},
}


@on()
def save(machine, folder):
    # Wide enough in range to use the largest codes and the subnormal ones.
    values = noise(24, 160).get() * np.exp2(np.linspace(-36, 0, 160, dtype=np.float32))
    arrays = {
        f"{format} {scaling}": ga.quantize(values, format, **options)
        for format in ("fp8_e4m3", "fp8_e5m2")
        for scaling, options in SCALINGS.items()
    }
    values[0, :3] = np.nan, np.inf, -np.inf
    for format in ("fp8_e4m3", "fp8_e5m2"):
        arrays[f"{format} not finite"] = ga.quantize(values, format).T
    raw = {dtype.name: ga.asarray(every_value(dtype).reshape(16, 16)) for dtype in FP8}
    for name, data in raw.items():
        arrays[f"every {name}"] = ga.QuantizedArray.from_fp8(data, 0.75, dtype=ga.float32)
    ga.save_tensors(f"{folder}/arrays.safetensors", arrays | raw)
    np.savez(f"{folder}/values.npz", **{name: q.dequantize().get() for name, q in arrays.items()})


@on()
def load(machine, own, folder):
    loaded = ga.load_tensors(f"{folder}/arrays.safetensors")
    with np.load(f"{folder}/values.npz") as file:
        expected = dict(file)
    for name, values in expected.items():
        np.testing.assert_array_equal(loaded[name].dequantize().get(), values, name)
    for dtype in FP8:
        raw = loaded[dtype.name].get()
        assert raw.dtype == dtype and raw.tobytes() == bytes(range(256))

    # These are exact in FP8 under their own scale, so the product's only error is its sum's.
    x = whole_numbers(16, 160)
    for name in (f"{format} {s}" for format in ("fp8_e4m3", "fp8_e5m2") for s in SCALINGS):
        with warnings.catch_warnings(action="ignore", category=ga.FallbackWarning):
            result = (x @ loaded[name].T).get()
        weights = expected[name].astype(np.float64).T
        assert (abs(result - x @ weights) <= 1e-3 * (abs(x) @ abs(weights))).all(), name

    plan = ga.explain(x, loaded["fp8_e4m3 tensor"].T)
    assert (str(plan.compute), plan.fallback) == (own, None), plan


@pytest.mark.parametrize(
    ("source", "target"), [("fnuz", "ocp"), ("ocp", "fnuz"), ("fnuz", "amd ocp")]
)
def test_a_file_works_under_the_other_encoding(tmp_path, source, target):
    save(machine=MACHINES[source][0], folder=str(tmp_path))
    tensors, _ = file_layout.read(tmp_path / "arrays.safetensors")
    for scaling in SCALINGS:
        assert tensors[f"fp8_e4m3 {scaling}:codes"].dtype == ga.float8_e4m3fn
        assert tensors[f"fp8_e5m2 {scaling}:codes"].dtype == ga.float8_e5m2
    machine, own = MACHINES[target]
    load(machine=machine, own=own, folder=str(tmp_path))
