"""Which misaligned products the planner pads, and how."""

import dataclasses

import pytest

from gpuarray._gemm.plan import plan
from gpuarray._gemm.precision import entry_of
from gpuarray._gemm.problem import pose
from gpuarray._gemm.staging import plain_stages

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


def test_a_pointer_that_may_be_aligned_to_pairs_needs_more_to_gain():
    a, b = matrices(32720, 152, 1184, turned="b")
    assert planned(HOPPER, a._replace(aligned=False), b).route == "gemm"
    assert planned(HOPPER, a._replace(strides=(1185, 1)), b).route == "ragged"


def test_many_long_odd_rows_times_a_few_columns_are_padded():
    assert planned(HOPPER, *matrices(42048, 64, 1281, turned="b")).route == "ragged"
    assert planned(HOPPER, *matrices(42048, 16, 1281, turned="b")).route != "ragged"


def test_odd_float64_columns_an_even_number_apart_are_padded():
    a, b = matrices(431, 456, 2632, "float64", "a")
    assert planned(HOPPER, a, b).route == "gemm"
    assert planned(HOPPER, a._replace(strides=(1, 434)), b).route == "ragged"
    a, b = matrices(747, 3464, 857, "float64", "a")  # a second wave of blocks, mostly idle
    assert planned(HOPPER, a._replace(strides=(1, 748)), b).route == "ragged"


def test_float64_needs_more_to_gain_where_the_result_is_one_wave_of_blocks():
    assert planned(HOPPER, *matrices(1277, 1554, 858, "float64", "a")).route == "gemm"


@pytest.mark.parametrize(
    ("m", "k", "pitch", "route"),
    [
        (1637, 1193, 649, "ragged"),
        (1637, 1193, 650, "gemm"),
        (99, 19000, 649, "gemm"),
        (600, 99, 649, "gemm"),
    ],
)
def test_complex128_is_copied_only_to_close_an_odd_gap_in_a_large_product(m, k, pitch, route):
    a, b = matrices(m, 646, k, "complex128")
    assert planned(HOPPER, a, b._replace(strides=(pitch, 1))).route == route


@pytest.mark.parametrize(("n", "by_columns"), [(128, False), (127, True), (4096, True)])
def test_a_small_operand_is_staged_by_rows_unless_that_misaligns_it(n, by_columns):
    a, b = matrices(3000, n, 512, "float32")
    problem = pose(a, b._replace(strides=(2, 1024)))
    stages = plain_stages(problem, entry_of(problem, HOPPER), problem.result, HOPPER)
    assert stages[1].layout.by_columns == by_columns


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
    a = operand("float64", 1200, 501)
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
