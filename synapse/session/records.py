"""`session.json`: what a session stores about itself. Keys that a later version added are ignored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from synapse.consensus.result import Location, Weight
from synapse.options import MAX_SEATS, Options
from synapse.session.recipe import Name, Recipe

FORMAT = 1
RULES = 2
"""Which rules read and count the replies. A session keeps its own, since its replies and ticks refer to claim IDs."""
_SINGLE_CALLS = {"classify": "lead", "synthesis": "lead", "critique": "critic", "recheck": "lead"}
"""Who answers in the stages that make one call."""
Chain = Annotated[list[str], Meta(min_length=1)]
"""Models in the order they are tried: `A or B`."""


class SeatSettings(Struct, frozen=True):
    name: Name
    role: Name
    letter: Annotated[str, Meta(pattern=r"^[A-Z]{1,2}\Z")]
    models: Chain
    lens: str = ""


class Task(Struct, frozen=True):
    """A point or a decision of a finished session, as it is put to later code."""

    text: str
    weight: Weight
    quotes: list[str] = []
    locations: list[Location] = []
    dismissed: str | None = None


class EarlierReview(Struct, frozen=True):
    """The last review of the same branch."""

    session: str
    points: list[Task]


class Settings(Struct, frozen=True, kw_only=True):
    """Everything that was settled before the first call."""

    options: Options = field(name="wishes")
    """What the flags and the front matter asked for, which `rerun` and `continue` ask for again.

    Format 1 stores it under the key `wishes`.
    """
    recipe_name: str
    recipe_named: bool = False
    recipe: Recipe
    """With the flags applied."""
    seats: Annotated[list[SeatSettings], Meta(min_length=1, max_length=MAX_SEATS)]
    lead: Chain
    lead_named: bool = False
    timeout: Annotated[float, Meta(gt=0)]
    domain: str = ""
    persona: str = ""
    in_force: Options = Options()
    """`options`, with the config's values where they are silent. A new option is read from here."""
    earlier_review: EarlierReview | None = None
    dismissed: list[Task] = []
    """In a rerun, what the person had dismissed."""
    rules: int = 1

    @property
    def short(self) -> bool:
        return bool(self.options.short) or self.recipe.verdict == "majority"

    @property
    def has_lead(self) -> bool:
        return self.recipe.verdict in ("synthesis", "judge") and len(self.seats) > 1

    @property
    def rounds(self) -> int:
        return self.recipe.rounds if len(self.seats) > 1 else 0

    @property
    def has_critic(self) -> bool:
        return self.recipe.critic and self.recipe.verdict != "none" and len(self.seats) > 1


@dataclass(frozen=True)
class Access:
    """What the user has let a session reach."""

    project: Path | None = None
    web: bool = False
    allow_secrets: bool = False
    config: Path | None = None


def step_key(stage: str, seat: str = "", round: int = 0) -> str:
    """Names a call: `synthesis`, `opinions/explore` or `rebuttals/1/explore`."""
    if not seat or seat == _SINGLE_CALLS.get(stage):
        return stage
    return f"{stage}s/{round}/{seat}" if round else f"{stage}s/{seat}"


def split_key(key: str) -> tuple[str, str, int]:
    """The stage, seat and round that a key names."""
    match key.split("/"):
        case [folder, seat]:
            return folder.removesuffix("s"), seat, 0
        case [folder, round, seat] if round.isdecimal():
            return folder.removesuffix("s"), seat, int(round)
    return key, _SINGLE_CALLS.get(key, "lead"), 0


class CallRecord(Struct, kw_only=True, omit_defaults=True):
    step: str
    """Such as `opinions/explore` or `synthesis`."""
    model: str
    state: Literal["asked", "answered", "failed"]
    started: float
    """Unix time."""
    answered_by: str | None = None
    seconds: float | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    error: str | None = None
    cause: str | None = None
    cut_off: bool = False
    reused: bool = False
    notes: list[str] = []
    basis: str = ""
    """A digest of the claims that the brief carried. If they change, the reply's IDs no longer mean the same."""
    fingerprint: str = ""
    """A digest of the brief, the model and the snapshot."""
    root: str | None = None
    """The snapshot's place, if the reply mentions it."""
    opened: list[str] = []
    """The project's files that the model opened."""
    unseen: list[str] = []
    """Attached or changed files that did not fit whole in its brief."""

    @property
    def stage(self) -> str:
        return split_key(self.step)[0]

    @property
    def seat(self) -> str:
        return split_key(self.step)[1]

    @property
    def round(self) -> int:
        return split_key(self.step)[2]

    @property
    def who(self) -> str:
        return self.answered_by or self.model


class Record(Struct, kw_only=True):
    format: int = FORMAT
    created: str
    title: str
    state: Literal["unfinished", "waiting", "finished"] = "unfinished"
    tally: str = ""
    conflicts: int = 0
    dir: str | None = None
    """The project, relative to the session's folder."""
    snapshot: str | None = None
    follows: str = ""
    """The name of the session that this one is a follow-up to."""
    budget: float | None = None
    settings: Settings
    closed: dict[str, list[str]] = {}
    """For each round that is over, the seats that answered in it."""
    repeated: list[int] = []
    """The numbers of the earlier review's points that a seat made again."""
    warnings: list[str] = []
    notes: list[str] = []
    """Said before the first call, but no reason to trust the report less."""
    sources: list[str] = []
    calls: list[CallRecord] = []
