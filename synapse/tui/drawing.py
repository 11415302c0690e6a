"""Draws the view of a result: its page, the Evidence behind one conflict or point, and what the seats contributed."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.styled import Styled
from rich.table import Column, Table
from rich.text import Text

from synapse import api
from synapse.report.markdown import cite, point_line
from synapse.report.shown import Labelled, Point, ShownConflict, View
from synapse.report.ticks import FACT
from synapse.report.wording import spent
from synapse.terminal import prose
from synapse.text import inline
from synapse.tui.text import labelled, line, lines, plain

Part = tuple[int | str | None, RenderableType]
"""A block of the page, with a conflict's number, a point's first claim, or None for other text."""


def page(shown: View, every_point: bool) -> Iterator[Part]:
    """Dismissed points stay, struck out, so that they can be restored."""

    def listed(title: Text, points: list[Point]) -> Iterator[Part]:
        if wanted := [one for one in points if every_point or one.on_page or one.dismissed is not None]:
            yield None, title
            yield from ((one.claims[0].id, _point(one)) for one in wanted)

    warnings = [line(warning, "yellow") for warning in shown.warnings]
    yield None, lines(*warnings, line(shown.headline.text, "bold"), line(shown.headline.others) or None)
    if shown.answer:
        yield None, Group(_heading(shown.answer_title) if shown.answer_title else "", prose(shown.answer))
    yield None, _entries("Positions, not compared", shown.positions)
    yield from ((None, Group(_heading(reply.label), prose(reply.text))) for reply in shown.replies)
    for conflict in shown.conflicts:
        yield None, ""
        yield conflict.number, _conflict(conflict)
        for option in conflict.options:
            lost = conflict.picked not in (None, option.number)
            yield from listed(line(f"If {option.number}{' (not chosen)' if lost else ''}:", "italic"), option.then)
    for section in shown.sections:
        yield from listed(_heading(section.title), section.points)
    yield None, _entries("Since the last review", shown.earlier)
    if shown.rest and not every_point:
        yield None, lines(Text(), line(f"{shown.rest} Press a to list them here.", "dim"))


def _heading(title: str) -> Text:
    return lines(Text(), line(title, "bold underline"))


def _entries(title: str, entries: list[Labelled]) -> Group:
    return Group(_heading(title), *(labelled(one.label, one.text) for one in entries)) if entries else Group()


def _point(point: Point) -> RenderableType:
    drawn = prose(point_line(point))
    if point.stands:
        return drawn
    fate = "Refuted." if point.dismissed is None else f"Dismissed. {point.dismissed}"
    return Group(Text(" ") + line(fate, "yellow"), Styled(drawn, "strike dim"))


def _conflict(conflict: ShownConflict) -> Group:
    options = []
    for option in conflict.options:
        picked = option.number == conflict.picked
        key = Text(f" {'✓' if picked else option.number} ", f"bold reverse {'green' if picked else 'cyan'}")
        found = option.verification
        checked = f"\n\nChecked in the code, {found.verdict}: {inline(found.evidence)}" if found else ""
        options.append((key, prose(inline(f"{option.text} ({', '.join(option.seats)})") + checked)))
    states = {"decided": f"✓ Decided: {conflict.decision}", "skipped": "Skipped: left open on purpose."}
    notes = [
        line(states.get(conflict.state, ""), "bold green"),
        plain(conflict.edits, "yellow"),
        line(FACT if conflict.kind == "fact" else "", "dim"),
    ]
    question = Styled(prose(inline(f"Conflict {conflict.number}: {conflict.question}")), "bold")
    return Group(question, _hanging(options), *filter(None, notes), prose(inline(conflict.advice)))


def evidence(session: api.Session, item: ShownConflict | Point) -> Group:
    """The claims in their seats' own words, then the lines that they cite, as the seats saw them."""
    parts: list[RenderableType] = []
    if isinstance(item, Point):
        claims = item.claims
        parts += [Styled(prose(inline(item.text)), "bold"), prose(cite(claims))]
    else:
        claims = [claim for option in item.options for claim in option.claims]
        parts.append(Styled(prose(inline(item.question)), "bold"))
        for option in item.options:
            parts += [_heading(f"For {option.number}: {option.text}"), prose(cite(option.claims))]
    for place in dict.fromkeys(place for claim in claims for place in claim.locations):
        if excerpt := session.excerpt(place):
            cited = range(place.line, place.end_line + 1)
            code = [(f"{n:4}", plain(text.expandtabs(4), "cyan" if n in cited else "")) for n, text in excerpt]
            parts += [_heading(f"{place.path}:{place.line}"), _hanging(code)]
    return Group(*parts)


def _hanging(rows: Sequence[tuple[str | Text, RenderableType]]) -> Table:
    """Each text wraps beside its mark."""
    table = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for row in rows:
        table.add_row(*row)
    return table


def diff(session: api.Session) -> Table:
    rows = []
    for text in api.first_to_final(session).split("\n"):
        mark, words = ("", text) if text.startswith(("@@ ", "--- ", "+++ ")) else (text[:1], text[1:])
        rows.append((mark, plain(words, {"-": "red", "+": "green", "": "bold"}.get(mark, ""))))
    return _hanging(rows)


def insights(shown: View) -> Group:
    found = shown.evidence
    critique = [_heading("Critique"), prose(found.critique)] if found.critique else []
    sources = [_heading("Sources"), *map(line, found.sources)] if found.sources else []
    seats = _entries("What each seat contributed", found.seats)
    return Group(seats, *critique, *sources, _heading("Time and cost"), line(spent(found.usage)))
