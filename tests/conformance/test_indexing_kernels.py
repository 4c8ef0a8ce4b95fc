"""The gather, scatter, compaction and counting kernels, through each of their branches."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import counting


def strided(host):
    """Every other element of a longer array, so that checking it needs no copying kernel."""
    memory = np.repeat(host, 2)
    on_device = ga.array(memory)
    return memory, on_device, on_device[::2]


@pytest.mark.parametrize("count", [2, 1024, 2500])
def test_gather_and_scatter_of_rows(count, rng):
    host, index = counting(70, 12), rng.integers(-70, 70, count)
    a, on_device = ga.array(host), ga.asarray(index)
    assert_equal(a[on_device], host[index])
    assert_equal(a[::-1, 4:][on_device], host[::-1, 4:][index])
    values = -counting(count, 12)
    a[on_device], host[index] = ga.asarray(values), values
    assert_equal(a, host)
    index[-1] = 70
    with pytest.raises(IndexError):
        a[ga.asarray(index)]
    with pytest.raises(IndexError):
        a[ga.asarray(index)] = ga.asarray(values + 1)
    assert_equal(a, host)


def test_wrapping_gather_over_three_axes(rng):
    host, index = counting(7, 9, 3), rng.integers(-128, 128, 61).astype(np.int8)
    assert_equal(ga.asarray(host).take(index, 1, mode="wrap"), host.take(index, 1, mode="wrap"))


@pytest.mark.parametrize(
    ("length", "count", "kind"),
    [
        (1100, 3000, "dense"),
        (40000, 900, "hashed"),
        (2**19, 2**15, "marked"),
        (2**19, 2**15, "unique"),
    ],
)
def test_the_last_value_wins(length, count, kind, rng):
    index = rng.choice(length, count, replace=kind != "unique")
    if kind == "hashed":
        index = rng.choice(index[:500], count) - length * rng.integers(0, 2, count)
    host, values = counting(length), -counting(count)
    a = ga.array(host)
    a[::-1][ga.asarray(index)], host[::-1][index] = ga.asarray(values), values
    assert_equal(a, host)


@pytest.mark.parametrize("length", [15, 4096, 4113, 270_003])
def test_compaction(length, rng):
    mask = rng.random(length) < np.linspace(-0.3, 1.3, length) ** 3
    on_device = ga.asarray((mask * rng.integers(1, 256, length)).astype("u1")).view(bool)
    memory, device_memory, a = strided(counting(length))
    assert_equal(a[on_device], memory[::2][mask])
    values = -counting(mask.sum())
    a[on_device], memory[::2][mask] = ga.asarray(values), values
    assert_equal(device_memory, memory)
    rows = next(n for n in (3, 2, 1) if length % n == 0)
    found = ga.nonzero(on_device.reshape(rows, -1))
    for ours, theirs in zip(found, mask.reshape(rows, -1).nonzero(), strict=True):
        assert_equal(ours, theirs)


@pytest.mark.parametrize("scale", [1, 2.0**-149])
def test_atomic_addition_keeps_subnormals(scale, rng):
    index, host = rng.integers(-9, 9, 1500), np.zeros(9, np.float32)
    values = (rng.integers(-50, 50, 1500) * scale).astype(np.float32)
    a = ga.array(host)
    ga.add.at(a, index, values)
    np.add.at(host, index, values)
    assert_equal(a, host)


@pytest.mark.parametrize("bins", [1, 300, 8192])
def test_counting_between_even_edges(bins, rng):
    samples = np.concatenate([rng.normal(size=9000), np.linspace(-1, 2, bins + 1), [np.nan]])
    expected = np.histogram(samples, bins, (-1, 2))[0]
    assert_equal(ga.histogram(strided(samples)[2], bins, (-1, 2))[0], expected)


def test_counting_weights_in_two_dimensions_without_shared_memory(rng):
    x, y, weights = rng.normal(size=3000), rng.normal(size=3000), rng.integers(0, 9, 3000) / 4
    edges = np.sort(rng.choice(x, 80))
    found = ga.histogram2d(x, y, edges, weights=weights)[0]
    assert_equal(found, np.histogram2d(x, y, edges, weights=weights)[0])


@pytest.mark.hardware
def test_past_two_to_the_31():
    size = 2**31 + 4099
    a = ga.zeros(size, "u1")
    places = np.array([5, 2**31 - 1, 2**31, size - 1])
    index = ga.asarray(np.array([5, -1, 2**31 - 1, 2**31, size - 1]))
    a[index] = ga.asarray([1, 9, 2, 3, 4], "u1")
    assert_equal(a[index], np.array([1, 4, 2, 3, 4], "u1"))
    assert_equal(ga.flatnonzero(a), places)
    assert_equal(a[a > 0], np.array([1, 2, 3, 4], "u1"))
    assert_equal(ga.bincount(a), np.array([size - 4, 1, 1, 1, 1]))
    assert_equal(a[None][:, ::-1][[0]][0, size - 1 - places], np.array([1, 2, 3, 4], "u1"))
    ga.multiply.at(a, index, np.uint8(3))
    assert_equal(a[a.view(bool) | True][places], np.array([3, 6, 9, 36], "u1"))


@pytest.mark.hardware
@pytest.mark.parametrize("length", [3, 10**5, 4 * 10**6, 5 * 10**7])
def test_contested_writes(length, rng):
    index, values = rng.integers(0, length, 2 * 10**6), np.arange(2 * 10**6)
    for function, dtype in [(None, "c16"), (None, "f4"), ("add", "i8"), ("maximum", "f4")]:
        if length * np.dtype(dtype).itemsize > 4 * 10**8:
            continue
        host, given = np.zeros(length, dtype), values.astype(dtype)
        given *= 1 + 1j if dtype == "c16" else 1
        a = ga.zeros(length, dtype)
        if function is None:
            a[ga.asarray(index)], host[index] = ga.asarray(given), given
        else:
            getattr(ga, function).at(a, ga.asarray(index), ga.asarray(given))
            getattr(np, function).at(host, index, given)
        assert np.array_equal(a.get(), host)


@pytest.mark.hardware
@pytest.mark.pooled
def test_long_rows_are_checked_beside_their_gather(rng):
    host, index = rng.random((300, 2**16), "f4"), rng.integers(-300, 300, 400)
    a = ga.asarray(host)
    with ga.Stream():
        assert_equal(a[ga.asarray(index) + 0], host[index])
    index[-1] = 2**40
    with pytest.raises(IndexError, match=str(2**40)):
        a[ga.asarray(index) + 0]


@pytest.mark.parametrize(
    ("name", "dtype", "shape"),
    [
        ("add", "float64", (3, 5)),
        pytest.param("subtract", "float32", (7,), marks=pytest.mark.composed),
        pytest.param("add", "int32", (3, 300), marks=pytest.mark.composed),
        pytest.param("subtract", "uint64", (90, 32), marks=pytest.mark.composed),
    ],
)
def test_crowded_sums(name, dtype, shape, rng):
    """The array has gaps and runs backwards, and one row is never picked."""
    memory = np.full((2 * shape[0], *shape[1:]), -0.0).astype(dtype)
    index = rng.integers(1, shape[0], max(600 * shape[0], 20_000 // memory[0].size))
    values = rng.integers(0, 9, (index.size, *shape[1:])).astype(dtype)
    on_device = ga.array(memory)
    getattr(ga, name).at(on_device[::-2], ga.array(index), ga.array(values))
    getattr(np, name).at(memory[::-2], index, values)
    assert_equal(on_device, memory, signed_zeros=True)
