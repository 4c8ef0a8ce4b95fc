"""`tune` and its store.

What is tuned stays so for the life of a process, so each script has a process and a store of its
own.
"""

import textwrap
from pathlib import Path

import pytest

import gpuarray as ga

PRELUDE = f"""
import sys, zlib
sys.path.append({str(Path(__file__).parents[1])!r})
import numpy as np
from conformance.compare import assert_equal
from conformance.data import small_integers
from conformance.layouts import Twin
from conformance.quantized import assert_product, check_gemm, on_device, operand, sample

rng = np.random.default_rng(0)
x, y = operand(rng, (16, 144), "dense"), operand(rng, (32, 144), "dense").T
a, b = on_device(x), on_device(y)

def is_tuned(plan):
    lines = [line.strip() for line in str(plan).splitlines()]
    assert ("tuned" in str(plan)) == any(line.startswith("tuned:") for line in lines), plan
    return "tuned" in str(plan)
"""


@pytest.fixture
def store(tmp_path):
    return tmp_path / "tuning"


@pytest.fixture
def in_new_process(run, store, monkeypatch):
    def in_new_process(script):
        with monkeypatch.context() as patch:
            patch.setenv("GPUARRAY_CACHE_DIR", str(store.parent))
            patch.setenv("GPUARRAY_FALLBACK", "ignore")
            return run(PRELUDE + textwrap.dedent(script))

    return in_new_process


def files_in(store):
    return [path for path in store.rglob("*") if path.is_file()]


TUNE_OR_REPEAT = """
    for left, right, m in cases:
        x, y = operand(rng, (m, 144), left), operand(rng, (max(m, 40), 144), right).T
        a, b = on_device(x), on_device(y)
        if first:
            assert_product(a @ b, x, y)  # so that an untuned plan is in the cache
            assert not is_tuned(ga.explain(a, b))
            assert str(ga.tune(a, b)) == str(ga.explain(a, b))
        assert is_tuned(ga.explain(a, b))
        product = a @ b
        assert_product(product, x, y)
        assert_equal(a @ b, product.get())
        check_gemm(x, y, bias=sample(rng, b.shape[1:]), activation="relu")
        print(ga.explain(a, b).route, zlib.crc32(product.get().tobytes()))

    # What is not tuned is not timed, so it repeats too.
    for _ in range(3):
        print(zlib.crc32((a[:3] @ b).get().tobytes()))
    assert not is_tuned(ga.explain(a[:3], b))
"""

FEW_CANDIDATES = [("dense", "dense", 5), ("dense", "nf4 64", 5), ("dense", "fp8_e4m3 row", 260)]
MANY_CANDIDATES = [
    ("float8_e4m3fn", "float8_e4m3fn", 5),
    ("fp8_e4m3 tensor", "fp8_e4m3 tensor", 5),
    ("fp8_e4m3 block", "fp8_e4m3 tile", 5),
    ("dense", "int8 outliers", 5),
    ("dense", "int8 row", 5),
]


@pytest.mark.parametrize(
    "cases", [FEW_CANDIDATES, pytest.param(MANY_CANDIDATES, marks=pytest.mark.hardware)]
)
def test_a_winner_is_right_and_later_processes_repeat_it_bit_for_bit(cases, in_new_process, store):
    script = textwrap.dedent(TUNE_OR_REPEAT)
    tuning = in_new_process(f"cases, first = {cases}, True{script}")
    stored = {path: path.read_bytes() for path in files_in(store)}
    assert stored
    assert in_new_process(f"cases, first = {cases}, False{script}") == tuning
    assert {path: path.read_bytes() for path in files_in(store)} == stored


def test_a_winner_serves_only_its_own_problem_and_device(in_new_process):
    script = """
        q = ga.quantize(b.T, "nf4")
        ga.tune(a, b), ga.tune(a, q.T)
        assert is_tuned(ga.explain(a.copy(), b)) and is_tuned(ga.explain(a.copy(), q.T))
        others = [
            ga.explain(a[:8], b),
            ga.explain(ga.empty(a.shape[::-1], "float32").T, b),
            ga.explain(ga.empty(a.shape, "float16"), ga.empty_like(b, dtype="float16")),
            ga.explain(a, b, dtype="float64"),
            ga.explain(a, b, precision="fp8"),
            ga.explain(a[:8], q.T),
            ga.explain(a, q.T, dtype="bfloat16"),
            ga.explain(a, ga.quantize(b.T, "nf4", block_size=32).T),
            ga.explain(a, ga.quantize(b.T, "fp4").T),
        ]
        if str(a.device) != "cpu":
            others.append(ga.explain(ga.asarray(x, device="cpu"), ga.asarray(y, device="cpu")))
        print([number for number, plan in enumerate(others) if is_tuned(plan)])
    """
    assert in_new_process(script) == "[]"


def test_any_product_can_be_tuned_and_its_operands_are_left_alone(in_new_process):
    script = """
        x[3, 5] = np.nan  # which must not make every candidate look wrong
        assert is_tuned(ga.tune(x, b))
        assert_product(x @ b, x, y)

        for left, right, dtype, options in [
            ((16, 32), (32, 16), "float32", {"precision": "fp8"}),
            ((16, 32), (32, 16), "bfloat16", {"dtype": "float32"}),
            ((2, 5, 7), (7, 3), "float32", {}),
            ((7,), (7,), "float32", {}),
            ((5, 7), (7, 3), "int32", {}),
            ((5, 0), (0, 3), "float32", {}),
            ((0, 7), (7, 3), "float32", {}),
        ]:
            a, b = (Twin(small_integers(rng, shape, dtype), "padded") for shape in (left, right))
            plan = ga.tune(a.device, b.device, **options)
            assert str(plan) == str(ga.explain(a.device, b.device, **options))
            assert is_tuned(plan) or not a.host.size, plan
            a.check(), b.check()
            expected = (a.host @ b.host).astype(options.get("dtype", dtype))
            assert_equal(ga.matmul(a.device, b.device, **options), expected)
        print("done")
    """
    assert in_new_process(script) == "done"


USE_THEN_TUNE = """
    for m in (4, 8, 16):
        before = is_tuned(ga.explain(a[:m], b))
        assert_product(a[:m] @ b, x[:m], y)
        ga.tune(a[:m], b)
        assert_product(a[:m] @ b, x[:m], y)
        print(before, is_tuned(ga.explain(a[:m], b)))
"""
NEWLY_TUNED = ["False True"] * 3


def test_a_damaged_store_is_ignored_and_rebuilt(in_new_process, store):
    assert in_new_process(USE_THEN_TUNE).splitlines() == NEWLY_TUNED
    for number, path in enumerate(files_in(store)):
        whole = path.read_bytes()
        path.write_bytes([whole[: len(whole) // 2], b"\xff\0", b"[1]"][number % 3])
    assert in_new_process(USE_THEN_TUNE).splitlines() == NEWLY_TUNED
    assert in_new_process("print(is_tuned(ga.explain(a, b)))") == "True"


def test_with_a_store_that_cannot_be_written_the_winner_lasts_for_the_process(
    in_new_process, store
):
    store.write_text("a file where the folder should be")
    assert in_new_process(USE_THEN_TUNE).splitlines() == NEWLY_TUNED


def test_tune_refuses_what_the_product_refuses():
    a = ga.empty((2, 3), "float32")
    with pytest.raises(ValueError):
        ga.tune(a, a)
    with pytest.raises(ValueError, match="fp4"):
        ga.tune(a, a.T, precision="fp4")
    with pytest.raises(TypeError):
        ga.tune(a, a.T, dtype=ga.float8_e4m3fn)


@pytest.mark.hardware
@pytest.mark.parametrize("right", ["dense", "fp8_e4m3 row", "fp8_e4m3 tile", "int8 row", "nf4 64"])
def test_the_winner_is_right_where_a_library_offers_many_candidates(right, in_new_process):
    script = f"""
        y = operand(rng, (512, 2048), {right!r}, "bfloat16").T
        for m in (1, 16, 300):
            x = sample(rng, (m, 2048), "bfloat16")
            assert is_tuned(ga.tune(on_device(x), on_device(y)))
            assert_product(on_device(x) @ on_device(y), x, y)
            check_gemm(x, y, bias=sample(rng, (512,), "bfloat16"), activation="gelu")
        print("done")
    """
    assert in_new_process(script) == "done"
