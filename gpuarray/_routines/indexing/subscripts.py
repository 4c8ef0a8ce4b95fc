"""a[index], to read and to assign."""

import operator
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.compaction import Selection
from gpuarray._core.element import Scalar
from gpuarray._core.elementwise import copy_into, evaluate_into
from gpuarray._core.gather import gather, scatter
from gpuarray._core.picks import Picks
from gpuarray._core.transfer import as_arrays
from gpuarray._core.views import is_integer, reshaped, select
from gpuarray._kernels.specs import Expression, Step
from gpuarray._routines.copying import assign, fill
from gpuarray._routines.indexing.arguments import (
    ARRAYS,
    Index,
    as_values,
    fitted,
    pick,
    require_writeable,
)
from gpuarray._runtime.dtypes import BOOL, COMPLEX, FLOAT32, FLOAT64, INT64, INTEGERS

_ALL = slice(None)
_AXES = tuple(range(64))
_BLENDS = {
    own: Expression((BOOL, own, own), (Step("where", (0, 1, 2), (BOOL, own, own), own),))
    for own in (*INTEGERS, FLOAT32, FLOAT64, *COMPLEX)
}


class _Term(NamedTuple):
    """An integer array or a mask in an index."""

    values: Index
    axis: int  # its first, in the view
    label: int  # the same in the array


class Subscript(NamedTuple):
    """An index, with its integers, slices and new axes applied."""

    view: ndarray
    is_element: bool
    terms: list[_Term]
    place: int  # where the terms' broadcast shape goes among the view's other axes

    def only_mask(self) -> ndarray | None:
        if len(self.terms) != 1 or self.terms[0].values.dtype != BOOL:
            return None
        return as_arrays(self.terms[0].values, beside=self.view)[0]


def getitem(a: ndarray, index: Any) -> ndarray:
    view, is_element = select(a, index)
    if view is None:
        if _is_whole_mask(a, index):
            return Selection(index).extract(a)
        picks = plain_picks(a, index)
        return _read(parse(a, index)) if picks is None else gather(picks)
    return _value_of(view) if is_element else view


def setitem(a: ndarray, index: Any, value: Any) -> None:
    if a._is_value:
        raise TypeError("a 0-d result is a value, and does not support item assignment")
    view, is_element = select(a, index)
    if view is not None:
        return (fill if is_element else assign)(view, value)
    require_writeable(a)
    if (picks := plain_picks(a, index)) is not None:
        return scatter(picks, fitted(as_values(value, a), picks.geometry.shape))
    if _is_whole_mask(a, index) and type(value) in (int, float):
        return blend(a, index, as_values(value, a))
    subscript = parse(a, index)
    if not subscript.terms:
        return (fill if subscript.is_element else assign)(subscript.view, value)
    values = as_values(value, a)
    if (mask := subscript.only_mask()) is not None:
        alone = not isinstance(index, tuple) or len(index) == 1
        if alone and mask.ndim == subscript.view.ndim == a.ndim and getattr(values, "ndim", 0) > 1:
            raise TypeError("assignment through a mask of every axis takes a 0-d or 1-d value")
        if _write_masked(subscript, mask, values):
            return None
    picks = picks_of(subscript, writing=True)
    return scatter(picks, fitted(values, picks.geometry.shape))


def plain_picks(a: ndarray, index: Any) -> Picks | None:
    """The usual index needs no parsing: integer arrays of ours, side by side, among bare colons."""
    items = index if type(index) is tuple else (index,)
    indices: list[ndarray] = []
    context, first = a._context, 0
    for axis, item in enumerate(items):
        if type(item) is ndarray:
            usual = item.dtype in INTEGERS and item.ndim and item._context is context
            if not usual or axis != first + len(indices):
                return None
            indices.append(item)
        elif type(item) is slice and item.start is item.stop is item.step is None:
            first += not indices
        else:
            return None
    if not indices or len(items) > a.ndim:
        return None
    return Picks(a, indices, _AXES[first : first + len(indices)], first)


def _is_whole_mask(a: ndarray, index: Any) -> bool:
    usual = type(index) is ndarray and index.dtype == BOOL and index.ndim > 0
    return usual and index.shape == a.shape and index._context is a._context


def _value_of(view: ndarray) -> ndarray:
    element = new_array(view._context, (), view.dtype)
    copy_into(element, view)
    return element._as_result()


def _read(subscript: Subscript) -> ndarray:
    view = subscript.view
    if not subscript.terms:  # a 0-d array is an integer, but gives no view
        return _value_of(view) if subscript.is_element else view.copy("K")
    mask = subscript.only_mask()
    if mask is not None and mask.shape == view.shape:
        return Selection(mask).extract(view)
    return gather(picks_of(subscript))


def _write_masked(subscript: Subscript, mask: ndarray, values: ndarray | Scalar) -> bool:
    """Assign without listing the mask's positions, if that can be done."""
    view, first = subscript.view, subscript.terms[0].axis
    last = first + mask.ndim
    if mask.shape != view.shape[first:last]:
        return False
    after = view.ndim - last
    shape = values.shape if isinstance(values, ndarray) else ()
    if prod(shape) == 1 or (len(shape) <= after and subscript.place == first):
        # Every selected place gets the same, so how many there are does not matter.
        values = fitted(values, view.shape[last:])
        blend(view, mask.reshape(mask.shape + (1,) * after) if after else mask, values)
    elif mask.ndim == view.ndim:
        selection = Selection(mask, view)
        values = fitted(values, (selection.count,))
        assert isinstance(values, ndarray)
        selection.expand(view, values)
    else:
        return False
    return True


def blend(target: ndarray, mask: ndarray, values: ndarray | Scalar) -> None:
    """target[...] = where(mask, values, target), bit for bit. `values` have the target's type."""
    # Other types would be widened and rounded again. A view would evaluate a pending array.
    if target.dtype not in _BLENDS:
        bits = np.dtype(f"u{target.itemsize}")
        target = target._view(target.shape, target.strides, 0, bits)
        if isinstance(values, ndarray):
            values = values._view(values.shape, values.strides, 0, bits)
    evaluate_into(target, _BLENDS[target.dtype], mask, values, target)


def classified(item: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an array: of bools, or of integers with an axis."""
    if item is None or item is Ellipsis or type(item) is slice:
        return item
    if is_integer(item):
        return operator.index(item)
    if type(item) is not ndarray and not isinstance(item, np.ndarray):
        item = np.asarray(item)
        if item.size == 0:
            item = item.astype(INT64)
    if item.dtype.kind not in "biu":
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays "
            f"are valid indices, not values of type {item.dtype}"
        )
    return item if item.ndim or item.dtype == BOOL else int(item)


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if isinstance(item, ARRAYS) and item.dtype == BOOL else 1


def parse(a: ndarray, index: Any) -> Subscript:
    items = [classified(item) for item in (index if isinstance(index, tuple) else (index,))]
    spare = a.ndim - sum(map(_axes_taken, items))
    if spare < 0:
        raise IndexError(
            f"too many indices for array: array is {a.ndim}-dimensional, "
            f"but {a.ndim - spare} were indexed"
        )
    basic: list[Any] = []
    terms: list[_Term] = []
    advanced: list[int] = []  # positions in the index; beside an array, an integer is one too
    label = axis = place = 0
    for position, item in enumerate(items):
        if item is None or item is Ellipsis or type(item) is slice:
            basic.append(item)
            width = spare if item is Ellipsis else 1
            axis, label = axis + width, label + (0 if item is None else width)
            continue
        place = place if advanced else axis
        advanced.append(position)
        if type(item) is int:
            basic.append(item)
            label += 1
            continue
        width = _axes_taken(item)
        if item.dtype == BOOL:
            _check_mask(item.shape, a.shape, label)
        # A single bool is a mask of a new axis.
        basic += [_ALL] * width or [None]
        terms.append(_Term(item if width else item.reshape(1), axis, label))
        axis, label = axis + (width or 1), label + width
    view, is_element = select(a, tuple(basic))
    assert view is not None
    adjacent = not advanced or advanced[-1] - advanced[0] == len(advanced) - 1
    return Subscript(view, is_element, terms, place if adjacent else 0)


def _check_mask(mask: tuple[int, ...], shape: tuple[int, ...], first: int) -> None:
    for axis, size in enumerate(mask, first):
        if size and size != shape[axis]:
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is "
                f"{shape[axis]} but size of corresponding boolean axis is {size}"
            )


def picks_of(subscript: Subscript, *, writing: bool = False) -> Picks:
    view, merged = subscript.view, 0
    indices: list[Index] = []
    axes: list[int] = []
    labels: list[int] = []
    trusted: list[bool] = []
    for values, axis, label in subscript.terms:
        axis -= merged
        is_mask, own = values.dtype == BOOL, [values]
        if is_mask:
            selection = Selection(as_arrays(values, beside=view)[0])
            # One list of positions serves where the masked axes step evenly through memory.
            shape, last = view.shape, axis + values.ndim
            flat = reshaped(view, (*shape[:axis], prod(shape[axis:last]), *shape[last:]))
            if flat is None:
                own = list(selection.coordinates(values.shape))
            else:
                view, own, merged = flat, [selection.positions()], merged + values.ndim - 1
        indices += own
        axes += range(axis, axis + len(own))
        labels += [label] * len(own)
        trusted += [is_mask] * len(own)
    return pick(
        view, indices, tuple(axes), subscript.place, trusted=trusted, labels=labels, writing=writing
    )
