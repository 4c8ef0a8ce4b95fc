"""How the threads and blocks of a reduction share its work."""

from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.capabilities import Capabilities

_BLOCKS_PER_MULTIPROCESSOR = 4  # all resident at once, with enough loads in flight to fill the bus
_FEWEST_TURNS = 4  # that a thread should take before splitting further repays joining the splits
_MOST_TURNS = 128  # since rounding error grows with the length of a running total
_WHOLE_ROW = 128  # outputs across that one block takes, since parts of a short row share sectors
_LANE_TURNS = 4  # that a thread should take to repay joining its state to the others


class Geometry(NamedTuple):
    lanes: int  # threads that share an output
    splits: int
    chunk: int  # packs in each


def shared_geometry(
    capabilities: Capabilities, outputs: int, length: int, across: bool, unroll: int
) -> Geometry:
    """`outputs` and `length` count packs."""
    resident = capabilities.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
    lanes = min(power_of_two_below(length // unroll), THREADS)
    if across:
        # A warp's worth of neighbouring outputs comes first, so that loads coalesce.
        seats = power_of_two_above(outputs) if outputs <= _WHOLE_ROW else capabilities.warp_size
        lanes = min(lanes, THREADS // seats)
    # With outputs enough to fill the device, fewer lanes leave less to join.
    while (
        lanes > (1 if across else 8)
        and length < lanes * unroll * _LANE_TURNS
        and outputs * lanes >= 8 * resident * THREADS
    ):
        lanes //= 2
    tiles = ceiling_divide(outputs, THREADS // lanes)
    turns = length // (lanes * unroll)
    # Empty seats load nothing, so more blocks make up for them.
    filling = resident * (THREADS // lanes) // outputs if across else resident // tiles
    splits = max(min(filling, turns // _FEWEST_TURNS), ceiling_divide(turns, _MOST_TURNS), 1)
    if splits == 1:
        return Geometry(lanes, 1, length)
    chunk = ceiling_divide(length, splits * lanes * unroll) * lanes * unroll
    return Geometry(lanes, ceiling_divide(length, chunk), chunk)


def power_of_two_below(limit: int) -> int:
    """The largest that is at most `limit`, or 1."""
    return 1 << max(limit.bit_length() - 1, 0)


def power_of_two_above(least: int) -> int:
    return power_of_two_below(2 * least - 1)
