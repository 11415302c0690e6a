"""Models' Markdown as HTML that can do nothing: no tags of its own, no links, no images, no headings."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from synapse.consensus.markdown import printable

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["image", "link", "autolink", "reference"])


@lru_cache(maxsize=256)
def prose(text: str) -> Markup:
    """Cached, because a page that is being watched is rendered again and again."""
    tokens = _MARKDOWN.parse(printable(text))
    for token in tokens:
        token.info = ""  # a fence's language would become a class
        token.attrs = {name: value for name, value in token.attrs.items() if name == "start"}
        if token.type in ("heading_open", "heading_close"):
            token.attrs = {"class": f"heading {token.tag}"} if token.nesting == 1 else {}
            token.tag = "p"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def phrase(text: str) -> Markup:
    return Markup(_MARKDOWN.renderInline(printable(text)))
