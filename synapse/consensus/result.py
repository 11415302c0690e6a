"""The counted result of a session. As JSON, it is what `--json` prints and `result.json` holds."""

from typing import Literal, get_args

import msgspec
from msgspec import Struct

Verdict = Literal["synthesis", "judge", "majority", "none"]
VERDICTS: tuple[str, ...] = get_args(Verdict)
Weight = Literal["must", "should", "note"]
"""Do not go ahead without it; worth doing now; good to know."""
WEIGHTS: tuple[Weight, ...] = get_args(Weight)


class Location(Struct, frozen=True):
    """A citation that exists. The path starts at the project's top."""

    path: str
    line: int
    end_line: int


class Verification(Struct, frozen=True):
    """What a second model found when it opened the code."""

    verdict: Literal["holds", "wrong", "unsure"]
    model: str
    evidence: str


class Rechecked(Struct, frozen=True):
    """A point of an earlier report, put to today's code."""

    point: str
    weight: Weight
    state: Literal["done", "open", "unsure"]
    evidence: str


class Vote(Struct):
    seat: str
    vote: Literal["agree", "dispute"]
    reason: str
    round: int


class Claim(Struct):
    id: str
    seat: str
    text: str
    position: bool = False
    round: int = 0
    """0 for a claim of the blind opinion, else the rebuttal round that added it."""
    assigned: bool = False
    """Argued by the challenger on assignment, so it counts for nothing."""
    votes: list[Vote] = []
    withdrawn: str | None = None
    """The seat's reason, once it has withdrawn the claim."""
    bad_citations: list[str] = []
    locations: list[Location] = []
    verification: Verification | None = None
    dismissed: str | None = None
    """The person's reason, which may be empty, once they have dismissed the point that holds this claim."""
    since: Literal["new", "open"] | None = None
    """In a second review of a branch: whether the first review already made its point."""

    @property
    def stands(self) -> bool:
        return self.withdrawn is None

    def voters(self, vote: str) -> set[str]:
        return {cast.seat for cast in self.votes if cast.vote == vote}


class Finding(Claim):
    """A claim that one seat alone made. Findings of one seat with the same `point` are one point."""

    point: str = ""
    """In the lead's words, or else in the seat's."""
    weight: Weight = "note"

    def __post_init__(self) -> None:
        self.point = self.point or self.text


class Agreement(Struct):
    point: str
    seats: list[str]
    claims: list[Claim]
    after_rebuttal: list[str] = []
    """The seats that came to it only after reading the others."""
    weight: Weight = "should"


class Consequence(Struct):
    """A point that applies only if its option is chosen."""

    point: str
    weight: Weight
    claims: list[str]
    """IDs. The claims themselves stand in the option."""


class Option(Struct):
    option: str
    seats: list[str]
    claims: list[Claim]
    then: list[Consequence] = []


class Conflict(Struct):
    question: str
    options: list[Option]
    recommended: str = ""
    check: str = ""
    decision: str | None = None
    picked: int | None = None
    """The number of the option decided on; None for the person's own answer."""
    kind: Literal["choice", "fact"] = "choice"
    """A choice takes the person's judgment; reading the project would settle a fact."""
    skipped: bool = False
    """The person has left it open on purpose."""


class Seat(Struct):
    name: str
    model: str
    answered: bool = False
    error: str | None = None
    letter: str = ""
    position: str | None = None
    """Where it ended. A position it gave up is among the withdrawn claims."""
    choice: str | None = None
    score: float | None = None
    learned: str = ""
    opened: list[str] = []
    """The project's files that it opened, as far as its harness tells."""


class Passage(Struct):
    """Something a seat wrote that the report shows whole."""

    seat: str
    text: str
    round: int = 0


class Layout(Struct, frozen=True):
    """What a recipe calls the parts of its report."""

    answer: str = "Answer"
    agreements: str = "Agreements"
    findings: str = "Findings"
    reasoning: str | None = None
    """If set, each seat's reasoning is shown under this title."""


class Usage(Struct):
    calls: int = 0
    reused: int = 0
    seconds: float = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    """Dollars for the calls whose price is known; None if no price is."""
    unpriced: int = 0


class Result(Struct, kw_only=True):
    format: int = 1
    session: str = ""
    title: str = ""
    recipe: str = ""
    verdict: Verdict = "synthesis"
    agreement: int | None = None
    answer: str = ""
    seats: list[Seat] = []
    agreements: list[Agreement] = []
    conflicts: list[Conflict] = []
    findings: list[Finding] = []
    withdrawn: list[Claim] = []
    choices: dict[str, list[str]] = {}
    lead: str | None = None
    error: str | None = None
    """Why the claims are ungrouped, when no lead succeeded."""
    warnings: list[str] = []
    critique: str = ""
    passages: list[Passage] = []
    sources: list[str] = []
    usage: Usage = msgspec.field(default_factory=Usage)
    layout: Layout = Layout()
    compared: bool = True
    """False if nobody compared the seats' positions. They are then shown, and there is no percentage."""
    tallied: bool = False
    """The positions are verdicts, which are tallied: they make no conflict, and the page counts none as a finding."""
    weighed: bool = False
    """Whether the lead gave any point a weight. If not, every weight is only the default."""
    unseen: list[str] = []
    """Changed or attached files with text that reached no seat."""
    earlier_session: str | None = None
    """The name of the last review of the same branch."""
    earlier_points: list[Rechecked] = []
    """That review's points which no seat made again."""
    carried: list[Finding] = []
    """Those of them that are not known to be fixed. They stand as points of this report, with IDs such as LR1."""

    @property
    def answering(self) -> int:
        return sum(seat.answered for seat in self.seats)

    @property
    def open_conflicts(self) -> list[int]:
        """The numbers of the conflicts that hold up the plan."""
        return [
            number
            for number, conflict in enumerate(self.conflicts, 1)
            if conflict.kind == "choice" and conflict.decision is None and not conflict.skipped
        ]

    def claims(self) -> list[Claim]:
        """Every claim of the session, each once."""
        options = [option for conflict in self.conflicts for option in conflict.options]
        groups: list[Agreement | Option] = [*options, *self.agreements]
        return [*(claim for group in groups for claim in group.claims), *self.findings, *self.withdrawn]
