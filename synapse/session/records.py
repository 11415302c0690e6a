"""What a session stores about itself: `session.json` and `material.json`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from synapse.options import Wishes
from synapse.prepare.seats import Chain, Chair
from synapse.session.recipe import MAX_SEATS, Recipe

FORMAT = 1


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything that was settled before the first call."""

    wishes: Wishes
    recipe_name: str
    recipe_named: bool = False
    recipe: Recipe
    """With the flags applied."""
    seats: Annotated[list[Chair], Meta(min_length=1, max_length=MAX_SEATS)]
    lead: Chain
    lead_named: bool = False
    timeout: Annotated[float, Meta(gt=0)]
    domain: str = ""
    persona: str = ""

    @property
    def short(self) -> bool:
        return bool(self.wishes.short) or self.recipe.verdict == "majority"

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
    """Names a call. Its brief is `briefs/<key>.md`."""
    return {"opinion": f"opinions/{seat}", "rebuttal": f"rebuttals/{round}/{seat}"}.get(stage, stage)


def split_key(key: str) -> tuple[str, str, int]:
    """The stage, seat and round that a key names."""
    match key.split("/"):
        case ["opinions", seat]:
            return "opinion", seat, 0
        case ["rebuttals", round, seat] if round.isdecimal():
            return "rebuttal", seat, int(round)
    return key, "critic" if key == "critique" else "lead", 0


class CallRecord(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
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


class Record(Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    created: str
    title: str
    state: Literal["unfinished", "waiting", "finished"] = "unfinished"
    tally: str = ""
    conflicts: int = 0
    dir: str | None = None
    """The project, relative to the session's folder."""
    snapshot: str | None = None
    settings: Settings
    closed: dict[str, list[str]] = {}
    """For each round that is over, the seats that answered in it."""
    warnings: list[str] = []
    sources: list[str] = []
    calls: list[CallRecord] = []
