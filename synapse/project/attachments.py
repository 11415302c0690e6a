"""The documents that `--file` and the front matter's `files` name."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import decode, inside
from synapse.project.document import Document
from synapse.project.listing import HEAD, KEY_FILE, Listing, is_key_path, list_files, unfit

_MOST_NAMED = 20


def attach(
    patterns: Sequence[str], base: Path, project: Path, confine: Path | None, room: int
) -> tuple[list[Document], dict[str, str]]:
    """The documents that these files, folders and globs hold, and the files skipped, each with its reason.

    `confine` is for patterns that may be a stranger's: they reach only what a snapshot of that folder would hold.
    """
    found = _Attachments(_real(project), _real(confine) if confine else None, room)
    for pattern in patterns:
        if not pattern or "\0" in pattern:
            raise BadInput(f"{pattern!r} is not a path. Name a file, a folder or a glob to attach.")
        found.add(pattern, _real(base))
    names = _names([*found.texts, *found.skipped], found.project)
    skipped = {names[path]: reason for path, reason in found.skipped.items() if path not in found.texts}
    return [Document(names[path], text) for path, text in found.texts.items()], _brief(skipped)


class _Attachments:
    def __init__(self, project: Path, confine: Path | None, room: int) -> None:
        self.project, self.confine, self.room = project, confine, room
        self.texts: dict[Path, str] = {}
        self.skipped: dict[Path, str] = {}
        self.seen: set[Path] = set()
        self.listings: dict[Path, Listing] = {}

    def add(self, pattern: str, base: Path) -> None:
        path = base / pattern
        if not os.path.lexists(path):
            path = base / os.path.expanduser(pattern)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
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
        elif self.confine and real.relative_to(self.confine).as_posix() not in self._listing(self.confine).sizes:
            raise BadInput(
                f"{pattern} is ignored or private, so a problem file cannot attach it. "
                "If you trust it, attach it with --file instead."
            )
        else:
            reason = self._read(_real(path.parent) / path.name if real.is_file() else path)
        if reason:
            raise BadInput(f"cannot attach {pattern}: it is {reason}. Attach UTF-8 text that holds no keys.")

    def _add_many(self, pattern: str, folder: Path, parts: tuple[str, ...]) -> None:
        root = self.confine or folder
        listing = self._listing(root) if folder.is_dir() else Listing()
        prefix = folder.relative_to(root).parts
        wanted = (*map(glob.escape, prefix), *parts)
        matched = False
        for name in listing.sizes:
            if _matches(name.split("/"), wanted):
                if reason := self._read(root / name):
                    self.skipped[root / name] = reason
                else:
                    matched = True
        for name, reason in (_ignored(root, listing) | listing.skipped).items():
            if _matches(name.rstrip("/").split("/"), wanted):
                self.skipped[root / name] = reason
        if not matched:
            raise BadInput(
                f"{pattern} matches no text file that may be attached: ignored, binary and key files are left out. "
                "Check the path, or name each file."
            )

    def _listing(self, folder: Path) -> Listing:
        if folder not in self.listings:
            self.listings[folder] = list_files(folder, project=self.confine or self.project)
        return self.listings[folder]

    def _read(self, path: Path) -> str | None:
        """Keep the file's text, once, or return why not."""
        if (real := _real(path)) in self.seen:
            return None
        try:
            with path.open("rb") as file:
                data = file.read(HEAD)
                if reason := unfit(data):
                    return reason
                data += file.read(max(self.room + 1 - len(data), 0))
        except OSError as error:
            return f"unreadable ({error.strerror})"
        if len(data) > self.room:
            raise BadInput(
                f"with {path.name}, the problem and its attachments are over the limit of 2 MB. "
                "Attach less, or let the seats read the folder with --dir."
            )
        try:
            self.texts[path] = decode(data, path.name)
        except BadInput:
            return "not UTF-8 text"
        self.room -= len(data)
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
            ignored |= {name: "ignored or empty" for name in names if name not in listed and name not in above}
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


def _endings(path: Path) -> Iterator[str]:
    return ("/".join(path.parts[-count:]) for count in range(1, len(path.parts)))


def _brief(skipped: dict[str, str]) -> dict[str, str]:
    """The first few, rarest reason first, and a count of the rest."""
    counts = Counter(skipped.values())
    items = sorted(skipped.items(), key=lambda item: counts[item[1]])
    named, rest = dict(items[:_MOST_NAMED]), items[_MOST_NAMED:]
    if rest:
        named[f"{len(rest):,} more"] = "; ".join(dict.fromkeys(reason for _, reason in rest))
    return named
