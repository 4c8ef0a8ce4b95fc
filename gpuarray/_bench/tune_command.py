"""`python -m gpuarray tune`: find and store the fastest way to do each product named."""

import argparse
import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import gpuarray as ga
from gpuarray._bench import arguments as read
from gpuarray._bench.libraries.base import Array
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring.data import HostData, dtype_named, require_host_memory
from gpuarray._bench.measuring.results import Outcome
from gpuarray._bench.measuring.schemes import SCHEMES, Scheme
from gpuarray._bench.measuring.trials import release
from gpuarray._bench.settings import FLOATS
from gpuarray._bench.suites.cases import Product
from gpuarray._bench.suites.quantized.operands import Operand

_FORMATS = tuple(dict.fromkeys(scheme.format for scheme in SCHEMES))
_SCALINGS = tuple(dict.fromkeys(scheme.scales for scheme in SCHEMES))

_GPU_SHAPES = "16x4096x4096,1024x1024x1024,4096x4096x4096"
_HOST_SHAPES = "16x256x256,256x256x256"
_DENSE_DTYPES = ("float16", "bfloat16", "float32")
_QUANTIZED_DTYPES = ("bfloat16",)


@dataclass(frozen=True)
class _Form:
    """All that describes a product but its sides."""

    dtype: str
    precision: str
    scheme: Scheme | None
    transposed: bool

    def __str__(self) -> str:
        if self.scheme is not None:
            return f"{self.dtype} x @ q.T, {self.scheme}"
        text = f"{self.dtype} a @ b.T" if self.transposed else f"{self.dtype} a @ b"
        return text if self.precision == "auto" else f"{text}, precision {self.precision}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options that `run` reads."""
    parser.add_argument(
        "--shapes",
        type=read.shapes,
        metavar="MxNxK,...",
        help="M x K by K x N; llama stands for the shapes of that benchmark suite "
        f"(default on a GPU: {_GPU_SHAPES})",
    )
    parser.add_argument(
        "--dtypes",
        type=read.some_of(FLOATS, "dtype"),
        metavar="NAME,...",
        help=f"any of {', '.join(FLOATS)} (default: {','.join(_DENSE_DTYPES)}; "
        f"with --formats, {','.join(_QUANTIZED_DTYPES)})",
    )
    parser.add_argument(
        "--precisions",
        type=read.precisions,
        metavar="MODE,...",
        help="values of precision= for dense products (default: auto)",
    )
    parser.add_argument(
        "--formats",
        type=read.some_of(_FORMATS, "format"),
        metavar="NAME,...",
        help=f"tune x @ q.T, with weights quantized to any of {', '.join(_FORMATS)}",
    )
    parser.add_argument(
        "--scaling",
        type=read.some_of(_SCALINGS, "scaling"),
        metavar="NAME,...",
        help=f"for FP8 weights, any of {', '.join(_SCALINGS)} (default: row)",
    )
    parser.add_argument(
        "--transposed", action="store_true", help="tune dense a @ b.T, with b stored as N x K"
    )


def conflict(arguments: argparse.Namespace) -> str | None:
    """Why these options, each valid alone, do not go together."""
    if not arguments.formats:
        return "--scaling needs --formats, as in --formats fp8_e4m3" if arguments.scaling else None
    if arguments.precisions:
        return "quantized products ignore precision; give --precisions or --formats, not both"
    if any(dtype_named(dtype).kind == "c" for dtype in arguments.dtypes or ()):
        return "--formats needs real --dtypes, such as bfloat16"
    valid = dict.fromkeys(s.scales for s in SCHEMES if s.format in arguments.formats)
    for scaling in arguments.scaling or ():
        if scaling not in valid:
            formats = ",".join(arguments.formats)
            return f"--scaling {scaling} does not suit {formats}; choose from {', '.join(valid)}"
    return None


def run(arguments: argparse.Namespace) -> int:
    """Print a line for each product. Returns 1 if any could not be tuned, else 0."""
    ours, data = Ours(ga.default_device()), HostData()
    shapes = arguments.shapes or read.shapes(_HOST_SHAPES if ours.on_host else _GPU_SHAPES)
    outcomes: list[Outcome] = []
    with warnings.catch_warnings():
        # Each line gives its own fallback.
        warnings.simplefilter("ignore", ga.FallbackWarning)
        for form in _forms(arguments):
            for (n, k), group in itertools.groupby(shapes, key=lambda sides: sides[1:]):
                outcomes += _tune_rows(form, [m for m, _, _ in group], n, k, data, ours)
                release([ours])
    return 0 if all(outcome.status == "ok" for outcome in outcomes) else 1


def _forms(arguments: argparse.Namespace) -> Iterator[_Form]:
    if not arguments.formats:
        for dtype in arguments.dtypes or _DENSE_DTYPES:
            for precision in arguments.precisions or ("auto",):
                yield _Form(dtype, precision, None, arguments.transposed)
        return
    for dtype, format in itertools.product(
        arguments.dtypes or _QUANTIZED_DTYPES, arguments.formats
    ):
        schemes = [scheme for scheme in SCHEMES if scheme.format == format]
        for scheme in schemes:
            if len(schemes) == 1 or scheme.scales in (arguments.scaling or ("row",)):
                yield _Form(dtype, "auto", scheme, transposed=True)


def _tune_rows(
    form: _Form, rows: Sequence[int], n: int, k: int, data: HostData, ours: Ours
) -> Iterator[Outcome]:
    """Products that differ only in m, and so share their right operand."""
    right = Operand(data, (n, k) if form.transposed else (k, n), form.dtype)
    for m in rows:
        outcome = Outcome(ours.name, ours.on_host)
        with outcome.recording():
            require_host_memory(Product(form.dtype, m, n, k).label.nbytes, ours.on_host)
            a, b = Operand(data, (m, k), form.dtype, 1).on(ours), right.on(ours, form.scheme)
            text = _tune(a, b.T if form.transposed else b, form.precision)
        if outcome.status != "ok":
            text = f"{outcome.status}: {outcome.reason}"
        print(f"{m}x{n}x{k} {form}: {text}", flush=True)
        yield outcome


def _tune(a: Array, b: Array, precision: str) -> str:
    plan = ga.tune(a, b, precision=precision)
    lines = [line for line in str(plan).splitlines() if line.startswith(("tuned:", "fallback:"))]
    lines.sort(key=lambda line: line.startswith("fallback:"))
    return "; ".join(" ".join(part.split()) for part in (f"route {plan.route}", *lines))
