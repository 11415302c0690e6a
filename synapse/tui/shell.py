"""What a screen may ask of the app. Screens import this, and the app imports the screens, so there is no circle."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import App

from synapse.errors import SynapseError
from synapse.text import printable

if TYPE_CHECKING:
    from synapse.runs import Run, Runs
    from synapse.tui.form import DebateForm


class Shell(App[None]):
    def __init__(self, config: Path | None) -> None:
        super().__init__()
        self.config_file = config
        self.watched: set[Run] = set()
        """The runs that have not ended yet."""

    @cached_property
    def runs(self) -> "Runs":
        """Made on first use, since importing the API would delay the first screen."""
        from synapse.options import Options
        from synapse.runs import Runs

        return Runs(Options(config=self.config_file, wait=True), limit=16)

    @cached_property
    def form(self) -> "DebateForm":
        """The next debate, as far as it has been filled in."""
        from synapse.tui.form import DebateForm

        return DebateForm(self.runs.options)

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

    async def run_action(self, *action: Any, **more: Any) -> bool:
        with self.reporting():  # every key comes through here
            return await super().run_action(*action, **more)
        return True

    def open_session(self, folder: str | Path, seats: bool = False, replace: bool = False) -> None:
        """Show its result, or its seats if it has none. With `replace`, the current screen closes."""
        raise NotImplementedError

    def attend(self, run: "Run", form: "DebateForm | None" = None) -> None:
        """Tell the person when the run ends. If it is refused before any call, the `form` is shown again."""
        raise NotImplementedError
