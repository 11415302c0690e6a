"""The model browser. It shows what is known at once and fetches in the background; only `P` calls a model."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding

from synapse.api import check_models
from synapse.catalog.scores import CREDIT
from synapse.config import load_config, save_config
from synapse.report.wording import plural
from synapse.setup import browser
from synapse.setup.browser import Model
from synapse.tui.dialogs import Ask, Pick
from synapse.tui.form import LEAD
from synapse.tui.rows import Column, Heading, Rows
from synapse.tui.screen import FilteredScreen
from synapse.tui.shell import Shell
from synapse.tui.text import labelled, line, lines

_SHAPES = ((0, False, 0), (5, True, 0), (6, True, 0), (7, True, 0), (5, True, 0), (8, True, 110), (6, True, 110))
COLUMNS = [
    *(Column(title, *shape) for title, shape in zip(browser.TITLES, _SHAPES, strict=False)),
    Column("Ping", 22, needs=110),
    Column("Ping", 9, below=110),
]


class KnownModels:
    """The models, and the work on them, which goes on after the browser is closed."""

    def __init__(self, app: Shell) -> None:
        self.app = app
        self.models: list[Model] = []
        self.faults: list[str] = []
        self.pinging: set[str] = set()
        self.fetching = self.opened = False

    def _changed(self) -> None:
        for screen in self.app.screen_stack:
            if isinstance(screen, ModelsScreen) and screen.is_mounted:
                screen.fill()

    def _update(self, name: str, change: Callable[[Model], Model]) -> None:
        self.models = [change(model) if model.name == name else model for model in self.models]
        self._changed()

    async def load(self, fetch: bool = False) -> None:
        fetch, self.opened = (fetch or not self.opened) and not self.fetching, True
        self.fetching |= fetch
        with self.app.reporting():
            config = load_config(self.app.config_file)
            self.models = await asyncio.to_thread(browser.known, config)
            self._changed()
            if fetch:
                self.faults = await browser.refresh(config)
                self.models = await asyncio.to_thread(browser.known, load_config(self.app.config_file))
        self.fetching &= not fetch
        self._changed()

    async def ping(self, name: str) -> None:
        if name in self.pinging:
            return
        self.pinging.add(name)
        self._changed()
        with self.app.reporting():
            found = await browser.ping(load_config(self.app.config_file), name)
            self._update(name, lambda model: replace(model, ping=found))
        self.pinging.discard(name)
        self._changed()

    def star(self, name: str) -> None:
        before = load_config(self.app.config_file).favourites
        after = [one for one in before if one != name] if name in before else [*before, name]
        save_config({"favourites": after or None}, self.app.config_file)
        self._update(name, lambda model: replace(model, favourite=name in after))


@cache
def known_models(app: Shell) -> KnownModels:
    return KnownModels(app)


class ModelsScreen(FilteredScreen[Model]):
    BINDINGS: ClassVar = [
        Binding("enter", "choose", "Seat it", tooltip="Choose this model for a seat"),
        Binding("P", "ping", "Ping", tooltip="Ping: one tiny real call, to see whether it answers"),
        Binding("v", "view", "View", tooltip="Switch between the provider and the value view"),
        Binding("f", "star", "Favourite", tooltip="Make it a favourite, or not"),
        Binding("t", "type", "Type", tooltip='Type a model that is not listed, or "A or B"', priority=True),
        Binding("r", "fetch", "Fetch the lists again", show=False),
    ]

    def __init__(
        self, text: str = "", value: bool = False, seat: str = "", then: Callable[[str], None] | None = None
    ) -> None:
        """With a `seat`, the model that is chosen goes to `then` and the browser closes."""
        super().__init__(Rows(COLUMNS, self._cells, key=lambda model: model.name, id="models"), text)
        self.heading = f"Choose a model for {seat}" if seat else "Models"
        self.by_value, self.then, self.known = value, then, known_models(self.shell)

    def on_mount(self) -> None:
        self.app.run_worker(self.known.load())
        self.fill()

    def fill(self, keep: bool = True) -> None:
        known = self.known
        found = browser.matching(known.models, self.filter.value)
        groups = (browser.by_value if self.by_value else browser.by_provider)(found)
        rows: list[Model | Heading] = []
        for name, group in groups.items():
            rows += [Heading(name), *group]
        none = "No model found. Press t to type a name; `synapse doctor` says what is missing."
        looking = known.fetching or not known.opened
        self.rows.show(rows, "Looking…" if looking else "Nothing matches." if known.models else none, keep)
        view = "By value" if self.by_value else "By provider"
        fetching = " · fetching…" if known.fetching else ""
        self.rows.border_title = f"{view}: {len(found):,} of {len(known.models):,}{fetching}"
        self.rows.border_subtitle = line(browser.LEGEND)

    def _cells(self, model: Model) -> list[Text]:
        cells = [line(cell, "dim" if cell == browser.UNKNOWN else "") for cell in model.cells()]
        cells[0] = Text.assemble(("★ " if model.favourite else "  ", "yellow"), cells[0])
        if model.name in self.known.pinging:
            return [*cells[:-1], *[Text("pinging…", "yellow")] * 2]
        if not model.ping:
            return [*cells, cells[-1]]
        colour = "red" if model.ping.cause else "green"
        return [*cells[:-1], line(cells[-1].plain, colour), line(model.ping.status, colour)]

    def on_rows_moved(self) -> None:
        model, facts = self.rows.current, []
        if model:
            ping, used, (*_, cost, seconds, _) = model.ping, model.measured, model.cells()
            reach = browser.explain(ping) if ping else "never. P makes one tiny real call."
            price = "cost unknown" if cost == browser.UNKNOWN else cost
            own = (
                f"{seconds}, {price} (median of {plural(used.debates, 'debate')})"
                if used
                else "not in any of your sessions here yet"
            )
            facts = [
                labelled(f"Pinged {browser.age(ping.at)}" if ping else "Pinged", reach),
                labelled("Per debate", own),
            ]
        faults = [line(fault, "yellow") for fault in self.known.faults]
        self.detail.show(model.name if model else "", lines(*facts, line(CREDIT, "dim"), *faults))

    def action_view(self) -> None:
        self.by_value = not self.by_value
        self.fill(keep=False)

    def action_fetch(self) -> None:
        self.app.run_worker(self.known.load(fetch=True))

    def action_ping(self) -> None:
        if model := self.rows.current:
            self.app.run_worker(self.known.ping(model.name))

    def action_star(self) -> None:
        if model := self.rows.current:
            self.known.star(model.name)

    def action_choose(self) -> None:
        if model := self.rows.current:
            self._choose(model.name)

    async def action_type(self) -> None:
        def accept(name: str) -> None:
            check_models([name], self.shell.config_file)
            self.call_later(self._choose, name)

        hint = 'As for --model: claude:opus, openai:MODEL, local, file, or "A or B".'
        await self.app.push_screen(Ask("A model's name", hint, accept))

    def _choose(self, model: str) -> None:
        if self.then:
            self.then(model)
            self.app.pop_screen()
        else:
            self.run_worker(self._offer_seats(model), exclusive=True)

    async def _offer_seats(self, model: str) -> None:
        form = self.shell.form
        now = await asyncio.to_thread(form.preview)
        seats = now.seats | ({LEAD: now.lead} if now.lead else {})

        def seat(name: str) -> None:
            form.seat(name, model, now)
            self.notify(f"{name} is {model} in your next debate. Press n at home to start it.")

        if seats:
            choices = {name: f"now {before or 'empty'}" for name, before in seats.items()}
            self.app.push_screen(Pick(f"Which seat takes {model}?", choices, seat))
        else:
            self.notify(now.error or "", severity="error")
