"""A progress bar on standard error."""

import sys
import time

_WIDTH = 30


class Bar:
    """Where standard error is no terminal, it is drawn only at each tenth of the way."""

    def __init__(self) -> None:
        self._start, self._shown = time.monotonic(), -1
        self._step = 1 if sys.stderr.isatty() else 10

    def show(self, fraction: float) -> None:
        percent = int(100 * fraction)
        if percent // self._step == self._shown:
            return
        self._shown, elapsed = percent // self._step, time.monotonic() - self._start
        left = f", {elapsed / fraction - elapsed:.0f} s left" if 0 < percent < 100 else ""
        bar = "#" * int(_WIDTH * fraction)
        line = f"matmul_out_of_core [{bar:<{_WIDTH}}] {percent:3}%  {elapsed:.1f} s{left}"
        print(f"\r{line:<79}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        print(file=sys.stderr, flush=True)
