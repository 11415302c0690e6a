"""Results to stdout, everything else to stderr. Neither ever carries a model's control codes."""

import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from synapse.text import one_line, printable


def say(text: str) -> None:
    """A closed stderr must not stop a session that is being paid for."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def put(text: str) -> None:
    typer.echo(printable(text).removesuffix("\n"))


def put_markdown(text: str) -> None:
    """At a terminal, lines are wrapped at words and the marks for bold and escapes are acted on."""
    if not sys.stdout.isatty():
        put(text)
        return
    from rich.console import Console

    from synapse.terminal import THEME, prose

    Console(theme=THEME).print(prose(text))


def put_json(value: object) -> None:
    import msgspec

    typer.echo(msgspec.json.format(msgspec.json.encode(value), indent=2).decode())


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns; the last one runs on."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
