"""The benchmark, from parsed options to an exit status."""

import argparse
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import gpuarray as ga
from gpuarray._bench import options
from gpuarray._bench.libraries import load_peers
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.reports import comparison, plots, provenance, records, spreadsheet
from gpuarray._bench.reports.markdown import sentence
from gpuarray._bench.reports.records import Record
from gpuarray._bench.runs import Run
from gpuarray._bench.settings import Settings, UsageError, read_settings
from gpuarray._bench.suites import basic, scale, startup
from gpuarray._bench.suites.programs.suite import run_programs
from gpuarray._bench.suites.quantized.formats import run_quantized
from gpuarray._bench.suites.quantized.llama_suite import run_llama
from gpuarray._bench.suites.science.suite import run_science
from gpuarray._routines.replacing import replacing
from gpuarray._runtime.commit import commit

_SUITES: dict[str, Callable[[Run], None]] = {
    "products": basic.run_products,
    "latency": basic.run_latency,
    "arrays": basic.run_arrays,
    "quantized": run_quantized,
    "startup": startup.run_startup,
    "llama": run_llama,
    "science": run_science,
    "programs": run_programs,
    "scale": scale.run_scale,
}
_MOST_REPEATS = 2
_FAULT, _MISUSE, _INTERRUPTED = 1, 2, 130


def run(given: argparse.Namespace) -> int:
    """Print each suite's tables and write the files asked for. Returns the exit status."""
    try:
        old = records.read(given.compare) if given.compare else None
        if old and not options.choosing_words(given):
            given = options.with_choice(given, old["options"])
        _check_outputs(given)
        settings = read_settings(given, on_host=ga.default_device().kind == "cpu")
    except (UsageError, records.BadRecordError) as error:
        return _refuse(str(error))
    bench, missing = _start(settings)
    is_whole = _measure(bench, old)
    origin = provenance.describe(bench.ours, bench.peers, missing)
    new = records.of_run(bench, origin, options.choosing_words(given), is_whole=is_whole)
    if failures := sum(finding.result.failed for finding in bench.findings):
        print(
            f"\ngpuarray failed or gave a wrong result in {failures} of {len(new['cases'])} cases."
        )
    statuses = [_FAULT if failures else 0, 0 if is_whole else _INTERRUPTED]
    if new["cases"]:
        statuses += _write_outputs(given, new)
    if old:
        statuses.append(_compare(old, new, given.compare))
    return max(statuses)


def _refuse(reason: str) -> int:
    print(f"gpuarray bench: {reason}", file=sys.stderr)
    return _MISUSE


def _check_outputs(given: argparse.Namespace) -> None:
    tables_and_plot = [os.path.realpath(path) for path in (given.csv, given.plot) if path]
    runs = {os.path.realpath(path) for path in (given.json, given.compare) if path}
    if len({*tables_and_plot, *runs}) < len(tables_and_plot) + len(runs):
        raise UsageError("each output needs a file of its own, as in --json run.json --csv run.csv")
    if given.plot and importlib.util.find_spec("matplotlib") is None:
        raise UsageError("--plot needs matplotlib: pip install matplotlib")


def _start(settings: Settings) -> tuple[Run, dict[str, str]]:
    """Print the heading. Returns the run, and why each missing peer is left out."""
    device = ga.default_device()
    peers, missing = load_peers(settings.peers, device)
    print("```")
    ga.show_config()
    print(f"\ncommit: {commit() or 'unknown'}\n```\n")
    for peer in peers:
        print(f"- Peer: {peer.name} {peer.version}{peer.remark and ', '}{peer.remark}.")
    for name, reason in missing.items():
        print(f"- {name} is left out: {sentence(reason)}")
    print("- Time is the median for one call. Error is in norm, against float64, on a sample.")
    print("- Calls go round copies of small operands, so that those are not in the cache.")
    print("- Speed-up is the fastest peer's time over gpuarray's; peers on the GPU count first.")
    return Run(settings, Ours(device), peers), missing


def _measure(bench: Run, old: Record | None) -> bool:
    """False if Ctrl-C cut it short. What was measured until then is still reported."""
    with warnings.catch_warnings():
        # The tables mark each fallback and give its reason; a warning would break into them.
        warnings.simplefilter("ignore", ga.FallbackWarning)
        try:
            for suite in bench.settings.suites:
                _SUITES[suite](bench)
            if old:
                _repeat_regressions(bench, old)
        except KeyboardInterrupt:
            print(f"\nInterrupted after {len(bench.findings)} cases.")
            return False
    return True


def _repeat_regressions(bench: Run, old: Record) -> None:
    """A disturbance can outlast all the rounds of a case, but seldom meets it again later."""
    for _ in range(_MOST_REPEATS):
        changes = comparison.compare(old["cases"], records.of_cases(bench))
        bench.repeat([bench.findings[change.place] for change in changes if change.is_regression])


def _write_outputs(given: argparse.Namespace, record: Record) -> list[int]:
    """One that cannot be written does not cost the others."""
    outputs: list[tuple[Path | None, Callable[[Record, Path], None]]] = [
        (given.json, records.write),
        (given.csv, spreadsheet.write),
        (given.plot, lambda record, draft: plots.write(record, draft, given.plot.suffix[1:])),
    ]
    statuses = []
    for path, write in (pair for pair in outputs if pair[0]):
        try:
            with replacing(str(path)) as draft:
                write(record, Path(draft))
        except (OSError, plots.NothingToDrawError) as error:
            statuses.append(_refuse(f"{path} was not written: {error}"))
    return statuses


def _compare(old: Record, new: Record, path: Path) -> int:
    changes = comparison.compare(old["cases"], new["cases"])
    if not changes:
        return _refuse(f"this run has no case in common with {path}; --compare alone repeats it")
    comparison.print_changes(changes, old, new, path)
    return _FAULT if any(change.is_regression for change in changes) else 0
