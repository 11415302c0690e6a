"""`consensus.md`: made to be decided in half a minute, in a terminal, an editor or on GitHub."""

from collections.abc import Iterator, Sequence

from synapse.consensus.count import best_seats
from synapse.consensus.markdown import clip, inline, quoted
from synapse.consensus.result import Claim, Conflict, Result, Usage

LONG_QUOTE = 500
"""A longer claim is cut where it is cited, and stands whole at the end."""


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(cost: float | None) -> str:
    return (
        "cost unknown"
        if cost is None
        else "under $0.0001"
        if 0 < cost < 1e-4
        else f"${cost:.{4 if 0 < cost < 0.1 else 2}f}"
    )


def tally(result: Result) -> str:
    """The result in one line. The percentage never goes without its counts."""
    seats = f"{result.answering} of {len(result.seats)} seats"
    if len(result.seats) == 1:
        choice = result.seats[0].choice
        return f"Verdict: {choice}" if choice else "One seat's opinion"
    if result.verdict == "none":
        return f"{plural(len(result.findings), 'claim')} not compared, {seats}"
    counts = (
        f"{len(result.agreements)} agreed, {plural(len(result.conflicts), 'conflict')}, "
        f"{plural(len(result.findings), 'finding')}, {seats}"
    )
    return counts if result.agreement is None else f"{result.agreement}% agreement: {counts}"


def spent(usage: Usage) -> str:
    parts = [
        plural(usage.calls, "call"),
        *([f"{usage.reused} reused"] if usage.reused else []),
        f"{usage.seconds:.1f} s",
    ]
    known = usage.tokens_in is not None and usage.tokens_out is not None
    parts.append(f"{usage.tokens_in:,} tokens in, {usage.tokens_out:,} out" if known else "tokens unknown")
    parts.append(dollars(usage.cost))
    if usage.cost is not None and usage.unpriced:
        parts[-1] += f" plus {plural(usage.unpriced, 'call')} of unknown cost"
    return ", ".join(parts)


def render(result: Result) -> str:
    return "\n\n".join(part for part in _parts(result) if part) + "\n"


def cite(claims: Sequence[Claim], whole: bool = False) -> str:
    """A group's claims as a list, in their seats' own words, with the votes on them."""
    authors = {claim.seat for claim in claims}
    return "\n".join(line for claim in claims for line in _cited(claim, authors, whole))


def _cited(claim: Claim, authors: set[str], whole: bool) -> list[str]:
    marks = [claim.id]
    marks += ["assigned as challenger"] if claim.assigned else [f"round {claim.round}"] if claim.round else []
    text = claim.text if whole or len(claim.text) <= LONG_QUOTE else clip(claim.text, LONG_QUOTE // 2)
    lines = [f"- {claim.seat} ({', '.join(marks)}): {inline(text)}"]
    lines += [
        f"  - **Citation not found** in what the seats were given: {inline(citation)}"
        for citation in claim.bad_citations
    ]
    for vote in claim.votes:
        if vote.vote == "dispute" or vote.seat not in authors:  # its own claim says more than its nod does
            lines.append(f"  - {vote.seat} {vote.vote}s{': ' + inline(vote.reason) if vote.reason else ''}")
    if claim.withdrawn:
        lines.append(f"  - Withdrawn: {inline(claim.withdrawn)}")
    return lines


def _parts(result: Result) -> Iterator[str]:
    yield f"# {inline(result.title) or 'Consensus'}"
    missing = [f"Missing: {seat.name} ({seat.model}): {seat.error}" for seat in result.seats if not seat.answered]
    warnings = [*missing, *([result.error] if result.error else []), *result.warnings]
    yield "\n>\n".join(f"> {inline(warning)}" for warning in warnings)
    yield f"**{inline(tally(result))}**"
    if len(result.seats) > 1 and result.choices:
        made = [
            f"{inline(choice)} {len(seats)} ({', '.join(seats)})" for choice, seats in result.choices.items() if seats
        ]
        silent = [seat.name for seat in result.seats if seat.answered and not seat.choice]
        yield "Verdicts: " + "; ".join(made + ([f"no choice made ({', '.join(silent)})"] if silent else []))
    if result.conflicts:
        yield "## Conflicts\n\nTick one box in each, then run `synapse decide` on this session."
        for number, conflict in enumerate(result.conflicts, 1):
            yield from _conflict(number, conflict)
    yield from _answer(result)
    side_by_side = result.verdict == "none" and len(result.seats) > 1
    if side_by_side:
        yield from _passages(result, "The conversation" if any(p.round for p in result.passages) else "Replies")
    yield from _agreements(result)
    yield from _findings(result)
    if not side_by_side:
        yield from _passages(result, "Reasoning")
    yield from _seats(result)
    if result.critique:
        yield f"## Critique\n\n{quoted(result.critique)}"
    if long := [claim for claim in result.claims() if len(claim.text) > LONG_QUOTE]:
        yield "## Long claims in full"
        yield from (f"**{claim.id}, {claim.seat}**\n\n{quoted(claim.text)}" for claim in long)
    if result.sources:
        yield "## Sources\n\n" + "\n".join(f"- {inline(source)}" for source in result.sources)
    yield f"## Time and cost\n\n{spent(result.usage)}."


def _conflict(number: int, conflict: Conflict) -> Iterator[str]:
    options = list(enumerate(conflict.options, 1))
    boxes = [f"- [ ] {index}. {inline(option.option)} ({', '.join(option.seats)})" for index, option in options]
    yield "\n".join([f"### Conflict {number}: {inline(conflict.question)}", *boxes, "- [ ] Other:"])
    yield f"**Recommended:** {inline(conflict.recommended)}" if conflict.recommended else ""
    yield f"**Quickest check:** {inline(conflict.check)}" if conflict.check else ""
    yield from ("\n".join([f"For {index}:", cite(option.claims)]) for index, option in options if option.claims)


def _answer(result: Result) -> Iterator[str]:
    if len(result.seats) == 1 or result.verdict == "none" or result.error:
        return
    yield f"## {inline(result.layout.answer)}"
    if result.verdict == "judge":
        scores = ", ".join(
            f"{s.name} {'not scored' if s.score is None else f'{s.score:g}'}" for s in result.seats if s.answered
        )
        best = best_seats(result.seats)
        yield f"{'A tie between' if len(best) > 1 else 'The best opinion is by'} {' and '.join(best)} ({scores})."
    elif result.verdict == "majority":
        yield (
            "The position that most seats hold:" if result.answer else "None: no position has more seats than another."
        )
    else:
        yield "In the lead's words, which code does not check:" if result.answer else "The lead gave none."
    yield quoted(result.answer) if result.answer else ""


def _agreements(result: Result) -> Iterator[str]:
    if result.agreements:
        yield f"## {inline(result.layout.agreements)}"
    for agreement in result.agreements:
        late = f"; {', '.join(agreement.after_rebuttal)} only after a rebuttal" if agreement.after_rebuttal else ""
        seats = f"{len(agreement.seats)} of {result.answering}: {', '.join(agreement.seats)}{late}"
        yield "\n".join([f"**{inline(agreement.point.replace('**', ''))}** ({seats})", cite(agreement.claims)])


def _findings(result: Result) -> Iterator[str]:
    title, lead_in = (
        inline(result.layout.findings),
        "Each was seen by one seat alone, and the others said nothing of it.",
    )
    if len(result.seats) == 1:
        title, lead_in = "Position and claims", ""
    elif result.verdict == "none" or result.error:
        title, lead_in = "Claims, not compared", ""
    elif result.verdict == "majority":
        lead_in = "A majority vote compares positions only, so these claims were not compared."
    sections = [
        (title, lead_in, [claim for claim in result.findings if not claim.assigned]),
        (
            "The challenger's case",
            "These findings were argued on assignment, and count in no percentage.",
            [c for c in result.findings if c.assigned],
        ),
        ("Withdrawn", "", result.withdrawn),
    ]
    for heading, sentence, claims in sections:
        if claims:
            yield from (f"## {heading}", sentence, "\n".join(cite([claim]) for claim in claims))


def _passages(result: Result, title: str) -> Iterator[str]:
    if result.passages:
        yield f"## {inline(result.layout.reasoning or title)}"
        spoke = any(passage.round for passage in result.passages)  # then they call each other by their letters
        models = {seat.name: f"{seat.letter}, " * spoke + inline(seat.model) for seat in result.seats}
        for passage in result.passages:
            when = f", round {passage.round}" if passage.round else ""
            yield f"### {passage.seat} ({models[passage.seat]}){when}" if len(models) > 1 else ""
            yield quoted(passage.text)


def _seats(result: Result) -> Iterator[str]:
    lines = []
    for seat in result.seats:
        gave_up = [claim for claim in result.withdrawn if claim.seat == seat.name]
        notes = [inline(seat.learned)] if seat.answered else ["No opinion."]
        if gave_up:
            what = "its position" if any(claim.position for claim in gave_up) else "a claim"
            notes.append(f"**Changed its mind** on {what} ({', '.join(claim.id for claim in gave_up)}).")
        lines.append(f"- **{seat.name}** ({inline(seat.model)}): {' '.join(notes).strip()}".removesuffix(": "))
    if result.lead:
        lines.append(f"- Grouped by {inline(result.lead)}; counted by code.")
    yield "## What we learned" if any(seat.learned for seat in result.seats) else "## Seats"
    yield "\n".join(lines)
