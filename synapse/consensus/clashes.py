"""Where code alone can see that two claims contradict each other. It guards against a lead that groups carelessly."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from synapse.consensus.positions import choice_of
from synapse.consensus.result import Claim
from synapse.text import UNSPACED

_YES_OR_NO = re.compile(
    r"[\W_]*(?:(?P<yes>yes|ja|oui|s[íì]|sim|да|是的?|はい)|(?P<no>no|nein|non|não|нет|否|不是?|いいえ))"
    r"[*_]*\s*(?:[.,:;!—–，。、：]|- |$)",
    re.IGNORECASE,
)
_PLACE = re.compile(
    r"(?<=[^\W\d])(?::|#l)\d[-–\dl:]*|(?:\.\w+: |\bl|\b(?:lines?|zeile|ligne|línea|строк\w) )\d[-–\d]*|第\d+行"
)
_CLAUSE_END = re.compile(r"[,;:.](?:\s|$)|[，。；]|\s[(\[—–]|\s(?:because|since|so|as)\s")
_WORD = re.compile(rf"\d+(?:\.\d+)?|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")
_NEGATION = re.compile(r"not?|never|cannot|without|nicht|keine?n?|niet|nie|inte|ikke|pas|não|non|не|нет|不|没|未")
_NEGATIVE_PREFIX = re.compile(
    r"^(?:(?:un|не)(?=\w{4})(?!der|less|til|i[toqv])|i[nmr](?=val|corr|sec|compa|suf|pos|re))"
)
_FILLER = re.compile(r"the|an?|is|are|be|do|does|did|will|can|it|this|that|ne?|longer|has|have")
_SECONDS = {"ms": "0.001", "millisecond": "0.001", "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600}
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class _Statement(NamedTuple):
    words: tuple[str, ...]
    """Without its negations, its numbers and the small words that change with them."""
    negated: bool
    numbers: tuple[Decimal, ...]


def clash(one: str, other: str) -> bool:
    """Whether the texts, or their first clauses, are alike but for a negation or a number."""
    for first, second in zip(_statements(one), _statements(other), strict=True):
        if (first.words or first.numbers) and first.words == second.words:
            other_numbers = len(first.numbers) == len(second.numbers) and first.numbers != second.numbers
            if first.negated != second.negated or other_numbers:
                return True
    return False


def sides_of(claims: Sequence[Claim], choices: Sequence[str], by_words: bool = True) -> list[list[Claim]]:
    """The sides that the claims take, by a choice, a yes or a no, or a clash. One that takes none is left out."""
    stances: dict[str, list[Claim]] = {}
    for claim in claims:
        opening = _YES_OR_NO.match(claim.text)
        if claim.position and (stance := choice_of(claim.text, choices) or (opening and opening.lastgroup)):
            stances.setdefault(stance, []).append(claim)
    if len(stances) > 1 or not by_words:
        return list(stances.values())
    sides: list[list[Claim]] = []
    for claim in claims:
        if any(other.seat != claim.seat and clash(claim.text, other.text) for other in claims):
            if side := next((side for side in sides if not any(clash(claim.text, one.text) for one in side)), None):
                side.append(claim)
            else:
                sides.append([claim])
    return sides


@lru_cache(maxsize=2000)
def _statements(text: str) -> tuple[_Statement, _Statement]:
    """The whole text, and its first clause."""
    text = re.sub(r"(?:\b(?:wo|ca))?n['’]t\b|ではありません|ではない", " not ", _PLACE.sub("", text.casefold()))
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", text[opening.end() :] if (opening := _YES_OR_NO.match(text)) else text)
    clause = _statement(_CLAUSE_END.split(text, maxsplit=1)[0])
    whole = _statement(text)
    return whole, clause if len(clause.words) > 1 else whole


def _statement(text: str) -> _Statement:
    words, negations, numbers = [], 0, []
    for word in _WORD.findall(text.replace("です", "")):
        if word[0].isdecimal() or word in _NUMBER_WORDS:
            numbers.append(Decimal(word if word[0].isdecimal() else _NUMBER_WORDS.index(word)))
        elif numbers and (unit := _SECONDS.get(word) or _SECONDS.get(word.removesuffix("s"))):
            numbers[-1] *= Decimal(str(unit))
        elif _NEGATION.fullmatch(word):
            negations += 1
        elif not _FILLER.fullmatch(word):
            stem, prefixes = _NEGATIVE_PREFIX.subn("", word.removesuffix("s") if len(word) > 3 else word)
            negations += prefixes
            words.append(stem.rstrip("eiy"))
    return _Statement(tuple(words), negations % 2 == 1, tuple(numbers))
