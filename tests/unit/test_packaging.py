"""Distributions take every file of the package. `make check-installs` tries them for real."""

import tomllib
from pathlib import Path

from setuptools import find_packages
from setuptools.command.egg_info import FileList

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FILES = {
    path
    for path in (ROOT / "gpuarray").rglob("[!.]*")
    if path.is_file() and path.suffix != ".so" and path.parent.name != "__pycache__"
}


def installed():
    packages = find_packages(str(ROOT), include=SETTINGS["packages"]["find"]["include"])
    patterns = ["*.py", *SETTINGS["package-data"]["*"]]
    folders = [ROOT.joinpath(*package.split(".")) for package in packages]
    return {path for folder in folders for pattern in patterns for path in folder.glob(pattern)}


def test_a_wheel_has_every_file_but_the_extensions_sources():
    assert installed() == {path for path in FILES if path.suffix not in (".pyx", ".pxd")}
    assert {"py.typed", "map.cuh", "prelude.cuh", "array.pyi"} <= {path.name for path in FILES}


def test_an_sdist_has_those_too(monkeypatch):
    monkeypatch.chdir(ROOT)
    listed = FileList()
    for line in Path("MANIFEST.in").read_text().splitlines():
        listed.process_template_line(line)
    assert FILES - installed() - {ROOT / name for name in listed.files} == set()
