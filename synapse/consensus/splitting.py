"""Cuts a seat's text into claims, at its own list items, headings, paragraphs and table rows. No text is dropped."""

import re
import textwrap
from collections.abc import Iterable
from itertools import zip_longest

from synapse.text import Block, blocks

NUMBERED = re.compile(r" *(?:#+ \W{0,8}(?:[A-Z]\w+ )?\d+[.):]|\*\*(?:(?:\d+|[A-Za-z])[.)] |Claim \d+\b))")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])(?:\s+|$)")
NOTHING = re.compile(r"\W*+(?:none|n/a)?\W*+", re.IGNORECASE)
_TABLE_RULE = re.compile(r"(?m)^ *+\|? *+:?-++:? *+\|[-:| ]*+$")
_CLAIM_FIELD = re.compile(r"\W*(?:claims?|text|point|statement|finding|id|no)?\W*", re.IGNORECASE)


def split_claims(text: str) -> list[str]:
    """A title stays with what follows it, and code or a quote with what comes before."""
    lines = text.split("\n")
    claims: list[list[str]] = []
    numbered = False  # inside a numbered section, which is one claim whatever it holds
    titled = False  # the last claim is only a title so far, and belongs to what follows
    for block in blocks(text):
        if block.kind == "hr":
            numbered = False
            continue
        source = _source(lines, block)
        opens = bool(NUMBERED.match(lines[block.start]))
        bold_line = block.kind == "paragraph" and re.fullmatch(r"\*\*[^*\n]+\*\*:?", source)
        if numbered and not opens and block.kind != "heading":
            claims[-1].append("\n".join(lines[block.start : block.end]).rstrip())
            titled = False
            continue
        banner = block.kind == "paragraph" and source.startswith("===")
        if claims and (titled or banner or block.kind in ("fence", "blockquote")):
            claims[-1].append(source)
        else:
            claims.append([source])
        numbered = opens
        titled = bool(block.kind == "heading" or bold_line or (block.kind == "paragraph" and source.endswith(":")))
    return [claim for parts in claims if (claim := "\n\n".join(parts).strip())]


def has_list(text: str) -> bool:
    return any(block.kind == "list_item" for block in blocks(text))


def around_list(text: str) -> tuple[str, str, str]:
    """A Claims section in three parts: a line that introduces its list, the list, and what follows the list."""
    lines, found = text.split("\n"), blocks(text)
    items = [index for index, block in enumerate(found) if block.kind == "list_item"]
    if not items or any(NUMBERED.match(lines[block.start]) for block in found):
        return "", text, ""
    introduced = items[0] == 1 and found[0].kind == "paragraph" and _source(lines, found[0]).endswith(":")
    start = found[0].end if introduced else 0
    end = next((block.start for block in found[items[-1] :] if block.kind == "paragraph"), len(lines))
    return "\n".join(lines[:start]), "\n".join(lines[start:end]), "\n".join(lines[end:])


def under_heading(section: str) -> list[str]:
    """Each claim starts with the heading, without which an item under "Rejected" would read as advice."""
    heading, _, text = section.partition("\n")
    title = heading.strip("# *:")
    claims = [claim for claim in by_rows(split_claims(text)) if not NOTHING.fullmatch(claim)]
    if re.fullmatch(r"(?:additional|further|more|other) claims", title, re.IGNORECASE):
        return claims
    return [f"{title}:\n{claim}" if claim.startswith(("```", "~~~")) else f"{title}: {claim}" for claim in claims]


def by_rows(claims: list[str]) -> list[str]:
    """Each row of a table is a claim. The first takes the table's place and the others go last, so that no ID moves."""
    tables = [_rows(claim) or [claim] for claim in claims]
    return [rows[0] for rows in tables] + [row for rows in tables for row in rows[1:]]


def from_fields(fields: Iterable[tuple[str, str]]) -> str:
    """A table's row or a JSON object as one line. The field that holds the claim itself needs no name."""
    return "; ".join(text if _CLAIM_FIELD.fullmatch(name) else f"{name}: {text}" for name, text in fields if text)


def _rows(claim: str) -> list[str]:
    """The rows, if the claim is a table under at most a title."""
    if not (rule := _TABLE_RULE.search(claim)):
        return []
    title, _, header = claim[: rule.start()].rstrip().rpartition("\n")
    rows = claim[rule.end() :].strip().split("\n")
    if "\n" in title.strip() or not all("|" in row for row in [header, *rows]):
        return []
    names, *cells = (_cells(row) for row in [header, *rows])
    start = f"{title.strip().removesuffix(':')}: " if title else ""
    return [start + from_fields(zip_longest(names, row, fillvalue="")) for row in cells]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _source(lines: list[str], block: Block) -> str:
    first, *rest = lines[block.start : block.end]
    if block.kind == "list_item" and (marker := _MARKER.match(first)):
        first = first[marker.end() :]
    if block.kind == "heading":
        first = first.strip().lstrip("#")
    return f"{first.strip()}\n{textwrap.dedent(chr(10).join(rest))}".strip()
