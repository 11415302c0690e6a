"""A shape of debate, as its YAML file gives it."""

from typing import Annotated

from msgspec import Meta, Struct

from synapse.consensus.result import Layout, Verdict
from synapse.options import MAX_ROUNDS, MAX_SEATS

Name = Annotated[str, Meta(pattern=r"^\w[\w-]*\Z", max_length=60)]
"""Safe as a file name."""
Size = Annotated[int, Meta(ge=1, le=MAX_SEATS)]


class Recipe(Struct, frozen=True):
    roles: Annotated[list[Name], Meta(min_length=1, max_length=MAX_SEATS)]
    description: str = ""
    min_seats: Size = 1
    lone_model_seats: Size = 1
    """The least number of seats when there is only one model."""
    fixed_size: bool = False
    """More models add no seats."""
    reads_project: bool = False
    choices: list[Annotated[str, Meta(min_length=1)]] = []
    rounds: Annotated[int, Meta(ge=0, le=MAX_ROUNDS)] = 0
    challenger: bool = False
    turns: bool = False
    verdict: Verdict = "synthesis"
    task: str | None = None
    """A prompt that is added to the lead's brief."""
    verify: bool = False
    critic: bool = False
    report: Layout = Layout()
