"""What is planned for a product with a transpose, on described devices."""

import dataclasses

import pytest

from gpuarray._gemm import table
from gpuarray._gemm.choice import scratch_limit
from gpuarray._gemm.mirror import needs_no_mirror
from gpuarray._gemm.plan import plan
from gpuarray._gemm.problem import pose
from gpuarray._gemm.symmetric.triangle import Halves, Panels
from unit.described import HOPPER, amd, nvidia, operand


def problem_of(dtype, *shape):
    a = operand(dtype, *shape)
    symmetry = "hermitian" if a.dtype.kind == "c" else "symmetric"
    return pose(a, a.transposed)._replace(symmetry=symmetry)


@pytest.mark.parametrize(
    ("dtype", "shape", "way"),
    [
        ("float64", (8192, 8192), "halvings"),
        ("bfloat16", (8192, 8192), "halvings"),
        ("float16", (8193, 4097), "halvings"),
        ("float64", (2500, 2500), "rank update"),
        ("complex128", (2500, 2500), "rank update"),
        ("float64", (512, 100000), "panels"),
        ("complex128", (4000, 32), "own kernel"),
        ("complex64", (500, 200, 40), "own kernel"),
    ],
)
def test_each_way_has_its_shapes(dtype, shape, way):
    chosen = plan(problem_of(dtype, *shape), HOPPER)
    assert chosen.route == "symmetric"
    assert way in str(chosen._variant)


def test_what_gains_nothing_goes_to_the_plain_call():
    assert plan(problem_of("float16", 4096, 256), HOPPER).route == "gemm"


def test_a_general_product_is_refused():
    general = problem_of("float64", 8192, 8192)._replace(symmetry="")
    assert "not known" in plan(general, HOPPER).refused["symmetric"]


@pytest.mark.parametrize("card", [nvidia((8, 0)), amd("gfx942", (6, 4))], ids=["sm_80", "gfx942"])
def test_elsewhere_only_the_plain_gemm_is_used_unasked(card):
    for dtype in "float32", "float64", "complex64", "float16":
        large = plan(problem_of(dtype, 8192, 8192), card)
        assert large.route == "symmetric"
        assert isinstance(large._variant, Halves | Panels)
        assert "own kernel" not in str(plan(problem_of(dtype, 4096, 32), card)._variant)


def test_the_mirror_is_spared_only_where_that_was_tried():
    real = problem_of("float16", 4096, 256)
    assert needs_no_mirror(real, HOPPER)
    assert not needs_no_mirror(problem_of("complex64", 4096, 256), HOPPER)
    others = [nvidia((9, 0), (13, 0, 2)), nvidia((9, 0), (13, 2, 0)), nvidia((10, 0))]
    for device in *others, amd("gfx942", (6, 4)):
        assert not needs_no_mirror(real, device)


def test_padding_stays_within_the_scratch_limit():
    problem = problem_of("float16", 8193, 4097)
    assert 0 < plan(problem, HOPPER)._choice.scratch <= scratch_limit(HOPPER)
    small = dataclasses.replace(HOPPER, memory=2**30)
    assert isinstance(dict(table.answers(problem, small))["symmetric"], str)


@pytest.mark.parametrize("cut", [Halves(1, 8), Halves(3, 8), Panels(1, 1), Panels(3, 8)], ids=str)
def test_blocks_cover_the_lower_triangle_once(cut):
    for n in (66, 72, 73, 127, 128, 129, 139):
        covered = []
        for top, left, rows, columns, count, step in cut.blocks(n):
            assert min(rows, columns) > 1
            for shift in range(0, count * step or 1, step or 1):
                covered += [
                    (top + shift + i, left + shift + j) for i in range(rows) for j in range(columns)
                ]
        assert len(covered) == len(set(covered))
        assert all(max(place) < n for place in covered)
        assert sum(row >= column for row, column in covered) == n * (n + 1) // 2
