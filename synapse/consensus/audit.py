"""Where a written report departs from the recount of its opinions."""

import html
import re
from collections.abc import Iterator

from synapse.consensus.ledger import Ledger
from synapse.consensus.markdown import clip, one_line
from synapse.consensus.report import tally
from synapse.consensus.result import Result
from synapse.consensus.ticks import read_questions

_QUOTE = re.compile(r"\s*(?:[-*+>] +)+\**(?P<seat>[\w-]+)\** \((?P<id>[A-Z]{1,2}\d+)[^)]*\)\**:\** *(?P<text>.*)")
_OTHER_QUOTE = re.compile(r"\s*(?:[-*+] +[^\"“]{0,40}[\"“](?P<listed>.{12,})[\"”]\W*$|> +(?P<block>.{12,}))")
_COUNTS = re.compile(r"(\d+) agreed, (\d+) conflicts?, ([\d,]+) findings?, (\d+) of (\d+) seats")
_POINT = re.compile(r"\((\d+) of (\d+): ([^;)]*)[^)]*\)\s*$")


def _words(text: str) -> str:
    """Text reduced to what a faithful quote must keep: Markdown, quotes and spacing may differ."""
    return " ".join(re.findall(r"[^\W_]+|[<>=+%]|!(?==)|-(?=\d)", html.unescape(one_line(text)).casefold()))


def audit(report: str, ledger: Ledger, result: Result) -> list[str]:
    """One sentence for each departure; none if the report is faithful."""
    return [*_quotes(report, ledger, result), *_numbers(report, result), *_conflicts(report, result)]


def _quotes(report: str, ledger: Ledger, result: Result) -> Iterator[str]:
    said = _words(" ".join(passage.text for passage in ledger.transcript))
    agreed = {claim.id: agreement for agreement in result.agreements for claim in agreement.claims}
    in_conflict = {c.id for conflict in result.conflicts for option in conflict.options for c in option.claims}
    places = dict.fromkeys(agreed, "an agreement") | dict.fromkeys(in_conflict, "a conflict")
    sections = {"conflicts": "a conflict", result.layout.agreements.lower(): "an agreement"}
    sections[result.layout.findings.lower()] = "a finding"
    section, point, whole = None, None, set()
    for number, line in enumerate(report.split("\n"), 1):
        if line.startswith("## "):
            section, point = sections.get(line[3:].strip().lower()), None
        elif quote := _QUOTE.match(line):
            claim, words = ledger.claims.get(quote["id"]), _words(quote["text"])
            if line.lstrip().startswith(">") and not section:
                continue
            if not claim or claim.seat != quote["seat"] or words not in _words(claim.text):
                yield f'line {number}: {quote["seat"]} did not write "{clip(quote["text"], 120)}" as {quote["id"]}.'
                continue
            whole |= {claim.id} if words == _words(claim.text) else set()
            place = places.get(claim.id, "a finding")
            if section and section != place:
                yield f"line {number}: {claim.id} is shown as {section}, but the count makes it {place}."
            elif point and (agreement := agreed.get(claim.id)):
                if (int(point[1]), set(re.findall(r"[\w-]+", point[3]))) != (
                    len(agreement.seats),
                    set(agreement.seats),
                ):
                    yield f"line {number}: this point is held by {', '.join(agreement.seats)}, not {point[0].strip()}."
                point = None
        elif section and (other := _OTHER_QUOTE.match(line)) and not re.match(r"\s*[-*+] +\[", line):
            if _words(text := other["listed"] or other["block"]) not in said:
                yield f'line {number}: no seat wrote "{clip(text, 120)}"'
        elif section == "an agreement" and (stated := _POINT.search(line)):
            point = stated
    # What is not cited whole by its ID may still stand whole elsewhere: at the end if long, or in a reply shown whole.
    uncited = "\n".join(line for line in report.split("\n") if not _QUOTE.match(line))
    text = _words(re.sub(r"(?m)^> ?|^#+ |^(?:>\s*)?(?:`{3,}|~{3,}).*", "", uncited))
    for claim in ledger.claims.values():
        if claim.id not in whole and _words(re.sub(r"(?m)^\s*(?:`{3,}|~{3,}).*", "", claim.text)) not in text:
            yield f'{claim.id} by {claim.seat} is left out or reworded: "{clip(claim.text, 120)}"'


def _numbers(report: str, result: Result) -> Iterator[str]:
    head = re.split(r"(?m)^## ", report)[0].partition("\n")[2]
    right = tally(result)
    stated = re.search(r"(\d+(?:\.\d+)?) ?%", "\n".join(line for line in head.split("\n") if "agree" in line.lower()))
    if (float(stated[1]) if stated else None) != result.agreement:
        yield f"wrong percentage: the report says {stated[0] if stated else 'none'}, and the count is: {right}."
    elif (counts := _COUNTS.search(right)) and counts.groups() not in _COUNTS.findall(head):
        yield f"wrong or missing counts: the tally should read: {right}."


def _conflicts(report: str, result: Result) -> Iterator[str]:
    questions = read_questions(report)
    if len(questions) != len(result.conflicts):
        yield f'the report has {len(questions)} "### Conflict N:" headings, and the count has {len(result.conflicts)}.'
        return
    for question, conflict in zip(questions, result.conflicts, strict=True):
        named = [re.findall(r"[\w-]+", box.text.rpartition("(")[2]) for box in question.boxes if box.number]
        if list(map(set, named)) != [set(option.seats) for option in conflict.options]:
            sides = " against ".join(f"({', '.join(option.seats)})" for option in conflict.options)
            yield f"conflict {question.number} should have one box for each side, in this order: {sides}."
