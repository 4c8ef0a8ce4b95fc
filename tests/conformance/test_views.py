"""Reshaping, transposing and broadcasting: values, strides, and what is a view of what."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

import gpuarray as ga

from .compare import assert_equal, assert_same_layout, check_effect, check_error, check_view
from .data import counting, random_values
from .layouts import broadcastable_to, draw_twin, shapes


@pytest.mark.parametrize(
    "expression",
    [
        "a.T",
        "a.mT",
        "a[0, 0].T",
        "a.transpose()",
        "a.transpose(None)",
        "a.transpose(1, 0, 2)",
        "a.transpose((-1, 0, 1))",
        "xp.transpose(a)",
        "xp.transpose(a, axes=[2, 0, 1])",
        "xp.permute_dims(a, (0, 2, 1))",
        "xp.matrix_transpose(a)",
        "a.swapaxes(0, -1)",
        "xp.swapaxes(a, 1, 1)",
        "xp.moveaxis(a, 0, -1)",
        "xp.moveaxis(a, (0, 1), (2, 0))",
        "a.reshape(24)",
        "a.reshape(4, -1)",
        "a.reshape([1, -1, 1])",
        "a.reshape(4, 6, order='F')",
        "a.T.reshape(4, 6, order='F')",
        "a.T.reshape(4, 6, order='A')",
        "a.T.reshape(24)",
        "a.reshape(6, 4, copy=True)",
        "a[:, :, ::2].reshape(6, 2, copy=False)",
        "a[:, :2].reshape(2, 8)",
        "a[:, :2].reshape(4, 4)",
        "a[::-1, ::-1, ::-1].reshape(-1)",
        "a[:1, :1, :1].reshape(())",
        "a[:0].reshape(5, 0, 7)",
        "a[:0].reshape(-1, 3)",
        "xp.reshape(a, (3, 8))",
        "a.ravel()",
        "a.T.ravel()",
        "a.T.ravel('F')",
        "a.transpose(1, 0, 2).ravel('K')",
        "a[:, :, ::2].ravel()",
        "xp.ravel(a, order='F')",
        "a.flatten()",
        "a.flatten('F')",
        "a[:1, :, :1].squeeze()",
        "a[:1, :, :1].squeeze(-1)",
        "xp.squeeze(a[:1, :1], axis=(0, 1))",
        "xp.expand_dims(a, 0)",
        "xp.expand_dims(a, (1, -1))",
        "xp.broadcast_to(a, (5, 2, 3, 4))",
        "xp.broadcast_to(a[:, :1], (2, 6, 4))",
        "xp.broadcast_to(a[:1], (0, 3, 4))",
        "xp.broadcast_to(a[0, 0, :1], 3)",
        "xp.broadcast_to(a, (5, 2, 3, 4)).reshape(5, 24)",
        "xp.broadcast_to(a, (5, 2, 3, 4)).reshape(10, 12)",
        "xp.broadcast_to(a, (5, 2, 3, 4)).copy()",
        "a.copy()",
        "a.T.copy()",
        "a.T.copy('K')",
        "a.copy(order='F')",
        "xp.copy(a.transpose(1, 2, 0))",
        "a.view()",
        "a.view('int32')",
        "a.T.view('uint32')",
        "a.view('uint8')",
        "a.view('complex64')",
        "a[:, ::2].view('int16')",
        "a.real",
        "a.imag",
        "a.view('complex64').real",
        "a.view('complex64').T.imag",
        "a.view('complex64').conj()",
        "a.astype('float32')",
        "a.astype('float32', copy=False)",
        "a.T.astype('float64')",
        "a.T.astype('float32', order='C', copy=False)",
        "xp.astype(a, 'float32', copy=False)",
        "xp.astype(a, 'float64')",
    ],
)
def test_values_strides_and_sharing(expression):
    check_view(expression, counting(2, 3, 4))


@pytest.mark.parametrize(
    "statement",
    [
        "a.reshape(5, 5)",
        "a.reshape(-1, 5)",
        "a.reshape(-1, -1)",
        "a.reshape(2.0, 12)",
        "a[:0].reshape(0, -1)",
        "a.T.reshape(24, copy=False)",
        "a.reshape(24, order='K')",
        "a.transpose(0, 1)",
        "a.transpose(0, 1, 1)",
        "a.transpose(0, 1, 3)",
        "a[0, 0].mT",
        "xp.matrix_transpose(a[0, 0])",
        "a.swapaxes(0, 3)",
        "xp.moveaxis(a, 0, -4)",
        "xp.moveaxis(a, (0, 1), 0)",
        "xp.moveaxis(a, (0, 0), (1, 2))",
        "a.squeeze(0)",
        "a.squeeze(3)",
        "xp.expand_dims(a, 4)",
        "xp.expand_dims(a, (0, 0))",
        "xp.broadcast_to(a, (3, 4))",
        "xp.broadcast_to(a, (2, 3, 5))",
        "xp.broadcast_to(a, (-1, 2, 3, 4))",
        "a.T.view('uint8')",
        "a[:, :, :3].view('float64')",
        "a[0, 0, 0, ...].view('uint8')",
    ],
)
def test_bad_arguments(statement):
    check_error(statement, a=counting(2, 3, 4))


@pytest.mark.parametrize(
    "write",
    [
        "{}[...] = 0",
        "{}[0][1:] = 0",
        "{}.T[0] = 0",
        "{}.view('int32')[0] = 0",
        "{}.fill(0)",
        "b = {}; b += 1",
        "b = {}; b @= xp.ones((3, 3), 'float32')",
        "xp.copyto({}, 0)",
        "xp.add(a, a, out={})",
        "xp.sum(xp.ones((5, 2, 3), 'float32'), axis=0, out={})",
        "xp.matmul(xp.ones((2, 2), 'float32'), xp.ones((2, 3), 'float32'), out={})",
        "xp.einsum('ij->ij', xp.ones((2, 3), 'float32') + a, out={})",
        "xp.cumsum(xp.ones((2, 3), 'float32'), 0, out={})",
        "xp.take(a, [[0] * 3] * 2, out={})",
        "xp.fft.irfft(xp.ones((2, 2), 'complex64'), 3, out={})",
        "{}[[0]] = 0",
        "{}.sort()",
        "xp.random.default_rng(0).shuffle({})",
    ],
)
def test_broadcast_views_are_read_only(write):
    check_error(write.format("xp.broadcast_to(a, (2, 3))"), a=counting(3))


@pytest.mark.parametrize(
    "statement",
    ["z.real[1] = 7", "z.imag[::2] = -1", "z.real = 5", "z.imag = z.real", "z.T[0] = 2j"],
)
def test_writes_reach_the_parts_of_a_complex_array(statement):
    check_effect(statement, z=counting(3, 4).view("complex64"))


def test_the_base_of_a_view_is_the_owner():
    owner = ga.zeros((4, 6))
    assert owner.base is None
    assert owner[1:].T[::2].base is owner
    assert owner.reshape(-1).view("int64").base is owner
    assert owner[1:].copy().base is None


def test_a_view_outlives_the_name_of_its_owner():
    view = ga.asarray(counting(1000))[500:]
    newer = [ga.zeros(1000, "float32") for _ in range(4)]
    assert_equal(view, counting(1000)[500:])
    assert not any(ga.may_share_memory(view, array) for array in newer)


@pytest.mark.parametrize(
    "pair",
    ["a[:5], a[5:]", "a[:6], a[5:]", "a[4::-1], a[5:]", "a[5::-1], a[5:]", "a[3:3], a", "a, +a"],
)
def test_may_share_memory(pair):
    expected = np.may_share_memory(*eval(pair, {"a": counting(10)}))
    assert ga.may_share_memory(*eval(pair, {"a": ga.asarray(counting(10))})) == expected


@st.composite
def shapes_of_size(draw, size):
    if size == 0:
        return draw(st.permutations([0, *draw(shapes(max_dims=2))]))
    shape = []
    for _ in range(draw(st.integers(0, 3))):
        rest = size // math.prod(shape)
        shape.append(draw(st.sampled_from([n for n in range(1, rest + 1) if rest % n == 0])))
    return [*shape, draw(st.sampled_from([size // math.prod(shape), -1]))]


@given(st.data(), shapes(), st.sampled_from("CF"))
def test_reshape_copies_only_when_numpy_must(data, shape, order):
    twin = draw_twin(data, shape, "float32", random_values)
    new_shape = data.draw(shapes_of_size(twin.host.size))
    actual = twin.device.reshape(new_shape, order=order)
    expected = twin.host.reshape(new_shape, order=order)
    assert_equal(actual, expected)
    assert_same_layout(actual, expected)
    shares = ga.may_share_memory(actual, twin.device_memory)
    assert shares == np.may_share_memory(expected, twin.host_memory)


@given(st.data(), shapes(), st.sampled_from("CFAK"), st.sampled_from(["int8", "float32"]))
def test_copy_and_ravel_in_any_order(data, shape, order, dtype):
    twin = draw_twin(data, shape, dtype, random_values)
    assert_same_layout(twin.device, twin.host)
    assert_equal(twin.device.copy(order), twin.host)
    assert_same_layout(twin.device.copy(order), twin.host.copy(order))
    assert_equal(twin.device.ravel(order), twin.host.ravel(order))


@given(st.data(), shapes())
def test_broadcast_to(data, shape):
    twin = draw_twin(data, data.draw(broadcastable_to(shape)), "float32", random_values)
    actual, expected = ga.broadcast_to(twin.device, shape), np.broadcast_to(twin.host, shape)
    assert_equal(actual, expected)
    assert_same_layout(actual, expected)
