"""The `file` seat: any agent or person reads the brief on disk and writes the reply file."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import read_text
from synapse.models.base import REPLY_LIMIT, Call, Harness, Reply

QUIET_WHOLE = 0.5
"""Seconds without a write before a reply that looks complete is taken."""
QUIET_OTHER = 4.0
"""The same for any other reply."""
STEP = 0.25


class File(Harness):
    tools = True

    async def ask(self, model: str, call: Call) -> Reply:
        path = call.reply_path
        if path is None:
            raise BadInput(f'the "file" model cannot answer the {call.stage} call. Name another model for it.')
        while (text := await settled(path, call.whole)) is None:
            await _change(path.parent)
        return Reply(text)


async def settled(path: Path, whole: Callable[[str], bool]) -> str | None:
    """The reply, as soon as its writer is done with it. None, at once, if there is no file or it is blank."""
    seen, since = None, 0.0
    while version := _version(path):
        if version != seen:
            seen, since = version, time.monotonic()
        # Our own clock counts too, as a file from another machine may be dated in the future.
        quiet = max(time.time() - version[0], time.monotonic() - since)
        try:
            text = read_text(path, REPLY_LIMIT)
        except BadInput:  # the last write may have stopped inside a character
            if quiet >= QUIET_OTHER and _left_alone(path, version):
                raise
        else:
            if not text.strip():
                return None
            if quiet >= (QUIET_WHOLE if whole(text) else QUIET_OTHER) and _left_alone(path, version):
                return text
        await asyncio.sleep(STEP)
    return None


async def _change(folder: Path) -> None:
    """Wait for a change in the folder, but no more than a second: one made just before the watch began is missed."""
    from watchfiles import awatch

    changes = awatch(folder, watch_filter=None, recursive=False, rust_timeout=1000, yield_on_timeout=True)
    async with aclosing(changes):
        await anext(changes)


def _version(path: Path) -> tuple[float, int] | None:
    """The time and size of the file, if it holds anything."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_mtime, status.st_size) if status.st_size else None


def _left_alone(path: Path, version: tuple[float, int]) -> bool:
    """Whether the file is still this version, and is not known to be open for writing."""
    if sys.platform == "linux":
        import fcntl

        # Linux refuses a read lease on a file that has a writer. A reader, such as a pager, does not count.
        try:
            with path.open("rb") as file:
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # A new writer then sends a signal that is ignored.
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return False
        except OSError:  # The file is another user's, or its file system has no leases.
            pass
    return _version(path) == version
