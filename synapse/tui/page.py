"""What the screens share: the frame, a pane that scrolls, and a list with a filter."""

from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Input, Static

from synapse.tui.rows import Rows
from synapse.tui.text import line

if TYPE_CHECKING:
    from synapse.tui.app import Synapse

T = TypeVar("T")
W = TypeVar("W", bound=Widget)


def titled(widget: W, title: str) -> W:
    widget.border_title = line(title)
    return widget.add_class("box")


class Pane(VerticalScroll):
    BINDINGS: ClassVar = [
        Binding("down,j", "scroll_down", "Scroll down", show=False),
        Binding("up,k", "scroll_up", "Scroll up", show=False),
        Binding("pagedown,space", "page_down", "Page down", show=False),
        Binding("pageup", "page_up", "Page up", show=False),
        Binding("home,g", "scroll_home", "Top", show=False),
        Binding("end,G", "scroll_end", "Bottom", show=False),
    ]

    def __init__(self, id: str | None = None, can_focus: bool = True) -> None:
        self.body = Static(markup=False)
        super().__init__(self.body, id=id, classes="box", can_focus=can_focus)

    def show(self, title: str, content: RenderableType) -> None:
        self.border_title = line(title)
        self.body.update(content)
        self.scroll_home(animate=False, immediate=True)


class Page(Screen[None]):
    """A top line, the screen's own widgets, and its main keys."""

    BINDINGS: ClassVar = [Binding("escape", "app.pop_screen", "Back")]
    heading = ""

    @property
    def synapse(self) -> "Synapse":
        return cast("Synapse", self.app)

    def compose(self) -> ComposeResult:
        yield Static(id="top", markup=False)
        yield from self.content()
        yield Footer(compact=True)

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.show_top()

    def show_top(self) -> None:
        running = sum(run.active for run in self.synapse.runs.values())
        parts = [Text("Synapse", "bold green"), Text(f"{running} running", "yellow") if running else None]
        top = Text(" · ").join(filter(None, [*parts, line(self.heading, "bold")]))
        self.query_one("#top", Static).update(top)


class Filtered(Page, Generic[T]):
    """`/` narrows the list as one types, and the arrow keys go on working meanwhile."""

    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar = [
        Binding("slash", "filter", "Filter"),
        Binding("escape", "back", "Back", tooltip="Clear the filter, or go back"),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self, rows: Rows[T], text: str = "") -> None:
        super().__init__()
        self.rows, self.detail = rows, Pane("detail", can_focus=False)
        self.filter = Input(text, placeholder="Type to filter", id="filter", compact=True, select_on_focus=False)
        self.filter.display = bool(text)

    def content(self) -> ComposeResult:
        yield self.filter
        yield self.rows.add_class("box")
        yield self.detail

    def fill(self, keep: bool = True) -> None:
        """Show the rows that match the filter."""
        raise NotImplementedError

    def action_filter(self) -> None:
        self.filter.display = True
        self.set_focus(self.filter)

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
