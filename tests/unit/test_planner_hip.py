"""The planner on described AMD devices, either side of every gate."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.terms import Epilogue
from gpuarray._hip.gates import GATES
from unit.described import amd, planned, planned_layer

REQUESTS = {
    "FP16": (ga.float16, "auto", "gemm"),
    "BF16": (ga.float32, "bf16", "rounded"),
    "TF32": (ga.float32, "tf32", "rounded"),
    "FP8": (ga.bfloat16, "fp8", "fp8"),
}
RELEASES = [(5, 7), (6, 0), (6, 1), (6, 3), (6, 4), (7, 0), (7, 2)]

# Written out, not read from the table: the first release for the 16-bit types, TF32 and FP8.
EXPECTED = {
    "gfx906": (None, None, None),
    "gfx908": ((5, 7), None, None),
    "gfx90a": ((5, 7), None, None),
    "gfx940": ((6, 0), (6, 1), (6, 0)),
    "gfx941": ((6, 0), (6, 1), (6, 0)),
    "gfx942": ((6, 0), (6, 1), (6, 0)),
    "gfx950": ((7, 0), None, (7, 0)),
    "gfx1030": (None, None, None),
    "gfx1100": ((5, 7), None, None),
    "gfx1101": ((5, 7), None, None),
    "gfx1102": ((5, 7), None, None),
    "gfx1150": ((6, 4), None, None),
    "gfx1151": ((6, 4), None, None),
    "gfx1200": ((6, 4), None, (6, 4)),
    "gfx1201": ((6, 4), None, (6, 4)),
    "gfx9999": (None, None, None),  # unknown to us
}


@pytest.mark.parametrize("architecture", EXPECTED)
@pytest.mark.parametrize("title", REQUESTS)
def test_either_side_of_a_gate(architecture, title):
    sixteen, tf32, fp8 = EXPECTED[architecture]
    first = {"FP16": sixteen, "BF16": sixteen, "TF32": tf32, "FP8": fp8}[title]
    dtype, precision, route = REQUESTS[title]
    for release in RELEASES:
        plan = planned(amd(f"{architecture}:xnack-", release), dtype, precision=precision)
        if first and release >= first:
            assert (plan.route, plan.fallback) == (route, None)
            continue
        assert (plan.route, plan.compute) == ("float32", "float32")
        named = [f"ROCm {first[0]}.{first[1]}", f"found {release[0]}.{release[1]}"] if first else []
        assert all(word in plan.fallback for word in [title, *(named or [f"is {architecture}"])])


@pytest.mark.parametrize("architecture", EXPECTED)
@pytest.mark.parametrize(
    ("scheme", "route"),
    [("int8", "rescaled"), ("fp8_e4m3 row", "rescaled"), ("fp8_e5m2 tensor", "scaled")],
)
def test_quantized_operands_either_side_of_a_gate(architecture, scheme, route):
    sixteen, _, fp8 = EXPECTED[architecture]
    title, first = ("INT8", sixteen) if scheme == "int8" else ("FP8", fp8)
    for release, m in itertools.product(RELEASES, [1, 512]):
        plan = planned_layer(amd(architecture, release), scheme, m)
        if first and release >= first:
            assert (plan.route, plan.fallback) == (route, None)
            continue
        assert (plan.route, plan.compute) == ("float32", "float32")
        needed = f"ROCm {first[0]}.{first[1]}" if first else f"is {architecture}"
        assert title in plan.fallback and needed in plan.fallback


@pytest.mark.parametrize("architecture", ["gfx942", "gfx950", "gfx1201"])
@pytest.mark.parametrize("scheme", ["fp8_e4m3 block", "fp8_e4m3 tile"])
def test_no_release_has_block_scales(architecture, scheme):
    plan = planned_layer(amd(architecture, RELEASES[-1]), scheme)
    assert plan.route == "float32"
    assert plan.fallback == "FP8 with block scales has no hardware path on hip:0 (Card)."


@pytest.mark.parametrize("architecture", EXPECTED)
def test_the_one_shortcut_comes_with_fp8(architecture):
    first = EXPECTED[architecture][2]
    for release, hipblaslt in itertools.product(RELEASES, [True, False]):
        device = amd(architecture, release, hipblaslt)
        has_it = first and release >= first and hipblaslt
        assert device.shortcuts == ({"options"} if has_it else set())
        plan = planned(device, ga.float32, epilogue=Epilogue(True, None, None, None, plain=True))
        assert (plan.route, plan.fallback) == ("gemm" if has_it else "separate", None)


def test_every_architecture_in_the_table_is_listed_above():
    assert {name for family in GATES for name in family.architectures} <= set(EXPECTED)


def test_without_hipblaslt_only_fp8_falls_back():
    device = amd("gfx942", (7, 2), hipblaslt=False)
    assert "hipBLASLt" in planned(device, ga.float32, precision="fp8").fallback
    assert "hipBLASLt" in planned_layer(device, "fp8_e4m3 row").fallback
    assert planned(device, ga.float16).fallback is None
    assert planned_layer(device, "int8").fallback is None


@pytest.mark.parametrize(
    ("architecture", "dtype", "precision", "compute"),
    [
        ("gfx942", ga.float32, "fp8", "float8_e4m3fnuz"),
        ("gfx942", ga.float8_e4m3fnuz, "auto", "float8_e4m3fnuz"),
        ("gfx942", ga.float8_e5m2fnuz, "auto", "float8_e5m2fnuz"),
        ("gfx942", ga.float8_e4m3fn, "auto", "float8_e4m3fnuz"),
        ("gfx942", ga.float8_e5m2, "auto", "float32"),  # it has infinities, and FNUZ has none
        ("gfx1201", ga.float32, "fp8", "float8_e4m3fn"),
        ("gfx1201", ga.float8_e4m3fn, "auto", "float8_e4m3fn"),
        ("gfx1201", ga.float8_e4m3fnuz, "auto", "float32"),
    ],
)
def test_fp8_is_multiplied_in_the_devices_own_encoding(architecture, dtype, precision, compute):
    assert planned(amd(architecture, (7, 2)), dtype, precision=precision).compute == compute


@pytest.mark.parametrize(
    ("architecture", "compute"),
    [("gfx942", "float8_e4m3fnuz x float8_e5m2fnuz"), ("gfx950", "float8_e4m3fn x float8_e5m2")],
)
def test_quantized_codes_are_in_the_devices_own_encoding(architecture, compute):
    assert planned_layer(amd(architecture, (7, 2)), "fp8_e5m2 row").compute == compute


def test_the_one_change_of_encoding_that_we_make_is_exact():
    values = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e4m3fn).astype("float32")
    halved = (values / 2).astype(ml_dtypes.float8_e4m3fnuz)
    np.testing.assert_array_equal(halved.astype("float32") * 2, values)


def test_a_launch_stays_under_two_to_the_32_threads():
    assert amd("gfx942", (7, 2)).max_blocks * 256 < 2**32
