"""Any HIP call can fail. That must raise, leak nothing, and leave the library working."""

import pytest

import emulator
import gpuarray as ga

from .failures import assert_each_failure_is_raised, assert_each_failure_is_retried
from .support import (
    HIP_ERROR_OUT_OF_MEMORY,
    HIPBLAS_STATUS_ALLOC_FAILED,
    WAVE32,
    WAVE64,
    assert_is_product,
    on,
    operand,
)


@pytest.mark.parametrize(
    ("statuses", "status_name"),
    [
        ({"hipblas": None, "hiprtc": None, "hip": 999}, "hipErrorUnknown"),
        ({"hiprtc": 11}, "HIPRTC_ERROR_INTERNAL_ERROR"),
        ({"hipblas": 6}, "HIPBLAS_STATUS_INTERNAL_ERROR"),
    ],
    ids=["runtime", "compiler", "blas"],
)
@pytest.mark.lengthy
def test_each_call_of_a_workload_fails_in_turn(statuses, status_name):
    assert_each_failure_is_raised(statuses, status_name, **WAVE64)


def test_whatever_takes_device_memory_is_retried_when_there_was_none():
    statuses = {
        "hipMalloc": HIP_ERROR_OUT_OF_MEMORY,
        "hipModuleLoadData": HIP_ERROR_OUT_OF_MEMORY,
        "hipblasCreate": HIPBLAS_STATUS_ALLOC_FAILED,
    }
    assert_each_failure_is_retried(statuses, **WAVE32)


@on(WAVE64)
def test_no_error_is_left_for_hipblas_to_find():
    a = operand(16, 16)
    with ga.Stream() as stream:
        ga.evaluate(a + a)
        assert not stream.record().done
        assert_is_product(a @ a, a, a)
        ga.evaluate(a + a)
        assert not stream.done
        assert_is_product(a @ a, a, a)
    with pytest.raises(ga.OutOfMemoryError):
        ga.empty(1 << 40, ga.uint8)
    assert_is_product(ga.matmul(a, a, precision="fp8"), a, a)


def test_a_compile_error_is_raised_with_its_whole_log(tmp_path):
    script = """
        import gpuarray as ga
        from gpuarray._kernels import render
        render._read = lambda name: "#error the last word"
        ga.evaluate(ga.asarray([1.0]) + 1)
    """
    settings = {"GPUARRAY_CACHE_DIR": str(tmp_path)}
    error = emulator.run(script, env=settings, check=False, **WAVE64).stderr
    assert "DeviceError: hiprtcCompileProgram failed" in error
    assert "error: #error the last word" in error
