"""cuBLASLt's scale modes."""

import numpy as np
import pytest

import emulator
from emulator.support import on

from .gpu import E4M3, NOT_SUPPORTED, Gpu, caught, small_integers
from .light import BLK128, OUTER, SCALAR, VEC128, Matmul, ones

INVALID_VALUE = 7
M, N, K = 132, 260, 528  # each ends in part of a block, and K's five blocks are padded to eight


def scales(mode, outer, seed):
    """The scales as they are stored, and the one for each element of an `outer` by K operand."""
    shape = {OUTER: (outer, 1), VEC128: (outer, 5), BLK128: (-(-outer // 128), 5)}[mode]
    values = np.random.default_rng(seed).integers(1, 8, shape).astype(np.float32)
    if mode == OUTER:
        return values, values
    each = values.repeat(128, axis=1)[:, :K]
    if mode == VEC128:
        return values.T, each
    padded = np.pad(values, [(0, 0), (0, 3)], constant_values=np.nan)
    return padded, each.repeat(128, axis=0)[:outer]


def scaled_ones(gpu, mode_a, mode_b, **settings):
    """A small product, with more scales than any mode needs."""
    room = np.ones(64, np.float32)
    return ones(gpu, E4M3, mode_a=mode_a, mode_b=mode_b, scale_a=room, scale_b=room, **settings)


@pytest.mark.parametrize(
    ("mode_a", "mode_b", "logged"),
    [
        (OUTER, OUTER, "outer_vec outer_vec"),
        (VEC128, VEC128, "vec128 vec128"),
        (VEC128, BLK128, "vec128 blk128x128"),
        (BLK128, VEC128, "blk128x128 vec128"),
    ],
)
def test_layouts_and_extents(gpu, mode_a, mode_b, logged):
    a, b = small_integers((M, K), E4M3), small_integers((N, K), E4M3, seed=1)
    (stored_a, each_a), (stored_b, each_b) = scales(mode_a, M, 2), scales(mode_b, N, 3)
    stored = {"scale_a": stored_a, "scale_b": stored_b}
    product = Matmul(gpu, a, b.T, mode_a=mode_a, mode_b=mode_b, **stored)
    with emulator.recording() as calls:
        result = product.result()
    np.testing.assert_array_equal(result, (np.float64(a) * each_a) @ (np.float64(b) * each_b).T)
    assert [call.scale_modes for call in calls if call.name == "cublasLtMatmul"] == [logged]

    for name, values in stored.items():
        product.set(**{**stored, name: values.ravel()[:-1]})
        assert product.status() == INVALID_VALUE
        assert caught(f"the scale of {name[-1].upper()} is not inside one allocation")


@pytest.mark.parametrize(
    ("mode_a", "mode_b", "settings"),
    [
        (OUTER, SCALAR, {}),
        (OUTER, VEC128, {}),
        (SCALAR, BLK128, {}),
        (BLK128, BLK128, {}),
        (VEC128, VEC128, {"n": 6}),
        (VEC128, BLK128, {"fast_accum": 1}),
    ],
)
def test_modes_that_are_not_supported(gpu, mode_a, mode_b, settings):
    assert scaled_ones(gpu, mode_a, mode_b, **settings).choose() == (NOT_SUPPORTED, 0)


def test_row_scales_take_any_width_and_fast_accumulation(gpu):
    product = scaled_ones(gpu, OUTER, OUTER, n=3, fast_accum=1)
    with emulator.recording() as calls:
        assert (product.result() == 16).all()
    logged = [(call.fast_accum, call.epilogue) for call in calls if call.name == "cublasLtMatmul"]
    assert logged == [(1, "default")]
    product.set(fast_accum=0)
    assert product.status() == NOT_SUPPORTED
    assert caught("not those that were set for the heuristic")


@pytest.mark.parametrize(
    ("make", "report"),
    [
        (lambda gpu: scaled_ones(gpu, OUTER, OUTER, batch=(2,)), "set for a batch"),
        (lambda gpu: ones(gpu, E4M3, mode_a=OUTER, mode_b=OUTER), "but not its scales"),
        (lambda gpu: ones(gpu, np.float16, scale_b=256), "operands of float16 take no scales"),
    ],
)
def test_planted_faults(gpu, make, report):
    product = make(gpu)
    assert product.choose() == (INVALID_VALUE, 0)
    assert caught(report)
    assert product.status() == INVALID_VALUE
    assert caught(report)


@pytest.mark.parametrize(
    ("machine", "mode", "report"),
    [
        ({"cublas": (12, 6, 0)}, SCALAR, "attribute 31 needs cuBLAS 12.8"),
        ({"cublas": (12, 8, 0)}, OUTER, "scale mode 3 needs cuBLAS 12.9"),
    ],
)
@on()
def test_older_releases_lack_the_modes(machine, mode, report):
    gpu = Gpu()
    gpu.use(0)
    assert ones(gpu, E4M3).set(mode_a=mode) == INVALID_VALUE
    assert caught(report)


@pytest.mark.parametrize("machine", [{"architecture": (8, 9)}, {"architecture": (10, 0)}])
@on()
def test_other_architectures_have_only_scalars(machine):
    gpu = Gpu()
    gpu.use(0)
    statuses = [scaled_ones(gpu, mode, mode).choose()[0] for mode in (SCALAR, OUTER, VEC128)]
    assert statuses == [0, NOT_SUPPORTED, NOT_SUPPORTED]
