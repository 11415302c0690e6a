"""Commands on past sessions: decide, list, show and check."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import synapse
from synapse.cli.flags import AsJson, Flags, SessionName, pairs, takes
from synapse.cli.output import put, put_json, say, table
from synapse.errors import BadInput, Waiting
from synapse.files import shown

app = typer.Typer()


@app.command()
def decide(
    session: SessionName = None,
    pick: Annotated[
        list[str] | None,
        typer.Option(metavar="N=CHOICE", help='Decide conflict N: 1=2 picks option 2, 1="my own answer" your own.'),
    ] = None,
    json: AsJson = False,
) -> None:
    """Settle the conflicts, and write plan.md."""
    found = synapse.find_session(session)
    picks = {}
    for number, choice in pairs(pick, "--pick CONFLICT=OPTION").items():
        if not number.isdecimal():
            raise BadInput(f'--pick: "{number}" is not a conflict\'s number. Write, for example: --pick 1=2')
        if re.match(r"\d+[\s,;]+\d+ *=", choice):
            raise BadInput(f'"{number}={choice}" is more than one pick. Repeat the flag: --pick 1=2 --pick 2=1')
        picks[int(number)] = _choice(choice)
    decided = synapse.decide(found, picks)
    if not pick and sys.stdin.isatty():
        for number_left in decided.result.open_conflicts:
            if answer := _ask(number_left, decided.result):
                decided = synapse.decide(found, {number_left: answer})
    if json:
        put_json(decided.result)
    if not decided.plan:
        left = [f"  {n}. {decided.result.conflicts[n - 1].question}" for n in decided.result.open_conflicts]
        first = decided.result.open_conflicts[0]
        how = f"Tick a box in {shown(found.path('consensus.md'))}, or pass --pick {first}=OPTION."
        raise Waiting("\n".join(["Still to decide:", *left, how]))
    if not json:
        put(synapse.read_plan(found) or "")
    if decided.kept:
        say(f"Your edited plan is kept as {shown(decided.kept)}.")
    say(f"The plan is in {shown(decided.plan)}. Hand it to a coding agent.")


def _choice(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 10 else text


def _ask(number: int, result: "synapse.Result") -> int | str | None:
    from synapse.consensus.markdown import clip

    conflict = result.conflicts[number - 1]
    say(f"\nConflict {number} of {len(result.conflicts)}: {clip(conflict.question, 300)}")
    for index, option in enumerate(conflict.options, 1):
        say(f"  {index}. {clip(option.option, 300)} ({', '.join(option.seats)})")
        for claim in option.claims:
            say(f"       {claim.seat}: {clip(claim.text, 200)}")
    for label, text in (("Recommended", conflict.recommended), ("Quickest check", conflict.check)):
        if text:
            say(f"  {label}: {clip(text, 400)}")
    while True:
        try:
            reply = typer.prompt(
                "A number, your own answer, or Enter to leave it open", "", show_default=False, err=True
            )
        except typer.Abort:
            raise typer.Exit(130) from None
        choice = _choice(reply.strip())
        if isinstance(choice, str) or 1 <= choice <= len(conflict.options):
            return choice
        say(f"There is no option {choice}.")


@app.command("list")
def list_(
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the newest N.")] = None,
    json: AsJson = False,
) -> None:
    """List past sessions, the newest first."""
    from synapse.session.history import list_sessions, where_else

    summaries = list_sessions(limit=limit)
    if json:
        put_json(summaries)
    elif summaries:
        put(
            table(
                [("SESSION", "RECIPE", "STATE", "RESULT"), *((s.name, s.recipe, s.state, s.tally) for s in summaries)]
            )
        )
    else:
        say(f"No sessions in this folder's .synapse/ yet. {where_else(Path.cwd())}")


@app.command()
@takes("json", "answer_only")
def show(
    flags: Flags,
    session: SessionName = None,
    diff: Annotated[bool, typer.Option("--diff", help="From the first opinion to the final answer.")] = False,
    against: Annotated[str | None, typer.Option(metavar="SESSION", help="What changed since another session.")] = None,
) -> None:
    """Print a session's report."""
    if sum(map(bool, (diff, against, flags.json, flags.answer_only))) > 1:
        raise BadInput("--diff, --against, --json and --answer-only each choose what is printed. Pass only one.")
    found = synapse.find_session(session)
    if diff or against:
        put(synapse.against(found, synapse.find_session(against)) if against else synapse.first_to_final(found))
    elif flags.json or flags.answer_only:
        print_result(found, synapse.load_result(found), flags)
    else:
        put(synapse.report_of(found))


def print_result(session: "synapse.Session", result: "synapse.Result", flags: Flags) -> None:
    if flags.json:
        put_json(result)
    elif not flags.answer_only:
        put(synapse.report_of(session))
    elif result.answer:
        put(result.answer)
    else:
        say(f"This session has no single answer. Read it with: synapse show {session.handle}")


@app.command()
def check(session: SessionName = None) -> None:
    """Recount a session, and say where its report departs from the opinions."""
    from synapse.report.markdown import plural

    found = synapse.find_session(session)
    if departures := synapse.check(found):
        put("\n".join(f"- {departure}" for departure in departures))
        say(f"{plural(len(departures), 'departure')} in {shown(found.path('consensus.md'))}.")
        if not found.by_agent:
            say(f"For a new report from the replies as they are now: synapse rerun {found.handle}")
        raise typer.Exit(1)
    put(f"The report matches the opinions. {synapse.tally(synapse.load_result(found))}.")


@app.command()
def recipes(json: AsJson = False) -> None:
    """List the recipes, your own too."""
    from synapse.briefs.library import recipes

    if json:
        put_json(recipes())
    else:
        put(
            table([("RECIPE", "FROM", "WHAT IT DOES"), *((one.name, one.origin, one.description) for one in recipes())])
        )
