"""A session's seats: each one's state, time and cost, and its reply as soon as it is in."""

from contextlib import suppress
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from synapse import api
from synapse.consensus.markdown import fence
from synapse.files import shown
from synapse.report.markdown import spent
from synapse.session.folder import REPORT, reply_name
from synapse.session.usage import usage
from synapse.terminal import prose
from synapse.tui.calls import TITLES, Turn, turns
from synapse.tui.page import Page, Pane, titled
from synapse.tui.result import Outcome
from synapse.tui.rows import Column, Rows
from synapse.tui.runs import Run
from synapse.tui.text import labelled, line, lines, plain

_WIDTHS = (11, 9, 0, 10, 6, 8)
COLUMNS = [Column(title, width, right=title in TITLES[-2:]) for title, width in zip(TITLES, _WIDTHS, strict=True)]


class Running(Page):
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar = [
        Binding("enter", "result", "Result"),
        Binding("r", "resume", "Resume", tooltip="Resume: ask only for what is missing"),
        Binding("x", "stop", "Stop", tooltip="Stop the seats; finished replies are kept"),
        Binding("tab", "app.focus_next", "Scroll the reply", tooltip="Switch between the seats and the reply"),
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back; a running debate goes on"),
    ]

    def __init__(self, session: api.Session) -> None:
        super().__init__()
        self.session, self.record, self.heading = session, session.record, session.record.title
        self.status, self.reply = Static(id="status"), Pane("reply")
        self.rows: Rows[Turn] = Rows(COLUMNS, Turn.cells, key=lambda turn: (turn.step, turn.attempt), id="turns")
        self.ours = self.elsewhere = self.reported = self.was_live = False
        self.reading: tuple[object, ...] = ()

    @property
    def run(self) -> Run | None:
        return self.synapse.runs.get(self.session.folder)

    def content(self) -> ComposeResult:
        yield self.status
        with Container(id="split"):
            yield titled(self.rows, "Seats")
            yield self.reply

    def on_mount(self) -> None:
        self.look()
        self.set_interval(0.25, self.look)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        idle = not self.ours and not self.elsewhere
        allowed = {
            "stop": self.ours,
            "resume": idle and self.record.state != "finished",
            "result": idle and self.reported,
        }
        return allowed.get(action, True)

    def look(self) -> None:
        """Bring the screen up to date. A session that another process runs is read again from its folder."""
        if not self.is_current:
            return
        run, before = self.run, (self.ours, self.elsewhere, self.reported)
        self.ours = bool(run and run.active)
        with suppress(api.SynapseError, OSError):
            session = run.session if run and run.active else api.Session(self.session.folder)
            self.elsewhere = not self.ours and session.running
            self.record, self.reported = session.record, session.has(REPORT)
        if before != (self.ours, self.elsewhere, self.reported):
            self.refresh_bindings()
        live = self.ours or self.elsewhere
        self.was_live |= live
        if self.was_live and not live and self.record.state == "finished" and self.is_active:
            self.action_result()
            return
        self.status.update(self._status())
        self._follow(turns(self.record, live))

    def _follow(self, found: list[Turn]) -> None:
        """The first reply to come in is shown at once; after that the cursor is the reader's."""
        first = not any(isinstance(turn, Turn) and turn.state == "answered" for turn in self.rows.items)
        if found != self.rows.items:
            self.rows.show(found)
            if first and (answered := [at for at, turn in enumerate(found) if turn.state == "answered"]):
                self.rows.go_to(answered[0])
        self.rows.refresh()
        self.on_rows_moved()

    def _status(self) -> Text:
        run, done = self.run, [call for call in self.record.calls if call.state != "asked"]
        if run and run.active:
            state = Text("Stopping…" if run.task.cancelling() else "Running.", "bold yellow")
        elif self.elsewhere:
            state = Text("Running in another process.", "bold yellow")
        elif self.record.state == "finished":
            state = Text("Finished.", "bold green")
        else:
            state = Text("Not finished. Press r to resume.", "bold magenta")
        if done:
            state.append(f" {spent(usage(done))}", "not bold default dim")
        notes = [line(note, "dim") for note in run.notes[-2:]] if run and run.active else []
        for note in notes:
            note.truncate(max(20, self.size.width - 2), overflow="ellipsis")
        return lines(state, plain(run.error, "red") if run and run.error else None, *notes)

    def on_rows_moved(self) -> None:
        if not (turn := self.rows.current):
            return
        progress = self.run.progress.get(turn.step, "") if self.run else ""
        if self.reading != (now := (turn.step, turn.attempt, turn.state, progress)):
            self.reading = now
            self.reply.show(f"{turn.seat} ({turn.model}), {turn.stage}", self._reply(turn, progress))

    def _reply(self, turn: Turn, progress: str) -> RenderableType:
        if turn.call and turn.state == "failed":
            return plain(turn.call.error or "", "red")
        if turn.state == "answered":
            try:
                text = self.session.reply(turn.step, turn.call)
            except (api.SynapseError, OSError) as error:
                return plain(str(error), "red")
            return prose(fence(text) if turn.step == "synthesis" else text)
        if turn.model == "file" and turn.call:
            brief, reply = (
                shown(self.session.folder / name) for name in (f"briefs/{turn.step}.md", reply_name(turn.step))
            )
            return lines(
                Text("This seat is answered by hand."), labelled("Read", str(brief)), labelled("Write", str(reply))
            )
        return plain(progress if turn.state == "thinking" and progress else "No reply yet.", "dim")

    def action_stop(self) -> None:
        if self.run:
            self.run.stop()

    def action_resume(self) -> None:
        self.synapse.advance(api.Session(self.session.folder))
        self.was_live = True
        self.show_top()
        self.look()

    def action_result(self) -> None:
        self.was_live = False
        with self.synapse.reporting():
            outcome, below = Outcome(api.Session(self.session.folder)), self.app.screen_stack[-2]
            if isinstance(below, Outcome) and below.session.folder == self.session.folder:
                self.app.pop_screen()
            self.app.switch_screen(outcome)
