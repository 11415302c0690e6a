"""Shortens the parts of a brief that is too long for its model: without a model call, and never silently."""

from collections.abc import Callable
from dataclasses import dataclass, field

from synapse.project.selection import shorten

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
    """The brief that `render` writes, within `room` characters. The longest parts are cut first."""
    sizes: list[tuple[str, int]] = []

    def measure(text: str, name: str) -> str:
        sizes.append((name, len(text)))
        return text

    whole = render(measure)
    if not room or len(whole) <= room:
        return Fitted(whole)
    cap = _cap([size for _, size in sizes], len(whole) - room)
    lost = {name: size - cap for name, size in sizes if size > cap}
    text = render(lambda text, name: shorten(text, cap)[0])
    return Fitted(text, _describe(lost), [name for name in attachments if name in lost])


def _describe(lost: dict[str, int]) -> str:
    if not lost:
        return ""
    parts = [f"{size:,} characters of {name}" for name, size in sorted(lost.items(), key=lambda cut: -cut[1])]
    more = f", nor the middle of {len(parts) - 5} more parts" if len(parts) > 5 else ""
    return f"The brief was too long for the model, which did not see about {', '.join(parts[:5])}{more}."


def _cap(sizes: list[int], excess: int) -> int:
    """The length to cut the longest parts to, so that together they lose `excess` characters."""
    ordered, total = [*sorted(sizes, reverse=True), 0], 0
    for number, size in enumerate(ordered[:-1], 1):
        total += size
        if (cap := (total - excess) // number) >= ordered[number]:
            return max(cap, SHORTEST_CUT)
    return SHORTEST_CUT
