"""The disk cache of compiled kernels."""

import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gpuarray._core import composing
from gpuarray._kernels import eviction
from gpuarray._kernels.cache import cache_directory, compile_cached
from gpuarray._kernels.specs import Expression
from gpuarray._runtime.dtypes import FLOAT32


class Compiler:
    def __init__(self):
        self.runs = 0

    def __call__(self, source):
        self.runs += 1
        return source.encode() * 50


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path))
    return Compiler()


def twice(compiler):
    assert [compile_cached("a", "v1", compiler) for _ in range(2)] == [b"a" * 50] * 2
    return compiler.runs


def test_a_second_request_is_read_from_a_private_folder(compiler):
    assert twice(compiler) == 1
    assert stat.S_IMODE(cache_directory().stat().st_mode) == 0o700
    assert len(list(cache_directory().iterdir())) == 1


def test_the_key_covers_the_source_and_the_compiler(compiler):
    for source, identity in [("a", "v1"), ("b", "v1"), ("a", "v2")]:
        assert compile_cached(source, identity, compiler) == source.encode() * 50
    assert compiler.runs == 3


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"?", lambda b: b + b"\0"]
)
def test_a_damaged_entry_is_rebuilt(compiler, damage):
    compile_cached("a", "v1", compiler)
    (entry,) = cache_directory().iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert twice(compiler) == 2


def test_an_entry_under_another_name_is_not_believed(compiler):
    compile_cached("a", "v1", compiler)
    (own,) = cache_directory().iterdir()
    compile_cached("b", "v1", compiler)
    (other,) = set(cache_directory().iterdir()) - {own}
    other.replace(own)
    assert twice(compiler) == 3


def test_a_folder_that_others_can_write_is_not_used(compiler):
    compile_cached("a", "v1", compiler)
    cache_directory().chmod(0o777)
    assert twice(compiler) == 3


def test_a_folder_that_cannot_be_made_means_compiling(compiler, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path / "file"))
    assert twice(compiler) == 2


def test_a_full_disk_leaves_no_half_written_entry(compiler, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert twice(compiler) == 2
    assert not list(cache_directory().iterdir())


ROOM = 200  # entries, under the cap that the tests set


@pytest.fixture
def capped(compiler, monkeypatch):
    monkeypatch.setattr(eviction, "MOST_BYTES", ROOM * len(entry_of(0)))


def entry_of(number):
    return bytes(32) + f"{number:20}".encode() * 50


def request(compiler, numbers):
    """Returns how many had to be compiled."""
    before = compiler.runs
    for number in numbers:
        assert compile_cached(f"{number:20}", "v1", compiler) == entry_of(number)[32:]
    return compiler.runs - before


def age(paths, seconds):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2, follow_symlinks=False)


def test_the_least_recently_used_entries_make_room(compiler, capped):
    request(compiler, range(150))
    age(cache_directory().iterdir(), 60)
    request(compiler, range(10))
    for start in range(150, 300, 10):
        request(compiler, range(start, start + 10))
        assert len(os.listdir(cache_directory())) <= ROOM
    assert request(compiler, [*range(10), *range(150, 300)]) == 0
    assert request(compiler, range(10, 150)) >= 100


def test_a_hit_never_lists_the_folder_and_a_miss_seldom_does(compiler, monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert request(compiler, range(300)) == 300
    assert len(listed) <= 3
    listed.clear()
    monkeypatch.setattr(eviction, "MOST_BYTES", 1)
    assert (request(compiler, range(300)), listed) == (0, [])


def test_a_sweep_takes_dead_drafts_and_nothing_of_anyone_else(compiler, capped, tmp_path):
    request(compiler, [0])
    folder, (own,) = cache_directory(), cache_directory().iterdir()
    dead, fresh = (own.with_suffix(f".{digit * 16}") for digit in "01")
    others = [folder / name for name in ("a" * 64, "notes.txt", f"{own.name}.bak", "1." + "0" * 16)]
    for path in (dead, fresh, *others):
        path.write_bytes(b"some text")
    (folder / ("b" * 64)).mkdir()
    (folder / ("c" * 64)).symlink_to(own)
    age(set(folder.iterdir()) - {fresh}, 2 * 3600)
    kept = set(os.listdir(folder)) - {own.name, dead.name}
    request(compiler, range(1, ROOM + 20))
    assert kept <= set(os.listdir(folder))
    assert not own.exists() and not dead.exists()


def test_writers_and_sweepers_can_share_the_folder(compiler, monkeypatch):
    monkeypatch.setattr(eviction, "MOST_BYTES", 20 * len(entry_of(0)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: request(compiler, range(start, start + 60)), range(4)))
    assert 0 < len(os.listdir(cache_directory())) <= 20


def test_notes_of_fused_chains_are_capped_in_number(compiler, monkeypatch):
    monkeypatch.setattr(eviction, "_MOST_ENTRIES", 32)
    copy = Expression((FLOAT32,))
    first, *rest = (
        (composing.Link(copy, FLOAT32, (composing.Source(False, n),), False),) for n in range(100)
    )
    composing.remember(first, False)
    for chain in rest:
        age(cache_directory("fused").iterdir(), 60)
        assert composing.is_remembered(first, False)
        composing.remember(chain, False)
    assert len(os.listdir(cache_directory("fused"))) <= 32
