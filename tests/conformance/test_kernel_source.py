"""No text of a user's reaches the source of a kernel, except through `Kernel`."""

import importlib
import typing
from pathlib import Path

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._kernels import specs
from gpuarray._kernels.map_specs import MapSpec

from . import marked_calls

pytestmark = pytest.mark.composed


def test_marked_arguments_leave_no_mark(run, own_kernels, monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "ignore")
    script = f"""
        import sys
        sys.path.append({str(Path(__file__).parents[1])!r})
        from conformance.marked_calls import check, make_calls

        specs = make_calls()
        for spec in specs:
            check(spec)
        print(len(set(map(type, specs))))
    """
    assert int(run(script)) >= 15


def one_step(operation):
    dtype = np.dtype("float32")
    expression = specs.Expression((dtype,)).then(operation, dtype)
    return MapSpec(expression, dtype, (specs.Access.PACKED,), (0,), (-1,), 1, 1, 1, False)


def test_a_mark_would_be_seen():
    marked_calls.check(one_step("negative"))
    with pytest.raises(AssertionError):
        marked_calls.check(one_step(marked_calls.S("negative")))


def test_an_operation_is_named_by_the_table_alone():
    with pytest.raises(KeyError):
        marked_calls.check(one_step("negative(0); op_negative"))
    with pytest.raises(TypeError):
        type(ga.add)(marked_calls.S("add"))
    with pytest.raises(AttributeError):
        ga.add.__name__ = "other"


def can_hold_text(hint):
    parts = typing.get_args(hint)
    if typing.get_origin(hint) is np.dtype:
        return False
    return hint in (str, object, typing.Any) or any(
        isinstance(part, str) or can_hold_text(part) for part in parts
    )


def test_few_fields_of_specifications_hold_text():
    """Each is filled with constants of ours. A new one needs a line among the marked calls."""
    found = set()
    for path in Path(specs.__file__).parent.glob("*specs.py"):
        module = importlib.import_module(f"gpuarray._kernels.{path.stem}")
        for kind in vars(module).values():
            if hasattr(kind, "_fields") and kind.__module__ == module.__name__:
                for field, hint in typing.get_type_hints(kind).items():
                    if can_hold_text(hint):
                        found.add(f"{kind.__name__}.{field}")
    operations = ["Step", "AtomicSpec", "Reducer", "ReduceSpec", "ScanSpec", "ColumnScanSpec"]
    others = ["MapSpec.choices", "MatrixSpec.routine", "Panel.form"]
    assert found == {*(f"{kind}.operation" for kind in operations), *others}
