"""Builds the Cython extensions. GPUARRAY_BACKENDS names the GPU stubs to compile."""

import os
import runpy
import shlex
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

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


def stamp_commit(tree: str) -> None:
    """So that the benchmark of an installed copy can say which commit it timed."""
    source = runpy.run_path("gpuarray/_runtime/commit.py")
    stamp = Path(tree, "gpuarray", source["STAMP"])
    text = source["commit"](Path("gpuarray").resolve()) or ""
    stamp.unlink(missing_ok=True)  # it may be a hard link to the source's
    stamp.write_text(text)


class StampedBuild(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            stamp_commit(self.build_lib)


class StampedSdist(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        stamp_commit(base_dir)


setup(
    cmdclass={"build_py": StampedBuild, "sdist": StampedSdist},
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
