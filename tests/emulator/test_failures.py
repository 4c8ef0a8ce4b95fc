"""Any vendor call can fail. That must raise, leak nothing, and leave the library working."""

import re

import pytest
from vendor import declarations

import emulator
import gpuarray as ga
from gpuarray._gemm import table as dense_table
from gpuarray._quant import table as quantized_table

from .failures import (
    CUDA,
    HIP,
    NEWER_HIP,
    sweep_errors,
    sweep_lasting_shortages,
    sweep_passing_shortages,
)
from .support import on
from .workload import DENSE_ROUTES, PARTS, QUANTIZED_ROUTES

# Between them they make everything that is made once: kernels, handles, streams, pinned buffers.
MAKERS = [
    "product fp8",
    "solver qr float32",
    "graph",
    "staged_transfers",
    "peer_copies",
    "user_kernel",
]
# The functions that the stubs bind and no trial can fail.
OUT_OF_REACH = re.compile(
    r"""
    .*(Error(Name|String)|StatusName|StatusToString|GetLastError)  # they describe a failure
    | .*GetProgramLog(Size)? | (cublas|hipblas|.*solverDn)Destroy(_v2)?  # they follow one
    | nvrtcGetPTX(Size)? | hipGetDeviceProperties | hipblasGemm.*Ex  # of other releases
    | .*ModuleUnload  # it waits for 64 unused kernels, and has a test of its own
    | cusolverDnXgeev(_bufferSize)?  # the emulator lacks it
    """,
    re.VERBOSE,
)

each_vendor = pytest.mark.parametrize("vendor", [CUDA, HIP], ids=lambda vendor: vendor.kind)


@pytest.fixture
def cold_parts(pytestconfig):
    return PARTS if pytestconfig.getoption("--thorough") else MAKERS


def test_the_workload_takes_every_route():
    assert {*DENSE_ROUTES, "symmetric"} == set(dense_table.ROUTES)
    assert set(QUANTIZED_ROUTES) == set(quantized_table.ROUTES)


@each_vendor
@pytest.mark.lengthy
def test_each_call_of_a_workload_fails_in_turn(vendor, cold_parts):
    failed = sweep_errors(vendor, PARTS, cold=False) | sweep_errors(vendor, cold_parts, cold=True)
    bound = {name for name, _ in declarations.read(declarations.sources(vendor.kind)).functions}
    assert bound - failed == {name for name in bound if OUT_OF_REACH.fullmatch(name)}


@each_vendor
@pytest.mark.lengthy
def test_each_allocation_of_a_workload_fails_in_turn(vendor, cold_parts):
    sweep_lasting_shortages(vendor, PARTS, cold=False)
    sweep_lasting_shortages(vendor, cold_parts, cold=True)
    sweep_passing_shortages(vendor, cold_parts)


@pytest.mark.parametrize("vendor", [CUDA, NEWER_HIP], ids=lambda vendor: vendor.kind)
def test_whatever_a_first_product_allocates_is_retried_when_there_was_no_room(vendor):
    sweep_passing_shortages(vendor, ["product fp8"])


@on({"devices": 2})
def test_a_failure_to_switch_back_does_not_leave_freed_memory_in_the_pool():
    ga.zeros(4).get()
    with ga.Device("cuda:1"):
        ga.zeros(4).get()
        # There and back to wait for the device, and there and back to free.
        with emulator.failing("cuCtxSetCurrent", 999, nth=4) as failure:
            ga.memory.release()
        assert (failure.count, ga.memory.stats().cached) == (1, 0)
        assert ga.zeros(4).tolist() == [0] * 4


def test_a_compile_error_is_raised_and_not_cached(tmp_path):
    script = """
        import gpuarray as ga
        a = ga.asarray([1.0])
        with emulator.failing("nvrtcCompileProgram", 6):
            try:
                ga.evaluate(a + a)
            except ga.DeviceError as error:
                print(error)
        print((a + a).get())
    """
    output = emulator.run(script, env={"GPUARRAY_CACHE_DIR": str(tmp_path)}).stdout
    assert "nvrtcCompileProgram failed" in output
    assert output.endswith("[2.]\n")


def test_a_status_that_the_driver_cannot_name_is_given_as_a_number():
    ga.ones(1)
    with emulator.failing("cuCtxSynchronize", 12345), pytest.raises(ga.DeviceError, match="12345"):
        ga.synchronize()
