"""Where each seat stands on a point or an option. It shows the count, and counts nothing itself."""

from collections.abc import Sequence
from typing import Literal

from synapse.api import Result
from synapse.report.shown import Point, ShownOption

Stance = Literal["for", "against", "silent", "missing"]


def has_grid(result: Result) -> bool:
    """Where nothing was compared, a blank cell would pass for silence."""
    return result.verdict in ("synthesis", "judge") and not result.error and len(result.seats) > 1


def stances(result: Result, row: Point | ShownOption, rivals: Sequence[ShownOption] = ()) -> dict[str, Stance]:
    """By each seat's name. A seat is against what it disputed, and against the rivals of an option that it backs."""
    against = {seat for claim in row.claims for seat in claim.voters("dispute")}
    against |= {seat for rival in rivals for seat in rival.seats}
    found: dict[str, Stance] = {seat.name: "silent" if seat.answered else "missing" for seat in result.seats}
    found.update(dict.fromkeys(against, "against"))
    found.update(dict.fromkeys(row.seats, "for"))
    return found
