"""The `llama` suite: FP8 and NF4 products on the projections of Llama 3, beside PyTorch's."""

from dataclasses import replace

from gpuarray._bench.measuring.results import Label, Result
from gpuarray._bench.measuring.schemes import NF4
from gpuarray._bench.measuring.trials import compare
from gpuarray._bench.runs import Run
from gpuarray._bench.suites.quantized import llama_report, projections
from gpuarray._bench.suites.quantized.llama_report import KINDS, Cells, Kind
from gpuarray._bench.suites.quantized.operands import Operand
from gpuarray._bench.suites.quantized.works import Linear

_MOST_NF4_ROWS = 128


def run_llama(run: Run) -> None:
    divisor, rows = run.settings.llama_divisor, run.settings.llama_rows
    llama_report.print_heading(divisor, with_torch=bool(run.quantizing_peers))
    run.begin("llama", len(projections.PROJECTIONS) * len(rows))
    tables: dict[Kind, Cells] = {kind: {} for kind in KINDS}
    for projection in (full.shrunk(divisor) for full in projections.PROJECTIONS):
        name = f"{projection.model} {projection.name}"
        w = Operand(run.data, (projection.n, projection.k), "bfloat16")
        for m in rows:
            x = Operand(run.data, (m, projection.k), "bfloat16", 1)
            label = Linear(x, w).label(name)
            with run.progress.step(label):
                found = _ready(run, label, x, w) | _beside_bfloat16(run, label, x, w)
            for kind, result in found.items():
                tables[kind][projection, m] = run.keep(result, kind.name)
        del x, w
        run.release()
    llama_report.print_tables(tables)


def _ready(run: Run, label: Label, x: Operand, w: Operand) -> dict[Kind, Result]:
    results = {}
    for kind in (kind for kind in KINDS if kind.ready):
        work = Linear(x, w, kind.scheme, kind.scheme)
        entries = [(library, work.trial) for library in (run.ours, *run.quantizing_peers)]
        # Over 500 calls are timed, each for about 0.1 s at this pace.
        ours, *peers = compare(entries, run.settings.pace.shorter())
        results[kind] = Result(label, ours, peers)
    return results


def _beside_bfloat16(run: Run, label: Label, x: Operand, w: Operand) -> dict[Kind, Result]:
    """These kinds take their turns together, so that bfloat16 is timed only once."""
    with_nf4 = x.shape[0] <= _MOST_NF4_ROWS
    kinds = [kind for kind in KINDS if not kind.ready and (with_nf4 or kind.scheme != NF4)]
    plain = [*run.quantizing_peers, *[run.ours] * with_nf4]
    entries = [(run.ours, Linear(x, w, None, kind.scheme).trial) for kind in kinds]
    outcomes = compare(
        [*entries, *((library, Linear(x, w).trial) for library in plain)],
        run.settings.pace.shorter(),
    )
    peers = outcomes[len(kinds) :][: len(run.quantizing_peers)]
    results = {
        kind: Result(label, ours, [*peers]) for kind, ours in zip(kinds, outcomes, strict=False)
    }
    if with_nf4:
        dense = run.keep(Result(label, outcomes[-1], []), "bfloat16").ours
        results[Kind(NF4, ready=False)].peers.append(replace(dense, library="gpuarray bfloat16"))
    return results
