"""The `llama` suite's tables: a row for each shape of weights, and a column for each m."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from gpuarray._bench.measuring.results import Result
from gpuarray._bench.measuring.schemes import NF4, ROW, TENSOR, Scheme
from gpuarray._bench.reports.markdown import Table
from gpuarray._bench.suites.quantized.projections import Projection

# Up to here row scales cost less after a tensor-scaled product than in the vendor's row kernel.
_FEW_ROWS = 32


@dataclass(frozen=True)
class Kind:
    """What one table measures. If `ready`, the activations too are quantized beforehand."""

    scheme: Scheme
    ready: bool

    @property
    def name(self) -> str:
        return f"{self.scheme}, {'operands' if self.ready else 'weights'} ready"


KINDS = (
    Kind(TENSOR, ready=True),
    Kind(ROW, ready=True),
    Kind(TENSOR, ready=False),
    Kind(ROW, ready=False),
    Kind(NF4, ready=False),
)
Cells = dict[tuple[Projection, int], Result]  # by weights and m


def print_heading(divisor: int, *, with_torch: bool) -> None:
    print("\n## Llama\n")
    print("- m rows by the projections of Llama 3, with bfloat16 results.")
    if divisor != 1:
        print(f"- Each side of the weights is 1/{divisor} of the model's.")
    print("- A cell is the speed-up, then gpuarray's time. Every library's time includes its `.T`.")
    if not with_torch:
        print("- torch, the only peer here, is not in this run, so FP8 cells have only the time.")
    print("- The tables follow when every shape has been measured.", flush=True)


def print_tables(tables: Mapping[Kind, Cells]) -> None:
    for kind, cells in tables.items():
        if cells:
            _print_table(kind, cells)


def _print_table(kind: Kind, cells: Cells) -> None:
    rows = dict.fromkeys(m for _, m in cells)
    projections = dict.fromkeys(projection for projection, _ in cells)
    columns = ["Weights", "n x k", *(f"m={m}" for m in rows)]
    table = Table(f"### {_title(kind)}", columns, {"Weights": 11, "n x k": 12}, figure_width=15)
    for p in projections:
        names = {"Weights": f"{p.model} {p.name}", "n x k": f"{p.n} x {p.k}"}
        table.print_row(names | {f"m={m}": _cell(table, cells[p, m]) for m in rows})
    for model in dict.fromkeys(projection.model for projection in projections):
        own = {key: result for key, result in cells.items() if key[0].model == model}
        _summarize(table, model, own)
        if kind.scheme == ROW:
            few = {key: result for key, result in own.items() if key[1] <= _FEW_ROWS}
            _summarize(table, f"{model}, m <= {_FEW_ROWS}", few)
    table.close()


def _title(kind: Kind) -> str:
    if kind.scheme == NF4:
        return "NF4 weights, beside the faster of torch's bfloat16 and gpuarray's"
    scales = f"{kind.scheme.scales} scales"
    if kind.ready:
        return f"FP8 operands ready, {scales}, beside torch._scaled_mm"
    return f"bfloat16 by FP8 weights, {scales}, quantizing included, beside torch's bfloat16"


def _cell(table: Table, result: Result) -> str:
    text = table.time(result.ours)
    if speedup := result.speedup():
        text = f"{speedup[0]:.2f}x ({text})"
    text += table.fallback_mark(result.ours)
    if result.ours.status == "ok":
        for peer in result.peers:
            if peer.status != "ok":
                text += table.footnote(f"{peer.library} ({peer.status}): {peer.reason}")
            elif peer.fallback is not None:
                text += table.footnote(f"{peer.library} took a fallback: {peer.fallback}")
    return text


def _summarize(table: Table, what: str, cells: Cells) -> None:
    ratios = {key: speedup[0] for key, result in cells.items() if (speedup := result.speedup())}
    if not ratios:
        return
    projection, m = worst = min(ratios, key=ratios.__getitem__)
    text = (
        f"{what}: minimum {ratios[worst]:.2f}x ({projection.name}, m={m}), "
        f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x"
    )
    if len(ratios) < len(cells):
        text += f", over only {len(ratios)} of {len(cells)} cells"
    table.remark(text)
