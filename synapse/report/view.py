"""The one view of a result. It decides what is shown, and in which order; each front end only draws it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from posixpath import basename

from synapse.consensus.count import best_seats
from synapse.consensus.result import (
    WEIGHTS,
    Claim,
    Conflict,
    Finding,
    Option,
    Result,
    Verification,
    Weight,
)
from synapse.report.headline import finding_points, headline
from synapse.report.shown import Evidence, Labelled, Point, PointList, ShownConflict, ShownOption, View
from synapse.report.ticks import Question, explain, read_questions
from synapse.report.wording import by_id, plural, without_ids
from synapse.text import clip

FEWEST_NOTES, MOST_NOTES, FULL_PAGE = 1, 5, 8
"""Notes fill the page up to eight points, a conflict counting as two. Every `must` and `should` is on it anyway."""


def view(result: Result, report: str = "") -> View:
    """With the text of `consensus.md`, each conflict also explains what was edited in it."""
    maker, alone = _Maker(result), len(result.seats) == 1
    side_by_side = result.verdict == "none" and not alone
    questions = {question.number: question for question in read_questions(report)}
    conflicts = [maker.conflict(number, one, questions.get(number)) for number, one in enumerate(result.conflicts, 1)]
    unsorted = not side_by_side and not alone and (not result.compared or bool(result.error))
    positions = [Labelled(seat.name, clip(seat.position, 300)) for seat in result.seats if unsorted and seat.position]
    sections = maker.sections(side_by_side, hide_positions=alone or unsorted)
    passages = maker.passages()
    objected = bool(result.critique) and not result.critique.lower().lstrip('*"“ ').startswith("no objection")
    shown = View(
        title=result.title or "Consensus",
        warnings=_warnings(result, objected),
        headline=headline(result),
        answer_title="" if result.layout.answer == "Answer" else result.layout.answer,
        answer=maker.answer(),
        positions=positions,
        replies_title="The conversation" if any(passage.round for passage in result.passages) else "Replies",
        replies=passages if side_by_side else [],
        conflicts=conflicts,
        sections=sections,
        earlier=[Labelled("Fixed", point.point) for point in result.earlier_points if point.state == "done"],
        objected=objected,
        rest="",
        evidence=Evidence(
            withdrawn=result.withdrawn,
            seats=maker.seats(),
            reasoning_title=result.layout.reasoning or "Reasoning",
            reasoning=[] if side_by_side else passages,
            critique=result.critique,
            sources=result.sources,
            usage=result.usage,
        ),
    )
    quoted_above = alone or unsorted
    off_page = [
        point
        for point in shown.points()
        if not (point.on_page or point.repeats_verdict or (quoted_above and point.claims[0].position))
    ]
    fallen = [point for point in off_page if not point.stands]
    if shown.answer and result.verdict == "synthesis" and any(point.weight != "note" for point in fallen):
        shown = replace(shown, answer=f"{shown.answer}\n\nThat was written before a point was refuted or dismissed.")
    return replace(shown, rest=_rest(fallen if side_by_side else off_page))


def tally(result: Result) -> str:
    """The result in one line. The percentage never goes without its counts."""
    return headline(result).text


def _warnings(result: Result, objected: bool) -> list[str]:
    warnings = [f"Missing: {seat.name} ({seat.model}): {seat.error}" for seat in result.seats if not seat.answered]
    warnings += [*filter(None, [result.error]), *result.warnings]
    said = "\n".join(warnings)
    if unnamed := [name for name in result.unseen if name not in said]:
        warnings.append(f"No seat saw all of: {clip(', '.join(unnamed), 400)}")
    if objected:
        warnings.append("The critic has objections. Read them under Evidence.")
    return warnings


def _rest(points: list[Point]) -> str:
    kinds = Counter("note" if one.stands else "refuted point" if one.refuted else "dismissed point" for one in points)
    counts = [plural(number, "more note" if kind == "note" else kind) for kind, number in sorted(kinds.items())]
    return f"Under Evidence: {', '.join(counts)}." if counts else ""


def _verification(claims: Iterable[Claim]) -> Verification | None:
    """The most favourable one: a point is refuted only if every claim of it that was checked is wrong."""
    checked = [claim.verification for claim in claims if claim.verification]
    return min(checked, key=lambda one: ("holds", "unsure", "wrong").index(one.verdict), default=None)


class _Maker:
    def __init__(self, result: Result) -> None:
        self.result, self.claims = result, by_id(result.claims())
        paths = {location.path for claim in (*result.claims(), *result.carried) for location in claim.locations}
        self.namesakes = Counter(map(basename, paths))

    def point(self, text: str, weight: Weight, seats: list[str], claims: list[Claim], *more: str) -> Point:
        cited = Counter((location.path, location.line) for claim in claims for location in claim.locations)
        locations = [location for claim in claims for location in claim.locations]
        location = max(locations, key=lambda one: cited[one.path, one.line], default=None)
        place = ""
        if location:
            name = basename(location.path)
            place = f"{name if self.namesakes[name] == 1 else location.path}:{location.line}"
        verification = _verification(claims)
        since = next((claim.since for claim in claims if claim.since), None)
        remarks = {
            "argued on assignment": claims[0].assigned,
            "citation not found": not location and any(claim.bad_citations for claim in claims),
            "verified": verification and verification.verdict == "holds",
            "new": since == "new",
            "still open": since == "open",
        }
        point = Point(
            text=clip(without_ids(text, self.claims) if claims[0].round else text, 300),
            weight=weight,
            seats=seats,
            backing=f"{len(seats)} of {self.result.answering}" if len(seats) > 1 else seats[0],
            claims=claims,
            location=location,
            place=place,
            verification=verification,
            dismissed=next((claim.dismissed for claim in claims if claim.dismissed is not None), None),
            since=since,
            remarks=(*more, *(remark for remark, applies in remarks.items() if applies)),
        )
        verdict = bool(self.result.choices) and _lone_position(point)
        return replace(point, repeats_verdict=verdict, on_page=point.stands and not verdict)

    def sections(self, side_by_side: bool, hide_positions: bool) -> list[PointList]:
        result, points = self.result, []
        for one in result.agreements:
            late = [f"{' and '.join(one.after_rebuttal)} only after a rebuttal"] if one.after_rebuttal else []
            points.append(self.point(one.point, one.weight, one.seats, one.claims, *late))
        for claims in finding_points(result):
            points.append(self.point(claims[0].point, claims[0].weight, [claims[0].seat], list(claims)))
        points.sort(key=self._rank)
        wanted = [one for one in points if one.on_page and not (hide_positions and _lone_position(one))]
        lesser = [point for point in wanted if point.weight == "note"]
        room = FULL_PAGE - (len(wanted) - len(lesser)) - 2 * len(result.conflicts)
        notes = 0 if side_by_side else max(FEWEST_NOTES, min(MOST_NOTES, room))
        left_off = lesser[notes:] if len(result.seats) > 1 else []
        shown = {point.claims[0].id for point in wanted} - {point.claims[0].id for point in left_off}
        points = [replace(point, on_page=point.claims[0].id in shown) for point in points]
        compared = result.verdict in ("synthesis", "judge") and not result.error
        lone = "Claims" if len(result.seats) == 1 else result.layout.findings if compared else "Claims, not compared"
        sections = [
            PointList("agreements", result.layout.agreements, [point for point in points if len(point.seats) > 1]),
            PointList("findings", lone, [point for point in points if len(point.seats) == 1]),
            PointList("earlier points", "From the last review", [self._carried(one) for one in result.carried]),
        ]
        return [section for section in sections if section.points]

    def _carried(self, claim: Finding) -> Point:
        point = self.point(claim.point, claim.weight, [claim.seat], [claim])
        checked = claim.verification and claim.verification.verdict == "holds"
        return replace(point, remarks=("still open" if checked else "not known to be fixed",))

    def _rank(self, point: Point) -> tuple[int, ...]:
        """Weight, then backing. Of the findings, those that the lead picked lead, then those that a seat gave first."""
        first, lone = point.claims[0], len(point.seats) == 1
        number = int(first.id.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")) if lone else 0
        picked = isinstance(first, Finding) and first.point != first.text
        unverified = "verified" not in point.remarks
        return WEIGHTS.index(point.weight), -len(point.seats), unverified, first.assigned, not picked, number

    def conflict(self, number: int, conflict: Conflict, question: Question | None) -> ShownConflict:
        options = [self._option(index, option) for index, option in enumerate(conflict.options, 1)]
        recommended, advice = conflict.recommended, []
        named = [one for one in options if recommended.lower().startswith(one.text.lower().rstrip("."))]
        leaning = max(named, key=lambda option: len(option.text), default=None)
        reason = recommended[len(leaning.text.rstrip(".")) :] if leaning else ""
        if leaning and not reason[:1].isalnum():
            reason = reason.lstrip(" .,:;—–-")
            advice.append(f"The lead leans to {leaning.number}{': ' if reason else '.'}{reason}")
        elif recommended:
            leaning = None
            advice.append(f"The lead's leaning: {recommended}")
        if conflict.check:
            advice.append(f"Quickest check: {conflict.check}")
        return ShownConflict(
            number=number,
            question=conflict.question,
            kind=conflict.kind,
            options=options,
            state="decided" if conflict.decision is not None else "skipped" if conflict.skipped else "open",
            decision=conflict.decision,
            picked=conflict.picked,
            leaning=leaning.number if leaning else None,
            advice=" ".join(f"{sentence}." if sentence[-1].isalnum() else sentence for sentence in advice),
            edits=explain(conflict, question) if question else "",
        )

    def _option(self, number: int, option: Option) -> ShownOption:
        then = []
        for one in sorted(option.then, key=lambda one: WEIGHTS.index(one.weight)):
            if claims := [claim for claim in option.claims if claim.id in one.claims]:
                point = self.point(one.point, one.weight, list(dict.fromkeys(claim.seat for claim in claims)), claims)
                then.append(replace(point, on_page=point.stands and point.weight != "note"))
        dependent = {claim.id for point in then for claim in point.claims}
        backers = [claim for claim in option.claims if claim.id not in dependent]
        found = _verification(backers or option.claims)
        text = option.option if option.claims else without_ids(option.option, self.claims)  # An objection from a round.
        return ShownOption(number, text, option.seats, option.claims, backers, then, found)

    def answer(self) -> str:
        result = self.result
        if result.verdict == "judge" and len(result.seats) > 1:
            best = best_seats(result.seats)
            return "\n\n".join(seat.position for seat in result.seats if seat.name in best and seat.position)
        if result.verdict == "majority" and len(result.seats) > 1 and not result.answer:
            return "No position has more seats than another."
        return result.answer

    def passages(self) -> list[Labelled]:
        seats, entries = {seat.name: seat for seat in self.result.seats}, []
        spoke = any(passage.round for passage in self.result.passages)  # Then seats call each other by their letters.
        for passage in self.result.passages:
            seat = seats[passage.seat]
            label = f"{seat.name} ({seat.model}), called {seat.letter}" if spoke else f"{seat.name} ({seat.model})"
            if passage.round:
                entries.append(Labelled(f"{label}, round {passage.round}", without_ids(passage.text, self.claims)))
            else:
                entries.append(Labelled(label, passage.text))
        return entries

    def seats(self) -> list[Labelled]:
        entries = []
        for seat in self.result.seats:
            notes = [seat.learned if seat.answered else "No opinion."]
            if gave_up := [claim for claim in self.result.withdrawn if claim.seat == seat.name]:
                what = "its position" if any(claim.position for claim in gave_up) else "a claim"
                notes.append(f"Changed its mind on {what} ({', '.join(claim.id for claim in gave_up)}).")
            if seat.opened:
                notes.append(f"Opened {plural(len(seat.opened), 'file')}: {clip(', '.join(seat.opened), 300)}")
            entries.append(Labelled(f"{seat.name} ({seat.model})", " ".join(notes).strip()))
        if self.result.lead:
            entries.append(Labelled(f"lead ({self.result.lead})", "Grouped the claims, which code then counted."))
        return entries


def _lone_position(point: Point) -> bool:
    return point.weight == "note" and len(point.seats) == 1 and all(claim.position for claim in point.claims)
