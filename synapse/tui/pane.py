"""Wrapped text that scrolls. A cursor moves between those of its blocks that stand for something."""

from collections.abc import Hashable, Iterable

from rich.console import RenderableType
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from synapse.tui.rows import MOVES, Rows
from synapse.tui.text import line


class Pane(ScrollView):
    BINDINGS = MOVES

    def __init__(self, id: str | None = None, can_focus: bool = True) -> None:
        super().__init__(id=id, classes="box")
        self.can_focus, self.caption, self.room = can_focus, "", Size(76, 20)
        self.blocks: list[tuple[Hashable, RenderableType]] = []
        self.cursor: Hashable = None
        self.strips: list[Strip] = []
        self.places: dict[Hashable, Region] = {}

    def show(self, caption: str, content: RenderableType) -> None:
        """Under the same caption, the reader keeps their place."""
        if caption != self.caption:
            self.scroll_home(animate=False, immediate=True)
        self.caption, self.border_title = caption, line(caption)
        self.show_blocks([(None, content)])

    def show_blocks(self, blocks: Iterable[tuple[Hashable, RenderableType]]) -> None:
        """The cursor stops only at blocks whose key is not None. It stays on its key if that is still there."""
        self.blocks = list(blocks)
        self.on_resize()

    def on_resize(self) -> None:
        self.room = self.scrollable_content_region.size or self.room  # a hidden pane has no size
        console, width = self.app.console, max(1, self.room.width - 2)
        self.strips, self.places = [], {}
        for key, block in self.blocks:
            drawn = list(map(Strip, console.render_lines(block, console.options.update_width(width), pad=False)))
            if key is not None:
                drawn = [strip for strip in drawn if strip.text.strip()]  # Rich sets a list apart with an empty line
                self.places[key] = Region(0, len(self.strips), 1, len(drawn))
            self.strips += drawn
        self.virtual_size = Size(0, len(self.strips))
        self._put(self.cursor if self.cursor in self.places else next(iter(self.places), None))

    def _put(self, key: Hashable) -> None:
        self.cursor = key
        self.refresh()
        if self.places:
            self.post_message(Rows.Moved())

    def go_to(self, key: Hashable) -> None:
        self._put(key)
        self.scroll_to_region(self.places[key], animate=False, immediate=True)

    def action_move(self, step: int) -> None:
        """A long text between two points, or beyond the last, is scrolled through and not jumped over."""
        keys = list(self.places)
        at = keys.index(self.cursor) + step if keys else -1
        near = Region(0, self.scroll_offset.y - self.room.height // 2, 1, 2 * self.room.height)
        if 0 <= at < len(keys) and near.overlaps(self.places[keys[at]]):
            self.go_to(keys[at])
        else:
            self.scroll_relative(y=3 * step, animate=False, immediate=True)

    def action_page(self, pages: int) -> None:
        self.scroll_relative(y=pages * self.size.height, animate=False, immediate=True)
        if in_view := [key for key, place in self.places.items() if self.window_region.overlaps(place)]:
            self._put(in_view[-1 if pages > 0 else 0])

    def render_line(self, y: int) -> Strip:
        at, place = y + self.scroll_offset.y, self.places.get(self.cursor)
        bar = Segment("▌" if place and place.contains(0, at) else " ", Style(color="green"))
        text = self.strips[at] if at < len(self.strips) else Strip([])
        return Strip([bar, *text]).apply_style(self.rich_style).extend_cell_length(self.size.width, self.rich_style)
