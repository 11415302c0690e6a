"""What the screens share: the frame, and a list with a filter."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar, Generic, TypeVar, cast

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, Static

from synapse.tui.pane import Pane
from synapse.tui.rows import Rows
from synapse.tui.shell import Shell
from synapse.tui.text import line

T = TypeVar("T")
W = TypeVar("W", bound=Widget)
_LAST = {"tab": 1, "escape": 2, "q": 3, "question_mark": 4, "f1": 4}
"""The keys that every screen has come after its own."""


def titled(widget: W, title: str) -> W:
    widget.border_title = line(title)
    return widget.add_class("box")


class BaseScreen(Screen[None]):
    """A top line, the screen's own widgets, and its main keys.

    A key that opens a box to type in has `priority`, or else what is typed right after it would run as commands.
    """

    BINDINGS: ClassVar = [Binding("escape", "app.pop_screen", "Back")]
    heading = ""
    folder: Path | None = None
    """The session that it shows, if any."""

    @property
    def shell(self) -> Shell:
        return cast(Shell, self.app)

    def compose(self) -> ComposeResult:
        yield Static(id="top", markup=False)
        yield from self.content()
        yield Static(id="keys")

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        """Focus before the first paint, so that keys typed ahead arrive where they were meant to."""
        self.set_focus(self.query(self.AUTO_FOCUS).first())
        self.bindings_updated_signal.subscribe(self, lambda _: self._show_keys())

    def _show_keys(self) -> None:
        """One line of text. Textual's own footer builds a widget for each key, again at every move of the cursor."""
        bindings = [one.binding for one in self.active_bindings.values() if one.binding.show]
        bindings.sort(key=lambda one: _LAST.get(one.key, 0))
        keys = [Text.assemble((self.app.get_key_display(one), "bold cyan"), f" {one.description}") for one in bindings]
        self.query_one("#keys", Static).update(Text("  ").join(keys), layout=False)

    def on_screen_resume(self) -> None:
        self.show_top()

    def latest(self, work: Callable[[], Awaitable[None]], group: str = "latest") -> None:
        """Run this in the background, in place of any work of its group that is still under way."""
        self.run_worker(work, exclusive=True, group=group)

    def show_top(self) -> None:
        running = len(self.shell.watched)
        parts = [Text("Synapse", "bold green"), Text(f"{running} running", "yellow") if running else None]
        top = Text(" · ").join(filter(None, [*parts, line(self.heading, "bold")]))
        self.query_one("#top", Static).update(top)


class FilterBox(Input):
    BINDINGS: ClassVar = [Binding("enter", "submit", "Keep the filter"), Binding("f1", "app.keys", "Keys")]


class FilteredScreen(BaseScreen, Generic[T]):
    """`/` narrows the list as one types, and the arrow keys go on working meanwhile."""

    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar = [
        Binding("slash", "filter", "Filter", priority=True),
        Binding("escape", "back", "Back", tooltip="Clear the filter, or go back"),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self, rows: Rows[T], text: str = "") -> None:
        super().__init__()
        self.rows, self.detail = rows, Pane("detail", can_focus=False)
        self.filter = FilterBox(text, placeholder="Type to filter", id="filter", compact=True, select_on_focus=False)
        self.filter.display = bool(text)

    def content(self) -> ComposeResult:
        yield self.filter
        with Container(id="split"):
            yield self.rows.add_class("box")
            yield self.detail

    def fill(self, keep: bool = True) -> None:
        """Show the rows that match the filter."""
        raise NotImplementedError

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or self.filter.display or len(self.app.screen_stack) > 1

    def action_filter(self) -> None:
        self.filter.display = True
        self.set_focus(self.filter)
        self.fill()

    def action_move(self, steps: int) -> None:
        self.rows.action_move(steps)

    def action_back(self) -> None:
        if self.filter.display:
            self.filter.clear()
            self.set_focus(self.rows)
            self.filter.display = False
        else:
            self.app.pop_screen()

    @on(Input.Changed)
    def _narrow(self) -> None:
        self.fill(keep=not self.filter.value)

    @on(Input.Submitted)
    def _to_list(self) -> None:
        self.set_focus(self.rows)
        self.filter.display = bool(self.filter.value)
