"""The copy of a project that seats read in place of the project."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB
from synapse.project.listing import HEAD, list_files, unfit

MAX_BYTES = 2000 * MB


@dataclass(frozen=True)
class Snapshot:
    root: Path
    files: tuple[str, ...]
    """Relative to the root, with forward slashes, sorted."""
    digest: str
    """Of the names and contents."""
    notes: list[str] = field(default_factory=list)
    """Sentences that name the files which are masked or left out."""


def take(
    project: Path, into: Path, exclude: Sequence[Path] = (), *, base: str | None = None, allow_secrets: bool = False
) -> Snapshot:
    """Copy the text files that seats may see into an empty folder, which the caller removes."""
    sizes = list_files(project, [*exclude, into]).sizes
    _check_size(project, sizes)
    files = []
    digest = hashlib.sha256()
    folders = {""}
    for name in sizes:
        try:
            content = _copy(f"{project}/{name}", into, name, folders)
        except OSError as error:
            raise BadInput(
                f"cannot copy {name} to {into}: {error.strerror}. Free some space, or set TMPDIR to another folder."
            ) from None
        if content:
            files.append(name)
            digest.update(os.fsencode(name) + b"\0" + content)
    return Snapshot(into, tuple(files), digest.hexdigest()[:20])


def _check_size(project: Path, sizes: dict[str, int]) -> None:
    """Binaries are not copied, so they do not count. The largest files settle the matter soonest."""
    at_most, text = sum(sizes.values()), 0
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if at_most <= MAX_BYTES:
            return
        try:
            with (project / name).open("rb") as file:
                copied = not unfit(file.read(HEAD))
        except OSError:
            copied = False
        if copied:
            text += sizes[name]
        else:
            at_most -= sizes[name]
        if text > MAX_BYTES:
            raise BadInput(
                f"{project} holds over {MAX_BYTES / MB / 1000:g} GB of text. "
                "Name a smaller folder, or list its large files in .gitignore."
            )


def _copy(path: str, into: Path, name: str, folders: set[str]) -> bytes | None:
    """The hash of what was copied, or None for a file that is unfit, unreadable or gone."""
    try:
        source = open(path, "rb", buffering=0)  # noqa: PTH123, SIM115 (a Path for each file is a third of the time)
    except (FileNotFoundError, PermissionError):
        return None
    with source:
        chunk = source.read(HEAD)
        if unfit(chunk):
            return None
        if (folder := name.rpartition("/")[0]) not in folders:
            (into / folder).mkdir(parents=True, exist_ok=True)
            folders.add(folder)
        content = hashlib.sha256()
        with open(f"{into}/{name}", "wb", buffering=HEAD) as copy:  # noqa: PTH123
            while chunk:
                content.update(chunk)
                copy.write(chunk)
                chunk = source.read(1 << 16)
    return content.digest()
