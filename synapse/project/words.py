"""Finds a problem's words in code, whatever the script and however an identifier joins them."""

import math
import re
import sys
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import chain

_KNOWN_TOKENS = 400_000
_MOST_TERMS = 4000
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+)")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\sA-Z_\d]+|\d+")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ie[sd]|ers?|e[sd]?|y|(?<!s)s)$")
_FILLER = set(
    b"a about after also am an and any are as at be been before being bug but by can could did do does expected fix "
    b"fixes for from had has have here how however if in is issue it its just like me more my no not of on only or "
    b"other our please problem reproduce same seems should since so some still such than thanks that the their them "
    b"then there these they this those to too use using very want was we were what when where which while why will "
    b"with would you".split()
)


class Matcher(dict[bytes, tuple[str, ...]]):
    """Remembers which of the query's terms each token holds, so that a token is taken apart only once."""

    def __init__(self, query: str) -> None:
        counts, asked = _query_terms(query), _query_terms(question(query))
        # A long query is mostly pasted material, with the question at its start or its end.
        terms = dict.fromkeys(list(counts)[: _MOST_TERMS // 2] + list(counts)[-_MOST_TERMS // 2 :])
        self.weights: dict[str, float] = {}
        """Repeated terms weigh more, and so do early ones: a report goes from its title to logs and versions."""
        for place, term in enumerate(terms):
            repeats, earliness = math.log(counts[term]), max(60 / (60 + place), 0.2)
            self.weights[term] = 2 + repeats if term in asked else (1 + repeats) * earliness
        self._hint = re.compile(b"|".join(re.escape(term.encode()) for term in terms) if len(terms) < 200 else b"")
        """An ASCII token without any of these holds no term. With few terms, that is far quicker to see."""

    def __missing__(self, token: bytes) -> tuple[str, ...]:
        if len(self) > _KNOWN_TOKENS:
            self.clear()
        possible = not token.isascii() or self._hint.search(token.lower().replace(b"_", b""))
        found = tuple(sys.intern(term) for term in _terms(token) if term in self.weights) if possible else ()
        if len(token) < 100:
            self[token] = found
        return found

    def count(self, data: bytes) -> Counter[str]:
        """How often each of the query's terms occurs in the data."""
        return Counter(chain.from_iterable(filter(None, map(self.__getitem__, _tokens(data)))))


def question(problem: str) -> str:
    """The problem's first line, and its last if that asks something."""
    lines = problem.strip().split("\n")
    return f"{lines[0][:300]} {lines[-1][-300:] if lines[-1].endswith(('?', '？')) else ''}"


def _query_terms(text: str) -> Counter[str]:
    tokens = _tokens(text.encode(errors="replace"))
    return Counter(term for token in tokens if token.lower() not in _FILLER for term in _terms(token))


def _tokens(data: bytes) -> list[bytes]:
    return data.translate(_SEPARATORS).split()


def _terms(token: bytes) -> list[str]:
    """What a token can match by: an identifier whole and in parts, or pairs of signs where a script has no spaces."""
    text = token.decode(errors="replace")
    terms = []
    for unspaced, word in [("", text)] if text.isascii() else _WORD.findall(unicodedata.normalize("NFKC", text)):
        if unspaced:
            terms += [unspaced[at : at + 2] for at in range(len(unspaced) - 1)]
        parts = _PART.findall(word)
        terms += [_stem(part) for part in parts if len(part) > 1]
        if len(parts) > 1:
            terms.append(_stem("".join(parts)))
    return terms


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word.casefold()
    return _ENDING.sub("", word) if word.isascii() else word[:5]
