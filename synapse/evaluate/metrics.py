"""A run's figures, and two runs side by side. As JSON, these are what `synapse eval --json` prints."""

from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from synapse.errors import BadInput
from synapse.evaluate.scoring import Score
from synapse.evaluate.stats import Change, Mean, Rate, change, mean, rate
from synapse.files import MB, read_text

FORMAT = 1
RESULT = "eval.json"
TITLES = {
    "blind_vote": "Vote right before the rebuttals",
    "vote": "Vote right (a tie goes to the first seat)",
    "majority": "Vote right (a tie is wrong)",
    "lead": "Lead right",
    "unanimous": "Unanimous",
    "right_when_unanimous": "Right when unanimous",
    "errors_surfaced": "Vote's errors that surfaced as conflicts",
    "lead_errors_surfaced": "Lead's errors with a conflict in the report",
    "ceiling": "Right if a person decides every conflict well",
    "failed": "Failed: too few seats answered",
}
_CONDITIONAL = ("right_when_unanimous", "errors_surfaced", "lead_errors_surfaced")
"""Each run has its own cases for these, so they cannot be paired."""


class Cost(Struct, frozen=True):
    """Of the calls that Synapse made. What recorded replies cost is not known."""

    calls: int
    unpriced: int
    total: float | None
    """Dollars for the calls whose price is known; None if no price is."""
    per_case: Mean | None
    """Only if every price is known."""


class Evaluation(Struct, kw_only=True):
    format: int = FORMAT
    run: str
    cases: int
    seats: dict[str, Rate]
    metrics: dict[str, Rate]
    cost: Cost
    setup: dict[str, str]
    scores: list[Score]


class Pair(Struct, frozen=True):
    before: Rate
    after: Rate
    change: Change | None


class Comparison(Struct, kw_only=True):
    format: int = FORMAT
    before: str
    after: str
    cases: int
    """In both runs. No other case counts."""
    unpaired: int
    changed: list[str]
    """What differs in how the runs were set up."""
    seats: dict[str, Pair]
    metrics: dict[str, Pair]
    cost: tuple[Cost, Cost]


def summarise(run: Path, setup: dict[str, str], scores: list[Score]) -> Evaluation:
    seats, metrics = _seats(scores), _metrics(scores)
    return Evaluation(
        run=str(run),
        cases=len(scores),
        seats={name: rate(marks.values()) for name, marks in seats.items()},
        metrics={name: rate(marks.values()) for name, marks in metrics.items()},
        cost=_cost(scores),
        setup=setup,
        scores=scores,
    )


def load_evaluation(path: Path) -> Evaluation:
    """From a run's folder, or from a file that holds what `--json` printed."""
    file = path / RESULT if path.is_dir() else path
    fix = "Name the folder of an eval that ran to its end, or a file with its --json output."
    if not file.is_file():
        raise BadInput(f"there is no eval result at {path}. {fix}")
    try:
        found = msgspec.json.decode(read_text(file, min(2000 * MB, file.stat().st_size)), type=Evaluation)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{file} is not an eval result: {error}. {fix}") from None
    if found.format > FORMAT:
        raise BadInput(f"{file} was written by a later Synapse. Upgrade Synapse to open it.")
    return msgspec.structs.replace(found, run=str(path))


def compare(before: Evaluation, after: Evaluation) -> Comparison:
    waiting: defaultdict[str, deque[Score]] = defaultdict(deque)
    for one in before.scores:
        waiting[one.key].append(one)
    paired = [(waiting[one.key].popleft(), one) for one in after.scores if waiting[one.key]]
    if not paired:
        raise BadInput(f"{before.run} and {after.run} have no case in common. Run both on the same cases.")
    old, new = [pair[0] for pair in paired], [pair[1] for pair in paired]
    return Comparison(
        before=before.run,
        after=after.run,
        cases=len(paired),
        unpaired=len(before.scores) + len(after.scores) - 2 * len(paired),
        changed=differences(before.setup, after.setup),
        seats=_pairs(_seats(old), _seats(new)),
        metrics=dict(sorted(_pairs(_metrics(old), _metrics(new), _CONDITIONAL).items(), key=_in_order)),
        cost=(_cost(old), _cost(new)),
    )


def differences(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [name for name in before | after if before.get(name) != after.get(name)]


Marks = dict[str, dict[int, bool]]
"""For each figure, the outcome of each case that counts towards it."""


def _seats(scores: Sequence[Score]) -> Marks:
    marks: Marks = {}
    for index, one in enumerate(scores):
        for seat, answer in one.seats.items():
            marks.setdefault(seat, {})[index] = answer.right
    return marks


def _metrics(scores: Sequence[Score]) -> Marks:
    marks: Marks = {name: {} for name in TITLES}
    for index, one in enumerate(scores):
        outcomes = {
            "blind_vote": one.blind_vote.right if one.blind_vote else None,
            "vote": one.vote.right,
            "majority": one.vote.right and not one.tied,
            "lead": one.lead.right if one.lead else None,
            "unanimous": one.unanimous,
            "right_when_unanimous": one.vote.right if one.unanimous else None,
            "errors_surfaced": None if one.vote.right else not one.unanimous and not one.failed,
            "lead_errors_surfaced": one.conflict if one.lead and not one.lead.right else None,
            "ceiling": one.offered,
            "failed": one.failed,
        }
        for name, outcome in outcomes.items():
            if outcome is not None:
                marks[name][index] = outcome
    needs = {"blind_vote": "blind_vote", "lead": "lead", "lead_errors_surfaced": "lead"}
    return {name: found for name, found in marks.items() if name not in needs or marks[needs[name]]}


def _in_order(item: tuple[str, Pair]) -> int:
    return list(TITLES).index(item[0])


def _pairs(before: Marks, after: Marks, untested: Sequence[str] = ()) -> dict[str, Pair]:
    pairs = {}
    for name in before | after:
        old, new = before.get(name, {}), after.get(name, {})
        both = [(old[index], new[index]) for index in old if index in new and name not in untested]
        pairs[name] = Pair(rate(old.values()), rate(new.values()), change(both) if both else None)
    return pairs


def _cost(scores: Sequence[Score]) -> Cost:
    used = [one.usage for one in scores if one.usage and one.usage.calls]
    priced = [usage.cost for usage in used if usage.cost is not None]
    unpriced = sum(usage.unpriced for usage in used)
    total = sum(priced) if priced and (any(priced) or not unpriced) else None
    return Cost(sum(usage.calls for usage in used), unpriced, total, mean(priced) if priced and not unpriced else None)
