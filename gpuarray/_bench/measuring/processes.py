"""Running a program in a new process, for the times that include a library's start."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

_TIMEOUT_SECONDS = 600


def reply_of(program: str, text: str, environment: Mapping[str, str] | None = None) -> Any:
    """Give it `text` as its input, and return the JSON on its last line, or raise its error."""
    process = subprocess.run(
        [sys.executable, "-P", "-c", program],
        input=text,
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )
    if process.returncode != 0:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"the process ended with status {process.returncode}: {last_line}")
    return json.loads(process.stdout.splitlines()[-1])
