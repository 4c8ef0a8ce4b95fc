"""Padding. Axes are padded in turn, so later ones extend the margins of earlier ones."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import copy_into
from gpuarray._core.transfer import as_array
from gpuarray._kernels.arranging_specs import PAD_MODES
from gpuarray._routines import reductions, sorting, ufuncs
from gpuarray._routines.arranging.extending import Widths, extended
from gpuarray._routines.arranging.reordering import flip
from gpuarray._routines.arranging.spacing import linspace
from gpuarray._routines.arranging.spans import empty_in_order_of, on_host, span
from gpuarray._routines.copying import assign
from gpuarray._routines.creation import asarray
from gpuarray._routines.shapes import broadcast_to, moveaxis
from gpuarray._runtime.dtypes import INTEGERS, DType, host_array

_STATISTICS = ("maximum", "minimum", "mean", "median")
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(_STATISTICS, "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("edge", "wrap", "empty")),
}


class _Lines(NamedTuple):
    """Lines along an axis, which hold values from `start` to `stop` and margins beyond."""

    array: ndarray
    axis: int
    start: int
    stop: int

    @property
    def end(self) -> int:
        return self.array.shape[self.axis]

    def at(self, start: int, stop: int) -> ndarray:
        return span(self.array, self.axis, start, stop)

    def margins(self) -> tuple[ndarray, ndarray]:
        return self.at(0, self.start), self.at(self.stop, self.end)

    def rims(self, first: int = 1, last: int = 1) -> tuple[ndarray, ndarray]:
        """So many of the first values, and so many of the last."""
        return self.at(self.start, self.start + first), self.at(self.stop - last, self.stop)


def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> ndarray:
    a = as_array(array)
    widths = _widths(pad_width, a.ndim)
    if not callable(mode):
        if mode not in _OPTIONS:
            raise ValueError(f"mode {mode!r} is not one of {', '.join(_OPTIONS)}")
        if unknown := set(kwargs) - {_OPTIONS[mode]}:
            raise ValueError(f"mode {mode!r} does not take {', '.join(sorted(unknown))}")
        if (result := _in_one_launch(a, widths, mode, kwargs)) is not None:
            return result
    result = empty_in_order_of(a, [n + sum(pair) for n, pair in zip(a.shape, widths, strict=True)])
    inside = [slice(before, before + n) for n, (before, _) in zip(a.shape, widths, strict=True)]
    if callable(mode):
        assign(result, 0)
    copy_into(result[(*inside, ...)], a)
    if callable(mode):
        _call_on_lines(mode, result, widths, kwargs)
    elif mode not in ("constant", "empty") and not a.size:
        if any(n == 0 and any(pair) for n, pair in zip(a.shape, widths, strict=True)):
            raise ValueError(f"mode {mode!r} cannot extend an empty axis of shape {a.shape}")
    elif mode != "empty":
        _fill_margins(result, inside, mode, kwargs)
    return result


def _in_one_launch(
    a: ndarray, widths: Widths, mode: str, options: dict[str, Any]
) -> ndarray | None:
    """If the margins hold only copies of values, or of one constant."""
    constant = options.get("constant_values", 0)
    if mode not in PAD_MODES or options.get("reflect_type") == "odd":
        return None
    if type(constant) not in (int, float):
        return None
    if type(constant) is float or constant:
        constant = host_array(_stored(np.asarray(constant)[()], a.dtype), a.dtype)
    return extended(a, widths, mode, scalar(constant, a.dtype))


def _fill_margins(result: ndarray, inside: list[slice], mode: str, options: dict[str, Any]) -> None:
    given = options.get(_OPTIONS[mode] or "")
    if mode in ("constant", "linear_ramp"):
        pairs = _value_pairs(given if options else 0, result)
    elif mode in _STATISTICS:
        lengths = np.round(on_host(max(result.shape, default=0) if given is None else given))
        pairs = _count_pairs(lengths.astype(int), result.ndim, "stat_length")

    for lines in _all_lines(result, inside):
        if mode == "constant":
            _set(lines, [_stored(value, result.dtype) for value in pairs[lines.axis]])
        elif mode == "linear_ramp":
            _ramp(lines, pairs[lines.axis])
        elif mode in _STATISTICS:
            _set(lines, _statistics(lines, mode, pairs[lines.axis]))
        elif mode == "edge" or lines.stop - lines.start == 1:
            _set(lines, lines.rims())
        elif mode == "wrap":
            _wrap(lines)
        else:
            _mirror(lines, skip=int(mode == "reflect"), odd=given == "odd")


def _all_lines(result: ndarray, inside: list[slice]) -> Iterator[_Lines]:
    for axis, filled in enumerate(inside):
        yield _Lines(result[(..., *inside[axis + 1 :])], axis, filled.start, filled.stop)


def _set(lines: _Lines, values: Any) -> None:
    for margin, value in zip(lines.margins(), values, strict=True):
        if margin.size:
            assign(margin, value)


def _ramp(lines: _Lines, ends: Any) -> None:
    axis = lines.axis
    before, after = lines.margins()
    for margin, end, rim in zip((before, flip(after, axis)), ends, lines.rims(), strict=True):
        if count := margin.shape[axis]:
            ramp = linspace(end, rim.squeeze(axis), count, False, dtype=rim.dtype, axis=axis)
            copy_into(margin, ramp)


def _statistics(lines: _Lines, mode: str, lengths: tuple[int, ...]) -> list[ndarray]:
    def measure(values: ndarray) -> ndarray:
        owner = sorting if mode == "median" else reductions
        name = {"maximum": "max", "minimum": "min"}.get(mode, mode)
        found: ndarray = getattr(owner, name)(values, axis=lines.axis, keepdims=True)
        return ufuncs.rint(found) if name == mode and values.dtype in INTEGERS else found

    whole = lines.stop - lines.start
    first, last = lines.rims(*[min(length, whole) for length in lengths])
    return [measure(first)] * 2 if min(lengths) >= whole else [measure(first), measure(last)]


def _wrap(lines: _Lines) -> None:
    start, stop = lines.start, lines.stop
    period = stop - start
    while start > 0 or stop < lines.end:
        shift = (stop - start) // period * period
        before, after = min(shift, start), min(shift, lines.end - stop)
        copy_into(lines.at(start - before, start), lines.at(start - before + shift, start + shift))
        copy_into(lines.at(stop, stop + after), lines.at(stop - shift, stop - shift + after))
        start, stop = start - before, stop + after


def _mirror(lines: _Lines, skip: int, odd: bool) -> None:
    """Reflect what is there in its two ends until the margins are full. `skip` omits the ends."""
    period = lines.stop - lines.start - skip
    while lines.start > 0 or lines.stop < lines.end:
        start, stop = lines.start, lines.stop
        reach = (stop - start - skip) // period * period
        before, after = min(reach, start), min(reach, lines.end - stop)
        sources = (
            lines.at(start + skip, start + skip + before),
            lines.at(stop - skip - after, stop - skip),
        )
        targets = lines.at(start - before, start), lines.at(stop, stop + after)
        for target, source, rim in zip(targets, sources, lines.rims(), strict=True):
            image = flip(source, lines.axis)
            copy_into(target, 2 * rim - image if odd else image)
        lines = lines._replace(start=start - before, stop=stop + after)


def _call_on_lines(
    function: Callable[..., Any], result: ndarray, widths: Widths, options: dict[str, Any]
) -> None:
    for axis, pair in enumerate(widths):
        lines = moveaxis(result, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[(*index, ...)], pair, axis, options)


def _widths(pad_width: Any, ndim: int) -> Widths:
    if type(pad_width) is int and pad_width >= 0:
        return ((pad_width, pad_width),) * ndim
    if _are_plain_pairs(pad_width, ndim):
        return tuple(map(tuple, pad_width))
    if isinstance(pad_width, dict):
        named, pad_width = pad_width, np.zeros((ndim, 2), int)
        for axis, width in named.items():
            pad_width[axis] = _widths(width, 1)[0]
    widths = on_host(pad_width)
    if widths.dtype.kind != "i":
        raise TypeError(f"pad_width must hold signed integers, not {widths.dtype}")
    return _count_pairs(widths, ndim, "pad_width")


def _are_plain_pairs(given: Any, ndim: int) -> bool:
    return (
        type(given) in (tuple, list)
        and len(given) == ndim > 0
        and all(type(pair) in (tuple, list) and len(pair) == 2 for pair in given)
        and all(type(width) is int and width >= 0 for pair in given for width in pair)
    )


def _count_pairs(counts: Any, ndim: int, name: str) -> Widths:
    if (counts < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return tuple(map(tuple, np.broadcast_to(counts, (ndim, 2)).tolist()))


def _value_pairs(given: Any, result: ndarray) -> Any:
    """A value for before and one for after each axis."""
    if _has_device_values(given):
        return broadcast_to(asarray(given, device=result.device), (result.ndim, 2))
    values = np.asarray(given)
    pairs = np.broadcast_to(values, (result.ndim, 2))
    # NumPy promotes values that all axes share as typed scalars, and others as Python's.
    return pairs if values.shape in ((), (1,), (2,), (1, 1), (1, 2)) else pairs.tolist()


def _stored(value: Any, dtype: DType) -> Any:
    """A constant after NumPy's rules for assigning it, which refuse NaN as an integer."""
    if type(value) is ndarray or dtype not in INTEGERS:
        return value
    cell = np.empty(1, dtype)
    cell[:] = value
    return cell[0]


def _has_device_values(given: Any) -> bool:
    if isinstance(given, list | tuple):
        return any(map(_has_device_values, given))
    return type(given) is ndarray
