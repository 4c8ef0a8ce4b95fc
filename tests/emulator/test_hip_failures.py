"""What is HIP's own about failures. test_failures.py fails each of its calls in turn."""

import pytest

import emulator
import gpuarray as ga

from .support import WAVE64, assert_is_product, on, operand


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
