"""Orders the passages of a snapshot by how much they have to do with a problem.

Whole files are scored first, and then the passages of the best files, both with BM25. The weights were tuned on fixes
in pytest, Sphinx, fzf, nats.go and Vite. `benchmarks/selection.py` measures them on other projects.
"""

import heapq
import math
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from synapse.files import MB
from synapse.project.diffs import is_generated, sections
from synapse.project.mentions import changed, mentioned
from synapse.project.snapshot import Snapshot
from synapse.project.words import Matcher, question

_FILE_BYTES = 2 * MB
_BEST_FILES = 200
_FEWEST_LINES, _MOST_LINES = 15, 45
_USUAL_PASSAGE_BYTES = 1000
_PATH_WEIGHT, _FILE_WEIGHT, _DEFINITION_WEIGHT = 0.6, 0.5, 0.7
_PROSE_WEIGHT = 0.6
"""For a term that is in the name of no function or type, and so is likely to be plain English."""
_SIDE_WEIGHT = 0.4
_DEFINITION = re.compile(rb"\b(?:class|def|fn|fun|func|function|interface|struct|sub|type) (?:\(.{0,80}?\) )?(\w+)")
_SIDE_MATTER = {
    "tests?|testing|specs?": r"[/._-](?:tests?|testing|spec|testdata|fixtures?|e2e)[/._-]|[a-z](?-i:Tests?)\.",
    "change ?log|release notes?": r"/(?:change(?:log|s|set)|history|news|whats-?new)(?:/|$|\.(?:md|rst|txt|old))",
    r"translat\w+|locales?|i18n": r"/(?:locales?|i18n|l10n|translations?)/|\.(?:pot?|xli?ff?)$",
    "templates?": r"templates?/|_template\.md$",
    r"vendor\w*|third.party": r"/(?:_?vendor(?:ed)?|third.party|node_modules)/|-\d+\.\d[\d.]*\.js$",
    "docs|documentation|readme|examples": r"/(?:docs?|examples?)/|\.(?:mdx?|rst|txt|adoc)$",
}
"""What comes after the source: the words that show a problem to be about it, and the pattern of its paths."""
_BUILT = re.compile(r"/(?:dist|generated|__generated__)/|\.generated\.|\.svg$")


class Stretch(NamedTuple):
    name: str
    lines: range
    """Counted from 1. It may reach beyond the file."""


class Ranking(NamedTuple):
    places: list[Stretch]
    """The code at each line that the problem gives, and at each change of a diff."""
    named: list[Stretch]
    """More around those places, and then all of the files that are changed, or named without a line."""
    matching: list[Stretch]
    """The passages of the best files, best first."""


def rank(snapshot: Snapshot, problem: str, attached: Sequence[str] = (), skip: Collection[str] = ()) -> Ranking:
    """`attached` holds the attachments' texts, and `skip` the files that the brief has already."""
    names = [name for name in snapshot.files if name not in skip]
    matcher = Matcher("\n".join([problem, *attached]))
    file_scores, generated = _score_files(snapshot, names, matcher)
    parts = [part for text in [problem, *attached] for part in sections(text.replace("\r\n", "\n"))]
    edits = changed(names, [part for part in parts if not is_generated(part.name)])
    mentions = mentioned(names, parts)
    pointed = {name: edits.get(name, []) + mentions.get(name, []) for name in edits | mentions}

    weights = _weigh_kinds(names, problem) | dict.fromkeys(generated, 0.0)
    best = heapq.nlargest(_BEST_FILES, names, key=lambda name: (weights[name] * file_scores[name], -name.count("/")))
    scores = _score_passages(snapshot, dict.fromkeys([*best, *pointed]), matcher)
    # The small constant keeps source ahead of the rest where nothing matches.
    matching = sorted(scores, key=lambda one: -weights[one.name] * (scores[one] + file_scores[one.name] + 0.01))

    by_file: dict[str, list[Stretch]] = {}
    for passage in matching:
        if passage.name in pointed:
            by_file.setdefault(passage.name, []).append(passage)
    whole = [passages for name, passages in by_file.items() if name in edits or not pointed[name]]

    def around(reach: int) -> list[Stretch]:
        return _in_turns([Stretch(name, range(at - reach, at + reach + 1)) for at in pointed[name]] for name in by_file)

    return Ranking(around(3) + around(15), around(40) + _in_turns(whole), matching)


def read(snapshot: Snapshot, name: str) -> bytes:
    try:
        with open(f"{snapshot.root}/{name}", "rb") as file:  # noqa: PTH123 (a Path for each file is slow)
            return file.read(_FILE_BYTES)
    except OSError:
        return b""


def _score_files(snapshot: Snapshot, names: list[str], matcher: Matcher) -> tuple[dict[str, float], set[str]]:
    """What each file's text and path add to the score of its passages, and the files that are generated."""
    in_text, counts, in_path, sizes, generated = [], [], [], [], set()
    for name in names:
        data = read(snapshot, name)
        found = matcher.count(data)
        in_text.append(tuple(found))
        counts.append(array("I", found.values()))  # A Counter for each file would take much more memory.
        in_path.append(tuple(matcher.count(name.encode(errors="replace"))))
        sizes.append(len(data))
        if _looks_generated(name, data):
            generated.add(name)
    worth = _worth(matcher, in_text)
    usual = sum(sizes) / (len(names) + 1) + 1
    scores = {}
    for at, name in enumerate(names):
        text_score = _bm25(zip(in_text[at], counts[at], strict=True), worth, 0.5 + sizes[at] / usual)
        scores[name] = _FILE_WEIGHT * text_score + _PATH_WEIGHT * sum(worth[term] for term in in_path[at])
    return scores, generated


def _score_passages(snapshot: Snapshot, names: Iterable[str], matcher: Matcher) -> dict[Stretch, float]:
    counts, defined, sizes = {}, {}, {}
    for name in names:
        lines = read(snapshot, name).split(b"\n")
        for start, end in _cuts(lines):
            passage, data = Stretch(name, range(start + 1, end + 1)), b"\n".join(lines[start:end])
            counts[passage], sizes[passage] = matcher.count(data), len(data)
            defined[passage] = tuple(matcher.count(b" ".join(_DEFINITION.findall(data))))
    worth = _worth(matcher, counts.values())
    for term in worth.keys() - chain.from_iterable(defined.values()):
        worth[term] *= _PROSE_WEIGHT
    return {
        passage: _bm25(found.items(), worth, 0.8 + 0.8 * sizes[passage] / _USUAL_PASSAGE_BYTES)
        + _DEFINITION_WEIGHT * sum(worth[term] for term in defined[passage])
        for passage, found in counts.items()
    }


def _worth(matcher: Matcher, texts: Collection[Iterable[str]]) -> dict[str, float]:
    """Each term's weight in the query, times its rarity among the texts."""
    holders = Counter(chain.from_iterable(texts))
    return {
        term: weight * math.log((len(texts) + 1) / (holders[term] + 0.5)) for term, weight in matcher.weights.items()
    }


def _bm25(counts: Iterable[tuple[str, int]], worth: Mapping[str, float], damping: float) -> float:
    return sum(worth[term] * count / (count + damping) for term, count in counts)


def _cuts(lines: list[bytes]) -> Iterator[tuple[int, int]]:
    """In most languages a definition starts after a blank line and is little indented, so passages start there."""

    def badness(at: int) -> tuple[bool, bool, int]:
        return not lines[at].strip(), bool(lines[at - 1].strip()), len(lines[at]) - len(lines[at].lstrip())

    start = 0
    while len(lines) - start > _MOST_LINES:
        end = min(range(start + _FEWEST_LINES, start + _MOST_LINES), key=badness)
        yield start, end
        start = end
    yield start, len(lines)


def _weigh_kinds(names: list[str], problem: str) -> dict[str, float]:
    """Side matter weighs less than source, unless the question is about it."""
    title = question(problem)
    wanted = [paths for words, paths in _SIDE_MATTER.items() if re.search(rf"\b(?:{words})\b", title, re.IGNORECASE)]
    is_side = re.compile("|".join(_SIDE_MATTER.values()), re.IGNORECASE).search
    weights = dict.fromkeys(names, 1.0)
    for name in names:
        if is_side(f"/{name}") and not any(re.search(paths, f"/{name}", re.IGNORECASE) for paths in wanted):
            weights[name] = _SIDE_WEIGHT
    return weights


def _looks_generated(name: str, data: bytes) -> bool:
    head = data[:300].lower()
    marked = b"generated" in head and (b"@generated" in head or b"do not edit" in head)
    return marked or is_generated(name) or bool(_BUILT.search(f"/{name}"))


def _in_turns(lists: Iterable[list[Stretch]]) -> list[Stretch]:
    """The first of each list, then the second of each, so that no one file takes all the room."""
    return [passage for turn in zip_longest(*lists) for passage in turn if passage]
