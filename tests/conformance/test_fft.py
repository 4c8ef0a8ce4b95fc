"""numpy.fft: values, types, layouts and errors."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import gpuarray as ga

from .compare import assert_equal, assert_same_layout, check, check_error
from .layouts import Twin, layouts
from .spectra import MANY_AXES, ONE_AXIS, assert_transform, check_transform, signal

pytestmark = pytest.mark.composed


def dtype_for(name, dtype):
    real = name.startswith(("rfft", "ihfft"))
    return np.empty(0, dtype).real.dtype if real else np.dtype(dtype)


def test_every_name_is_there():
    assert set(ga.fft.__all__) == set(np.fft.__all__)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_each_axis_length_and_norm(name, dtype):
    a = signal((3, 6, 5), dtype_for(name, dtype))
    for axis in (0, 1, -1):
        for n in (None, 1, 2, 3, 4, 11, 16):
            check_transform(name, a, n, axis)
    for norm in ("backward", "ortho", "forward"):
        check_transform(name, a, norm=norm)
        check_transform(name, a, 7, 1, norm)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", MANY_AXES)
def test_several_axes(name, dtype):
    a = signal((2, 3, 4, 3, 6), dtype_for(name, dtype))
    for norm in (None, "ortho", "forward"):
        check_transform(name, a, norm=norm)
    for axes in [(1,), (0, 1), (4, 2), (1, 2, 3), (3, 0, 4), (4, 3, 2, 1), (2, 2), (4, 1, 4), None]:
        check_transform(name, a, axes=axes)
    for s in [(3, 8), (7, 2), (1, 5), (5, 1), (1, 1), (-1, 3), (4, -1)]:
        for axes in [(-2, -1), (4, 0), (2, 2)]:
            check_transform(name, a, s, axes)


@pytest.mark.parametrize("length", [97, 127, 131, 1000, 1009, 4096])
def test_lengths_with_small_and_large_factors(length):
    for name in ("fft", "rfft", "irfft"):
        check_transform(name, signal((3, length), dtype_for(name, "complex64")), length)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "u8", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_result_types(dtype):
    a = (signal((2, 4), "f8") * 2).clip(0).astype(dtype)
    for name in (*ONE_AXIS, *MANY_AXES):
        if dtype_for(name, dtype) == dtype:
            check_transform(name, a)


@pytest.mark.parametrize("dtype", [ga.bfloat16, ga.float8_e4m3fn])
def test_narrow_floats_are_transformed_in_single_precision(dtype):
    a = signal((8,), "f4").astype(dtype)
    for name in ONE_AXIS:
        expected = getattr(np.fft, name)(a.astype("f4"))
        assert_transform(getattr(ga.fft, name)(ga.asarray(a)), expected, expected.dtype)


@settings(max_examples=250)
@given(st.data())
def test_any_layout_gives_numpys_values_and_is_left_alone(data):
    name = data.draw(st.sampled_from(["fftn", "ifftn", "rfftn", "irfftn"]))
    shape = data.draw(st.lists(st.sampled_from([2, 3, 4, 5, 8]), min_size=1, max_size=4))
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, max_size=4))
    sizes = st.lists(st.sampled_from([-1, -1, 2, 3, 6]), min_size=len(axes), max_size=len(axes))
    s = data.draw(st.none() | sizes)
    dtype = dtype_for(name, data.draw(st.sampled_from(["c8", "c16", "f4"])))
    a = Twin(signal(shape, dtype), data.draw(layouts(len(shape))))
    check_transform(name, a, s, axes)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_transforms_over_the_fastest_axes_keep_numpys_order(name):
    values = signal((3, 4, 6), dtype_for(name, "c8"))
    for layout, axes in [("contiguous", (2,)), ("reversed", (1, 2)), ("fortran", (1, 0))]:
        assert_same_layout(*check_transform(name, Twin(values, layout), axes=axes))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_broadcast_and_overlapping_rows(name):
    a = signal((8,), dtype_for(name, "c8"))
    expected = getattr(np.fft, name)(np.broadcast_to(a, (3, 8)))
    assert_transform(getattr(ga.fft, name)(ga.broadcast_to(ga.asarray(a), (3, 8))), expected)
    windows = [xp.lib.stride_tricks.sliding_window_view(xp.asarray(a), 4) for xp in (ga, np)]
    assert_transform(getattr(ga.fft, name)(windows[0]), getattr(np.fft, name)(windows[1]))


@pytest.mark.parametrize("name", ["irfft", "hfft"])
@pytest.mark.parametrize("n", [1, 2, 8, 9])
def test_imaginary_parts_that_no_real_signal_has_are_ignored(name, n):
    a = signal((2, 5), "c8")
    a.imag[:, 0] = np.nan
    if n % 2 == 0:
        a.imag[:, n // 2] = np.inf
    actual, _ = check_transform(name, a, n)
    assert np.isfinite(actual.get()).all()


def test_a_nan_stays_in_its_own_row():
    a = signal((4, 16), "f4")
    a[1, 3] = np.nan
    for name in ("fft", "rfft", "irfft"):
        spoiled = np.isnan(getattr(ga.fft, name)(ga.asarray(a)).get()).any(axis=1)
        assert spoiled.tolist() == [False, True, False, False]


@pytest.mark.parametrize("name", ["fftn", "ifftn"])
@pytest.mark.parametrize("layout", ["contiguous", "fortran"])
def test_real_input_that_is_transformed_by_halves(name, layout, monkeypatch):
    monkeypatch.setattr("gpuarray.fft._execute._WORTH_HALVING", 1)  # as if it were large
    a = Twin(signal((2, 5, 6), "f4"), layout)
    for axes in [(0,), (1,), (2,), (0, 1), (2, 0, 1)]:
        for n in (-1, 1, 7):
            check_transform(name, a, [n] * len(axes), axes)
    out = ga.empty_like(a.device, "c8")
    assert getattr(ga.fft, name)(a.device, out=out) is out
    assert_transform(out, getattr(np.fft, name)(a.host))


@pytest.mark.parametrize("name", ["ifft", "rfft", "irfft"])
def test_a_middle_axis_with_large_slices(name):
    check_transform(name, signal((2, 16, 1 << 14), dtype_for(name, "c16")), 16, 1)


@pytest.mark.parametrize(
    "call",
    [
        "fft(a)",
        "rfft(a.real)",
        "irfft(a, 5)",
        "fft(a, 3, 0)",
        "rfft(a.real, 4, 0)",
        "fft2(a, (2, 2))",
        "fftn(a, axes=(1,))",
    ],
)
def test_empty_input(call):
    check(f"xp.fft.{call}", a=np.zeros((0, 4), "c8"))


def test_host_operands_and_no_axes():
    check("xp.fft.fft([1, 2, 3, 4])")
    check("xp.fft.rfft(np.arange(4.0))")
    check("xp.fft.fftn(a, (), ())", a=np.arange(3))


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "stepped", "misaligned"])
@pytest.mark.parametrize("name", [*ONE_AXIS, "fft2", "rfft2", "irfft2"])
def test_out(name, layout):
    a = signal((4, 6), dtype_for(name, "c8"))
    expected = getattr(np.fft, name)(a)
    for dtype in (expected.dtype, np.dtype("c16")):
        out = Twin(np.zeros(expected.shape, dtype), layout)
        assert getattr(ga.fft, name)(ga.asarray(a), out=out.device) is out.device
        assert_transform(out.device.astype("c8"), expected.astype("c8"))
        out.host[...] = out.device.get()
        out.check()


def test_out_may_overlap_or_broadcast():
    host = signal((5, 8), "c16")
    a = ga.asarray(host)
    assert_transform(ga.fft.ifft(a, out=a), np.fft.ifft(host))
    a = ga.asarray(host)
    assert_transform(ga.fft.fft(a[:-1], axis=0, out=a[1:]), np.fft.fft(host[:-1], axis=0))
    assert_transform(ga.fft.fft(host[:1], out=a), np.fft.fft(host[:1], out=host.copy()))


@pytest.mark.parametrize(
    "call",
    [
        "fft(a, 0)",
        "fft(a, -2)",
        "fft(a, 4.0)",
        "fft(a, axis=2)",
        "fft(a, 4, axis=-3)",
        "fft(a, axis=1.0)",
        "fft(a[:, :0])",
        "fft(a[0, 0])",
        "fft(a, norm='unit')",
        "ifft(a, norm='unit')",
        "hfft(a, norm='unit')",
        "rfft(a)",
        "ihfft(a)",
        "rfftn(a)",
        "irfft(a[:, :1])",
        "irfftn(a[:, :1])",
        "irfftn(a, (), ())",
        "fft2(a[0])",
        "fftn(a, (2,), (0, 1))",
        "fftn(a, (2, 0), (0, 1))",
        "fftn(a, axes=(0, 2))",
        "fftn(a, 2, 0)",
        "fft(a, out=a[:2])",
        "fft(a, 3, out=a)",
        "fft(a[0], out=a)",
        "fft(a, out=a.real)",
        "fft(a, out=xp.broadcast_to(a[0], a.shape))",
        "fftfreq(4.0)",
        "fftfreq(-4)",
        "fftfreq(0)",
        "rfftfreq(4.0)",
        "fftshift(a, 2)",
    ],
)
def test_errors(call):
    check_error(f"xp.fft.{call}", a=signal((3, 4), "c8"))


def test_deprecated_forms_warn_and_work():
    a = signal((3, 4, 6), "c8")
    for name, arguments in [("fftn", [(2, 5)]), ("irfftn", [(2, None), (0, 2)])]:
        with pytest.warns(DeprecationWarning):
            actual = getattr(ga.fft, name)(ga.asarray(a), *arguments)
        with pytest.warns(DeprecationWarning):
            assert_transform(actual, getattr(np.fft, name)(a, *arguments))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name, device):
    for arguments in ["1", "2", "7", "8, 0.1", "np.int32(9), np.float32(3)", "6, d[1] - d[0]"]:
        check(f"xp.fft.{name}({arguments})", d=np.array([0.1, 0.4]))
    single = getattr(ga.fft, name)(7, d=0.3, dtype=ga.float32, device=device)
    assert_equal(single, getattr(np.fft, name)(7, 0.3).astype("f4"))
    assert getattr(ga.fft, name)(4, device="cpu").device == ga.Device("cpu")
    with pytest.raises(ValueError, match="floating"):
        getattr(ga.fft, name)(4, dtype=ga.int32)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 0, -1, (0, 2), [1], (1, 1), "a[0, 0, 1]"])
def test_shifts(name, axes):
    check(f"xp.fft.{name}(a, {axes})", a=np.arange(60).reshape(4, 5, 3))
