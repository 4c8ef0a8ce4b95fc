"""The warp matrix instructions, and what else the kernels that use them need."""

import numpy as np
import pytest

from emulator import amd
from emulator.support import on

from .amd import Amd
from .gpu import BF16, Gpu, caught, small_integers
from .test_kernels import results

# PTX's fragment layouts. Each warp has a tile of its own; A and B run along k, in 8 words.
MULTIPLY = """
    const int group = t % 32 / 4, member = t % 4;
    const unsigned* row = a + (t / 32 * 16 + group) * 8 + member;
    const unsigned* column = b + (t / 32 * 8 + group) * 8 + member;
    Sum* own = c + (t / 32 * 16 + group) * 8 + 2 * member;
    Sum sums[4] = {own[0], own[1], own[64], own[65]};
    const unsigned left[4] = {row[0], row[64], row[4], row[68]}, right[2] = {column[0], column[4]};
    for (int twice = 0; twice < 2; ++twice) hardware_multiply_TYPE(sums, left, right);
    own[0] = sums[0], own[1] = sums[1], own[64] = sums[2], own[65] = sums[3];
"""
FRAGMENTS = "int sums[4] = {}; unsigned a[4] = {}, b[2] = {};"
CALL = "hardware_multiply_int8(sums, a, b);"


@pytest.mark.parametrize(
    ("dtype", "sums", "depth"),
    [(np.float16, "float", 16), (BF16, "float", 16), (np.int8, "int", 32)],
)
def test_fragment_layouts(gpu, dtype, sums, depth):
    a, b = small_integers((2, 16, depth), dtype), small_integers((2, 8, depth), dtype, seed=1)
    c = small_integers((2, 16, 8), f"{sums}32", seed=2)
    kernel = gpu.kernel(
        MULTIPLY.replace("TYPE", a.dtype.name),
        parameters="const unsigned* a, const unsigned* b, Sum* c",
        before=f"using Sum = {sums};",
    )
    for _ in range(2):  # once in each thread order
        out = gpu.upload(c)
        assert gpu.launch(kernel, gpu.upload(a), gpu.upload(b), out) == 0
        expected = c + 2 * np.float64(a) @ np.float64(b).mT
        np.testing.assert_array_equal(gpu.download(out, c.shape, c.dtype), expected)


@pytest.mark.parametrize(
    ("body", "threads"),
    [
        (f"if (t != 40) {CALL}", 64),
        (f"if (t % 2) {CALL}\nelse {CALL}", 64),
        (CALL, 48),
    ],
)
def test_all_32_lanes_must_take_part(gpu, body, threads):
    assert gpu.launch(gpu.kernel(FRAGMENTS + body), 0, block=(threads, 1, 1)) == 0
    assert caught("divergent matrix instruction")


@on({**amd((7, 2), "gfx1201"), "cuda": True})
def test_only_nvidia_targets_from_ampere_have_them():
    nvidia, other = Gpu(), Amd()
    for body in [FRAGMENTS + CALL, "\n#ifndef HARDWARE_TILES\n#error\n#endif\n"]:
        source = f' extern "C" __global__ void test(int* out) {{ {body} }}'
        assert nvidia.compile(source, "sm_80")[0] == 0
        assert nvidia.compile(source, "sm_75")[0] != 0
        assert other.compile(body, "gfx1201") is None


def test_48_kilobytes_of_aligned_shared_memory_and_byte_permutation(gpu):
    kernel = gpu.kernel("""
        __shared__ alignas(64) char first[24 << 10];
        alignas(16) __shared__ char second[24 << 10];
        out[0] = __alignof__(first);
        out[1] = __alignof__(second);
        out[2] = __byte_perm(0xb3b2b1b0, 0x17161514, 0x7f05);
    """)
    assert results(gpu, kernel, 3) == [64, 16, 0x1717B015]
