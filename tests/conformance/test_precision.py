"""`precision=`, `with ga.precision(...)` and `explain`."""

import asyncio
import enum
import threading

import numpy as np
import pytest
from hypothesis import given, strategies as st

import gpuarray as ga

from .compare import assert_equal
from .data import BFLOAT16, E4M3, FP8, counting, every_value, random_values, small_integers, widen
from .layouts import LAYOUTS, Twin, broadcastable_to, draw_twin, lay_out, lengths, shapes
from .products import (
    MODES,
    REDUCED_MODES,
    assert_accurate_product,
    assert_exact_product,
    assert_reduced_product,
    rounded_operand,
)

# Under tf32 a device may keep the low bits; these modes always round.
ROUNDING_MODES = ["fp16", "bf16", "fp8"]


def multiply(a, b, mode, **keywords):
    return ga.matmul(ga.asarray(a), ga.asarray(b), precision=mode, **keywords)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((32, 64), (64, 48)),
        ((67, 131), (131, 35)),
        ((3, 5, 17), (3, 17, 7)),
        ((2, 1, 5, 17), (3, 17, 7)),
        ((17,), (17,)),
        ((9, 17), (17,)),
        ((17,), (17, 9)),
        ((9, 1), (1, 7)),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_the_result_is_the_product_of_the_rounded_operands(mode, dtype, left, right, rng):
    a, b = random_values(rng, left, dtype), random_values(rng, right, dtype)
    assert_reduced_product(multiply(a, b, mode), a, b, mode)


@pytest.mark.parametrize(
    "case",
    [
        "fp8 float16 float16",
        "fp8 bfloat16 bfloat16",
        "fp8 bfloat16 float32",
        "fp8 float8_e4m3fn float32",
        "fp16 float16 float32",
        "bf16 float32 bfloat16",
        "bf16 float32 float64",
        "tf32 float16 float32",
    ],
)
@pytest.mark.parametrize(("m", "k", "n"), [(16, 32, 16), (7, 19, 5)])
def test_narrow_and_mixed_operands(case, m, k, n, rng):
    mode, left, right = case.split()
    a, b = random_values(rng, (m, k), left), random_values(rng, (k, n), right)
    assert_reduced_product(multiply(a, b, mode), a, b, mode)


@pytest.mark.parametrize("dtype", FP8, ids=str)
@pytest.mark.may_fall_back
def test_under_fp8_an_operand_already_in_fp8_stays_as_it_is(dtype, rng):
    raw = every_value(dtype).reshape(16, 16).copy()
    raw[~np.isfinite(widen(raw))] = 0
    diagonal = np.diag(random_values(rng, 16, "float32"))
    expected = widen(raw) @ rounded_operand(diagonal, "fp8")
    assert_equal(multiply(raw, diagonal, "fp8"), expected.astype("float32"))
    assert_equal(multiply(diagonal, raw.T, "fp8"), expected.T.astype("float32"))


def test_dtype_still_chooses_the_result(rng):
    a, b = random_values(rng, (2, 19, 19), BFLOAT16)
    assert_reduced_product(multiply(a, b, "fp8", dtype=ga.float32), a, b, "fp8", "float32")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("mode", "bits"), [("fp16", 10), ("bf16", 7), ("fp8", 3)])
def test_operands_are_rounded_once_to_nearest_even(mode, bits, dtype):
    ties = (1 + (np.arange(8) + 0.5) * 2.0**-bits).astype(dtype)
    row = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, 9), -ties])
    a, identity = np.tile(row, (16, 1)), np.eye(32, dtype=dtype)
    expected = rounded_operand(a, mode).astype(dtype)
    assert_equal(multiply(a, identity, mode), expected)
    assert_equal(multiply(identity, a.T, mode), expected.T)


@pytest.mark.parametrize("largest", [448, 449, 224, 225, 240, 241, 120, 121, 256, 1, 3e-5])
def test_fp8_scales_the_largest_magnitude_into_the_top_half_of_the_range(largest):
    # Which of the small entries become subnormal or zero reveals the scale.
    a = np.diag(-largest * 0.63 ** np.arange(32)).astype("float32")
    expected = rounded_operand(a, "fp8").astype("float32")
    assert_equal(multiply(a, np.eye(32, dtype="float32"), "fp8"), expected)


@pytest.mark.parametrize("mode", ["fp16", "fp8"])
@pytest.mark.parametrize("position", [0, 35_000, -1])
def test_the_largest_magnitude_is_found_anywhere(mode, position, rng):
    a, b = 1e4 * random_values(rng, (4099, 17), "float32"), random_values(rng, (17, 2), "float32")
    a.flat[position] = -3e6
    assert_reduced_product(multiply(a, b, mode), a, b, mode)


@pytest.mark.parametrize("mode", ["fp16", "fp8"])
def test_the_scale_ignores_what_lies_outside_a_view(mode, rng):
    a = random_values(rng, (16, 16), "float32")
    surrounded = ga.asarray(np.pad(a, 8, constant_values=1e30))[8:-8, 8:-8]
    assert_reduced_product(ga.matmul(surrounded, surrounded, precision=mode), a, a, mode)


def test_one_layout_is_scaled_rightly_at_every_alignment(rng):
    b = random_values(rng, (64, 16), BFLOAT16)
    rows = random_values(rng, (128, 68), BFLOAT16)
    on_device = ga.asarray(rows)
    for start in (4, 2, 1, 3, 0):  # one plan serves the first four, and the best aligned makes it
        columns = slice(start, start + 64)
        found = ga.matmul(on_device[:, columns], ga.asarray(b), precision="fp8", dtype=ga.float32)
        assert_reduced_product(found, rows[:, columns], b, "fp8", "float32")


@pytest.mark.parametrize("mode", ["fp16", "fp8"])
def test_the_scale_follows_an_operand_that_changes(mode, rng):
    host = random_values(rng, (16, 16), "float32")
    a = ga.array(host)
    for factor in (1, 2.0**30, 2.0**-60):
        a *= factor
        host *= factor
        assert_reduced_product(ga.matmul(a, a, precision=mode), host, host, mode)


@pytest.mark.parametrize(
    ("dtype", "left", "right"),
    [
        ("float32", 1e-30, 1),
        ("float32", 1, 1e30),
        ("float32", 1e30, 1e-30),
        ("float32", 1e-16, 1e-16),
        ("float32", 1e17, 1e17),
        ("float64", 1e-150, 1e-150),
        ("float64", 1e200, 1),
        ("float64", 1e-150, 1e200),
        ("float64", 1e200, 1e100),
    ],
)
@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_tiny_and_huge_operands(mode, dtype, left, right, rng):
    a, b = left * random_values(rng, (16, 32), dtype), right * random_values(rng, (32, 16), dtype)
    assert_reduced_product(multiply(a, b, mode), a, b, mode)


@pytest.mark.parametrize(
    ("dtype", "huge", "meeting"),
    [
        ("float32", 1e30, 0),
        ("float32", 2.0**76, 2.0**63),
        ("float64", 1e200, 0),
        ("float64", 2.0**523, 2.0**510),
    ],
)
@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_huge_entries_that_never_meet(mode, dtype, huge, meeting):
    # The product of the two scales overflows, though no output does.
    a, b = np.zeros((2, 16, 16), dtype)
    a[:, 0] = b[1] = huge
    a[:, 2] = b[2] = meeting
    assert_equal(multiply(a, b, mode), np.full((16, 16), meeting**2, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_zero_and_empty_operands(mode, dtype, rng):
    a, zeros = random_values(rng, (17, 17), dtype), np.zeros((17, 17), dtype)
    assert_equal(multiply(a, zeros, mode), zeros)
    assert_equal(multiply(zeros, zeros, mode), zeros)
    assert_equal(multiply(a[:, :0], a[:0], mode), zeros)
    assert_equal(multiply(a[:0], a, mode), zeros[:0])


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("m", "k", "n"), [(16, 32, 16), (7, 19, 5)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_nan_and_infinity_reach_exactly_their_outputs(mode, dtype, m, k, n, special, rng):
    a, b = small_integers(rng, (m, k), dtype) * 2.0**20, small_integers(rng, (k, n), dtype)
    a[2, -1] = b[0, 3] = special
    expected = (a[:, :, None] * b).sum(axis=1)
    actual = multiply(a, b, mode).get()
    if mode == "fp8":  # e4m3 has no infinity
        expected[np.isinf(expected) & np.isnan(actual)] = np.nan
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_a_nan_with_only_low_bits_set_stays_nan(mode):
    a = np.ones((16, 16), "float32")
    a.view("uint32")[3, 5] = 0x7F800001 if mode != "tf32" else 0x7FFFFFFF
    result = multiply(a, np.ones((16, 16), "float32"), mode).get()
    assert np.isnan(result[3]).all()
    assert (np.delete(result, 3, axis=0) == 16).all()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("m", "k", "n"), [(16, 32, 48), (5, 19, 3)])
@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_layouts_of_operands_and_out(mode, m, k, n, layout, rng):
    a, b = small_integers(rng, (m, k), "float32"), small_integers(rng, (k, n), "float32")
    out = Twin(np.full((m, n), np.nan, "float32"), layout)
    ga.matmul(lay_out(a, layout), lay_out(b, layout), out=out.device, precision=mode)
    out.host[...] = a @ b
    out.check()


@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_out_may_be_an_operand(mode, rng):
    host = small_integers(rng, (48, 48), "float32")
    a = ga.array(host)
    ga.matmul(a, a, out=a, precision=mode)
    assert_equal(a, host @ host)


@given(st.data(), shapes(max_dims=2), st.sampled_from(REDUCED_MODES))
def test_any_shapes_and_strides(data, batch, mode):
    m, k, n = (data.draw(lengths | st.sampled_from([16, 17])) for _ in range(3))
    a, b = (
        draw_twin(data, data.draw(broadcastable_to(batch)) + core, "float32", random_values)
        for core in ((m, k), (k, n))
    )
    assert_reduced_product(ga.matmul(a.device, b.device, precision=mode), a.host, b.host, mode)
    a.check()
    b.check()


@pytest.mark.parametrize("mode", REDUCED_MODES)
def test_integer_bool_and_complex_operands_switch_the_mode_off(mode, rng):
    integers = random_values(rng, (16, 16), "int32")
    assert_exact_product(multiply(integers, integers, mode), integers, integers)
    floats = random_values(rng, (16, 16), "float32")
    for dtype in ("int8", "bool", "complex64"):
        identity = np.eye(16, dtype=dtype)
        assert_exact_product(multiply(floats, identity, mode), floats, identity)
        assert_exact_product(multiply(identity, floats, mode), identity, floats)


@pytest.mark.parametrize(
    "case",
    [
        "bf16 float16 float16",
        "fp16 bfloat16 bfloat16",
        "tf32 float16 float16",
        "fp8 float8_e5m2 float8_e5m2",
        "bf16 float16 float32",
        "fp16 float32 bfloat16",
    ],
)
@pytest.mark.may_fall_back
def test_a_mode_is_ignored_where_it_cannot_narrow_the_operands(case, rng):
    mode, left, right = case.split()
    a, b = random_values(rng, (16, 16), left), random_values(rng, (16, 16), right)
    assert_accurate_product(multiply(a, b, mode), a, b)


FINE = 1 + 2.0**-12  # rounds to 1 in every rounding mode


def rounds(expression="a @ b"):
    """Whether a product rounds its operands under the precision now in force."""
    a, b = ga.full((2, 2), FINE, "float32"), ga.ones((2, 2), "float32")
    names = {"ga": ga, "a": a, "b": b}
    exec(f"c = {expression}", names)
    return bool((names["c"].get() % 1 == 0).all())


@pytest.mark.parametrize(
    "expression",
    [
        "a @ b",
        "a; c @= b",
        "a.get() @ b",
        "a.dot(b)",
        "ga.dot(a, b)",
        "ga.matmul(a, b)",
        "ga.tensordot(a, b)",
    ],
)
@pytest.mark.parametrize("mode", ROUNDING_MODES)
def test_the_block_reaches_the_products_that_take_the_keyword(mode, expression):
    assert not rounds(expression)
    with ga.precision(mode):
        assert rounds(expression)
    assert not rounds(expression)


@pytest.mark.parametrize(
    "name", ["vdot", "inner", "outer", "vecdot", "matvec", "vecmat", "multiply"]
)
def test_the_block_reaches_nothing_else(name):
    with ga.precision("bf16"):
        assert not rounds(f"ga.{name}(a, b)")


@pytest.mark.parametrize("call", ["a.dot(b", "ga.dot(a, b", "ga.matmul(a, b", "ga.tensordot(a, b"])
def test_the_keyword_overrides_the_block(call):
    assert rounds(f"{call}, precision='bf16')")
    with ga.precision("bf16"):
        assert not rounds(f"{call}, precision='auto')")
        assert not rounds(f"{call}, precision='native')")


def test_a_mode_may_be_a_member_of_an_enumeration():
    mode = enum.Enum("Mode", {"HALF": "bf16"}, type=str).HALF
    a = ga.full((16, 16), 1 + 2.0**-10, "float32")
    assert_equal(ga.matmul(a, a, precision=mode), np.full((16, 16), 16, "float32"))
    with ga.precision(mode):
        assert_equal(a @ a, np.full((16, 16), 16, "float32"))


def test_blocks_nest_and_unwind():
    with ga.precision("bf16"):
        with pytest.raises(KeyError), ga.precision("native"):
            assert not rounds()
            raise KeyError
        assert rounds()
    assert not rounds()


def test_a_block_is_local_to_its_thread():
    entered, finished = threading.Event(), threading.Event()

    def hold_a_block():
        with ga.precision("bf16"):
            entered.set()
            finished.wait(60)

    thread = threading.Thread(target=hold_a_block)
    thread.start()
    try:
        assert entered.wait(60)
        assert not rounds()
    finally:
        finished.set()
        thread.join()


def test_a_block_is_local_to_its_task():
    async def under(mode):
        with ga.precision(mode):
            await asyncio.sleep(0)
            return rounds()

    async def both():
        return await asyncio.gather(under("bf16"), under("native"))

    assert asyncio.run(both()) == [True, False]


@pytest.mark.parametrize(
    "statement",
    [
        "ga.matmul(a, a, precision='fp4')",
        "ga.matmul(a[:0], a, precision='fp4')",
        "ga.dot(a.astype(int), a.astype(int), precision='fp4')",
        "ga.dot(a, 2, precision='fp4')",
        "ga.tensordot(a, a, precision='fp4')",
        "ga.explain(a, a, precision='fp4')",
        "with ga.precision('fp4'): pass",
    ],
)
def test_an_unknown_mode_lists_the_valid_ones(statement):
    with pytest.raises(ValueError, match="fp4") as refusal:
        exec(statement, {"ga": ga, "a": ga.asarray(counting(2, 2))})
    assert all(mode in str(refusal.value) for mode in MODES)


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32", "complex64", E4M3], ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_explain_describes_a_plan(mode, dtype):
    plan = ga.explain(ga.empty((32, 64), dtype), ga.empty((64, 16), dtype), precision=mode)
    assert isinstance(plan.route, str) and plan.route in str(plan)
    assert isinstance(plan.compute, str) and plan.compute
    assert plan.fallback is None or (isinstance(plan.fallback, str) and plan.fallback)
    assert plan.route not in plan.refused
    assert all(isinstance(reason, str) and reason for reason in plan.refused.values())


def test_explain_follows_the_block():
    a = ga.empty((32, 32), "float32")
    with ga.precision("fp8"):
        inside = str(ga.explain(a, a))
    assert inside == str(ga.explain(a, a, precision="fp8")) != str(ga.explain(a, a))


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64", "complex64"])
def test_plain_products_never_fall_back(dtype):
    a = ga.empty((32, 32), dtype)
    assert ga.explain(a, a).fallback is None


def test_explain_refuses_what_the_product_refuses():
    with pytest.raises(ValueError):
        ga.explain(ga.empty((2, 3)), ga.empty((2, 3)))
    with pytest.raises(TypeError):
        ga.explain(ga.empty((2, 2)), ga.empty((2, 2)), dtype=E4M3)
