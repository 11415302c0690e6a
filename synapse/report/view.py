"""The one view of a result. It decides what is shown, and in which order; each front end only draws it.

Its texts are as models and people wrote them, so whoever draws them has to escape them.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from posixpath import basename
from typing import Literal

from synapse.consensus.count import best_seats
from synapse.consensus.result import (
    WEIGHTS,
    Claim,
    Conflict,
    Finding,
    Location,
    Option,
    Result,
    Usage,
    Verification,
    Weight,
)
from synapse.report.ticks import Question, explain, read_questions
from synapse.report.wording import by_id, plural, without_ids
from synapse.text import clip

FEWEST_NOTES, MOST_NOTES, FULL_PAGE = 1, 5, 8
"""Notes fill the page up to eight points, a conflict counting as two. Every `must` and `should` is on it anyway."""


@dataclass(frozen=True)
class Point:
    text: str
    weight: Weight
    seats: list[str]
    backing: str
    """Such as "2 of 3", or the one seat's name."""
    claims: list[Claim]
    location: Location | None = None
    place: str = ""
    """The location in short, such as "structures.py:360"."""
    verification: Verification | None = None
    dismissed: str | None = None
    """The person's reason, which may be empty."""
    since: Literal["new", "open"] | None = None
    remarks: tuple[str, ...] = ()
    """What else to say beside the backing, such as "verified" or "still open"."""
    repeats_verdict: bool = False
    """It is only a reviewer's position, which the headline has tallied."""
    on_page: bool = True

    @property
    def refuted(self) -> bool:
        return bool(self.verification and self.verification.verdict == "wrong")

    @property
    def stands(self) -> bool:
        return not self.refuted and self.dismissed is None


@dataclass(frozen=True)
class PointList:
    kind: Literal["agreements", "findings", "earlier points"]
    title: str
    points: list[Point]
    """All of them, the weightiest first. The page draws those that are `on_page`."""


@dataclass(frozen=True)
class ShownOption:
    number: int
    text: str
    seats: list[str]
    claims: list[Claim]
    backers: list[Claim]
    """Its claims, without those that stand behind a point of `then`."""
    then: list[Point]
    verification: Verification | None


@dataclass(frozen=True)
class ShownConflict:
    number: int
    question: str
    kind: Literal["choice", "fact"]
    options: list[ShownOption]
    state: Literal["open", "decided", "skipped"]
    decision: str | None
    picked: int | None
    leaning: int | None
    """The number of the option that the lead leans to, if it can be told."""
    advice: str
    """The lead's leaning and its quickest check, as sentences."""
    edits: str
    """Explains a note, a rewording or an ambiguous tick that was made in an editor."""


@dataclass(frozen=True)
class Headline:
    verdict: str
    """Such as "Verdict: block (security)" or "Winner: against (8 to 6)"; empty if the recipe has none."""
    percent: int | None
    counts: list[str]
    """Such as "6 agreed", "1 conflict", "2 findings" and "3 of 3 seats"."""
    others: str = ""
    """The verdicts of the other seats, as a sentence."""

    @property
    def text(self) -> str:
        percent = "" if self.percent is None else f"{self.percent}% agreement: "
        return ". ".join(filter(None, [self.verdict, percent + ", ".join(self.counts)]))


@dataclass(frozen=True)
class Labelled:
    label: str
    text: str


@dataclass(frozen=True)
class Evidence:
    """What backs the page, beside the claims that the conflicts and the points hold."""

    withdrawn: list[Claim]
    seats: list[Labelled]
    reasoning_title: str
    reasoning: list[Labelled]
    critique: str
    sources: list[str]
    usage: Usage


@dataclass(frozen=True)
class View:
    title: str
    warnings: list[str]
    headline: Headline
    answer_title: str
    """Empty unless the recipe names its answer."""
    answer: str
    positions: list[Labelled]
    """Each seat's position, where nobody compared them."""
    replies_title: str
    replies: list[Labelled]
    """The replies whole, for a recipe that shows them side by side."""
    conflicts: list[ShownConflict]
    sections: list[PointList]
    earlier: list[Labelled]
    """The last review's points that are fixed."""
    objected: bool
    """Whether the critic found fault."""
    rest: str
    """Counts the points that are not on the page; empty if there are none."""
    evidence: Evidence

    def points(self) -> list[Point]:
        """Every point, with those that depend on an option."""
        dependent = [point for conflict in self.conflicts for option in conflict.options for point in option.then]
        return [*dependent, *(point for section in self.sections for point in section.points)]

    def conditions(self) -> dict[str, str]:
        """By the ID of each claim in a conflict where no option is picked, the option that its point depends on."""
        options = [option for conflict in self.conflicts if not conflict.picked for option in conflict.options]
        return {claim.id: option.text for option in options for claim in option.claims}

    def standing(self) -> list[Point]:
        """The points that are not refuted, dismissed or decided against, the weightiest first."""
        lost = {
            claim.id
            for conflict in self.conflicts
            for option in conflict.options
            if conflict.picked not in (None, option.number)
            for claim in option.claims
        }
        points = [point for point in self.points() if point.stands and point.claims[0].id not in lost]
        return sorted(points, key=lambda point: WEIGHTS.index(point.weight))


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


def headline(result: Result) -> Headline:
    seats = f"{result.answering} of {len(result.seats)} seats"
    if len(result.seats) == 1:
        choice = result.seats[0].choice
        return Headline(f"Verdict: {choice}" if choice else "One seat's opinion", None, [])
    if result.verdict == "none":
        counts = [f"{plural(len(result.findings), 'claim')} not compared", seats]
    else:
        findings = [claims for claims in _findings(result) if not (result.tallied and _only_position(claims))]
        conflicts = plural(len(result.conflicts), "conflict")
        counts = [f"{len(result.agreements)} agreed", conflicts, plural(len(findings), "finding"), seats]
    if result.verdict == "judge" and (best := best_seats(result.seats)):
        scores = sorted((seat.score for seat in result.seats if seat.score is not None), reverse=True)
        winner = f"{'Tie' if len(best) > 1 else 'Winner'}: {' and '.join(best)}"
        return Headline(f"{winner} ({' to '.join(f'{score:g}' for score in scores)})", None, counts)
    # A recipe lists its choices from the mildest to the severest.
    made = [f"{choice} ({', '.join(names)})" for choice, names in reversed(result.choices.items()) if names]
    silent = [seat.name for seat in result.seats if result.choices and seat.answered and not seat.choice]
    others = "; ".join([*made[1:], *([f"no choice made ({', '.join(silent)})"] if silent else [])])
    return Headline(f"Verdict: {made[0]}" if made else "", result.agreement, counts, others and f"Others: {others}.")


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


def _findings(result: Result) -> list[list[Finding]]:
    """The findings as points: a seat's claims that the lead gave the same words are one."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in result.findings:
        groups.setdefault((finding.seat, finding.id if finding.point == finding.text else finding.point), []).append(
            finding
        )
    return list(groups.values())


def _only_position(claims: list[Finding]) -> bool:
    return all(claim.position and claim.weight == "note" for claim in claims)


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
        for claims in _findings(result):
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
