"""Progress, as every front end hears it. Its text may come from a model or a provider: show it as text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["started", "note", "asking", "progress", "answered", "failed"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    """`started` and `note` are about the session; the others are about one call."""
    text: str = ""
    session: str = ""
    seat: str = ""
    """A seat's name, `lead` or `critic`."""
    stage: str = ""
    round: int = 0
    model: str = ""
    seconds: float | None = None
    cost: float | None = None
    reply: str = ""
    """On `answered`."""


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who wants no progress."""
