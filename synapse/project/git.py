"""Asks git. The repository may be a stranger's, so none of the programs that it configures ever run."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from synapse.errors import BadInput

SECONDS = 60


def git(folder: Path, *arguments: str, settings: Iterable[str] = (), limit: int = -1) -> bytes | None:
    """At most `limit` bytes of its output; None if git fails or is not installed."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")}
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    settings = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", *settings)
    command = ["git", "-C", str(folder), *(word for setting in settings for word in ("-c", setting)), *arguments]
    with tempfile.TemporaryFile() as output:
        try:
            quiet = subprocess.DEVNULL
            done = subprocess.run(command, env=environment, stdin=quiet, stdout=output, stderr=quiet, timeout=SECONDS)
        except FileNotFoundError:
            return None
        except subprocess.TimeoutExpired:
            raise BadInput(f"git did not answer for {folder} within {SECONDS} s. Name a smaller folder.") from None
        output.seek(0)
        return None if done.returncode else output.read(limit)


def names(folder: Path, *arguments: str, settings: Iterable[str] = ()) -> list[str] | None:
    """The output of a command that was given `-z`."""
    output = git(folder, *arguments, settings=settings)
    return None if output is None else os.fsdecode(output).split("\0")[:-1]
