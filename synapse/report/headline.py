"""A result in one line: its verdict, its percentage and its counts."""

from synapse.consensus.count import best_seats
from synapse.consensus.result import (
    Finding,
    Result,
)
from synapse.report.shown import Headline
from synapse.report.wording import plural


def headline(result: Result) -> Headline:
    seats = f"{result.answering} of {len(result.seats)} seats"
    if len(result.seats) == 1:
        choice = result.seats[0].choice
        return Headline(f"Verdict: {choice}" if choice else "One seat's opinion", None, [])
    if result.verdict == "none":
        counts = [f"{plural(len(result.findings), 'claim')} not compared", seats]
    else:
        findings = [claims for claims in finding_points(result) if not (result.tallied and _only_position(claims))]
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


def finding_points(result: Result) -> list[list[Finding]]:
    """The findings as points: a seat's claims that the lead gave the same words are one."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in result.findings:
        groups.setdefault((finding.seat, finding.id if finding.point == finding.text else finding.point), []).append(
            finding
        )
    return list(groups.values())


def _only_position(claims: list[Finding]) -> bool:
    return all(claim.position and claim.weight == "note" for claim in claims)
