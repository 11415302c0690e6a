"""Models' Markdown as HTML that can do nothing: no tags of its own, no links, no images, no headings."""

import re
from functools import lru_cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from synapse.api import Location
from synapse.text import literal, printable

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["image", "link", "autolink", "reference"])
_CITATION = re.compile(r"(?<![\w./-])(?P<path>[\w./-]++):(?P<line>\d{1,9})(?:[-–]\d+)?")


@lru_cache(maxsize=1024)
def prose(text: str) -> Markup:
    """Cached, because a page that is being watched is rendered again and again."""
    tokens = _MARKDOWN.parse(literal(printable(text)))
    for token in tokens:
        token.info = ""  # a fence's language would become a class
        token.attrs = {name: value for name, value in token.attrs.items() if name == "start"}
        if token.type in ("heading_open", "heading_close"):
            token.attrs = {"class": f"heading {token.tag}"} if token.nesting == 1 else {}
            token.tag = "p"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


@lru_cache(maxsize=1024)
def phrase(text: str) -> Markup:
    return Markup(_MARKDOWN.renderInline(literal(printable(text))))


def anchor(location: Location) -> str:
    """The ID of the sheet that shows a cited place."""
    return quote(f"at-{location.path}-{location.line}-{location.end_line}", errors="replace")


def cited(html: Markup, locations: list[Location]) -> Markup:
    """Rendered text in which each citation opens its lines. One that is not written as `path:line` is added."""
    linked = set()

    def button(location: Location, label: str) -> str:
        linked.add(location)
        return f'<button class="place" popovertarget="{anchor(location)}">{escape(printable(label))}</button>'

    def link(found: re.Match[str]) -> str:
        ending, line = "/" + found["path"].removeprefix("./"), int(found["line"])
        fitting = [one for one in locations if one.line == line and f"/{one.path}".endswith(ending)]
        return button(fitting[0], found[0]) if fitting else found[0]

    text = _CITATION.sub(link, str(html))
    return Markup(" ".join([text, *(button(one, f"{one.path}:{one.line}") for one in locations if one not in linked)]))
