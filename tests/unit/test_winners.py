"""The store of tuning's winners."""

import dataclasses
import json
import math
import os
import stat
import tracemalloc
from pathlib import Path

import pytest

import gpuarray as ga
from gpuarray._gemm import winners
from gpuarray._gemm.terms import Epilogue
from gpuarray._gemm.winners import Winner, look_up, store
from unit.described import HOPPER, amd, nvidia, operand, posed, quantized

WINNER = Winner("gemm", "algorithm 2", 10.5, 12.25, 4)


def problem_of(*operands, **options):
    return posed(HOPPER, *operands, **options)[0]


PROBLEM = problem_of(ga.float16)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.fixture
def entry(cache):
    store(HOPPER, PROBLEM, WINNER)
    (path,) = files_in(cache)
    return path


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def from_disk(device=HOPPER, problem=PROBLEM):
    """What a later process finds."""
    winners._shelf.cache_clear()
    return look_up(device, problem)


def test_a_winner_is_kept_in_a_private_folder_and_names_its_product(entry, cache):
    assert from_disk() == WINNER
    assert entry.is_relative_to(cache / "tuning")
    assert stat.S_IMODE(entry.parent.stat().st_mode) == 0o700
    assert json.loads(entry.read_text())["product"] == str(PROBLEM)


def test_a_new_field_of_problems_does_not_orphan_stored_winners(entry):
    assert entry.stem == "33188dbe65db6fb89ce3ac2ec4cfee45"


def test_looking_creates_nothing(cache):
    assert from_disk() is None
    assert list(cache.iterdir()) == []


def test_a_later_winner_replaces_it(entry, cache):
    store(HOPPER, PROBLEM, WINNER._replace(variant="None"))
    assert look_up(HOPPER, PROBLEM).variant == from_disk().variant == "None"
    assert files_in(cache) == [entry]


def test_the_heuristics_time_may_be_unknown():
    store(HOPPER, PROBLEM, WINNER._replace(untimed_microseconds=math.nan))
    assert from_disk()[:3] == WINNER[:3]


def test_processes_that_tune_different_products_keep_each_others_winners(entry):
    other = problem_of(ga.float32)
    hidden = entry.rename(entry.parent.parent / "hidden")
    assert from_disk() is None
    hidden.rename(entry)  # as if another process had written it since
    store(HOPPER, other, WINNER)
    assert from_disk() == from_disk(problem=other) == WINNER


@pytest.mark.parametrize(
    "card",
    [
        nvidia((9, 0), name="Another card"),
        nvidia((10, 0)),
        nvidia((9, 0), (13, 1, 1)),
        dataclasses.replace(HOPPER, multiprocessors=60),
        dataclasses.replace(HOPPER, libraries={**HOPPER.libraries, "NVRTC": (13, 0)}),
        amd("gfx942", (7, 2)),
    ],
)
def test_another_device_or_library_has_its_own_winners(entry, card):
    assert look_up(card, PROBLEM) is None
    store(card, PROBLEM, WINNER._replace(variant="None"))
    assert (from_disk(), from_disk(card).variant) == (WINNER, "None")


def test_a_second_card_of_the_same_model_shares_them(entry):
    assert from_disk(dataclasses.replace(HOPPER, label="cuda:1", dlpack_device=(2, 1))) == WINNER


def test_another_release_of_ours_has_its_own_winners(entry, monkeypatch):
    monkeypatch.setattr(winners, "__version__", "99.0")
    assert from_disk() is None


def test_another_cache_directory_has_its_own_winners(entry, cache, monkeypatch):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(cache / "other"))
    assert look_up(HOPPER, PROBLEM) is None


def test_products_that_differ_in_any_way_are_kept_apart():
    x = operand("bfloat16", 256, 256)
    schemes = ["fp8_e4m3 row", "fp8_e4m3 tensor", "fp8_e4m3 block", "fp8_e4m3 tile"]
    schemes += ["fp8_e5m2 row", "int8", "int8 outliers", "nf4", "fp4"]
    problems = [
        problem_of(x, x),
        problem_of(x, x.transposed),
        problem_of(x, x.transposed)._replace(symmetry="symmetric"),
        problem_of(x, x._replace(aligned=False)),
        problem_of(x, x._replace(strides=(512, 1))),
        problem_of(x, operand("bfloat16", 256, 255)),
        problem_of(x, operand("bfloat16", 2, 256, 256)),
        problem_of(ga.float16),
        problem_of(ga.float8_e4m3fn),
        problem_of(ga.float8_e4m3fnuz),
        problem_of(x, x, dtype=ga.float32),
        problem_of(x, x, precision="fp8"),
        problem_of(x, x, epilogue=Epilogue(True, None, None, None, plain=True)),
        problem_of(x, quantized("nf4", 256, 256)),
        problem_of(quantized("nf4", 256, 256), x),
        problem_of(x, quantized("nf4", 256, 256, dtype="float32").T, dtype=ga.bfloat16),
        *(problem_of(x, quantized(scheme, 256, 256).T) for scheme in schemes),
    ]
    for number, problem in enumerate(problems):
        store(HOPPER, problem, WINNER._replace(candidates=number))
    found = [from_disk(problem=problem).candidates for problem in problems]
    assert found == list(range(len(problems)))


def with_fields(**fields):
    """An entry as they were before they had checksums."""
    return json.dumps({"product": str(PROBLEM), **WINNER._asdict(), **fields}).encode()


DAMAGED = {
    "empty": b"",
    "cut": with_fields()[:-9],
    "doubled": with_fields() * 2,
    "not text": b"\xff\xfe\x00\xd8 \x80",
    "null": b"null",
    "a list": json.dumps(WINNER).encode(),
    "no fields": b"{}",
    "a time that is text": with_fields(microseconds="soon"),
    "a time that is a list": with_fields(untimed_microseconds=[1]),
    "a time past any float": with_fields(microseconds=10**400),
    "an infinite count": with_fields(candidates=math.inf),
    "a count that is NaN": with_fields(candidates=math.nan),
    "a count of 9,000 digits": with_fields(candidates=7777).replace(b"7777", b"9" * 9000),
    "deep nesting": b"[" * 60000,
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_entry_is_ignored_and_can_be_replaced(entry, damage):
    entry.write_bytes(DAMAGED[damage])
    assert from_disk() is None
    store(HOPPER, PROBLEM, WINNER)
    assert from_disk() == WINNER


def test_names_of_the_wrong_type_become_names_of_nothing(entry):
    entry.write_bytes(with_fields(route=["gemm"], variant={"place": 2}))
    assert from_disk()[:2] == ("['gemm']", "{'place': 2}")


def test_an_entry_with_no_checksum_still_opens(entry):
    entry.write_bytes(with_fields())
    assert from_disk() == WINNER


def test_an_entry_of_another_product_or_device_is_ignored(entry, cache):
    for card, problem in [(HOPPER, problem_of(ga.float32)), (nvidia((10, 0)), PROBLEM)]:
        known = set(files_in(cache))
        store(card, problem, WINNER)
        (other,) = set(files_in(cache)) - known
        other.write_bytes(entry.read_bytes())
        assert from_disk(card, problem) is None


def test_a_pipe_in_place_of_an_entry_is_not_waited_for(entry):
    entry.unlink()
    os.mkfifo(entry)
    assert from_disk() is None


def test_only_the_newest_winners_are_kept(entry, cache, monkeypatch):
    monkeypatch.setattr(winners, "_MOST_WINNERS", 3)
    card, notes = nvidia((10, 0)), cache / "tuning" / "mine" / "notes.json"
    notes.parent.mkdir()
    notes.touch()
    problems = [problem_of(*[operand("float16", n, n)] * 2) for n in range(2, 10)]
    for problem in problems:
        for path in files_in(cache):
            os.utime(path, (0, path.stat().st_mtime - 10))
        store(card, problem, WINNER)
    assert len(winners._shelf_of(card).winners) == 3
    assert [from_disk(card, problem) for problem in problems] == [None] * 5 + [WINNER] * 3
    assert len(files_in(cache)) == 4 and notes.exists() and not entry.parent.exists()


def test_a_huge_entry_is_not_read_whole(entry):
    with entry.open("r+b") as file:
        file.truncate(1 << 28)
    tracemalloc.start()
    try:
        assert from_disk() is None
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_an_entry_that_goes_after_the_folder_was_listed_is_ignored(entry):
    assert from_disk(problem=problem_of(ga.float32)) is None
    entry.unlink()
    assert look_up(HOPPER, PROBLEM) is None


def test_a_folder_in_place_of_an_entry_is_ignored(entry, cache):
    entry.unlink()
    entry.mkdir()
    assert from_disk() is None
    store(HOPPER, PROBLEM, WINNER)
    assert look_up(HOPPER, PROBLEM) == WINNER
    assert files_in(cache) == []


def test_a_folder_that_others_can_write_is_neither_believed_nor_written(entry):
    before = entry.read_bytes()
    entry.parent.chmod(0o777)
    assert from_disk() is None
    store(HOPPER, PROBLEM, WINNER._replace(variant="None"))
    assert entry.read_bytes() == before


def test_where_no_folder_can_be_made_a_winner_lasts_for_the_process(cache):
    (cache / "tuning").touch()
    store(HOPPER, PROBLEM, WINNER)
    assert look_up(HOPPER, PROBLEM) == WINNER
    assert from_disk() is None


def test_a_full_disk_leaves_the_old_winner(entry, cache, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    store(HOPPER, PROBLEM, WINNER._replace(variant="None"))
    assert (from_disk(), files_in(cache)) == (WINNER, [entry])
