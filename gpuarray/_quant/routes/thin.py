"""A few rows times quantized weights, on matrix units, at the speed at which the weights are read.

One launch decodes, multiplies and scales. It takes FP8 and int8 pairs, and 4-bit weights beside
16-bit rows of their own type.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import clear, launch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.packing import batch_axes, loads_whole, padded
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.quantized_specs import ThinSpec
from gpuarray._quant.pairing import Pairing, why_no_hardware
from gpuarray._quant.routes.few_rows import Roles, launcher, roles_in
from gpuarray._quant.routes.thin_tiles import PIECE_BYTES, Tile, tiles_for, why_slower
from gpuarray._quant.staging import stage
from gpuarray._quant.storage import Geometry
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import BFLOAT16, FLOAT16, NAMES, DType

_MOST_ROWS = 256
_LONGEST = 1 << 22  # the kernel counts the bytes of a warp's rows in 32 bits
_FEW_ROWS = 2  # 16-bit ones that are read as they lie; more would collide in the cache's banks


class _Rows(NamedTuple):
    """`get(x)` gives its values and its scales, or 0 for none."""

    get: Callable[[Any], tuple[ndarray, ndarray | int]]
    dtype: DType
    grid: tuple[int, ...]
    strides: tuple[int, int]  # for a matrix and a row
    load: int = 0  # as ThinSpec's x_load


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    if "warp_tiles" not in capabilities.shortcuts:
        return "our kernels cannot use this device's matrix units"
    if pairing.unsuited:
        return pairing.unsuited
    roles = roles_in(pairing)
    if not {roles.weights.batches, roles.x.batches} <= {1, roles.batches}:
        return "an operand is broadcast along only some batch axes"
    if reason := _why_not_these_operands(pairing, roles, capabilities):
        return reason
    if roles.x.rows > _MOST_ROWS or max(pairing.problem.k, roles.weights.rows) > _LONGEST:
        return f"it takes up to {_MOST_ROWS} rows, by weights of up to {_LONGEST:,} a side"
    tiles = tiles_for(pairing, roles, capabilities)
    if max(tile.blocks(roles) for tile in tiles) > capabilities.max_blocks:
        return "one launch cannot hold its blocks"

    def bind(context: Context, tile: Tile) -> Launcher:
        return launcher("thin kernel", pairing, roles, _multiplier(context, roles, tile))

    compute = pairing.compute or NAMES[roles.x.layout.dtype]
    return Choice(compute, bind, tiles, slower=why_slower(pairing, roles, capabilities))


def _why_not_these_operands(
    pairing: Pairing, roles: Roles, capabilities: Capabilities
) -> str | None:
    if pairing.has_outliers:
        return "it takes no outlier columns"
    if pairing.codings:
        return why_no_hardware(pairing, capabilities)
    if roles.weights.flipped:
        return "the 4-bit blocks do not run along k"
    dtype = roles.x.layout.dtype
    if dtype not in (FLOAT16, BFLOAT16) or dtype != roles.weights.layout.dtype:
        return "the operands are not of one 16-bit type"
    return None


def _multiplier(context: Context, roles: Roles, tile: Tile) -> Callable[[Any, Any, ndarray], None]:
    weights, x = roles.weights, roles.x
    geometry, _, get_weights = stage(context, weights)
    rows = _coded_rows(context, roles) if x.coding else _dense_rows(context, x.layout, tile)

    whole_steps = geometry.pitch % (tile.pieces * PIECE_BYTES) == 0
    spec = ThinSpec(
        geometry.coding.code,
        geometry.coding.codes,
        rows.dtype,
        roles.written,
        *tile,
        x_load=rows.load,
        whole=whole_steps and weights.rows % (16 * tile.weight_tiles) == 0,
        blockwise=bool(x.coding and (x.coding.block or geometry.coding.block)),
    )
    kernel, grid = context.kernel(spec), _grid(geometry)
    words = (
        *rows.grid,
        *(weights.rows, x.rows, roles.batches),
        *(geometry.matrix_bytes * (geometry.batches > 1), geometry.pitch),
        *rows.strides,
        *roles.output_strides,
    )
    blocks = tile.blocks(roles)

    def multiply(weights: Any, x: Any, output: ndarray) -> None:
        _, codes, scales, _ = get_weights(weights)
        values, x_scales = rows.get(x)
        launch(kernel, blocks, output, (codes, values, output, scales, *grid, x_scales, *words))

    return multiply


def _grid(geometry: Geometry) -> tuple[int, ...]:
    """A single matrix serves the whole batch."""
    return geometry.grid if geometry.batches > 1 else (0, *geometry.grid[1:])


def _coded_rows(context: Context, roles: Roles) -> _Rows:
    geometry, _, get = stage(context, roles.x)
    strides = (geometry.matrix_bytes * (geometry.batches > 1), geometry.pitch)
    return _Rows(lambda x: get(x)[1:3], geometry.coding.codes, _grid(geometry), strides)


def _dense_rows(context: Context, x: Operand, tile: Tile) -> _Rows:
    (*batch, rows, k), axes, no_grid = x.shape, batch_axes(x), (0,) * 5
    long_k = padded(k, 2 * PIECE_BYTES * tile.pieces)
    if rows <= _FEW_ROWS and k == long_k and len(axes) == 1 and loads_whole(x, -1):
        strides = (axes[0].strides[0], x.byte_strides[-2])
        return _Rows(lambda values: (values, 0), x.dtype, no_grid, strides, 16)

    # Otherwise they are put in the order in which a warp loads them. The room for rows is part
    # of the kernel's code, so it comes in few sizes.
    room = max(1 << (rows - 1).bit_length(), 8 * tile.x_tiles)
    source = x if k == long_k else Operand.dense(x.dtype, (*batch, rows, long_k))
    *steps, down, across = source.byte_strides
    steps += (128 * across, 8 * across, down, 32 * across, across)
    shape = (*batch, long_k // 128, 4, rows, 4, 8)
    target = Operand.dense(x.dtype, (*batch, long_k // 128, 4, room, 4, 8))
    target_steps = target.byte_strides

    def arrange(values: ndarray) -> tuple[ndarray, int]:
        if k != long_k:
            given, values = x.view(values), new_array(context, source.shape, x.dtype)
            clear(values)
            copy_into(values[..., :k], given)
        arranged = new_array(context, target.shape, x.dtype)
        copy_into(arranged._view(shape, target_steps), values._view(shape, steps))
        return arranged, 0

    matrix = 2 * room * long_k * (axes[0].size > 1)
    return _Rows(arrange, x.dtype, no_grid, (matrix, 64), 64 * room)
