"""ufunc.at: updates in place that count every occurrence of an index."""

from functools import cache
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.element import scalar
from gpuarray._core.gather import runs_in_order
from gpuarray._core.launch import common_context
from gpuarray._core.loops import Options, Program, program_for, rule_of_ufunc
from gpuarray._core.transfer import as_arrays
from gpuarray._core.updates import update_atomically, update_in_order
from gpuarray._kernels.indexing_specs import ATOMIC_OPERATIONS
from gpuarray._routines import ufuncs
from gpuarray._routines.copying import check_cast
from gpuarray._routines.indexing.arguments import Index, require_array, require_writeable
from gpuarray._routines.indexing.subscripts import parse, picks_of, plain_picks
from gpuarray._runtime.dtypes import BEFORE_NUMPY_2_6, INTEGERS, DType, host_array

# Their low bits depend only on their operands' low bits.
_MODULAR = {"add", "subtract", "bitwise_and", "bitwise_or", "bitwise_xor"}


def ufunc_at(name: str, a: ndarray, indices: Any, b: Any = None) -> None:
    function = getattr(ufuncs, name)
    require_array(a, f"{name}.at")
    if function.nin != (1 if b is None else 2):
        raise ValueError(f"{name}.at takes {'a' if b is None else 'no'} second operand")
    require_writeable(a)
    common_context(a, b)
    if type(b) in (int, float, complex) and not BEFORE_NUMPY_2_6:  # before, it had its default type
        b = host_array(b, function.resolve_dtypes((a.dtype, type(b), None))[1])
    operands: list[Index] = [] if b is None else [b if type(b) is ndarray else host_array(b)]
    view, picks = a, plain_picks(a, indices)
    if picks is None:
        subscript = parse(a, indices)
        view, picks = subscript.view, picks_of(subscript) if subscript.terms else None
    shape = view.shape if picks is None else picks.geometry.shape
    given = operands[0].shape if operands else ()
    if given not in ((), shape) and np.broadcast_shapes(given, shape) != shape:
        raise ValueError(f"shape {given} is not broadcastable to {shape}")
    if picks is None:
        function(view, *operands, out=view, casting="unsafe")
        return

    program = _program(name, a.dtype, *[x.dtype for x in operands])
    check_cast(program.expressions[0].result, a.dtype, "unsafe")
    if 0 in shape:
        picks.check()
        return
    if name == "power" and program.loop[1].kind == "i" and int(operands[0].min()) < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    values = operands[0] if operands else None
    if not runs_in_order(a._context):
        if values is None or not _is_atomic(name, a.dtype, program.loop[0], values):
            uploaded = None if values is None else as_arrays(values, beside=a)[0]
            update_in_order(picks, program.expressions[0], uploaded)
            return
        values = values.astype(a.dtype, copy=False)
    if values is None:
        update_atomically(picks, name, scalar(0, a.dtype), a.dtype)
    elif type(values) is ndarray:
        update_atomically(picks, name, values, values.dtype)
    elif values.ndim:
        update_atomically(picks, name, as_arrays(values, beside=a)[0], values.dtype)
    else:
        update_atomically(picks, name, scalar(values, values.dtype), values.dtype)


@cache
def _program(name: str, *dtypes: DType) -> Program:
    options = Options((None,), casting="unsafe")
    return program_for(rule_of_ufunc(name), dtypes, [False] * len(dtypes), options, False)


def _is_atomic(name: str, target: DType, loop: DType, values: Index) -> bool:
    """Whether the operation commutes, and gives the same when done in the target's own type."""
    if target.itemsize < 4 or target.kind not in ATOMIC_OPERATIONS.get(name, ""):
        return False
    if loop == target or (name in _MODULAR and loop in INTEGERS):
        return True
    if type(values) is ndarray or values.ndim or loop.kind != target.kind:
        return False
    with np.errstate(all="ignore"):
        return bool(values.astype(target) == values)
