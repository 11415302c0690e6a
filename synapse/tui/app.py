"""The app: the way between screens, and what happens when a run ends. Screens are imported when first opened."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.theme import Theme
from textual.binding import Binding
from textual.events import ScreenResume
from textual.screen import Screen

from synapse.text import clip
from synapse.tui.dialogs import Confirm, Keys
from synapse.tui.home import HomeScreen
from synapse.tui.screen import BaseScreen
from synapse.tui.shell import Shell

if TYPE_CHECKING:
    from synapse.api import Session
    from synapse.runs import Run
    from synapse.tui.form import DebateForm


class SynapseApp(Shell):
    TITLE = "Synapse"
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (160, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar = [
        Binding("question_mark", "keys", "Keys", tooltip="This list"),
        Binding("f1", "keys", "Keys", show=False, tooltip="This list"),
        Binding("q", "quit", "Quit", show=False),
        Binding("ctrl+c,ctrl+q", "quit", "Quit", show=False, priority=True),
    ]

    def __init__(self, config: Path | None = None, models: str | None = None, value: bool = False) -> None:
        super().__init__(config)
        self.theme, self.animation_level = "ansi-dark", "none"  # "ansi" themes take the terminal's own colours
        self.console.push_theme(Theme({"markdown.code": "cyan", "markdown.block_quote": "none"}))
        self._models, self._value = models, value
        self.stopped: list[Session] = []
        """The sessions that quitting cut short."""

    def get_default_screen(self) -> Screen[None]:
        return HomeScreen()

    def on_mount(self) -> None:
        if self._models is not None:
            from synapse.tui.models import ModelsScreen

            self.push_screen(ModelsScreen(self._models, self._value))

    def action_keys(self) -> None:
        self.push_screen(Keys(self.screen))

    async def action_show(self, name: str) -> None:
        from synapse.tui.models import ModelsScreen
        from synapse.tui.new import NewScreen
        from synapse.tui.settings import SettingsScreen

        if name == "new":
            await self.push_screen(NewScreen(self.form))
        else:
            await self.push_screen(ModelsScreen() if name == "models" else SettingsScreen())

    def open_session(self, folder: str | Path, seats: bool = False, replace: bool = False) -> None:
        from synapse.api import Session
        from synapse.tui.result import ResultScreen
        from synapse.tui.seats import SeatsScreen

        session = Session(Path(folder))
        with self.reporting():
            finished = not seats and (session.by_agent or session.record.state == "finished")
            screen = ResultScreen(session) if finished else SeatsScreen(session)
            if replace:
                self.pop_screen()
            self.push_screen(screen)

    def attend(self, run: "Run", form: "DebateForm | None" = None) -> None:
        if run not in self.watched:
            self.watched.add(run)
            self.run_worker(self._await_end(run, form))

    async def _await_end(self, run: "Run", form: "DebateForm | None") -> None:
        from synapse.tui.new import NewScreen

        await run.wait()
        self.watched.discard(run)
        title, screen = clip(run.session.name, 50), self.screen
        in_view = isinstance(screen, BaseScreen) and screen.folder == run.session.folder
        if form and run.error and not run.session.folder.exists():
            if in_view:
                self.switch_screen(NewScreen(form))
            if not self.form.problem and not form.old:
                self.form = form
            self.notify(str(run.error), title="Nothing was sent", severity="error", timeout=15)
        elif run.error and not in_view:
            self.notify(str(run.error), title=title, severity="error", timeout=15)
        elif not in_view and not run.stopping:
            self.notify("Finished. Open it from the home screen.", title=title)
        screen.post_message(ScreenResume())  # which has it look again

    async def action_quit(self) -> None:
        if self.watched and not isinstance(self.screen, Confirm):
            text = "A debate is running. Its seats will be stopped. Finished replies are kept, and you can resume it."
            self.push_screen(Confirm("Quit?", text, self.exit))
        else:
            self.exit()

    async def on_unmount(self) -> None:
        """However the app ends, wait until every seat has been stopped and every session unlocked."""
        if sessions := [run.session for run in self.watched]:
            await self.runs.close()
            self.stopped = [one for one in sessions if self.runs.summary(one.folder).state in ("unfinished", "waiting")]
