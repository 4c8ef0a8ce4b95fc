"""Starts sweep.py on a machine, and judges its trials."""

import json
import os
import re
from typing import NamedTuple

import emulator

from .support import WAVE32, WAVE64


class Vendor(NamedTuple):
    """The tables are by the start of a function's name, and the first match wins."""

    kind: str
    machine: dict
    errors: dict  # a status, and how a message names it
    shortages: dict  # the status for "out of memory", of the functions that take any


CUDA = Vendor(
    "cuda",
    {},
    {
        "cublas": (14, "CUBLAS_STATUS_INTERNAL_ERROR"),
        "cusolver": (7, "status 7"),
        "cufft": (5, "CUFFT_INTERNAL_ERROR"),
        "nvrtc": (11, "NVRTC_ERROR_INTERNAL_ERROR"),
        "cu": (999, "CUDA_ERROR_UNKNOWN"),
    },
    {
        **dict.fromkeys(["cuMemAlloc", "cuMemHostAlloc", "cuModuleLoadData", "cuGraphInst"], 2),
        **dict.fromkeys(["cusolverDnCreate", "cufftCreate", "cufftMakePlan"], 2),
        **dict.fromkeys(["cublasCreate", "cublasLtCreate", "cublasGemm"], 3),
    },
)
HIP = Vendor(
    "hip",
    WAVE64,
    {
        "hipblas": (6, "HIPBLAS_STATUS_INTERNAL_ERROR"),
        "hipsolver": (6, "status 6"),
        "hipfft": (5, "HIPFFT_INTERNAL_ERROR"),
        "hiprtc": (11, "HIPRTC_ERROR_INTERNAL_ERROR"),
        "hip": (999, "hipErrorUnknown"),
    },
    {
        **dict.fromkeys(["hipMalloc", "hipHostMalloc", "hipModuleLoadData", "hipGraphInst"], 2),
        **dict.fromkeys(["hipsolverDnCreate", "hipfftCreate", "hipfftMakePlan"], 2),
        **dict.fromkeys(["hipblasCreate", "hipblasLtCreate", "hipblasGemm"], 2),
    },
)
NEWER_HIP = HIP._replace(machine=WAVE32)

# The failures that need not be raised, since the work goes on without the call. "part: function".
DISPENSABLE = re.compile(
    r"""
    graph:.*  # of a capture, whose calls are then launched singly
    | (product.split|sorting):.*(rtc|Module|FuncSet|GetCurrent|GetDevice).*  # compiled ahead
    | peer_copies:cuInit  # again, to start a second device early
    | exchange:.*StreamSynchronize  # before memory goes back to its lender
    | .*(EventCreate|HostAlloc|HostMalloc|EventQuery).*  # of pinned buffers: the copy is plain
    | .*(CtxSetCurrent|SetDevice)  # of a copying thread, or to switch back after a call
    | .*(PointerGetAttribute|EnablePeerAccess|MemAdvise|GetLastError)
    """,
    re.VERBOSE,
)


def assert_none(trials):
    found = [str(trial) for trial in trials]
    assert not found, "\n".join(found)


def sweep(vendor, statuses, parts, **options):
    """The trials whose call was reached. Each ended with right results and no violation."""
    script = f"from emulator.sweep import sweep; sweep({statuses}, {list(parts)}, **{options})"
    settings = {
        "GPUARRAY_DEVICE": vendor.kind,
        "GPUARRAY_CACHE_DIR": os.devnull,  # so that every cold trial compiles
        "GPUARRAY_FALLBACK": "ignore",
    }
    process = emulator.run(script, env=settings, timeout=1800, **vendor.machine)
    assert process.stderr == ""
    trials = json.loads(process.stdout)
    assert_none(trial for trial in trials if "crash" in trial)
    # How many calls a transfer makes depends on its threads, and on what earlier ones left.
    fired = [trial for trial in trials if trial["fired"]]
    assert len(fired) > 0.95 * len(trials)
    # A clean-up has nobody to raise to, and what it failed to destroy remains.
    assert_none(trial for trial in fired if trial["leaked"] and not trial["cleans up"])
    return fired


def sweep_errors(vendor, parts, cold):
    """Each failure is raised once, with its function and its status. Gives the functions."""
    statuses = {start: status for start, (status, _) in vendor.errors.items()}
    trials = sweep(vendor, statuses, parts, cold=cold)
    for trial in trials:
        name = trial["name"]
        if trial["errors"]:
            title = next(x for start, (_, x) in vendor.errors.items() if name.startswith(start))
            function = name.removesuffix("_v2").replace("KernelEx", "Kernel")
            (error,) = trial["errors"]
            assert error.startswith("DeviceError"), trial
            assert f"{function} failed with {title}" in error, trial
    unraised = (trial for trial in trials if not trial["errors"] and not trial["cleans up"])
    assert_none(x for x in unraised if not DISPENSABLE.fullmatch(f"{x['part']}:{x['name']}"))
    return {trial["name"] for trial in trials}


def sweep_lasting_shortages(vendor, parts, cold):
    """Each is raised with the sizes, unless the work can do without the memory."""
    trials = sweep(vendor, vendor.shortages, parts, cold=cold, unpooled=not cold, lasting=True)
    for trial in trials:
        for error in trial["errors"]:
            assert re.match(r"OutOfMemoryError: .* arrays hold", error), trial
    assert {trial["part"] for trial in trials if trial["errors"]} == set(parts)


def sweep_passing_shortages(vendor, parts):
    """None is felt, since each is tried again once the pool has given up its cache."""
    trials = sweep(vendor, vendor.shortages, parts, cold=True)
    assert_none(trial for trial in trials if trial["errors"])
