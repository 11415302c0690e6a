"""A session's calls as rows, read from its record: the same whichever process is running it."""

import time
from dataclasses import dataclass

from rich.text import Text

from synapse.report.markdown import dollars
from synapse.session.records import CallRecord, Record, split_key, step_key
from synapse.tui.text import line

TITLES = ("Seat", "Stage", "Model", "State", "Time", "Cost")
_STATES = {"answered": ("✓", "green"), "failed": ("✗", "red"), "thinking": ("●", "yellow"), "waiting": ("…", "yellow")}


@dataclass(frozen=True)
class Turn:
    step: str
    attempt: int
    model: str
    state: str
    call: CallRecord | None = None

    @property
    def seat(self) -> str:
        return split_key(self.step)[1]

    @property
    def stage(self) -> str:
        stage, _, round = split_key(self.step)
        return f"round {round}" if round else stage

    def cells(self) -> tuple[Text, ...]:
        mark, colour = _STATES.get(self.state, ("·", "dim"))
        call, seconds, cost = self.call, None, ""
        if call:
            seconds = time.time() - call.started if self.state in ("thinking", "waiting") else call.seconds
            cost = dollars(call.cost) if call.cost is not None else "unknown" if self.state == "answered" else ""
        return (
            line(self.seat, "cyan"),
            line(self.stage),
            line(self.model),
            line(f"{mark} {'reused' if call and call.reused else self.state}", colour),
            line("" if seconds is None else f"{seconds:.{int(seconds < 100)}f} s"),
            line(cost.replace("under ", "<"), "dim" if cost == "unknown" else ""),
        )


def turns(record: Record, live: bool) -> list[Turn]:
    """The calls made, with the opinions first and the lead last even if they are still to come."""
    settings = record.settings
    planned = {step_key("opinion", seat.name): seat.models[0] for seat in settings.seats}
    calls: dict[str, list[CallRecord]] = {step: [] for step in planned}
    for call in record.calls:
        calls.setdefault(call.step, []).append(call)
    if settings.has_lead:
        planned["synthesis"] = settings.lead[0]
        calls.setdefault("synthesis", [])
    found = []
    for step, made in calls.items():
        found += [Turn(step, at, call.who, _state(call, live), call) for at, call in enumerate(made)]
        found += [] if made else [Turn(step, 0, planned[step], "to come")]
    return found


def _state(call: CallRecord, live: bool) -> str:
    if call.state != "asked":
        return call.state
    return "stopped" if not live else "waiting" if call.model == "file" else "thinking"
