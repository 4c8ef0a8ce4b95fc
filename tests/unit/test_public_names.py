"""What has been public stays so, with the same signature, and nothing joins it unnoticed."""

import pkgutil
import runpy
from pathlib import Path

import gpuarray as ga

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "public_names.py"))


def test_the_names_and_signatures_are_those_listed():
    listed, found = set(TOOL["LISTING"].read_text().splitlines()), set(TOOL["listing"]())
    assert sorted(listed - found) == [], "these are gone or changed, which breaks programs"
    assert sorted(found - listed) == [], "if these are to be public, run tools/public_names.py"


def test_every_public_module_is_listed():
    names = [module.name for module in pkgutil.walk_packages(ga.__path__, "gpuarray.")]
    public = {name.removeprefix("gpuarray.") for name in names if "._" not in name}
    assert public == set(TOOL["NAMESPACES"])
