"""Rewrites the table of NumPy's functions in docs/api.md from what the package defines."""

import importlib
import re
from pathlib import Path

import numpy as np

import gpuarray as ga
from gpuarray._routines import numpy_rest

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
# Each family, and the modules of gpuarray._routines whose public names belong to it.
FAMILIES = {
    "Creation": "creation ranges exchange",
    "Copies and views": "copying shapes",
    "Joining, splitting, triangles, grids": "arranging",
    "Ufuncs": "ufuncs",
    "Other elementwise functions": "elementwise",
    "Reductions and scans": "reductions",
    "Indexing": "indexing",
    "Sorting, searching, quantiles": "sorting",
    "Histograms and covariance": "statistics",
    "Differences, interpolation and the like": "numerics",
    "Products": "products contractions",
    "Types and shapes": "kinds",
    "Files": "numpy_files",
}
NAMESPACES = ("linalg", "fft", "random", "lib.stride_tricks")


def native_names() -> dict[str, list[str]]:
    families = {}
    for family, modules in FAMILIES.items():
        names = []
        for module in modules.split():
            names += importlib.import_module(f"gpuarray._routines.{module}").__all__
        families[family] = names
    for namespace in NAMESPACES:
        families[f"`{namespace}`"] = importlib.import_module(f"gpuarray.{namespace}").__all__
    return families


def native_functions() -> set[str]:
    """The functions of NumPy's top level for which gpuarray has code of its own."""
    return {
        name
        for name in ga.__all__
        if name in np.__all__
        and callable(theirs := getattr(np, name))
        and not isinstance(theirs, type)
        and getattr(ga, name) is not theirs
    }


def with_table(page: str) -> str:
    rows = {
        **native_names(),
        "Read by NumPy, then uploaded": numpy_rest.READERS,
        "Downloaded, then written by NumPy": numpy_rest.WRITERS,
        "NumPy's own, as they take no arrays": numpy_rest.UNCHANGED,
    }
    lines = ["| Family | Names |", "|---|---|"]
    for family, names in rows.items():
        lines.append(f"| {family} | {', '.join(f'`{name}`' for name in sorted(names))} |")
    return re.sub(r"\| Family \| Names \|\n(\|.*\n)*", lambda _: "\n".join(lines) + "\n", page)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text()))
