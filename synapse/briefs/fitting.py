"""Shortens the parts of a brief that is too long for its model: without a model call, and never silently."""

from collections.abc import Callable
from dataclasses import dataclass, field

from synapse.project.diffs import GAP, is_generated, sections, without_generated
from synapse.project.screening import some
from synapse.session.material import COMMITS

SHORTEST_CUT = 200
Fit = Callable[[str, str], str]
"""Takes a part of a brief and its name, and gives what to show of it. Templates call it as the filter `fit`."""


@dataclass(frozen=True)
class Fitted:
    text: str
    cuts: str = ""
    """A sentence on what the model does not see. Empty if everything fits."""
    unseen: list[str] = field(default_factory=list)
    """The attached or changed files that lost text. If no seat sees one whole, the gate holds."""


def fitted(render: Callable[[Fit], str], room: int | None, attachments: list[str]) -> Fitted:
    """The brief that `render` writes, within `room` characters.

    Generated files and commit messages give way first. Then the longest parts are cut, a diff by whole files.
    """
    parts: list[tuple[str, str]] = []

    def collect(text: str, name: str) -> str:
        parts.append((text, name))
        return text

    whole = render(collect)
    if not room or len(whole) <= room:
        return Fitted(whole)
    excess = len(whole) - room
    lost: dict[str, int] = {}
    shown = {part: part[0] for part in parts}
    reviewed = {"the problem", *attachments} - {COMMITS}
    for text, name in sorted(parts, key=lambda part: part[1] == COMMITS):
        if name in reviewed:
            shown[text, name], dropped = without_generated(text, excess)
            lost |= dropped
        elif name == COMMITS and len(text) > (limit := max(len(text) - excess, SHORTEST_CUT)):
            shown[text, name], lost[name] = shorten(text, limit), len(text) - limit
        excess -= len(text) - len(shown[text, name])
    unseen: list[str] = []
    cap = _cap([len(shown[part]) for part in parts], excess) if excess > 0 else len(whole)
    for (text, name), kept in shown.items():
        if len(kept) > cap:
            shown[text, name], dropped = _cut(kept, name, cap)
            lost = dropped | lost
            if name in reviewed:
                unseen += [each for each in dropped if not is_generated(each)]
    return Fitted(render(lambda text, name: shown.get((text, name), text)), _describe(lost), unseen)


def _cut(text: str, name: str, limit: int) -> tuple[str, dict[str, int]]:
    """The text within `limit` characters, and how many each file has lost.

    A diff keeps as many whole files as fit. What room is left goes to the start of one more.
    """
    files = sections(text)
    if not any(file.names for file in files):
        return shorten(text, limit), {name: len(text) - limit}
    room, lost = limit - len(GAP), {}
    texts = [""] * len(files)
    for index, file in sorted(enumerate(files), key=lambda entry: len(entry[1].text)):
        texts[index] = file.text if len(file.text) <= room else file.text[: file.text.rfind("\n", 0, room) + 1]
        if texts[index] == file.text:
            room -= len(file.text)
            continue
        lost[file.name or name] = len(file.text) - len(texts[index])
        if texts[index] or len(lost) == 1:
            texts[index] += GAP.lstrip()
        room = 0
    return "".join(texts), lost


def shorten(text: str, limit: int) -> str:
    """The text's head and tail within `limit` characters, cut at line ends where it has some."""
    if len(text) <= limit:
        return text
    room = limit - len(GAP)
    head = text[: room // 2]
    if (end := text.rfind("\n", len(head) // 2, len(head) + 1)) >= 0:
        head = text[:end]
    start = len(text) - (room - len(head))
    tail = text[start:]
    if (end := text.find("\n", start - 1, start + len(tail) // 2)) >= 0:
        tail = text[end + 1 :]
    return head + GAP + tail


def _describe(lost: dict[str, int]) -> str:
    parts = [f"{size:,} characters of {name}" for name, size in sorted(lost.items(), key=lambda cut: -cut[1])]
    return f"The brief was too long for the model, which did not see about {some(parts)}." if lost else ""


def _cap(sizes: list[int], excess: int) -> int:
    """The length to cut the longest parts to, so that together they lose `excess` characters."""
    ordered, total = [*sorted(sizes, reverse=True), 0], 0
    for number, size in enumerate(ordered[:-1], 1):
        total += size
        if (cap := (total - excess) // number) >= ordered[number]:
            return max(cap, SHORTEST_CUT)
    return SHORTEST_CUT
