"""A seat's reply as a position, claims and reasoning, however far it drifted from the format."""

import json
import re
import textwrap
from dataclasses import dataclass, field, replace
from functools import lru_cache

from synapse.consensus.json_answer import introduces_json, json_answer
from synapse.consensus.labels import LABEL, Label, find_labels
from synapse.consensus.splitting import (
    NOTHING,
    NUMBERED,
    around_list,
    by_rows,
    from_fields,
    has_list,
    split_claims,
    under_heading,
)
from synapse.text import blocks, fences, plain, prose_lines

_THINKING = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n.*?^[ \t]*+(?P=fence)"
    r"|^[ \t]*+<(?P<tag>think|thinking)>.*?(?:(?P<end></(?P=tag)>)|\Z)"
    r"|^(?P<lone_end></think>)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
"""Code is matched too, so that a tag inside it is passed over."""
_HEADING = re.compile(r" ?(#{1,6}) ")  # one indented further belongs to a list item
_NO_OPINION = re.compile(r"\W*+(?:I have )?no opinion[*_`\"']*\s*(?:[.:;,(!—–-]|$)", re.IGNORECASE)
_EXCUSE = re.compile(
    r"(?:(?:i['’]m |i am )?sorry|i apologi[sz]e|unfortunately)?\W*+(?:but )?i(?: am|['’]m| was)? "
    r"(?:can ?not|can['’]t|could not|couldn['’]t|unable to|not able to|do(?: not|n['’]t) have) "
    r"(?:open|read|access|assist|help with)"
    r"|.{0,40}\b(?:can ?not|can['’]t|could not|couldn['’]t|unable to) (?:open|read|access|find|see|locate|view) "
    r"(?:the|that|this|your) (?:file|project|code)s?\W*+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Opinion:
    position: str | None = None
    claims: list[str] = field(default_factory=list)
    reasoning: str = ""

    @property
    def given(self) -> bool:
        if self.position is None:
            return bool(self.claims)
        excuse = not self.claims and len(self.position) < 300 and _EXCUSE.match(self.position)
        return not excuse and not _NO_OPINION.match(self.position)


def spoken(reply: str) -> str:
    """The reply without its thinking, and without a fence around the whole of it."""
    text = plain(reply).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = textwrap.dedent(_without_thinking(text.lstrip("\n"))).strip()
    lines = text.split("\n")
    opening = re.fullmatch(r"(`{3,}|~{3,}) *(markdown|md)?\w*", lines[0].strip())
    if opening and len(lines) > 1 and lines[-1].strip() == opening[1]:
        inner = "\n".join(lines[1:-1])
        if opening[2] or len(fences(text)) == 1 or LABEL.match(inner.lstrip()):
            text = inner
    return re.sub(r"(?m)^( *)[•◦▪] *", r"\1- ", text).strip()


def _without_thinking(text: str) -> str:
    kept: list[str] = []
    done = 0
    for found in _THINKING.finditer(text) if "think" in text.lower() else ():
        if found["lone_end"]:  # the prompt opened the thinking, so all before this is part of it
            kept, done = [], found.end()
        elif found["end"] or (found["tag"] and found.start() == 0):
            kept.append(text[done : found.start()])
            done = found.end()
    return "".join(kept) + text[done:]


@lru_cache(maxsize=40)  # a reply is read once to see if it is usable, and again for its claims
def parse_opinion(reply: str, short: bool = False, first_rules: bool = False) -> Opinion:
    """`short` says that a short answer was asked for, so an "answer" label or JSON field is a position too.

    With `first_rules` it finds only the claims that version 0.1.0 found. Without, those come first and keep their IDs.
    """
    text = spoken(reply)
    short_label = short and not introduces_json(text)
    if _is_labelled(find_labels(text, short_label)):
        return read_sections(text, short_label, first_rules)
    if found := _from_json(text, short, first_rules):
        return found
    lines = text.split("\n")
    for start, end, code in fences(text):
        plain_reading = read_sections(code, short, first_rules=True)
        found = None if first_rules or short else _from_json(code, short, first_rules)
        if found or (plain_reading.position and (plain_reading.claims or len(code) > len(text) / 2)):
            found = found or read_sections(code, short, first_rules)
            reasoning = "\n".join([*lines[:start], found.reasoning, *lines[end:]])
            return replace(found, reasoning=reasoning.strip())
    claims = split_claims(text) if first_rules else by_rows(split_claims(text))
    if [block.kind for block in blocks(text)] == ["paragraph"] and len(claims) < 2:
        return Opinion(text)
    return Opinion(None, claims)


def read_sections(text: str, short: bool = False, first_rules: bool = False) -> Opinion:
    """The opinion by its labels and headings. What is neither position nor claim is reasoning, so nothing is lost."""
    labels = find_labels(text, short)
    has_claims = any(label.name == "claims" for label in labels.values())
    positions, claims, further, reasoning = [], [], [], []
    for name, body in _sections(text, labels, has_claims):
        content = re.sub(r"(?:\A|\n) *(?:-{3,}|={3,})\s*(?:\Z|(?<=\n))", "\n", "\n".join(body)).strip("\n")
        if name == "position":
            positions += [content.strip()] if content.strip() else []
        elif name == "claims":
            intro, listed, closing = around_list(content) if has_claims else ("", content, "")
            claims += split_claims(listed)
            further += split_claims(closing)
            reasoning.append(intro)
        elif name == "other" and not short and (found := under_heading(content)):
            further += found
        elif name == "opening" and not short and _is_labelled(labels) and has_list(content):
            further += split_claims(content)
        else:
            reasoning.append(content)
    position = positions.pop() if positions else None
    claims = [earlier for earlier in positions if earlier != position] + claims
    if first_rules:
        reasoning += further
    else:
        claims = by_rows(claims) + by_rows(further)
    claims = [claim for claim in claims if not NOTHING.fullmatch(claim)]
    return Opinion(position, claims, "\n\n".join(part.strip() for part in reasoning if part.strip()))


def _is_labelled(labels: dict[int, Label]) -> bool:
    return any(label.name != "reasoning" for label in labels.values())


def _sections(text: str, labels: dict[int, Label], has_claims: bool) -> list[tuple[str, list[str]]]:
    """Each section's name and lines. Besides the labelled ones, there are the `opening` and `other` headings."""
    sections: list[tuple[str, list[str]]] = [("opening", [])]
    headings = {number: len(found[1]) for number, line in prose_lines(text) if (found := _HEADING.match(line))}
    depth = labels[min(labels)].depth if labels else 0
    for number, line in enumerate(text.split("\n")):
        current, body = sections[-1]
        level = headings.get(number)
        if label := labels.get(number):
            depth = label.depth
            sections += [("reasoning", [label.aside]), (label.name, [label.rest] if label.rest else [])]
        elif current in ("position", "claims"):
            if level and level <= depth and not NUMBERED.match(line):
                sections.append(("other" if has_claims else "claims", [line]))
            elif current == "position" and not has_claims and not depth and body and not line.strip():
                sections.append(("claims", []))
            else:
                body.append(line)
        elif level and (level == depth or not depth or (level < depth and current != "opening")):
            sections.append(("other", [line]))
        else:
            body.append(line)
    return sections


def _from_json(text: str, short: bool, first_rules: bool) -> Opinion | None:
    """A reply given as a JSON object. What it has under other keys are further claims."""
    try:
        data = json.loads(text, strict=False) if text.startswith("{") else {}
        data = data if first_rules else {key.lower(): value for key, value in data.items()}
        if isinstance(data.get("position"), str) and isinstance(claims := data.pop("claims", []), list):
            position, reasoning = data.pop("position"), _in_words(data.pop("reasoning", ""))
            if first_rules:
                return Opinion(position, [str(claim) for claim in claims], reasoning)
            claims += [{key: item} for key, items in data.items() if isinstance(items, list) for item in items]
            remarks = _in_words({key: value for key, value in data.items() if not isinstance(value, list)})
            return Opinion(position, [_in_words(claim) for claim in claims], f"{reasoning}\n\n{remarks}".strip())
    except (ValueError, RecursionError):
        pass
    answer = json_answer(text) if short else None
    return None if answer is None else Opinion(answer, [], text)


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return from_fields((key, _in_words(item)) for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return "" if value is None else str(value)
