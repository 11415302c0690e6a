"""Small windows over a screen: ask for a line, pick from a list, confirm, and list the keys."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, Static

from synapse.errors import SynapseError
from synapse.tui.pane import Pane
from synapse.tui.rows import Column, Rows
from synapse.tui.screen import titled
from synapse.tui.text import line, plain


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar = [Binding("escape", "dismiss", "Close")]

    def frame(self, title: str, keys: str) -> Vertical:
        box = titled(Vertical(classes="dialog"), title)
        box.border_subtitle = keys
        return box


class Ask(Dialog):
    """If `accept` refuses the line, the reason is shown and what was typed stays."""

    def __init__(self, title: str, hint: str, accept: Callable[[str], object], value: str = "") -> None:
        super().__init__()
        self.caption, self.accept, self.value = title, accept, value
        self.hint = Static(plain(hint, "dim"))

    def compose(self) -> ComposeResult:
        with self.frame(self.caption, "enter OK · esc Cancel"):
            yield Input(self.value, compact=True, select_on_focus=False)
            yield self.hint

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.accept(event.value.strip())
        except (SynapseError, OSError) as error:
            self.hint.update(plain(str(error), "red"))
        else:
            self.dismiss()


class Pick(Dialog):
    """`choices` maps each name to what it means."""

    BINDINGS: ClassVar = [Binding("enter", "choose", "Choose")]

    def __init__(self, title: str, choices: Mapping[str, str], then: Callable[[str], object], at: str = "") -> None:
        super().__init__()
        self.caption, self.choices, self.then, self.at = title, choices, then, at
        columns = [Column(width=min(24, max(map(len, choices)))), Column()]
        self.rows: Rows[str] = Rows(columns, lambda name: (line(name), line(choices[name], "dim")))
        self.meaning = Static(id="meaning")

    def compose(self) -> ComposeResult:
        with self.frame(self.caption, "enter Choose · esc Cancel"):
            yield self.rows
            yield self.meaning

    def on_mount(self) -> None:
        self.meaning.display = max(map(len, self.choices.values())) > 55
        self.rows.show(self.choices)
        self.rows.go_to(self.rows.index(self.at))

    def on_rows_moved(self) -> None:
        self.meaning.update(plain(self.choices[self.rows.current or ""]))

    def action_choose(self) -> None:
        self.dismiss()
        self.then(self.rows.current or "")


class Confirm(Dialog):
    BINDINGS: ClassVar = [Binding("y,enter", "yes", "Yes"), Binding("n", "dismiss", "No")]

    def __init__(self, title: str, text: str, then: Callable[[], object]) -> None:
        super().__init__()
        self.caption, self.text, self.then = title, text, then

    def compose(self) -> ComposeResult:
        with self.frame(self.caption, "y Yes · n No"):
            yield Static(plain(self.text))

    def action_yes(self) -> None:
        self.dismiss()
        self.then()


class Keys(Dialog):
    """Made from a screen's bindings, so it cannot go out of date."""

    BINDINGS: ClassVar = [Binding("question_mark,f1,q,enter", "dismiss", "Close")]

    def __init__(self, screen: Screen[object]) -> None:
        super().__init__()
        self.meanings: dict[str, list[str]] = {}
        active = sorted(screen.active_bindings.values(), key=lambda one: one.node is not screen)
        for node, binding, *_ in active:
            ours = type(node).__module__.startswith("synapse.") and not binding.action.startswith(_UNLISTED)
            if ours and (meaning := binding.tooltip or binding.description):
                self.meanings.setdefault(meaning, []).append(screen.app.get_key_display(binding))

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(justify="right", style="bold cyan")
        for meaning, keys in self.meanings.items():
            table.add_row(Text(" ".join(dict.fromkeys(keys))), Text(meaning))
        pane = Pane().add_class("dialog")
        pane.border_title, pane.border_subtitle, pane.blocks = "Keys", "esc Close", [(None, table)]
        yield pane


_UNLISTED = ("scroll_left", "scroll_right", "page_left", "page_right", "app.focus_previous", "screen.copy_text")
