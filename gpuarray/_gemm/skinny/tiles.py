"""Cutting the skinny kernels' work into tiles of rows, and a tile among a block's threads."""

from functools import lru_cache
from math import gcd

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.skinny_specs import Panel, SkinnyInnerSpec, SkinnyRowsSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.dtypes import DType, arithmetic_type

_SHARED_BYTES = 48 * 1024
_TILE_BYTES = 32 * 1024  # read and written
_SECTOR = 32  # bytes that memory moves at once, so a smaller gap is read anyway
_FEWEST_ROWS, _MOST_ROWS = 16, 8192
_FEWEST_COLUMNS = 4  # for a thread. With fewer, reading shared memory costs more than idle threads.
_PAIRED_REUSE = 6  # multiply-adds for each element moved, from which a thread takes two rows
# A multiprocessor's registers, and a thread's: for the next tile, for sums, and for all else.
_REGISTERS = 65536
_HELD_WORDS = 36
_ROWS_SUM_WORDS, _INNER_SUM_WORDS, _SYMMETRIC_SUM_WORDS = 32, 64, 72
_OTHER_WORDS = 40
_MOST_WORDS = _REGISTERS // THREADS // 2 - _OTHER_WORDS  # which leave room for two blocks


def panel_of(tall: Operand) -> Panel:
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
        # A row's last piece may run on into the gap before the next.
        piece = gcd(aligned, along, _round_up(width) if along > 0 else width) if across == 1 else 1
        return Panel(dtype, "APART", width, ceiling_divide(width, piece) * piece, piece)
    return panel._replace(piece=most, shifted=True) if panel.piece * size < 4 else panel


@lru_cache(maxsize=256)
def rows_spec(tall: Panel, small: DType, output: Panel, units: bool) -> SkinnyRowsSpec:
    rows = _tile_rows([tall], _row_bytes(tall, output), _HELD_WORDS)
    while True:
        cut = _rows_by_warps if units else _rows_by_threads
        spec, factor_bytes = cut(tall, small, output, rows)
        if _shared(spec, spec.tall, spec.output) + factor_bytes <= _SHARED_BYTES:
            return spec
        assert rows > _FEWEST_ROWS, "the route refuses what does not fit"
        rows //= 2


def _rows_by_threads(
    tall: Panel, small: DType, output: Panel, rows: int
) -> tuple[SkinnyRowsSpec, int]:
    k, n, words = tall.width, output.width, _sum_words(output.dtype)
    group, depth = _in_a_word(tall.dtype, output.dtype), 4 if output.dtype.itemsize == 1 else 1
    if k * n >= _PAIRED_REUSE * (k + n):
        group = max(group, 2)  # which halves the loads of the small matrix
    unit = _row_unit(tall)
    tall = tall._replace(share=k if unit * tall.dtype.itemsize < 4 else min(max(unit, depth), k))
    parts = min(THREADS * group // rows, ceiling_divide(n, _FEWEST_COLUMNS))
    parts = max(parts, ceiling_divide(group * n * words, _ROWS_SUM_WORDS))
    output = output._replace(share=_share(output, _round_up(parts)))
    parts = ceiling_divide(n, output.share)
    seats = _seats(parts, rows // group)
    resident = _resident(_held([tall], rows) + group * output.share * words)
    row_words = words * output.share
    if output.share > 2:
        row_words += -row_words % 4
    factor_bytes = parts * ceiling_divide(k, depth) * row_words * 4
    return SkinnyRowsSpec(tall, small, output, rows, group, seats, resident), factor_bytes


def _rows_by_warps(
    tall: Panel, small: DType, output: Panel, rows: int
) -> tuple[SkinnyRowsSpec, int]:
    tall = tall._replace(share=2 * _in_a_word(tall.dtype))
    output = output._replace(share=min(2 * _round_up(ceiling_divide(output.width, 8)), 8))
    parts = ceiling_divide(output.width, 4 * output.share)
    seats, resident = _seats(parts, 2 * rows), _resident(_held([tall], rows) + 2 * output.share)
    factor_bytes = parts * ceiling_divide(tall.width, 4 * tall.share) * output.share * 128
    return SkinnyRowsSpec(tall, small, output, rows, 2, seats, resident, True), factor_bytes


@lru_cache(maxsize=256)
def inner_spec(x: Panel, y: Panel, result: DType, symmetry: str, units: bool) -> SkinnyInnerSpec:
    symmetric = bool(symmetry)
    if units:
        x, y = _warp_shares(x, y, symmetric)
        group, sum_words = 2 * _in_a_word(x.dtype), 2 * x.share * y.share
    else:
        x, y = _thread_shares(x, y, result, symmetric)
        group = _in_a_word(x.dtype, y.dtype, result)
        sum_words = _sums(x, y, symmetric) * _sum_words(result)
    read = [x] if symmetric else [x, y]
    rows = _tile_rows(read, _row_bytes(*read), min(_HELD_WORDS, _MOST_WORDS - sum_words))
    span = 8 if units else 1  # the lanes that share a group
    flags = (units, symmetric, symmetry == "hermitian")
    while True:
        seats = _seats(_parts(x, y, symmetric, span), span * rows // group)
        resident = _resident(_held(read, rows) + sum_words)
        spec = SkinnyInnerSpec(x, y, result, rows, group, seats, resident, *flags)
        if _shared(spec, *read) <= _SHARED_BYTES:
            return spec
        rows //= 2


def _thread_shares(x: Panel, y: Panel, result: DType, symmetric: bool) -> tuple[Panel, Panel]:
    """The size of a part that takes the fewest instructions."""

    def cost(pair: tuple[Panel, Panel]) -> float:
        parts = _parts(*pair, symmetric)
        each = _sums(*pair, symmetric) * _multiply_cost(result) + sum(map(_load_cost, pair))
        # Idle threads cost no instructions, but leave fewer to hide the waits.
        return each * (parts + _round_up(parts) / 4)

    most = (_SYMMETRIC_SUM_WORDS if symmetric else _INNER_SUM_WORDS) // _sum_words(result)
    lefts, rights = _with_shares(x), _with_shares(y)
    pairs = [
        (left, right)
        for left in lefts
        for right in ([left] if symmetric else rights)
        if left.share * right.share <= most and _parts(left, right, symmetric) <= THREADS
    ]
    return min(pairs, key=cost)


def _warp_shares(x: Panel, y: Panel, symmetric: bool) -> tuple[Panel, Panel]:
    """Parts of up to 32 by 32, of which each lane gives an eighth of either side."""
    x = x._replace(share=2 if x.width <= 16 else 4)
    y = x if symmetric else y._replace(share=min(_round_up(ceiling_divide(y.width, 8)), 4))
    return x, y


def _parts(x: Panel, y: Panel, symmetric: bool, span: int = 1) -> int:
    down, across = (ceiling_divide(side.width, span * side.share) for side in (x, y))
    return down * (down + 1) // 2 if symmetric else down * across


def _sums(x: Panel, y: Panel, symmetric: bool) -> int:
    """That a thread works out."""
    return x.share * (x.share + 1) // 2 if symmetric and x.share == x.width else x.share * y.share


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


def _seats(parts: int, useful: int) -> int:
    return min(THREADS // _round_up(parts), useful)


def _round_up(count: int) -> int:
    """To a power of two."""
    return 1 << (count - 1).bit_length()


def _row_bytes(*panels: Panel) -> int:
    return sum(panel.pitch * panel.dtype.itemsize for panel in panels)


def _tile_rows(read: list[Panel], row_bytes: int, most_held: int) -> int:
    rows = _MOST_ROWS
    while rows > _FEWEST_ROWS and (rows * row_bytes > _TILE_BYTES or _held(read, rows) > most_held):
        rows //= 2
    return rows


def _held(panels: list[Panel], rows: int) -> int:
    """The words of the next tile that a thread holds."""
    return sum(
        ceiling_divide(rows * panel.pitch, panel.piece * THREADS)
        * (6 if panel.shifted else max(panel.piece * panel.dtype.itemsize // 4, 1))
        for panel in panels
    )


def _shared(spec: SkinnyRowsSpec | SkinnyInnerSpec, *panels: Panel) -> int:
    """A bound on the sum of their Panel::BYTES, each aligned."""
    rows, group, total = spec.rows, spec.group, 0
    for panel in panels:
        size, reach = panel.dtype.itemsize, ceiling_divide(panel.width, panel.share) * panel.share
        if panel.form == "COLUMNS":
            gap = 32 if spec.units else max(spec.seats * group * size, 16) % 128
            total += reach * rows * size + reach // panel.share * gap
        else:
            span = group * panel.pitch * size
            total += rows // group * (span + 16 * (span % 32 == 0)) + panel.share * size + 16
    return total


def _resident(words: int) -> int:
    registers = 8 * ceiling_divide(words + _OTHER_WORDS, 8)
    return min(max(_REGISTERS // THREADS // registers, 2), 4)
