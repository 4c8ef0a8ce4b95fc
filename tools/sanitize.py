"""Runs test suites on extensions built with AddressSanitizer.

    python tools/sanitize.py 'tests/unit --device cpu' 'tests/emulator --device emulator'

Each argument is a command line for pytest. The work is done in a copy of the tree, so the
ordinary build is left alone.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build" / "asan"
REPORTS = COPY / "reports"

# An object on one of Cython's free lists is never freed, which would hide its use afterwards.
FLAGS = "-fsanitize=address -fno-omit-frame-pointer -g -O1 -DCYTHON_USE_FREELISTS=0"
OPTIONS = {
    "detect_leaks": 0,  # Python leaves much unfreed at exit
    "allocator_may_return_null": 1,  # tests ask for more memory than there is
    "log_path": REPORTS / "report",  # so that one from a test's own process is seen too
}

PLANT = Path("gpuarray/_core/planted.pyx")
OVERRUN = """
def overrun(bytearray data):
    cdef char* first = data
    return first[len(data) + 1]
"""


def copy_tree() -> None:
    """Times are kept, so that only what has changed is built again."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    for old in [path for path in COPY.rglob("*") if path.is_file()]:
        if not old.is_relative_to(COPY / "build"):
            old.unlink()
    for name in names:
        if (ROOT / name).is_file():
            (COPY / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, COPY / name)


def build() -> None:
    (COPY / PLANT).write_text(OVERRUN)
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    subprocess.run(command, cwd=COPY, env=os.environ | {"CXXFLAGS": FLAGS}, check=True)
    (COPY / PLANT).unlink()


def runtime(name: str) -> str:
    return subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()


def run(*arguments: str) -> tuple[int, list[str]]:
    """Python's exit status with these arguments, and the sanitizer's reports of faults."""
    settings = {
        # The sanitizer looks for the C++ library once, as it starts.
        "LD_PRELOAD": f"{runtime('libasan.so')} {runtime('libstdc++.so')}",
        "ASAN_OPTIONS": ":".join(f"{name}='{value}'" for name, value in OPTIONS.items()),
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(COPY),
    }
    shutil.rmtree(REPORTS, ignore_errors=True)
    REPORTS.mkdir()
    done = subprocess.run([sys.executable, *arguments], cwd=COPY, env=os.environ | settings)
    logs = [path.read_text() for path in sorted(REPORTS.iterdir())]
    return done.returncode, [log for log in logs if "ERROR: AddressSanitizer" in log]


def main(suites: list[str]) -> int:
    copy_tree()
    build()
    _, reports = run("-c", "from gpuarray._core.planted import overrun; overrun(bytearray(8))")
    if not any("heap-buffer-overflow" in report and "planted" in report for report in reports):
        sys.exit("The sanitizer missed a planted overrun, so its silence would prove nothing.")
    print("The sanitizer caught a planted overrun.", flush=True)

    failed = False
    for suite in suites:
        status, reports = run("-m", "pytest", "-q", *shlex.split(suite))
        print(*reports, f"{suite}: {len(reports)} reports", sep="\n", flush=True)
        failed |= bool(status or reports)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
