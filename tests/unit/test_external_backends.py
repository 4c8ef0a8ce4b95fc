"""Finding other people's backends, and what they are asked. See also `--device partial`."""

import os
import subprocess
import sys
import warnings

import numpy as np
import partial_backend
import pytest
from partial_backend import TARGET, Partial

import gpuarray as ga
from gpuarray import _devices, _external

pytestmark = pytest.mark.filterwarnings("ignore:The backend of partial")
HOST = np.arange(12.0).reshape(3, 4)


class Unfinished(ga.backend.Backend):
    memory = 1


class Boastful(Partial):
    gemm_types = ("int8",)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def register(**entries):
        monkeypatch.setattr(
            sys, "path", [*sys.path, *partial_backend.register(tmp_path, **entries)]
        )
        _external.plugins.cache_clear()

    monkeypatch.setattr(_devices, "_opened", dict(_devices._opened))
    monkeypatch.setattr("gpuarray._runtime.fallback._reported", set())
    yield register
    _external.plugins.cache_clear()


@pytest.fixture
def partial(install):
    install()
    with ga.Device("partial:1") as device:
        yield device._context.backend._memory.theirs


def test_it_is_listed_but_is_not_the_default(install, capsys):
    default = ga.default_device()
    install(partial=TARGET, cpu=TARGET, **{"Not-A-Name": TARGET})
    assert [str(device) for device in ga.devices()][-3:] == ["partial:0", "partial:1", "cpu"]
    assert (ga.default_device(), ga.Device("cpu").name) == (default, "host processor")
    assert (ga.Device("partial").kind, ga.Device("partial").name) == ("partial", "inverted bytes")
    with pytest.raises(ga.DeviceError, match="partial:0, partial:1"):
        ga.Device("partial:2")
    with pytest.raises(ValueError, match="'partial:N'"):
        ga.Device("impartial")
    ga.show_config()
    assert "partial:1: inverted bytes" in capsys.readouterr().out


def test_a_new_process_finds_it_by_the_environment(tmp_path):
    paths = [*partial_backend.register(tmp_path), *filter(None, [os.getenv("PYTHONPATH")])]
    settings = {"PYTHONPATH": os.pathsep.join(paths), "GPUARRAY_DEVICE": "partial"}
    script = "import gpuarray as ga; a = ga.asarray([[1.0, 2]] * 2); print((a @ a).device)"
    command = [sys.executable, "-W", "error::UserWarning", "-c", script]
    assert subprocess.check_output(command, env=os.environ | settings, text=True) == "partial:0\n"


@pytest.mark.parametrize("dtype", Partial.gemm_types)
def test_its_own_products_need_nothing_of_the_host(dtype, partial, monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "error")
    a, b = (ga.asarray(x, dtype) for x in (HOST, np.stack([HOST, -HOST])))
    np.testing.assert_array_equal((b @ a.T).get(), [HOST @ HOST.T, -HOST @ HOST.T])
    assert partial.products == [(3, 6, 4, 1)]
    assert ga.zeros(3).tolist() == [0, 0, 0]
    with pytest.raises(ga.FallbackError, match="only memory and GEMM"):
        a + 1


def test_the_rest_runs_on_the_host_with_one_warning_for_each_reason(partial):
    a = ga.asarray(HOST)
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = [a + 1, ga.sort(-a), a.sum(0), (a * 1j) @ a.T]
    for found, expected in zip(results, [HOST + 1, np.sort(-HOST), HOST.sum(0)], strict=False):
        assert found.device == a.device
        np.testing.assert_array_equal(found.get(), expected)
    assert [(str(each.message), each.filename) for each in caught] == [
        (f"The backend of partial:1 has {what}. Computed on the host.", __file__)
        for what in ("only memory and GEMM", "no complex128 product")
    ]
    assert partial.products == []


def test_the_host_takes_only_the_bytes_that_it_needs(partial, monkeypatch):
    a, moved = ga.zeros(1 << 20), []
    for name in ("upload", "download"):
        monkeypatch.setattr(
            partial,
            name,
            lambda *args, name=name: (
                moved.append(len(args[2])) or getattr(Partial, name)(partial, *args)
            ),
        )
    a[5:9] = 1
    assert moved == [32, 32]


def test_it_takes_part_in_moves_tuning_and_out_of_core_products(partial):
    a = ga.asarray(HOST, device="cpu").to_device("partial:0").to_device("partial:1")
    np.testing.assert_array_equal(a.to_device("cpu").get(), HOST)
    np.testing.assert_array_equal(np.from_dlpack(a, device="cpu"), HOST)
    with pytest.raises(BufferError, match="export to the host"):
        a.__dlpack__()
    np.testing.assert_array_equal(ga.matmul_out_of_core(HOST, HOST.T), HOST @ HOST.T)
    assert partial.products
    odd = ga.ones((67, 67), "float16")
    assert ga.tune(odd, odd.copy()).route == "gemm"


def test_its_failures_are_the_librarys_errors(partial, monkeypatch):
    a = ga.asarray(HOST)
    with pytest.raises(ga.OutOfMemoryError, match="partial:1"):
        ga.empty(1 << 40)
    with monkeypatch.context() as patch:
        patch.setattr(partial, "gemm", lambda gemm: {}["cable"])
        with pytest.raises(ga.DeviceError, match="gemm on partial:1 failed with KeyError: 'cable'"):
            a @ a.copy().T
    np.testing.assert_array_equal((a @ a.T).get(), HOST @ HOST.T)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("no_such_module:Backend", "No module named"),
        ("partial_backend:TARGET", "not a subclass"),
        (f"{__name__}:Unfinished", "abstract"),
        (f"{__name__}:Boastful", "gemm_types has int8"),
    ],
)
def test_a_broken_one_says_why_and_spoils_no_other(target, message, install):
    install(broken=target, partial=TARGET)
    with pytest.raises(ga.DeviceError, match=message):
        ga.Device("broken")
    assert {"partial", "cpu"} <= {device.kind for device in ga.devices()}
