"""Piped input."""

import os
import stat
import sys
import threading

from synapse.cli.output import say
from synapse.errors import BadInput
from synapse.files import MB, decode
from synapse.session.problem import PROBLEM_LIMIT

PATIENCE = 5
"""Seconds to wait for a pipe that was not asked for: some callers leave one open and never write to it."""


def read_stdin(asked: bool) -> str | None:
    mode = os.fstat(0).st_mode if sys.stdin else 0
    if not asked and not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)):
        return None
    data, begun = bytearray(), threading.Event()

    def read() -> None:
        while len(data) <= PROBLEM_LIMIT and (chunk := os.read(0, 65536)):
            data.extend(chunk)
            begun.set()
        begun.set()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    if not begun.wait(None if asked else 0.1 if stat.S_ISSOCK(mode) else PATIENCE):
        if not stat.S_ISSOCK(mode):
            say(f"Nothing came through the pipe in {PATIENCE} s, so it is not attached. To wait for it, pass: --file -")
        return None
    reader.join()
    if len(data) > PROBLEM_LIMIT:
        raise BadInput(f"the piped input is over the limit of {PROBLEM_LIMIT / MB:g} MB. Shorten it or split it.")
    return decode(bytes(data), "the piped input")
