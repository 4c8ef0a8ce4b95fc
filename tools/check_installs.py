"""Installs the last commit in each way that a user might, and runs the README's example on it.

    python tools/check_installs.py python3.11 python3.12 python3.13

Each install gets a new virtual environment, and is run from a folder far from the source.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WAYS = ("sdist", "wheel", "git")
BUILD_ONLY = (".pyx", ".pxd")

EMULATING = """
import sys
sys.path.append({tests!r})
import emulator
emulator.install()
"""
VERIFYING = """
import sys
from pathlib import Path

import numpy as np

import gpuarray as ga

site = Path(ga.__file__).parents[1]
assert site.is_relative_to(sys.prefix), f"gpuarray came from {{site}}"
missing = [name for name in {files!r} if not (site / name).is_file()]
assert not missing, f"not installed: {{missing}}"
assert str(ga.default_device()) == {device!r}, ga.default_device()
host = np.arange(64, dtype="float32").reshape(8, 8)
np.testing.assert_array_equal((ga.asarray(host) @ host + 1).get(), host @ host + 1)
"""


def run(*command: str | Path, cwd: Path, **settings: str) -> str:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name == "GPUARRAY_EMULATOR_CACHE" or not name.startswith(("GPUARRAY_", "PYTHON"))
    }
    return subprocess.check_output(
        command, cwd=cwd, env=inherited | settings, stderr=subprocess.STDOUT, text=True
    )


def pip(venv: Path, *arguments: str | Path) -> None:
    # What is checked is the packaging, so the compiler need not optimize.
    quick = {"CXXFLAGS": "-O0"} | ({"CXX": "ccache g++"} if shutil.which("ccache") else {})
    run(venv / "bin/pip", *arguments, cwd=venv, **quick)


def make_sdist(source: Path, scratch: Path) -> Path:
    venv = scratch / "builder"
    run(sys.executable, "-m", "venv", venv, cwd=scratch)
    pip(venv, "install", "build")
    run(venv / "bin/python", "-m", "build", "--sdist", "--outdir", scratch, cwd=source)
    return next(scratch.glob("gpuarray-*.tar.gz"))


def install(venv: Path, way: str, source: Path, sdist: Path) -> None:
    if way == "wheel":
        pip(venv, "wheel", "--no-deps", "--wheel-dir", venv, source)
        pip(venv, "install", *venv.glob("gpuarray-*.whl"))
    else:
        pip(venv, "install", sdist if way == "sdist" else f"git+{source.as_uri()}")


def try_out(venv: Path, source: Path) -> None:
    """The emulator compiles kernels, which shows that their sources were installed."""
    example = re.findall(r"^```python\n(.*?)^```", (source / "README.md").read_text(), re.S | re.M)
    tracked = run("git", "ls-files", "gpuarray", cwd=source).splitlines()
    files = [name for name in tracked if not name.endswith(BUILD_ONLY)]
    emulating = EMULATING.format(tests=str(source / "tests"))
    with tempfile.TemporaryDirectory() as folder:
        for device, start in (("cpu", ""), ("cuda:0", emulating)):
            script = start + example[0] + VERIFYING.format(files=files, device=device)
            (path := Path(folder, "example.py")).write_text(script)
            settings = {"GPUARRAY_DEVICE": device, "GPUARRAY_CACHE_DIR": folder}
            run(venv / "bin/python", path, cwd=path.parent, **settings)
        line = "bench --shapes 8x8x8 --dtypes float32 --quick --peers numpy --json run.json"
        run(venv / "bin/gpuarray", *line.split(), cwd=Path(folder))
        recorded = json.loads(Path(folder, "run.json").read_text())["commit"]
    if recorded != run("git", "rev-parse", "HEAD", cwd=source).strip():
        raise subprocess.CalledProcessError(1, line, f"the benchmark gave the commit {recorded}")


def main(pythons: list[str]) -> int:
    if absent := [python for python in pythons if not shutil.which(python)]:
        sys.exit(f"Not found: {', '.join(absent)}. Name others, as in PYTHONS=/usr/bin/python3.12")
    failed = False
    with tempfile.TemporaryDirectory(prefix="gpuarray-installs-") as folder:
        scratch, source = Path(folder), Path(folder, "source")
        run("git", "clone", ROOT, source, cwd=scratch)
        sdist = make_sdist(source, scratch)
        for number, python in enumerate(pythons):
            for way in WAYS:
                venv = scratch / f"{number}-{way}"
                try:
                    run("git", "clean", "-dfx", cwd=source)
                    run(python, "-m", "venv", venv, cwd=Path.cwd())
                    install(venv, way, source, sdist)
                    try_out(venv, source)
                    outcome = "ok"
                except subprocess.CalledProcessError as error:
                    outcome, failed = f"FAILED\n{error.output}", True
                print(f"{python}, {way}: {outcome}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
