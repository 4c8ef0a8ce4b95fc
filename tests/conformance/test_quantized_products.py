"""Products with a QuantizedArray on either side or both."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, assert_within
from .data import BFLOAT16, E4M3, FP8, random_values, small_integers
from .layouts import LAYOUTS, Twin, lay_out
from .products import MODES
from .quantized import (
    BLOCK_SIZES,
    E4M3_SCHEMES,
    EACH_SCALING,
    FOUR_BIT_SCHEMES,
    SCHEMES,
    Quantized,
    assert_product,
    check_product,
    on_device,
    operand,
    quantize,
    sample,
)

EACH_ROUTE = ["fp8_e4m3 row", "fp8_e4m3 block", "int8 row", "nf4 64"]


@pytest.fixture(params=[5, 36])
def m(request):
    """Rows of activations: few enough for our own kernels, or enough for the library's."""
    return request.param


@pytest.mark.parametrize("scheme", SCHEMES)
def test_activations_by_weights_either_way_round(scheme, m, rng):
    x, q = sample(rng, (m, 272)), operand(rng, (40, 272), scheme)
    assert_product(ga.asarray(x) @ q.device.T, x, q.T)
    assert_product(q.device @ ga.asarray(x).T, q, x.T)


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_scales_across_the_inner_axis(scheme, m, rng):
    x, q = sample(rng, (m, 133)), operand(rng, (133, 141), scheme)
    check_product(x, q)
    check_product(q.T, x.T)


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_every_transpose_of_two_quantized_operands(scheme, m, rng):
    def pair(rows, columns):
        return operand(rng, (rows, columns), scheme), operand(rng, (columns, rows), scheme).T

    lefts, rights = pair(m, 133), pair(133, 41)
    for left in lefts:
        for right in rights:
            check_product(left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("fp8_e4m3 tensor", "fp8_e4m3 row"),
        ("fp8_e4m3 row", "fp8_e4m3 block"),
        ("fp8_e4m3 block", "fp8_e4m3 tile"),
        ("fp8_e4m3 tile", "fp8_e4m3 tensor"),
        ("fp8_e4m3 row", "fp8_e5m2 row"),
        ("fp8_e5m2 tensor", "fp8_e5m2 row"),
        ("fp8_e5m2 block", "fp8_e4m3 block"),
        ("int8 row", "fp8_e4m3 row"),
        ("int8 outliers", "fp8_e4m3 block"),
        ("int8 row", "int8 outliers"),
        ("nf4 64", "fp8_e4m3 row"),
        ("nf4 64", "int8 outliers"),
        ("nf4 32", "fp4 256"),
    ],
)
@pytest.mark.may_fall_back
def test_mixed_formats_and_scalings(left, right, m, rng):
    a, b = operand(rng, (m, 272), left), operand(rng, (40, 272), right)
    check_product(a, b.T)
    check_product(b, a.T)


@pytest.mark.parametrize(
    ("dtype", "scheme"),
    [
        *((dtype, "fp8_e4m3 row") for dtype in FP8),
        *((E4M3, s) for s in ("fp8_e4m3 tensor", "fp8_e4m3 block", "int8 row", "nf4 64")),
    ],
    ids=str,
)
@pytest.mark.may_fall_back
def test_a_raw_fp8_operand_keeps_its_values(dtype, scheme, m, rng):
    x, q = sample(rng, (m, 144), dtype), operand(rng, (40, 144), scheme)
    check_product(x, q.T)
    check_product(q, x.T)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "nf4 64"])
def test_few_and_many_rows(scheme, rng):
    q = operand(rng, (40, 144), scheme, BFLOAT16)
    for m in (1, 2, 7, 8, 9, 16, 17, 32, 33, 128, 129):
        check_product(sample(rng, (m, 144), BFLOAT16), q.T)


@pytest.mark.parametrize("scheme", EACH_ROUTE)
def test_inner_sizes_that_need_padding(scheme, m, rng):
    for k in (1, 15, 17, 129, 255, 256, 257):
        check_product(sample(rng, (m, k)), operand(rng, (35, k), scheme).T)


def test_several_blocks_and_tiles_along_every_axis(rng):
    x, q = sample(rng, (131, 260)), operand(rng, (133, 260), "fp8_e4m3 tile")
    check_product(x, q.T)
    check_product(Quantized.of(x, "fp8_e4m3 tile"), q.T)


@pytest.mark.parametrize("size", BLOCK_SIZES)
def test_every_block_size_of_4_bit_weights(size, rng):
    k = 2 * size + 17
    q = operand(rng, (5, k), f"nf4 {size}", BFLOAT16)
    check_product(sample(rng, (2, k), BFLOAT16), q.T)
    check_product(sample(rng, (2, 5), BFLOAT16), q)


@pytest.mark.parametrize("scheme", FOUR_BIT_SCHEMES)
def test_beside_4_bit_weights_the_dense_operand_keeps_every_bit(scheme, rng):
    x = random_values(rng, (3, 80), "float32")
    q = quantize(np.eye(80, dtype="float32") * 6, scheme)
    for weights in (q, q.T):
        assert_equal(ga.asarray(x) @ weights, x * 6)


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_vectors_stacks_and_broadcasts(scheme, rng):
    for left, right in [
        ((37,), (5, 37)),
        ((37,), (2, 5, 37)),
        ((2, 18, 37), (35, 37)),
        ((3, 37), (2, 5, 37)),
        ((33, 37), (2, 35, 37)),
        ((2, 3, 37), (2, 5, 37)),
        ((2, 33, 37), (2, 35, 37)),
        ((2, 1, 3, 37), (3, 5, 37)),
    ]:
        x, q = sample(rng, left), operand(rng, right, scheme)
        check_product(x, q.mT)
        check_product(q, x.mT if x.ndim > 1 else x)
    check_product(Quantized.of(x, scheme), q.mT)
    check_product(sample(rng, (2, 1, 4, 5)), q)


@pytest.mark.parametrize("scheme", [*EACH_ROUTE, "int8 outliers"])
def test_a_quantized_vector(scheme, rng):
    v, x = operand(rng, (133,), scheme), sample(rng, (2, 5, 133))
    for left, right in [(v, v), (v, x[0, 0]), (x, v), (v, x.mT)]:
        check_product(left, right)


@pytest.mark.parametrize("scheme", [*EACH_ROUTE, "int8 outliers"])
def test_a_stack_with_all_axes_reversed_is_scaled_along_its_batch(scheme, rng):
    q = operand(rng, (5, 7, 3), scheme).T
    check_product(sample(rng, (4, 7)), q)
    check_product(q, sample(rng, (3, 5, 2)))


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_empty_products(scheme, rng):
    for left, right in [
        ((3, 0), (5, 0)),
        ((0, 16), (5, 16)),
        ((3, 16), (0, 16)),
        ((0, 3, 4), (5, 4)),
    ]:
        x, q = sample(rng, left), operand(rng, right, scheme)
        check_product(x, q.T)
        check_product(q, Quantized.of(x, scheme).mT)
    check_product(np.zeros((3, 0), "float32"), operand(rng, (0, 5), scheme))


@pytest.mark.parametrize("scheme", EACH_ROUTE)
def test_every_layout_of_the_dense_operand(scheme, rng):
    x, q = sample(rng, (5, 144)), operand(rng, (7, 144), scheme)
    for layout in LAYOUTS:
        assert_product(lay_out(x, layout) @ q.device.T, x, q.T)
        assert_product(q.device @ lay_out(x.T, layout), q, x.T)
    for part in (x[0], x[:, :1]):
        repeated = ga.broadcast_to(ga.asarray(part), (2, 5, 144))
        assert_product(repeated @ q.device.T, np.broadcast_to(part, (2, 5, 144)), q.T)


@pytest.mark.parametrize(
    ("scheme", "made_from", "dense", "dtype"),
    [
        ("fp8_e4m3 row", "bfloat16", "bfloat16", "float32"),
        ("fp8_e4m3 row", "bfloat16", "float32", None),
        ("fp8_e4m3 row", "float32", "float32", "bfloat16"),
        ("fp8_e4m3 row", "float32", "float64", None),
        ("fp8_e4m3 row", "float32", "int8", None),
        ("fp8_e4m3 tensor", "bfloat16", "bfloat16", None),
        ("int8 row", "float16", "float16", None),
        ("int8 outliers", "bfloat16", "bfloat16", None),
        ("nf4 64", "bfloat16", "bfloat16", "float32"),
        ("nf4 64", "bfloat16", "float32", None),
        ("nf4 64", "float64", "float64", None),
        ("fp4 64", "float16", "float16", None),
    ],
)
def test_result_dtypes(scheme, made_from, dense, dtype, m, rng):
    check_product(sample(rng, (m, 144), dense), operand(rng, (40, 144), scheme, made_from).T, dtype)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "nf4 64"])
def test_a_complex_partner_meets_the_dequantized_values(scheme, rng):
    z, q = random_values(rng, (3, 37), "complex64"), operand(rng, (5, 37), scheme)
    check_product(z, q.T)
    check_product(q, z.T)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 block", "int8 row", "fp4 64"])
def test_sums_that_pass_the_end_of_float16_on_the_way(scheme):
    x, weights = np.full((2, 2, 512), 96, "float16")
    weights[:, 256:] = -96
    x[:, -1] = 0
    x, q = ga.asarray(x), quantize(weights, scheme)
    assert_within(x @ q.T, np.full((2, 2), 96.0 * 96), 16, "float16")


@pytest.mark.parametrize(
    "expression",
    [
        "ga.dot(x, q.T)",
        "x.dot(q.T)",
        "ga.gemm(x, q.T)",
        "host @ q.T",
        "ga.matmul(host, q.T)",
        "(q @ host.T).T",
        "ga.dot(q, x.T).T",
        "ga.dot(x[None], q.T)[0]",
        "x.copy().__imatmul__(q.T)",
        "ga.dot(x, q.T, out=ga.empty_like(x))",
        *(f"ga.matmul(x, q.T, precision='{mode}')" for mode in MODES),
    ],
)
@pytest.mark.parametrize("scheme", ["int8 row", "nf4 64"])
def test_every_way_to_ask(scheme, expression, rng):
    host, q = sample(rng, (3, 48)), operand(rng, (48, 48), scheme)
    names = {"ga": ga, "host": host, "x": ga.asarray(host), "q": q.device}
    assert_product(eval(expression, names), host, q.T)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "nf4 64"])
def test_a_precision_block_changes_nothing_even_where_the_scales_do_not_suit(scheme, rng):
    x, q = sample(rng, (20, 48)), operand(rng, (48, 48), scheme)
    with ga.precision("fp8"):
        check_product(x, q.T)
        check_product(x, q)


@pytest.mark.parametrize("scheme", [*EACH_ROUTE, "int8 outliers"])
def test_out_of_any_layout_is_overwritten_and_nothing_else_is(scheme, m, rng):
    x, q = sample(rng, (m, 144)), operand(rng, (48, 144), scheme)
    for layout in LAYOUTS:
        out = Twin(np.full((m, 48), np.nan, "float32"), layout)
        assert ga.matmul(ga.asarray(x), q.device.T, out=out.device) is out.device
        assert_product(out.device, x, q.T)
        out.host[...] = out.device.get()
        out.check()


@pytest.mark.parametrize("scheme", [*EACH_ROUTE, "int8 outliers"])
def test_out_may_be_the_dense_operand(scheme, m, rng):
    host, q = sample(rng, (m, 144)), operand(rng, (144, 144), scheme)
    for weights in (q, q.T):
        x = ga.array(host)
        ga.matmul(x, weights.device, out=x)
        assert_product(x, host, weights)


def test_out_may_be_wider_than_the_result(rng):
    x, q = sample(rng, (5, 144)), operand(rng, (16, 144), "int8 row")
    out = ga.matmul(ga.asarray(x), q.device.T, out=ga.empty((5, 16), "float64"))
    assert_product(out, x, q.T, "float64")


@pytest.mark.may_fall_back
def test_int8_sums_go_past_int32():
    k = 2**31 // 127**2 + 2000
    q = quantize(np.float32([[1], [-1]]).repeat(k, axis=1), "int8 row")  # every code is 127
    assert_within(q @ q.T, np.array([[1.0, -1], [-1, 1]]) * k, 1e-6 * k, "float32")


@pytest.mark.parametrize(
    ("in_x", "in_weights"),
    [
        ([], []),
        ([3, 40], []),
        ([], [0, 46]),
        ([3, 40], [3, 40]),
        ([3, 9, 40], [9, 10]),
        (range(47), [5]),
        (range(47), range(47)),
    ],
    ids=str,
)
def test_outlier_columns_on_either_side_count_once(in_x, in_weights, rng):
    x, weights = random_values(rng, (5, 47), "float32"), random_values(rng, (7, 47), "float32")
    x[2, list(in_x)], weights[4, list(in_weights)] = 90.7, -70.3
    q = Quantized.of(weights, "int8 outliers")
    check_product(x, q.T)
    check_product(q, x.T)
    check_product(Quantized.of(x, "int8 outliers"), q.T)


def test_a_threshold_rescues_the_values_beside_an_outlying_activation(rng):
    x, weights = rng.standard_normal((2, 16, 256), "float32")
    x[:, 7], weights[:, 7] = 300, 0
    exact = x @ weights.T

    def error(scheme):
        product = ga.asarray(x) @ quantize(weights, scheme).T
        return np.linalg.norm(product.get() - exact) / np.linalg.norm(exact)

    assert error("int8 outliers") < 0.015 < 0.3 < error("int8 row")


@pytest.mark.parametrize("scheme", [*E4M3_SCHEMES, "int8 row", "nf4 64"])
def test_scales_of_opposite_extremes(scheme, m, rng):
    huge = 1e29 if scheme.startswith("fp8") else 1e37  # as far as each format promises
    for left, right in [(1e-33, huge), (huge, 1e-30), (1e-16, 1e-16), (1e17, 1e17)]:
        x = random_values(rng, (m, 144), "float32") * left
        q = Quantized.of(random_values(rng, (40, 144), "float32") * right, scheme)
        check_product(x, q.T)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 block", "fp8_e4m3 tile", "nf4 64"])
def test_blocks_of_very_different_sizes_in_one_row(scheme, m, rng):
    sizes = np.float32([1e12, 1e-25, 0, 1, 1e12, 1e-25]).repeat(128)
    x, weights = sample(rng, (m, 768)) * sizes, sample(rng, (40, 768)) * sizes
    check_product(x, Quantized.of(weights, scheme).T)


@pytest.mark.parametrize("scheme", ["int8 row", "nf4 64"])
def test_huge_entries_that_never_meet(scheme, m):
    # The product of the two scales overflows, though no output does. FP8 makes no such promise,
    # because the vendors' libraries multiply the scales first.
    x, weights = np.zeros((m, 144), "float32"), np.zeros((40, 144), "float32")
    x[:, 0] = weights[:, 1] = 1e30
    assert_equal(ga.asarray(x) @ quantize(weights, scheme).T, np.zeros((m, 40), "float32"))


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_zero_rows_and_blocks_give_zeros(scheme, m, rng):
    x, weights = sample(rng, (m, 144)), sample(rng, (40, 144))
    x[1] = weights[2] = weights[3, :128] = 0
    q = Quantized.of(weights, scheme)
    check_product(x, q.T)
    assert_equal(ga.zeros((m, 144), "float32") @ q.device.T, np.zeros((m, 40), "float32"))


@pytest.mark.parametrize("scheme", [*EACH_SCALING, "fp8_e5m2 row"])
def test_nan_and_infinity_reach_exactly_their_outputs(scheme, m, rng):
    for special in (np.nan, np.inf):
        x, weights = sample(rng, (m, 131)), sample(rng, (35, 131))
        x[2, -1] = weights[4, 0] = special
        finite = np.ones((m, 35), bool)
        finite[2] = finite[:, 4] = False
        result = ga.asarray(x) @ quantize(weights, scheme).T
        np.testing.assert_array_equal(np.isfinite(result.get()), finite)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "fp8_e4m3 tile", "nf4 64"])
def test_a_nan_in_weights_taken_the_other_way_reaches_only_its_columns(scheme, rng):
    weights = sample(rng, (7, 131))
    weights[4, 70] = np.nan
    check_product(sample(rng, (5, 7)), Quantized.of(weights, scheme))


@pytest.mark.pooled
@pytest.mark.usefixtures("empty_pool")
def test_padding_is_zero_in_recycled_memory_and_temporaries_are_returned(m, rng):
    for scheme in EACH_SCALING:
        nans = [ga.asarray(np.full(2048 * n, 255, "uint8")) for n in range(1, 25)]
        del nans
        x, q = sample(rng, (m, 131)), operand(rng, (35, 131), scheme)
        check_product(x, q.T)
        before = ga.memory.stats().used
        check_product(x, q.T)
        check_product(x[:, :35], q)
        assert ga.memory.stats().used == before, scheme


@pytest.mark.usefixtures("empty_pool")
def test_4_bit_weights_are_not_expanded_for_a_few_rows(rng):
    q, x = operand(rng, (512, 512), "nf4 64", BFLOAT16), sample(rng, (16, 512), BFLOAT16)
    ga.memory.set_limit(ga.memory.stats().used + q.device.size - 1)  # under a byte a weight
    for a, b in [(x[:1], q.T), (x, q.T), (x.reshape(2, 8, 512), q.T), (x[:3], q), (q, x[0])]:
        check_product(a, b)


@pytest.mark.usefixtures("empty_pool")
def test_4_bit_weights_are_not_expanded_however_the_batches_broadcast(rng):
    q, x = operand(rng, (2, 1, 256, 256), "nf4 64", BFLOAT16), sample(rng, (2, 3, 2, 256), BFLOAT16)
    ga.memory.set_limit(ga.memory.stats().used + q.device.size - 1)
    for a, b in [(x, q.mT), (x[0], q.mT), (x[0], q), (q, x[0].mT)]:
        check_product(a, b)


@pytest.mark.pooled
@pytest.mark.parametrize("scheme", [*EACH_ROUTE, "fp8_e4m3 tensor", "int8 outliers"])
def test_each_step_waits_for_the_last_on_another_stream(scheme, m, rng):
    host, x = small_integers(rng, (40, 144), "float32"), sample(rng, (m, 144))
    expected = Quantized.of(host + 4, scheme)
    weights, activations = ga.asarray(host), ga.asarray(x)
    with ga.Stream():
        weights = weights + 4
    with ga.Stream():
        q = quantize(weights, scheme)
    with ga.Stream():
        product = activations @ q.T
    with ga.Stream():
        values = q.dequantize()
    del q
    with ga.Stream():
        weights.fill(np.nan)
        activations.fill(np.nan)
    assert_product(product, x, expected.T)
    assert_equal(values, expected.dequantized())


@pytest.mark.pooled
@pytest.mark.parametrize("scheme", EACH_ROUTE)
def test_threads_share_weights_and_nothing_else(scheme, m, rng):
    q = operand(rng, (40, 144), scheme)
    inputs = [sample(rng, (m, 144)) * 4.0**number for number in range(3)]

    def work(x):
        with ga.Stream():
            return [ga.asarray(x) @ q.device.T for _ in range(3)]

    with ThreadPoolExecutor(len(inputs)) as pool:
        for x, results in zip(inputs, pool.map(work, inputs), strict=True):
            for result in results:
                assert_product(result, x, q.T)


@pytest.mark.may_fall_back
def test_a_product_lives_with_its_quantized_operand(other_device, rng):
    x, q = sample(rng, (5, 144)), operand(rng, (7, 144), "fp8_e4m3 row")
    result = x @ q.device.to_device(other_device).T
    assert result.device == other_device
    assert_product(result, x, q.T)


@pytest.mark.parametrize(
    "statement",
    ["x @ far", "far @ x", "q @ far", "ga.explain(x, far)", "ga.matmul(far, far, out=x)"],
)
def test_operands_on_two_devices_are_refused(statement, other_device):
    x = ga.ones((2, 2), "float32")
    q = ga.quantize(x, "int8")
    with pytest.raises(ValueError):
        exec(statement, {"ga": ga, "x": x, "q": q, "far": q.to_device(other_device)})


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *(("dense", scheme) for scheme in EACH_SCALING),
        ("fp8_e5m2 row", "fp8_e5m2 row"),
        ("int8 row", "fp8_e4m3 row"),
    ],
)
@pytest.mark.usefixtures("own_kernels")
def test_explain_foretells_a_fallback(left, right, monkeypatch, m, rng):
    a, b = on_device(operand(rng, (m, 144), left)), on_device(operand(rng, (40, 144), right)).T
    plan = ga.explain(a, b)
    assert plan.route in str(plan) and plan.compute and plan.route not in plan.refused
    if left == "int8 row" or (str(a.device) == "cpu" and right.startswith("fp8")):
        assert plan.fallback
    monkeypatch.setenv("GPUARRAY_FALLBACK", "error")
    with pytest.raises(ga.FallbackError) if plan.fallback else contextlib.nullcontext():
        assert (a @ b).shape == (m, 40)


@pytest.mark.parametrize("name", ["matmul", "dot", "gemm", "explain", "tune"])
@pytest.mark.parametrize(("left", "right"), [((3, 17), (18, 5)), ((17,), (18,))], ids=str)
def test_mismatched_shapes_are_both_named_though_padding_would_hide_it(name, left, right):
    q = quantize(ga.ones(right[::-1], "float32"), "fp8_e4m3 row").T
    with pytest.raises(ValueError) as refusal:
        getattr(ga, name)(ga.ones(left, "float32"), q)
    message = re.sub(r"\s", "", str(refusal.value))
    assert all(str(shape).replace(" ", "") in message for shape in (left, right))


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("q @ 2", ValueError),
        ("x[0, 0] @ q", ValueError),
        ("ga.empty((3, 2, 2)) @ stack", ValueError),
        ("ga.matmul(x, q, out=x[:1])", ValueError),
        ("ga.matmul(x, q, precision='fp4')", ValueError),
        ("ga.dot(x, q, precision='fp4')", ValueError),
        ("ga.explain(x, q, precision='fp4')", ValueError),
        ("ga.dot(x, stack)", (TypeError, ValueError)),
        ("q @ None", TypeError),
        ("q @ 'text'", TypeError),
        ("ga.matmul(x, q, dtype='int32')", TypeError),
        ("ga.matmul(x, q, dtype=ga.float8_e4m3fn)", TypeError),
        ("ga.matmul(x, q, out=ga.empty((2, 2), 'int32'))", TypeError),
    ],
)
def test_bad_calls(statement, error):
    x = ga.ones((2, 2), "float32")
    q, stack = ga.quantize(x, "int8"), ga.quantize(ga.ones((2, 2, 2), "float32"), "int8")
    with pytest.raises(error):
        exec(statement, {"ga": ga, "x": x, "q": q, "stack": stack})
    assert_equal(x, np.ones((2, 2), "float32"))
