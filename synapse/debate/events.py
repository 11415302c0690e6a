"""Progress, as every front end hears it. Its text may come from a model or a provider: show it as text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["started", "note", "asking", "progress", "answered", "failed"]
Detail = Literal["", "quorum", "waiting", "reading", "searching", "writing", "saved", "reused", "cut off"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    """`started` and `note` are about the session; the others are about one call."""
    text: str = ""
    """For people to read. Programs go by `kind` and `detail`."""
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
    detail: Detail = ""
    """`quorum` is a note that the run could go on without the seats still thinking. `waiting` is asking a `file` seat.
    `reading`, `searching` and `writing` are progress. `saved`, `reused` and `cut off` describe an answer."""

    @property
    def is_activity(self) -> bool:
        """These come many times a second, so a log leaves them out."""
        return self.detail in ("reading", "searching", "writing")


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who wants no progress."""
