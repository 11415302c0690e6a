"""A session's seats: what each is doing, its time and cost, and its reply as soon as it is in."""

import asyncio
import time
from contextlib import suppress
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from synapse import api
from synapse.report.wording import dollars, spent
from synapse.runs import Run, Status
from synapse.terminal import prose
from synapse.text import clip, fence
from synapse.tui.dialogs import Ask
from synapse.tui.fields import parse
from synapse.tui.form import DebateForm
from synapse.tui.new import OPTIONS, NewScreen
from synapse.tui.pane import Pane
from synapse.tui.rows import Column, Rows
from synapse.tui.screen import BaseScreen, titled
from synapse.tui.text import line, lines, plain

COLUMNS = [
    Column("Seat", 11),
    Column("Stage", 9),
    Column("Model"),
    Column("State"),
    Column("Time", 6, right=True),
    Column("Cost", 8, right=True, needs=90),
]
MARKS = {"pending": ("·", "dim"), "asked": ("●", "yellow"), "answered": ("✓", "green"), "failed": ("✗", "red")}


class SeatsScreen(BaseScreen):
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar = [
        Binding("enter", "result", "Result"),
        Binding("w", "go_on", "Go on without slow seats", tooltip="Go on without the seats still thinking"),
        Binding("r", "resume", "Resume", tooltip="Resume: ask only for what is missing"),
        Binding("b", "budget", "Budget", tooltip="Resume with a new budget", priority=True),
        Binding("m", "other_models", "Other models", tooltip="Go on with other models, reusing the replies that fit"),
        Binding("x", "stop", "Stop", tooltip="Stop the seats; finished replies are kept"),
        Binding("tab", "app.focus_next", "Scroll reply", tooltip="Switch between the seats and the reply"),
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back; a running debate goes on"),
    ]

    def __init__(self, session: api.Session) -> None:
        super().__init__()
        self.session, self.folder = session, session.folder
        self.status = Status(session.name, str(session.folder), "running")
        self.top, self.reply = Static(id="status"), Pane("reply")
        self.rows: Rows[api.CallStatus] = Rows(COLUMNS, _cells, key=lambda call: call.step, id="calls")
        self.awaits_result = self.run is not None
        """Whether the result is to open by itself, because the debate was seen running."""

    @property
    def run(self) -> Run | None:
        """Its run, while this process has one under way."""
        run = self.shell.runs.latest.get(self.session.name)
        return run if run and run.active else None

    def content(self) -> ComposeResult:
        yield self.top
        with Container(id="split"):
            yield titled(self.rows, "Seats")
            yield self.reply

    def on_mount(self) -> None:
        self.run_worker(self._watch())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("resume", "budget", "other_models"):
            return self.status.resumable and not self.run
        finished = self.status.state in ("undecided", "done")
        return {"stop": bool(self.run), "go_on": self.status.can_go_on, "result": finished}.get(action, True)

    async def _watch(self) -> None:
        while True:
            if self.is_active:
                with suppress(api.SynapseError, OSError):
                    self._show(await asyncio.to_thread(self.shell.runs.status, self.session, replies=True))
            await asyncio.sleep(0.1 if self.run else 0.25)

    def _show(self, status: Status) -> None:
        before, self.status, self.heading = self.status, status, status.title
        self.rows.refresh()  # the clocks
        if status != before:
            self.rows.show(status.calls)
            answered = [at for at, call in enumerate(status.calls) if call.reply]
            if answered and not any(call.reply for call in before.calls):  # after that, the cursor is the reader's
                self.rows.go_to(answered[0])
            self.show_top()
            self.refresh_bindings()
        self.top.update(self._headline())
        self.awaits_result |= status.state == "running"
        if self.awaits_result and self.check_action("result", ()) and self.is_active:
            self.action_result()

    def _headline(self) -> Text:
        status, run = self.status, self.run
        if run:
            state = Text("Stopping…" if run.stopping else "Running.", "bold yellow")
        elif status.state == "running":
            state = Text("Running in another process.", "bold yellow")
        elif status.resumable:
            state = Text("Not finished. Press r to resume, or m to choose other models.", "bold magenta")
        else:
            state = Text("" if status.error else "Finished.", "bold green")
        if status.usage and status.usage.calls:
            state.append(f" {spent(status.usage)}", "not bold default dim")
        notes = [line(clip(note, self.size.width - 2), "dim") for note in status.notes[-2:] if run]
        return lines(state, plain(status.error, "red") if status.error else None, *notes)

    def on_rows_moved(self) -> None:
        if call := self.rows.current:
            self.reply.show(f"{call.seat} ({call.model}), {call.stage}", _reply(call))

    def action_stop(self) -> None:
        if run := self.run:
            run.stop()

    def action_go_on(self) -> None:
        if run := self.run:
            run.go_on()

    def action_resume(self, budget: float | None = None) -> None:
        self.shell.attend(self.shell.runs.resume(api.Session(self.session.folder), api.Options(budget=budget)))
        self.awaits_result = True

    async def action_budget(self) -> None:
        def resume(text: str) -> None:
            self.action_resume(parse(OPTIONS["budget"], text))

        await self.app.push_screen(Ask("Resume with a budget", "In dollars, counting what is already spent.", resume))

    def action_other_models(self) -> None:
        form = DebateForm(self.shell.runs.options, api.Session(self.session.folder), True, self.status.problem)
        self.app.switch_screen(NewScreen(form))

    def action_result(self) -> None:
        below = self.app.screen_stack[-2]
        if isinstance(below, BaseScreen) and below.folder == self.folder:
            self.app.pop_screen()
        else:
            self.shell.open_session(self.session.folder, replace=True)


def _cells(call: api.CallStatus) -> list[Text]:
    mark, colour = MARKS[call.state]
    under_way = call.state == "asked"
    state = call.note if under_way and call.note and call.label == "thinking" else call.label
    seconds = time.time() - call.started if under_way and call.started else call.seconds
    clock = "" if seconds is None else f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"
    cost = line("unknown" if call.state == "answered" else "", "dim")
    if call.cost is not None:
        cost = line(dollars(call.cost).replace("under ", "<"))
    doing = line(f"{mark} {state}", colour)
    return [line(call.seat, "cyan"), line(call.stage), line(call.model), doing, line(clock), cost]


def _reply(call: api.CallStatus) -> RenderableType:
    if call.reply:
        return prose(fence(call.reply) if call.step == "synthesis" else call.reply)
    return plain(call.note or "No reply yet.", "red" if call.state == "failed" else "")
