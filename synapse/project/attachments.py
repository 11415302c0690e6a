"""The documents that `--file` and the front matter's `files` name."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB, as_text, inside
from synapse.project.document import Document
from synapse.project.git import repository_of
from synapse.project.listing import BINARY, HEAD, IGNORED, KEY_FILE, Listing, is_key_path, list_files, matters, unfit
from synapse.project.pdf import pdf_text
from synapse.project.screening import Screen
from synapse.project.unignored import forbidden

_MOSTLY_IMAGES = 50 * MB
"""The size of a PDF or a notebook, at most. Only its text counts towards the limit on attachments."""
_IMAGE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|bmp|tiff?|heic|avif)$")
_NOT_LISTED = "ignored or empty"


def attach(patterns: Sequence[str], start: Path, screen: Screen, confine: Path | None, room: int) -> list[Document]:
    """The documents that these files, folders and globs hold, not yet screened. The screen is told of those skipped.

    `confine` is for patterns that may be a stranger's: they reach only what a snapshot of that folder would hold.
    """
    found = _Attachments(_real(screen.folder), _real(confine) if confine else None, room, screen.base)
    for pattern in patterns:
        if not pattern or "\0" in pattern:
            raise BadInput(f"{pattern!r} is not a path. Name a file, a folder or a glob to attach.")
        if re.match(r"(?i)[a-z][a-z+]+://|www\.", pattern) and not os.path.lexists(start / pattern):
            raise BadInput(
                f"cannot attach {pattern}: it is an address, and Synapse downloads nothing. "
                "Save it as text or PDF and attach that, or put the address in the problem and pass --web."
            )
        found.add(pattern, _real(start))
    names = _names([*found.texts, *found.skipped], found.project)
    for path, reason in found.skipped.items():
        if path not in found.texts:
            screen.note(f"Not attached ({reason})", names[path], unseen=reason != _NOT_LISTED and matters(path, reason))
    return [Document(names[path], text) for path, text in found.texts.items()]


class _Attachments:
    def __init__(self, project: Path, confine: Path | None, room: int, base: str | None) -> None:
        self.project, self.confine, self.room, self.base = project, confine, room, base
        self.texts: dict[Path, str] = {}
        self.skipped: dict[Path, str] = {}
        self.seen: set[Path] = set()
        self._listing = cache(lambda folder: list_files(folder, (), confine or project, self._base_for(folder)))

    def add(self, pattern: str, start: Path) -> None:
        path = start / pattern
        if not os.path.lexists(path):
            path = start / os.path.expanduser(pattern)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        parts: tuple[str, ...] = ()
        if glob.has_magic(pattern):
            while not os.path.lexists(path):
                path, parts = path.parent, (path.name, *parts)
        if self.confine and not inside(path, self.confine):
            raise BadInput(f"{pattern} leads outside the project. If you trust it, attach it with --file instead.")
        if parts or os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            self._add_many(pattern, _real(path), parts)
        else:
            self._add_one(pattern, path)

    def _add_one(self, pattern: str, path: Path) -> None:
        real = _real(path)
        if is_key_path(_real(path.parent) / path.name) or is_key_path(real):
            reason: str | None = KEY_FILE
        elif not os.access(path, os.F_OK):
            raise BadInput(f"cannot attach {pattern}: there is no such file. Check the path.")
        elif any(forbidden(each.parent, [each.name], self._base_for(each)) for each in {path, real}):
            raise BadInput(f"cannot attach {pattern}: it is {IGNORED}. Attach another file, or remove that rule.")
        elif self.confine and real.relative_to(self.confine).as_posix() not in self._listing(self.confine).sizes:
            raise BadInput(
                f"{pattern} is ignored or private, so a problem file cannot attach it. "
                "If you trust it, attach it with --file instead."
            )
        else:
            reason = self._read(_real(path.parent) / path.name if real.is_file() else path)
        if reason:
            advice = "Attach text that holds no keys." if reason == KEY_FILE else "Save or describe it as text."
            kind = "an image, and seats read only text" if reason == BINARY and _IMAGE.search(pattern) else reason
            raise BadInput(f"cannot attach {pattern}: it is {kind}. {advice}")

    def _base_for(self, path: Path) -> str | None:
        """The base is a commit of the project's repository, and of no other."""
        return self.base if repository_of(_real(path)) == repository_of(self.project) else None

    def _add_many(self, pattern: str, folder: Path, parts: tuple[str, ...]) -> None:
        root = self.confine or folder
        listing = self._listing(root) if folder.is_dir() else Listing()
        wanted = (*map(glob.escape, folder.relative_to(root).parts), *parts)
        reasons = {name: self._read(root / name) for name in listing.sizes if _matches(name.split("/"), wanted)}
        self.skipped |= {root / name: reason for name, reason in reasons.items() if reason}
        for name, reason in (_ignored(root, listing) | listing.skipped).items():
            if _matches(name.rstrip("/").split("/"), wanted):
                self.skipped[root / name] = reason
        if all(reasons.values()):
            raise BadInput(
                f"{pattern} matches no text file that may be attached: ignored, binary and key files are left out. "
                "Check the path, or name each file."
            )

    def _read(self, path: Path) -> str | None:
        """Keep the file's text, once, or return why not."""
        if (real := _real(path)) in self.seen:
            return None
        try:
            with path.open("rb") as file:
                data = file.read(HEAD)
                is_pdf = data.startswith(b"%PDF-")
                if not is_pdf and (reason := unfit(data)):
                    return reason
                is_notebook = path.suffix.lower() == ".ipynb"
                limit = _MOSTLY_IMAGES if is_pdf or is_notebook else self.room
                data += file.read(max(limit + 1 - len(data), 0))
        except OSError as error:
            return f"unreadable ({error.strerror})"
        if len(data) > limit:
            raise BadInput(
                f"with {path.name}, the problem and its attachments are over the limit of 2 MB. "
                "Attach less, or let the seats read the folder with --dir."
            )
        try:
            text = pdf_text(data, self.room) if is_pdf else as_text(data).replace("\r\n", "\n")
        except ValueError as error:
            return str(error)
        self.texts[path] = text
        self.room -= 0 if is_notebook else len(text.encode(errors="replace"))
        self.seen.add(real)
        return None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _ignored(root: Path, listing: Listing) -> dict[str, str]:
    """What lies beside the listed files, yet was not listed."""
    listed = {name.rstrip("/") for name in (*listing.sizes, *listing.skipped)}
    above = {name[:at] for name in listed for at, sign in enumerate(name) if sign == "/"}
    ignored: dict[str, str] = {}
    for folder in ["", *sorted(f"{name}/" for name in above)]:
        with suppress(OSError):
            names = sorted(folder + path.name for path in (root / folder).iterdir() if path.name.isprintable())
            ignored |= {name: _NOT_LISTED for name in names if name not in listed and name not in above}
    return ignored


def _matches(name: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the glob matches the file or a folder above it. As in a shell, only `**` crosses folders."""
    reached = {0}
    for part in pattern:
        if part == "**" and reached:
            reached = set(range(min(reached), len(name) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(name) and fnmatch(name[at], part)}
    return bool(reached)


def _names(paths: list[Path], project: Path) -> dict[Path, str]:
    """Relative to the project, or else the shortest ending that no other has."""
    names = {path: path.relative_to(project).as_posix() for path in paths if path.is_relative_to(project)}
    outside = [path for path in dict.fromkeys(paths) if path not in names]
    endings = Counter(ending for path in outside for ending in _endings(path))
    taken = set(names.values())
    for path in outside:
        # A name that the project also has would send a reader of `name:line` to the wrong file.
        free = (e for e in _endings(path) if endings[e] == 1 and e not in taken and not os.path.lexists(project / e))
        names[path] = next(free, f"{path.name} ({len(names) + 1})")
    return {path: os.fsencode(name).decode(errors="replace") for path, name in names.items()}


def _endings(path: Path) -> list[str]:
    return ["/".join(path.parts[-count:]) for count in range(1, len(path.parts))]
