"""Starting, forking and ending a process that uses the library."""

import os

import pytest

import gpuarray as ga

from .compare import is_gpu

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.mark.shares_memory
def test_exit_with_live_objects_is_silent(run):
    script = """
        import numpy as np
        stream, event = ga.Stream(), ga.Event()
        with stream:
            a = ga.ones((16, 16), "float32")
            cycle = [a @ a]
            event.record()
        cycle.append(cycle)
        capsule = a.__dlpack__()
        imports = ga.from_dlpack(a), ga.from_dlpack(np.ones(3))
        np.kept = np.from_dlpack(a, device="cpu")
        print(a.device)
    """
    assert run(script) == str(ga.default_device())


@pytest.mark.shares_memory
def test_a_consumer_may_call_the_deleter_after_the_interpreter_has_ended(run):
    script = """
        import ctypes
        api, name = ctypes.pythonapi, b"used_dltensor_versioned"
        api.PyCapsule_GetPointer.restype = ctypes.POINTER(ctypes.c_void_p)
        capsule = ctypes.py_object(ga.ones(4, "float32").__dlpack__(max_version=(1, 0)))
        tensor = api.PyCapsule_GetPointer(capsule, b"dltensor_versioned")
        api.PyCapsule_SetName(capsule, name)
        api.Py_IncRef(ctypes.py_object(name))
        # As the destructor of a static object in C++ would.
        print(ctypes.CDLL(None)["__cxa_atexit"](ctypes.c_void_p(tensor[2]), tensor, None))
    """
    assert run(script) == "0"


def test_arrays_work_in_atexit_handlers(run):
    script = """
        import atexit
        atexit.register(lambda: print((a @ a + ga.ones(2, "float32")).tolist()))
        a = ga.ones((2, 2), "float32")
    """
    assert run(script) == "[[3.0, 3.0], [3.0, 3.0]]"


@needs_fork
def test_forking_before_first_use_works(run):
    script = """
        import os
        if os.fork():
            assert os.wait()[1] == 0
        print(ga.ones(2, "float32").tolist())
    """
    assert run(script).splitlines() == ["[1.0, 1.0]"] * 2


@needs_fork
def test_forking_after_first_use_of_a_gpu_advises_spawn(run, device):
    script = """
        import os
        a = ga.ones(2, "float32")
        if os.fork():
            assert os.wait()[1] == 0
            print((a + a).tolist())
        else:
            try:
                print((a + a).tolist())
            except Exception as error:
                print(repr(error))
    """
    child, parent = run(script).splitlines()
    assert parent == "[2.0, 2.0]"
    assert "spawn" in child if is_gpu(device) else child == parent
