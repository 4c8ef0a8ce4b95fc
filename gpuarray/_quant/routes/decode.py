"""A few dense rows times 4-bit weights, decoded as they are read: any type, layout and device."""

from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import launch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.packing import batch_axes, loads_whole
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.quantized_specs import DecodeSpec
from gpuarray._quant.pairing import Pairing
from gpuarray._quant.routes.few_rows import launcher, roles_in
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import NAMES, arithmetic_type

_FEW_ROWS = 16
_MOST_ROWS = 256


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    if pairing.codings:
        return "neither operand is 4-bit"
    if isinstance(roles := pairing.unsuited or roles_in(pairing), str):
        return roles
    weights, x, geometry = roles.weights, roles.x, roles.weights.held
    assert geometry is not None
    if x.rows > _MOST_ROWS:
        return f"it takes up to {_MOST_ROWS} rows"

    def bind(context: Context, variant: None) -> Launcher:
        copies = len(batch_axes(x.layout)) > 1
        layout = Operand.dense(x.layout.dtype, x.layout.shape) if copies else x.layout
        at_once = 1 if x.rows == 1 else 4
        spec = DecodeSpec(
            geometry.coding.code,
            weights.layout.dtype,
            layout.dtype,
            roles.written,
            at_once,
            weights.flipped,
            loads_whole(layout, -1),
        )
        kernel, stacked = context.kernel(spec), geometry.batches > 1
        matrix, weight_row, x_row = roles.output_strides
        words = (
            *(geometry.grid[0] * stacked, *geometry.grid[1:]),
            *(geometry.rows, geometry.columns, x.rows, roles.batches),
            *(geometry.matrix_bytes * stacked, geometry.pitch),
            *(*batch_axes(layout)[0].strides, *layout.byte_strides[-2:]),
            *(matrix, x_row, weight_row),
        )
        bands = ceiling_divide(weights.rows, 64 if weights.flipped else 32)
        blocks = roles.batches * bands * ceiling_divide(x.rows, at_once)

        def multiply(quantized: Any, values: ndarray, output: ndarray) -> None:
            _, codes, scales, _ = quantized._stored
            values = x.layout.view(values).copy() if copies else values
            launch(kernel, blocks, output, (codes, values, output, scales, *words))

        return launcher("decoding kernel", pairing, roles, multiply)

    slower = f"there are over {_FEW_ROWS} rows" if roles.rows_for_each_matrix > _FEW_ROWS else None
    return Choice(NAMES[arithmetic_type(pairing.problem.result)], bind, slower=slower)
