"""A new debate, a follow-up or a second try: the problem, the panel, the options, and what it would cost."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import ClassVar, NamedTuple

from msgspec import structs
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import TextArea

from synapse.options import REMOTE, declared, layered
from synapse.tui.fields import as_text, editor
from synapse.tui.form import LEAD, DebateForm, FormPreview
from synapse.tui.models import ModelsScreen
from synapse.tui.pane import Pane
from synapse.tui.rows import Column, Rows
from synapse.tui.screen import BaseScreen, titled
from synapse.tui.text import line, lines, plain

_PANEL = ("models", "lead", "seats", "pins")
"""These options are set through the lines of the seats."""
OPTIONS = {option.name: option for option in declared(REMOTE) if option.name not in _PANEL}
_ESTIMATES = ThreadPoolExecutor(1)
"""Pricing a project's files copies them, so it is done once at a time, and a request that is overtaken is dropped."""


class FormLine(NamedTuple):
    label: str
    value: str
    hint: str = ""
    seat: str | None = None


class ProblemBox(TextArea):
    BINDINGS: ClassVar = [Binding("f1", "app.keys", "Keys")]


class NewScreen(BaseScreen):
    AUTO_FOCUS = "ProblemBox"
    BINDINGS: ClassVar = [
        Binding("ctrl+s", "start", "Start", key_display="ctrl+s", tooltip="Start the debate"),
        Binding("tab", "app.focus_next", "Switch pane"),
        Binding("enter", "change", "Change", tooltip="Change the line under the cursor", priority=True),
        Binding("plus", "resize(1)", "Add a seat", show=False),
        Binding("minus", "resize(-1)", "Remove the last seat", show=False),
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back; what you typed is kept"),
    ]

    def __init__(self, form: DebateForm) -> None:
        super().__init__()
        self.form, self.now, self.starting = form, FormPreview(form.options), False
        self.heading, hint = "New debate", "Describe the problem, or name its file."
        if form.old:
            self.heading = f"{'Other models for' if form.again else 'Follow-up to'} {form.old.name}"
            hint = "What should the panel look at next?"
        self.problem = ProblemBox(form.problem, placeholder=hint, highlight_cursor_line=False, disabled=form.again)
        self.fields: Rows[FormLine] = Rows([Column(width=13), Column()], _cells, key=lambda one: one.label, id="fields")
        self.estimate = Pane("estimate", can_focus=False)

    def content(self) -> ComposeResult:
        with Container(id="split"):
            yield titled(self.problem, "Problem")
            with Container(id="side"):
                yield titled(self.fields, "Panel and options")
                yield titled(self.estimate, "Estimate")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "change" or self.focused is self.fields

    def on_screen_resume(self) -> None:
        if self.form.again:
            self.set_focus(self.fields)
        self.update()

    def on_text_area_changed(self) -> None:
        self.form.problem = self.problem.text
        self.update(after=0.3)

    def update(self, after: float = 0) -> None:
        async def look() -> None:
            await asyncio.sleep(after)
            form = replace(self.form)
            self._show(now := await asyncio.to_thread(form.preview))
            if now.reads_project and now.estimate and now.estimate.cost is not None:
                await asyncio.sleep(0.7)
                self._show(await asyncio.wrap_future(_ESTIMATES.submit(form.preview, True)))

        self.latest(look)

    def _show(self, now: FormPreview) -> None:
        self.now = now
        values = structs.asdict(layered(self.form.options, now.options))
        recipe, *options = (FormLine(name, as_text(values[name]), OPTIONS[name].about.help) for name in OPTIONS)
        seats = [FormLine(f"· {seat}", model, "choose a model", seat) for seat, model in now.seats.items()]
        lead = [FormLine(LEAD, now.lead, seat=LEAD)] if now.lead else []
        self.fields.show([recipe, *seats, *lead, *options])
        self.fields.border_subtitle = f"{len(options)} options follow the seats"
        if now.estimate:
            unread = "Files that seats read come on top." if now.reads_project and not now.estimate.files else ""
            notes = [line(note, "dim") for note in [*now.estimate.notes, unread] if note]
            self.estimate.show("Estimate", lines(line(str(now.estimate), "bold"), line(now.reads), *notes))
        else:
            hint = Text("To choose a model, press enter on a seat.", "bold") if "" in now.seats.values() else None
            self.estimate.show("Cannot start yet", lines(hint, plain(now.error or "", "red")))

    async def action_change(self) -> None:
        field, now, form = self.fields.current, self.now, self.form
        if not field:
            return
        if seat := field.seat:
            await self.app.push_screen(ModelsScreen(seat=seat, then=lambda model: form.seat(seat, model, now)))
        else:
            option = OPTIONS[field.label]
            await self.app.push_screen(editor(option, field.value, lambda new: form.change(**{option.name: new})))

    def action_resize(self, by: int) -> None:
        self.form.resize(by, self.now)
        self.update()

    def action_start(self) -> None:
        self.form.problem = self.problem.text
        if not self.starting:
            self.starting = True
            self.run_worker(self._start(), group="start")

    async def _start(self) -> None:
        sent = replace(self.form)
        with self.shell.reporting():
            draft = await asyncio.to_thread(sent.draft)
            if self.is_active:
                run = self.shell.runs.start(draft, reuse=sent.old if sent.again else None)
                self.form.problem = ""
                self.form.change(files=(), base=None)  # the next debate must not send them unasked
                self.shell.open_session(run.session.folder, seats=True, replace=True)
                self.shell.attend(run, sent)
                return
        self.starting = False


def _cells(field: FormLine) -> tuple[Text, Text]:
    return line(field.label, "cyan" if field.seat else ""), line(field.value) or line(field.hint, "dim")
