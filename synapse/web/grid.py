"""The debate at a glance: points down the side, seats across. It shows the count, and counts nothing itself."""

from dataclasses import dataclass
from typing import Literal

from synapse.consensus.result import Claim, Conflict, Option, Result, Vote

Stance = Literal["for", "against", "silent", "missing"]
Quote = Claim | Vote


@dataclass(frozen=True)
class Cell:
    seat: str
    stance: Stance
    quotes: list[Quote]


@dataclass(frozen=True)
class Row:
    point: str
    cells: list[Cell]
    marks: list[str]


@dataclass(frozen=True)
class Band:
    title: str
    rows: list[Row]
    conflict: int | None = None


def grid(result: Result) -> list[Band]:
    """Empty where nothing was compared, since a blank cell would then pass for silence."""
    if result.verdict == "none" or result.error or len(result.seats) == 1:
        return []
    bands = [
        Band(conflict.question, [_row(result, option, conflict) for option in conflict.options], number)
        for number, conflict in enumerate(result.conflicts, 1)
    ]
    agreed = [
        _row(result, Option(one.point, one.seats, one.claims), late=one.after_rebuttal) for one in result.agreements
    ]
    compared = [] if result.verdict == "majority" else result.findings
    alone = [(claim.assigned, _row(result, _backed(claim))) for claim in compared]
    bands += [
        Band(result.layout.agreements, agreed),
        Band(result.layout.findings, [row for assigned, row in alone if not assigned]),
        Band("The challenger's case, argued on assignment", [row for assigned, row in alone if assigned]),
    ]
    return [band for band in bands if band.rows]


def _backed(claim: Claim) -> Option:
    return Option(claim.text, [claim.seat, *claim.voters("agree")], [claim])


def _row(result: Result, group: Option, conflict: Conflict | None = None, late: list[str] | None = None) -> Row:
    rivals = [option for option in conflict.options if option is not group] if conflict else []
    marks = [f"{', '.join(late)} only after a rebuttal"] if late else []
    marks += [f"citation not found: {citation}" for claim in group.claims for citation in claim.bad_citations]
    cells = [
        _cell(seat.name, group, rivals) if seat.answered else Cell(seat.name, "missing", []) for seat in result.seats
    ]
    return Row(group.option, cells, marks)


def _cell(seat: str, group: Option, rivals: list[Option]) -> Cell:
    """An option that is only an objection has no claims, so its seats are quoted by their disputes of its rivals."""
    if seat in group.seats:
        return Cell(seat, "for", _said(seat, [group]) or _votes(seat, rivals, "dispute"))
    if disputes := _votes(seat, [group], "dispute"):
        return Cell(seat, "against", [*(claim for claim in group.claims if claim.seat == seat), *disputes])
    if instead := [one for one in rivals if seat in one.seats]:
        return Cell(seat, "against", _said(seat, instead) or _votes(seat, rivals, "dispute"))
    return Cell(seat, "silent", [])


def _votes(seat: str, groups: list[Option], kind: str) -> list[Quote]:
    claims = [claim for group in groups for claim in group.claims]
    return [vote for claim in claims for vote in claim.votes if (vote.seat, vote.vote) == (seat, kind)]


def _said(seat: str, groups: list[Option]) -> list[Quote]:
    claims = [claim for group in groups for claim in group.claims if claim.seat == seat]
    return [*claims, *_votes(seat, groups, "agree")]
