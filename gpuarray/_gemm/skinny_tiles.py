"""Cutting the skinny kernels' work into tiles of rows, and a tile among a block's threads."""

from collections.abc import Iterator
from functools import lru_cache
from math import gcd

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.skinny_specs import Panel, SkinnyInnerSpec, SkinnyRowsSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.dtypes import DType, arithmetic_type

_SHARED_BYTES = 48 * 1024
_SECTOR = 32  # bytes that memory moves at once, so a smaller gap is read anyway
_FEWEST_ROWS, _MOST_ROWS = 16, 8192
_ROWS_TILE_BYTES = 32 * 1024  # read and written
_INNER_TILE_BYTES = 32 * 1024
# Registers of a thread, in words: for the next tile, for sums, and for all else.
_HELD_WORDS = 32
_ROWS_SUM_WORDS = 32
_INNER_SUM_WORDS = 72
_OTHER_WORDS = 40
_REGISTERS = 65536


def panel_of(tall: Operand, written: bool = False) -> Panel:
    """The form and the widest pieces that the layout allows."""
    dtype, width, size = tall.dtype, tall.shape[-1], tall.dtype.itemsize
    *batch, along, across = tall.strides
    most = 16 // size
    aligned = gcd(most, *batch) if tall.aligned else 1
    if (across == 1 or width == 1) and 0 <= (along - width) * size < _SECTOR:
        panel = Panel(dtype, "JOINED", width, along, aligned)
    elif width == 1 or tall.by_columns:
        if along != 1:
            return Panel(dtype, "COLUMNS", width, width, 1)
        panel = Panel(dtype, "COLUMNS", width, width, gcd(aligned, across))
    else:
        return Panel(dtype, "APART", width, width, gcd(aligned, along, width) if across == 1 else 1)
    if panel.piece * size < 4 and not written:
        return panel._replace(piece=most, shifted=True)
    return panel


@lru_cache(maxsize=256)
def rows_spec(tall: Panel, small: DType, output: Panel) -> SkinnyRowsSpec:
    k, n, words = tall.width, output.width, _sum_words(output.dtype)
    group, depth = _in_a_word(tall.dtype, output.dtype), _depth(output.dtype)
    if k * n >= 8 * (k + n):
        group = max(group, 2)  # which halves the loads of the small matrix
    unit = _row_unit(tall)
    tall = tall._replace(share=k if unit * tall.dtype.itemsize < 4 else min(max(unit, depth), k))

    rows = _tile_rows(
        [tall], tall.pitch * tall.dtype.itemsize + n * output.dtype.itemsize, _ROWS_TILE_BYTES
    )
    while True:
        parts = max(THREADS * group // rows, ceiling_divide(group * n * words, _ROWS_SUM_WORDS))
        output = output._replace(share=_share(output, min(_round_up(parts), THREADS // 32)))
        parts = ceiling_divide(n, output.share)
        factors = parts * ceiling_divide(k, depth) * ceiling_divide(words * output.share, 4) * 16
        shared = _shared(tall, rows, group) + _shared(output, rows, group) + factors
        if shared <= _SHARED_BYTES or rows == _FEWEST_ROWS:
            break
        rows //= 2
    resident = _resident(_held(tall, rows) + group * output.share * words)
    return SkinnyRowsSpec(tall, small, output, rows, group, _seats(parts, rows // group), resident)


@lru_cache(maxsize=256)
def inner_spec(x: Panel, y: Panel, result: DType, symmetry: str) -> SkinnyInnerSpec:
    read = [x] if symmetry else [x, y]
    group, words = _in_a_word(x.dtype, y.dtype, result), _sum_words(result)
    row_bytes = sum(panel.pitch * panel.dtype.itemsize for panel in read)

    def cuts() -> Iterator[tuple[float, SkinnyInnerSpec]]:
        for left in _with_shares(x):
            for right in [left] if symmetry else _with_shares(y):
                down, across = (ceiling_divide(side.width, side.share) for side in (left, right))
                parts = down * (down + 1) // 2 if symmetry else down * across
                sums = left.share * right.share
                if sums * words > _INNER_SUM_WORDS or parts > THREADS:
                    continue
                if symmetry and parts == 1:
                    sums = (sums + left.share) // 2
                sides = [left, right][: len(read)]
                rows = _tile_rows(sides, row_bytes, _INNER_TILE_BYTES // (1 + (sums * words > 40)))
                while sum(_shared(side, rows, group) for side in sides) > _SHARED_BYTES:
                    rows //= 2
                seats = _seats(parts, rows // group)
                resident = _resident(sum(_held(side, rows) for side in sides) + sums * words)
                loads = _load_cost(left) + _load_cost(right)
                # Idle threads cost no instructions, but leave fewer to hide the waits.
                cost = (sums * _multiply_cost(result) + loads) * (parts + THREADS / seats / 4)
                flags = (bool(symmetry), symmetry == "hermitian")
                yield (
                    cost,
                    SkinnyInnerSpec(left, right, result, rows, group, seats, resident, *flags),
                )

    return min(cuts(), key=lambda cut: cut[0])[1]


def _sum_words(result: DType) -> int:
    return max(arithmetic_type(result).itemsize // 4, 1)


def _multiply_cost(result: DType) -> float:
    """Of a multiply-add, in those of float32."""
    if result.kind in "biu":
        return {1: 0.5, 8: 8}.get(result.itemsize, 2)
    return result.itemsize / 2 if result.kind == "c" else _sum_words(result)


def _load_cost(panel: Panel) -> float:
    """Of reading a share of one row from shared memory, in the same units."""
    size = panel.dtype.itemsize
    if panel.form == "COLUMNS" or panel.share == panel.width:
        return panel.share * max(size, 2)
    unit = _row_unit(panel)
    return panel.share / gcd(unit, panel.share) * max(unit * size, 4)


def _in_a_word(*dtypes: DType) -> int:
    """With this many rows in its group, a thread's accesses are whole words."""
    return max(4 // min(dtype.itemsize for dtype in dtypes), 1)


def _depth(result: DType) -> int:
    """The steps of a sum that one instruction takes."""
    return 4 if result.itemsize == 1 else 1


def _row_unit(panel: Panel) -> int:
    """The most elements of a row that one access to shared memory can take."""
    return 1 if panel.form == "COLUMNS" else gcd(panel.pitch, 16 // panel.dtype.itemsize)


def _share(panel: Panel, parts: int) -> int:
    """The columns in each of at most so many parts, in whole units if there are that many."""
    share = ceiling_divide(panel.width, parts)
    unit = min(_row_unit(panel), _round_up(share))
    return min(ceiling_divide(share, unit) * unit, panel.width)


def _with_shares(panel: Panel) -> list[Panel]:
    shares = {_share(panel, parts) for parts in (*range(1, 9), 11, 16, 32)}
    return [panel._replace(share=share) for share in sorted(shares, reverse=True)]


def _seats(parts: int, groups: int) -> int:
    return min(THREADS // _round_up(parts), groups)


def _round_up(count: int) -> int:
    """To a power of two."""
    return 1 << (count - 1).bit_length()


def _tile_rows(read: list[Panel], row_bytes: int, most_bytes: int) -> int:
    rows = _MOST_ROWS
    while rows > _FEWEST_ROWS and (
        rows * row_bytes > most_bytes or sum(_held(panel, rows) for panel in read) > _HELD_WORDS
    ):
        rows //= 2
    return rows


def _held(panel: Panel, rows: int) -> int:
    """The words of the next tile that a thread holds."""
    words = 5 if panel.shifted else max(panel.piece * panel.dtype.itemsize // 4, 1)
    return ceiling_divide(rows * panel.pitch, panel.piece * THREADS) * words


def _shared(panel: Panel, rows: int, group: int) -> int:
    """Panel::BYTES, aligned."""
    size, reach = panel.dtype.itemsize, ceiling_divide(panel.width, panel.share) * panel.share
    if panel.form == "COLUMNS":
        return reach * (rows * size + 16)
    span = group * panel.pitch * size
    return rows // group * (span if span % 32 else span + 16) + (reach - panel.width) * size + 16


def _resident(words: int) -> int:
    return min(max(_REGISTERS // THREADS // (words + _OTHER_WORDS), 2), 4)
