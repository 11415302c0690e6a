"""Piped input."""

import os
import stat
import sys
import threading

from synapse.api import PROBLEM_LIMIT
from synapse.cli.output import say
from synapse.errors import BadInput
from synapse.files import MB, as_text

NOTICE = 2
"""Seconds of silence before the person is told what the wait is for."""
PATIENCE = 30
"""Seconds to wait for a pipe that was not asked for: some callers leave one open and never write to it."""


def read_stdin(asked: bool) -> str | None:
    """None if there is no pipe, and "" if it is empty or stays silent."""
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
    if not asked and stat.S_ISSOCK(mode) and not begun.wait(0.1):
        return None  # programs written for Node give every command a socket, whether or not they write to it
    if not asked and not begun.wait(NOTICE):
        say(f"Waiting up to {PATIENCE} s for the pipe. If nothing is meant to come, add: < {os.devnull}")
        if not begun.wait(PATIENCE - NOTICE):
            say("Nothing came through the pipe. To wait for as long as it takes, pass: --file -")
            return ""
    reader.join()
    if len(data) > PROBLEM_LIMIT:
        raise BadInput(f"the piped input is over the limit of {PROBLEM_LIMIT / MB:g} MB. Shorten it or split it.")
    return as_text(bytes(data)).replace("\r\n", "\n")
