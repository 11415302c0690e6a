"""A new debate, or a follow-up: the problem, the panel, and what it would cost."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os.path import expanduser
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import TextArea

from synapse import api
from synapse.tui.dialogs import Ask, Pick
from synapse.tui.form import LEAD, Form, Preview
from synapse.tui.page import Page, Pane, titled
from synapse.tui.rows import Column, Rows
from synapse.tui.text import comma_list, line, lines, plain, tilde

HERE, OTHER, NONE = "This project", "Another project", "Nothing"
_ESTIMATES = ThreadPoolExecutor(1)
"""Pricing a project's files copies them, so it is done once at a time, and a request that is overtaken is dropped."""


class Field(NamedTuple):
    label: str
    value: str
    hint: str = ""
    seat: str | None = None


class Problem(TextArea):
    BINDINGS: ClassVar = [Binding("f1", "app.keys", "Keys")]


class New(Page):
    AUTO_FOCUS = "Problem"
    BINDINGS: ClassVar = [
        Binding("ctrl+s", "start", "Start", key_display="ctrl+s", tooltip="Start the debate"),
        Binding("tab", "app.focus_next", "Switch pane"),
        Binding("enter", "change", "Change", tooltip="Change the line under the cursor"),
        Binding("plus", "resize(1)", "Add a seat", show=False),
        Binding("minus", "resize(-1)", "Remove the last seat", show=False),
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back; what you typed is kept"),
    ]

    def __init__(self, form: Form) -> None:
        super().__init__()
        self.form, self.heading = form, f"Follow-up to {form.follows.name}" if form.follows else "New debate"
        self.now: Preview | None = None
        self.starting = False
        hint = "What should the panel look at next?" if form.follows else "Describe the problem, or name its file."
        self.problem = Problem(form.problem, placeholder=hint, highlight_cursor_line=False)
        self.fields: Rows[Field] = Rows([Column(width=13), Column()], _cells, key=lambda one: one.label, id="fields")
        self.estimate = Pane("estimate", can_focus=False)

    def content(self) -> ComposeResult:
        with Container(id="split"):
            yield titled(self.problem, "Problem")
            with Container(id="side"):
                yield titled(self.fields, "Panel")
                yield titled(self.estimate, "Estimate")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "change" or self.focused is self.fields

    def on_screen_resume(self) -> None:
        self.update()

    def on_text_area_changed(self) -> None:
        self.form.problem = self.problem.text
        self.update(after=0.3)

    def update(self, after: float = 0) -> None:
        async def look() -> None:
            await asyncio.sleep(after)
            form = replace(self.form)
            self._show(now := await asyncio.to_thread(form.preview))
            if now.project and now.estimate and now.estimate.cost is not None:
                await asyncio.sleep(0.7)
                self._show(await asyncio.wrap_future(_ESTIMATES.submit(form.preview, True)))

        self.latest(look)

    def _show(self, now: Preview) -> None:
        self.now = now
        fields = [
            Field("Recipe", now.recipe),
            Field("Reads", tilde(now.project) if now.project else "", "no project"),
            Field("Attachments", ", ".join(self.form.files), "none"),
            *(Field(f"· {seat}", model, "choose a model", seat) for seat, model in now.seats.items()),
            *([Field("Lead", now.lead, seat=LEAD)] if now.lead else []),
        ]
        self.fields.show(fields)
        if now.estimate:
            unread = "Files that seats read come on top." if now.project and not now.estimate.files else ""
            notes = [line(note, "dim") for note in [unread, *now.estimate.notes] if note]
            self.estimate.show("Estimate", lines(line(str(now.estimate), "bold"), *notes))
        else:
            hint = (
                None if all(now.seats.values()) else Text("Press tab, then enter on a seat, to choose a model.", "bold")
            )
            self.estimate.show("Cannot start yet", lines(hint, plain(now.error or "", "red")))

    def action_change(self) -> None:
        from synapse.tui.models import Models

        field, now, form = self.fields.current, self.now, self.form
        if not field or not now:
            return
        if seat := field.seat:
            self.app.push_screen(Models(seat=seat, then=lambda model: form.seat(seat, model, now)))
        elif field.label == "Recipe":
            recipes = {one.name: one.description for one in api.recipes()}
            self.app.push_screen(Pick("Recipe", recipes, form.use_recipe, now.recipe))
        elif field.label == "Reads":
            places = {HERE: tilde(Path.cwd()), OTHER: "Name its folder", NONE: "A general question"}
            at = NONE if not now.project else HERE if now.project == Path.cwd() else OTHER
            self.app.push_screen(Pick("What the seats read", places, self._read, at))
        else:
            hint = "Files, folders or globs, with commas between them."
            self.app.push_screen(Ask("Attachments", hint, self._set_files, ", ".join(form.files)))

    def _read(self, place: str) -> None:
        if place == OTHER:
            self.app.push_screen(Ask(OTHER, "Its folder. Seats get a read-only copy.", self._read_folder))
        else:
            self.form.dir, self.form.general = Path.cwd() if place == HERE else None, place == NONE

    def _read_folder(self, text: str) -> None:
        folder = Path(expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        if not text or not folder.is_dir():
            raise api.BadInput(f'"{text}" is not a folder. Check the path.')
        self.form.dir, self.form.general = folder.resolve(), False

    def _set_files(self, text: str) -> None:
        self.form.files = comma_list(text)

    def action_resize(self, change: int) -> None:
        if self.now:
            with self.synapse.reporting():
                self.form.resize(change, self.now)
                self.update()

    def action_start(self) -> None:
        self.form.problem = self.problem.text
        if not self.starting:
            self.starting = True
            self.run_worker(self._start(), group="start")

    async def _start(self) -> None:
        from synapse.tui.running import Running

        form, sent = self.form, replace(self.form)

        def refill() -> New:
            form.problem, form.files = form.problem or sent.problem, form.files or sent.files
            return New(form)

        with self.synapse.reporting():
            draft = await asyncio.to_thread(sent.draft)
            if self.is_active:
                session = draft.start()
                form.problem, form.files = "", []
                self.app.switch_screen(Running(session))
                self.synapse.advance(session, refused=refill)
                return
        self.starting = False


def _cells(field: Field) -> tuple[Text, Text]:
    return line(field.label, "cyan" if field.seat else ""), line(field.value) or line(field.hint, "dim")
