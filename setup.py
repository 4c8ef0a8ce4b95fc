"""Builds the Cython extensions. GPUARRAY_BACKENDS names the GPU stubs to compile."""

import os
import shlex
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

GPU_BACKENDS = ("cuda", "hip")


def chosen_backends() -> list[str]:
    setting = os.environ.get("GPUARRAY_BACKENDS")
    if setting is None:
        return list(GPU_BACKENDS)
    names = setting.lower().replace(",", " ").split()
    for name in names:
        if name not in (*GPU_BACKENDS, "cpu"):
            raise SystemExit(
                f"GPUARRAY_BACKENDS: unknown backend {name!r}. Valid names, separated by commas: "
                f"{', '.join(GPU_BACKENDS)}, cpu (always built; name it alone for no GPU stubs)."
            )
    return [name for name in GPU_BACKENDS if name in names]


def extensions() -> list[Extension]:
    backends = chosen_backends()
    layers = ["runtime", "core", "graph", *(["gpu", *backends] if backends else [])]
    # These follow Python's own flags, so the builder's are repeated to have the last word.
    flags = ["-O2", "-g0", *shlex.split(os.environ.get("CXXFLAGS", "")), "-std=c++17"]
    return [
        Extension(
            ".".join(source.with_suffix("").parts),
            [str(source)],
            language="c++",
            libraries=["dl"],  # apart from the C library before glibc 2.34
            extra_compile_args=flags,
        )
        for layer in layers
        for source in sorted(Path("gpuarray", f"_{layer}").glob("*.pyx"))
    ]


setup(
    ext_modules=cythonize(
        extensions(),
        build_dir="build/cython",
        nthreads=min(os.cpu_count() or 1, 8),
        compiler_directives={"language_level": 3, "auto_pickle": False},
    ),
    options={
        # A folder for each choice, so that stubs left by another build never enter a wheel.
        "build": {"build_base": "-".join(["build/cpu", *chosen_backends()])},
        "build_ext": {"parallel": os.cpu_count()},
    },
)
