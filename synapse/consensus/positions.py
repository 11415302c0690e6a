"""When two positions are the same. In doubt they differ: a false conflict costs a glance, a hidden one misleads."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import NamedTuple

from synapse.text import WORD_END

_CODE = re.compile(r"```[\w+-]*\n(?P<block>.*)\n```|(`+)(?P<span>[^`]+)\2", re.DOTALL)
_WRAPPED = re.compile(
    r"(\*{1,3})(?P<stars>`[^`]+`|[^*\s](?:[^*]*[^*\s])?)\1|_(?P<bars>[^_]+)_|(\${0,2})\\boxed\{(?P<box>.+)\}\4"
)
_EMPHASIS = re.compile(r"(?<!\S)(\*\*|\*|`)(\w(?:[^*`]*\w)?)\1(?![^\s.,;:!?])")
_QUOTES = ("''", '""', "“”", "‘’", "„“", "«»", "「」")
_STOP = re.compile(r"(?<=[^.\s])[.。।۔]\Z")
_NUMBER = re.compile(r"[-+−]?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,4})?", re.ASCII)


class _Reading(NamedTuple):
    text: str
    written: str = ""
    """For a text in quotes, which mean "exactly this": the quotes and what stood between them."""


def choice_of(position: str | None, choices: Sequence[str]) -> str | None:
    """The choice that the position starts with."""
    start = re.sub(r"^[\W_]*(?:(?:verdict|choice|decision)[\W_]+)?", "", (position or "").casefold())
    fitting = [choice for choice in choices if re.match(re.escape(choice.casefold()) + WORD_END, start)]
    return max(fitting, key=len, default=None)


def equal_groups(positions: Sequence[str], choices: Sequence[str] = ()) -> list[list[int]]:
    """The indexes of the positions, grouped by equality, the largest group first."""
    texts = [unicodedata.normalize("NFC", position).strip() for position in positions]
    readings = [_read(text) for text in texts]
    # What one seat put in quotes and another wrote bare is the same, even if it looks like Markdown or a full stop.
    quoted = {one.written[1:-1]: one for one in readings if one.written}
    quoted |= {one.text: one for one in readings if one.written}
    readings = [
        one if one.written else quoted.get(text, quoted.get(one.text, one))
        for text, one in zip(texts, readings, strict=True)
    ]
    stopless = {one.text for one in readings if one.written.startswith("'")}  # only prose ends inside its quotes
    loose: dict[Hashable, list[int]] = {}
    for index, one in enumerate(readings):
        choice = choice_of(positions[index], choices)
        text = one.text if one.text in stopless else _STOP.sub("", one.text)
        loose.setdefault(("choice", choice) if choice else _value(text), []).append(index)
    groups: list[list[int]] = []
    for key, members in loose.items():
        # '1.0' and '1' differ, though either alone equals a bare 1.
        in_quotes = {readings[index].text for index in members if readings[index].written}
        told_apart = len(in_quotes) > 1 and isinstance(key, str | Decimal)
        exact: dict[str, list[int]] = {}
        for index in members:
            exact.setdefault(readings[index].text if told_apart else "", []).append(index)
        groups += exact.values()
    return sorted(groups, key=lambda group: (-len(group), group))


def delimited(text: str) -> bool:
    """Whether it is a string, list or object that marks its own ends."""
    return text.startswith(tuple("'\"[{(")) and _literal(text) is not None


def _read(text: str) -> _Reading:
    """The text inside any Markdown and outer quotes."""
    for _ in range(3):
        if found := _WRAPPED.fullmatch(_STOP.sub("", text)):
            text = (found["stars"] or found["bars"] or found["box"]).strip()
    if code := _CODE.fullmatch(_STOP.sub("", text)):
        text = (code["block"] or code["span"] or "").strip()
    written = _STOP.sub("", text)
    if len(written) > 1 and written[0] + written[-1] in _QUOTES:
        literal = _literal(written)
        return _Reading(literal if isinstance(literal, str) else written[1:-1], written)
    return _Reading(text if code or text.startswith(("[", "{", "(")) else _EMPHASIS.sub(r"\2", text))


def _value(text: str) -> Hashable:
    if text.lower() in ("yes", "no", "true", "false"):
        return ("word", text.lower())
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace("−", "-"))
    if text.startswith(("[", "{", "(", "b'", 'b"')):
        literal = _literal(text)
        if isinstance(literal, list | tuple | dict | set | bytes):
            return _frozen(literal)
    return text


def _literal(text: str) -> object:
    if len(text) > 20_000 or sum(map(text.count, "[{(")) > 300:  # no short answer, and possibly too deep to walk
        return None
    for read in (_python, json.loads):
        try:
            return read(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
            continue
    return None


def _python(text: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        node = ast.parse(text, mode="eval").body
    if node.end_col_offset != len(text.rpartition("\n")[2].encode()):
        raise ValueError("what Python takes for a comment is part of the answer")
    return ast.literal_eval(node)


def _frozen(value: object) -> Hashable:
    if isinstance(value, list | tuple):
        return (type(value).__name__, *map(_frozen, value))
    if isinstance(value, dict):
        return ("dict", frozenset((_frozen(key), _frozen(item)) for key, item in value.items()))
    if isinstance(value, set):
        return ("set", frozenset(map(_frozen, value)))
    return ("bool", value) if isinstance(value, bool) else value
