"""The `eval` command."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synapse.cli.flags import Flags, takes
from synapse.cli.output import put, put_json, say
from synapse.errors import BadInput, SynapseError

if TYPE_CHECKING:
    from synapse.evaluate.metrics import Evaluation
    from synapse.evaluate.plan import Plan
    from synapse.evaluate.scoring import Score

app = typer.Typer()
Cases = Annotated[
    Path | None, typer.Argument(metavar="CASES", help="A JSON Lines or CSV file, or the folder of an earlier run.")
]


@app.command("eval")
@takes(but=("base", "fail_on", "answer_only", "out", "sarif", "budget"))
def measure(
    flags: Flags,
    cases: Cases = None,
    live: Annotated[bool, typer.Option("--live", help="Ask the models even where replies are recorded.")] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first N cases.")] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", metavar="N", min=1, help="Cases at once.")] = 4,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder: new, or one to resume.")] = None,
    compare: Annotated[
        list[Path] | None, typer.Option(metavar="RUN", help="An earlier run to set beside this one.")
    ] = None,
) -> None:
    """Measure a panel and its prompts on questions with known answers.

    Each case has a question, a truth, and perhaps an id and recorded replies. The same command again asks only for
    what is missing. The recipe is `ask` unless --recipe names another, and no project is read without --dir.
    """
    import asyncio

    from msgspec import structs

    from synapse.cli import figures
    from synapse.evaluate import metrics
    from synapse.evaluate.cases import read_cases
    from synapse.evaluate.plan import plan

    if not cases and len(compare or ()) < 2:
        raise BadInput("no cases were given. Name a JSON Lines or CSV file, or two runs: --compare BEFORE AFTER")
    if len(compare or ()) + bool(cases) > 2:
        raise BadInput("only two runs can be compared. Leave out a --compare.")
    runs = [metrics.load_evaluation(path) for path in compare or ()]
    ran = None
    if cases and cases.is_dir():
        runs.append(metrics.load_evaluation(cases))
    elif cases:
        if "-" in flags.options.files:
            raise BadInput("eval cannot attach stdin. Save it, and name the file with --file.")
        planned = asyncio.run(plan(read_cases(cases), structs.replace(flags.options, out=out), live, limit))
        if compare and compare[0].resolve() == planned.folder:
            raise BadInput(f"{compare[0]} is this very run: no prompt, model or setting has changed since. Change one.")
        for note in planned.notes:
            say(note)
        if flags.dry_run:
            _dry_run(planned, flags)
            return
        runs.append(ran := _run(planned, jobs))
    shown = metrics.compare(*runs) if len(runs) > 1 else runs[0]
    if flags.json:
        put_json(shown)
    else:
        put(figures.side_by_side(shown) if isinstance(shown, metrics.Comparison) else figures.alone(shown))
    if ran and (again := [one for one in ran.scores if one.session and (one.failed or one.lead_failed)]):
        raise SynapseError(
            f"{len(again):,} of {ran.cases:,} cases failed, and count as wrong. The first, {again[0].id}: "
            f"{again[0].error}\nRun the same command again to ask only for what is missing."
        )


def _run(plan: "Plan", jobs: int) -> "Evaluation":
    import asyncio

    from synapse.evaluate.running import evaluate
    from synapse.files import shown

    say(f"Run: {shown(plan.folder)}")
    try:
        return asyncio.run(evaluate(plan, jobs, _progress(len(plan.cases))))
    except KeyboardInterrupt:
        say("Interrupted. Finished replies are saved; run the same command again to go on.")
        raise typer.Exit(130) from None


def _progress(total: int) -> "Callable[[Score | str], None]":
    """A line for each case that had a session; for the rest, which are quick, one a second."""
    done, right, told = 0, 0, time.monotonic()

    def hear(news: "Score | str") -> None:
        nonlocal done, right, told
        if isinstance(news, str):
            say(news)
            return
        done, right = done + 1, right + news.vote.right
        if news.session or done == total or time.monotonic() - told > 1:
            told = time.monotonic()
            mark = "failed" if news.failed else "vote right" if news.vote.right else "vote wrong"
            case = f" {news.id[:60]}: {mark}{f'; {news.error}' if news.error else '.'}" if news.session else ""
            say(f"{done:,}/{total:,} cases, {right:,} right.{case}")

    return hear


def _dry_run(plan: "Plan", flags: Flags) -> None:
    import asyncio

    from synapse.api import Estimate, estimate

    calls = []
    for sample, recorded in ((plan.live, False), (plan.led, True)):
        if sample:
            each = [one for one in asyncio.run(estimate(sample)).calls if not (recorded and one.stage == "opinion")]
            calls += each * sum(plan.needs_session(case) and bool(case.replies) == recorded for case in plan.cases)
    whole = Estimate(calls)
    if flags.json:
        put_json({"run": str(plan.folder), "cases": len(plan.cases), "calls": len(calls), "cost": whole.cost})
    else:
        put(
            f"{whole}, going by one case, for a run from the start. Nothing was sent."
            if calls
            else "No call is needed."
        )
