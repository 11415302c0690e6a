"""When two positions are the same. In doubt they differ: a false conflict costs a glance, a hidden one misleads."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Hashable, Sequence
from decimal import Decimal

_WRAPPED = re.compile(r"```[\w+-]*\n(.*)\n```|(`+)([^`]+)\2|(\*{1,3})([^*\s](?:[^*]*[^*\s])?)\4|_([^_]+)_", re.DOTALL)
_EMPHASIS = re.compile(r"(?<!\S)(\*\*|\*|`)(\w(?:[^*`]*\w)?)\1(?![^\s.,;:!?])")
_QUOTES = ("''", '""', "“”", "‘’")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,4})?", re.ASCII)


def choice_of(position: str | None, choices: Sequence[str]) -> str | None:
    """The choice that the position starts with."""
    start = re.sub(r"^[\W_]*(?:(?:verdict|choice|decision)[\W_]+)?", "", (position or "").casefold())
    fitting = [choice for choice in choices if re.match(rf"{re.escape(choice.casefold())}(?![^\W_]|-\w)", start)]
    return max(fitting, key=len, default=None)


def stance(position: str, choices: Sequence[str]) -> str | None:
    """What code can tell of a position's side: its choice, or an opening yes or no."""
    opening = re.match(r"[\W_]*(yes|no)[*_]*\s*(?:[.,:;!—–]|- |$)", position, re.IGNORECASE)
    return choice_of(position, choices) or (opening[1].lower() if opening else None)


def equal_groups(positions: Sequence[str], choices: Sequence[str] = ()) -> list[list[int]]:
    """The indexes of the positions, grouped by equality, the largest group first."""
    bare = [_unwrapped(position) for position in positions]
    loose: dict[Hashable, list[int]] = {}
    for index, (text, _) in enumerate(bare):
        choice = choice_of(positions[index], choices)
        loose.setdefault(("choice", choice) if choice else _value(text), []).append(index)
    groups: list[list[int]] = []
    for key, members in loose.items():
        # Quotes mean "exactly this": 'a.' and 'a' differ, though either alone equals a bare a.
        in_quotes = {bare[index][0] for index in members if bare[index][1]}
        exact: dict[str, list[int]] = {}
        for index in members:
            told_apart = len(in_quotes) > 1 and isinstance(key, str | Decimal)
            exact.setdefault(bare[index][0] if told_apart else "", []).append(index)
        groups += exact.values()
    return sorted(groups, key=lambda group: (-len(group), group))


def _unwrapped(position: str) -> tuple[str, bool]:
    """The text inside any Markdown and outer quotes, and whether it was in quotes."""
    text = unicodedata.normalize("NFC", position).strip()
    for _ in range(3):
        if found := _WRAPPED.fullmatch(text) or _WRAPPED.fullmatch(text.removesuffix(".")):
            text = (found[1] or found[3] or found[5] or found[6] or "").strip()
    inner = text.removesuffix(".")
    if len(inner) > 1 and inner[0] + inner[-1] in _QUOTES:
        literal = _literal(inner)
        return literal if isinstance(literal, str) else inner[1:-1], True
    return text if text.startswith(("[", "{", "(")) else _EMPHASIS.sub(r"\2", text), False


def _value(text: str) -> Hashable:
    text = re.sub(r"(?<=[^.\s])[.。]\Z", "", text)
    if text.lower() in ("yes", "no", "true", "false"):
        return ("word", text.lower())
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    if text.startswith(("[", "{", "(", "b'", 'b"')):
        literal = _literal(text)
        if isinstance(literal, list | tuple | dict | set | bytes):
            return _frozen(literal)
    return text


def _literal(text: str) -> object:
    if len(text) > 20_000 or sum(map(text.count, "[{(")) > 300:  # no short answer, and possibly too deep to walk
        return None
    for read in (ast.literal_eval, json.loads):
        try:
            with warnings.catch_warnings(action="ignore"):
                return read(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _frozen(value: object) -> Hashable:
    if isinstance(value, list | tuple):
        return (type(value).__name__, *map(_frozen, value))
    if isinstance(value, dict):
        return ("dict", frozenset((_frozen(key), _frozen(item)) for key, item in value.items()))
    if isinstance(value, set):
        return ("set", frozenset(map(_frozen, value)))
    return ("bool", value) if isinstance(value, bool) else value
