"""The files that go into the brief of a seat without file tools."""

from collections.abc import Sequence
from dataclasses import dataclass

from synapse.project.document import Document
from synapse.project.ranking import rank
from synapse.project.secrets import find_secret
from synapse.project.snapshot import Snapshot

__all__ = ["Selection", "rank", "select", "shorten"]

_PREFIX = 6
"""What a line's number adds to it in a brief."""
_WORTH_A_PART = 3
"""This many of the best files are shortened if they do not fit. Later ones give way to files that do."""
_MOST_MISSES = 100
_MARGIN = 1000
"""Read beyond what fits, so that a key which the cut would split is still seen whole."""
_GAP = "\n[…]\n"


@dataclass(frozen=True)
class Selection:
    documents: list[Document]
    """Most relevant first."""
    shortened: list[str]
    """Documents that hold only their file's first lines."""
    secret: list[str]
    """Files left out for holding a secret."""
    omitted: int
    """How many other files did not fit."""


def select(snapshot: Snapshot, ranked: Sequence[str], budget: int, allow_secrets: bool = False) -> Selection:
    """The best of the `ranked` files that fit in `budget` characters, names and line numbers included."""
    documents: list[Document] = []
    shortened, secret = [], []
    misses = 0
    for name in ranked:
        room = budget - len(name)
        if misses > _MOST_MISSES:
            break
        try:
            with (snapshot.root / name).open(encoding="utf-8-sig", errors="replace") as file:
                whole = file.read(max(room, 0) + _MARGIN)
        except OSError:
            continue
        text = whole
        if _cost(whole) > room:
            share = room if name == ranked[-1] else room * 2 // 3
            text = _first_lines(whole, share) if len(documents) < _WORTH_A_PART else ""
            if not text:
                misses += 1
                continue
        if not allow_secrets and find_secret(whole):
            secret.append(name)
            continue
        if text != whole:
            shortened.append(name)
        documents.append(Document(name, text))
        budget = room - _cost(text)
    return Selection(documents, shortened, secret, len(ranked) - len(documents) - len(secret))


def _cost(text: str) -> int:
    return len(text) + _PREFIX * (text.count("\n") + 1)


def _first_lines(text: str, room: int) -> str:
    """Whole lines, unless the first alone is too long."""
    end, room = 0, room - _PREFIX
    for count, line in enumerate(text.split("\n")[:-1], 1):
        if end + len(line) + 1 + count * _PREFIX > room:
            break
        end += len(line) + 1
    return text[:end] or text[: max(room, 0)].partition("\n")[0]


def shorten(text: str, limit: int) -> tuple[str, int]:
    """The text's head and tail within `limit` characters, and how many characters were left out between them."""
    if len(text) <= limit:
        return text, 0
    room = limit - len(_GAP)
    if room < 0:
        return "", len(text)
    head = text[: room // 2]
    if (end := text.rfind("\n", len(head) // 2, len(head) + 1)) >= 0:
        head = text[:end]
    start = len(text) - (room - len(head))
    tail = text[start:]
    if (end := text.find("\n", start - 1, start + len(tail) // 2)) >= 0:
        tail = text[end + 1 :]
    return head + _GAP + tail, len(text) - len(head) - len(tail)
