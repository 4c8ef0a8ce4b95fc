"""The folder of compiled kernels, as whole processes meet it."""

import os
import pickle
import signal

import pytest

import emulator

pytestmark = pytest.mark.lengthy

WORK = """
    import gpuarray as ga
    with emulator.recording() as calls:
        a = ga.asarray([1.0, 2.0])
        assert (a * a + a).tolist() == [2, 6]
    print(any(call.name == "nvrtcCompileProgram" for call in calls))
"""


def compiles(folder, prelude=""):
    process = emulator.run(prelude + WORK, env={"GPUARRAY_CACHE_DIR": str(folder)})
    assert process.stderr == ""
    return process.stdout.strip() == "True"


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_in_it_is_unpickled_and_what_is_damaged_is_rebuilt(tmp_path):
    folder = tmp_path / "cache"
    assert compiles(folder)
    for entry in filter(os.path.isfile, folder.rglob("*")):
        entry.write_bytes(pickle.dumps(Planted(tmp_path / "unpickled")))
    assert compiles(folder)
    assert not (tmp_path / "unpickled").exists()
    assert not compiles(folder)


def test_a_process_that_dies_while_writing_leaves_the_entry_as_it_was(tmp_path):
    assert compiles(tmp_path)
    entries = list(tmp_path.glob("kernels/" + "?" * 64))
    assert entries
    for entry in entries:
        entry.write_bytes(b"old")
    dying = """
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))
    """
    process = emulator.run(dying + WORK, env={"GPUARRAY_CACHE_DIR": str(tmp_path)}, check=False)
    assert process.returncode == -signal.SIGXFSZ
    assert {entry.read_bytes() for entry in entries} == {b"old"}


def test_another_users_folder_is_not_believed(tmp_path):
    assert compiles(tmp_path)
    assert compiles(tmp_path, f"\n    import os; os.geteuid = lambda: {os.geteuid() + 1}")


def test_other_options_do_not_find_its_entries(tmp_path):
    other_options = """
    from gpuarray._cuda import backend
    backend.for_own_kernels = lambda tools: tools
    """
    assert compiles(tmp_path)
    assert compiles(tmp_path, other_options)
