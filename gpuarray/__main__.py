"""The command line: `python -m gpuarray info`, `bench` and `tune`."""

import argparse
import difflib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from gpuarray import DeviceError, _bench, default_device, show_config
from gpuarray._bench import tune_command


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line. Our messages show the right form; these of argparse's need it added."""
        if message.startswith(("unrecognized", "the following")):
            message += "; " + self._usage_line()
        elif message.endswith("expected one argument"):
            message += ", as in " + self._forms()[message.split()[1].removesuffix(":")]
        self.exit(2, f"{self.prog}: {message}\n")

    def refuse_unknown_options(self, words: Sequence[str]) -> None:
        """Before parsing, which would take such an option's value for a suite, and blame that."""
        forms = self._forms()
        for name in (word.partition("=")[0] for word in words if word.startswith("--")):
            if any(known.startswith(name) for known in forms):
                continue
            if close := difflib.get_close_matches(name, forms, n=1, cutoff=0.7):
                self.error(f"unknown option {name!r}; did you mean {forms[close[0]]}?")
            self.error(f"unknown option {name!r}; {self._usage_line()}")

    def _usage_line(self) -> str:
        return " ".join(self.format_usage().split())

    def _forms(self) -> dict[str, str]:
        """How each option is written, with its value."""
        return {
            name: f"{name} {action.metavar or ''}".strip()
            for action in self._actions
            for name in action.option_strings
        }


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="gpuarray", description="NumPy-like GPU arrays.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{info,bench,tune}")
    commands.add_parser("info", help="show devices, library versions and hardware support")
    _bench.add_arguments(commands.add_parser("bench", help="time products beside other libraries"))
    tune_command.add_arguments(
        commands.add_parser("tune", help="find and store the fastest way to do given products")
    )
    words = sys.argv[1:] if arguments is None else arguments
    if words and words[0] in commands.choices:
        commands.choices[words[0]].refuse_unknown_options(words[1:])
    options, unknown = parser.parse_known_args(words)
    command = commands.choices[options.command]
    if unknown:
        command.error(f"unrecognized arguments: {' '.join(unknown)}")
    if options.command == "tune" and (conflict := tune_command.conflict(options)):
        command.error(conflict)
    if options.command == "info":
        show_config()
        return 0
    try:
        default_device()
    except (DeviceError, ValueError) as error:
        print(f"gpuarray: {error}", file=sys.stderr)
        return 1
    try:
        return tune_command.run(options) if options.command == "tune" else _bench.run(options)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


if __name__ == "__main__":
    sys.exit(main())
