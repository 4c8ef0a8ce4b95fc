"""An index array whose range is known is not checked again, until it may have changed."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import bounds, compaction, counting, picks

from .compare import assert_equal


@pytest.fixture
def waits(monkeypatch):
    """Grows by one for each check, measurement or count of a mask."""
    seen = []

    def watch(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: (seen.append(name), function(*args))[1])

    watch(picks.Picks, "settle")
    watch(counting, "download")
    watch(compaction, "download")
    return seen


MAKERS = {
    "arange": lambda rng: ga.arange(9, -11, -3),
    "a view of arange": lambda rng: ga.arange(10)[::-2],
    "integers": lambda rng: rng.integers(-10, 10, 30),
    "permutation": lambda rng: rng.permutation(10),
    "choice": lambda rng: rng.choice(10, 4, replace=False),
    "argsort": lambda rng: ga.argsort(rng.random(10)),
    "nonzero": lambda rng: ga.nonzero(ga.array([True, False] * 5))[0],
    "searchsorted": lambda rng: ga.searchsorted(ga.array(np.arange(9) / 9), rng.random(5)),
    "picked": lambda rng: ga.arange(10)[rng.integers(10, size=20)],
}
USUAL = ("arange", "a view of arange", "picked")


@pytest.mark.parametrize(
    "maker", [x if x in USUAL else pytest.param(x, marks=pytest.mark.composed) for x in MAKERS]
)
def test_what_we_made_needs_no_wait_but_a_shorter_axis_still_raises(maker, waits):
    index, host = MAKERS[maker](ga.random.default_rng(1)), np.arange(10) * 3
    waits.clear()
    assert_equal(ga.array(host)[index], host[index.get()])
    assert waits == []
    with pytest.raises(IndexError):
        ga.array(host[: index.get().max()])[index]


@pytest.mark.parametrize(
    "write", ["index[3] = 10", "index += 1", "index[::-1][:1][...] = 99", "index.view('u1')[1] = 1"]
)
def test_a_write_ends_the_knowledge(write):
    a, index = ga.arange(10), ga.arange(10)
    picked = index[ga.arange(10)]
    exec(write, {"index": index})
    for _ in range(3):
        with pytest.raises(IndexError):
            a[index]
    assert_equal(a[picked], np.arange(10))


@pytest.mark.composed
def test_other_types_and_wrapped_ranges_are_not_believed():
    a = ga.zeros(200)
    with pytest.raises(IndexError):
        a[ga.arange(-5, 5, dtype=ga.int8).view(ga.uint8)]
    with pytest.raises(IndexError):
        a[ga.arange(100, -3, -1, dtype=ga.uint8)]


@pytest.mark.shares_memory
def test_exported_memory_is_not_believed():
    index = ga.arange(10)
    index.__dlpack__()
    assert bounds.known_range(index) is None


def test_an_uploaded_index_is_checked_once(waits):
    a, index = ga.arange(10), ga.array([3, -10, 9])
    for _ in range(3):
        assert_equal(a[index], np.array([3, 0, 9]))
    assert len(waits) == 1
    with pytest.raises(IndexError):
        a[:9][index]


@pytest.mark.parametrize("batch", ["labels[i : i + 4]", "labels[ga.arange(i, i + 4)]"])
def test_batches_of_one_array_stop_waiting(batch, waits):
    host = np.arange(40) % 7
    a, labels = ga.arange(7), ga.array(host)
    for i in range(0, 40, 4):
        assert_equal(a[eval(batch, {"ga": ga, "labels": labels, "i": i})], host[i : i + 4])
    assert len(waits) == 2


def test_a_batch_is_not_judged_by_what_its_source_holds_later():
    a, labels = ga.arange(7), ga.array([1, 2, 30])
    batch = labels[ga.arange(3)]
    labels[2] = 0
    for _ in range(3):
        a[labels]
        with pytest.raises(IndexError):
            a[batch]


def test_a_good_part_of_a_bad_array_serves():
    a, index = ga.arange(7), ga.array([1, 2, 30])
    for _ in range(3):
        assert_equal(a[index[:2]], np.array([1, 2]))
        with pytest.raises(IndexError):
            a[index[1:]]


@pytest.mark.parametrize(
    ("index", "distinct"),
    [
        ("ga.arange(6)[::-1]", True),
        ("ga.arange(6).reshape(2, 3).T", True),
        ("ga.arange(-3, 3)", False),
        ("ga.arange(0, 3, 0.5, dtype=int)", False),
        ("ga.broadcast_to(ga.arange(3), (2, 3))", False),
        ("ga.lib.stride_tricks.sliding_window_view(ga.arange(4), 2)", False),
        ("ga.arange(6)[ga.array([1, 1])]", False),
    ],
)
def test_which_indices_are_known_to_differ(index, distinct):
    assert bounds.is_distinct(eval(index)) == distinct


@pytest.mark.parametrize("host_index", [[4, 0, 2, 1], [4, 0, 4, 1], [4, 0, -1, 1]])
def test_the_last_value_still_wins_when_an_index_is_used_again(host_index):
    index = ga.array(host_index)
    for length in (6, 6, 6, 5):
        a, host = ga.zeros(length, int), np.zeros(length, int)
        a[index], host[host_index] = ga.arange(1, 5), np.arange(1, 5)
        assert_equal(a, host)


def test_bincount_needs_no_wait_within_its_least_length(waits):
    assert_equal(ga.bincount(ga.arange(1, 4), minlength=5), np.array([0, 1, 1, 1, 0]))
    assert waits == []
    assert_equal(ga.bincount(ga.arange(9)[:3], minlength=2), np.array([1, 1, 1]))


def test_a_mask_is_counted_once_until_it_changes(waits):
    host = np.arange(48)
    a, mask = ga.array(host), ga.array(host % 3 == 0)
    a[mask] += a[mask]
    host[host % 3 == 0] *= 2
    assert_equal(a, host)
    assert len(waits) == 1
    assert_equal(a[16:][mask[16:]], host[18::3])
    assert_equal(a[:32][mask[:32]], host[:32:3])
    a[mask]
    mask[0] = False
    assert_equal(a[mask], host[3::3])
