"""The `products`, `latency` and `arrays` suites."""

from collections.abc import Sequence

from gpuarray._bench.libraries.base import CARRIERS
from gpuarray._bench.measuring.timing import Pace
from gpuarray._bench.runs import Run
from gpuarray._bench.settings import Settings
from gpuarray._bench.suites.cases import Add, Case, Cast, Product, Sum
from gpuarray._bench.suites.routine_cases import routine_groups
from gpuarray._bench.suites.tables import CaseTable

# How many products, and what the largest size is divided by: 8192 gives 64 x 1024^3, 512 x 256^3.
_STACKS = ((64, 8), (512, 32))


def run_products(run: Run) -> None:
    cases = product_cases(run.settings)
    run.begin("products", len(cases))
    columns = ("Size", "Type", "Precision", "Time", "TFLOP/s", "Error", "Route")
    _run_cases(run, "## Products", columns, cases, run.settings.pace)


def run_latency(run: Run) -> None:
    cases = [Product("float32", 16, 16, 16), Add("float32", (64,))]
    run.begin("latency", len(cases))
    columns = ("Work", "Size", "Type", "Time")
    _run_cases(run, "## Latency", columns, cases, run.settings.pace.finer())


def run_arrays(run: Run) -> None:
    settings, peers = run.settings, run.peers_alongside
    cases = array_cases(settings.array_size)
    groups = {
        title: routines[: settings.routines_a_group]
        for title, routines in routine_groups(settings.array_size).items()
    }
    run.begin("arrays", len(cases) + sum(map(len, groups.values())))
    columns = ("Work", "Size", "Type", "Time")
    _run_cases(run, "## Arrays", (*columns, "GB/s", "Error"), cases, settings.pace)
    for title, routines in groups.items():
        table = CaseTable(f"### {title}", (*columns, "Error"), peers, Work=27, Size=24)
        for routine in routines:
            table.add(run.contest(routine, peers, settings.pace.shorter(), title))
            run.release()
        table.close()


def product_cases(settings: Settings) -> list[Product]:
    cases = [
        Product(dtype, *sides, precision=precision)
        for dtype, precision in settings.kinds
        for sides in settings.shapes
    ]
    for count, divisor in _STACKS if settings.with_stacks else ():
        size = max(1, settings.side // divisor)
        cases.append(Product("float16", size, size, size, batch=(count,)))
    return cases


def array_cases(size: int) -> list[Case]:
    shape = (size, size)
    return [
        Add("float32", shape),
        Cast("float32", shape, "float16"),
        Cast("float32", shape, "float64"),
        Cast("float16", shape, "float32"),
        Sum("float32", shape, 0),
        Sum("float32", shape, 1),
        Sum("float32", shape, None),
    ]


def _run_cases(
    run: Run, heading: str, columns: Sequence[str], cases: Sequence[Case], pace: Pace
) -> None:
    peers = [peer for peer in run.peers if any(case.refusal(peer) is None for case in cases)]
    size, dtype = (max(len(getattr(x.label, part)) for x in cases) for part in ("size", "dtype"))
    table = CaseTable(heading, columns, peers, Size=max(size, len("Size")), Type=dtype)
    for peer in run.peers:
        if peer not in peers:
            table.remark(f"{peer.name} is left out: {cases[-1].refusal(peer)}")
    for case in cases:
        note = _on_precision(case, with_peers=bool(peers)) if isinstance(case, Product) else None
        table.add(run.contest(case, peers, pace), Precision=note)
        run.release()
    table.close()


def _on_precision(case: Product, *, with_peers: bool) -> str | None:
    if case.mode != case.precision:
        return f"{case.precision} does not apply to {case.dtype}, so this is the same as auto"
    if not with_peers or case.mode in ("auto", "native"):
        return None
    if case.mode == "tf32":
        return "Peers on a GPU have their TF32 switch on; others multiply in plain float32"
    if case.mode == "fp16x3":
        return "Peers multiply in plain float32, which is as accurate"
    how = f"rounding both operands to {CARRIERS.get(case.mode, 'e4m3, with one scale each')}"
    return f"Every library's time includes {how}"
