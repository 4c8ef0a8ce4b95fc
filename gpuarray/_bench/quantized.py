"""The `quantized` suite: each scaling's product, quantizing, an epilogue, and errors."""

from collections.abc import Sequence

from gpuarray._bench.data import HostData, dtype_named
from gpuarray._bench.libraries import Ours
from gpuarray._bench.markdown import Table, figure
from gpuarray._bench.operands import Operand
from gpuarray._bench.peers import Torch
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.schemes import BLOCK, FP4, INT8, NF4, ROW, SCHEMES, SQUARE, TENSOR
from gpuarray._bench.timing import Pace
from gpuarray._bench.trials import Entry, check_only, compare, release
from gpuarray._bench.works import Copy, GeluLayer, Linear, Quantize

# The first is what the others are compared with.
_PAIRS = ((TENSOR, TENSOR), (ROW, ROW), (BLOCK, BLOCK), (BLOCK, SQUARE), (INT8, INT8))
_QUANTIZED = (TENSOR, ROW, BLOCK, SQUARE, INT8, NF4, FP4)
_QUANTIZED_TRANSPOSED = (ROW, BLOCK)
# Errors are taken on whole results of this many rows, which settles them to half a percent.
_ERROR_ROWS = 256

_TEXT_WIDTHS = {
    "Size": 18,
    "Type": 8,
    "Input": 5,
    "Operands": 34,
    "Format": 16,
    "Route": 24,
    "Speed-up": 12,
}


def run_quantized(
    side: int, data: HostData, ours: Ours, torch: Torch | None, pace: Pace
) -> list[Result]:
    """Measure and print each table."""
    peers = [torch] if torch else []
    print("\n## Quantized")
    outcomes = _products(side, data, ours, pace)
    # Moving memory draws too little power for the clock to need long batches.
    outcomes += _quantizing(side, data, ours, pace.shorter())
    outcomes += _gelu_layers(side, data, ours, peers, pace)
    outcomes += _errors(side, data, ours)
    release([ours, *peers])
    return [Result(None, outcome, []) for outcome in outcomes]


def _products(side: int, data: HostData, ours: Ours, pace: Pace) -> list[Outcome]:
    columns = ("Operands", "Time", "TFLOP/s", "Error", "Route", "Of tensor")
    table = _table(f"q @ p.T at {side}^3, operands ready, bfloat16 result", columns)
    x, w = (Operand(data, (side, side), "bfloat16", position) for position in range(2))
    outcomes = compare([(ours, Linear(x, w, *pair)) for pair in _PAIRS], pace)
    for (left, right), outcome in zip(_PAIRS, outcomes, strict=True):
        cells = _product_cells(table, outcome, 2 * side**3)
        cells["Operands"] = str(left) if left == right else f"{left} by {right.scales}"
        if outcome.seconds and outcomes[0].seconds:
            cells["Of tensor"] = f"{outcomes[0].seconds / outcome.seconds:.2f}x"
        table.print_row(cells)
    table.remark("Of tensor is the speed beside the first row's, timed in turns with it")
    table.remark("An FP8 block is 1x128")
    table.close()
    return outcomes


def _quantizing(side: int, data: HostData, ours: Ours, pace: Pace) -> list[Outcome]:
    columns = ("Type", "Input", "Format", "Time", "GB/s", "Of copy")
    table = _table(f"quantize, {side} x {side}", columns)
    outcomes: list[Outcome] = []
    for dtype in ("bfloat16", "float32"):
        x = Operand(data, (side, side), dtype)
        works = [Quantize(x, scheme) for scheme in _QUANTIZED]
        works += [Quantize(x, scheme, transposed=True) for scheme in _QUANTIZED_TRANSPOSED]
        names = [("a", "(copy)"), *(("a.T" if w.transposed else "a", str(w.scheme)) for w in works)]
        found = compare([(ours, work) for work in (Copy(x), *works)], pace)
        read = side * side * dtype_named(dtype).itemsize
        rates = [o.seconds and (read + o.result_bytes) / o.seconds for o in found]
        for (layout, name), outcome, rate in zip(names, found, rates, strict=True):
            cells = {"Type": dtype, "Input": layout, "Format": name, "Time": table.time(outcome)}
            if rate:
                cells["GB/s"] = figure(rate / 1e9)
            if rate and rates[0]:
                cells["Of copy"] = f"{rate / rates[0]:.0%}"
            table.print_row(cells)
        outcomes += found
    table.remark("GB/s counts the input read once and the result's bytes written")
    table.remark("Of copy is that over the GB/s of `a.copy()`, timed in turns with it")
    table.close()
    return outcomes


def _gelu_layers(
    side: int, data: HostData, ours: Ours, peers: Sequence[Torch], pace: Pace
) -> list[Outcome]:
    columns = ["Size", "Time", "TFLOP/s", "Error", *(["torch", "Speed-up"] if peers else [])]
    table = _table('gemm(x, w.T, bias=bias, activation="gelu") in bfloat16', columns)
    half, eighth = max(1, side // 2), max(1, side // 8)
    outcomes = []
    for m, n, k in ((half, half, half), (side, side, eighth)):
        # Sums of about 1, or the check could not see the bias, nor tell gelu from relu.
        w = Operand(data, (n, k), "bfloat16", 1, scale=k**-0.5)
        work = GeluLayer(Operand(data, (m, k), "bfloat16"), w, Operand(data, (n,), "bfloat16", 2))
        entries: list[Entry] = [(ours, work), *((peer, work) for peer in peers)]
        outcome, *others = compare(entries, pace)
        cells = _product_cells(table, outcome, 2 * m * n * k)
        cells["Size"] = f"{m}^3" if m == k else f"{m} x {n} x {k}"
        cells |= {other.library: table.time(other) for other in others}
        if speedup := Result(None, outcome, others).speedup():
            cells["Speed-up"] = f"{speedup[0]:.2f}x {speedup[1]}"
        table.print_row(cells)
        outcomes.append(outcome)
    if peers:
        table.remark("torch does addmm, then gelu in the same tanh form")
    table.close()
    return outcomes


def _errors(side: int, data: HostData, ours: Ours) -> list[Outcome]:
    shape = rows, _ = min(side, _ERROR_ROWS), side
    columns = ("Format", "Bytes a value", "Round trip", "x @ q.T")
    table = _table(f"Error in norm on normal float32 data, {rows} x {side}", columns)
    x, w = (Operand(data, shape, "float32", position, whole=True) for position in range(2))
    outcomes = []
    for scheme in SCHEMES:
        round_trip = check_only(ours, Quantize(w, scheme))
        product = check_only(ours, Linear(x, w, None, scheme))
        cells = {"Format": str(scheme)}
        for column, outcome in (("Round trip", round_trip), ("x @ q.T", product)):
            error = table.time(outcome) if outcome.error is None else f"{outcome.error:.4f}"
            cells[column] = error + table.fallback_mark(outcome)
        if round_trip.status == "ok":
            cells["Bytes a value"] = f"{round_trip.result_bytes / (rows * side):.3f}"
        table.print_row(cells)
        outcomes += [round_trip, product]
    table.remark("x is quantized too: to fp8_e4m3 beside FP8, and to int8 beside int8")
    table.close()
    return outcomes


def _table(title: str, columns: Sequence[str]) -> Table:
    return Table(f"### {title}", columns, _TEXT_WIDTHS)


def _product_cells(table: Table, outcome: Outcome, flops: int) -> dict[str, str]:
    cells = {"Time": table.time(outcome), "Route": outcome.route or "-"}
    cells["Route" if "Route" in table.columns else "Time"] += table.fallback_mark(outcome)
    if outcome.error is not None:
        cells["Error"] = f"{outcome.error:.1e}"
    if outcome.seconds is not None:
        cells["TFLOP/s"] = figure(flops / outcome.seconds / 1e12)
    return cells
