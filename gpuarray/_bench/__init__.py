"""The benchmark, `python -m gpuarray bench`, and `tune_command`. They time only the public API.

`options` and `settings` say what to do, and `command` does it: each of the `suites` gives its work
to a `Run`, which has the `libraries` do it in turns (`measuring`) and keeps the results for the
`reports`.
"""

from gpuarray._bench.command import run
from gpuarray._bench.options import add_arguments

__all__ = ["add_arguments", "run"]
