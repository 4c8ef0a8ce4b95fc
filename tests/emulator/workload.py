"""A mixed workload, in parts that each check their own results and can run first in a process.

A part makes every call through `attempt`, which makes it again if it fails. The second time meets
the same operands, with whatever the first left in them, so a failed call must be fit to repeat.
"""

import functools
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import gpuarray as ga
from conformance.routes import through
from gpuarray._core.fusion import insist
from gpuarray._gemm.routes import split
from gpuarray.linalg import _routes, _teams

from .support import whole_numbers

PARTS = {}
A, B = whole_numbers(16, 16), whole_numbers(16, 16, seed=1)
KINDS = ("float32", "float64", "complex64", "complex128")


def part(*cases):
    def register(function):
        for case in cases:
            PARTS[f"{function.__name__} {case}"] = functools.partial(function, case=case)
        if not cases:
            PARTS[function.__name__] = function
        return function

    return register


def assert_holds(attempt, array, expected, tolerance=1e-4):
    np.testing.assert_allclose(attempt(array.get), expected, tolerance, tolerance)


def uploaded(attempt, *hosts):
    return [attempt(ga.asarray, host) for host in hosts]


def compare(attempt, expressions, **hosts):
    """Each expression gives what it does with NumPy for `xp`."""
    arrays = dict(zip(hosts, uploaded(attempt, *hosts.values()), strict=True))
    for expression in expressions:
        result = attempt(eval, expression, {"xp": ga, **arrays})
        assert_holds(attempt, result, eval(expression, {"xp": np, **hosts}))


# Products

# Route: the operands' shapes, their type and the precision.
DENSE_ROUTES = {
    "empty": ((4, 0), (0, 4), "float32", "auto"),
    "tiny": ((4, 5), (5, 3), "float32", "auto"),
    "batched": ((40, 3, 3), (40, 3, 3), "float32", "auto"),
    "vector": ((3, 20_000), (20_000,), "float32", "auto"),
    "skinny": ((3, 5000), (5000, 3), "float32", "auto"),
    "bundle": ((128, 128), (128, 12), "float64", "auto"),
    "outer": ((40, 3), (3, 300), "float32", "auto"),
    "limbs": ((20, 24), (24, 20), "int16", "auto"),
    "split": ((33, 128), (128, 34), "float32", "auto"),
    "ragged": ((33, 35), (35, 37), "float16", "auto"),
    "pieces": ((16, 16), (16, 16), "float64", "fp16x3"),
    "fp8": ((2, 16, 16), (2, 16, 16), "float32", "fp8"),
    "rounded": ((16, 16), (16, 16), "float32", "fp16"),
    "gemm": ((2, 16, 16), (2, 16, 16), "float32", "native"),
    "float32": ((16, 16), (16, 16), "float8_e5m2", "auto"),
    "tiled": ((20, 24), (24, 20), "int32", "auto"),
    "dots": ((2, 24), (24,), "int32", "auto"),
}
# Route: the dense operand's rows, and how the weights are quantized.
QUANTIZED_ROUTES = {
    "thin": (4, "nf4", {}),
    "decode": (1, "fp4", {}),
    "scaled": (32, "fp8_e4m3", {"scaling": "tensor"}),
    "rescaled": (32, "int8", {}),
    "float32": (32, "fp8_e5m2", {"scaling": "block"}),
    "dequantized": (32, "nf4", {}),
}
NEEDING_MATRIX_INSTRUCTIONS = ("split", "thin")  # NVIDIA's


def is_offered(route, device):
    return route not in NEEDING_MATRIX_INSTRUCTIONS or device.kind == "cuda"


@part(*DENSE_ROUTES)
def product(attempt, case):
    *shapes, dtype, precision = DENSE_ROUTES[case]
    x, y = (whole_numbers(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes))
    a, b = uploaded(attempt, x, y)
    if is_offered(case, a.device):
        with mock.patch.object(split, "_LEAST_WORK", 0):
            result = attempt(through, case, a, b, precision=precision)
        assert_holds(attempt, result, x.astype(float) @ y.astype(float))


@part(*KINDS)
def symmetric_product(attempt, case):
    x = whole_numbers(20, 7, dtype=case)
    (a,) = uploaded(attempt, x)
    b = attempt(lambda: a.conj().T)
    has_updates = "rank_updates" in a._context.capabilities.shortcuts
    result = attempt(through, "symmetric", a, b, variant="rank update" if has_updates else None)
    assert_holds(attempt, result, x @ x.T)


@part()
def planned_products(attempt):
    a, b, out = uploaded(attempt, A, B, A)
    assert_holds(attempt, attempt(ga.matmul, a, b, precision="tf32"), A @ B)
    attempt(ga.matmul, a, b, out.T, precision="native")
    assert_holds(attempt, out.T, A @ B)
    fused = attempt(ga.gemm, a, b, a, beta=2, bias=b[0], precision="native")
    assert_holds(attempt, fused, A @ B + 2 * A + B[0])


@part()
def contractions(attempt):
    compare(attempt, ["xp.einsum('ij,jk,k->i', a, a, a[0])", "xp.vdot(c, c)"], a=A, c=A + 1j * B)


@part(*QUANTIZED_ROUTES)
def quantized_product(attempt, case):
    rows, format, options = QUANTIZED_ROUTES[case]
    # Every format holds these exactly.
    x, w = (np.sign(whole_numbers(count, 128)).astype("float16") for count in (rows, 16))
    a, weights = uploaded(attempt, x, w)
    b = attempt(ga.quantize, weights, format, **options).T
    if case == "float32":
        a = attempt(ga.quantize, a, format, **options)
    if is_offered(case, a.device):
        assert_holds(attempt, attempt(through, case, a, b), x @ w.T, 1e-2)


@part()
def outliers(attempt):
    w = np.sign(A) * np.where(np.arange(16) == 3, 8, 1).astype("float32")
    a, weights = uploaded(attempt, np.sign(B), w)
    b = attempt(ga.quantize, weights, "int8", outlier_threshold=6)
    assert_holds(attempt, attempt(ga.matmul, a, b.T), np.sign(B) @ w.T)


# Arrays


@part("fused", "stepwise")
def chains(attempt, case):
    former = insist(case == "fused")
    try:
        a, b, target = uploaded(attempt, A, B, A)
        kept = attempt(lambda: a * b + a)
        reader = attempt(lambda: target - kept)
        total = attempt(lambda: (kept * b).sum(0))
        attempt(ga.add, kept, b, out=target)
        # An update that fails, at the call or later, must still take effect just once.
        attempt(lambda: target.__iadd__(target * b))
        assert_holds(attempt, target, (A * B + A + B) * (1 + B))
        assert_holds(attempt, reader, -A * B)
        assert_holds(attempt, total, ((A * B + A) * B).sum(0))
    finally:
        insist(former)


@part()
def reductions(attempt):
    compare(attempt, ["a.sum()", "a.argmax()", "a.var()"], a=whole_numbers(20_000))


@part()
def scans(attempt):
    compare(attempt, ["a.cumsum()"], a=whole_numbers(9000))


@part()
def sorting(attempt):
    compare(attempt, ["xp.sort(a)"], a=whole_numbers(9000, dtype="int8"))
    compare(attempt, ["xp.argsort(a, stable=True)", "xp.unique(a)"], a=A[0])


@part()
def indexing(attempt):
    rows = np.array([3, 1, 3, 0])
    compare(attempt, ["a[i]", "a[a > 0]", "xp.bincount(i)"], a=A, i=rows)
    a, b, i = uploaded(attempt, A, B, rows)
    attempt(a.__setitem__, i, b[:4])
    expected = A.copy()
    expected[rows] = B[:4]
    assert_holds(attempt, a, expected)


@part()
def arranging(attempt):
    compare(attempt, ["xp.concatenate([a, a.T])", "xp.zeros(3) + xp.arange(3)"], a=A)


@part()
def random_numbers(attempt):
    with ga.Device("cpu"):
        expected = ga.random.default_rng(1).normal(size=9).get()
    assert_holds(attempt, attempt(lambda: ga.random.default_rng(1).normal(size=9)), expected)


@part()
def user_kernel(attempt):
    source = 'extern "C" __global__ void count(float* x) { x[threadIdx.x] = threadIdx.x; }'
    (a,) = uploaded(attempt, A[0])
    attempt(ga.Kernel(source, "count"), 1, 16, (a,), shared_mem=64)
    assert_holds(attempt, a, np.arange(16))


@part()
def files(attempt):
    (a,) = uploaded(attempt, A)
    with tempfile.TemporaryDirectory() as folder:
        attempt(ga.save_tensors, path := Path(folder, "a"), {"a": a})
        loaded = attempt(ga.load_tensors, path)["a"]
        attempt(ga.save, path := Path(folder, "a.npy"), loaded)
        assert_holds(attempt, attempt(ga.load, path), A)
        assert len(list(Path(folder).iterdir())) == 2


# The solver and the FFT library

DEFINITE = A[:4, :4] @ A[:4, :4].T + 4 * np.eye(4, dtype="float32")
FACTORIZATIONS = {
    "solve": ["xp.linalg.solve(a + u, a)", "xp.linalg.solve(a, a[0])"],
    "cholesky": ["xp.linalg.cholesky(xp.broadcast_to(a, (4, 4, 4)))"],
    "qr": ["xp.linalg.qr(a)[0]"],
    "eigh": ["xp.linalg.eigvalsh(a)", "xp.linalg.eigvalsh(xp.broadcast_to(a, (2, 4, 4)))"],
    "svd": ["xp.linalg.svdvals(a)"],
}


@part(*[f"{routine} {kind}" for routine in FACTORIZATIONS for kind in KINDS])
def solver(attempt, case):
    routine, kind = case.split()
    with (
        mock.patch.object(_teams, "serves", lambda routine, a: False),
        mock.patch.object(_routes, "_LARGEST_TEAM_CHOLESKY", 0),
    ):
        hosts = {"u": np.eye(4, k=1, dtype=kind)} if routine == "solve" else {}
        compare(attempt, FACTORIZATIONS[routine], a=DEFINITE.astype(kind), **hosts)


@part()
def small_matrices(attempt):
    compare(attempt, ["xp.linalg.inv(a)"], a=DEFINITE)


@part("float32", "float64")
def fft(attempt, case):
    transforms = ["xp.fft.fft(c)", "xp.fft.irfft(xp.fft.rfft(a))"]
    signal = whole_numbers(2, 32, dtype=case)
    compare(attempt, transforms, a=signal, c=signal + 1j)


# Order and memory


@part()
def streams(attempt):
    start, stream = attempt(ga.Event().record), attempt(ga.Stream)
    (a,) = uploaded(attempt, A)

    def square(x):
        with stream:
            return ga.matmul(x, x, precision="native")

    product = attempt(square, a)
    del a  # the other stream may still be reading it, so the pool has to mark that stream
    attempt(stream.wait_event, start)
    assert_holds(attempt, attempt(product.copy), A @ A)
    assert attempt(start.elapsed_time, attempt(stream.record)) >= 0
    assert attempt(lambda: stream.done)
    del product
    attempt(ga.memory.release)


@part()
def graph(attempt):
    step = ga.graph(lambda x: ga.matmul(x + 1, x, precision="native"))
    for host in (A, B, A):
        assert_holds(attempt, attempt(step, *uploaded(attempt, host)), (host + 1) @ host)


@part()
def staged_transfers(attempt):
    host = np.arange(9 << 18, dtype="int32")  # enough to be worth pinned buffers
    np.testing.assert_array_equal(attempt(attempt(ga.asarray, host).get)[::999], host[::999])


@part()
def peer_copies(attempt):
    (a,) = uploaded(attempt, A)
    moved = attempt(a.to_device, f"{a.device.kind}:1")
    del a
    assert_holds(attempt, moved, A)


@part()
def exchange(attempt):
    (a,) = uploaded(attempt, A)
    borrowed = attempt(ga.from_dlpack, mock.Mock(wraps=a, spec=["__dlpack__", "__dlpack_device__"]))
    del a
    assert_holds(attempt, borrowed, A)


@part()
def managed_memory(attempt):
    with ga.memory.managed():
        (a,) = uploaded(attempt, A)
        total = attempt(a.sum, 0)
    attempt(ga.memory.prefetch, a, "cpu")
    assert_holds(attempt, total, A.sum(0))


@part()
def out_of_core(attempt):
    x, y = whole_numbers(48, 64, dtype="float64"), whole_numbers(64, 48, dtype="float64")
    attempt(ga.memory.release)
    held = ga.memory.stats()
    attempt(ga.memory.set_limit, held.used + held.cached + 64_000)
    try:
        product = attempt(ga.matmul_out_of_core, x, y, precision="native")
    finally:
        ga.memory.set_limit(None)
    np.testing.assert_array_equal(product, x @ y)
