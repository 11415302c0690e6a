"""The read-only tools that Synapse lends to a model: `read_file`, `grep` and `list_files`, on the snapshot."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from synapse.files import SHIPPED, inside

MOST_BYTES = 16_000
MOST_LINES = 300
MOST_MATCHES = 60
MOST_FILES = 200
LONGEST_LINE = 2000
LONGEST_MATCH = 200
SEARCH_SECONDS = 5

_PROMPTS = msgspec.yaml.decode((SHIPPED / "prompts" / "tools.yaml").read_bytes())
TOOLS: list[dict[str, Any]] = _PROMPTS["tools"]
WORDS: dict[str, str] = _PROMPTS["words"]


class _Arguments(msgspec.Struct):
    path: str | None = None
    pattern: str | None = None
    start_line: int | None = None
    end_line: int | None = None


@dataclass(frozen=True)
class Toolbox:
    root: Path
    on_read: Callable[[str], object]
    on_search: Callable[[str], object]

    def run(self, name: str, arguments: str) -> str:
        """The result of one tool call, whose arguments are JSON. A bad call gets words that say how to mend it."""
        tool = {"read_file": self._read_file, "grep": self._grep, "list_files": self._list_files}.get(name)
        if not tool:
            return WORDS["unknown_tool"]
        try:
            given = msgspec.json.decode(arguments or "{}", type=_Arguments, strict=False)
            path = Path(os.path.normpath(self.root / (given.path or "")))
            if not (path.is_relative_to(self.root) and inside(path, self.root)):
                return WORDS["outside"]
            if not path.exists():
                return WORDS["missing"]
            return shortened(tool(path, given), MOST_BYTES)
        except OSError:
            return WORDS["missing"]
        except (msgspec.DecodeError, ValueError) as error:
            return WORDS["bad_arguments"].format(reason=error)

    def _read_file(self, path: Path, given: _Arguments) -> str:
        if path.is_dir():
            return self._list_files(path, given)
        self.on_read(self._name(path))
        first = max(given.start_line or 1, 1)
        wanted = given.end_line if given.end_line and given.end_line > 0 else float("inf")
        lines: list[str] = []
        count, room = 0, MOST_BYTES - 2 * LONGEST_LINE
        with path.open("rb") as file:
            for count, line in enumerate(file, 1):
                if first <= count <= wanted and len(lines) < MOST_LINES and room > 0:
                    lines.append(f"{count}: {_shown(line, LONGEST_LINE)}")
                    room -= len(lines[-1].encode()) + 1
        if not lines:
            return WORDS["no_lines"].format(count=count)
        if first + len(lines) <= min(count, wanted):
            lines.append(WORDS["more_lines"].format(count=count, next=first + len(lines)))
        return "\n".join(lines)

    def _grep(self, path: Path, given: _Arguments) -> str:
        """RE2 never backtracks, so no pattern takes more than linear time."""
        import re2

        self.on_search(given.pattern or "")
        options = re2.Options()
        options.log_errors = False
        try:
            pattern = re2.compile(f"(?m){given.pattern or ''}".encode(), options)
        except re2.error as error:
            return WORDS["bad_pattern"].format(reason=os.fsdecode(error.args[0]))
        found: list[str] = []
        deadline = time.monotonic() + SEARCH_SECONDS
        for file in _files(path):
            for first, lines in _blocks(file):
                if time.monotonic() > deadline:
                    return "\n".join([*found, WORDS["too_slow"]])
                if pattern.search(b"\n".join(lines)):  # most blocks have no match, and one search is quicker
                    found += [
                        f"{self._name(file)}:{number}:{_shown(line, LONGEST_MATCH)}"
                        for number, line in enumerate(lines, first)
                        if pattern.search(line)
                    ]
                if len(found) > MOST_MATCHES:
                    return "\n".join([*found[:MOST_MATCHES], WORDS["more_matches"]])
        return "\n".join(found) or WORDS["no_match"]

    def _list_files(self, path: Path, given: _Arguments) -> str:
        self.on_search(self._name(path))
        files = list(_files(path))
        if len(files) <= MOST_FILES:
            return "\n".join(map(self._name, files)) or WORDS["missing"]
        counts = Counter(path / file.parts[len(path.parts)] for file in files)
        return "\n".join(
            WORDS["folder"].format(name=self._name(entry), count=count) if entry.is_dir() else self._name(entry)
            for entry, count in counts.items()
        )

    def _name(self, path: Path) -> str:
        return os.fsencode(path.relative_to(self.root).as_posix()).decode(errors="replace")


def shortened(text: str, most_bytes: int) -> str:
    data = text.encode(errors="replace")
    if len(data) <= most_bytes:
        return text
    return f"{data[: max(most_bytes, 0)].decode(errors='ignore')}\n{WORDS['cut']}"


def _files(path: Path) -> Iterator[Path]:
    """The file itself, or those under a folder, in order. No link is followed."""
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders.sort()
        yield from (file for name in sorted(names) if not (file := Path(folder, name)).is_symlink())


def _blocks(path: Path) -> Iterator[tuple[int, list[bytes]]]:
    """The file's lines, some at a time, with the number of the first. A very long line is searched only in part."""
    first = 1
    with path.open("rb") as file:
        while lines := file.readlines(64_000):
            yield first, [line[:64_000].rstrip(b"\r\n") for line in lines]
            first += len(lines)


def _shown(line: bytes, longest: int) -> str:
    text = line.decode("utf-8-sig", errors="replace").rstrip("\r\n")
    return text if len(text) <= longest else f"{text[:longest]}…"
