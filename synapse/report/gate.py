"""The gate: why `--fail-on` holds."""

from collections.abc import Iterable, Sequence

from synapse.consensus.result import Result, Verdict
from synapse.errors import BadInput, suggest
from synapse.report.view import view
from synapse.text import clip


def check_conditions(conditions: Iterable[str], verdict: Verdict, choices: Sequence[str]) -> None:
    """Refuse a condition that could never hold, since such a gate would pass anything."""
    possible = [choice.lower() for choice in choices]
    possible += {"none": [], "majority": ["conflict"]}.get(verdict, ["conflict", "must"])
    for condition in conditions:
        if condition.lower() not in possible:
            fix = suggest(condition, possible) if possible else "Use a recipe with a verdict or with choices."
            raise BadInput(f'--fail-on "{condition}" can never hold in this recipe. {fix}')


def failing(result: Result, conditions: Iterable[str]) -> list[str]:
    """Why `--fail-on` holds. It passes only on what was seen and clearly accepted, so silence fails too."""
    wanted = {condition.lower() for condition in conditions}
    if not wanted:
        return []
    check_conditions(wanted, result.verdict, list(result.choices))
    reasons = [f"{seat.name} did not answer" for seat in result.seats if not seat.answered]
    if result.unseen:
        reasons.append(f"no seat saw all of {', '.join(result.unseen)}")
    if "conflict" in wanted and (result.conflicts or sum(map(bool, result.choices.values())) > 1):
        reasons.append("the seats are in conflict")
    elif "conflict" in wanted and (result.error or not result.compared):
        reasons.append("the seats' positions were not compared")
    if "must" in wanted:
        shown = view(result)
        musts = [point for point in shown.standing() if point.weight == "must"]
        reasons += [f"a must stands: {clip(point.text, 160)}" for point in musts]
        accepted = len(next(iter(result.choices.values()), [])) == len(result.seats)
        nothing_to_weigh = accepted and all(one.position for one in result.claims())
        if not (musts or result.weighed or nothing_to_weigh):
            reasons.append("no lead weighed the points")
    if choices := wanted - {"conflict", "must"}:
        for seat in result.seats:
            if seat.answered and (not seat.choice or seat.choice.lower() in choices):
                reasons.append(f"{seat.name} chose {seat.choice}" if seat.choice else f"{seat.name} made no choice")
    return reasons
