"""Orders a snapshot's files by how much they have to do with a problem."""

import math
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from synapse.files import MB
from synapse.project.snapshot import Snapshot

_FILE_BYTES = MB
_KNOWN_TOKENS = 400_000
_MOST_TERMS = 4000
_PATH_WEIGHT = 0.4
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+)")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\sA-Z_\d]+|\d+")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ie[sd]|ers?|e[sd]?|y|(?<!s)s)$")
_PATH = re.compile(r"[\w./\\@+-]+")
_GENERATED_ENDINGS = (
    *(".lock", "-lock.json", ".lock.json", "-lock.yaml", ".lock.hcl", ".lockfile", "shrinkwrap.json", "/go.sum"),
    *(".min.js", ".min.css", ".map", ".snap", ".svg", "_pb2.py", "_pb2_grpc.py", ".pb.go", ".pb.cc", ".pb.h"),
)
_GENERATED_PLACES = re.compile(r"/(?:dist|_?vendor|third_party|generated|__generated__)/|\.generated\.")
_FILLER = set(
    b"a an and are as at be but by can do does for from has have how if in is it its me my not of on or our should so "
    b"that the their then there they this to was we what when where which why will with you".split()
)


def rank(snapshot: Snapshot, query: str) -> list[str]:
    """Every file, most relevant first: those that the query names, then by shared rare words, generated ones last."""
    names = snapshot.files
    matcher = _Matcher(query)
    in_text, counts, in_path, sizes, generated = [], [], [], [], []
    for name in names:
        try:
            with open(f"{snapshot.root}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each is slow)
                data = file.read(_FILE_BYTES)
        except OSError:
            data = b""
        found = Counter(matcher.find(data))
        in_text.append(tuple(found))
        counts.append(array("I", found.values()))
        in_path.append(tuple(set(matcher.find(name.encode()))))
        sizes.append(len(data))
        generated.append(_is_generated(name, data))
    holders = Counter(chain.from_iterable({*text, *path} for text, path in zip(in_text, in_path, strict=True)))
    rarity = {term: math.log((len(names) + 1) / (count + 0.5)) for term, count in holders.items()}
    usual = sum(sizes) / (len(names) + 1) + 1
    named = _named(names, query)

    def order(at: int) -> tuple[bool, bool, float, int]:
        """BM25, with a softer penalty for length: the file at fault is often one of the longest."""
        damping = 0.5 + math.sqrt(sizes[at] / usual)
        score = sum(rarity[term] * n / (n + damping) for term, n in zip(in_text[at], counts[at], strict=True))
        score += _PATH_WEIGHT * sum(rarity[term] for term in in_path[at])
        return names[at] not in named, generated[at], -score, names[at].count("/")

    return [names[at] for at in sorted(range(len(names)), key=order)]


def _is_generated(name: str, data: bytes) -> bool:
    name, head = f"/{name.lower()}", data[:300].lower()
    marked = b"generated" in head and (b"@generated" in head or b"do not edit" in head)
    return marked or name.endswith(_GENERATED_ENDINGS) or bool(_GENERATED_PLACES.search(name))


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


class _Matcher(dict[bytes, tuple[str, ...]]):
    """Remembers which of the query's terms each token holds, so that a token is taken apart only once."""

    def __init__(self, query: str) -> None:
        tokens = dict.fromkeys(_tokens(query.encode(errors="replace")))
        terms = list(dict.fromkeys(t for token in tokens if token.lower() not in _FILLER for t in _terms(token)))
        # A long query is mostly pasted material, with the question at its start or its end.
        self.terms = {term: term for term in terms[: _MOST_TERMS // 2] + terms[-_MOST_TERMS // 2 :]}

    def __missing__(self, token: bytes) -> tuple[str, ...]:
        if len(self) > _KNOWN_TOKENS:
            self.clear()
        found = tuple(filter(None, map(self.terms.get, _terms(token))))
        if len(token) < 100:
            self[token] = found
        return found

    def find(self, data: bytes) -> Iterator[str]:
        return chain.from_iterable(filter(None, map(self.__getitem__, _tokens(data))))


def _named(names: Iterable[str], query: str) -> set[str]:
    """The files that the query gives by path, or by an ending of it that few files share."""
    written = {path.rstrip(".") for path in _PATH.findall(_fold(query.replace("\\", "/"))) if len(path) < 1000}
    bases = {path.rpartition("/")[2] for path in written}
    by_ending: dict[str, list[str]] = {}
    for name in names:
        if (folded := _fold(name)).rpartition("/")[2] in bases:
            for ending in _endings(folded):
                by_ending.setdefault(ending, []).append(name)
    named: set[str] = set()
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
