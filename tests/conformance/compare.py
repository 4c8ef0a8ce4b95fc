"""Assertions that hold a device result against NumPy's.

Tables of cases are Python expressions, which double as test ids. Each is evaluated twice: with
`xp` as NumPy on host arrays, and with `xp` as gpuarray on uploaded copies.
"""

import numpy as np
import pytest

import gpuarray as ga

from .data import COMPLEX, eps, is_inexact, widen


def _download(actual, expected):
    assert isinstance(actual, ga.ndarray), f"got {type(actual)}, not a device array"
    assert actual.dtype == expected.dtype, f"dtype {actual.dtype}, expected {expected.dtype}"
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    return widen(actual.get())


def _parts(values):
    return (values.real, values.imag) if values.dtype in COMPLEX else (values,)


def assert_equal(actual, expected, *, signed_zeros=False):
    """Same dtype, shape and values. NaN equals NaN."""
    expected = np.asarray(expected)
    found = _download(actual, expected)
    for got, wanted in zip(_parts(found), _parts(widen(expected)), strict=True):
        np.testing.assert_array_equal(got, wanted)
        if signed_zeros and is_inexact(expected.dtype):
            zero = wanted == 0
            np.testing.assert_array_equal(
                np.signbit(got) & zero, np.signbit(wanted) & zero, "signs of zeros differ"
            )


def assert_within(actual, exact, bound, dtype):
    """`actual` has `dtype` and lies within `bound` of `exact`, or equals it where not finite."""
    exact = np.asarray(exact)
    found = _download(actual, np.empty(exact.shape, dtype))
    finite = np.isfinite(exact)
    for got, wanted in zip(_parts(found[~finite]), _parts(exact[~finite]), strict=True):
        np.testing.assert_array_equal(got, wanted)
    error = np.abs(found - exact)
    wrong = finite & ~(error <= bound)
    assert not wrong.any(), (
        f"{wrong.sum()} of {wrong.size} out of bounds, first at {np.argwhere(wrong)[0]}: "
        f"got {found[wrong][0]}, expected {exact[wrong][0]} "
        f"within {np.broadcast_to(bound, exact.shape)[wrong][0]}"
    )


def assert_close(actual, expected, ulps):
    """Equal to `ulps` units in the last place, for results that are not correctly rounded."""
    expected = np.asarray(expected)
    exact = widen(expected)
    smallest = abs(widen(np.nextafter(*np.array([0, 1], expected.real.dtype))))
    bound = ulps * np.maximum(eps(expected.dtype) * np.abs(exact), smallest)
    assert_within(actual, exact, bound, expected.dtype)


def assert_same_layout(actual, expected):
    """Same flags, and same strides wherever a stride is ever used."""
    for flag in ("c_contiguous", "f_contiguous", "writeable"):
        assert getattr(actual.flags, flag) == getattr(expected.flags, flag), flag
    if expected.size:
        used = [axis for axis, length in enumerate(expected.shape) if length > 1]
        assert [actual.strides[axis] for axis in used] == [expected.strides[axis] for axis in used]


def public_class(error):
    """The class a caller would catch: NumPy raises private subclasses."""
    public = ("builtins", "numpy.exceptions")
    return next(cls for cls in type(error).__mro__ if cls.__module__ in public)


def _namespaces(arrays):
    host = {name: np.array(array) for name, array in arrays.items()}
    uploaded = {name: ga.array(array) for name, array in arrays.items()}
    return {"xp": np, "np": np, **host}, {"xp": ga, "np": np, **uploaded}


def check(expression, **arrays):
    """The expression has NumPy's value. Returns the device result and NumPy's."""
    on_host, on_device = _namespaces(arrays)
    expected = eval(expression, on_host)
    actual = eval(expression, on_device)
    assert_equal(actual, expected)
    return actual, expected


def check_view(expression, a):
    """The expression has NumPy's value and layout, and is a view of `a` just when NumPy's is."""
    on_host, on_device = _namespaces({"a": a})
    expected = eval(expression, on_host)
    actual = eval(expression, on_device)
    assert_equal(actual, expected)
    assert_same_layout(actual, expected)
    shares = ga.may_share_memory(actual, on_device["a"])
    assert shares == np.may_share_memory(expected, on_host["a"])


def check_effect(statement, **arrays):
    """The statement leaves every array as NumPy does."""
    on_host, on_device = _namespaces(arrays)
    before = [(on_device[name], on_host[name]) for name in arrays]
    exec(statement, on_host)
    exec(statement, on_device)
    for actual, expected in before:
        assert_equal(actual, expected)


def check_error(statement, **arrays):
    """NumPy refuses the statement, and so do we: with its exception, and changing nothing."""
    on_host, on_device = _namespaces(arrays)
    with pytest.raises((TypeError, ValueError, LookupError, ArithmeticError)) as refusal:
        exec(statement, on_host)
    with pytest.raises(public_class(refusal.value)):
        exec(statement, on_device)
    for name, array in arrays.items():
        assert_equal(on_device[name], array)


def check_call(call, on_host, on_device):
    """`call(xp, *operands)` gives NumPy's value or NumPy's exception, whichever it has."""
    try:
        expected = call(np, *on_host)
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        with pytest.raises(public_class(error)):
            call(ga, *on_device)
    else:
        assert_equal(call(ga, *on_device), expected)


def is_gpu(device):
    """Neither `cpu` nor a backend whose kernels the host runs."""
    return device.kind in ("cuda", "hip")


def is_external(device):
    """A backend of someone else's, which has only memory and GEMM."""
    return device.kind not in ("cpu", "cuda", "hip")
