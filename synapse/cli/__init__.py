"""The command line: parses arguments, calls the API and prints. Heavy imports wait until a command runs."""

import io
import sys

from synapse.cli.app import app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    app(prog_name="synapse")
