"""The user's defaults. Each change is saved at once, and the rest of the config stays as it was."""

from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from synapse.briefs.library import recipes
from synapse.config import Config, config_path, load_config, save_config
from synapse.errors import BadInput
from synapse.models.pool import Pool
from synapse.options import DEFAULT_RECIPE, MAX_ROUNDS
from synapse.prepare.seats import chains
from synapse.tui.dialogs import Ask, Pick
from synapse.tui.page import Page, Pane, titled
from synapse.tui.rows import Column, Rows
from synapse.tui.text import comma_list, line, lines, plain, tilde

KEYS = {
    "models": (
        "auto",
        "The models that fill the seats, with commas between them. Press b to add one from the browser.",
    ),
    "lead": ("the first model", "The model that groups the claims. Press b to choose it in the browser."),
    "recipe": (DEFAULT_RECIPE, "The shape of debate, when none is named."),
    "rounds": ("as the recipe says", f"Rebuttal rounds, 0 to {MAX_ROUNDS}. Each asks every seat once more."),
    "domain": ("none", "The field you work in: any text, or a name such as banking."),
    "persona": ("none", "Who is asking, so that answers are pitched for you."),
    "timeout": (f"{Config().timeout:g}", "Seconds that one call may take."),
    "fallback": ("none", "Where an API model goes when its own key is missing or fails."),
}
"""Each key's default, and what it means."""


class Settings(Page):
    heading = "Settings"
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar = [
        Binding("enter", "change", "Change"),
        Binding("tab", "app.focus_next", show=False),
        Binding("b", "browse", "Browse models"),
        Binding("d", "default", "Default", tooltip="Go back to the default"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.config = Config()
        self.rows: Rows[str] = Rows([Column(width=10), Column()], self._cells, id="settings")
        self.detail = Pane("detail", can_focus=False)
        self.file = self.synapse.config_file

    def content(self) -> ComposeResult:
        yield titled(self.rows, tilde(config_path(self.file)))
        yield self.detail

    def on_screen_resume(self) -> None:
        self.reload()

    def reload(self) -> None:
        try:
            self.config = load_config(self.file)
        except BadInput as error:
            self.rows.show([], "The config cannot be read, so nothing in it is changed.")
            self.detail.show("Mend it in an editor", plain(str(error), "red"))
        else:
            self.rows.show(KEYS)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "browse" or self.rows.current in ("models", "lead")

    def _value(self, key: str) -> str:
        value = getattr(self.config, key)
        if value == getattr(Config(), key):
            return ""
        return ", ".join(value) if isinstance(value, list) else f"{value:g}" if key == "timeout" else str(value)

    def _cells(self, key: str) -> tuple[Text, Text]:
        return line(key, "cyan"), line(self._value(key)) or line(KEYS[key][0], "dim")

    def on_rows_moved(self) -> None:
        if key := self.rows.current:
            self.detail.show(key, lines(line(KEYS[key][1]), line("Changes are saved at once.", "dim")))
        self.refresh_bindings()

    def action_change(self) -> None:
        if not (key := self.rows.current):
            return
        if key == "recipe":
            choices = {one.name: one.description for one in recipes(Path.cwd())}
        elif key == "fallback":
            choices = {"none": "The seat fails", "openrouter": "The same model, on your OpenRouter key"}
        else:
            hint = f"{KEYS[key][1].partition(' Press')[0]} Empty means {KEYS[key][0]}."
            self.app.push_screen(Ask(key, hint, lambda text: self._save(key, text), self._value(key)))
            return
        now = self._value(key) or KEYS[key][0]
        self.app.push_screen(Pick(key, choices, lambda name: self._try(key, "" if name == KEYS[key][0] else name), now))

    def action_browse(self) -> None:
        from synapse.tui.models import Models

        key = self.rows.current or ""
        before = self._value(key) if key == "models" else ""
        self.app.push_screen(
            Models(seat=f'"{key}"', then=lambda model: self._try(key, f"{before},{model}".removeprefix(",")))
        )

    def action_default(self) -> None:
        if key := self.rows.current:
            self._try(key, "")

    def _try(self, key: str, text: str) -> None:
        with self.synapse.reporting():
            self._save(key, text)

    def _save(self, key: str, text: str) -> None:
        save_config({key: self._parse(key, text) if text else None}, self.file)
        self.reload()

    def _parse(self, key: str, text: str) -> object:
        if key in ("models", "lead"):
            names = comma_list(text) if key == "models" else [text]
            chains([name for name in names if name != "auto"], Pool(self.config))
            return names or None if key == "models" else text
        if key in ("rounds", "timeout"):
            low, high = (0, MAX_ROUNDS) if key == "rounds" else (1, 86_400)
            if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
                raise BadInput(f'"{text}" will not do. Type a whole number from {low} to {high:,}.')
            return int(text)
        return text
