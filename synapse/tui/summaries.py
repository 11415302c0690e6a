"""Past sessions as rows, for the home screen and the list of all of them."""

import asyncio
from typing import TYPE_CHECKING

from rich.text import Text

from synapse.tui.rows import Column, Rows
from synapse.tui.text import labelled, line, lines, plain

if TYPE_CHECKING:
    from synapse.session.history import Summary

STATES = {
    "running": ("▶", "cyan", "watch it"),
    "unfinished": ("‖", "magenta", "see its seats and resume it"),
    "waiting": ("…", "magenta", "see which reply files it needs"),
    "undecided": ("?", "yellow", "decide its conflicts"),
    "done": ("✓", "green", "read it"),
    "damaged": ("✗", "red", ""),
}
COLUMNS = (
    Column("State", 12),
    Column("Problem"),
    Column("Result", 62, needs=145),
    Column("Recipe", 9, needs=60),
    Column("Started", 10),
)


def table() -> "Rows[Summary]":
    return Rows(COLUMNS, _cells, key=lambda one: one.folder, id="sessions")


async def load(limit: int | None = None) -> "list[Summary]":
    def read() -> "list[Summary]":
        from synapse.session.history import list_sessions

        return list_sessions(limit=limit)

    return await asyncio.to_thread(read)


def _cells(one: "Summary") -> tuple[Text, ...]:
    mark, colour, _ = STATES[one.state]
    state, title = line(f"{mark} {one.state}", colour), line(one.title or one.name)
    return state, title, line(one.tally, "dim"), line(one.recipe, "dim"), line(one.created[:10], "dim")


def describe(one: "Summary") -> Text:
    _, colour, action = STATES[one.state]
    return lines(
        line(one.title or one.name, "bold"),
        plain(one.tally, "" if action else colour) if one.tally else None,
        labelled("Session", one.name),
        Text(f"Press enter to {action}.", colour) if action else None,
    )
