"""The benchmark: `python -m gpuarray bench`. It times only the public API.

`suites` lists `cases`; `measure` checks each on all the `libraries` and has them take turns,
which gives `results`; `report` prints those.

The `quantized` and `llama` suites share `operands` between many `works`, and `trials` has any set
of those take turns. The `science` suite times `formulas`: those of the `families`, then a `sweep`
of random ones. The `programs` suite runs the `examples` (`example_runs`, `first_runs`) and some
`snippets` (`snippet_runs`). `tune_command` is `python -m gpuarray tune`.
"""

from gpuarray._bench.command import run
from gpuarray._bench.options import add_arguments

__all__ = ["add_arguments", "run"]
