"""Any vendor call can fail. That must raise, leak nothing, and leave the library working."""

import pytest

import emulator
import gpuarray as ga

from .failures import assert_each_failure_is_raised, assert_each_failure_is_retried
from .support import CUBLAS_STATUS_ALLOC_FAILED, CUDA_ERROR_OUT_OF_MEMORY


@pytest.mark.parametrize(
    ("statuses", "status_name"),
    [
        ({"cublas": None, "cu": 999}, "CUDA_ERROR_UNKNOWN"),
        ({"nvrtc": 11}, "NVRTC_ERROR_INTERNAL_ERROR"),
        ({"cublas": 14}, "CUBLAS_STATUS_INTERNAL_ERROR"),
    ],
    ids=["driver", "compiler", "blas"],
)
@pytest.mark.lengthy
def test_each_call_of_a_workload_fails_in_turn(statuses, status_name):
    assert_each_failure_is_raised(statuses, status_name)


def test_whatever_takes_device_memory_is_retried_when_there_was_none():
    statuses = {
        "cuMemAlloc": CUDA_ERROR_OUT_OF_MEMORY,
        "cuModuleLoadData": CUDA_ERROR_OUT_OF_MEMORY,
        "cublasCreate": CUBLAS_STATUS_ALLOC_FAILED,
    }
    assert_each_failure_is_retried(statuses)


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
