"""Every kernel family has a test on hardware with an array of more than 2**31 elements."""

import importlib
import pkgutil

import gpuarray as ga
from conformance.test_large_families import CASES, LARGE
from gpuarray import _kernels

from .dry import dry_run

MOST_BYTES = 26 * 10**9
ELSEWHERE = {
    "test_arranging_kernels.test_past_two_billion_elements": "Correlate Join",
    "test_indexing_kernels.test_past_two_to_the_31": "Compact Fold Tally",
    "test_large.test_a_long_inner_axis": "Vector",
    "test_large_quantized.test_weights_of_more_than_2_to_the_31_elements": "Dequantize Thin",
    "test_random_kernels.test_draws_past_two_to_the_32_elements": "Fill",
    "test_reductions_large.test_scans_past_2_to_the_31": "ColumnScan",
    "test_route_batched.test_more_than_2_to_the_31_elements": "Batched",
    "test_route_outer.test_past_32_bit_offsets": "Outer",
    "test_route_skinny.test_past_32_bit_offsets": "SkinnyRows",
    "test_sort_large.test_sort_past_32_bits": "CountDigits RadixPass SortRows",
    "test_split_large.test_a_result_past_two_to_the_31_elements": (
        "SplitPack SplitMultiply SplitWhole SplitGather"
    ),
    "test_transposing.test_past_two_to_the_31_elements": "TiledMap",
}
NEVER_LARGE = {"Copy"}  # a graph copies at most 64 MiB


def families():
    names = [each.name for each in pkgutil.iter_modules(_kernels.__path__)]
    modules = [importlib.import_module(f"gpuarray._kernels.{n}") for n in names if "specs" in n]
    return {
        name.removesuffix("Spec")
        for module in modules
        for name, value in vars(module).items()
        if hasattr(value, "_fields") and hasattr(value, "recipe")
    }


def test_no_family_is_left_out():
    covered = set(NEVER_LARGE)
    for test, names in ELSEWHERE.items():
        module, function = test.split(".")
        assert hasattr(importlib.import_module(f"conformance.{module}"), function)
        covered.update(names.split())
    for name, case in CASES.items():
        with dry_run() as launches:
            for result, _, _ in case(LARGE):
                ga.evaluate(result)
                del result
            assert 2**31 < ga.memory.stats().peak < MOST_BYTES, name
        covered.update(family.removesuffix("Spec") for family in launches)
    assert covered - {"library"} == families()
