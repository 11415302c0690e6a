"""The copy of a project that seats read in place of the project."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB, as_text
from synapse.project.listing import HEAD, NO_SOURCE, list_files, unfit
from synapse.project.revisions import check_out, ends
from synapse.project.screening import Screen

MAX_BYTES = 2000 * MB
MAX_FILE = 50 * MB


@dataclass(frozen=True)
class Snapshot:
    root: Path
    files: tuple[str, ...]
    """Relative to the root, with forward slashes, sorted."""
    digest: str
    """Of the names and contents."""
    notes: list[str] = field(default_factory=list)
    """Sentences that name the files which are masked or left out."""
    summary: list[str] = field(default_factory=list)


def take(
    project: Path, into: Path, exclude: Sequence[Path] = (), *, base: str | None = None, allow_secrets: bool = False
) -> Snapshot:
    """Copy the text files that seats may see into an empty folder, which the caller removes.

    If `base` is a range, the files are those of its last commit.
    """
    screen = Screen(project, base, allow_secrets)
    files = []
    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(prefix="synapse-commit-") as scratch:
        last = ends(base)[1] if base else ""
        checkout = check_out(project, last, Path(scratch).resolve()) if last else None
        source = checkout[0] if checkout else project
        listing = list_files(project, [*exclude, into], base=base, checkout=checkout)
        _check_size(source, {name: size for name, size in listing.sizes.items() if size <= MAX_FILE})
        for name, size in listing.sizes.items():
            content = _read(f"{source}/{name}", size)
            if isinstance(content, str):
                listing.skipped[name] = content
                continue
            content = screen.text(as_text(content), name, "the snapshot", raw=content).encode()
            _write(content, into, name)
            files.append(name)
            digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    for name, reason in listing.skipped.items():
        if reason not in NO_SOURCE:
            screen.note(f"Not in the snapshot ({reason})", name)
    return Snapshot(into, tuple(files), digest.hexdigest()[:20], screen.notes, screen.summary)


def _check_size(project: Path, sizes: dict[str, int]) -> None:
    """Binaries are not copied, so they do not count. The largest files settle the matter soonest."""
    if sum(sizes.values()) <= MAX_BYTES:
        return
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    copied = (sizes[name] for name in largest_first if isinstance(_read(f"{project}/{name}", 0, rest=0), bytes))
    if any(total > MAX_BYTES for total in accumulate(copied)):
        raise BadInput(
            f"{project} holds over {MAX_BYTES / MB / 1000:g} GB of text. "
            "Name a smaller folder, or list its large files in .gitignore."
        )


def _read(path: str, size: int, rest: int = -1) -> bytes | str:
    """The file's head and `rest` bytes more, by default all; or the reason why it is left out."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each file is a third of the time)
            head = file.read(HEAD)
            if reason := unfit(head):
                return reason
            return head + file.read(rest) if size <= MAX_FILE else f"over {MAX_FILE / MB:g} MB"
    except OSError:
        return "unreadable"


def _write(content: bytes, into: Path, name: str) -> None:
    try:
        if not os.access(folder := f"{into}/{name.rpartition('/')[0]}", os.F_OK):
            Path(folder).mkdir(parents=True)
        with open(f"{into}/{name}", "wb", buffering=HEAD) as copy:  # noqa: PTH123
            copy.write(content)
    except OSError as error:
        raise BadInput(
            f"cannot copy {name} to {into}: {error.strerror}. Free some space, or set TMPDIR to another folder."
        ) from None
