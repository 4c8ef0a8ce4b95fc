"""FP8 on matrix units, with the library applying the scales and, where it can, the epilogue."""

from itertools import product
from typing import Any

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.epilogue import activate, finisher, fused, why_not_fused
from gpuarray._gemm.packing import padded
from gpuarray._gemm.pipeline import ALGORITHMS, Algorithm, BlasCalls
from gpuarray._gemm.problem import Operand
from gpuarray._gemm.terms import Request, Terms
from gpuarray._quant.formats import Coding
from gpuarray._quant.pairing import Pairing, why_not_codes
from gpuarray._quant.staging import Staged, stage
from gpuarray._quant.storage import Stored
from gpuarray._runtime.backend import Scaling
from gpuarray._runtime.capabilities import Capabilities, Feature, Shortcut
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32, INT8

# The library's kernel for row scales has one large tile and does not split k.
_ROW_TILE = 128
_LONG = 8192


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    if reason := why_not_codes(pairing, capabilities):
        return reason
    assert pairing.codings is not None
    problem, codes = pairing.problem, pairing.codings[0].codes
    if codes == INT8:
        return "BLAS has no scales for int8"
    scaling = _common_scaling(*pairing.codings)
    needs: Feature | Shortcut = "fp8" if scaling[0] == "tensor" else "fp8_blocks"
    slower = None
    if scaling[0] == "row":
        if "row_scales" not in capabilities.shortcuts or pairing.batch:
            return "this BLAS has no row scales" + " for stacks" * bool(pairing.batch)
        needs, slower = "row_scales", _why_row_scales_are_slower(pairing, capabilities)

    blocks = needs == "fp8_blocks"
    m = padded(pairing.left.rows, capabilities.fp8_rows if blocks else 1)
    n = padded(problem.n, capabilities.fp8_rows)
    size = problem.result.itemsize
    in_place = (m, n) == (pairing.left.rows, problem.n) and size <= 4 and n * size % 16 == 0
    if problem.request.epilogue is not None:
        unfit = why_not_fused(problem._replace(batch=pairing.batch), codes, capabilities)
        in_place = in_place and not unfit and not (blocks and pairing.batch)
        needs = "options" if in_place else needs

    def bind(context: Context, algorithm: Algorithm) -> Launcher:
        return _bind(context, pairing, scaling, (m, n), in_place, algorithm)

    return Choice(pairing.compute, bind, ALGORITHMS, needs, slower=slower)


def _common_scaling(left: Coding, right: Coding) -> tuple[Scaling, Scaling]:
    """The library wants both of one kind, and at most one in tiles. Coarser scales are repeated."""
    if "tile" in (left.scaling, right.scaling):
        return ("block", "tile") if right.scaling == "tile" else ("tile", "block")
    finest = max(left.scaling, right.scaling, key=("tensor", "row", "block").index)
    return finest, finest


def _why_row_scales_are_slower(pairing: Pairing, capabilities: Capabilities) -> str | None:
    fewer, more = sorted(side.rows for side in pairing.sides)
    tiles = ceiling_divide(fewer, _ROW_TILE) * ceiling_divide(more, _ROW_TILE)
    # Half of the device still reads at full speed, if each full tile has weights of its own.
    starved = 2 * fewer <= _ROW_TILE or 4 * more <= _ROW_TILE * capabilities.multiprocessors
    if 2 * tiles <= capabilities.multiprocessors and starved and pairing.problem.k >= _LONG:
        return "the library's kernel for row scales would leave half of the device idle"
    return None


def _bind(
    context: Context,
    pairing: Pairing,
    scaling: tuple[Scaling, Scaling],
    rows: tuple[int, int],
    in_place: bool,
    algorithm: Algorithm,
) -> Launcher:
    """BLAS writes the result if `in_place`, or else a float32 array of the size in `rows`."""
    problem, device = pairing.problem, context.capabilities
    blocks = scaling[0] not in ("tensor", "row")
    left = stage(context, pairing.left, device.fp8_rows if blocks else 1, scaling[0])
    right = stage(context, pairing.right, device.fp8_rows, scaling[1])
    a_codes, b_codes = left.codes(rows[0]), right.codes(rows[1]).transposed
    epilogue, fast_accum = problem.request.epilogue, problem.request.fast_accum
    request = Request(epilogue if in_place else None, fast_accum and not blocks)
    options, activation = fused(problem._replace(request=request), a_codes, b_codes, device)
    options = options._replace(scaling=scaling[::-1], algorithm=algorithm.place)
    written = problem.result if in_place else FLOAT32
    sums = Operand.dense(written, (*pairing.batch, *rows))

    # A call has no stride for the scales of a stack.
    one_by_one = blocks and bool(pairing.batch)
    if one_by_one:
        a_codes, b_codes = a_codes.first_matrix, b_codes.first_matrix
    batch = () if one_by_one else pairing.batch
    calls = BlasCalls(context, a_codes, b_codes, batch, written, options)
    finish = finisher(epilogue, FLOAT32, problem.result)
    strides = pairing.result_strides(tuple(sums.byte_strides))

    def run(a: Any, b: Any, result: ndarray, terms: Terms | None) -> None:
        x, y = left.get(a), right.get(b)
        target = result if in_place else new_array(context, sums.shape, FLOAT32)
        if one_by_one:
            for place, index in enumerate(product(*map(range, pairing.batch))):
                (p, p_scales), (q, q_scales) = _matrix(left, x, index), _matrix(right, y, index)
                output = target._view((), (), place * rows[0] * rows[1] * written.itemsize)
                calls.run(p, q, output, q_scales, p_scales)
        else:
            calls.run(x.codes, y.codes, target, y.scales, x.scales, terms if in_place else None)
        if not in_place:
            finish(result, target._view(problem.shape, strides), (), terms)
        elif activation:
            activate(result, activation)

    return Launcher(calls.name + " for each matrix" * one_by_one, run)


def _matrix(staged: Staged, stored: Stored, index: tuple[int, ...]) -> tuple[ndarray, ndarray]:
    """Where the codes and the scales of one matrix start."""
    place = 0
    for position, size in zip(index, staged.batch, strict=True):
        place = place * size + position % size
    codes = stored.codes._view((), (), place * staged.geometry.matrix_bytes)
    return codes, stored.scales._view((), (), place * staged.geometry.scale_strides[0])
