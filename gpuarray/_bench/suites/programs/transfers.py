"""Copies between ordinary host arrays and the device, as work to be timed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuarray._bench.libraries.base import Array, Library
from gpuarray._bench.measuring.accuracy import WrongResultError
from gpuarray._bench.measuring.data import HostData, require_host_memory
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.trials import Entrant, Trial
from gpuarray._bench.reports.markdown import mebibytes


@dataclass(frozen=True)
class Transfer:
    """Of this many float32 values, from an ordinary host array or to a new one."""

    size: int
    up: bool

    @property
    def label(self) -> Label:
        nbytes = 4 * self.size
        return Label("up" if self.up else "down", mebibytes(nbytes), "float32", nbytes=nbytes)

    def refusal(self, peer: Library) -> str | None:
        return None

    def prepare(self, data: HostData, libraries: Sequence[Library]) -> Entrant:
        require_host_memory(4 * self.size, host_libraries=1)
        (host,) = data.sources([(self.size,)], "float32")

        def trial(library: Library) -> Trial:
            def check(answer: Array) -> float:
                if not np.array_equal(library.download(answer) if self.up else answer, host):
                    raise WrongResultError("what came down is not what went up")
                return 0

            if self.up:
                return Trial(lambda copy: partial(library.upload, host), check, operand_bytes=0)
            array = library.upload(host)
            return Trial(lambda copy: partial(library.download, array), check, operand_bytes=0)

        return trial
