"""Contracting a pending operand that has every label, as its values are computed.

A view would store it. So the work is posed along its own axes, and the others are turned to suit.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import compute
from gpuarray._kernels.specs import Expression
from gpuarray._routines.contractions.fused import MOST_FUSED
from gpuarray._routines.contractions.subscripts import parse
from gpuarray._routines.contractions.terms import Layout, Term, product_of, shape_of
from gpuarray._routines.reductions import reduce_expression
from gpuarray._runtime.dtypes import DType, arithmetic_type

_View = tuple[tuple[int, ...], tuple[int, ...]]


class Streaming(NamedTuple):
    expression: Expression
    views: tuple[_View | None, ...]  # None for an operand that broadcasts as it is
    axes: tuple[int, ...]  # summed
    dtype: DType
    order: tuple[int, ...] | None  # that turns the other axes into the result's

    def run(self, operands: Sequence[ndarray]) -> ndarray:
        inputs = [x._view(*v) if v else x for x, v in zip(operands, self.views, strict=True)]
        if self.axes:
            result = reduce_expression(self.expression, inputs, self.axes, dtype=self.dtype)
        else:
            result = compute(self.expression, *inputs, dtype=self.dtype)
        return result.transpose(self.order) if self.order else result._as_result()


@lru_cache(maxsize=1024)
def streaming(
    subscripts: str,
    layouts: tuple[Layout, ...],
    pending: tuple[bool, ...],
    dtype: DType,
    optimized: bool,
) -> Streaming | None:
    inputs, output, sizes = parse(subscripts, [shape for _, shape, _ in layouts], optimized)
    if len(layouts) > MOST_FUSED or 0 in sizes.values() or arithmetic_type(dtype) != dtype:
        return None
    for labels, (_, shape, _), is_pending in zip(inputs, layouts, pending, strict=True):
        if is_pending and sorted(labels) == sorted(sizes) and shape == shape_of(labels, sizes):
            break
    else:
        return None
    views: list[_View | None] = []
    for own, layout in zip(inputs, layouts, strict=True):
        term = Term.labelled(own, *layout)
        turned = tuple([sizes[x] if x in term.strides else 1 for x in labels]), term.along(labels)
        views.append(None if own == labels[len(labels) - len(own) :] else turned)
    kept = [x for x in labels if x in output]
    return Streaming(
        product_of([layout[0] for layout in layouts], dtype),
        tuple(views),
        tuple([axis for axis, x in enumerate(labels) if x not in output]),
        dtype,
        None if tuple(kept) == output else tuple(map(kept.index, output)),
    )
