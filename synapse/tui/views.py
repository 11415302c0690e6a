"""The parts of a result, drawn."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from synapse import api
from synapse.consensus.markdown import clip
from synapse.consensus.result import Conflict, Option, Seat
from synapse.report.markdown import LONG_QUOTE, plural, spent
from synapse.terminal import prose
from synapse.tui.calls import TITLES, turns
from synapse.tui.text import labelled, line, lines, plain

NARROWEST_OPTION = 24


class Options:
    """A conflict's options with their quotes, as many side by side as the width allows."""

    def __init__(self, conflict: Conflict) -> None:
        self.conflict = conflict

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        numbered, across = list(enumerate(self.conflict.options, 1)), max(1, options.max_width // NARROWEST_OPTION)
        for start in range(0, len(numbered), across):
            table = Table(box=box.ROUNDED, expand=True, border_style="dim", header_style="")
            for number, option in (row := numbered[start : start + across]):
                picked = number == self.conflict.picked
                key = Text(f" {number} {'✓ ' * picked}", f"bold reverse {'green' if picked else 'cyan'}")
                label = line(option.option, "bold green" if picked else "bold")
                table.add_column(Text.assemble(key, " ", label), ratio=1, overflow="fold")
            table.add_row(*(_backing(option) for _, option in row))
            yield table


def _backing(option: Option) -> Text:
    parts = [line(f"{plural(len(option.seats), 'seat')}: {', '.join(option.seats)}", "dim")]
    for claim in option.claims:
        parts.append(Text.assemble(line(f"{claim.seat}:", "cyan"), " ", line(clip(claim.text, LONG_QUOTE))))
        parts += [line(f"Citation not found: {citation}", "red") for citation in claim.bad_citations]
        parts += [line(f"↳ {vote.seat} {vote.vote}s: {clip(vote.reason, LONG_QUOTE)}", "dim") for vote in claim.votes]
    return lines(*parts)


def conflict(result: api.Result, one: Conflict) -> RenderableType:
    parts: list[RenderableType] = [line(one.question, "bold"), Options(one)]
    if one.decision:
        parts.append(line(f"✓ Decided: {one.decision}", "bold green"))
    notes = {"Recommended": one.recommended, "Quickest check": one.check}
    parts += [labelled(label, text) for label, text in notes.items() if text]
    if result.answer:
        parts += [Text(), line(result.layout.answer, "bold underline"), prose(result.answer)]
    return Group(*parts)


def diff(session: api.Session) -> RenderableType:
    colours = {"-": "red", "+": "green", "@": "dim"}
    return lines(*(plain(text, colours.get(text[:1], "")) for text in api.first_to_final(session).split("\n")))


def insights(session: api.Session, result: api.Result) -> RenderableType:
    parts: list[RenderableType] = [Text("What each seat contributed", "bold underline")]
    for seat in result.seats:
        parts += _contribution(result, seat)
    if session.by_agent:
        return Group(*parts, Text("\nAn agent ran this session, so its calls and cost are not recorded.", "dim"))
    table = Table(*TITLES, box=None, pad_edge=False, header_style="dim")
    for turn in (found := turns(session.record, live=False)):
        table.add_row(*turn.cells())
    faults = [line(f"{turn.seat}: {turn.call.error}", "red") for turn in found if turn.call and turn.call.error]
    parts += [Text("\nWhat happened", "bold underline"), table, *faults, *(line(one, "dim") for one in result.sources)]
    return Group(*parts, Text("\nWhat it cost", "bold underline"), line(spent(result.usage)))


def _contribution(result: api.Result, seat: Seat) -> Iterator[Text]:
    name = Text.assemble(line(seat.name, "bold cyan"), " ", line(f"({seat.model})", "dim"), " ")
    if not seat.answered:
        yield name + line(f"No opinion: {seat.error}", "red")
        return
    agreed = sum(seat.name in one.seats for one in result.agreements)
    sides = sum(any(seat.name in option.seats for option in one.options) for one in result.conflicts)
    alone, withdrew = (
        sum(claim.seat == seat.name for claim in claims) for claims in (result.findings, result.withdrawn)
    )
    counts = f"{plural(agreed, 'agreement')}, {plural(sides, 'conflict')}, {plural(alone, 'finding')}"
    yield name + Text(counts + f", {withdrew} withdrawn" * bool(withdrew))
    notes = {"Position": seat.position, "Learned": seat.learned}
    yield from (Text("  ") + labelled(label, clip(text, LONG_QUOTE)) for label, text in notes.items() if text)
