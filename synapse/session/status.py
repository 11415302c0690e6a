"""How a session is set up, and where each of its calls stands. It is read from the folder, whoever runs it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from synapse.errors import BadInput
from synapse.models.base import REPLY_LIMIT, by_hand
from synapse.session.folder import Session
from synapse.session.material import Material
from synapse.session.records import Access, CallRecord, Settings, split_key, step_key


class CallStatus(Struct):
    step: str
    seat: str
    stage: str
    """As a person would say it, such as `opinion` or `round 2`."""
    model: str
    state: Literal["pending", "asked", "answered", "failed"] = "pending"
    label: str = "to come"
    """The state in a word or two: also `thinking`, `waiting`, `stopped`, `skipped` or `reused`."""
    started: float | None = None
    """Unix time."""
    seconds: float | None = None
    cost: float | None = None
    note: str = ""
    """What it is doing, or why it failed."""
    reply: str = ""


def describe(settings: Settings, material: Material, access: Access) -> list[str]:
    """What goes to whom, in two lines."""
    models = [f"{seat.name} ({' or '.join(seat.models)})" for seat in settings.seats]
    if settings.has_lead:
        models.append(f"lead ({' or '.join(settings.lead)})")
    attached = [one.name for one in material.attachments]
    optional = {
        f"{len(attached) - 8} more attachments": len(attached) > 8,
        "criteria.md": material.criteria,
        "decisions.md": material.decisions,
        "this project" if access.project == Path.cwd() else f"the project in {access.project}": access.project,
        "the web": access.web,
    }
    given = ["the problem", *attached[:8], *(name for name, present in optional.items() if present)]
    return [f"Recipe {settings.recipe_name}: {', '.join(models)}", f"Seats read: {', '.join(given)}"]


def stage_title(stage: str, round: int) -> str:
    return f"round {round}" if round else stage


def call_statuses(session: Session, running: bool, replies: bool = False) -> list[CallStatus]:
    """Every attempt at every call. The opinions come first and the lead is listed even if they are still to come."""
    if session.by_agent:
        files = session.agent_opinions()
        statuses = [_pending(step_key("opinion", seat), "agent") for seat in files]
        for status in statuses:
            status.state = status.label = "answered"
            if replies:
                _add_reply(status, lambda: session.read(files[status.seat], REPLY_LIMIT))  # noqa: B023
        return statuses
    settings = session.record.settings
    planned = {step_key("opinion", seat.name): seat.models[0] for seat in settings.seats}
    attempts: dict[str, list[CallStatus]] = {step: [] for step in planned}
    for call in session.record.calls:
        attempts.setdefault(call.step, []).append(status := _status(call, running))
        if status.label == "waiting":
            status.note = session.request(call.step)
        if replies and call.state == "answered":
            _add_reply(status, lambda: session.reply(call.step, call))  # noqa: B023
    if settings.has_lead:
        planned["synthesis"] = settings.lead[0]
        attempts.setdefault("synthesis", [])
    return [status for step, made in attempts.items() for status in made or [_pending(step, planned[step])]]


def _pending(step: str, model: str) -> CallStatus:
    stage, seat, round = split_key(step)
    return CallStatus(step, seat, stage_title(stage, round), model)


def _status(call: CallRecord, running: bool) -> CallStatus:
    status = _pending(call.step, call.who)
    status.started, status.seconds, status.cost, status.note = call.started, call.seconds, call.cost, call.error or ""
    status.state = status.label = call.state
    if call.state == "asked" and not running:
        status.state, status.label = "pending", "waiting" if by_hand(call.model) else "stopped"
    elif call.state == "asked":
        status.label = "waiting" if by_hand(call.model) else "thinking"
    elif call.reused or call.cause == "skipped":
        status.label = "reused" if call.reused else "skipped"
    return status


def _add_reply(status: CallStatus, read: Callable[[], str]) -> None:
    """One reply that cannot be read hides no other."""
    try:
        status.reply = read()
    except (BadInput, OSError) as error:
        status.note = str(error)
