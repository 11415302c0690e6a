"""The `synapse` command: its subcommands, one more for each recipe, and how failures are shown."""

import errno
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from synapse import __version__
from synapse.cli import browse, debates, measure, servers, sessions, setup
from synapse.cli.flags import ConfigPath
from synapse.cli.output import say
from synapse.errors import BadInput, SynapseError, Waiting, suggest
from synapse.extras import has_extra, install_line


class Commands(TyperGroup):
    def recipes(self) -> dict[str, str]:
        from synapse.briefs.library import recipes

        return {info.name: info.description for info in recipes() if info.name not in self.commands}

    def list_commands(self, ctx: Any) -> list[str]:
        self._recipes = self.recipes()
        return [*super().list_commands(ctx), *self._recipes]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        known = getattr(self, "_recipes", None) or self.recipes()
        return debates.recipe_command(cmd_name, known[cmd_name]) if cmd_name in known else None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Anything that is not a command is a question, unless it is a lone word."""
        width = 2 if args[:1] == ["--config"] else 1 if args and args[0].startswith("--config=") else 0
        args = [*args[width:], *args[:width]]  # it belongs to the command, wherever it is typed
        args = [*args[1:], "--help"] if args[:1] == ["help"] else args
        own = {name for option in self.get_params(ctx) for name in option.opts}
        if args and args[0] not in self.commands and args[0].partition("=")[0] not in own:
            word = args[0]
            lone = word.split() == [word] and word.isascii() and not word.startswith("-") and not word.endswith("?")
            if not lone and not (word.isidentifier() and word in self.recipes()):
                args = [debates.QUESTION, *args]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if command := self.get_command(ctx, args[0]):
            return args[0], command, args[1:]
        if ctx.resilient_parsing:
            return None, None, args[1:]
        known = [name for name in self.list_commands(ctx) if name != debates.QUESTION]
        fix = f"To debate that file: synapse run {args[0]}" if Path(args[0]).is_file() else suggest(args[0], known)
        raise BadInput(f'there is no command "{args[0]}". {fix} To ask a question, put it in quotes.')

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except SynapseError as error:
            say(str(error) if isinstance(error, Waiting) else f"error: {error}")
            raise typer.Exit(error.exit_code) from None
        except KeyboardInterrupt:
            say("Interrupted.")
            raise typer.Exit(130) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            fix = "Free some space" if error.errno == errno.ENOSPC else "Mend that"
            where = f": {error.filename}" if error.filename else ""
            say(f"error: {error.strerror or error}{where}. {fix}, then try again.")
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=Commands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (debates, sessions, setup, browse, measure, servers):
    app.add_typer(module.app)


@app.callback(invoke_without_command=True)
def start(
    ctx: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
    config: ConfigPath = None,
) -> None:
    """Several blind opinions on one problem, and a report that code has counted.

    \b
    synapse run problem.md    debate a problem in this project
    synapse "a question"      pick a recipe for the question, and run it
    synapse decide            settle the conflicts, and get plan.md
    synapse                   the terminal UI
    """
    if version:
        typer.echo(f"synapse {__version__}")
        raise typer.Exit
    if ctx.invoked_subcommand:
        return
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if at_terminal and has_extra("tui"):
        from synapse.tui import launch

        launch(config)
    else:
        typer.echo(ctx.get_help())
        if at_terminal:
            say(f"\nFor the terminal UI: {install_line('tui')}")
