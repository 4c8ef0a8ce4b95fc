"""A few dense rows times 4-bit weights, decoded as they are read: any type, layout and device."""

from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import launch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.packing import loads_whole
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
    if pairing.unsuited:
        return pairing.unsuited
    roles = roles_in(pairing)
    weights, x, geometry = roles.weights, roles.x, roles.weights.held
    assert geometry is not None
    if x.rows > _MOST_ROWS:
        return f"it takes up to {_MOST_ROWS} rows"

    def bind(context: Context, variant: None) -> Launcher:
        stack = Operand.dense(geometry.coding.codes, (*weights.layout.shape[:-2], 1, 1))
        steps = zip(stack.strides, x.layout.byte_strides, strict=True)
        axes = merged(map(Axis, pairing.batch, steps), 2)
        at_once = 1 if x.rows == 1 else 4
        spec = DecodeSpec(
            geometry.coding.code,
            weights.layout.dtype,
            x.layout.dtype,
            roles.written,
            len(axes),
            at_once,
            weights.flipped,
            loads_whole(x.layout, -1),
        )
        kernel = context.kernel(spec)
        matrix, weight_row, x_row = roles.output_strides
        words = (
            *geometry.grid,
            *(geometry.rows, geometry.columns, x.rows, roles.batches),
            *(geometry.matrix_bytes, geometry.pitch),
            *x.layout.byte_strides[-2:],
            *(matrix, x_row, weight_row),
            *space_words(axes),
        )
        bands = ceiling_divide(weights.rows, 64 if weights.flipped else 32)
        blocks = roles.batches * bands * ceiling_divide(x.rows, at_once)

        def multiply(quantized: Any, values: ndarray, output: ndarray) -> None:
            _, codes, scales, _ = quantized._stored
            launch(kernel, blocks, output, (codes, values, output, scales, *words))

        return launcher("decoding kernel", pairing, roles, multiply)

    slower = f"there are over {_FEW_ROWS} rows" if roles.rows_for_each_matrix > _FEW_ROWS else None
    return Choice(NAMES[arithmetic_type(pairing.problem.result)], bind, slower=slower)
