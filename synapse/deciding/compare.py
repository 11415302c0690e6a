"""What changed: within a session, from the first opinion to the answer; or between two sessions."""

import difflib
import re
from collections.abc import Iterator

from synapse.consensus.result import Claim, Result
from synapse.debate.stored import load_result
from synapse.report.shown import View
from synapse.report.view import tally, view
from synapse.session.folder import Session
from synapse.text import one_line


def first_to_final(session: Session) -> str:
    """Claim by claim, what became of the first seat's blind opinion, and what the panel added. It reads as a diff."""
    result = load_result(session)
    shown, first = view(result), next(seat.name for seat in result.seats if seat.answered)

    def own(claims: list[Claim]) -> list[Claim]:
        return [claim for claim in claims if claim.seat == first and not claim.round]

    groups: dict[str, list[str]] = {"Kept": [], "In conflict": [], "Dropped": [], "Added": []}
    marks = {"Kept": " ", "In conflict": " ", "Dropped": "-", "Added": "+"}
    fates = {claim.id: (group, why) for claims, group, why in _fates(shown) for claim in claims}
    for claim in sorted(own(result.claims()), key=lambda claim: (len(claim.id), claim.id)):
        group, why = fates[claim.id]
        groups[group].append(f"{claim.id}: {claim.text} ({why})")
    for conflict in shown.conflicts:
        others = [one for one in conflict.options if conflict.picked in (None, one.number) and not own(one.backers)]
        groups["Added"] += [f"{one.text} ({', '.join(one.seats)}, in conflict {conflict.number})" for one in others]
    added = [point for point in shown.standing() if not own(point.claims)]
    groups["Added"] += [f"{point.text} ({point.weight}, {point.backing})" for point in added]
    lines = [f"--- first opinion ({first})", "+++ final answer"]
    for group, items in groups.items():
        lines += [f"@@ {group}: {len(items)} @@", *(f"{marks[group]}{one_line(item)}" for item in items)]
    lines += ["@@ Answer @@", *(f"+{line}" for line in shown.answer.splitlines())] if shown.answer else []
    return "\n".join(lines)


def _fates(shown: View) -> Iterator[tuple[list[Claim], str, str]]:
    """Claims with the group that they end in, and why. A later fate overrides an earlier one."""
    for point in shown.points():
        yield point.claims, "Kept", f"{point.weight}, {point.backing if len(point.seats) > 1 else 'this seat alone'}"
    for conflict in shown.conflicts:
        for option in conflict.options:
            if conflict.picked is None:
                yield option.claims, "In conflict", f"option {option.number} of conflict {conflict.number}"
            elif conflict.picked == option.number:
                yield option.claims, "Kept", f"chosen in conflict {conflict.number}"
            else:
                yield option.claims, "Dropped", f"not chosen in conflict {conflict.number}"
    yield from ((p.claims, "Dropped", "refuted" if p.refuted else "dismissed") for p in shown.points() if not p.stands)
    yield shown.evidence.withdrawn, "Dropped", "withdrawn"


def against(session: Session, other: Session) -> str:
    """A unified diff from the other session's result to this one's."""
    return _diff(_outline(load_result(other)), _outline(load_result(session)), other.name, session.name)


def _outline(result: Result) -> str:
    lines = [
        tally(result),
        "## Positions",
        *(f"{seat.name} ({seat.model}): {seat.position or 'none'}" for seat in result.seats),
    ]
    lines.append("## Conflicts")
    for conflict in result.conflicts:
        lines += [conflict.question, *(f"- {one.option} ({', '.join(one.seats)})" for one in conflict.options)]
        lines += [f"Decided: {conflict.decision}"] if conflict.decision else []
    lines += [
        "## Answer",
        result.answer,
        "## Agreements",
        *(f"- {one.point} ({', '.join(one.seats)})" for one in result.agreements),
    ]
    return "\n".join([*lines, "## Findings", *(f"- {claim.seat}: {claim.text}" for claim in result.findings)])


def _diff(before: str, after: str, old: str, new: str) -> str:
    """By sentence, since models write a paragraph to a line."""
    sentences = [
        [part for part in re.split(r"\n|(?<=[a-z)][.!?]) +(?=[A-Z])", text) if part.strip()] for text in (before, after)
    ]
    return "\n".join(difflib.unified_diff(sentences[0], sentences[1], old, new, lineterm="", n=2)) or "No difference."
