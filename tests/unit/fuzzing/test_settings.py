"""The names of devices, and the variables of the environment."""

import warnings
from collections import Counter

import numpy as np
import pytest

import gpuarray as ga
from gpuarray import _devices
from gpuarray._hip import libraries
from gpuarray._runtime import fallback

from .damage import ODD_TEXT, ODD_VALUES, about, damaged_text

NAMES = ["cpu", "cpu:0", "cuda", "cuda:0", "cuda:1", "hip:0", "hip:10"]
SETTABLE = [piece for piece in ODD_TEXT if piece != "\0"]


def meaning(name):
    """The kind and the index, or None if it is no device's name."""
    kind, colon, digits = name.partition(":")
    if colon and not (digits.isascii() and digits.isdigit() and len(digits) < 10):
        return None
    index = int(digits or 0)
    return (kind, index) if kind in ("cuda", "hip") or (kind, index) == ("cpu", 0) else None


def check_name(name, choose, *words):
    with about(name):
        try:
            device = choose()
        except ValueError as error:
            assert type(error) is ValueError and meaning(name) is None
            assert all(word in str(error) for word in (repr(name), "'cuda:N'", *words))
        except ga.DeviceError as error:
            assert "{}:{} is not available".format(*meaning(name)) in str(error)
        else:
            assert (device.kind, device.index) == meaning(name)
    return meaning(name) is not None


def test_the_names_of_devices(rounds):
    outcomes = Counter()
    for rng in rounds(1000):
        name = damaged_text(rng, rng.choice(NAMES), [*ODD_TEXT, *"0123", *NAMES])
        outcomes[check_name(name, lambda name=name: ga.Device(name))] += 1
    assert min(outcomes[True], outcomes[False]) > 50


def test_what_is_no_name_is_a_type_error():
    for value in [b"cpu", ("cuda", 0), *ODD_VALUES]:
        if not isinstance(value, str):
            with pytest.raises(TypeError, match="'cuda:N'"):
                ga.Device(value)


def test_the_default_device(rounds, monkeypatch):
    outcomes = Counter()
    for rng in rounds(200):
        name = damaged_text(rng, rng.choice(NAMES), SETTABLE) or "cpu"
        with monkeypatch.context() as patch:
            patch.setenv("GPUARRAY_DEVICE", name)
            patch.setattr(_devices, "_process_default", None)
            outcomes[check_name(name, ga.default_device, "GPUARRAY_DEVICE")] += 1
    assert min(outcomes[True], outcomes[False]) > 10


def test_the_fallback_policy(rounds, monkeypatch):
    expected = {"": ga.FallbackWarning, "warn": ga.FallbackWarning, "error": ga.FallbackError}
    a = ga.ones(3)
    for rng in rounds(200):
        policy = damaged_text(rng, rng.choice(["warn", "error"]), SETTABLE)
        monkeypatch.setenv("GPUARRAY_FALLBACK", policy)
        monkeypatch.setattr(fallback, "_reported", set())
        refusal = pytest.raises(expected.get(policy, ValueError), match=r"FALLBACK|on the host")
        with about(policy), warnings.catch_warnings(action="error"), refusal:
            ga.vectorize(abs)(a)


@pytest.mark.parametrize(
    "setting", ["0", "off", "OFF", "no", "false", "False", "1", "on", "\udcff"]
)
def test_a_switch_is_off_however_that_is_spelled(setting, monkeypatch, capfd):
    is_on = setting in ("1", "on", "\udcff")
    a = ga.ones((512, 512), "float32")
    monkeypatch.setenv("GPUARRAY_FUSE", setting)
    assert (a + a)._is_pending == is_on
    monkeypatch.setenv("GPUARRAY_TRACE", setting)
    a[:2] @ a
    assert ("route" in capfd.readouterr().err) == is_on


def folder_names(rounds, parent):
    """None leads out of `parent`."""
    for rng in rounds(60):
        name = damaged_text(rng, "a/b", [*SETTABLE, "~", "*", "/"])
        yield f"{parent}/{name.replace('..', '_.')}"


def test_the_cache_folder(rounds, monkeypatch, tmp_path):
    a = ga.asarray(np.float32([[1, 2]]))
    for folder in folder_names(rounds, tmp_path):
        monkeypatch.setenv("GPUARRAY_CACHE_DIR", folder)
        with about(folder):
            assert "tuned" in str(ga.tune(a, a.T)) and (a @ a.T).item() == 5


def test_the_rocm_folder(rounds, monkeypatch, tmp_path):
    for folder in folder_names(rounds, tmp_path):
        monkeypatch.setenv("ROCM_PATH", folder)
        with about(folder), pytest.raises(ga.DeviceError, match="set ROCM_PATH"):
            libraries._require("absent", [1], "absent")
