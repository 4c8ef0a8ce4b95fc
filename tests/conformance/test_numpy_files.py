""".npy and .npz files, written by either library and read by the other."""

import errno
import io
import resource
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

import gpuarray as ga

from .compare import assert_equal

pytestmark = pytest.mark.composed
A = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("host", [A, A.T, A.astype(">i2"), A[:0], A > 3, np.array(1j)], ids=repr)
def test_npy_files_both_ways(host, mmap_mode, tmp_path):
    native = host.astype(host.dtype.newbyteorder("="))
    np.save(tmp_path / "theirs", host)
    loaded = ga.load(tmp_path / "theirs.npy", mmap_mode)
    assert_equal(loaded, native)
    ga.save(tmp_path / "ours", loaded)
    np.testing.assert_array_equal(np.load(tmp_path / "ours.npy"), native, strict=True)


@pytest.mark.parametrize("save", ["savez", "savez_compressed"])
def test_archives_both_ways(save, tmp_path):
    getattr(ga, save)(tmp_path / "both", ga.array(A), labels=["x", "y"], columns=ga.array(A).T)
    with np.load(tmp_path / "both.npz") as theirs, ga.load(tmp_path / "both.npz") as ours:
        assert sorted(ours) == sorted(theirs.files) == ["arr_0", "columns", "labels"]
        np.testing.assert_array_equal(theirs["columns"], A.T)
        assert_equal(ours["arr_0"], A)
        assert_equal(ours.f.columns, A.T)
        assert ours["labels"].tolist() == ["x", "y"]
        with pytest.raises(KeyError):
            ours["absent"]


def test_several_arrays_in_one_stream():
    stream = io.BytesIO()
    ga.save(stream, ga.array(A))
    ga.save(stream, ga.array(A[0]))
    stream.seek(0)
    assert_equal(ga.load(stream), A)
    assert_equal(ga.load(stream), A[0])
    with pytest.raises(EOFError):
        ga.load(stream)


@pytest.mark.parametrize("dtype", [ga.bfloat16, ga.float8_e4m3fn, ga.float8_e5m2fnuz])
def test_narrow_floats_keep_their_type(dtype, tmp_path):
    values = A.astype(dtype).T
    ga.save(tmp_path / "narrow", ga.array(values))
    assert_equal(ga.load(tmp_path / "narrow.npy"), values)
    bits = np.load(tmp_path / "narrow.npy")[np.dtype(dtype).name]
    np.testing.assert_array_equal(bits, values.view(f"u{values.itemsize}"), strict=True)


def lying_bytes():
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    return stream.getvalue() + bytes(64)


def test_a_lying_header_is_refused_by_name(tmp_path):
    (tmp_path / "lying.npy").write_bytes(lying_bytes())
    with pytest.raises(ValueError, match=r"lying\.npy.*promises"):
        ga.load(tmp_path / "lying.npy")
    with zipfile.ZipFile(tmp_path / "lying.npz", "w") as archive:
        archive.writestr("x.npy", lying_bytes())
    refusal = pytest.raises(ValueError, match=r"'x' in .*lying\.npz.*promises")
    with ga.load(tmp_path / "lying.npz") as opened, refusal:
        opened["x"]


def test_a_header_that_lies_about_its_own_length_takes_no_memory(tmp_path):
    (tmp_path / "long.npy").write_bytes(npy.magic(2, 0) + (2**30).to_bytes(4, "little") + b"{}")
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"long\.npy"):
            ga.load(tmp_path / "long.npy")
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["cut.npy", "cut.npz"])
def test_a_file_cut_anywhere_is_refused_by_name(name, tmp_path):
    path = tmp_path / name
    (np.save if name.endswith("y") else np.savez)(path, A)
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises((ValueError, EOFError), match=name):
            ga.load(path)


def test_nothing_is_unpickled_unasked(tmp_path):
    np.save(tmp_path / "objects", np.array([{}]))
    with pytest.raises(ValueError, match="allow_pickle"):
        ga.load(tmp_path / "objects.npy")
    assert ga.load(tmp_path / "objects.npy", allow_pickle=True).tolist() == [{}]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    ga.save(tmp_path / "kept", ga.array(A))
    with pytest.raises(ValueError, match="pickle"):
        ga.save(tmp_path / "kept", [{}], allow_pickle=False)
    assert_equal(ga.load(tmp_path / "kept.npy"), A)
    assert [path.name for path in tmp_path.iterdir()] == ["kept.npy"]


@pytest.mark.parametrize("size", [510, 10_000], ids=["in the last bytes", "early"])
@pytest.mark.parametrize("name", ["kept.npy", "kept.npz"])
def test_running_out_of_room_is_raised_and_leaves_the_old_file(name, size, tmp_path):
    path, save = tmp_path / name, ga.save if name.endswith("y") else ga.savez
    save(path, A)
    before, larger = path.read_bytes(), ga.array(np.ones(size))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            save(path, larger)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failure.value.errno, failure.value.filename) == (errno.EFBIG, str(path))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_mapping_that_could_not_be_written_is_refused(tmp_path):
    with pytest.raises(ValueError, match="writes would not reach"):
        ga.load(tmp_path / "any.npy", "r+")
