"""The `quantized` suite: each scaling's product, quantizing, an epilogue, and errors."""

from collections.abc import Sequence

from gpuarray._bench.measuring.results import Label, Result
from gpuarray._bench.measuring.schemes import BLOCK, FP4, INT8, NF4, ROW, SCHEMES, SQUARE, TENSOR
from gpuarray._bench.measuring.trials import check_only, compare
from gpuarray._bench.reports.markdown import Table, error_text, figure
from gpuarray._bench.runs import Run
from gpuarray._bench.suites.quantized.operands import Operand
from gpuarray._bench.suites.quantized.works import Copy, GeluLayer, Linear, Quantize

# The first is what the others are compared with.
_PAIRS = ((TENSOR, TENSOR), (ROW, ROW), (BLOCK, BLOCK), (BLOCK, SQUARE), (INT8, INT8))
_QUANTIZED_DTYPES = ("bfloat16", "float32")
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


def run_quantized(run: Run) -> None:
    print("\n## Quantized")
    run.begin("quantized", 1 + len(_QUANTIZED_DTYPES) + 2 + len(SCHEMES))
    for print_table in (_products, _quantizing, _gelu_layers, _errors):
        print_table(run, run.settings.side)
        run.release()


def _products(run: Run, side: int) -> None:
    columns = ("Operands", "Time", "TFLOP/s", "Error", "Route", "Of tensor")
    table = _table(f"q @ p.T at {side}^3, operands ready, bfloat16 result", columns)
    x, w = (Operand(run.data, (side, side), "bfloat16", position) for position in range(2))
    works = [Linear(x, w, *pair) for pair in _PAIRS]
    with run.progress.step("q @ p.T"):
        outcomes = compare([(run.ours, work.trial) for work in works], run.settings.pace)
    for (left, right), work, outcome in zip(_PAIRS, works, outcomes, strict=True):
        name = str(left) if left == right else f"{left} by {right.scales}"
        cells = _product_cells(table, run.keep(Result(work.label(name), outcome, []), "q @ p.T"))
        if outcome.seconds and outcomes[0].seconds:
            cells["Of tensor"] = f"{outcomes[0].seconds / outcome.seconds:.2f}x"
        table.print_row(cells | {"Operands": name})
    table.remark("Of tensor is the speed beside the first row's, timed in turns with it")
    table.remark("An FP8 block is 1x128")
    table.close()


def _quantizing(run: Run, side: int) -> None:
    columns, size = ("Type", "Input", "Format", "Time", "GB/s", "Of copy"), f"{side} x {side}"
    table = _table(f"quantize, {size}", columns)
    for dtype in _QUANTIZED_DTYPES:
        x = Operand(run.data, (side, side), dtype)
        works = [Quantize(x, scheme) for scheme in _QUANTIZED]
        works += [Quantize(x, scheme, transposed=True) for scheme in _QUANTIZED_TRANSPOSED]
        names = [("a", "(copy)"), *(("a.T" if w.transposed else "a", str(w.scheme)) for w in works)]
        entries = [(run.ours, work.trial) for work in (Copy(x), *works)]
        with run.progress.step(f"quantize, {dtype}"):
            # Moving memory draws too little power for the clock to need long batches.
            found = compare(entries, run.settings.pace.shorter())
        rates = [o.seconds and (x.nbytes() + o.result_bytes) / o.seconds for o in found]
        for (layout, name), outcome, rate in zip(names, found, rates, strict=True):
            nbytes = x.nbytes() + outcome.result_bytes
            label = Label(f"{layout} to {name}", size, dtype, nbytes=nbytes)
            run.keep(Result(label, outcome, []), "quantize")
            cells = {"Type": dtype, "Input": layout, "Format": name, "Time": table.time(outcome)}
            if rate:
                cells["GB/s"] = figure(rate / 1e9)
            if rate and rates[0]:
                cells["Of copy"] = f"{rate / rates[0]:.0%}"
            table.print_row(cells)
    table.remark("GB/s counts the input read once and the result's bytes written")
    table.remark("Of copy is that over the GB/s of `a.copy()`, timed in turns with it")
    table.close()


def _gelu_layers(run: Run, side: int) -> None:
    data, peers = run.data, run.quantizing_peers
    columns = ["Size", "Time", "TFLOP/s", "Error", *(["torch", "Speed-up"] if peers else [])]
    table = _table('gemm(x, w.T, bias=bias, activation="gelu") in bfloat16', columns)
    half, eighth = max(1, side // 2), max(1, side // 8)
    for m, n, k in ((half, half, half), (side, side, eighth)):
        # Sums of about 1, or the check could not see the bias, nor tell gelu from relu.
        w = Operand(data, (n, k), "bfloat16", 1, scale=k**-0.5)
        work = GeluLayer(Operand(data, (m, k), "bfloat16"), w, Operand(data, (n,), "bfloat16", 2))
        label = work.label("gelu(x @ w.T + bias)")
        with run.progress.step(label):
            ours, *others = compare(
                [(x, work.trial) for x in (run.ours, *peers)], run.settings.pace
            )
        table.print_row(_product_cells(table, run.keep(Result(label, ours, others), "gemm")))
    if peers:
        table.remark("torch does addmm, then gelu in the same tanh form")
    table.close()


def _errors(run: Run, side: int) -> None:
    shape = rows, _ = min(side, _ERROR_ROWS), side
    columns, size = ("Format", "Bytes a value", "Round trip", "x @ q.T"), f"{rows} x {side}"
    table = _table(f"Error in norm on normal float32 data, {size}", columns)
    x, w = (Operand(run.data, shape, "float32", position, whole=True) for position in range(2))
    for scheme in SCHEMES:
        with run.progress.step(f"error of {scheme}"):
            round_trip = check_only(run.ours, Quantize(w, scheme).trial)
            product = check_only(run.ours, Linear(x, w, None, scheme).trial)
        cells = {"Format": str(scheme)}
        for column, outcome in (("Round trip", round_trip), ("x @ q.T", product)):
            run.keep(Result(Label(str(scheme), size, "float32"), outcome, []), column)
            error = table.time(outcome) if outcome.error is None else f"{outcome.error:.4f}"
            cells[column] = error + table.fallback_mark(outcome)
        if round_trip.status == "ok":
            cells["Bytes a value"] = f"{round_trip.result_bytes / (rows * side):.3f}"
        table.print_row(cells)
    table.remark("x is quantized too: to fp8_e4m3 beside FP8, and to int8 beside int8")
    table.close()


def _table(title: str, columns: Sequence[str]) -> Table:
    return Table(f"### {title}", columns, _TEXT_WIDTHS)


def _product_cells(table: Table, result: Result) -> dict[str, str]:
    ours = result.ours
    cells = {"Size": result.label.size, "Route": ours.route or "-", "Error": error_text(ours)}
    cells |= table.times(result)
    cells["Route" if "Route" in table.columns else "Time"] += table.fallback_mark(ours)
    if ours.seconds is not None:
        cells["TFLOP/s"] = figure(result.label.flops / ours.seconds / 1e12)
    return cells
