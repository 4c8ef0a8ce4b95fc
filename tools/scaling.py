"""Print how the time and the memory of many operations grow with ten times the elements.

It runs on the default device. The status is 1 if either outgrows its due by more than half: for
time that is the work's growth, and for memory the elements'. A usual size that fits in the device's
cache can be flagged without any fault.
"""

import argparse
import sys
from pathlib import Path
from time import perf_counter

import gpuarray as ga

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from unit.workloads import USUAL, WORKLOADS, Operands

MARGIN = 1.5
SLIGHT_BYTES = 1 << 20  # less is taken for as much, so that tiny peaks are not compared
BATCH_SECONDS = 0.02


def measure(expression: str, elements: int) -> tuple[int, float, int]:
    """The elements that it had, its best seconds, and its peak bytes."""
    operands = Operands(elements)
    peak, code = operands.peak_of(expression), compile(expression, expression, "eval")

    def seconds_a_call(calls: int) -> float:
        ga.synchronize()
        start = perf_counter()
        for _ in range(calls):
            operands.compute(code)
        ga.synchronize()
        return (perf_counter() - start) / calls

    calls = max(int(BATCH_SECONDS / seconds_a_call(1)), 1)
    return operands["n"], min(seconds_a_call(calls) for _ in range(3)), peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=USUAL, help="the usual size")
    parser.add_argument("--only", default="", help="text that an expression must contain")
    options = parser.parse_args()
    if options.elements < 4096:
        parser.error("--elements must be at least 4096")
    print(f"{ga.default_device()}: about {options.elements:,} elements, then ten times as many\n")
    print("| Operation | ms | Work grew | Time grew | Peak MiB | Peak grew | Outgrown |")
    print("|---|--:|--:|--:|--:|--:|---|")
    status = 0
    for expression, work in WORKLOADS.items():
        if options.only not in expression:
            continue
        ga.memory.release()
        try:
            n, seconds, peak = measure(expression, options.elements)
            more, later, higher = measure(expression, 10 * options.elements)
        except ga.OutOfMemoryError:
            print(f"| `{expression}` | | | | | | not run: too large for the device |")
            continue
        due, time = work(more) / work(n), later / seconds
        memory = max(higher, SLIGHT_BYTES) / max(peak, SLIGHT_BYTES)
        excess = ["time"] * (time > MARGIN * due) + ["memory"] * (memory > MARGIN * more / n)
        status |= bool(excess)
        cells = f"{seconds * 1e3:.3f} | {due:.1f} | {time:.1f} | {peak / 2**20:.1f} | {memory:.1f}"
        print(f"| `{expression}` | {cells} | {', '.join(excess)} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
