"""An eval's figures as text."""

from collections import Counter
from pathlib import Path

from synapse.cli.output import table
from synapse.evaluate.metrics import TITLES, Comparison, Cost, Evaluation
from synapse.evaluate.stats import Change, Rate
from synapse.files import shown
from synapse.report.wording import dollars, plural
from synapse.text import clip, one_line

LEVEL = 0.05


def alone(run: Evaluation) -> str:
    rates = [(f"Right alone: {seat}", rate) for seat, rate in run.seats.items()]
    rates += [(TITLES.get(name, name), rate) for name, rate in run.metrics.items()]
    rows = [(title, _share(rate), f"{rate.count}/{rate.of}", _interval(rate)) for title, rate in rates]
    silent = Counter(seat for one in run.scores for seat, answer in one.seats.items() if answer.text is None)
    silent.update("the lead" for one in run.scores if one.lead and one.lead.text is None)
    lines = [table([(plural(run.cases, "case"), "Share", "Cases", "95% interval"), *rows]), ""]
    if silent:
        missing = ", ".join(f"{seat} in {number:,}" for seat, number in silent.items())
        lines.append(one_line(f"No answer, which counts as wrong: {missing}."))
    if missed := [clip(one.id, 30) for one in run.scores if one.unanimous and not one.vote.right]:
        more = f" and {len(missed) - 8:,} more" * (len(missed) > 8)
        lines.append(f"Unanimous and wrong, so check the truth as well: {', '.join(missed[:8])}{more}.")
    recorded = " What the recorded replies cost is unknown." * any(one.recorded for one in run.scores)
    return "\n".join([*lines, f"Cost: {_cost(run.cost)}.{recorded}"])


def side_by_side(both: Comparison) -> str:
    pairs = [(f"Right alone: {seat}", pair) for seat, pair in both.seats.items()]
    pairs += [(TITLES[name], pair) for name, pair in both.metrics.items()]
    rows = [(title, _counted(pair.before), _counted(pair.after), *_change(pair.change)) for title, pair in pairs]
    heads = (f"{plural(both.cases, 'case')} in both", "Before", "After", "Points", "95% interval", "Gained/lost", "p")
    verdicts = [
        _verdict(name, pair.change) for name in ("vote", "lead") if (pair := both.metrics.get(name)) and pair.change
    ]
    return "\n".join(
        [
            f"Before: {shown(Path(both.before))}",
            f"After: {shown(Path(both.after))}",
            one_line(f"Changed: {', '.join(both.changed) or 'no prompt, model or setting'}"),
            "",
            table([heads, *rows]),
            "",
            *([f"Left out: {plural(both.unpaired, 'case')} that only one run has."] if both.unpaired else []),
            f"Cost before: {_cost(both.cost[0])}.",
            f"Cost after: {_cost(both.cost[1])}.",
            *verdicts,
        ]
    )


def _verdict(who: str, change: Change) -> str:
    moved = f"{change.gained:,} gained, {change.lost:,} lost, p {_p(change.p, '= ')}"
    if change.p >= LEVEL:
        return f"The {who}: no clear difference ({moved})."
    return f"The {who}: {'better' if change.gained > change.lost else 'worse'} than before ({moved})."


def _percent(share: float) -> str:
    """Rounded half up, as the agreement in a report is."""
    return f"{share * 100 + 1e-9:.1f}"


def _share(rate: Rate) -> str:
    return "-" if rate.rate is None else f"{_percent(rate.rate):>5}%"


def _counted(rate: Rate) -> str:
    return f"{_share(rate)} ({rate.count}/{rate.of})" if rate.of else "-"


def _interval(rate: Rate) -> str:
    return "-" if rate.low is None or rate.high is None else f"{_percent(rate.low)} to {_percent(rate.high)}"


def _change(change: Change | None) -> tuple[str, ...]:
    if not change:
        return ("",) * 4
    interval = f"{change.low * 100:+.1f} to {change.high * 100:+.1f}"
    return f"{change.difference * 100:+.1f}", interval, f"{change.gained}/{change.lost}", _p(change.p)


def _p(p: float, equals: str = "") -> str:
    return "< 0.001" if p < 0.001 else f"{equals}{p:.3f}"


def _cost(cost: Cost) -> str:
    if not cost.calls:
        return "no model was called"
    if cost.total is None:
        return f"unknown, for {plural(cost.calls, 'call')}"
    if not (each := cost.per_case):
        return f"at least {dollars(cost.total)}; {cost.unpriced:,} of {plural(cost.calls, 'call')} are of unknown cost"
    interval = "" if each.low is None else f" (95% interval {dollars(each.low)} to {dollars(each.high)})"
    return f"{dollars(cost.total)} for {plural(cost.calls, 'call')}; {dollars(each.mean)} a case{interval}"
