"""Strict stand-ins for NVIDIA's and AMD's driver, compiler and BLAS. README.md is the guide."""

from .control import (
    Call,
    check,
    failing,
    live,
    no_algorithms,
    recording,
    take_violations,
    wrong_algorithm,
)
from .machine import SETUPS, Machine, amd, install, installed
from .process import run

__all__ = [
    "SETUPS",
    "Call",
    "Machine",
    "amd",
    "check",
    "failing",
    "install",
    "installed",
    "live",
    "no_algorithms",
    "recording",
    "run",
    "take_violations",
    "wrong_algorithm",
]
