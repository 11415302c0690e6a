"""The gate: why `--fail-on` holds."""

from collections.abc import Iterable

from synapse.consensus.result import Result


def failing(result: Result, conditions: Iterable[str]) -> list[str]:
    """Why `--fail-on` holds. A gate that passed on silence would be no gate, so a missing seat or choice fails too."""
    wanted = {condition.lower() for condition in conditions}
    reasons = [f"{seat.name} did not answer" for seat in result.seats if wanted and not seat.answered]
    if "conflict" in wanted and (result.conflicts or sum(map(bool, result.choices.values())) > 1):
        reasons.append("the seats are in conflict")
    for seat in result.seats:
        if seat.answered and wanted - {"conflict"} and (not seat.choice or seat.choice.lower() in wanted):
            reasons.append(f"{seat.name} chose {seat.choice}" if seat.choice else f"{seat.name} made no choice")
    return reasons
