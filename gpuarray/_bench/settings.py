"""What the options come to on a device: the suites, their sizes and their pace."""

import argparse
from dataclasses import dataclass

from gpuarray._bench.arguments import Sides
from gpuarray._bench.libraries import PEERS
from gpuarray._bench.measuring.timing import Pace
from gpuarray._bench.suites.programs.examples import (
    CHECKOUT_FOLDER,
    Example,
    NoExamplesError,
    find_examples,
)
from gpuarray._bench.suites.programs.first_runs import default_processes
from gpuarray._bench.suites.quantized.projections import ROWS

_LONG_SUITES = ("llama", "science", "programs", "scale")
SUITES = ("products", "latency", "arrays", "quantized", "startup", *_LONG_SUITES)
PARTS = ("examples", "expressions", "steps", "transfers", "cold")

_REAL = ("float16", "bfloat16", "float32", "float64")
_COMPLEX = ("complex64", "complex128")
FLOATS = (*_REAL, *_COMPLEX)
DTYPES = (
    *FLOATS,
    *(f"float8_{code}" for code in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_REDUCED = (*(("float32", mode) for mode in ("tf32", "fp16", "bf16", "fp8")), ("bfloat16", "fp8"))

# The options that only one suite reads.
_OWN_OPTIONS = {
    "products": ("shapes", "dtypes", "precisions"),
    "llama": ("rows",),
    "science": ("seed",),
    "programs": ("parts", "programs", "examples", "processes"),
}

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
_PLOTTED_SIZES = 5  # each half the next
# Likewise for `llama`: what the sides of the weights are divided by, and the values of m.
# PyTorch's FP8 needs the sides to stay multiples of 16.
_LLAMA_SIZES = {
    (False, False): (1, ROWS),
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


class UsageError(Exception):
    """The options, each valid alone, cannot be carried out. The message says what would do."""


@dataclass(frozen=True)
class Settings:
    suites: tuple[str, ...]
    peers: tuple[str, ...]
    pace: Pace
    side: int  # of the largest square product, which the other suites' products follow
    shapes: tuple[Sides, ...]
    kinds: tuple[tuple[str, str], ...]  # of product: the dtype and the precision
    with_stacks: bool
    array_size: int
    routines_a_group: int | None  # None for all
    llama_divisor: int
    llama_rows: tuple[int, ...]
    sweep_seed: int
    sweep_cases: int
    parts: tuple[str, ...]
    examples: tuple[Example, ...]
    processes: int


def read_settings(given: argparse.Namespace, *, on_host: bool) -> Settings:
    quick: bool = given.quick
    sizes, array_size = _DEFAULT_SIZES[on_host, quick]
    if given.plot:
        sizes = tuple(max(sizes) >> halvings for halvings in reversed(range(_PLOTTED_SIZES)))
    sizes = given.sizes or sizes
    llama_divisor, llama_rows = _LLAMA_SIZES[on_host, quick]
    # Starting a process, or compiling each product, takes seconds that a quick run does not have.
    only_if_named = (*_LONG_SUITES, "startup", "cold", "jax") if quick else _LONG_SUITES
    suites = _suites(given) or tuple(suite for suite in SUITES if suite not in only_if_named)
    if given.plot and "products" not in suites:
        raise UsageError("--plot draws the products suite, as in: bench products --plot speed.png")
    parts = given.parts or tuple(part for part in PARTS if part not in only_if_named)
    has_examples = "programs" in suites and {"examples", "cold"} & {*parts}
    peers = tuple(peer for peer in PEERS if peer not in only_if_named)
    return Settings(
        suites=suites,
        peers=peers if given.peers is None else given.peers,
        pace=_QUICK if quick else _FULL,
        side=max(sizes),
        shapes=given.shapes or tuple((size, size, size) for size in sizes),
        kinds=_kinds(given),
        with_stacks=not (given.shapes or given.dtypes or given.precisions),
        array_size=max(given.sizes or [array_size]),
        routines_a_group=1 if quick else None,
        llama_divisor=llama_divisor,
        llama_rows=given.rows or llama_rows,
        sweep_seed=given.seed or 0,
        sweep_cases=_QUICK_SWEEP_CASES if quick else _SWEEP_CASES,
        parts=parts,
        examples=_examples(given, _EXAMPLE_SCALES[on_host, quick]) if has_examples else (),
        processes=given.processes or default_processes(),
    )


def _suites(given: argparse.Namespace) -> tuple[str, ...]:
    """Those named, or else those whose own options are given."""
    implied = []
    for suite, options in _OWN_OPTIONS.items():
        for option in (name for name in options if getattr(given, name) is not None):
            if given.suites and suite not in given.suites:
                raise UsageError(
                    f"--{option} is for the {suite} suite, as in: bench {suite} --{option} ..."
                )
            implied.append(suite)
    return tuple(dict.fromkeys(given.suites or implied))


def _kinds(given: argparse.Namespace) -> tuple[tuple[str, str], ...]:
    if given.dtypes or given.precisions:
        dtypes, modes = given.dtypes or ("float32",), given.precisions or ("auto",)
        return tuple((dtype, mode) for dtype in dtypes for mode in modes)
    return (*((dtype, "auto") for dtype in (_REAL if given.quick else FLOATS)), *_REDUCED)


def _examples(given: argparse.Namespace, scale: str) -> tuple[Example, ...]:
    try:
        return tuple(find_examples(given.examples or CHECKOUT_FOLDER, scale, given.programs or ()))
    except NoExamplesError as error:
        raise UsageError(str(error)) from None
