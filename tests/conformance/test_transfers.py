"""Values survive the trip to a device and back, at each size where the way changes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga

MEBIBYTE = 1 << 20


def noise(nbytes, seed=0):
    words = np.random.PCG64([seed, nbytes]).random_raw(nbytes // 8 + 1)
    return words.view(np.uint8)[:nbytes]


@pytest.fixture(autouse=True, scope="module")
def _enough_copied_to_be_staged():
    ga.asarray(noise(20 * MEBIBYTE))


@pytest.mark.parametrize(
    "nbytes",
    [
        *(
            size + more
            for size in (1, 1 << 17, 1 << 19, MEBIBYTE, 2 * MEBIBYTE)
            for more in (-1, 0)
        ),
        5 * MEBIBYTE + 3,
        *(pytest.param(n * MEBIBYTE + 5, marks=pytest.mark.hardware) for n in (70, 600)),
    ],
)
def test_a_misaligned_source_may_change_once_it_is_uploaded(nbytes):
    source = noise(nbytes + 3)[3:]
    expected, array = source.copy(), ga.asarray(source)
    source[...] = 0
    assert np.array_equal(array.get(), expected)
    assert np.array_equal(array[1:].get(), expected[1:])


def test_many_small_uploads_keep_their_own_values():
    source = np.zeros(9001, np.int32)
    arrays = []
    for step in range(200):
        source[...] = step
        arrays.append(ga.asarray(source))
    assert [np.unique(array.get()).tolist() for array in arrays] == [[n] for n in range(200)]


def test_a_read_only_mapped_file_is_uploaded(tmp_path):
    values = noise(3 * MEBIBYTE)
    values.tofile(tmp_path / "values")
    mapped = np.memmap(tmp_path / "values", np.float32, "r", offset=1, shape=700_000)
    assert ga.asarray(mapped).get().tobytes() == mapped.tobytes()


@pytest.mark.parametrize("own_streams", [False, True])
def test_threads_transfer_at_once(own_streams):
    def work(seed):
        with ga.Stream() if own_streams else ga.default_device():
            sources = [noise(nbytes, seed) for nbytes in (8, 3 * MEBIBYTE, 5000, 600_000) * 2]
            arrays = [ga.asarray(source) for source in sources]
            return all(map(np.array_equal, [array.get() for array in arrays], sources))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
