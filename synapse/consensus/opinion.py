"""A seat's reply as a position, claims and reasoning, however far it drifted from the format."""

import json
import re
import textwrap
from dataclasses import dataclass, field
from functools import lru_cache

from synapse.consensus.json_answer import introduces_json, json_answer
from synapse.consensus.markdown import Block, blocks, fences, plain, prose_lines

_LABEL = re.compile(
    r"(?:(?P<heading> {0,3}#{1,6} *)|(?P<item>[-*+] +(?=\*\*)|\d[.)] +))?[^\w\s>#`\"'-]{0,4} ?(?:\d[.)] )?[*_]{0,3}"
    r"(?:(?:my|key|main|new|final|revised|updated) )?"
    r"(?P<name>position|claims|reasoning|answer|recommendation|verdict)"
    r"(?: statement)?(?: \([^)]{0,40}\))?[*_]{0,3}"
    r"(?: *(?:[:：]| [-–—] )(?:[*_]{1,3}(?= |$))?(?P<rest>.*)|[ #]*$)",
    re.IGNORECASE,
)
_THINKING = re.compile(r"(?ims)^[ \t]*+<(think|thinking)>.*?(?:(?P<end></\1>)|\Z)")
_HEADING = re.compile(r" ?(#{1,6}) ")  # one indented further belongs to a list item
_NUMBERED = re.compile(r" *(?:#+ \W{0,8}(?:[A-Z]\w+ )?\d+[.):]|\*\*(?:(?:\d+|[A-Za-z])[.)] |Claim \d+\b))")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])(?:\s+|$)")
_NOTHING = re.compile(r"\W*+(?:none|n/a)?\W*+", re.IGNORECASE)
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
    text = _THINKING.sub(lambda found: "" if found["end"] or not found.start() else found[0], text.lstrip("\n"))
    text = textwrap.dedent(re.split(r"(?m)^</think>", text)[-1]).strip()
    lines = text.split("\n")
    opening = re.fullmatch(r"(`{3,}|~{3,}) *(markdown|md)?\w*", lines[0].strip())
    if opening and len(lines) > 1 and lines[-1].strip() == opening[1]:
        inner = "\n".join(lines[1:-1])
        if opening[2] or len(fences(text)) == 1 or _LABEL.match(inner.lstrip()):
            text = inner
    return re.sub(r"(?m)^( *)[•◦▪] *", r"\1- ", text).strip()


@lru_cache(maxsize=40)  # a reply is read once to see if it is usable, and again for its claims
def parse_opinion(reply: str, short: bool = False) -> Opinion:
    """`short` says that a short answer was asked for, so an "answer" label or JSON field is a position too."""
    text = spoken(reply)
    if found := labelled(text, short and not introduces_json(text)) or _from_json(text, short):
        return found
    for _, _, code in fences(text):
        if (found := labelled(code, short)) and found.position and (found.claims or len(code) > len(text) / 2):
            return found
    if [block.kind for block in blocks(text)] == ["paragraph"]:
        return Opinion(text)
    return Opinion(None, _split(text))


def labelled(text: str, short: bool = False) -> Opinion | None:
    """The opinion under its Position and Claims labels, or None if it has neither."""
    lines = text.split("\n")
    labels = _labels(text, short)
    names = {name for name, _, _ in labels.values()}
    if not names & {"position", "claims"}:
        return None
    sections: list[tuple[str, list[str]]] = [("reasoning", [])]
    headings = {number: len(found[1]) for number, line in prose_lines(text) if (found := _HEADING.match(line))}
    depth = 0
    for number, line in enumerate(lines):
        current, body = sections[-1]
        if number in labels:
            name, depth, rest = labels[number]
            sections.append((name, [rest] if rest else []))
        elif current != "reasoning" and headings.get(number, 9) <= depth and not _NUMBERED.match(line):
            sections.append(("reasoning" if "claims" in names else "claims", [line]))
        elif current == "position" and "claims" not in names and not depth and body and not line.strip():
            sections.append(("claims", []))
        else:
            body.append(line)
    positions, claims, reasoning = [], [], []
    for name, body in sections:
        content = re.sub(r"(?:\A|\n) *(?:-{3,}|={3,})\s*(?:\Z|(?<=\n))", "\n", "\n".join(body)).strip("\n")
        if name == "position":
            positions += [content.strip()] if content.strip() else []
        elif name == "claims":
            items, aside = _items(content) if "claims" in names else (_split(content), [])
            claims += [item for item in items if not _NOTHING.fullmatch(item)]
            reasoning += aside
        else:
            reasoning.append(content)
    position = positions.pop() if positions else None
    claims = [earlier for earlier in positions if earlier != position] + claims
    return Opinion(position, claims, "\n\n".join(part.strip() for part in reasoning if part.strip()))


def _labels(text: str, short: bool) -> dict[int, tuple[str, int, str]]:
    """Line number to (label, heading depth or 0, the rest of the line). For each label, its plainest use wins."""
    seen: dict[str, list[tuple[int, int, int, str]]] = {}
    for number, line in prose_lines(text):
        if found := _LABEL.match(line.rstrip()):
            depth = (found["heading"] or "").count("#")
            strength = 2 if depth else 0 if found["item"] else 1
            seen.setdefault(found["name"].lower(), []).append((strength, number, depth, (found["rest"] or "").strip()))
    answers, *others = (seen.pop(name, []) for name in ("answer", "recommendation", "verdict"))
    if answers and short:
        seen.setdefault("position", answers[-1:])
    for use in [use for uses in (answers, *others) for use in uses if use[0] and "claims" in seen]:
        if use[1] < seen["claims"][0][1]:  # above the claims, it is the position under another name
            seen.setdefault("position", [use])
    listed = all(use[0] == 0 for name, uses in seen.items() if name != "reasoning" for use in uses) and len(seen) > 1
    labels: dict[int, tuple[str, int, str]] = {}
    for name, uses in seen.items():
        best = max(uses)[0]
        uses = [use for use in uses if use[0] == best]
        if (best == 0 and not listed) or (name == "reasoning" and best < 2 and len(uses) > 1):
            continue
        labels |= {number: (name, depth, rest) for _, number, depth, rest in uses}
    return labels


def _from_json(text: str, short: bool) -> Opinion | None:
    """A reply given as a JSON object."""
    if text.startswith("{"):
        try:
            data = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            data = {}
        if isinstance(data.get("position"), str) and isinstance(claims := data.get("claims", []), list):
            return Opinion(data["position"], [str(claim) for claim in claims], str(data.get("reasoning", "")))
    answer = json_answer(text) if short else None
    return None if answer is None else Opinion(answer, [], text)


def _source(lines: list[str], block: Block) -> str:
    first, *rest = lines[block.start : block.end]
    if block.kind == "list_item" and (marker := _MARKER.match(first)):
        first = first[marker.end() :]
    if block.kind == "heading":
        first = first.strip().lstrip("#")
    return f"{first.strip()}\n{textwrap.dedent(chr(10).join(rest))}".strip()


def _items(text: str) -> tuple[list[str], list[str]]:
    """The claims of a Claims section, and the remarks around its list."""
    lines, found = text.split("\n"), blocks(text)
    if any(_NUMBERED.match(lines[block.start]) for block in found) or all(b.kind != "list_item" for b in found):
        return _split(text), []
    listed = [at for at, block in enumerate(found) if block.kind == "list_item"]
    intro = found[: listed[0] == 1 and found[0].kind == "paragraph" and _source(lines, found[0]).endswith(":")]
    closing = [block for block in found[listed[-1] :] if block.kind == "paragraph"][:1]
    start, end = intro[0].end if intro else 0, closing[0].start if closing else len(lines)
    return _split("\n".join(lines[start:end])), ["\n".join(lines[:start]), "\n".join(lines[end:])]


def _split(text: str) -> list[str]:
    """Free text as claims, cut at its own list items, numbered headings or paragraphs. No text is dropped."""
    lines = text.split("\n")
    claims: list[list[str]] = []
    numbered = False  # inside a numbered section, which is one claim whatever it holds
    titled = False  # the last claim is only a title so far, and belongs to what follows
    for block in blocks(text):
        if block.kind == "hr":
            numbered = False
            continue
        source = _source(lines, block)
        opens = bool(_NUMBERED.match(lines[block.start]))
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
