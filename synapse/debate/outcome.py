"""A session's result: completed with what the calls recorded, written down, and read back with its decisions."""

from collections.abc import Sequence

from synapse.consensus.citations import mark_citations
from synapse.consensus.count import count, quorum
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Passage, Result, Seat, Usage
from synapse.consensus.synthesis import parse_synthesis
from synapse.debate.replies import read_reply, replay, replay_agent
from synapse.errors import SynapseError
from synapse.project.snapshot import Snapshot
from synapse.session.folder import Session
from synapse.session.problem import title_of
from synapse.session.records import CallRecord, step_key


def seats_of(session: Session, ledger: Ledger) -> list[Seat]:
    seats = []
    for chair in session.record.settings.seats:
        call = session.last_call(step_key("opinion", chair.name))
        error = None if chair.name in ledger.opinions else (call and call.error) or "no reply."
        seats.append(Seat(chair.name, call.who if call else chair.models[0], error=error))
    return seats


def complete(result: Result, ledger: Ledger, session: Session, snapshot: Snapshot | None) -> None:
    """Add what the count does not know: warnings, checked citations, sources, time and cost."""
    record, attachments = session.record, {one.name: one.text for one in session.material.attachments}
    recipe = record.settings.recipe
    result.title, result.recipe, result.layout = record.title, record.settings.recipe_name, recipe.report
    result.lead = lead.who if (lead := session.last_call("synthesis")) and lead.state == "answered" else None
    result.warnings += [*_call_warnings(record.calls), *record.warnings]
    if result.answering > 1 and len(models := {seat.model for seat in result.seats if seat.answered}) == 1:
        model = models.pop()
        result.warnings.append(
            "Every reply came through files, so Synapse cannot tell whether the seats were blind, or ran on one model."
            if model == "file"
            else f"Every seat ran on one model ({model}), so they may share its mistakes."
        )
    if recipe.verdict == "none" and len(result.seats) > 1:
        result.passages = ledger.transcript
    elif recipe.report.reasoning:
        result.passages = [Passage(seat, one.reasoning) for seat, one in ledger.opinions.items() if one.reasoning]

    def lines(name: str) -> int:
        text = (
            attachments[name].encode() if name in attachments or not snapshot else (snapshot.root / name).read_bytes()
        )
        return len(text.splitlines())

    pasted = [session.problem, *(text for text in attachments.values() if not snapshot or "\n+++ " in text)]
    mark_citations(
        ledger.claims.values(), [*attachments, *(snapshot.files if snapshot else ())], lines, "\n".join(pasted)
    )
    result.sources = [
        f"Project: {len(snapshot.files):,} files, as they were when the seats read them"
        if snapshot
        else "No project was read",
        *([f"Attached: {', '.join(attachments)}"] if attachments else []),
        *record.sources,
    ]
    result.usage = usage(record.calls)


def _call_warnings(calls: Sequence[CallRecord]) -> list[str]:
    last = {call.step: call for call in calls}
    said: dict[tuple[str, str], dict[str, None]] = {}
    for call in calls:
        final, notes = last[call.step], []
        if call is final and call.state == "answered":
            notes = [*call.notes, *(["Its reply was cut off, so its end is missing."] if call.cut_off else [])]
        elif call.error and final.state == "answered":
            notes = [f"Replaced by {final.who} after: {call.error}"] if final.model != call.model else []
        elif call.error and call.stage != "opinion":
            notes = [f"Abstained in round {call.round}: {call.error}" if call.round else call.error]
        for note in notes:
            said.setdefault((call.who, note), {})[call.seat] = None
    return [f"{', '.join(seats)} ({model}): {note}" for (model, note), seats in said.items()]


def usage(calls: Sequence[CallRecord]) -> Usage:
    """Time is the time during which some call was under way, so the pause before a resume does not count."""
    made = [call for call in calls if not call.reused]
    replied = [call for call in made if call.state == "answered" or call.cause == "unusable"]
    seconds, until = 0.0, 0.0
    for call in sorted(made, key=lambda call: call.started):
        end = call.started + (call.seconds or 0)
        seconds, until = seconds + max(0, end - max(call.started, until)), max(until, end)
    counted = all(call.tokens_in is not None and call.tokens_out is not None for call in replied)
    priced = [call.cost for call in replied if call.cost is not None]
    return Usage(
        len(made),
        len(calls) - len(made),
        round(seconds, 2),
        sum(call.tokens_in or 0 for call in replied) if counted else None,
        sum(call.tokens_out or 0 for call in replied) if counted else None,
        sum(priced) if priced or not replied else None,
        len(replied) - len(priced),
    )


def recount(session: Session) -> tuple[Result, Ledger]:
    """Count again from the replies alone."""
    if session.by_agent:
        ledger, name, recipe = replay_agent(session)
        seats = [
            Seat(seat, "agent", error=None if seat in ledger.opinions else "no opinion.") for seat in ledger.letters
        ]
    else:
        ledger, name, recipe = replay(session), session.record.settings.recipe_name, session.record.settings.recipe
        seats = seats_of(session, ledger)
    if not quorum(len(ledger.opinions), len(seats)):
        raise SynapseError(
            f"only {len(ledger.opinions)} of {len(seats)} seats have an opinion in {session.path('opinions')}. "
            "A report needs more than half."
        )
    call = None if session.by_agent else session.last_call("synthesis")
    synthesis = parse_synthesis(read_reply(session, "synthesis", call)) if session.has("synthesis.json") else None
    result = count(ledger, seats, recipe.verdict, synthesis, recipe.choices)
    result.title, result.recipe, result.layout = title_of(session.problem), name, recipe.report
    if session.by_agent and not synthesis:
        result.error = 'synthesis.json is missing, or is not a JSON object with "agreements" and "conflicts".'
    return result, ledger
