"""cuBLASLt and hipBLASLt: types, epilogues and algorithms."""

import itertools

import numpy as np
import pytest

import emulator
from emulator import amd
from emulator.support import on

from .amd import Amd
from .gpu import (
    BF16,
    DATA_TYPES,
    E4M3,
    E4M3_FNUZ,
    E5M2,
    E5M2_FNUZ,
    NOT_SUPPORTED,
    Gpu,
    T,
    caught,
    small_integers,
)
from .light import BIAS, GELU, RELU, Matmul, ones

F16, F32 = np.float16, np.float32
INVALID_VALUE, HIP_INVALID_VALUE = 7, 3
AMD = amd((7, 2), "gfx942", "gfx1201", "gfx1030")


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def check_types_and_transposes(gpu):
    pairs = [(F16, F16), (F16, F32), (BF16, BF16), (BF16, F32), (F32, F32)]
    for (dtype, output), operations in itertools.product(pairs, ["NN", "NT", "TN", "TT"]):
        a, b = small_integers((2, 3, 7), dtype), small_integers((2, 7, 5), dtype, seed=1)
        result = Matmul(gpu, a, b, output, operations).result()
        np.testing.assert_array_equal(result, np.float64(a) @ np.float64(b))
    value = np.full((1, 1), 1 + 2**-10 + 2**-13, F32)
    assert Matmul(gpu, value, np.ones_like(value), tf32=True).result() == 1 + 2**-10


def check_epilogues(gpu):
    a, b = small_integers((2, 3, 7), F16), small_integers((2, 7, 5), F16, seed=1)
    c, bias = small_integers((2, 3, 5), F32, seed=2), F32([1, -2, 0.5])
    plain = np.float64(a) @ np.float64(b) / 8 - c / 2
    activations = {0: np.positive, RELU: lambda x: np.maximum(x, 0), GELU: gelu}
    for (code, activation), biased in itertools.product(activations.items(), [False, True]):
        product = Matmul(gpu, a, b, epilogue=code | BIAS * biased or 1, bias=bias)
        expected = activation(plain + biased * bias[:, None])
        addend = gpu.upload(c.mT)
        outputs = [product.d, addend]
        for output in outputs:
            product.d = output
            result = product.result(alpha=1 / 8, beta=-0.5, c=addend)
            np.testing.assert_allclose(result, expected, rtol=1e-7, atol=1e-12)


def check_algorithms(gpu):
    product = ones(gpu, F16)
    assert product.choose(2) == (0, 2)
    assert not product.offers[2:].any()
    assert product.choose(5) == (0, 3)
    assert len({offer.tobytes() for offer in product.offers[:3]}) == 3
    with emulator.wrong_algorithm(1), emulator.recording() as calls:
        assert [product.result(algorithm=index)[0, 0] for index in range(3)] == [16, 33, 16]
    assert [call.algorithm for call in calls if call.name.endswith("Matmul")] == [0, 1, 2]
    assert (product.result(algorithm=1) == 16).all()
    product.set(epilogue=GELU)
    assert product.status() != 0
    assert caught("set for the heuristic")


def check_the_bias_is_guarded(gpu):
    product = ones(gpu, F32, epilogue=BIAS)
    assert product.choose() == (0, 1)
    for bias, report in [
        (0, "the bias is not inside one allocation"),
        (np.ones(15, F32), "the bias is not inside one allocation"),
        (product.d + 64, "the output overlaps the bias"),
    ]:
        product.set(bias=bias)
        assert product.status() != 0
        assert caught(report)
    assert product.set(epilogue=RELU | GELU) != 0
    assert caught("epilogue 34 is invalid")


SHARED_CHECKS = [
    check_types_and_transposes,
    check_epilogues,
    check_algorithms,
    check_the_bias_is_guarded,
]


def relu_of_nan(gpu, dtype):
    nan = np.full((1, 1), np.nan, dtype)
    return Matmul(gpu, nan, nan, dtype, epilogue=RELU).result().item()


@pytest.mark.parametrize("check", SHARED_CHECKS)
def test_cublaslt(gpu, check):
    check(gpu)


@on(AMD)
def test_hipblaslt():
    gpu = Amd()
    for check in SHARED_CHECKS:
        check(gpu)
    assert [relu_of_nan(gpu, dtype) for dtype in (F32, F16, BF16)] == [0, 0, 0]


def test_only_the_float32_relu_loses_nan(gpu):
    results = [relu_of_nan(gpu, dtype) for dtype in (F32, F16, BF16)]
    np.testing.assert_equal(results, [0, np.nan, np.nan])


@pytest.mark.parametrize("dtype", [E4M3, E5M2])
def test_every_fp8_value_is_read_and_scaled(gpu, dtype):
    a = np.zeros((256, 16), dtype)
    a[:, 3] = np.arange(256, dtype=np.uint8).view(dtype)
    product = Matmul(gpu, a, np.ones((16, 1), E4M3), scale_a=F32([2]), scale_b=F32([3]))
    np.testing.assert_array_equal(product.result()[:, 0], 6 * a[:, 3].astype("f"))


@pytest.mark.parametrize(("output", "bias"), [(F32, BF16), (BF16, BF16), (F16, F16)])
def test_the_bias_of_an_fp8_product_has_16_bits(gpu, output, bias):
    product = ones(gpu, E4M3, output, epilogue=BIAS, bias=np.arange(16).astype(bias))
    np.testing.assert_array_equal(product.result()[:, 5], np.arange(16, 32))
    product.set(bias_type=DATA_TYPES[np.dtype(F32)])
    assert product.choose() == (NOT_SUPPORTED, 0)


@pytest.mark.parametrize(
    ("dtype", "settings"),
    [
        (E5M2, {}),
        (E4M3, {"operations": "NN"}),
        (E4M3, {"k": 24}),
        (E4M3, {"m": 3}),
        (np.int8, {}),
        (np.float64, {"output": np.float64}),
        (F16, {"output": BF16}),
        (F16, {"tf32": True}),
        (F16, {"fast_accum": 1}),
    ],
)
def test_products_that_are_not_supported(gpu, dtype, settings):
    assert ones(gpu, dtype, **settings).choose() == (NOT_SUPPORTED, 0)


def test_the_rules_of_the_heuristic_and_its_descriptors(gpu):
    product = ones(gpu, E4M3)
    with emulator.no_algorithms():
        assert product.choose() == (0, 0)
    assert product.status() == INVALID_VALUE
    assert caught("did not come from the heuristic")
    assert product.choose() == (0, 1)
    assert product.status(c=product.d + 16) == NOT_SUPPORTED
    assert caught("lacks the 256-byte alignment")
    product.set(scale_a=gpu.allocate(16) + 8)
    assert product.status() == NOT_SUPPORTED
    assert caught("the scale of A is not aligned to 16 bytes")
    assert product.set_number(3, np.int64([T])) == INVALID_VALUE
    assert caught("attribute 3 takes 4 bytes, not 8")
    assert product.set_number(25, np.int32([1])) == INVALID_VALUE
    assert caught("attribute 25 takes 1 bytes, not 4")


def test_the_bias_keeps_the_alignment_that_the_heuristic_saw(gpu):
    bias = gpu.upload(np.ones(20, F32))
    product = ones(gpu, F32, epilogue=BIAS, bias=bias)
    assert product.choose() == (0, 1)
    product.set(bias=bias + 4)
    assert product.status() == NOT_SUPPORTED
    assert caught("the bias lacks the 16-byte alignment")
    assert (product.result() == 17).all()


@on({"architecture": (7, 5)})
def test_an_older_architecture_refuses_bfloat16_and_fp8():
    gpu = Gpu()
    gpu.use(0)
    statuses = [ones(gpu, dtype).choose()[0] for dtype in (F16, BF16, E4M3)]
    assert statuses == [0, NOT_SUPPORTED, NOT_SUPPORTED]


@on(AMD)
def test_each_amd_architecture_multiplies_only_its_own_types():
    gpu = Amd()
    for dtype, byte in itertools.product([E4M3_FNUZ, E5M2_FNUZ], [0x01, 0x40, 0x7F, 0x80, 0xFF]):
        a = np.full((16, 16), byte, np.uint8).view(dtype)
        np.testing.assert_equal(Matmul(gpu, a, a).result()[0, 0], 16 * float(a[0, 0]) ** 2)
    for device, expected in enumerate([[0, 1, 1], [1, 0, 1], [0, 0, 0]]):
        gpu.call("hipSetDevice", device)
        offers = [ones(gpu, dtype).choose() for dtype in (E4M3, E4M3_FNUZ, F16)]
        assert offers == [(0, count) for count in expected]


@on(AMD)
def test_an_amd_algorithm_is_for_the_scales_that_its_heuristic_saw():
    product = ones(Amd(), E4M3_FNUZ)
    assert product.choose() == (0, 1)
    product.set(scale_a=256)
    assert product.status() == HIP_INVALID_VALUE
    assert caught("not those that were set for the heuristic")
    assert product.choose() == (0, 1)
    assert product.status() == HIP_INVALID_VALUE
    assert caught("the scale of A is not inside one allocation")
    product.set(scale_a=F32([3]))
    assert (product.result() == 48).all()


@on(AMD)
def test_amd_must_be_told_the_type_of_a_bias_from_fp8_to_float32():
    product = ones(Amd(), E4M3_FNUZ, epilogue=BIAS, bias=np.ones(16, F32))
    assert product.choose() == (0, 1)
    assert product.status() == HIP_INVALID_VALUE
    assert caught("the bias needs BIAS_DATA_TYPE")
    for dtype in (F32, BF16):
        product.set(bias=np.ones(16, dtype), bias_type=DATA_TYPES[np.dtype(dtype)])
        assert (product.result() == 17).all()
