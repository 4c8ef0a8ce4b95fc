"""The command line: `python -m gpuarray info`, `bench` and `tune`."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from gpuarray import DeviceError, _bench, default_device, show_config
from gpuarray._bench import tune_command


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line. Our messages show the right form; these of argparse's need the usage."""
        if message.startswith(("unrecognized", "the following")) or "expected one" in message:
            message += "; " + " ".join(self.format_usage().split())
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="gpuarray", description="NumPy-like GPU arrays.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{info,bench,tune}")
    commands.add_parser("info", help="show devices, library versions and hardware support")
    _bench.add_arguments(commands.add_parser("bench", help="time products beside other libraries"))
    tune_command.add_arguments(
        commands.add_parser("tune", help="find and store the fastest way to do given products")
    )
    options, unknown = parser.parse_known_args(arguments)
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
    return tune_command.run(options) if options.command == "tune" else _bench.run(options)


if __name__ == "__main__":
    sys.exit(main())
