"""Where a session stands, call by call. It is read from the folder, so it does not matter who runs the session."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from synapse.errors import BadInput
from synapse.models.base import REPLY_LIMIT
from synapse.serving.background import Background
from synapse.session.access import access_of
from synapse.session.folder import Session
from synapse.session.history import Summary
from synapse.session.records import CallRecord, step_key
from synapse.session.status import describe


class Call(Struct):
    step: str
    seat: str
    model: str
    state: Literal["pending", "asked", "answered", "failed"] = "pending"
    started: float | None = None
    """Unix time."""
    seconds: float | None = None
    cost: float | None = None
    note: str = ""
    """What it is doing, or why it failed."""
    reply: str = ""


class Status(Summary):
    error: str | None = None
    problem: str = ""
    setup: list[str] = []  # noqa: RUF012
    """The recipe, the models and what is read."""
    calls: list[Call] = []  # noqa: RUF012
    resumable: bool = False


def status_of(session: Session, background: Background) -> Status:
    summary = background.summary(session.folder)
    status = Status(**structs.asdict(summary), error=background.error(summary))
    if status.state == "damaged":
        return status
    status.problem = session.problem
    if session.by_agent:
        for path in sorted(session.path("opinions").glob("*.[mM][dD]")):
            call = Call(step_key("opinion", path.stem), path.stem, "agent", "answered")
            with _noting(call):
                call.reply = session.read(f"opinions/{path.name}", REPLY_LIMIT)
            status.calls.append(call)
        return status
    record = session.record
    status.resumable = status.state in ("unfinished", "waiting")
    try:
        access = access_of(session, background.options)
        named = replace(access, project=Path(access.project.name) if access.project else None)
        status.setup = describe(record.settings, session.material, named)
    except BadInput as error:
        status.setup = [str(error)]
    seats = [Call(step_key("opinion", seat.name), seat.name, seat.models[0]) for seat in record.settings.seats]
    calls = {call.step: call for call in [*seats, *(_call(session, made, status.state) for made in record.calls)]}
    if status.state == "running" and (run := background.runs.get(session.name)):
        latest = {step_key(event.stage, event.seat, event.round): event for event in list(run.events)}
        for call in calls.values():
            if call.state in ("pending", "asked") and (event := latest.get(call.step)) and event.kind != "note":
                call.note = event.text
    status.calls = list(calls.values())
    return status


def _call(session: Session, made: CallRecord, state: str) -> Call:
    call = Call(made.step, made.seat, made.who, made.state, made.started, made.seconds, made.cost, made.error or "")
    if made.state == "asked" and state != "running":
        call.state = "pending"
    if made.state == "answered":
        with _noting(call):
            call.reply = session.reply(made.step, made)
    return call


@contextmanager
def _noting(call: Call) -> Iterator[None]:
    """One reply that cannot be read hides no other."""
    try:
        yield
    except (BadInput, OSError) as error:
        call.note = str(error)
