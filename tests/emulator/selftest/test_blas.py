"""Host arrays are row-major here, so a column-major matrix is its array's transpose."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import emulator

from .gpu import (
    BF16,
    COMPUTE_32F,
    COMPUTE_32I,
    COMPUTE_64F,
    COMPUTE_TF32,
    DATA_TYPES,
    NOT_SUPPORTED,
    C,
    N,
    T,
    caught,
    small_integers,
)


class Product:
    """A correct batched call for stacks `a @ b`. A test overrides arguments to plant a fault."""

    def __init__(self, gpu, a, b, dtype=None, compute=COMPUTE_32F):
        self.gpu, self.dtype = gpu, np.dtype(dtype or a.dtype)
        (batches, m, k), n = a.shape, b.shape[2]
        factor = self.dtype if self.dtype.itemsize > 2 else np.float32
        self.shape = (batches, n, m)
        self.handle = gpu.make("cublasCreate_v2")
        output = gpu.allocate(batches * m * n * self.dtype.itemsize)
        self.arguments = {
            **{"op_a": N, "op_b": N, "m": m, "n": n, "k": k, "alpha": np.ones(1, factor)},
            **{"a": gpu.upload(a.mT), "a_type": DATA_TYPES[a.dtype], "lda": m, "stride_a": m * k},
            **{"b": gpu.upload(b.mT), "b_type": DATA_TYPES[b.dtype], "ldb": k, "stride_b": k * n},
            **{"beta": np.zeros(1, factor), "c": output},
            **{"c_type": DATA_TYPES[self.dtype], "ldc": m, "stride_c": m * n},
            **{"batches": batches, "compute": compute, "algorithm": -1},
        }
        gpu.call("cuCtxSynchronize")

    def status(self, **changes):
        arguments = {**self.arguments, **changes}.values()
        return self.gpu.status("cublasGemmStridedBatchedEx", self.handle, *arguments)

    def result(self, **changes):
        assert self.status(**changes) == 0
        return self.gpu.download(self.arguments["c"], self.shape, self.dtype).mT


@pytest.fixture
def product(gpu):
    return Product(gpu, np.ones((2, 3, 4), np.float32), np.ones((2, 4, 5), np.float32))


@pytest.mark.parametrize(
    ("operands", "output", "compute"),
    [
        (np.float16, np.float16, COMPUTE_32F),
        (np.float16, np.float32, COMPUTE_32F),
        (BF16, BF16, COMPUTE_32F),
        (np.float32, np.float32, COMPUTE_32F),
        (np.float64, np.float64, COMPUTE_64F),
        (np.complex64, np.complex64, COMPUTE_32F),
        (np.complex128, np.complex128, COMPUTE_64F),
    ],
)
def test_products(gpu, operands, output, compute):
    a, b = small_integers((2, 3, 70), operands), small_integers((2, 70, 5), operands, seed=1)
    wide = np.result_type(output, np.float64)
    expected = (a.astype(wide) @ b.astype(wide)).astype(output)
    np.testing.assert_array_equal(Product(gpu, a, b, output, compute).result(), expected)


def test_operations_and_a_broadcast_operand(gpu):
    a, b = small_integers((2, 3, 4), np.complex64), small_integers((2, 4, 5), np.complex64)
    changes = {"a": gpu.upload(a), "lda": 4, "b": gpu.upload(b[0]), "ldb": 5, "stride_b": 0}
    result = Product(gpu, a, b).result(op_a=C, op_b=T, **changes)
    np.testing.assert_array_equal(result, a.conj() @ b[0])


@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_every_16_bit_value_is_read_and_rounded_as_numpy_does(gpu, dtype):
    values = np.arange(1 << 16, dtype=np.uint16).view(dtype).reshape(1, -1, 1)
    factor = np.full((1, 1, 1), 1.5, dtype)
    with np.errstate(all="ignore"):
        expected = (values.astype(np.float32) * 1.5).astype(dtype).astype(np.float32)
    np.testing.assert_array_equal(Product(gpu, values, factor).result().astype("f"), expected)


def test_int8_products_are_exact_and_wrap(gpu):
    random = np.random.default_rng(0)
    a, b = (random.integers(-128, 128, shape, np.int8) for shape in [(2, 8, 68), (2, 68, 5)])
    expected = a.astype(np.int32) @ b.astype(np.int32)
    product = Product(gpu, a, b, np.int32, COMPUTE_32I)
    np.testing.assert_array_equal(product.result(), expected)
    factors = {"alpha": np.int32([2**30 + 1]), "beta": np.int32([-3])}
    result = product.result(op_a=T, a=gpu.upload(a), lda=68, **factors)
    np.testing.assert_array_equal(result, expected * (2**30 - 2))


def test_int8_needs_whole_words_and_an_integer_compute_type(gpu):
    ones = np.ones((2, 4, 4), np.int8)
    product, room = Product(gpu, ones, ones, np.int32, COMPUTE_32I), gpu.allocate(64)
    assert product.status(a=room + 4, b=room + 8) == 0
    for changes in [
        {"a": room + 2},
        {"b": room + 1},
        {"lda": 6},
        {"ldb": 5},
        {"stride_a": 18},
        {"compute": COMPUTE_32F},
        {"a_type": 10, "b_type": 10},
    ]:
        assert product.status(**changes) == NOT_SUPPORTED, changes


def test_tf32_rounds_the_operands(gpu):
    a = np.full((1, 1, 1), 1 + 2**-10 + 2**-13, np.float32)
    assert Product(gpu, a, np.ones_like(a), compute=COMPUTE_TF32).result() == 1 + 2**-10


def test_device_factors_are_read_when_the_product_runs(gpu, product):
    gpu.call("cublasSetPointerMode_v2", product.handle, 1)
    factors = gpu.upload(np.float32([2, 0]))
    assert (product.result(alpha=factors, beta=factors + 4) == 8).all()
    assert product.status() == 7
    assert caught("alpha is not inside one allocation")


@pytest.mark.parametrize(
    ("changes", "report"),
    [
        ({"lda": 2}, "the leading dimension of A is 2, for 3 rows"),
        ({"lda": 4, "ldb": 3}, "the leading dimension of B is 3"),
        ({"ldb": 5}, "B is not inside one allocation"),
        ({"batches": 3}, "A is not inside one allocation"),
        ({"stride_c": 0}, "batches of the output overlap"),
        ({"stride_a": -12}, "negative"),
        ({"m": -1}, "A is -1 by 4"),
        ({"op_a": 111}, "111 is not an operation"),
        ({"compute": 0}, "0 is not a compute type"),
    ],
)
def test_planted_faults(product, changes, report):
    assert product.status(**changes) == 7
    assert caught(report)


def test_overlap_is_exact_and_pointers_must_be_aligned(gpu, product):
    both = gpu.allocate(1024)
    interleaved = {"a": both, "lda": 6, "stride_a": 30, "ldc": 6, "stride_c": 30}
    assert product.status(c=both + 12, **interleaved) == 0
    assert product.status(c=both + 8, **interleaved) == 7
    assert caught("the output overlaps A")
    assert product.status(c=both + 2) == 7
    assert caught("the output is misaligned")


@pytest.mark.parametrize("changes", [{"a_type": 2}, {"c_type": 2}, {"compute": COMPUTE_64F}])
def test_unsupported_types_are_no_violation(product, changes):
    assert product.status(**changes) == NOT_SUPPORTED


def test_a_handle_belongs_to_a_device(gpu, product):
    gpu.use(1)
    assert product.status() != 0
    assert caught("the handle belongs to device 0")


def test_the_workspace_is_overwritten_until_the_stream_is_set(gpu, product):
    for reset in [False, True]:
        workspace = gpu.upload(np.zeros(256, np.uint8))
        gpu.call("cublasSetWorkspace_v2", product.handle, workspace, 256)
        if reset:
            gpu.call("cublasSetStream_v2", product.handle, 0)
        product.result()
        assert gpu.download(workspace, 256, np.uint8).any() != reset


@pytest.mark.parametrize("shared", ["workspace", "handle"])
@pytest.mark.parametrize("order", ["event", "host", None])
def test_two_streams_need_an_order_to_share(gpu, product, shared, order):
    workspace, first, second = gpu.allocate(256), gpu.stream(), gpu.stream()

    def multiply_on(stream):
        gpu.call("cublasSetStream_v2", product.handle, stream)
        if shared == "workspace":
            gpu.call("cublasSetWorkspace_v2", product.handle, workspace, 256)
        assert product.status() == 0

    multiply_on(first)
    if order == "event":
        gpu.call("cuStreamWaitEvent", second, gpu.event(first), 0)
    elif order == "host":
        gpu.call("cuStreamSynchronize", first)
    multiply_on(second)
    assert caught(f"two streams use one {shared}") == (order is None)


def test_another_thread_changes_the_stream_before_it_is_used(gpu, product):
    def interfere():
        gpu.use(0)
        gpu.call("cublasSetStream_v2", product.handle, gpu.stream())

    gpu.call("cublasSetStream_v2", product.handle, 0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(interfere).result()
    product.status()
    assert caught("another thread changed a handle's stream")


def test_two_threads_inside_one_handle(gpu, product):
    done, deadline, violations = threading.Event(), time.monotonic() + 30, []

    def keep_using_it():
        gpu.use(0)
        while not done.is_set():
            product.status()

    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            pool.submit(keep_using_it)
        while not violations and time.monotonic() < deadline:
            violations = emulator.take_violations()
        done.set()
    emulator.take_violations()
    assert "two threads use one handle at once" in violations[0]


def test_an_older_architecture_refuses_bfloat16():
    script = """
        import numpy as np
        from emulator.selftest.gpu import BF16, Gpu
        from emulator.selftest.test_blas import Product
        gpu = Gpu()
        gpu.use(0)
        ones = np.ones((1, 4, 4), BF16)
        print(Product(gpu, ones, ones).status())
    """
    assert emulator.run(script, architecture=(7, 5)).stdout == "15\n"
