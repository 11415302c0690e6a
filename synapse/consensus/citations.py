"""Checks each `path:line` in a claim against the files that the seats were given."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from posixpath import basename

from synapse.consensus.result import Claim

_CITATION = re.compile(r"(?<![\w.:/@+-])([\w./@+-]{1,300}+)`?:L?(\d{1,9})(?:[-–](\d{1,9}))?(?!\d|\.\d)")
_FILE = re.compile(r"\.(?!(?:com|org|net|io|dev|ai|local|internal|example|test)$)[A-Za-z]\w{0,7}$")


def mark_citations(claims: Iterable[Claim], names: Iterable[str], lines: Callable[[str], int], pasted: str) -> None:
    """`lines` measures a named file. A path that `pasted` text names, as a diff does, cannot be called missing."""
    by_name: dict[str, list[str]] = {}
    for name in names:
        by_name.setdefault(basename(name).rsplit(" ", 1)[-1], []).append(name)
    length = cache(lines)
    mentioned = cache(lambda: {basename(word.rstrip(".")) for word in re.findall(r"[\w./@+-]+", pasted)})
    for claim in claims:
        for found in _CITATION.finditer(claim.text):
            path, line = found[1].removeprefix("./"), int(found[2])
            same_name = by_name.get(basename(path), [])
            # Seats cite from a folder above or below the project's top, so either path may end the other.
            fitting = [name for name in same_name if name.endswith(path) or path.endswith(f"/{name}")]
            if fitting:
                exists = any(0 < line <= length(name) for name in fitting)
            else:
                exists = not _FILE.search(path) or (not same_name and basename(path) in mentioned())
            if not exists:
                claim.bad_citations.append(f"{path}:{line}")
