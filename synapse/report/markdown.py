"""`consensus.md`: a page to decide from in half a minute, then its Evidence. It draws the view and decides nothing."""

import re
from collections.abc import Iterator, Sequence

from synapse.consensus.result import Claim, Result, Verification
from synapse.report.shown import Labelled, Point, ShownConflict, View
from synapse.report.ticks import FACT, set_dismissal
from synapse.report.view import view
from synapse.report.wording import spent
from synapse.text import fences, inline, one_line, quoted

LONG_QUOTE = 500
"""A longer claim keeps its paragraphs and lists where it is cited."""
_EVIDENCE = re.compile(r"^## Evidence\s*$", re.MULTILINE)
_FOUND = {"holds": "holds", "wrong": "is wrong", "unsure": "could not be settled"}


def render(result: Result) -> str:
    shown = view(result)
    report = "\n\n".join(filter(None, [*_page(shown), "## Evidence", *_evidence(shown)])) + "\n"
    for point in shown.points():
        if point.dismissed is not None:
            report = set_dismissal(report, [claim.id for claim in point.claims], point.dismissed)
    return report


def page_of(report: str) -> str:
    """The text above `## Evidence`. A report without that heading is all page."""
    headings = list(_EVIDENCE.finditer(report))
    return report[: headings[-1].start()].rstrip() + "\n" if headings else report


def answer_only(result: Result, bare: bool = False) -> str:
    """The answer with what must and should be done; empty if there is no answer. With `bare`, the answer alone."""
    if bare or result.verdict != "synthesis":
        return result.answer
    shown, lines = view(result), []
    for conflict in shown.conflicts:
        options = " / ".join(option.text for option in conflict.options)
        state = f"Decided: {conflict.decision}" if conflict.decision else f"Open: {options}"
        lines.append(f"{conflict.question} {state}")
    conditions = shown.conditions()
    for point in shown.standing():
        if point.weight != "note":
            option = conditions.get(point.claims[0].id)
            condition, place = f", if “{option}”" if option else "", f" ({point.place})" if point.place else ""
            lines.append(f"{point.weight.capitalize()}{condition}: {point.text}{place}")
    return "\n\n".join(filter(None, [shown.answer, "\n".join(f"- {one_line(line)}" for line in lines)]))


def point_line(point: Point) -> str:
    """A point as the page lists it."""
    weight = "" if point.weight == "note" else f"**{point.weight.capitalize()}:** "
    place = [f"`{point.place}`"] if point.place else []
    return f"- {weight}{inline(point.text)} ({inline(', '.join([point.backing, *place, *point.remarks]))})"


def cite(claims: Sequence[Claim]) -> str:
    """A group's claims as a list, whole and in their seats' own words, with the votes and checks on them."""
    authors = {claim.seat for claim in claims}
    return "\n".join(line for claim in claims for line in _cited(claim, authors))


def _cited(claim: Claim, authors: set[str]) -> Iterator[str]:
    origin = ", assigned as challenger" if claim.assigned else f", round {claim.round}" if claim.round else ""
    if fences(claim.text) or (len(claim.text) > LONG_QUOTE and "\n" in claim.text):
        yield f"- {claim.seat} ({claim.id}{origin}):"
        yield from (f"  {line}" for line in quoted(claim.text).split("\n"))
    else:
        yield f"- {claim.seat} ({claim.id}{origin}): {inline(claim.text)}"
    for citation in claim.bad_citations:
        yield f"  - **Citation not found** in what the seats were given: {inline(citation)}"
    for vote in claim.votes:
        if vote.vote == "dispute" or vote.seat not in authors:  # A seat's own claim says more than its vote.
            yield f"  - {vote.seat} {vote.vote}s{': ' + inline(vote.reason) if vote.reason else ''}"
    if claim.verification:
        yield f"  - Checked by {inline(claim.verification.model)}, it {_found(claim.verification)}"
    if claim.withdrawn:
        yield f"  - Withdrawn: {inline(claim.withdrawn)}"


def _found(verification: Verification) -> str:
    return f"{_FOUND[verification.verdict]}: {inline(verification.evidence)}".removesuffix(": ")


def _listed(title: str, entries: list[Labelled]) -> Iterator[str]:
    if entries:
        yield title
        yield "\n".join(f"- **{inline(one.label)}**: {inline(one.text)}".removesuffix(": ") for one in entries)


def _page(shown: View) -> Iterator[str]:
    yield f"# {inline(shown.title)}"
    yield "\n>\n".join(f"> {inline(warning)}" for warning in shown.warnings)
    yield f"**{inline(shown.headline.text)}**"
    yield inline(shown.headline.others)
    if shown.answer:
        yield f"## {inline(shown.answer_title)}" if shown.answer_title else ""
        # Code stays in a block quote, where none of its lines can pass for a heading or a box of ours.
        yield quoted(shown.answer) if fences(shown.answer) else re.sub(r"(?m)^> ?", "", quoted(shown.answer))
    yield from _listed("## Positions, not compared", shown.positions)
    yield f"## {shown.replies_title}" if shown.replies else ""
    yield from (f"### {inline(reply.label)}\n\n{quoted(reply.text)}" for reply in shown.replies)
    yield "## Conflicts" if shown.conflicts else ""
    for conflict in shown.conflicts:
        yield from _conflict(conflict)
    for section in shown.sections:
        if lines := [point_line(point) for point in section.points if point.on_page]:
            yield from (f"## {inline(section.title)}", "\n".join(lines))
    yield from _listed("## Since the last review", shown.earlier)
    yield shown.rest


def _conflict(conflict: ShownConflict) -> Iterator[str]:
    boxes = [f"- [ ] {one.number}. {inline(one.text)} ({', '.join(one.seats)})" for one in conflict.options]
    yield "\n".join([f"### Conflict {conflict.number}: {inline(conflict.question)}", *boxes, "- [ ] Other:"])
    yield FACT if conflict.kind == "fact" else ""
    for option in conflict.options:
        yield f"Checked in the code, {option.number} {_found(option.verification)}" if option.verification else ""
    yield inline(conflict.advice)
    for option in conflict.options:
        if lines := [point_line(point) for point in option.then if point.on_page]:
            yield "\n".join([f"If {option.number}:", *lines])


def _evidence(shown: View) -> Iterator[str]:
    for conflict in shown.conflicts:
        yield f"### Behind conflict {conflict.number}: {inline(conflict.question)}"
        for option in (option for option in conflict.options if option.claims):
            yield f"For {option.number}: {inline(option.text)}\n{cite(option.backers)}".rstrip()
            yield from (_backed(point, f"if {option.number}") for point in option.then)
    for section in shown.sections:
        yield f"### Behind the {section.kind}"
        for point in section.points:
            backing = "; ".join([f"{point.backing}: {', '.join(point.seats)}", *point.remarks])
            yield _backed(point, backing if section.kind == "agreements" else "")
    evidence = shown.evidence
    yield f"### Withdrawn\n\n{cite(evidence.withdrawn)}" if evidence.withdrawn else ""
    yield f"### {inline(evidence.reasoning_title)}" if evidence.reasoning else ""
    yield from (f"**{inline(one.label)}**\n\n{quoted(one.text)}" for one in evidence.reasoning)
    yield from _listed("### Seats", evidence.seats)
    yield "Each seat's whole reply, with its reasoning, is in this session's `opinions/`."
    yield f"### Critique\n\n{quoted(evidence.critique)}" if evidence.critique else ""
    yield "### Sources\n\n" + "\n".join(f"- {inline(one)}" for one in evidence.sources) if evidence.sources else ""
    yield f"### Time and cost\n\n{spent(evidence.usage)}."


def _backed(point: Point, backing: str) -> str:
    """A point with its claims. A finding in its seat's own words needs no heading that says them again."""
    if not backing and not point.refuted and one_line(point.claims[0].text).startswith(point.text.rstrip("…")):
        return cite(point.claims)
    heading = f"**{'Refuted: ' if point.refuted else ''}{inline(point.text.replace('**', ''))}**"
    return f"{heading} ({backing or point.backing})\n{cite(point.claims)}"
