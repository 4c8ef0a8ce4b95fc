"""The take and put family, masks, coordinates, `flat`, `ufunc.at` and `bincount`."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._routines import indexing
from gpuarray._runtime.dtypes import BEFORE_NUMPY_2_6

from .compare import assert_close, assert_equal, check, check_effect, check_error
from .data import ALL_DTYPES, BFLOAT16, NUMPY_DTYPES, counting, is_inexact

pytestmark = pytest.mark.composed

ARRAYS = {
    "a": counting(3, 4),
    "v": np.array([3, 0, -2, 0, 7, 1]),
    "i": np.array([2, -1, 0, 2]),
    "far": np.array([[-30, -13, -12], [12, 25, -1000]]),
    "u": np.array([1001, 3, 12], np.uint64),
    "w": np.array([[1, 0], [2, 2], [0, -1]]),
}


@pytest.mark.parametrize(
    "expression",
    [
        "xp.take(a, w)",
        "a.take(5)",
        "a.take(i[0], axis=1)",
        "a.T.take([7])",
        "a.T.take(far, mode='wrap')",
        "a.T.take(i[:1] - 40, mode='wrap')",
        "a.take(far, 1, mode='clip')",
        "a.take(u, 0, mode='wrap')",
        "a.take(u, mode='clip')",
        "a.take([9, -9], -1, mode='wrap')",
        "a.take(v > 0)",
        "a.take([], 1)",
        "a[:0].take([9], 1)",
        "xp.take([5, 6, 7], i)",
        "xp.take(3, [0], axis=0)",
        "xp.take(v, i, out=v[2:])",
        "xp.take_along_axis(a, w, 1)",
        "xp.take_along_axis(a, i[None], 0)",
        "xp.take_along_axis(a, w[:1], -1)",
        "xp.take_along_axis(a[:1], w, 1)",
        "xp.take_along_axis(a.T, i, None)",
        "xp.choose(i % 3, a)",
        "xp.choose(w[:, :1], a, mode='wrap')",
        "i.choose([a, 2.5, a[0] * 2], mode='clip')",
        "xp.choose(i > 0, [[1, 2, 3, 4], -1])",
        "xp.choose(i[2], v)",
        "xp.choose(i[:0], [v[0], 1])",
        "xp.choose(i % 2, (a, -a), out=a)",
        "xp.compress([0, 1, 1], a, axis=0)",
        "a.compress(i, axis=1)",
        "a.T.compress(v)",
        "xp.compress([1, 0, 0, 0, 0, 0, 0], v)",
        "xp.extract(a % 3, a.T)",
        "xp.extract(v > 9, v)",
        "xp.nonzero(v)[0]",
        "a.T.nonzero()[0]",
        "xp.where(a[:, None] % 3)[2]",
        "xp.nonzero(a[:0])[1]",
        "xp.flatnonzero(w.T)",
        "xp.argwhere(w)",
        "xp.argwhere(v[0])",
        "xp.argwhere(v[1])",
        "xp.where(i, a, -1)",
        "xp.where(v[0] > 0, 1, 2.5)",
        "xp.unravel_index(abs(v), (2, 2, 3))[1]",
        "xp.unravel_index(abs(w), (2, 3), order='F')[0]",
        "xp.unravel_index(a.argmax(), a.shape)[0]",
        "a[xp.unravel_index(a.argmax(), a.shape)]",
        "xp.unravel_index(2**40 + 5, (2**21, 2**20))[1]",
        "xp.ravel_multi_index(abs(w), (3, 3, 2))",
        "xp.ravel_multi_index((1, 2), (2, 3), order='F')",
        "xp.ravel_multi_index((far, i[:3], 0), (5, 2, 1), mode=('wrap', 'clip', 'raise'))",
        "xp.ravel_multi_index((abs(i), 7), (2**30, 2**30))",
        "xp.ix_(v > 0, [], i)[0]",
        "xp.ix_(v > 0, [], i)[1]",
        "a.T.flat[-5]",
        "a.flat[::5]",
        "a.T.flat[::-5]",
        "a.T.flat[3:5]",
        "a.T.flat[5:3]",
        "a.T.flat[w]",
        "a.T.flat[a.ravel() > 6]",
        "a.T.flat[...]",
        "a.T.flat.copy()",
        "a.T.flat == 4",
        "xp.asarray(sum(a.T.flat) + len(a.flat))",
        "xp.asarray(a.T.flat)",
        "xp.bincount(abs(v))",
        "xp.bincount(abs(v), v, minlength=12)",
        "xp.bincount(v > 0, a.ravel()[::2])",
        "xp.bincount(u[1:].astype('u1') * 20)",
        "xp.bincount(v[:0], minlength=2)",
    ],
)
def test_values(expression):
    check(expression, **ARRAYS)


@pytest.mark.parametrize(
    "statement",
    [
        "a.put(i, [7, 8, 9])",
        "xp.put(a.T, w, v)",
        "xp.put(a, far, a[0], mode='wrap')",
        "xp.put(a.T, far, v, mode='clip')",
        "xp.put(v, 2, [4.5, 6])",
        "xp.put(v, i, [])",
        "xp.put_along_axis(a, w, v.reshape(3, 2), 1)",
        "xp.put_along_axis(a, w[1:2], [5, 6], 1)",
        "xp.put_along_axis(a, i[None], -1, 0)",
        "xp.put_along_axis(a, i, v[:4], None)",
        "xp.putmask(a, a > 2, [1, 2, 3, 4, 5])",
        "xp.putmask(a.T, a % 2, a)",
        "xp.putmask(v, v, 1.5)",
        "xp.putmask(v, v, a[1, 1])",
        "xp.place(v, v, a[1, 1])",
        "xp.place(a, a > 2, [1, 2, 3, 4, 5])",
        "xp.place(a.T, a % 2, a)",
        "xp.place(v, v, v[:1])",
        "xp.place(v, v > 9, [])",
        "a.flat = [1, 2, 3, 4, 5]",
        "a.T.flat = v",
        "a.flat[::5] += 1",
        "a.T.flat[::5] = 9",
        "a.T.flat[-2:0:-3] = v[:3]",
        "a.T.flat[i] = [1, 2, 3]",
        "a.T.flat[7] = -1",
        "b = a.flat[:3]; b += 1",
        "xp.add.at(v, i, 1)",
        "xp.add.at(v, i, 1.5)",
        "xp.add.at(v, i, v[:4])",
        "xp.add.at(i, i, i)",
        "xp.add.at(a, (i, i), 0.1)",
        "xp.add.at(a, (slice(None), w), w)",
        "xp.subtract.at(a, i, a[0])",
        "xp.multiply.at(a, (slice(None), i), a + 1)",
        "xp.add.at(a, a > 5, 2)",
        "xp.add.at(a, 1, i)",
        "xp.add.at(v, (2,), 1.5)",
        "xp.add.at(a, [], 1)",
        "xp.negative.at(a, [0, 1, 1])",
        "xp.sqrt.at(v, [4, 4, 0])",
    ],
)
def test_effects(statement):
    check_effect(statement, **ARRAYS)


@pytest.mark.parametrize(
    "statement",
    [
        "a.take(far, out=a[:2, :3])",
        "a.T.take([12])",
        "a.take(a)",
        "a.take(i, 2)",
        "a.take(i, mode='nearest')",
        "a[:0].take(i, 0, mode='clip')",
        "a.take(i, out=a)",
        "xp.put([1], 0, 1)",
        "xp.put(v[:0], 0, 1)",
        "xp.take_along_axis(a, i, 1)",
        "xp.take_along_axis(a, w > 0, 1)",
        "xp.take_along_axis(a, w, 0)",
        "xp.put_along_axis(a, w * 2, 1, 1)",
        "xp.choose(i, a)",
        "xp.choose(abs(i), [a, a])",
        "xp.choose(abs(v), a)",
        "xp.choose(a, a)",
        "xp.choose(0, [])",
        "xp.compress(v, i)",
        "xp.compress(w, a)",
        "xp.nonzero(v[0])",
        "xp.where(v, 1)",
        "xp.putmask(v, i, 1)",
        "xp.putmask(v, v, a)",
        "xp.place(v, v, [])",
        "xp.unravel_index(i, (3, 4))",
        "xp.unravel_index(12, (3, 4))",
        "xp.unravel_index(a, (3, 4))",
        "xp.ravel_multi_index((i, i), (3, 4))",
        "xp.ravel_multi_index((abs(i), abs(v)), (9, 9))",
        "xp.ravel_multi_index((0, 0), (2**40, 2**40))",
        "xp.ravel_multi_index((0,), (3, 4))",
        "xp.ix_(w)",
        "a.flat[12]",
        "a.flat[1, 2]",
        "a.T.flat[far]",
        "a.flat[1] = [1, 2]",
        "xp.add.at(v, i)",
        "xp.negative.at(v, i, 1)",
        "xp.add.at(v, i, v)",
        "xp.add.at(v, i, i[None])",
        "xp.multiply.at(v, i * 3, 2)",
        "xp.bitwise_or.at(a, i, 1)",
        "xp.power.at(v, [0], -1)",
        "xp.bincount(v)",
        "xp.bincount(v.astype('i1'))",
        "xp.bincount(abs(w))",
        "xp.bincount(a[0])",
        "xp.bincount(abs(v), i)",
        "xp.bincount(abs(v), v * 1j)",
        "xp.bincount(abs(v), minlength=-1)",
    ],
)
def test_refusals(statement):
    check_error(statement, **ARRAYS)


def test_a_failed_put_changes_nothing():
    a = ga.zeros(4)
    with pytest.raises(IndexError):
        a.put(ga.asarray([0, 4]), [1, 2])
    assert_equal(a, np.zeros(4))


def test_trusted_forms():
    host, index = counting(3, 4), np.array([[2, 0], [1, 3], [0, 0]])
    a, on_device = ga.array(host), ga.asarray(index)
    assert_equal(indexing.take_trusted(a, on_device, -1), host[:, index])
    assert_equal(indexing.take_along_trusted(a, on_device, 1), np.take_along_axis(host, index, 1))
    indexing.scatter_trusted(a[0], on_device[:2], a[1:, :2])
    host[0, index[:2]] = host[1:, :2]
    assert_equal(a, host)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_what_counts_as_nonzero(dtype):
    values = [0, 1, 0, 2] + ([-0.0, np.nan] if is_inexact(dtype) else [])
    host = np.array(values + ([1j] if dtype.kind == "c" else [])).astype(dtype)
    assert_equal(ga.flatnonzero(host), np.flatnonzero(host != 0))


def test_any_nonzero_byte_of_a_mask_is_true():
    raw = np.arange(256, dtype=np.uint8)
    mask, a = ga.asarray(raw).view(bool), ga.zeros(256, "u1")
    assert_equal(ga.flatnonzero(mask), np.arange(1, 256))
    assert_equal(ga.bincount(mask), np.array([1, 255]))
    a[mask] = 1
    ga.add.at(a, ga.arange(256), mask)
    assert_equal(a, (raw != 0).astype("u1") * 2)


EXACT_UFUNCS = (
    "add subtract multiply maximum minimum fmax fmin floor_divide remainder bitwise_and bitwise_or "
    "bitwise_xor left_shift logical_or logical_xor less gcd copysign negative square invert sign"
)


@pytest.mark.parametrize("name", EXACT_UFUNCS.split())
def test_at_applies_every_occurrence_in_order(name, rng):
    theirs, ours = getattr(np, name), getattr(ga, name)
    index = rng.integers(-20, 20, 50)
    for dtype in [*NUMPY_DTYPES[:5], *NUMPY_DTYPES[8:12], NUMPY_DTYPES[-1], BFLOAT16]:
        host = rng.integers(0, 4, 20).astype(dtype)
        operands = [rng.integers(1, 4, 50).astype(dtype)][: theirs.nin - 1]
        a = ga.array(host)
        try:
            theirs.at(host, index, *operands)
        except TypeError:
            with pytest.raises(TypeError):
                ours.at(a, index, *operands)
        else:
            ours.at(a, ga.asarray(index), *operands)
            assert_equal(a, host)


@pytest.mark.parametrize("name", ["divide", "power", "hypot", "arctan2", "logaddexp", "cos"])
def test_at_with_inexact_functions(name, rng):
    host, index = rng.uniform(1, 2, 20), rng.integers(0, 20, 50)
    a, operands = ga.array(host), [rng.uniform(0.5, 1, 50)][: getattr(np, name).nin - 1]
    getattr(ga, name).at(a, index, *operands)
    getattr(np, name).at(host, index, *operands)
    assert_close(a, host, 32)


def test_at_rounds_and_wraps_after_each_update():
    check_effect("xp.add.at(h, [0] * 3000, 1)", h=np.zeros(1, np.float16))
    small = np.ones(2, np.uint8)
    check_effect("xp.add.at(b, [0, 0], [300, 300]); xp.maximum.at(b, [1], [256])", b=small)
    (check_effect if BEFORE_NUMPY_2_6 else check_error)("xp.add.at(b, [0, 0], 300)", b=small)
    check_effect("xp.maximum.at(n, [0, 0], [2**32, -1])", n=np.ones(2, np.int32))


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_modes_at_the_ends_of_the_index_type(dtype):
    ends = [int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)]
    a, index = ga.arange(7), ga.asarray(ends, dtype)
    assert_equal(a.take(index, mode="wrap"), np.array([end % 7 for end in ends]))
    assert_equal(a.take(index, mode="clip"), np.array([0, 6]))
