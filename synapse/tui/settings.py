"""The user's defaults. Each change is saved at once, and the rest of the config stays as it was."""

from typing import Any, ClassVar, Literal

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from synapse.api import check_models
from synapse.config import Config, config_path, load_config, save_config
from synapse.errors import BadInput
from synapse.options import CONFIG, About, Declared, declared
from synapse.tui.fields import as_text, editor
from synapse.tui.models import ModelsScreen
from synapse.tui.pane import Pane
from synapse.tui.rows import Column, Rows
from synapse.tui.screen import BaseScreen, titled
from synapse.tui.text import line, lines, plain, tilde

_FALLBACK = About("", CONFIG, "Where an API model goes when its own key is missing or fails.")
SETTINGS = [*declared(CONFIG), Declared("fallback", Literal["openrouter"], None, _FALLBACK)]


class SettingsScreen(BaseScreen):
    heading = "Settings"
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar = [
        Binding("enter", "change", "Change", priority=True),
        Binding("b", "browse", "Browse models"),
        Binding("d", "default", "Default", tooltip="Go back to the default"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.config, self.file = Config(), self.shell.config_file
        self.rows: Rows[Declared] = Rows([Column(width=10), Column()], self._cells, id="settings")
        self.detail = Pane("detail", can_focus=False)

    def content(self) -> ComposeResult:
        yield titled(self.rows, tilde(config_path(self.file)))
        yield self.detail

    def on_screen_resume(self) -> None:
        try:
            self.config = load_config(self.file)
        except BadInput as error:
            self.rows.show([], "The config cannot be read, so nothing in it is changed.")
            self.detail.show("Mend it in an editor", plain(str(error), "red"))
        else:
            self.rows.show(SETTINGS)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        option = self.rows.current
        return action != "browse" or bool(option and option.name in ("models", "lead"))

    def _cells(self, option: Declared) -> tuple[Text, Text]:
        return line(option.name, "cyan"), line(as_text(getattr(self.config, option.name))) or line("default", "dim")

    def on_rows_moved(self) -> None:
        if option := self.rows.current:
            self.detail.show(option.name, lines(line(option.about.help), line("Changes are saved at once.", "dim")))
        self.refresh_bindings()

    async def action_change(self) -> None:
        if option := self.rows.current:
            value = getattr(self.config, option.name)
            await self.app.push_screen(editor(option, value, lambda new: self._save(option, new)))

    def action_browse(self) -> None:
        def take(model: str) -> None:
            with self.shell.reporting():
                self._save(option, [*self.config.models, model] if option.several else model)

        if current := self.rows.current:
            option = current
            self.app.push_screen(ModelsScreen(seat=f'"{option.name}"', then=take))

    def action_default(self) -> None:
        if option := self.rows.current:
            self._save(option, None)

    def _save(self, option: Declared, value: Any) -> None:
        if value and option.name in ("models", "lead"):
            check_models([name for name in (value if option.several else [value]) if name != "auto"], self.file)
        save_config({option.name: None if option.is_unset(value) else value}, self.file)
        self.on_screen_resume()
