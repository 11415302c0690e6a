"""A table that draws only the lines in view, so that thousands of rows cost no more than ten."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from synapse.tui.text import line

T = TypeVar("T")
GAP = 2


@dataclass(frozen=True)
class Column:
    title: str = ""
    width: int = 0
    """0 takes what the others leave."""
    right: bool = False
    needs: int = 0
    below: int = sys.maxsize
    """The column is shown in tables from `needs` wide to just `below` this."""


@dataclass(frozen=True)
class Heading:
    text: str


MOVES: list[BindingType] = [
    Binding("down,j", "move(1)", "Down", show=False),
    Binding("up,k", "move(-1)", "Up", show=False),
    Binding("pagedown,space", "page(1)", "Page down", show=False),
    Binding("pageup", "page(-1)", "Page up", show=False),
    Binding("home,g", "page(-1000000)", "Top", show=False),
    Binding("end,G", "page(1000000)", "Bottom", show=False),
]


class Rows(ScrollView, Generic[T], can_focus=True):
    BINDINGS = MOVES

    class Moved(Message):
        """The cursor, or what is under it, has changed."""

    def __init__(
        self,
        columns: Sequence[Column],
        cells: Callable[[T], Sequence[Text]],
        key: Callable[[T], object] = lambda item: item,
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        self.columns, self.cells, self.key = columns, cells, key
        self.items: list[T | Heading] = []
        self.cursor, self.empty = 0, ""
        self.titled = any(column.title for column in columns)

    @property
    def current(self) -> T | None:
        item = self.items[self.cursor] if self.items else None
        return None if isinstance(item, Heading) else item

    def show(self, items: Iterable[T | Heading], empty: str = "", keep: bool = True) -> None:
        """Replace the rows. With `keep`, the cursor stays on its item if that is still there."""
        before = self.current if keep else None
        self.items, self.empty = list(items), empty
        self.virtual_size = Size(0, max(1, len(self.items)) + self.titled)
        self.refresh(layout=True)
        self.go_to(0 if before is None else self.index(self.key(before)))

    def index(self, key: object) -> int:
        """Of several rows with this key, the one nearest to the cursor."""
        found = (at for at, item in enumerate(self.items) if not isinstance(item, Heading) and self.key(item) == key)
        return min(found, key=lambda at: abs(at - self.cursor), default=0)

    def go_to(self, index: int, upwards: bool = False) -> None:
        index = max(0, min(index, len(self.items) - 1))
        if self.items and isinstance(self.items[index], Heading):
            index += -1 if upwards and index else 1
        self.cursor = index
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def _reveal(self) -> None:
        """Scroll to the cursor, with the line above it, which may be its heading."""
        if height := self.size.height:
            top = max(min(self.scroll_offset.y, self.cursor - 1), self.cursor + 1 + self.titled - height, 0)
            self.scroll_to(y=top, animate=False, force=True)

    def action_move(self, steps: int) -> None:
        self.go_to(self.cursor + steps, upwards=steps < 0)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - self.titled))

    def on_resize(self) -> None:
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and 0 <= at.y - self.titled < len(self.items):
            self.go_to(at.y - self.titled + self.scroll_offset.y)
            if event.chain == 2:
                self.app.simulate_key("enter")

    def render_line(self, y: int) -> Strip:
        width, index = self.scrollable_content_region.width, y - self.titled + self.scroll_offset.y
        if self.titled and y == 0:
            text = self._lay_out([line(column.title, "dim") for column in self.columns], width)
        elif index >= len(self.items):
            text = Text.assemble(" ", line("" if index else self.empty, "dim"))
        elif isinstance(item := self.items[index], Heading):
            text = Text.assemble(" ", line(item.text, "bold cyan"))
        else:
            text = self._lay_out(self.cells(item), width)
        text.truncate(width, overflow="ellipsis", pad=True)
        if index == self.cursor and self.items and y >= self.titled:
            text.stylize("bold not dim reverse default" if self.has_focus else "bold")
        return Strip(text.render(self.app.console), width).apply_style(self.rich_style)

    def _lay_out(self, cells: Sequence[Text], width: int) -> Text:
        pairs = zip(self.columns, cells, strict=True)
        shown = [(column, cell.copy()) for column, cell in pairs if column.needs <= width < column.below]
        spare = width - sum(column.width + GAP for column, _ in shown)
        for column, cell in shown:
            room = column.width or max(8, spare // sum(not column.width for column, _ in shown))
            cell.truncate(room, overflow="ellipsis")
            cell.align("right" if column.right else "left", room)
        return Text.assemble(" ", Text(" " * GAP).join(cell for _, cell in shown))
