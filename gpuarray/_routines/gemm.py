"""`gemm`: a product with BLAS's alpha and beta, a bias and an activation."""

from functools import lru_cache
from math import prod
from typing import Any, get_args

import numpy as np

from gpuarray._core.array import may_overlap, ndarray
from gpuarray._core.launch import common_context
from gpuarray._core.product import multiply
from gpuarray._core.transfer import upload
from gpuarray._core.ufunc import checked_output
from gpuarray._gemm.problem import Operand, broadcast_shapes, common_type, pose, result_type
from gpuarray._gemm.terms import Epilogue, Request, Terms
from gpuarray._routines.copying import check_cast
from gpuarray._routines.operands import as_factors, deliver
from gpuarray._runtime.backend import Activation
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import BOOL, COMPLEX, EXACT, FLOAT32, REAL_FLOATS, DType, largest

_ACTIVATIONS = get_args(Activation)
_SMALLEST_FLOAT32, _LARGEST_FLOAT32 = 2.0**-126, largest(FLOAT32)


def gemm(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: Any = 1,
    beta: Any = 0,
    bias: Any = None,
    activation: str | None = None,
    out: ndarray | None = None,
    dtype: Any = None,
    precision: str | None = None,
    fast_accum: bool = False,
) -> ndarray:
    """activation(alpha * (a @ b) + beta * c + bias), summed in float32 or wider.

    `c` and `bias` broadcast to the product's shape, and `c` is not read if `beta` is 0.
    `activation` is "relu" or "gelu", in its tanh form. `fast_accum` lets FP8 matrix units keep
    their sums in fewer bits than float32 has.
    """
    a, b = as_factors(a, b, next((x for x in (out, c, bias) if type(x) is ndarray), None))
    context = a._context
    result = result_type(a.dtype, b.dtype, dtype)
    c, bias = _on_device(c, result, context), _on_device(bias, result, context)
    alpha, beta = _number(alpha, "alpha"), _number(beta, "beta")
    if beta != 0 and c is None:
        raise ValueError(f"beta is {beta}, but there is no c")
    shape = _product_shape(a.shape, b.shape)
    for name, term in (("c", c), ("bias", bias)):
        if term is not None and broadcast_shapes(term.shape, shape) != shape:
            raise ValueError(f"{name} has shape {term.shape}, but the product has {shape}")
    c = c if beta != 0 else None
    if activation is not None and (
        not isinstance(activation, str) or activation not in _ACTIVATIONS
    ):
        raise ValueError(
            f"unknown activation {activation!r}; valid ones: {', '.join(_ACTIVATIONS)}"
        )

    c_type, bias_type = (None if term is None else term.dtype for term in (c, bias))
    kinds = _kind(alpha) + (_kind(beta) if c is not None else "")
    if dtype is None and c_type is not None:
        result = common_type(result, c_type)
    _check_types(result, (a.dtype, b.dtype, c_type, bias_type), kinds, activation)

    epilogue = None
    if alpha != 1 or c is not None or bias is not None or activation is not None:
        plain = (
            _in_float32(alpha)
            and (c is None or (_in_float32(beta) and _lies_as(c, shape, result)))
            and (bias is None or (b.ndim > 1 and _lies_as(bias, shape[-1:], result)))
        )
        epilogue = Epilogue(alpha != 1, c_type, bias_type, activation, plain)  # type: ignore[arg-type]
    terms = None
    if epilogue is not None or fast_accum:
        factors = (1 if alpha == 1 else alpha, 0 if c is None else 1 if beta == 1 else beta)
        terms = Terms(Request(epilogue, bool(fast_accum)), *factors, c, bias)
    if out is None:
        return multiply(a, b, None, result, precision, terms)

    out = checked_output(out)
    common_context(out, c, bias)
    # Writing over c itself is safe, since each entry is read just before it is written.
    clobbers = any(x is not None and may_overlap(x, out) for x in (None if c is out else c, bias))
    product = multiply(a, b, None if clobbers else out, result, precision, terms)
    return deliver(product, out, (a.ndim > 1) + (b.ndim > 1), "same_kind")


def _on_device(term: Any, result: DType, context: Context) -> ndarray | None:
    if term is None:
        return None
    if type(term) in (bool, int, float, complex):  # which, as in NumPy, has no type of its own
        term = np.asarray(term, np.result_type(result, term))
    if type(term) is not ndarray:
        return upload(term, context)
    if term._context is not context:
        raise ValueError(
            f"operands are on different devices, {context.device} and {term.device}; "
            "move one with to_device()"
        )
    return term


def _number(value: Any, name: str) -> complex:
    """As a Python bool, int, float or complex."""
    if type(value) not in (int, float) and getattr(value, "shape", None) == ():
        value = value.item()
    if type(value) not in (bool, int, float, complex):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    number: complex = value
    return number


def _kind(factor: complex) -> str:
    """NumPy's letter for it. A factor of 1 changes nothing, and so suits any type."""
    return "b" if factor == 1 else type(factor).__name__[0]


@lru_cache(maxsize=1024)
def _product_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    return pose(Operand(FLOAT32, a, a), Operand(FLOAT32, b, b)).shape


@lru_cache(maxsize=1024)
def _check_types(
    result: DType,
    arrays: tuple[DType | None, ...],
    kinds: str,
    activation: str | None,
) -> None:
    for dtype in arrays:
        if dtype is not None:
            check_cast(dtype, result, "same_kind")
    allowed = "b" if result == BOOL else "bi" if result in EXACT else "bif"
    if result not in COMPLEX and not set(kinds) <= set(allowed):
        raise TypeError(
            f"alpha and beta cannot be cast to {result}, the product's type; "
            "choose another with dtype="
        )
    if (activation == "gelu" and result not in REAL_FLOATS) or (activation and result in COMPLEX):
        raise TypeError(f"{activation} is not defined for {result}")


def _in_float32(factor: complex) -> bool:
    return not isinstance(factor, complex) and _SMALLEST_FLOAT32 <= abs(factor) <= _LARGEST_FLOAT32


def _lies_as(term: ndarray, shape: tuple[int, ...], dtype: DType) -> bool:
    fits = term.dtype == dtype and term.shape[-len(shape) :] == shape and term.size == prod(shape)
    return fits and term._alignment == 16 and term.flags.c_contiguous
