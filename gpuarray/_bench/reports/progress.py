"""Which case is being measured, on standard error."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_CLEAR_LINE = "\r\x1b[K"
_LOGGED_EVERY = 10  # seconds
_BAR_WIDTH = 20


class Progress:
    """A terminal has one line, which is wiped before the case's row is printed. A log gets a line
    now and then. Nothing is drawn while a case is timed.
    """

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._logged = time.monotonic()
        self.begin("", 0)

    def begin(self, suite: str, cases: int) -> None:
        self._suite, self._done, self._cases = suite, 0, cases

    @contextmanager
    def step(self, what: object) -> Iterator[None]:
        count = f"{self._done + 1}/{self._cases}"
        if self._on_terminal:
            bar = "#" * (_BAR_WIDTH * self._done // self._cases)
            line = f"{self._suite} [{bar:<{_BAR_WIDTH}}] {count} {what}"
            _write(_CLEAR_LINE + line[: _columns() - 1])  # a line that wraps could not be wiped
        elif time.monotonic() - self._logged >= _LOGGED_EVERY:
            self._logged = time.monotonic()
            _write(f"{self._suite} {count}: {what}\n")
        try:
            yield
        finally:
            self._done += 1
            if self._on_terminal:
                _write(_CLEAR_LINE)


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:
        return 80


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
