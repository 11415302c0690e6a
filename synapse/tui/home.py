"""The first screen: where to go, and the past sessions. It starts with the latest, and reads all when searched."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from synapse.tui.rows import Column, Rows
from synapse.tui.screen import FilteredScreen, titled
from synapse.tui.text import line, lines, plain, tilde

if TYPE_CHECKING:
    from synapse.api import Summary

MENU = """\
[bold cyan]n[/]  New debate      [dim]Put a problem to seats that cannot see each other[/]
[bold cyan]s[/]  Past sessions   [dim]Search their problems and reports[/]
[bold cyan]m[/]  Models          [dim]Price, score and reach of each model you can use[/]
[bold cyan],[/]  Settings        [dim]Your usual models, recipe and budget[/]"""
WELCOME = (
    "Several models answer one problem without seeing each other. Synapse shows what they agree on, where they "
    "conflict, and what only one of them saw. You decide the conflicts, and get a plan."
)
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
RECENT = 40


class HomeScreen(FilteredScreen["Summary"]):
    BINDINGS: ClassVar = [
        Binding("enter", "open", "Open"),
        Binding("n", "app.show('new')", "New debate", show=False, priority=True),
        Binding("slash,s", "filter", "Search", priority=True),
        Binding("m", "app.show('models')", "Models", show=False, priority=True),
        Binding("comma", "app.show('settings')", "Settings", show=False, priority=True),
        Binding("u", "only_open", "Only open ones", tooltip="Hide or show the sessions that are done"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self) -> None:
        super().__init__(Rows(COLUMNS, _cells, key=lambda one: one.folder))
        self.heading, self.only_open = tilde(Path.cwd()), False
        self.sessions: list[Summary] | None = None
        self.limit: int | None = RECENT
        self.searched: dict[str, set[str]] = {}
        """For each filter, the folders whose problem or report has its words."""

    def content(self) -> ComposeResult:
        yield titled(Static(MENU, id="menu"), "Start")
        yield from super().content()

    def on_mount(self) -> None:
        self.set_interval(2, lambda: self.reload() if self.limit and self.is_current else None)

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.reload)

    def reload(self) -> None:
        async def load() -> None:
            with self.shell.reporting():  # the first use of `runs` imports the API, so that too is in the thread
                self.sessions = await asyncio.to_thread(lambda: self.shell.runs.summaries(self.limit))
                self.searched = {}
                self.fill()

        self.latest(load, group="reload")

    async def _search(self) -> None:
        words = self.filter.value
        await asyncio.sleep(0.15)  # the next key replaces this search
        with self.shell.reporting():
            found = await asyncio.to_thread(self.shell.runs.summaries, words=words)
            self.searched[words] = {one.folder for one in found}
            self.fill()

    def fill(self, keep: bool = True) -> None:
        """What the list itself shows is matched at once. Matches in problems and reports follow."""
        every, text = self.sessions or [], self.filter.value
        if self.limit and (self.filter.display or self.only_open or self.rows.cursor == RECENT - 1):
            self.limit = None
            self.reload()
        if searching := bool(text.strip()) and text not in self.searched:
            self.latest(self._search)
        found = [one for one in every if not (self.only_open and one.state == "done")]
        for word in text.casefold().split():
            found = [one for one in found if one.folder in self.searched.get(text, ()) or word in _listed(one)]
        empty = "Nothing matches." if every else "None here yet. Press n to start one."
        keep = keep and self.rows.cursor > 0  # at the top, the cursor stays on whichever session is the latest
        self.rows.show(found, "Reading…" if self.sessions is None or searching else empty, keep)
        count = f"{'Open sessions' if self.only_open else 'Sessions'}: {len(found):,} of {len(every):,}"
        self.rows.border_title = "Latest sessions" if self.limit else count

    def on_rows_moved(self) -> None:
        if not (one := self.rows.current):
            self.detail.show("About", Text(WELCOME, "dim"))
            return
        _, colour, action = STATES[one.state]
        hint = Text(f"Press enter to {action}.", colour) if action else None
        tally = plain(one.tally, "" if action else colour) if one.tally else None
        self.detail.show(one.name, lines(line(one.title or one.name, "bold"), tally, hint))

    def action_only_open(self) -> None:
        self.only_open = not self.only_open
        self.fill()

    def action_open(self) -> None:
        if session := self.rows.current:
            self.shell.open_session(session.folder)


def _listed(one: "Summary") -> str:
    return f"{one.title} {one.name} {one.recipe} {one.state}".casefold()


def _cells(one: "Summary") -> tuple[Text, ...]:
    mark, colour, _ = STATES[one.state]
    state, title = line(f"{mark} {one.state}", colour), line(one.title or one.name)
    return state, title, line(one.tally, "dim"), line(one.recipe, "dim"), line(one.created[:10], "dim")
