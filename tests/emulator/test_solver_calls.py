"""How gpuarray drives the solver libraries: streams, threads, failures, and doing without them."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import emulator
import gpuarray as ga
from conformance import factored
from conformance.factored import definite, normal
from gpuarray.linalg import _routes, _teams

from .support import WAVE64, handle_of, on

pytestmark = pytest.mark.pooled

ALLOC_FAILED, INTERNAL_ERROR = 2, 7
# Solving is LU's job, since the stack is Hermitian only in the lower triangle that the others read.
STACK = definite((2, 5, 5), "float32") * (1 + np.eye(5, k=1, dtype="float32") * 2**-23)
# The check of each function, and the routines that it reaches.
ROUTINES = {
    "solve": ("Sgetrf", "Sgetrs"),
    "cholesky": ("Spotrf",),
    "qr": ("Sgeqrf", "Sorgqr"),
    "eigh": ("Ssyevd",),
    "svd": ("Sgesvd",),
}


def as_if_large():
    return mock.patch.object(_teams, "serves", lambda routine, a: False)


@pytest.fixture(autouse=True)
def every_matrix_goes_to_the_library():
    with as_if_large():
        yield


@pytest.fixture
def prefix(device):
    return "cusolverDn" if str(device).startswith("cuda") else "hipsolverDn"


def factorizations(calls):
    return [call for call in calls if "solverDn" in call.name and hasattr(call, "m")]


@pytest.mark.any_vendor
@pytest.mark.parametrize("function", ROUTINES)
def test_each_routine_runs_on_the_current_stream(function, prefix):
    stream = ga.Stream()
    with stream, emulator.recording() as calls:
        getattr(factored, f"check_{function}")(STACK[0])
    ran = factorizations(calls)
    assert {call.name for call in ran} == {prefix + name for name in ROUTINES[function]}
    assert {call.stream for call in ran} == {handle_of(stream)}


@pytest.mark.any_vendor
@pytest.mark.parametrize("columns", [None, 1, 3, 7])
def test_triangular_and_definite_systems_need_no_lu(columns, prefix):
    a, b = definite((5, 5), "float32"), columns and normal((5, columns), "float32")
    cases = [
        (np.tril(a), ["Sgetrs"]),
        (np.triu(a), ["Sgetrs"]),
        (a, ["Spotrf", "Spotrs"]),
        (np.eye(5, dtype="float32") * 1.5 - 0.5, ["Spotrf", "Sgetrf", "Sgetrs"]),
    ]
    for matrix, names in cases:
        with emulator.recording() as calls:
            factored.check_solve(matrix, b)
        assert [call.name for call in factorizations(calls)] == [prefix + x for x in names]


def test_a_stack_of_hermitian_matrices_is_one_call():
    with emulator.recording() as calls:
        ga.linalg.eigh(ga.asarray(STACK))
    assert [(call.name, call.batches) for call in factorizations(calls)] == [
        ("cusolverDnXsyevBatched", 2)
    ]
    factored.check_eigh(STACK)


@pytest.mark.any_vendor
def test_a_stack_of_definite_matrices_is_one_call(prefix, monkeypatch):
    monkeypatch.setattr(_routes, "_FEWEST_TOGETHER", 2)
    monkeypatch.setattr(_routes, "_LARGEST_TEAM_CHOLESKY", 4)
    with emulator.recording() as calls:
        factored.check_cholesky(STACK)
    ran = {(call.name, call.batches) for call in factorizations(calls)}
    assert ran == {(f"{prefix}SpotrfBatched", 2)}


@pytest.mark.any_vendor
def test_handles_are_reused_and_never_shared_by_streams():
    a, first, second = ga.asarray(STACK), ga.Stream(), ga.Stream()
    with emulator.recording() as calls:
        for stream in (first, second, first, second):
            with stream:
                a = ga.linalg.inv(a)
    assert len({(call.handle, call.stream) for call in factorizations(calls)}) == 2
    assert len({call.handle for call in factorizations(calls)}) == 2
    np.testing.assert_allclose(a.get(), STACK, atol=1e-4 * abs(STACK).max())


@pytest.mark.any_vendor
def test_threads_on_one_stream_share_no_handle():
    together = threading.Barrier(4)

    def work(number):
        together.wait()
        for _ in range(5):
            factored.check_solve(STACK + number * np.eye(5, dtype="float32"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.any_vendor
@pytest.mark.parametrize("function", ROUTINES)
def test_a_failing_routine_is_raised_and_leaks_nothing(function, prefix):
    check = getattr(factored, f"check_{function}")
    check(STACK[0])
    gc.collect()
    before = emulator.live()["handles"], ga.memory.stats().used
    names = [prefix + name for name in ROUTINES[function]]
    for name in [*names, f"{names[0]}_bufferSize"]:
        with emulator.failing(name, INTERNAL_ERROR), pytest.raises(ga.DeviceError, match=name):
            check(STACK[0])
    check(STACK[0])
    gc.collect()
    assert (emulator.live()["handles"], ga.memory.stats().used) == before


@on({"devices": 1})
def test_a_handle_that_cannot_be_made_is_raised_or_for_want_of_room_retried():
    with as_if_large():
        for name in ("cusolverDnCreate", "cusolverDnSetStream", "cusolverDnCreateParams"):
            with emulator.failing(name, INTERNAL_ERROR), pytest.raises(ga.DeviceError, match=name):
                factored.check_solve(STACK)
            assert emulator.live()["handles"] == 0
        with emulator.failing("cusolverDnCreate", ALLOC_FAILED) as failure:
            factored.check_solve(STACK)
    assert failure.count == 1


@on({"cublas": (12, 0, 2)})
def test_cuda_12_0_takes_a_stack_one_matrix_at_a_time():
    with as_if_large(), emulator.recording() as calls:
        factored.check_eigh(STACK)
    assert {call.name for call in factorizations(calls)} == {"cusolverDnSsyevd"}


@pytest.mark.parametrize(
    ("machine", "command"),
    [
        ({"missing": ("cusolver",)}, "pip install 'nvidia-cusolver==12.*'"),
        ({"missing": ("hipsolver",), **WAVE64}, "apt install hipsolver"),
    ],
    ids=["cuda", "rocm"],
)
@on()
def test_without_the_library_the_host_steps_in_after_one_warning(machine, command):
    with as_if_large(), pytest.warns(ga.FallbackWarning) as warned:
        for function in (*ROUTINES, "det"):
            getattr(factored, f"check_{function}")(STACK)
        factored.check_eig(normal((5, 5), "float32"))
        with pytest.raises(ga.linalg.LinAlgError):
            ga.linalg.inv(ga.zeros((5, 5), "float32"))
    assert [command in str(warning.message) for warning in warned] == [True]


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(5, 5), (1, 5, 5), (2, 1, 5, 5), (4, 5, 5)])
def test_either_triangle_of_a_matrix_or_a_stack(shape, upper):
    factored.check_cholesky(definite(shape, "complex64"), upper=upper)
