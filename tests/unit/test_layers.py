"""Imports point down the layers, and only backends know a vendor."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from gpuarray._routines.on_demand import FAMILIES

PACKAGE = Path(__file__).parents[2] / "gpuarray"
BACKENDS = {"_cuda", "_hip", "_cpu"}
# From the top down. Names in one set may not import each other.
LAYERS = [
    {"__main__"},
    {"_bench", "dask"},
    {"__init__"},
    {"random"},
    {"memory", "linalg", "fft", "lib", "_out_of_core"},
    {"_routines", "_graph"},
    {"_quant"},
    {"_gemm"},
    {"_core"},
    {"_devices"},
    {"_external"},
    BACKENDS,
    {"_gpu"},
    {"_kernels"},
    {"_runtime", "backend"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
SOURCES = sorted(p for p in PACKAGE.rglob("*") if p.suffix in (".py", ".pyx", ".pxd", ".cuh"))
VENDOR_WORDS = re.compile(
    r"cuda(?!_array_interface__)|cublas|nvrtc|nvidia|\bhip(\b|blas|rtc)|rocm|\bamd\b", re.I
)


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported_layers(text):
    found = set(re.findall(r"^\s*(?:from|c?import) gpuarray\.(\w+)", text, re.M))
    for names in re.findall(r"^\s*from gpuarray import (.*)", text, re.M):
        found |= {name if name in DEPTH else "__init__" for name in re.findall(r"\w+", names)}
    return found | ({"__init__"} if re.search(r"^import gpuarray( |$)", text, re.M) else set())


def test_the_scan_sees_each_kind_of_import():
    text = "from gpuarray._core.x cimport y\n    from gpuarray import memory\nimport gpuarray as ga"
    assert imported_layers(text) == {"_core", "memory", "__init__"}


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_point_down(path):
    own = layer_of(path)
    others = imported_layers(path.read_text()) - {own}
    assert [name for name in others if DEPTH[name] <= DEPTH[own]] == []
    assert own == "_devices" or others & BACKENDS <= {"_cpu" if own == "_external" else None}


def test_no_code_outside_the_backends_names_a_vendor():
    # Discovery has to name the backends, and the benchmark its peers' devices.
    allowed = BACKENDS | {"_devices", "_bench"}
    naming = [
        p for p in SOURCES if layer_of(p) not in allowed and VENDOR_WORDS.search(p.read_text())
    ]
    assert naming == []


def test_importing_loads_no_backend():
    script = "import sys, gpuarray; print([m for m in sys.modules if m.split('.')[1:2] == [%r]])"
    for backend in BACKENDS:
        output = subprocess.check_output([sys.executable, "-c", script % backend], text=True)
        assert output == "[]\n"


def test_importing_leaves_the_larger_families_for_later():
    script = "import sys, gpuarray; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "gpuarray._routines.ufuncs" in loaded
    assert [name for name in FAMILIES if f"gpuarray._routines.{name}" in loaded] == []
