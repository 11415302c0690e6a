"""Every past session, searchable."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding

from synapse.session.history import Summary
from synapse.tui import summaries
from synapse.tui.page import Filtered


class Sessions(Filtered[Summary]):
    heading = "Past sessions"
    BINDINGS: ClassVar = [
        Binding("enter", "open", "Open"),
        Binding("u", "only_open", "Only open ones", tooltip="Hide or show the sessions that are done"),
        Binding("r", "reload", "Reload", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(summaries.table())
        self.sessions: list[Summary] | None = None
        self.only_open = False

    def on_screen_resume(self) -> None:
        self.action_reload()

    def action_reload(self) -> None:
        self.fill()
        self.latest(self._load)

    async def _load(self) -> None:
        with self.synapse.reporting():
            self.sessions = await summaries.load()
            self.fill()

    def fill(self, keep: bool = True) -> None:
        every = self.sessions or []
        found = [one for one in every if not (self.only_open and one.state == "done")]
        for word in self.filter.value.lower().split():
            found = [one for one in found if word in f"{one.title} {one.name} {one.recipe} {one.state}".lower()]
        empty = "Reading…" if self.sessions is None else "Nothing matches." if every else "None here yet."
        self.rows.show(found, empty, keep)
        self.rows.border_title = (
            f"{'Open sessions' if self.only_open else 'Sessions'}: {len(found):,} of {len(every):,}"
        )

    def on_rows_moved(self) -> None:
        session = self.rows.current
        self.detail.show("Session", summaries.describe(session) if session else Text())

    def action_only_open(self) -> None:
        self.only_open = not self.only_open
        self.fill()

    def action_open(self) -> None:
        if session := self.rows.current:
            self.synapse.open_session(session.folder)
