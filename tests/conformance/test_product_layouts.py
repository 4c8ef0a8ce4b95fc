"""Products of operands in every layout. The data are small integers, so every result is exact."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import gpuarray as ga

from .data import BFLOAT16, E4M3, dtypes, small_integers
from .layouts import LAYOUTS, broadcastable_to, draw_twin, lay_out, lengths, shapes
from .products import assert_exact_product

pytestmark = pytest.mark.usefixtures("either_table")

# One dtype for each way a product is computed.
DTYPES = [*dtypes("float16 float32 float64 complex64 int32"), BFLOAT16, E4M3]
FEWER_DTYPES = dtypes("float16 float32 int32")


@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize(("m", "k", "n"), [(16, 32, 48), (5, 7, 3)])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_pair_of_layouts(dtype, m, k, n, left, rng):
    a, b = small_integers(rng, (m, k), dtype), small_integers(rng, (k, n), dtype)
    for right in LAYOUTS:
        assert_exact_product(lay_out(a, left) @ lay_out(b, right), a, b)


@pytest.mark.parametrize("layout", [*LAYOUTS, "fortran"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((37,), (37,)),
        ((9, 37), (37,)),
        ((37,), (37, 9)),
        ((1, 37), (37, 1)),
        ((9, 1), (1, 7)),
        ((1, 1), (1, 1)),
        ((3, 5, 7), (3, 7, 9)),
        ((3, 5, 7), (7, 9)),
        ((5, 7), (3, 7, 9)),
        ((3, 1, 7), (3, 7, 1)),
        ((2, 1, 5, 7), (3, 7, 9)),
        ((2, 3, 16, 16), (2, 3, 16, 16)),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", FEWER_DTYPES, ids=str)
def test_vectors_unit_axes_and_batches(dtype, left, right, layout, rng):
    a, b = small_integers(rng, left, dtype), small_integers(rng, right, dtype)
    assert_exact_product(lay_out(a, layout) @ lay_out(b, layout), a, b)


@pytest.mark.parametrize("stored", [(1, 8, 8), (3, 1, 8), (3, 8, 1), (1, 1, 1)], ids=str)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_zero_strides(dtype, stored, rng):
    small, b = small_integers(rng, stored, dtype), small_integers(rng, (3, 8, 8), dtype)
    a, stretched = np.broadcast_to(small, b.shape), ga.broadcast_to(ga.asarray(small), b.shape)
    assert_exact_product(stretched @ ga.asarray(b), a, b)
    assert_exact_product(ga.asarray(b) @ stretched, b, a)
    assert_exact_product(stretched @ stretched, a, a)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_an_array_times_its_own_transpose(dtype, rng):
    host = small_integers(rng, (19, 33), dtype)
    a = ga.asarray(host)
    assert_exact_product(a @ a.T, host, host.T)
    assert_exact_product(a.T @ a, host.T, host)


def test_the_parts_of_a_complex_array(rng):
    host = small_integers(rng, (9, 9), "complex64")
    z = ga.asarray(host)
    assert_exact_product(z.real @ z.imag, host.real, host.imag)


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(67, 131, 35), (64, 64, 64), (129, 17, 65), (3, 4099, 2), (4099, 3, 2), (2, 3, 4099)],
)
@pytest.mark.parametrize("dtype", [*DTYPES, *dtypes("bool int8 int64")], ids=str)
def test_sizes_that_cross_tiles(dtype, m, k, n, rng):
    a, b = small_integers(rng, (m, k), dtype), small_integers(rng, (k, n), dtype)
    assert_exact_product(ga.asarray(a) @ ga.asarray(b), a, b)


@pytest.mark.parametrize("name", ["dot", "vdot", "vecdot"])
@pytest.mark.parametrize("dtype", dtypes("float16 float32 complex64 int32"), ids=str)
def test_long_vectors(name, dtype, rng):
    a, b = small_integers(rng, (2, 300_000), dtype)
    actual = getattr(ga, name)(ga.asarray(a), lay_out(b, "reversed"))
    assert_exact_product(actual, a, b, getattr(np, name))


@given(st.data(), shapes(max_dims=2), st.sampled_from(DTYPES), st.booleans())
def test_matmul_of_any_shapes_and_strides(data, batch, dtype, use_out):
    m, k, n = (data.draw(lengths | st.sampled_from([16, 17])) for _ in range(3))
    left = data.draw(broadcastable_to(batch).map(lambda axes: (*axes, m, k)) | st.just((k,)))
    right = data.draw(broadcastable_to(batch).map(lambda axes: (*axes, k, n)) | st.just((k,)))
    a, b = (draw_twin(data, shape, dtype, small_integers) for shape in (left, right))
    result = a.device @ b.device
    assert_exact_product(result, a.host, b.host)
    if use_out:
        out = draw_twin(data, result.shape, result.dtype, small_integers)
        ga.matmul(a.device, b.device, out=out.device)
        out.host[...] = result.get()
        out.check()
    a.check()
    b.check()


@given(st.data(), shapes(max_dims=2), shapes(max_dims=2), lengths, st.sampled_from(FEWER_DTYPES))
def test_dot_and_inner_of_any_shapes_and_strides(data, left, right, k, dtype):
    a = draw_twin(data, (*left, k), dtype, small_integers)
    b = draw_twin(data, (*right[:-1], k, *right[-1:]), dtype, small_integers)
    assert_exact_product(ga.dot(a.device, b.device), a.host, b.host, np.dot)
    c = draw_twin(data, (*right, k), dtype, small_integers)
    assert_exact_product(ga.inner(a.device, c.device), a.host, c.host, np.inner)


@given(st.data(), shapes(max_dims=2), st.sampled_from(["float32", "int32"]))
def test_tensordot_over_any_axes(data, summed, dtype):
    twins, axes = [], []
    for _ in range(2):
        shape = summed + data.draw(shapes(max_dims=2))
        order = data.draw(st.permutations(range(len(shape))))
        twins.append(draw_twin(data, tuple(shape[axis] for axis in order), dtype, small_integers))
        axes.append([order.index(axis) for axis in range(len(summed))])
    a, b = twins
    actual = ga.tensordot(a.device, b.device, axes)
    assert_exact_product(actual, a.host, b.host, lambda x, y: np.tensordot(x, y, axes))


@given(st.data(), shapes(max_dims=2), lengths, lengths, st.sampled_from(["complex64", "float32"]))
def test_vector_products_of_any_shapes_and_strides(data, batch, k, n, dtype):
    name, left, right = data.draw(
        st.sampled_from(
            [("vecdot", (k,), (k,)), ("matvec", (n, k), (k,)), ("vecmat", (k,), (k, n))]
        )
    )
    a, b = (
        draw_twin(data, data.draw(broadcastable_to(batch)) + core, dtype, small_integers)
        for core in (left, right)
    )
    assert_exact_product(getattr(ga, name)(a.device, b.device), a.host, b.host, getattr(np, name))
