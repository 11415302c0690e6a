"""Reading models' Markdown as blocks, and putting their text into ours so that it stays text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

UNSPACED = r"\u0e00-\u0e7f\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef"
"""The scripts in which no space need end a word, as a range for a regular expression."""
WORD_END = rf"(?![^\W_{UNSPACED}]|-\w)"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LIVE = re.compile(r"(?<=!)\[|(?<=\])\(|\[(?=[ xX]\])|`|~(?=~~)|\\(?=[\[(`~<\\]|$)")
_TAG = re.compile(r"<(?=[A-Za-z/!?])")
_CODE_SPAN = re.compile(rf"(?<![^\s(\[\"“'*_/{UNSPACED}])`[^`]{{1,500}}`(?!`)")
_SPAN_OR_WORD = re.compile(rf"(`++).{{1,500}}?\1|(?P<word>[^\s`{UNSPACED}]+)")
_BEFORE_WORD = re.compile(r"[(\[\"“']*+(?:\*++(?=[\w(\"“])(?!(?:kw)?args\b))?")
_EATEN = re.compile(r"(?<!\*)\*(?!\*)|\w\*\*\w|^\*\*[/k]|/\*\*(?!\w)|[^\s_]_++(?!\w)|\\\.|\w~(?!~)|&#?\w+;")
"""What Markdown would change, as in `5*60*1000`, `2**10`, `src/**`, `__init__`, `a\\.b`, `HEAD~1` or `&amp;`."""
_CONTAINERS = r"(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*+"


@dataclass(frozen=True)
class Block:
    """A top-level block, or an item of a top-level list, as a range of lines."""

    kind: str
    start: int
    end: int


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Models indent freely and draw rules under any line, so neither may change what a line is.
    return MarkdownIt("commonmark").disable(["code", "lheading", "html_block", "reference", "inline"])


def _tokens(text: str) -> Iterator[tuple["Token", int, int]]:
    return ((token, token.map[0], token.map[1]) for token in _parser().parse(text) if token.map)


def blocks(text: str) -> list[Block]:
    return [
        Block(token.type.removesuffix("_open"), start, end)
        for token, start, end in _tokens(text)
        if (token.level, token.type) == (1, "list_item_open") or (token.level == 0 and "list" not in token.type)
    ]


def fences(text: str) -> list[tuple[int, int, str]]:
    """Each fenced code block: its range of lines, and its content."""
    if "```" not in text and "~~~" not in text:
        return []
    return [(start, end, token.content) for token, start, end in _tokens(text) if token.type == "fence"]


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not code."""
    code = {number for start, end, _ in fences(text) for number in range(start, end)}
    return ((number, line) for number, line in enumerate(text.split("\n")) if number not in code)


def plain(text: str) -> str:
    """Without what copying from a terminal or a web page adds: colour codes and no-break spaces."""
    return re.sub(r"\x1b\[[0-9;]*m", "", text).replace("\xa0", " ")


def printable(text: str) -> str:
    """The text without anything that a terminal would act on."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def clip(text: str, limit: int) -> str:
    text = one_line(text)
    return text if len(text) <= limit else text[: limit - 1].rsplit(" ", 1)[0] + "…"


def fence(text: str, language: str = "") -> str:
    """The text, unchanged, in a code fence that it cannot close."""
    mark = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{mark}{language}\n{text.removesuffix(chr(10))}\n{mark}"


def literal(text: str) -> str:
    """Markdown in which code that was written bare is a code span, so that rendering it loses no character."""
    lines = text.split("\n")
    for number, line in prose_lines(text):
        lines[number] = _SPAN_OR_WORD.sub(_as_code, line)
    return "\n".join(lines)


def _as_code(found: re.Match[str]) -> str:
    """The word as a code span if it needs one. Punctuation and emphasis around it stay outside."""
    word = found[0]
    touches_span = "`" in found.string[max(0, found.start() - 1) : found.end() + 1]
    escaped_already = ("\\*" in word or "\\_" in word) and not re.search(r"\\\w\w", word.replace("\\_", ""))
    if touches_span or escaped_already:
        return word
    rest = _BEFORE_WORD.sub("", word, count=1)
    core = rest.rstrip(".,;:!?)]\"”'*")
    # A call keeps its closing bracket, a glob its last stars, and an entity its semicolon.
    for opened, ending in [(r"[(\[][^()\[\]]*$", r"\**[)\]]"), (r"/$", r"\*+"), (r"&#?\w+$", ";")]:
        if (own := re.match(ending, rest[len(core) :])) and re.search(opened, core):
            core += own[0]
    needs_span = _EATEN.search(core) and any(map(str.isalnum, core))
    return f"{word.removesuffix(rest)}`{core}`{rest[len(core) :]}" if needs_span else word


def _inert(line: str) -> str:
    """No image, link, HTML, box or open code span. Emphasis and whole code spans stay."""

    def escape(text: str) -> str:
        return _TAG.sub("&lt;", _LIVE.sub(r"\\\g<0>", text))

    line = _SPAN_OR_WORD.sub(_as_code, line)
    parts, done = [], 0
    for span in _CODE_SPAN.finditer(line):
        # A table cell or a bare link can cut a span open, so a span that could then come alive is escaped too.
        joined_to_word = line[span.start() - 1 : span.start()].strip()
        if ("<" in span[0] or "![" in span[0]) and ("|" in line or joined_to_word):
            continue
        parts += [escape(line[done : span.start()]), span[0]]
        done = span.end()
    return "".join(parts) + escape(line[done:])


def inline(text: str) -> str:
    """Model text for use inside one line."""
    line = _inert(one_line(text))
    return re.sub(r"^(\d*)([#>+\[]|(?<=\d)[.)](?= )|[-*](?= |[-*]{2}))", r"\1\\\2", line)


def quoted(text: str) -> str:
    """Model text as a block quote: its lists and code survive, its headings become bold lines."""
    text = printable(text).strip()
    lines: list[str | None] = []
    for line in text.split("\n"):
        line = re.sub(r"^ {0,3}#{1,6} +(\S.*)", lambda found: f"**{found[1].replace('**', '').strip()}**", line)
        line = re.sub(rf"^({_CONTAINERS})(#|\[(?!\w+\] )|=+\s*$|-+\s*$)", r"\1\\\2", _inert(line))
        lines.append("" if re.fullmatch(r"\s*\\[-=]+\s*", line) else line.rstrip())
    for start, end, code in fences(text):
        lines[start:end] = [fence(code), *[None] * (end - start - 1)]
    body = "\n".join(line for line in lines if line is not None)
    return "\n".join(f"> {line}".rstrip() for line in body.split("\n"))
