"""What changed: within a session, from the first opinion to the answer; or between two sessions."""

import difflib
import re

from synapse.consensus.result import Result
from synapse.debate.outcome import recount
from synapse.deciding.stored import load_result
from synapse.report.markdown import tally
from synapse.session.folder import Session


def first_to_final(session: Session) -> str:
    """A unified diff from the first seat's blind opinion to the final answer."""
    answer, first = load_result(session).answer, recount(session)[1].transcript[0]
    return _diff(first.text, answer, f"first opinion ({first.seat})", "final answer")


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
