"""The command's options, and the settings that follow from them on a device."""

import argparse
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from gpuarray._bench import llama
from gpuarray._bench.examples import CHECKOUT_FOLDER
from gpuarray._bench.first_runs import default_processes
from gpuarray._bench.peers import PEERS
from gpuarray._bench.timing import Pace

_LONG_SUITES = ("llama", "science", "programs", "scale")
SUITES = ("products", "latency", "arrays", "quantized", "startup", *_LONG_SUITES)
PARTS = ("examples", "expressions", "steps", "transfers", "cold")

# Six rounds let each of two or three libraries go first equally often. A GPU lowers its clock
# after some milliseconds at full power, so shorter batches would flatter whoever came after a rest.
_FULL = Pace(rounds=6, batch_seconds=0.03)
_QUICK = Pace(rounds=3, batch_seconds=0.01)

# (on the host, quick): the sides of the products, and the side of the arrays.
_DEFAULT_SIZES = {
    (False, False): ((4096, 8192), 8192),
    (False, True): ((1024, 4096), 4096),
    (True, False): ((512,), 2048),
    (True, True): ((256,), 1024),
}
# Likewise for `llama`: what the sides of the weights are divided by, and the values of m.
# PyTorch's FP8 needs the sides to stay multiples of 16.
_LLAMA_SIZES = {
    (False, False): (1, llama.ROWS),
    (False, True): (4, (1, 32, 1024)),
    (True, False): (32, (1, 16, 32, 256)),
    (True, True): (64, (1, 32)),
}
# Likewise the sizes of the examples.
_EXAMPLE_SCALES = {
    (False, False): "large",
    (False, True): "default",
    (True, False): "default",
    (True, True): "small",
}
_SWEEP_CASES = 300
_QUICK_SWEEP_CASES = 40


@dataclass(frozen=True)
class Settings:
    suites: tuple[str, ...]
    peers: tuple[str, ...]
    product_sizes: tuple[int, ...]
    array_size: int
    routines_a_group: int | None  # None for all
    llama_divisor: int
    llama_rows: tuple[int, ...]
    sweep_seed: int
    sweep_cases: int
    parts: tuple[str, ...]
    examples: Path
    example_scale: str
    programs: tuple[str, ...]  # empty for all
    processes: int
    json_file: Path | None
    with_complex: bool
    pace: Pace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options that `run` reads."""
    parser.add_argument(
        "suites",
        nargs="*",
        type=_suite,
        metavar="SUITE",
        help=f"any of {', '.join(SUITES)} (default: all but the last four, which are long)",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="about 10 s: smaller sizes, fewer cases and rounds, startup and cold only if named",
    )
    parser.add_argument(
        "--sizes",
        type=_numbers("4096,8192"),
        metavar="N,...",
        help="sides of the square products; the largest also sizes the batches, the arrays and the "
        "quantized, science and programs suites, and scale takes four times it "
        "(default on a GPU: 4096,8192)",
    )
    parser.add_argument(
        "--rows",
        type=_numbers("1,16,1024"),
        metavar="M,...",
        help="rows of activations in the llama suite "
        f"(default on a GPU: {','.join(map(str, llama.ROWS))})",
    )
    parser.add_argument(
        "--seed",
        type=_seed,
        default=0,
        metavar="N",
        help="which random shapes the science suite's sweep draws (default: 0)",
    )
    parser.add_argument(
        "--parts",
        type=some_of(PARTS, "part"),
        metavar="NAME,...",
        help=f"parts of the programs suite (default: {','.join(PARTS)})",
    )
    parser.add_argument(
        "--programs",
        type=split,
        default=(),
        metavar="NAME,...",
        help="which examples the programs suite runs (default: all)",
    )
    parser.add_argument(
        "--examples",
        type=Path,
        default=CHECKOUT_FOLDER,
        metavar="FOLDER",
        help="where the examples and their sizes.toml are (default: beside the package's source)",
    )
    parser.add_argument(
        "--processes",
        type=_count,
        metavar="N",
        help="how many cold first runs go side by side (default: half the cores, at most 8)",
    )
    parser.add_argument(
        "--json",
        type=_file_to_write,
        metavar="FILE",
        help="also write every case of the science and programs suites to this file",
    )
    parser.add_argument(
        "--peers",
        type=_peers,
        default=tuple(PEERS),
        metavar="NAME,...",
        help=f"libraries to compare with, or none (default: {','.join(PEERS)})",
    )


def read_settings(arguments: argparse.Namespace, *, on_host: bool) -> Settings:
    quick: bool = arguments.quick
    product_sizes, array_size = _DEFAULT_SIZES[on_host, quick]
    llama_divisor, llama_rows = _LLAMA_SIZES[on_host, quick]
    # Starting a peer takes seconds, which a quick run does not have.
    only_if_named = (*_LONG_SUITES, "startup", "cold") if quick else _LONG_SUITES
    default_suites = [suite for suite in SUITES if suite not in only_if_named]
    return Settings(
        suites=tuple(dict.fromkeys(arguments.suites or default_suites)),
        peers=arguments.peers,
        product_sizes=arguments.sizes or product_sizes,
        array_size=max(arguments.sizes or [array_size]),
        routines_a_group=1 if quick else None,
        llama_divisor=llama_divisor,
        llama_rows=arguments.rows or llama_rows,
        sweep_seed=arguments.seed,
        sweep_cases=_QUICK_SWEEP_CASES if quick else _SWEEP_CASES,
        parts=arguments.parts or tuple(part for part in PARTS if part not in only_if_named),
        examples=arguments.examples,
        example_scale=_EXAMPLE_SCALES[on_host, quick],
        programs=arguments.programs,
        processes=arguments.processes or default_processes(),
        json_file=arguments.json,
        with_complex=not quick,
        pace=_QUICK if quick else _FULL,
    )


def split(text: str) -> tuple[str, ...]:
    """The distinct items of a list with commas."""
    return tuple(dict.fromkeys(part.strip() for part in text.split(",")))


def some_of(valid: Collection[str], what: str) -> Callable[[str], tuple[str, ...]]:
    """The reader of an option that lists names."""
    return lambda text: tuple(_one_of(valid, name, what) for name in split(text))


def _suite(text: str) -> str:
    return _one_of(SUITES, text, "suite")


def _peers(text: str) -> tuple[str, ...]:
    return tuple(name for name in some_of([*PEERS, "none"], "peer")(text) if name != "none")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number such as 7, not {text!r}")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a positive number such as 4, not {text!r}")
    return int(text)


def _file_to_write(text: str) -> Path:
    """Checked now, so that a slip does not show only when the run is over."""
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"expected a file that can be written, not {text!r}")
    return path


def _numbers(example: str) -> Callable[[str], tuple[int, ...]]:
    def read(text: str) -> tuple[int, ...]:
        if not all(part.isdecimal() and int(part) > 0 for part in split(text)):
            raise argparse.ArgumentTypeError(
                f"expected positive whole numbers such as {example}, not {text!r}"
            )
        return tuple(dict.fromkeys(map(int, split(text))))

    return read


def _one_of(valid: Collection[str], text: str, what: str) -> str:
    if text not in valid:
        raise argparse.ArgumentTypeError(f"unknown {what} {text!r}; choose from {', '.join(valid)}")
    return text
