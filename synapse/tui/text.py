"""Outside text as text. Whatever a model, a provider or a file wrote reaches the screen through here."""

from pathlib import Path

from rich.text import Text

from synapse.text import one_line, printable


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def labelled(label: str, text: str) -> Text:
    return Text.assemble(line(f"{label}:", "bold"), " ", plain(text))


def lines(*parts: Text | None) -> Text:
    return Text("\n").join(part for part in parts if part is not None)


def tilde(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
