"""Commands on past sessions: decide, list, show and check."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import synapse
from synapse.cli.flags import AsJson, Flags, SessionName, Texts, pairs, takes
from synapse.cli.output import put, put_json, put_markdown, say, table
from synapse.errors import BadInput, Waiting
from synapse.files import shown, write_text

app = typer.Typer()


@app.command()
def decide(
    session: SessionName = None,
    pick: Annotated[
        Texts,
        typer.Option(metavar="N=CHOICE", help='Decide conflict N: 1=2 picks option 2, 1="my own answer" your own.'),
    ] = None,
    skip: Annotated[list[int] | None, typer.Option(metavar="N", help="Leave conflict N open on purpose.")] = None,
    clear: Annotated[list[int] | None, typer.Option(metavar="N", help="Take back the decision on conflict N.")] = None,
    dismiss: Annotated[
        Texts, typer.Option(metavar="ID[=WHY]", help="Drop the point that holds this claim from the plan.")
    ] = None,
    restore: Annotated[Texts, typer.Option(metavar="ID", help="Take a dismissal back.")] = None,
    json: AsJson = False,
) -> None:
    """Settle the conflicts, and write plan.md."""
    found = synapse.find_session(session)
    reasons = {id.strip(): why.strip() for id, _, why in (one.partition("=") for one in dismiss or ())}
    decided = synapse.decide(
        found, _picks(pick), skip=skip or (), clear=clear or (), dismiss=reasons, restore=restore or ()
    )
    if not (pick or skip or clear or dismiss or restore) and sys.stdin.isatty():
        for number in decided.result.open_conflicts:
            if (answer := _ask(number, decided.result)) == "s":
                decided = synapse.decide(found, skip=[number])
            elif answer:
                decided = synapse.decide(found, {number: answer})
    if json:
        put_json(decided.result)
    if not decided.plan:
        left = [f"  {n}. {decided.result.conflicts[n - 1].question}" for n in decided.result.open_conflicts]
        first = decided.result.open_conflicts[0]
        how = f"Tick a box in {shown(found.path('consensus.md'))}, or pass --pick {first}=OPTION or --skip {first}."
        saved = "Saved. " if pick or skip or clear or dismiss or restore else ""
        raise Waiting("\n".join([f"{saved}Still to decide:", *left, how]))
    if not json:
        put_markdown(synapse.read_plan(found) or "")
    if decided.kept:
        say(f"Your edited plan is kept as {shown(decided.kept)}.")
    say(f"The plan is in {shown(decided.plan)}. Hand it to a coding agent.")
    say(f"Once the work is done: synapse recheck {found.handle}")


def _picks(flags: Texts) -> dict[int, int | str]:
    from synapse.report.ticks import read_pick

    picks = {}
    for number, choice in pairs(flags, "--pick CONFLICT=OPTION").items():
        if not number.isdecimal():
            raise BadInput(f'--pick: "{number}" is not a conflict\'s number. Write, for example: --pick 1=2')
        if re.match(r"\d+[\s,;]+\d+ *=", choice):
            raise BadInput(f'"{number}={choice}" is more than one pick. Repeat the flag: --pick 1=2 --pick 2=1')
        picks[int(number)] = read_pick(choice)
    return picks


def _ask(number: int, result: "synapse.Result") -> int | str | None:
    from synapse.report.ticks import read_pick
    from synapse.text import clip

    conflict = synapse.view(result).conflicts[number - 1]
    say(f"\nConflict {number} of {len(result.conflicts)}: {clip(conflict.question, 300)}")
    for option in conflict.options:
        say(f"  {option.number}. {clip(option.text, 300)} ({', '.join(option.seats)})")
        for claim in option.claims:
            say(f"       {claim.seat}: {clip(claim.text, 200)}")
    if conflict.advice:
        say(f"  {clip(conflict.advice, 800)}")
    while True:
        try:
            reply = typer.prompt(
                "A number, your own answer, s to skip it, or Enter for later", "", show_default=False, err=True
            )
        except typer.Abort:
            raise typer.Exit(130) from None
        choice = read_pick(reply.strip())
        if isinstance(choice, str) or 1 <= choice <= len(conflict.options):
            return choice
        say(f"There is no option {choice}.")


@app.command("list")
def list_(
    words: Annotated[
        Texts, typer.Argument(metavar="WORDS", help="Only sessions whose problem or report has all.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the newest N.")] = None,
    json: AsJson = False,
) -> None:
    """List or search past sessions, the newest first."""
    summaries = synapse.list_sessions(limit=limit, words=" ".join(words or ()))
    if json:
        put_json(summaries)
    elif summaries:
        rows = [(one.name, one.recipe, one.state, one.tally) for one in summaries]
        put(table([("SESSION", "RECIPE", "STATE", "RESULT"), *rows]))
    elif words:
        say("No session has all of those words.")
    else:
        say("No sessions in this project's .synapse/ yet. Start one with: synapse run PROBLEM")


@app.command()
@takes("json", "answer_only", "sarif")
def show(
    flags: Flags,
    session: SessionName = None,
    diff: Annotated[bool, typer.Option("--diff", help="What became of the first opinion, claim by claim.")] = False,
    against: Annotated[str | None, typer.Option(metavar="SESSION", help="What changed since another session.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one self-contained web page.")] = None,
    evidence: Annotated[bool, typer.Option("--evidence", help="At a terminal, print the Evidence too.")] = False,
) -> None:
    """Print a session's report."""
    if sum(map(bool, (diff, against, flags.json, flags.answer_only, html))) > 1:
        raise BadInput("--diff, --against, --html, --json and --answer-only each choose what is shown. Pass only one.")
    found = synapse.find_session(session)
    if diff or against:
        put(synapse.against(found, synapse.find_session(against)) if against else synapse.first_to_final(found))
    elif html:
        from synapse.web.export import standalone

        write_text(html, standalone(found))
        say(f"The page is in {html}")
    else:
        print_result(found, flags, evidence)
    write_sarif(found, flags)


def print_result(session: "synapse.Session", flags: Flags, evidence: bool = False) -> None:
    """At a terminal, the page and the file's path. A pipe gets the whole file."""
    from synapse.report.markdown import answer_only, page_of

    if flags.json:
        put_json(synapse.load_result(session))
    elif flags.answer_only:
        bare = not session.by_agent and session.record.settings.short
        if answer := answer_only(synapse.load_result(session), bare):
            put(answer)
        else:
            say(f"This session has no single answer. Read it with: synapse show {session.handle}")
    elif sys.stdout.isatty():
        report = synapse.report_of(session)
        put_markdown(report if evidence else page_of(report))
        say(f"\nThe whole report: {shown(session.path('consensus.md'))}")
    else:
        put(synapse.report_of(session))


def write_sarif(session: "synapse.Session", flags: Flags) -> None:
    if flags.sarif:
        from synapse.report.sarif import sarif

        write_text(flags.sarif, sarif(synapse.load_result(session)))


@app.command()
def check(session: SessionName = None) -> None:
    """Recount a session, and say where its report departs from the opinions."""
    from synapse.report.wording import plural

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
    if json:
        put_json(synapse.recipes())
    else:
        put(
            table(
                [
                    ("RECIPE", "FROM", "WHAT IT DOES"),
                    *((one.name, one.origin, one.description) for one in synapse.recipes()),
                ]
            )
        )
