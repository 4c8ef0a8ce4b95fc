"""Offsets past 32 bits, in small views whose rows lie more than 2^32 bytes apart.

The host pays only for the pages that are written. Arrays with that many elements need a real GPU.
"""

import numpy as np
import pytest

import gpuarray as ga
from conformance.routes import through

from .support import whole_numbers
from .workload import DENSE_ROUTES, is_offered

pytestmark = [pytest.mark.any_vendor, pytest.mark.lengthy]

REACH = 2**32 + 2**12


def spread(values, axis=0):
    """The first and last positions along `axis` lie REACH bytes apart, or a little more."""
    host = np.moveaxis(values, axis, 0)
    step = -(-REACH // (len(host) - 1) // 256) * 256
    memory = ga.empty(step * (len(host) - 1) + host[0].nbytes, ga.uint8).view(host.dtype)
    view = ga.lib.stride_tricks.as_strided(memory, host.shape, (step, *host.copy().strides[1:]))
    for row, numbers in zip(view, host, strict=True):
        row[...] = numbers  # an upload, which no kernel's offsets take part in
    return ga.moveaxis(view, 0, axis)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "expression",
    [
        "a + 1",
        "(a * a + a).sum(0)",
        "a.sum(1)",
        "a.argmax(0)",
        "a.cumsum(0)",
        "xp.sort(a, 0)",
        "a[[2, 0]]",
        "a[a > 0]",
        "xp.concatenate([a, a])",
        "xp.convolve(a[:, 0], a[0])",
        "xp.linalg.inv(a)",
        "xp.fft.fft(a, axis=0)",
        "(a.__setitem__(([2, 0], [2, 1]), 9), a)[1]",
        "(xp.add.at(a, ([2, 2], [2, 2]), 1), a)[1]",
        "xp.cumsum(xp.ones((3, 3), 'float32'), 0, out=a)",
    ],
)
def test_each_family_of_kernels(expression, axis):
    host = np.float32([[4, -1, 0], [1, 5, 2], [-3, 6, 7]])
    found = eval(expression, {"xp": ga, "a": spread(host, axis)})
    np.testing.assert_allclose(found.get(), eval(expression, {"xp": np, "a": host}), 1e-5, 1e-6)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("format", ["fp8_e4m3", "nf4"])
def test_quantizing(format, axis):
    host = np.sign(whole_numbers(3, 64))
    found = ga.quantize(spread(host, axis), format).dequantize()
    np.testing.assert_allclose(found.get(), host, 1e-6)


@pytest.mark.parametrize("route", [route for route in DENSE_ROUTES if route != "empty"])
def test_each_route(route, device, monkeypatch):
    if not is_offered(route, device):
        pytest.skip("the device lacks its instructions")
    monkeypatch.setattr("gpuarray._gemm.routes.split._LEAST_WORK", 0)
    *shapes, dtype, precision = DENSE_ROUTES[route]
    x, y = (whole_numbers(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes))
    found = through(route, spread(x), ga.asarray(y), precision=precision)
    np.testing.assert_array_equal(found.get(), x.astype(float) @ y.astype(float))
