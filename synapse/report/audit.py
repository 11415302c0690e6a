"""Where a written report departs from the recount of its opinions."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Result
from synapse.report.markdown import page_of
from synapse.report.shown import View
from synapse.report.ticks import FACT, read_questions
from synapse.report.view import view
from synapse.text import clip, one_line

_QUOTE = re.compile(r"\s*+(?:[-*+>] +)+\**(?P<seat>[\w-]+)\** \((?P<id>[A-Z]{1,2}\d+)[^)]*\)\**:\** *(?P<text>.*)")
_OTHER_QUOTE = re.compile(r"\s*+(?:[-*+] +(?!\[)[^\"“]{0,40}[\"“](?P<listed>.{12,})[\"”]\W{0,9}$|> +(?P<block>.{12,}))")
_COUNTS = re.compile(r"(\d+) agreed, (\d+) conflicts?, ([\d,]+) findings?, (\d+) of (\d+) seats")
_POINT = re.compile(r"\((\d{1,3}) of (\d{1,3})(?: seats)?(?:: ([^;()]*))?[^()]*\)\W{0,9}$")
_WEIGHT = re.compile(r"(?im)^\W*(must|should)\W*:")
_FENCE = re.compile(r"(?m)^[ \t>]*+(?:`{3,}|~{3,}).*")


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    section: str | None
    """`a conflict`, `an agreement` or `a finding`, if it stands in such a section."""
    side: str | None
    """Under a conflict, the option that it is listed for."""
    point: re.Match[str] | None
    """Under an agreement, that point's count of seats."""


def audit(report: str, ledger: Ledger, result: Result) -> list[str]:
    """One sentence for each departure; none if the report is faithful."""
    page, shown = page_of(report), view(result)
    released = page == report  # Version 0.1.0 wrote no Evidence, and quoted the claims among the points.
    lines = list(_lines(report, result, start=0 if released else page.count("\n")))
    departures = [*_quotes(lines, ledger), *_places(lines, result), *_conflicts(page, result, released)]
    departures += _numbers(page, shown, result.agreement if released else shown.headline.percent)
    departures += [] if released else _points(page, shown)
    return list(dict.fromkeys(departures))


def _words(text: str) -> str:
    """Text reduced to what a faithful quote must keep: Markdown, quotes and spacing may differ."""
    return " ".join(re.findall(r"[^\W_]+|[<>=+%]|!(?==)|-(?=\d)", html.unescape(one_line(text)).casefold()))


def _lines(report: str, result: Result, start: int) -> Iterator[_Line]:
    """The lines after `start`, each with the place that its headings give it."""
    titles = {"conflicts": "a conflict", result.layout.agreements.lower(): "an agreement"}
    titles[result.layout.findings.lower()] = "a finding"
    titles |= {"behind the agreements": "an agreement", "behind the findings": "a finding"}
    title, conflict, side, point = "", "", None, None
    for number, line in enumerate(report.split("\n")[start:], start + 1):
        if found := re.match(r"(?i)#+ (behind )?conflict (\d+)", line):
            title, conflict, side, point = "conflicts", found[2], None, None
        elif line.startswith("## ") or (start and line.startswith("### ")):
            title, side, point = line.lstrip("#").strip().lower(), None, None
        elif found := re.match(r"\W*For (\d+)\b", line):
            side = f"option {found[1]} of conflict {conflict}"
        elif titles.get(title) == "an agreement" and not _QUOTE.match(line) and not line.startswith(" "):
            point = _POINT.search(line) or point
        if title not in ("what we learned", "seats", "behind the earlier points"):
            yield _Line(number, line, titles.get(title), side, point)


def _quotes(lines: list[_Line], ledger: Ledger) -> Iterator[str]:
    """Quotes that no seat wrote, and claims that are not quoted exactly once."""
    said = _words(" ".join(passage.text for passage in ledger.transcript))
    cited: dict[str, bool] = {}
    uncited = []
    for line in lines:
        quote = _QUOTE.match(line.text)
        if not quote or line.text.startswith("  >") or (line.text.startswith(">") and not line.section):
            uncited.append(line.text)
            other = _OTHER_QUOTE.match(line.text) if line.section else None
            if other and _words(text := other["listed"] or other["block"]) not in said:
                yield f'line {line.number}: no seat wrote "{clip(text, 120)}"'
            continue
        claim, words = ledger.claims.get(quote["id"]), _words(quote["text"])
        if not claim or claim.seat != quote["seat"] or words not in _words(claim.text):
            yield f'line {line.number}: {quote["seat"]} did not write "{clip(quote["text"], 120)}" as {quote["id"]}.'
        elif claim.id in cited:
            yield f"line {line.number}: {claim.id} is quoted twice."
        else:
            cited[claim.id] = words == _words(claim.text)
    # What is not cited whole by its ID may still stand whole elsewhere: at the end if long, or in a reply shown whole.
    text = _words(re.sub(r"(?m)^ *> ?", "", _FENCE.sub("", "\n".join(uncited))))
    for claim in ledger.claims.values():
        if not cited.get(claim.id) and _words(_FENCE.sub("", claim.text)) not in text:
            yield f'{claim.id} by {claim.seat} is left out or reworded: "{clip(claim.text, 120)}"'


def _places(lines: list[_Line], result: Result) -> Iterator[str]:
    """Claims under the wrong heading, and points with the wrong seats or with no claim behind them."""
    agreed = {claim.id: agreement for agreement in result.agreements for claim in agreement.claims}
    sides = {
        claim.id: f"option {index} of conflict {number}"
        for number, conflict in enumerate(result.conflicts, 1)
        for index, option in enumerate(conflict.options, 1)
        for claim in option.claims
    }
    unbacked: dict[re.Match[str], int] = {}
    backed = set()
    for line in lines:
        if line.point:
            unbacked.setdefault(line.point, line.number)
        if not line.section or line.text.startswith("  >") or not (quote := _QUOTE.match(line.text)):
            continue
        id, point = quote["id"], line.point
        place = "a conflict" if id in sides else "an agreement" if id in agreed else "a finding"
        backed.add(point)
        if place != line.section or (line.side or sides.get(id)) != sides.get(id):
            shown = line.side or line.section
            yield f"line {line.number}: {id} is shown as {shown}, but the count makes it {sides.get(id, place)}."
        elif point and (seats := agreed[id].seats):
            named = set(re.findall(r"[\w-]+", point[3] or "")) - {"and"} or set(seats)
            if (int(point[1]), int(point[2]), named) != (len(seats), result.answering, set(seats)):
                held = f"{', '.join(seats)} ({len(seats)} of {result.answering})"
                yield f"line {unbacked[point]}: this point is held by {held}, not {point[0].strip()}."
    yield from (
        f"line {number}: no claim is quoted for this point." for one, number in unbacked.items() if one not in backed
    )


def _numbers(page: str, shown: View, percent: int | None) -> Iterator[str]:
    head = [line[:1000] for line in re.split(r"(?m)^## ", page)[0].split("\n")[1:] if not line.startswith(">")]
    headline = next((line for line in head if line.startswith("**") or "agree" in line.lower()), "")
    right, stated = shown.headline.text, re.search(r"(\d+(?:\.\d+)?) ?%", headline)
    if (float(stated[1]) if stated else None) != percent:
        yield f"wrong percentage: the report says {stated[0] if stated else 'none'}, and the count is: {right}."
    elif (counts := _COUNTS.search(right)) and counts.groups() not in _COUNTS.findall("\n".join(head)):
        yield f"wrong or missing counts: the tally should read: {right}."


def _points(page: str, shown: View) -> Iterator[str]:
    """The page has each `must` and `should` with its weight and backing, and no others."""
    lines = [line for line in page.split("\n") if re.match(r"\s*[-*+] ", line)]
    listed = [(_words(line), line) for line in lines]
    for point in (point for point in shown.points() if point.weight != "note" and point.stands):
        wanted = _words(f"{point.weight} {point.text} {point.backing}")
        if not any(words.startswith(wanted) for words, _ in listed):
            yield f'the page should list "{point.weight.capitalize()}: {point.text} ({point.backing})".'
    known = tuple(_words(f"{point.weight} {point.text}") for point in shown.points())
    own_words = _words(shown.answer)
    for words, line in listed:
        if _WEIGHT.match(line) and not words.startswith(known) and words not in own_words:
            yield f'the count has no such point, or gives it another weight: "{clip(line, 120)}"'


def _conflicts(report: str, result: Result, released: bool) -> Iterator[str]:
    questions = read_questions(report)
    if len(questions) != len(result.conflicts):
        yield f'the report has {len(questions)} "### Conflict N:" headings, and the count has {len(result.conflicts)}.'
        return
    for question, conflict in zip(questions, result.conflicts, strict=True):
        if not released and question.fact != (conflict.kind == "fact"):
            yield f'conflict {question.number} is a {conflict.kind}; only a fact has the line "{FACT}"'
        boxes = [box.text.rpartition("(") for box in question.boxes if box.number]
        options = [_words(option.option) for option in conflict.options]
        swapped = any(_words(box[0]) in set(options) - {own} for box, own in zip(boxes, options, strict=False))
        if swapped or [set(re.findall(r"[\w-]+", box[2])) for box in boxes] != [set(o.seats) for o in conflict.options]:
            sides = "; ".join(f"{clip(option.option, 60)} ({', '.join(option.seats)})" for option in conflict.options)
            yield f"conflict {question.number} should have one box for each side, in this order: {sides}."
