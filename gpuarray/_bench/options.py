"""The options of `python -m gpuarray bench`."""

import argparse
from pathlib import Path
from typing import NoReturn

from gpuarray._bench import arguments
from gpuarray._bench.libraries import PEERS
from gpuarray._bench.settings import DTYPES, PARTS, SUITES, UsageError
from gpuarray._bench.suites.quantized.projections import ROWS

_PICTURES = (".png", ".svg", ".pdf")
# What decides which cases are run, beside the suites and --quick.
_CHOOSING = ("sizes", "shapes", "dtypes", "precisions", "rows", "seed", "parts", "programs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options that `run` reads."""
    _add_general(parser)
    _add_products(parser.add_argument_group("the products suite"))
    _add_other_suites(parser.add_argument_group("other suites"))
    _add_outputs(parser.add_argument_group("outputs, beside the tables"))


def choosing_words(given: argparse.Namespace) -> list[str]:
    """The part of a command line that chooses these cases."""
    words = [*given.suites, *["--quick"] * given.quick]
    for name in _CHOOSING:
        if (value := getattr(given, name)) is not None:
            items = value if isinstance(value, tuple) else (value,)
            texts = ("x".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in items)
            words.append(f"--{name}={','.join(texts)}")
    return words


def with_choice(given: argparse.Namespace, words: list[str]) -> argparse.Namespace:
    """The same options, but with the cases that `choosing_words` gave these words for."""

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{given.compare} has options that cannot be repeated: {message}")

    add_arguments(parser := Parser(add_help=False))
    chosen = vars(parser.parse_args(words))
    return argparse.Namespace(
        **vars(given) | {name: chosen[name] for name in ("suites", "quick", *_CHOOSING)}
    )


def _add_general(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites",
        nargs="*",
        type=_suite,
        metavar="SUITE",
        help=f"any of {', '.join(SUITES)} (default: those whose own options are given, or else "
        "all but the last four, which are long)",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="about 10 s: smaller sizes, fewer cases and rounds, "
        "and startup, cold and jax only if named",
    )
    parser.add_argument(
        "--sizes",
        type=arguments.numbers("4096,8192"),
        metavar="N,...",
        help="sides of the square products; the largest also sizes the batches, the arrays and the "
        "quantized, science and programs suites, and scale takes four times it "
        "(default on a GPU: 4096,8192)",
    )
    parser.add_argument(
        "--peers",
        type=_peers,
        metavar="NAME,...",
        help=f"libraries to compare with, or none (default: {','.join(PEERS)})",
    )


def _add_products(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--shapes",
        type=arguments.shapes,
        metavar="MxNxK,...",
        help="M x K by K x N, in place of the squares; llama stands for that suite's shapes",
    )
    group.add_argument(
        "--dtypes",
        type=arguments.some_of(DTYPES, "dtype"),
        metavar="NAME,...",
        help=f"any of {', '.join(DTYPES)} (default: the floats of 16 bits and up; with "
        "--precisions, float32)",
    )
    group.add_argument(
        "--precisions",
        type=arguments.precisions,
        metavar="MODE,...",
        help="values of precision=, each with every dtype (default: auto, and without --dtypes "
        "the reduced modes too)",
    )


def _add_other_suites(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--rows",
        type=arguments.numbers("1,16,1024"),
        metavar="M,...",
        help=f"llama: rows of activations (default on a GPU: {','.join(map(str, ROWS))})",
    )
    group.add_argument(
        "--seed",
        type=arguments.seed,
        metavar="N",
        help="science: which random shapes the sweep draws (default: 0)",
    )
    group.add_argument(
        "--parts",
        type=arguments.some_of(PARTS, "part"),
        metavar="NAME,...",
        help=f"programs: which parts to run (default: {','.join(PARTS)})",
    )
    group.add_argument(
        "--programs",
        type=arguments.split,
        metavar="NAME,...",
        help="programs: which examples to run (default: all)",
    )
    group.add_argument(
        "--examples",
        type=Path,
        metavar="FOLDER",
        help="programs: where the examples and their sizes.toml are (default: beside the "
        "package's source)",
    )
    group.add_argument(
        "--processes",
        type=arguments.count,
        metavar="N",
        help="programs: how many cold runs go side by side (default: half the cores, at most 8)",
    )


def _add_outputs(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--json",
        type=arguments.file_to_write,
        metavar="FILE",
        help="write every sample, with the device, the libraries' versions and the commit",
    )
    group.add_argument(
        "--csv",
        type=arguments.file_to_write,
        metavar="FILE",
        help="write a line for each library in each case",
    )
    group.add_argument(
        "--plot",
        type=_picture,
        metavar="FILE",
        help=f"draw the products' speed against size and against error ({', '.join(_PICTURES)}); "
        "adds smaller sizes unless --sizes or --shapes is given",
    )
    group.add_argument(
        "--compare",
        type=Path,
        metavar="OLD.json",
        help="exit with 1 if a case is slower than in that run by more than the noise; "
        "with no cases chosen, runs that one's again",
    )


def _suite(text: str) -> str:
    try:
        return arguments.one_of(SUITES, "suite")(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(
            f"{error}. Spaces part suites, and commas an option's values, as in --sizes 512,1024"
        ) from None


def _peers(text: str) -> tuple[str, ...]:
    names = arguments.some_of([*PEERS, "none"], "peer")(text)
    return tuple(name for name in names if name != "none")


def _picture(text: str) -> Path:
    if Path(text).suffix.lower() not in _PICTURES:
        raise argparse.ArgumentTypeError(
            f"expected a file such as speed.png, ending in one of {', '.join(_PICTURES)}, "
            f"not {text!r}"
        )
    return arguments.file_to_write(text)
