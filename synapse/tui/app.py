"""The app: the way between screens, and the work that outlives any one of them."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rich.theme import Theme
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen

from synapse.consensus.markdown import clip, printable
from synapse.errors import SynapseError
from synapse.tui.dialogs import Confirm, Keys
from synapse.tui.home import Home
from synapse.tui.page import Page

if TYPE_CHECKING:
    from synapse.api import Session
    from synapse.tui.form import Form
    from synapse.tui.models import Shelf
    from synapse.tui.runs import Run


class Synapse(App[None]):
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
        super().__init__()
        self.theme, self.animation_level = "ansi-dark", "none"  # "ansi" themes take the terminal's own colours
        self.console.push_theme(Theme({"markdown.code": "cyan", "markdown.block_quote": "none"}))
        self.config_file, self._models, self._value = config, models, value
        self.runs: dict[Path, Run] = {}
        self.stopped: list[Session] = []
        """The sessions that quitting cut short."""

    @cached_property
    def form(self) -> "Form":
        """The next debate, as far as it has been filled in."""
        from synapse.tui.form import Form

        return Form(self.config_file)

    @cached_property
    def shelf(self) -> "Shelf":
        from synapse.tui.models import Shelf

        return Shelf(self)

    def get_default_screen(self) -> Screen[None]:
        return Home()

    def on_mount(self) -> None:
        if self._models is not None:
            from synapse.tui.models import Models

            self.push_screen(Models(self._models, self._value))

    def notify(self, message: str, **more: Any) -> None:
        more["markup"] = False
        super().notify(printable(message), **more)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A failure that the person can act on is shown to them, and the app goes on."""
        try:
            yield
        except (SynapseError, OSError) as error:
            self.notify(str(error), severity="error", timeout=15)

    def action_keys(self) -> None:
        self.push_screen(Keys(self.screen))

    async def action_new(self) -> None:
        from synapse.tui.new import New

        await self.push_screen(New(self.form))

    async def action_sessions(self) -> None:
        from synapse.tui.sessions import Sessions

        await self.push_screen(Sessions())

    async def action_models(self) -> None:
        from synapse.tui.models import Models

        await self.push_screen(Models())

    async def action_settings(self) -> None:
        from synapse.tui.settings import Settings

        await self.push_screen(Settings())

    def open_session(self, folder: str) -> None:
        """Its result if it has one, else its seats. Opening calls no model."""
        from synapse.api import Session
        from synapse.tui.result import Outcome
        from synapse.tui.running import Running

        session = Session(Path(folder))
        with self.reporting():
            finished = session.by_agent or session.record.state == "finished"
            self.push_screen(Outcome(session) if finished else Running(session))

    def advance(self, session: "Session", refused: Callable[[], Page] | None = None) -> None:
        """If the session proves bad input before any call, and so is taken back, `refused` gives the screen to show."""
        from synapse.api import Options
        from synapse.tui.runs import Run

        options = Options(config=self.config_file, wait=True)
        self.runs[session.folder] = Run(session, options, lambda run: self._ended(run, refused))

    def _ended(self, run: "Run", refused: Callable[[], Page] | None) -> None:
        from synapse.tui.running import Running

        if not self.is_running:
            return
        if not run.task.cancelled() and (fault := run.task.exception()):
            run.error = f"Synapse failed with {fault!r}. Finished replies are saved."
        title, screen = clip(run.session.name, 50), self.screen
        watched = isinstance(screen, Running) and screen.session.folder == run.session.folder
        if refused and run.error and not run.session.folder.exists():
            form = refused()
            if watched:
                self.switch_screen(form)
            self.notify(run.error, title="Nothing was sent", severity="error", timeout=15)
        elif isinstance(screen, Running) and watched:
            screen.was_live = True
            screen.look()
        elif run.error:
            self.notify(run.error, title=title, severity="error", timeout=15)
        elif run.result:
            self.notify("Finished. Open it from the home screen.", title=title)
        if isinstance(screen, Page):
            screen.show_top()

    async def action_quit(self) -> None:
        if any(run.active for run in self.runs.values()) and not isinstance(self.screen, Confirm):
            text = "A debate is running. Its seats will be stopped. Finished replies are kept, and you can resume it."
            self.push_screen(Confirm("Quit?", text, self.exit))
        else:
            self.exit()

    async def on_unmount(self) -> None:
        """However the app ends, wait until every seat has been stopped and every session unlocked."""
        active = [run for run in self.runs.values() if run.active]
        for run in active:
            run.stop()
        await asyncio.gather(*(run.task for run in active), return_exceptions=True)
        self.stopped = [run.session for run in active if not run.result]
