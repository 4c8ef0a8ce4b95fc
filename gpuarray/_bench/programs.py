"""The `programs` suite: whole examples, fused expressions, small steps, transfers, first runs."""

from collections.abc import Iterator, Sequence
from typing import Any

from gpuarray._bench import programs_report as report
from gpuarray._bench.data import HostData
from gpuarray._bench.example_runs import measure_example
from gpuarray._bench.examples import Example
from gpuarray._bench.first_runs import measure_first_runs
from gpuarray._bench.libraries import Library, Ours
from gpuarray._bench.options import Settings
from gpuarray._bench.peers import Torch
from gpuarray._bench.programs_report import Row
from gpuarray._bench.results import Result
from gpuarray._bench.snippet_runs import measure_snippet, measure_transfer
from gpuarray._bench.snippets import COMPILED, TRANSFER_TARGET, Snippet, expressions, steps
from gpuarray._bench.timing import Pace


def run_programs(
    settings: Settings,
    examples: Sequence[Example],
    data: HostData,
    ours: Ours,
    peers: Sequence[Library],
) -> tuple[list[Result], dict[str, Any]]:
    """Print each part's table. Returns the results, and the same as plain data.

    NumPy takes part only when gpuarray too is on the host.
    """
    peers = [peer for peer in peers if peer.on_host == ours.on_host]
    like_numpy = [peer for peer in peers if not isinstance(peer, Torch)]
    compiled = [peer.compiled() for peer in peers if isinstance(peer, Torch) and not peer.on_host]
    pace, side = settings.pace, settings.array_size

    def snippet_rows(snippets: Sequence[Snippet], pace: Pace) -> Iterator[Row]:
        for snippet in snippets:
            named = any(COMPILED in target.peers for target in snippet.targets)
            result = measure_snippet(snippet, data, ours, [*peers, *compiled * named], pace)
            size = " x ".join(map(str, snippet.shapes[0]))
            yield Row(snippet.title, size, result, snippet.targets)

    def transfer_rows() -> Iterator[Row]:
        for title, up in (("up", True), ("down", False)):
            result = measure_transfer(side * side, data, ours, peers, pace, up=up)
            yield Row(title, report.memory(4 * side * side), result, (TRANSFER_TARGET,))

    report.print_heading()
    parts: dict[str, report.Part] = {}
    for name in settings.parts:
        if name == "examples":
            results = (measure_example(x, ours, like_numpy, pace.rounds) for x in examples)
            parts[name] = report.print_examples(examples, results, like_numpy)
        elif name == "expressions":
            rows = snippet_rows(expressions(side), pace)
            parts[name] = report.print_rows("Expressions in float32", rows, [*peers, *compiled])
        elif name == "steps":
            rows = snippet_rows(steps(), pace.finer())
            parts[name] = report.print_rows("Steps of 20 operations", rows, peers)
        elif name == "transfers":
            parts[name] = report.print_rows("Transfers of host arrays", transfer_rows(), peers)
        else:
            firsts = measure_first_runs(examples, [ours, *like_numpy], settings.processes)
            parts[name] = report.print_first_runs(examples, firsts, like_numpy, settings.processes)
    report.print_tally(parts.values())
    found = [row.result for part in parts.values() for row in part.rows]
    return found, {name: part.as_record() for name, part in parts.items()}
