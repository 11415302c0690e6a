"""Asks git. The repository may be a stranger's, so none of the programs that it configures ever run."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from synapse.errors import BadInput

SECONDS = 60


class GitFailed(BadInput):
    """Git is missing or has refused. The message is git's own, which usually says what to do."""


def git(
    folder: Path, *arguments: str, settings: Iterable[str] = (), limit: int = -1, stdin: bytes = b"", index: str = ""
) -> bytes:
    """At most `limit` bytes of its output, which is empty if git finds nothing. `index` replaces the repository's."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")}
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    if index:
        environment["GIT_INDEX_FILE"] = index
    settings = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.quotePath=false", *settings)
    command = ["git", "-C", str(folder), *(word for setting in settings for word in ("-c", setting)), *arguments]
    with tempfile.TemporaryFile() as output:
        try:
            done = subprocess.run(
                command, env=environment, input=stdin, stdout=output, stderr=subprocess.PIPE, timeout=SECONDS
            )
        except FileNotFoundError:
            raise GitFailed(f"git is needed to read {folder}, and is not installed. Install git.") from None
        except subprocess.TimeoutExpired:
            raise BadInput(f"git did not answer for {folder} within {SECONDS} s. Name a smaller folder.") from None
        if done.returncode not in (0, 1):  # 1 is how git says that it found nothing
            cause = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("fatal: ")
            raise GitFailed(f"git cannot read {folder}: {cause[:1000]}")
        output.seek(0)
        return output.read(limit)


def line(folder: Path, *arguments: str) -> str:
    """The output of a command that prints one line."""
    return os.fsdecode(git(folder, *arguments)).removesuffix("\n")


def names(folder: Path, *arguments: str, settings: Iterable[str] = ()) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(git(folder, *arguments, settings=settings)).split("\0")[:-1]


def without_filters(folder: Path) -> list[str]:
    """Settings that turn off the programs which git would run on the files of the work tree."""
    filters = names(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    return [f"{key}={'false' if key.endswith('.required') else ''}" for key in filters]


def repository_of(folder: Path) -> Path | None:
    """The top of the checkout that holds the folder."""
    return next((each for each in (folder, *folder.parents) if os.access(each / ".git", os.F_OK)), None)
