"""Finds the `path:line` citations in a text, and checks them against the files that the seats were given."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from posixpath import basename, splitext
from unicodedata import normalize

from synapse.consensus.result import Claim, Location
from synapse.text import UNSPACED

_LETTER = r"""[^\s`'"()\[\]{}<>,;:*|#=!?“”‘’«»「」。、—–]"""
_PATH = rf"(?<!{_LETTER})(?<!:)(?P<path>{_LETTER}{{1,300}}+)"
_LINES = r"L?(?P<line>\d{1,9})(?:[-–]L?(?P<end>\d{1,9}))?(?!\d|\.\d)"
_CITATIONS = (
    re.compile(rf"{_PATH}[`*]*(?::|#(?=L)|,? \(?(?:at |on )?[Ll]ines? ){_LINES}"),
    re.compile(rf"\b[Ll]ines? {_LINES} (?:of|in) `?{_PATH}"),
)
_HUNK = re.compile(r"^\+\+\+ (?:b/)?(?P<name>[^\t\r\n]+)|^@@ -\S+ \+(?P<start>\d{1,9})(?:,(?P<size>\d{1,9}))? @@", re.M)
_SOURCE_FILE = re.compile(r"\.(?:py|[jt]sx?|go|rs|java|kt|swift|rb|php|cs|c|h|cpp|sql|md|json|ya?ml|toml)$")
_LIBRARY = re.compile(
    r"(?:node|next|nuxt|nest|vue|react|express|angular|three|d3|chart|moment|ember|video)\.js", re.IGNORECASE
)


class Citations:
    """`lines` measures a named file, and `pasted` is text that may show other files, as a diff does.

    Only if `project_read` are the names all the files there are, so that another can be called missing.
    """

    def __init__(
        self, names: Iterable[str], lines: Callable[[str], int], pasted: str, project_read: bool = True
    ) -> None:
        self.names, self.lines = set(names), cache(lines)
        self.project_read = project_read and bool(self.names)
        self.endings = {splitext(name)[1] for name in self.names} - {""}
        self.mentioned = cache(lambda: {_file_name(word.rstrip(".")) for word in re.findall(f"{_LETTER}+", pasted)})
        self.in_diff = _last_lines(pasted)
        self.by_file_name: dict[str, list[str]] = {}
        for name in {*self.names, *self.in_diff}:
            self.by_file_name.setdefault(_file_name(name), []).append(name)

    def mark(self, claims: Iterable[Claim]) -> None:
        for claim in claims:
            claim.locations[:] = self.locations(claim.text)
            bad = [cited for cited in self._cited(claim.text) if self._is_bad(*cited)]
            written = (f"{path}:{line}-{end}" if end > line else f"{path}:{line}" for path, line, end in bad)
            claim.bad_citations[:] = dict.fromkeys(written)

    def locations(self, text: str) -> list[Location]:
        """The citations that exist. One that fits several files names no place."""
        found = []
        for path, line, end in self._cited(text):
            holding = [name for name in self._files(path) if line > 0 and end <= self._length(name)]
            if len(holding) == 1 or path in holding:
                found.append(Location(path if path in holding else holding[0], line, end))
        return list(dict.fromkeys(found))

    def _is_bad(self, path: str, line: int, end: int) -> bool:
        if files := self._files(path):
            # Of a file that only a diff shows, the length is unknown.
            return all(name in self.names and (line == 0 or end > self._length(name)) for name in files)
        # A host with its port and a library with its version look like citations too, and are not missing.
        is_file = (splitext(path)[1] in self.endings or _SOURCE_FILE.search(path)) and not _LIBRARY.fullmatch(path)
        if not (self.project_read and is_file):
            return False
        return _file_name(path) in self.by_file_name or _file_name(path) not in self.mentioned()

    def _cited(self, text: str) -> Iterator[tuple[str, int, int]]:
        text = normalize("NFKC", text)
        for found in sorted((one for form in _CITATIONS for one in form.finditer(text)), key=re.Match.start):
            path, line = found["path"].replace("\\", "/").removeprefix("./").rstrip("."), int(found["line"])
            # Chinese and Japanese put no space between a sentence and a path in it.
            tails = [path, *(path[letter.end() :] for letter in re.finditer(f"[{UNSPACED}]", path))]
            yield next((tail for tail in tails if self._files(tail)), path), line, max(line, int(found["end"] or 0))

    def _files(self, path: str) -> list[str]:
        """Seats cite from a folder above or below the project's top, so either path may end the other."""
        named = {name: normalize("NFKC", name) for name in self.by_file_name.get(_file_name(path), [])}
        return [name for name, plain in named.items() if plain.endswith(path) or path.endswith(f"/{plain}")]

    def _length(self, name: str) -> int:
        return max(self.lines(name) if name in self.names else 0, self.in_diff.get(name, 0))


def _file_name(path: str) -> str:
    """A citation cannot show where a name with spaces starts, so its last word stands for it."""
    return normalize("NFKC", basename(path)).rsplit(" ", 1)[-1]


def _last_lines(diff: str) -> dict[str, int]:
    """By file, the last line that the diff shows."""
    last, name = {}, ""
    for found in _HUNK.finditer(diff):
        name = found["name"] or name
        if name and found["start"]:
            last[name] = int(found["start"]) + int(found["size"] or 1) - 1
    return last
