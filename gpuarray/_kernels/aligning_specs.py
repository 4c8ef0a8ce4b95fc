"""The kernel that moves matrices to and from rows that start on 16-byte boundaries."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe


class RealignSpec(NamedTuple):
    """Copy the contiguous rows of one or two stacks of matrices, from and to any even addresses.

    Words: addresses of the two sources and of the target; the blocks for the first copy and for
    both; then each `Copy` of source/realign.cuh.
    """

    turns: int  # lines of the target that a thread writes

    def recipe(self) -> Recipe:
        return Recipe("realign", starts_early=True)
