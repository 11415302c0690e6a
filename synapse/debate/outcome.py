"""Completes a counted result with what only the run knows: warnings, checked citations, sources, time and cost."""

from collections.abc import Sequence

from synapse.consensus.citations import Citations
from synapse.consensus.result import Passage, Result
from synapse.debate.state import Debate
from synapse.models.base import by_hand
from synapse.project.snapshot import Snapshot
from synapse.session.folder import EXCERPTS, Session, around
from synapse.session.records import CallRecord
from synapse.session.usage import usage


def _lines(name: str, snapshot: Snapshot | None, attachments: dict[str, str]) -> list[bytes]:
    if snapshot and name not in attachments:
        return (snapshot.root / name).read_bytes().splitlines()
    return attachments[name].encode().splitlines()


def citations_in(snapshot: Snapshot | None, attachments: dict[str, str], problem: str = "") -> Citations:
    """What a citation can point at: the project's files and the attachments."""
    names = [*attachments, *(snapshot.files if snapshot else ())]
    pasted = "\n".join([problem, *(text for text in attachments.values() if not snapshot or "\n+++ " in text)])
    return Citations(names, lambda name: len(_lines(name, snapshot, attachments)), pasted, project_read=bool(snapshot))


def _excerpts(result: Result, snapshot: Snapshot | None, attachments: dict[str, str]) -> dict[str, dict[int, str]]:
    """The lines around each cited place. The snapshot will be gone, and the project will have moved on."""
    wanted: dict[str, set[int]] = {}
    for location in (location for claim in result.claims() for location in claim.locations):
        if location.path in attachments or (snapshot and location.path in snapshot.files):  # not only in a diff
            wanted.setdefault(location.path, set()).update(around(location))
    return {
        path: {
            number: line.decode(errors="replace")[:300]
            for number, line in enumerate(_lines(path, snapshot, attachments), 1)
            if number in numbers
        }
        for path, numbers in wanted.items()
    }


def complete(debate: Debate, session: Session, snapshot: Snapshot | None) -> Result:
    result, record, recipe = debate.result, session.record, debate.settings.recipe
    attachments = {one.name: one.text for one in session.material.attachments}
    result.title, result.recipe, result.layout = record.title, record.settings.recipe_name, recipe.report
    result.lead = debate.lead.call.who if debate.lead and debate.lead.call and debate.lead.reply else None
    result.warnings += [*_call_warnings(record.calls), *record.warnings, *_one_model(result)]
    if recipe.verdict == "none" and len(result.seats) > 1:
        result.passages = debate.ledger.transcript
    elif recipe.report.reasoning:
        opinions = debate.ledger.opinions.items()
        result.passages = [Passage(seat, one.reasoning) for seat, one in opinions if one.reasoning]
    citations_in(snapshot, attachments, session.problem).mark(result.claims())
    if excerpts := _excerpts(result, snapshot, attachments):
        session.store(EXCERPTS, excerpts)
    for seat in result.seats:
        own = [call for call in record.calls if call.seat == seat.name and call.stage in ("opinion", "rebuttal")]
        seat.opened = list(dict.fromkeys(path for call in own for path in call.opened))
    cut = [set(step.call.unseen) for step in debate.opinions if step.call and step.reply]
    result.unseen = sorted({*session.material.unseen, *set.intersection(*cut)})
    project = f"Project: {len(snapshot.files):,} files, as they were when the seats read them" if snapshot else ""
    result.sources = [
        project or "No project was read",
        *([f"Attached: {', '.join(attachments)}"] if attachments else []),
        *(snapshot.notes if snapshot else ()),
        *record.sources,
    ]
    record.repeated = sorted(debate.repeated)
    result.usage = usage(record.calls)
    return result


def _one_model(result: Result) -> list[str]:
    models = {seat.model for seat in result.seats if seat.answered}
    if result.answering < 2 or len(models) > 1:
        return []
    if by_hand(model := models.pop()):
        return [
            "Every reply came through files, so Synapse cannot tell whether the seats were blind, or ran on one model."
        ]
    return [f"Every seat ran on one model ({model}), so they may share its mistakes."]


def _call_warnings(calls: Sequence[CallRecord]) -> list[str]:
    last = {call.step: call for call in calls}
    said: dict[tuple[str, str], dict[str, None]] = {}
    for call in calls:
        final, notes = last[call.step], []
        if call is final and call.state == "answered":
            notes = [*call.notes, *(["Its reply was cut off, so its end is missing."] if call.cut_off else [])]
        elif call.error and final.state == "answered":
            notes = [f"Replaced by {final.who} after: {call.error}"] if final.model != call.model else []
        elif call.error and call.stage in ("verification", "recheck"):
            notes = [f"The points that it was to verify are unchecked: {call.error}"]
        elif call.error and call.stage != "opinion":
            notes = [f"Abstained in round {call.round}: {call.error}" if call.round else call.error]
        for note in notes:
            said.setdefault((call.who, note), {})[call.seat] = None
    return [f"{', '.join(seats)} ({model}): {note}" for (model, note), seats in said.items()]
