"""The `programs` suite: whole examples, fused expressions, small steps, transfers, first runs."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.libraries.torch import Torch
from gpuarray._bench.measuring.results import Result
from gpuarray._bench.measuring.timing import Pace
from gpuarray._bench.runs import Run
from gpuarray._bench.suites.programs import report
from gpuarray._bench.suites.programs.example_runs import measure_example
from gpuarray._bench.suites.programs.first_runs import measure_first_runs
from gpuarray._bench.suites.programs.report import Part, Row
from gpuarray._bench.suites.programs.snippets import (
    COMPILED,
    TRANSFER_TARGET,
    Snippet,
    expressions,
    steps,
)
from gpuarray._bench.suites.programs.transfers import Transfer


def run_programs(run: Run) -> None:
    settings = run.settings
    counts = {"expressions": len(expressions(1)), "steps": len(steps()), "transfers": 2}
    run.begin("programs", sum(counts.get(part, len(settings.examples)) for part in settings.parts))
    report.print_heading([peer for peer in run.peers if not peer.has_views])
    peers = [peer for peer in run.peers_alongside if peer.has_views]
    parts = {name: _PARTS[name](run, peers) for name in settings.parts}
    report.print_tally(parts.values())
    targets = [
        {"table": name, **x._asdict()} for name, part in parts.items() for x in part.verdicts
    ]
    run.summaries["programs"] = {"targets": targets}


def _examples(run: Run, peers: Sequence[Library]) -> Part:
    peers = _like_numpy(peers)

    def results() -> Iterator[Result]:
        for example in run.settings.examples:
            with run.progress.step(example.name):
                result = measure_example(example, run.ours, peers, run.settings.pace.rounds)
            yield run.keep(result, "examples")

    return report.print_examples(results(), peers)


def _expressions(run: Run, peers: Sequence[Library]) -> Part:
    compiled = [x.with_compiler() for x in peers if isinstance(x, Torch) and not x.on_host]
    peers, snippets = [*peers, *compiled], expressions(run.settings.array_size)
    rows = _snippet_rows(run, "expressions", snippets, peers, run.settings.pace)
    return report.print_rows("Expressions in float32", rows, peers)


def _steps(run: Run, peers: Sequence[Library]) -> Part:
    rows = _snippet_rows(run, "steps", steps(), peers, run.settings.pace.finer())
    return report.print_rows("Steps of 20 operations", rows, peers)


def _transfers(run: Run, peers: Sequence[Library]) -> Part:
    def rows() -> Iterator[Row]:
        for up in (True, False):
            transfer = Transfer(run.settings.array_size**2, up)
            yield Row(
                run.contest(transfer, peers, run.settings.pace, "transfers"), (TRANSFER_TARGET,)
            )
            run.release()

    return report.print_rows("Transfers of host arrays", rows(), peers)


def _cold(run: Run, peers: Sequence[Library]) -> Part:
    peers, examples, processes = _like_numpy(peers), run.settings.examples, run.settings.processes

    def results() -> Iterator[Result]:
        with closing(measure_first_runs(examples, [run.ours, *peers], processes)) as firsts:
            for example in examples:
                with run.progress.step(f"first run of {example.name}"):
                    result = next(firsts)
                yield run.keep(result, "cold")

    return report.print_first_runs(results(), peers, processes)


_PARTS = {
    "examples": _examples,
    "expressions": _expressions,
    "steps": _steps,
    "transfers": _transfers,
    "cold": _cold,
}


def _snippet_rows(
    run: Run, part: str, snippets: Sequence[Snippet], peers: Sequence[Library], pace: Pace
) -> Iterator[Row]:
    for snippet in snippets:
        # Compiling takes seconds, so that peer takes part only where a target names it.
        is_named = any(COMPILED in target.peers for target in snippet.targets)
        entrants = [peer for peer in peers if is_named or peer.name != COMPILED]
        yield Row(run.contest(snippet, entrants, pace, part), snippet.targets)
        run.release()


def _like_numpy(peers: Sequence[Library]) -> list[Library]:
    """Those that run a program with only its import changed."""
    return [peer for peer in peers if not isinstance(peer, Torch)]
