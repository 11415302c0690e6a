"""The gate: why `--fail-on` holds."""

from collections.abc import Iterable

from synapse.consensus.markdown import clip
from synapse.consensus.result import Result
from synapse.report.view import view


def failing(result: Result, conditions: Iterable[str]) -> list[str]:
    """Why `--fail-on` holds. It passes only on what was seen and clearly accepted, so silence fails too."""
    wanted = {condition.lower() for condition in conditions}
    if not wanted:
        return []
    reasons = [f"{seat.name} did not answer" for seat in result.seats if not seat.answered]
    if result.unseen:
        reasons.append(f"no seat saw all of {', '.join(result.unseen)}")
    if "conflict" in wanted and (result.conflicts or sum(map(bool, result.choices.values())) > 1):
        reasons.append("the seats are in conflict")
    elif "conflict" in wanted and (result.error or not result.compared):
        reasons.append("the seats' positions were not compared")
    if "must" in wanted:
        shown = view(result)
        musts = [point for point in shown.standing() + shown.still_open if point.weight == "must"]
        reasons += [f"a must stands: {clip(point.text, 160)}" for point in musts]
        accepted = len(next(iter(result.choices.values()), [])) == len(result.seats)
        nothing_to_weigh = accepted and all(point.repeats_verdict for point in shown.points())
        if not (musts or result.weighed or nothing_to_weigh):
            reasons.append("no lead weighed the points")
    if choices := wanted - {"conflict", "must"}:
        for seat in result.seats:
            if seat.answered and (not seat.choice or seat.choice.lower() in choices):
                reasons.append(f"{seat.name} chose {seat.choice}" if seat.choice else f"{seat.name} made no choice")
    return reasons
