"""The families of products in the `science` suite, at the sizes that suit a large GPU."""

from dataclasses import dataclass, replace
from typing import Literal

from gpuarray._bench.suites.science.formulas import Formula, Layout

FULL_SIDE = 8192
_SMALL, _COUNT = 64, 100_000  # a size between these is the side of a matrix
_MILLION = 10**6


@dataclass(frozen=True)
class Family:
    title: str
    limit: Literal["arithmetic", "memory", "launch"]  # what sets its speed at best
    formulas: list[Formula]


def families(side: int) -> list[Family]:
    """Every large size is in proportion to `side`."""
    # The heavy ones come last, because the clock stays low for a while after them.
    full = [
        Family("Tiny", "launch", _tiny()),
        Family("Vector", "memory", _vector()),
        Family("Small batched", "memory", _batched()),
        Family("Skinny", "memory", _skinny()),
        Family("Integer", "arithmetic", _integer()),
        Family("Ragged", "arithmetic", _ragged()),
        Family("Symmetric", "arithmetic", _symmetric()),
        Family("Split float32", "arithmetic", _split()),
        Family("fp16x3", "arithmetic", _three_products()),
    ]
    return [replace(f, formulas=[_resized(x, side) for x in f.formulas]) for f in full]


def _resized(formula: Formula, side: int) -> Formula:
    def size(full: int) -> int:
        if full <= _SMALL:
            return full
        power = 1 if full < _COUNT else 2
        return (
            max(1, full // 8 * side**power // FULL_SIDE**power) * 8 + full % 8
        )  # as odd as it was

    a, *b = (replace(x, shape=tuple(map(size, x.shape))) for x in formula.layouts)
    return replace(formula, a=a, b=b[0] if b else None)


def _c(*shape: int, step: int = 1, padding: int = 0, offset: int = 0) -> Layout:
    return Layout(shape, -1, step, padding, offset)


def _t(*shape: int) -> Layout:
    return Layout(shape, inner=-2)


def _cube(dtype: str, side: int) -> Formula:
    return Formula(dtype, _c(side, side), _c(side, side))


def _split() -> list[Formula]:
    return [
        *(_cube("float32", side) for side in (2048, 4096, 8192, 5001)),
        Formula("float32", _t(4096, 4096), _c(4096, 4096)),
        Formula("float32", _c(6000, 3001), _t(3001, 7003)),
        Formula("float32", _c(2048, 32768), _c(32768, 2048)),
        Formula("float32", _c(16, 2048, 2048), _c(16, 2048, 2048)),
        *(_cube("complex64", side) for side in (2048, 4096, 8192)),
        Formula("complex64", _t(3001, 2999), _t(2999, 3003)),
    ]


def _three_products() -> list[Formula]:
    plain = [
        *(_cube("float32", side) for side in (2048, 4096, 8192)),
        Formula("float32", _t(6000, 3001), _t(3001, 7003)),
    ]
    return [replace(formula, precision="fp16x3") for formula in plain]


def _ragged() -> list[Formula]:
    return [
        _cube("float16", 4097),
        _cube("bfloat16", 4097),
        Formula("float16", _c(8192, 768), _c(768, 50257)),
        Formula("bfloat16", _c(8192, 768), _t(768, 50257)),
        Formula("bfloat16", _c(4096, 50257), _c(50257, 768)),
        Formula("float16", _t(3001, 7003), _c(7003, 5002)),
        Formula("float16", _c(4096, 4096, offset=1), _c(4096, 4096, offset=1)),
        Formula("bfloat16", _c(16, 1501, 1501), _c(16, 1501, 1501)),
    ]


def _batched() -> list[Formula]:
    def stacks(dtype: str, count: int, side: int) -> Formula:
        return Formula(dtype, _c(count, side, side), _c(count, side, side))

    many, some = 4 * _MILLION, _MILLION // 4
    return [
        stacks("float64", _MILLION, 3),
        stacks("float32", _MILLION, 8),
        stacks("float32", many, 3),
        stacks("float32", many, 4),
        stacks("float64", _MILLION, 6),
        stacks("float32", some, 13),
        stacks("float32", some, 16),
        stacks("float64", some, 16),
        stacks("float16", _MILLION, 8),
        stacks("complex64", many, 2),
        stacks("complex128", _MILLION, 3),
        stacks("complex64", some, 12),
        Formula("float64", _t(_MILLION, 5, 7), _c(_MILLION, 7, 3)),
        Formula("float32", _c(_MILLION, 8, 8), _t(_MILLION, 8, 8)),
        Formula("float64", _c(many, 3, 3), _c(many, 3, 1)),
        Formula("float32", _c(many, 1, 16), _c(many, 16, 1)),
        Formula("float32", _c(4, 4), _c(many, 4, 4)),
        Formula("float64", Layout((many, 3, 3), inner=0), Layout((many, 3, 3), inner=0)),
    ]


def _skinny() -> list[Formula]:
    rows, fewer = 10 * _MILLION, 4 * _MILLION
    return [
        Formula("float64", _c(rows, 3), _c(3, 3)),
        Formula("float32", _c(2 * rows, 4), _t(4, 4)),
        Formula("float32", _c(fewer, 16), _c(16, 16)),
        Formula("float64", _t(fewer, 7), _c(7, 5)),
        Formula("float16", _c(rows, 8), _c(8, 8)),
        Formula("complex128", _c(fewer, 4), _c(4, 4)),
        Formula("float64", _c(3, 3), _c(3, rows)),
        Formula("float32", _c(6, 6), _t(6, rows)),
        Formula("float64", _t(3, rows), _c(rows, 3)),
        Formula("float32", _t(8, rows), _c(rows, 8)),
        Formula("float32", _t(16, fewer), _c(fewer, 16)),
        Formula("float64", _c(5, fewer), _t(fewer, 7)),
        Formula("complex64", _t(4, rows), _c(rows, 4)),
        Formula("float64", _c(rows, 6), code="a.T @ a"),
    ]


def _symmetric() -> list[Formula]:
    return [
        Formula("float64", _c(8192, 8192), code="a @ a.T"),
        Formula("float32", _c(8192, 8192), code="a @ a.T"),
        Formula("float64", _c(4096, 4096), code="a.T @ a"),
        Formula("float32", _c(4096, 4096), code="a.T @ a"),
        Formula("float64", _c(20001, 2001), code="a.T @ a"),
        Formula("float32", _t(5001, 3003), code="a @ a.T"),
        Formula("complex128", _c(4096, 4096), code="a @ a.conj().T"),
        Formula("complex64", _c(4096, 4096), code="a.conj().T @ a"),
        Formula("complex128", _c(3001, 2048), code="a @ a.T"),
    ]


def _integer() -> list[Formula]:
    return [
        *(_cube(dtype, 4096) for dtype in ("int8", "int16", "int32", "int64")),
        Formula("uint8", _c(4097, 3001), _t(3001, 5003)),
        Formula("uint32", _t(3001, 3001), _c(3001, 3001)),
        _cube("uint64", 2048),
        Formula("int32", _c(16, 1024, 1024), _c(16, 1024, 1024)),
    ]


def _tiny() -> list[Formula]:
    return [
        *(_cube("float32", side) for side in (4, 16, 32)),
        _cube("float64", 3),
        _cube("float16", 16),
        _cube("complex128", 8),
        _cube("int64", 16),
        Formula("float64", _t(31, 17), _t(17, 29)),
        Formula("float32", _c(32, 32), _c(32)),
        Formula("float32", _c(64), _c(64)),
        Formula("complex128", _c(64, step=2), _c(64)),
    ]


def _vector() -> list[Formula]:
    long = 64 * _MILLION
    return [
        Formula("float32", _c(8192, 8192), _c(8192)),
        Formula("float32", _c(8192), _c(8192, 8192)),
        Formula("float64", _t(8191, 8193), _c(8193)),
        Formula("float64", _c(8191), _t(8191, 8193)),
        Formula("float16", _c(16384, 16384), _c(16384)),
        Formula("bfloat16", _c(16383), _c(16383, 16385)),
        Formula("complex64", _c(8192, 8192), _c(8192)),
        Formula("float32", _c(_MILLION, 100), _c(100)),
        Formula("float32", _c(_MILLION), _c(_MILLION, 100)),
        Formula("float64", _c(50, _MILLION), _c(_MILLION)),
        Formula("float32", _c(long), _c(long)),
        Formula("float64", _c(long + 1, offset=1), _c(long + 1)),
        Formula("float16", _c(2 * long), _c(2 * long)),
        Formula("complex128", _c(long // 4), _c(long // 4)),
    ]
