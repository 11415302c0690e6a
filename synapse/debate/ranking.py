"""Orders a snapshot's files by how much they have to do with a problem."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from synapse.debate.snapshot import Snapshot
from synapse.files import MB

_FILE_BYTES = MB
_KNOWN_TOKENS = 300_000
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+)")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\sA-Z_\d]+|\d+")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ie[sd]|ers?|e[sd]?|y|(?<!s)s)$")
_PATH = re.compile(r"[\w./\\@+-]+")
_GENERATED = re.compile(
    r"(?:[.-]lock(?:\.json|\.ya?ml|\.hcl|file)?|shrinkwrap\.json|go\.sum|\.min\.\w+|\.map|\.snap|\.svg"
    r"|_pb2(?:_grpc)?\.pyi?|\.pb\.\w+|[._]generated\.\w+)$|(?:^|/)(?:dist|_?vendor|third_party|(?:__)?generated(?:__)?)/",
    re.IGNORECASE,
)
_GENERATED_HEAD = re.compile(rb"@generated|generated.{0,100}do not edit", re.IGNORECASE)


def rank(snapshot: Snapshot, query: str) -> list[str]:
    """Every file, most relevant first: those that the query names, then by shared rare words, generated ones last."""
    names = snapshot.files
    matcher = _Matcher(query)
    in_text, in_path, lengths, generated = [], [], [], []
    for name in names:
        try:
            with open(f"{snapshot.root}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each is slow)
                data = file.read(_FILE_BYTES)
        except OSError:
            data = b""
        tokens = _tokens(data)
        in_text.append(matcher.find(tokens))
        in_path.append(matcher.find(_tokens(name.encode())))
        lengths.append(len(tokens))
        generated.append(bool(_GENERATED.search(name) or _GENERATED_HEAD.search(data, 0, 300)))
    text_weight, path_weight = _rarity(in_text), _rarity(in_path)
    usual = sum(lengths) / len(names) + 1 if names else 1
    named = _named(names, query)

    def order(at: int) -> tuple[bool, bool, float, int]:
        name = names[at]
        score = sum(map(text_weight.__getitem__, in_text[at])) / (0.7 + 0.3 * lengths[at] / usual)
        score += sum(map(path_weight.__getitem__, in_path[at]))
        return name not in named, generated[at], -score, name.count("/")

    return [names[at] for at in sorted(range(len(names)), key=order)]


def _tokens(data: bytes) -> set[bytes]:
    return set(data.translate(_SEPARATORS).split())


def _terms(token: bytes) -> Iterator[str]:
    """What a token can match by: an identifier whole and in parts, or pairs of signs where a script has no spaces."""
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", token.decode(errors="replace"))):
        yield from (unspaced[at : at + 2] for at in range(len(unspaced) - 1))
        parts = _PART.findall(word)
        if len(parts) > 1:
            yield _stem("".join(parts))
        yield from (_stem(part) for part in parts if len(part) > 1)


def _stem(word: str) -> str:
    word = word.casefold()
    return _ENDING.sub("", word) if word.isascii() else word[:5]


class _Matcher:
    """Finds the query's terms, as numbers. Each distinct token is taken apart once, so most work is set algebra."""

    def __init__(self, query: str) -> None:
        terms = sorted({term for token in _tokens(query.encode(errors="replace")) for term in _terms(token)})
        self.numbers = {term: number for number, term in enumerate(terms)}
        self.known: set[bytes] = set()
        self.hits: dict[bytes, tuple[int, ...]] = {}

    def find(self, tokens: set[bytes]) -> tuple[int, ...]:
        if len(self.known) > _KNOWN_TOKENS:
            self.known, self.hits = set(), {}
        new = tokens - self.known
        self.known |= new
        for token in new:
            if found := tuple(self.numbers[term] for term in _terms(token) if term in self.numbers):
                self.hits[token] = found
        return tuple(set(chain.from_iterable(filter(None, map(self.hits.get, tokens)))))


def _rarity(found: list[tuple[int, ...]]) -> dict[int, float]:
    counts = Counter(chain.from_iterable(found))
    return {term: math.log((len(found) + 1) / (count + 0.5)) for term, count in counts.items()}


def _named(names: Iterable[str], query: str) -> set[str]:
    """The files that the query gives by path, or by an ending of it that few files share."""
    written = {path.rstrip(".") for path in _PATH.findall(_fold(query.replace("\\", "/"))) if len(path) < 1000}
    bases = {path.rpartition("/")[2] for path in written}
    by_ending: dict[str, list[str]] = {}
    for name in names:
        if (folded := _fold(name)).rpartition("/")[2] in bases:
            for ending in _endings(folded):
                by_ending.setdefault(ending, []).append(name)
    named = set()
    for path in written:
        longest = next((ending for ending in _endings(path) if ending in by_ending), "")
        if "." in longest or "/" in longest:
            files = by_ending[longest]
            named.update(files if len(files) <= 3 else (name for name in files if _fold(name) == longest))
    return named


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[at:]) for at in range(len(parts))]
