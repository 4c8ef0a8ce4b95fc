"""One run of the benchmark, from parsed options to an exit status."""

import argparse
import sys
import warnings
from collections.abc import Sequence

import gpuarray as ga
from gpuarray._bench import llama, llama_report, report
from gpuarray._bench.data import HostData
from gpuarray._bench.examples import Example, NoExamplesError, find_examples
from gpuarray._bench.libraries import Library, Ours
from gpuarray._bench.measure import measure
from gpuarray._bench.options import Settings, read_settings
from gpuarray._bench.peers import Torch, load_peers
from gpuarray._bench.programs import run_programs
from gpuarray._bench.quantized import run_quantized
from gpuarray._bench.results import Result
from gpuarray._bench.routine_cases import routine_groups
from gpuarray._bench.routines import run_routines
from gpuarray._bench.scale import run_scale
from gpuarray._bench.science import run_science
from gpuarray._bench.startup import measure_startup
from gpuarray._bench.suites import array_cases, latency_cases, product_cases


def run(arguments: argparse.Namespace) -> int:
    """Print each suite's table. Returns 1 if gpuarray failed or gave a wrong result, else 0."""
    device = ga.default_device()
    settings = read_settings(arguments, on_host=device.kind == "cpu")
    if settings.json_file and not {"science", "programs"} & {*settings.suites}:
        return _refuse("--json is for the science and programs suites: bench science --json FILE")
    examples = []
    if "programs" in settings.suites and {"examples", "cold"} & {*settings.parts}:
        try:
            examples = find_examples(settings.examples, settings.example_scale, settings.programs)
        except NoExamplesError as error:
            return _refuse(str(error))
    with warnings.catch_warnings():
        # The tables mark each fallback and give its reason; a warning would break into them.
        warnings.simplefilter("ignore", ga.FallbackWarning)
        results = _run_suites(device, settings, examples)
    failures = sum(result.failed for result in results)
    report.print_verdict(failures, len(results))
    return 1 if failures else 0


def _refuse(reason: str) -> int:
    print(f"gpuarray bench: {reason}", file=sys.stderr)
    return 2


def _run_suites(device: ga.Device, settings: Settings, examples: Sequence[Example]) -> list[Result]:
    ours = Ours(device)
    peers, missing = load_peers(settings.peers, device)
    report.print_heading(peers, missing)
    # The other peers have no FP8 products.
    torch = next((peer for peer in peers if isinstance(peer, Torch)), None)
    data = HostData()
    results: list[Result] = []
    records = {}
    for suite in settings.suites:
        if suite == "startup":
            results.append(_run_startup(ours, peers))
        elif suite == "quantized":
            results += run_quantized(max(settings.product_sizes), data, ours, torch, settings.pace)
        elif suite == "llama":
            results += _run_llama(settings, data, ours, torch)
        elif suite == "scale":
            results += run_scale(4 * max(settings.product_sizes))
        elif suite == "science":
            found, records[suite] = run_science(settings, ours, peers)
            results += found
        elif suite == "programs":
            found, records[suite] = run_programs(settings, examples, data, ours, peers)
            results += found
        else:
            results += _run_cases(suite, settings, data, ours, peers)
            if suite == "arrays":
                results += _run_routines(settings, data, ours, peers)
    if settings.json_file:
        report.write_json(settings.json_file, peers, records)
    return results


def _run_routines(
    settings: Settings, data: HostData, ours: Ours, peers: Sequence[Library]
) -> list[Result]:
    results = []
    for title, routines in routine_groups(settings.array_size).items():
        chosen = routines[: settings.routines_a_group]
        results += run_routines(title, chosen, data, ours, peers, settings.pace.shorter())
    return results


def _run_startup(ours: Ours, peers: Sequence[Library]) -> Result:
    table = report.SuiteTable("startup", peers)
    result = measure_startup(ours, peers)
    table.add(result)
    table.close()
    return result


def _run_llama(settings: Settings, data: HostData, ours: Ours, torch: Torch | None) -> list[Result]:
    llama_report.print_heading(settings.llama_divisor, with_torch=torch is not None)
    # Over 500 calls are timed, each for about 0.1 s at this pace.
    suite = llama.Llama(data, ours, torch, settings.pace.shorter())
    for projection in llama.PROJECTIONS:
        suite.measure(projection.shrunk(settings.llama_divisor), settings.llama_rows)
    llama_report.print_tables(suite.tables)
    return suite.results


def _run_cases(
    suite: str, settings: Settings, data: HostData, ours: Ours, peers: Sequence[Library]
) -> list[Result]:
    cases = {
        "products": product_cases(settings.product_sizes, with_complex=settings.with_complex),
        "latency": latency_cases(),
        "arrays": array_cases(settings.array_size),
    }[suite]
    entrants = [p for p in peers if any(p.refusal(case) is None for case in cases)]
    table = report.SuiteTable(suite, entrants)
    for peer in peers:
        if peer not in entrants:
            table.remark(f"{peer.name} is left out: {peer.refusal(cases[-1])}")
    pace = settings.pace.finer() if suite == "latency" else settings.pace
    results = []
    for case in cases:
        results.append(measure(case, data, ours, entrants, pace))
        table.add(results[-1])
    table.close()
    return results
