"""Markdown for a terminal, rendered with nothing live in it: links, images and HTML stay as they were written."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.text import Text
from rich.theme import Theme

from synapse.text import literal, printable

LONGEST = 100_000
"""Longer text is shown whole but unrendered, which is much quicker."""
THEME = Theme({"markdown.code": "cyan", "markdown.block_quote": "none"})
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink", "reference"])


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar = {}


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding.indent(Text(printable(self.text.plain.rstrip()), "cyan"), 2)


class _Prose(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(literal(printable(text)))
        for token in self.parsed:
            for child in token.children or ():
                child.content = printable(child.content)  # an entity such as &#13; is a control code by now


def prose(text: str) -> RenderableType:
    return _Prose(text) if len(text) <= LONGEST else Text(printable(text))
