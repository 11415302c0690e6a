"""Writes docs/cli.md from `--help`. Run it with: python -m scripts.cli_reference"""

from pathlib import Path

import typer

from synapse.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "cli.md"
OPENING = """# Command line

This page is generated from `--help`. Each [recipe](recipes.md) is a command with the flags of `run`. The exit codes are
under [In CI](ci.md). For shell completion, add the output of this to your shell's start-up file, or let
`--install-completion` do it:

```sh
synapse --show-completion
```
"""


def reference():
    group = typer.main.get_command(app)
    top = typer.Context(group, info_name="synapse", terminal_width=110, **group.context_settings)
    helps = {"synapse": group.get_help(top)}
    for name, command in group.commands.items():
        if not command.hidden:
            helps[f"synapse {name}"] = command.get_help(typer.Context(command, parent=top, info_name=name))
    return OPENING + "".join(f"\n## {name}\n\n```text\n{text}\n```\n" for name, text in helps.items())


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
