"""The places in a project that a text points at: by path, by `path:line`, in a traceback or in a diff."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from synapse.project.diffs import Section

_MENTION = r"""([\w./\\@+-]+)(?:(?::|#L|\(|["'`]?,? (?:on )?line |:line )(\d{1,9}))?"""
_HUNK = re.compile(r"^@@ -[1-9][\d,]* \+(\d{1,9})(?:,(\d{1,9}))? @@", re.MULTILINE)
_INSTALLED = re.compile(r"-packages/|node_modules/|/lib/python|/pkg/mod/|/registry/src/|/gems/")
_MOST_NAMESAKES = 3


def mentioned(names: Sequence[str], parts: Iterable[Section]) -> dict[str, list[int]]:
    """The files that the text outside any diff names, each with the lines that it gives."""
    prose = unicodedata.normalize("NFC", "\n".join(part.text for part in parts if not part.name))
    # In a script without spaces, a path ends where the ASCII does.
    found = dict.fromkeys(re.findall(_MENTION, prose) + re.findall(_MENTION, prose, re.ASCII))
    written = [(path.replace("\\", "/").rstrip("."), int(line or 0)) for path, line in found]
    return _resolve(names, [(path, line) for path, line in written if "." in path or "/" in path])


def changed(names: Sequence[str], parts: Iterable[Section]) -> dict[str, list[int]]:
    """The files that a diff edits, each with the first and last line of every hunk. A new file is not among them."""
    ends = []
    for part in parts:
        for start, length in _HUNK.findall(part.text):
            ends += [(part.name, int(start)), (part.name, int(start) + int(length or 1) - 1)]
    return _resolve(names, ends)


def _resolve(names: Sequence[str], written: list[tuple[str, int]]) -> dict[str, list[int]]:
    """Turn paths as they were written into the project's own. Line 0 stands for no line."""
    written = [(_fold(path), line) for path, line in written if len(path) < 1000]
    bases = {path.rpartition("/")[2] for path, _ in written}
    by_ending: dict[str, list[str]] = {}
    for name in names if bases else ():
        if _fold(name).rpartition("/")[2] in bases:
            for ending in _endings(_fold(name)):
                by_ending.setdefault(ending, []).append(name)
    found: dict[str, list[int]] = {}
    for path, line in written:
        for name in _meant(path, by_ending):
            found.setdefault(name, []).extend([line] if line > 0 else [])
    return found


def _meant(path: str, by_ending: dict[str, list[str]]) -> list[str]:
    """The files that share the longest ending with a path, which may come from another machine."""
    ending = next((ending for ending in _endings(path) if ending in by_ending), "")
    if not ending or ("/" not in ending and _INSTALLED.search(path)):
        return []  # In somebody else's library, a file of the same name is not the same file.
    files = by_ending[ending]
    exact = [name for name in files if _fold(name) == ending]
    return exact if exact or len(files) > _MOST_NAMESAKES else files


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[at:]) for at in range(len(parts))]
