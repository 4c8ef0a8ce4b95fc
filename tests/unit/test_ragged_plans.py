"""Which misaligned products the planner pads, and how."""

import dataclasses

import pytest

from gpuarray._gemm.plan import plan
from gpuarray._gemm.problem import pose

from .described import HOPPER, amd, nvidia, operand, planned


def matrices(m, n, k, dtype="float16", turned="", batch=()):
    a = operand(dtype, *batch, k, m).transposed if "a" in turned else operand(dtype, *batch, m, k)
    b = operand(dtype, *batch, n, k).transposed if "b" in turned else operand(dtype, *batch, k, n)
    return a, b


@pytest.mark.parametrize("turned", ["", "a", "b", "ab"])
@pytest.mark.parametrize("size", [2049, 4097, 4098, 4100])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_large_odd_products_are_padded(dtype, size, turned):
    a, b = matrices(size, size, size, dtype, turned)
    assert planned(HOPPER, a, b).route == "ragged"
    assert planned(HOPPER, a, b, dtype="float32").route == "ragged"
    assert planned(HOPPER, a, b, precision="native").route == "gemm"


def test_a_misaligned_pointer_or_a_stack_is_padded():
    a, b = matrices(4096, 4096, 4096)
    assert planned(HOPPER, a._replace(aligned=False), b).route == "ragged"
    assert planned(HOPPER, *matrices(1023, 1023, 1023, batch=(16,))).route == "ragged"


@pytest.mark.parametrize("mode", ["tf32", "fp16", "bf16"])
def test_reduced_precisions_are_padded(mode):
    assert planned(HOPPER, *matrices(4097, 4097, 4097, "float32"), precision=mode).route == "ragged"


def test_float64_is_padded_and_complex_is_not():
    assert planned(HOPPER, *matrices(4097, 4097, 4097, "float64")).route == "ragged"
    assert planned(HOPPER, *matrices(4097, 4097, 4097, "complex128")).route == "gemm"


@pytest.mark.parametrize(
    ("m", "n", "k", "turned"),
    [(4096, 4096, 4096, ""), (4097, 4096, 4096, "b"), (4096, 4096, 4097, "a")],
)
def test_a_size_along_which_nothing_is_contiguous_may_be_odd(m, n, k, turned):
    assert planned(HOPPER, *matrices(m, n, k, turned=turned)).route == "gemm"


@pytest.mark.parametrize(("m", "n", "k"), [(513, 513, 513), (200_001, 101, 91), (8191, 8191, 33)])
def test_small_or_memory_bound_products_are_not_worth_the_copies(m, n, k):
    assert "cost" in planned(HOPPER, *matrices(m, n, k)).refused["ragged"]


@pytest.mark.parametrize("turned", ["", "b"])
def test_a_wide_result_of_short_sums_is_written_in_place(turned):
    _, b = matrices(8192, 50257, 768, turned=turned)
    for a in (operand("float16", 8192, 768), operand("float16", 8, 1024, 768)):
        assert "in phases" in str(planned(HOPPER, a, b))


def test_the_mirror_that_a_plain_symmetric_product_is_spared_counts_against_padding():
    a = operand("float64", 354, 1817)
    general = pose(a, a.transposed)
    assert plan(general._replace(symmetry="symmetric"), HOPPER).route == "gemm"
    assert plan(general, HOPPER).route == "ragged"


def test_scratch_is_bounded_however_large_the_product():
    device = dataclasses.replace(HOPPER, memory=2**33)
    chosen = planned(device, *matrices(30_001, 30_001, 30_001))
    assert chosen.route == "ragged"
    assert 0 < chosen._choice.scratch <= device.memory // 16


@pytest.mark.parametrize("card", [nvidia((8, 0)), amd("gfx942", (6, 4))], ids=["sm_80", "gfx942"])
def test_it_is_off_where_it_was_not_measured(card):
    assert planned(card, *matrices(4097, 4097, 4097)).route == "gemm"
