"""The records that make up the view of a result. Their texts are raw, so whoever draws them has to escape them."""

from dataclasses import dataclass
from typing import Literal

from synapse.consensus.result import (
    WEIGHTS,
    Claim,
    Location,
    Usage,
    Verification,
    Weight,
)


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
