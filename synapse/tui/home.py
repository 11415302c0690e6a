"""The first screen: where to go, and the latest sessions."""

from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from synapse.tui import summaries
from synapse.tui.page import Page, Pane, titled
from synapse.tui.rows import Column, Rows
from synapse.tui.text import line, tilde

MENU = {
    "new": ("n", "New debate", "Put a problem to seats that cannot see each other"),
    "sessions": ("s", "Past sessions", "Search them, resume one, decide its conflicts"),
    "models": ("m", "Models", "Price, score and reach of each model you can use"),
    "settings": (",", "Settings", "Your usual models, recipe and timeout"),
}
WELCOME = (
    "Several models answer one problem without seeing each other. Synapse shows what they agree on, where they "
    "conflict, and what only one of them saw. You decide the conflicts, and get a plan."
)
RECENT = 40


class Home(Page):
    AUTO_FOCUS = "#menu"
    BINDINGS: ClassVar = [
        Binding("enter", "open", "Open"),
        Binding("tab", "app.focus_next", "Switch pane"),
        *(
            Binding(key.replace(",", "comma"), f"app.{to}", name, show=False, priority=True)
            for to, (key, name, _) in MENU.items()
        ),
        Binding("q", "app.quit", "Quit"),
        Binding("escape", "nothing", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.heading = tilde(Path.cwd())
        self.menu: Rows[str] = Rows([Column(width=1), Column(width=14), Column()], _cells, id="menu")
        self.recent, self.detail = summaries.table(), Pane("detail", can_focus=False)

    def content(self) -> ComposeResult:
        yield titled(self.menu, "Start")
        yield titled(self.recent, "Latest sessions")
        yield self.detail

    def on_mount(self) -> None:
        self.menu.show(MENU)
        self.set_interval(2, self.reload)

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.reload)

    def reload(self) -> None:
        if self.is_current:
            self.latest(self._load)

    async def _load(self) -> None:
        try:
            found, empty = await summaries.load(RECENT), "None here yet. Press n to start one."
        except OSError as error:
            found, empty = [], str(error)
        if not found or found != self.recent.items:
            self.recent.show(found, empty, keep=self.recent.has_focus)

    def on_descendant_focus(self) -> None:
        self.on_rows_moved()

    def on_rows_moved(self) -> None:
        if self.focused is self.recent and (session := self.recent.current):
            self.detail.show("Session", summaries.describe(session))
        else:
            self.detail.show("About", Text(WELCOME, "dim"))

    async def action_open(self) -> None:
        if self.focused is self.menu:
            await self.run_action(f"app.{self.menu.current}")
        elif session := self.recent.current:
            self.synapse.open_session(session.folder)


def _cells(place: str) -> tuple[Text, ...]:
    key, name, meaning = MENU[place]
    return line(key, "bold cyan"), line(name), line(meaning, "dim")
