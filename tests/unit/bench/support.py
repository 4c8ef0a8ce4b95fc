"""Running the benchmark in the test's own process, and reading what it prints."""

import argparse
from types import SimpleNamespace

from gpuarray._bench import add_arguments
from gpuarray._bench.measuring import trials
from gpuarray._bench.settings import read_settings

CPU = SimpleNamespace(kind="cpu", index=0)
GPU = SimpleNamespace(kind="cuda", index=0)


def parse(line):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return parser.parse_args(line.split())


def settings_of(line, on_host=False):
    return read_settings(parse(line), on_host=on_host)


class Report:
    """A run's exit status and output, with the tables' rows as dictionaries."""

    def __init__(self, status, text, errors=""):
        self.status, self.text, self.errors, self.rows = status, text, errors, []
        for block in text.split("\n\n"):
            if block.startswith("|"):
                head, _rule, *body = (
                    [cell.strip() for cell in line.strip("|").split("|")]
                    for line in block.splitlines()
                )
                self.rows += [dict(zip(head, row, strict=True)) for row in body]

    def footnote(self, cell):
        mark = cell[cell.index("[") :]
        return next(line for line in self.text.splitlines() if line.startswith(f"- {mark}"))


def is_time(cell):
    return cell.endswith((" us", " ms", " s"))


def replace_products(monkeypatch, library, product):
    monkeypatch.setattr(library, "bind_product", lambda self, a, b, mode: lambda: product(a, b))


def raiser(error):
    def fail(*arguments):
        raise error

    return fail


def set_times(monkeypatch, seconds_of):
    """Have each sample of a library be `seconds_of(library)`, in place of timing its call."""
    monkeypatch.setattr(trials, "batch_timer", lambda call, library, _: lambda: seconds_of(library))
