"""Commands that call models: run, a recipe by name, a bare question, resume, rerun and continue."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import synapse
from synapse.cli.flags import Flags, SessionName, takes
from synapse.cli.output import put, put_json, say, table
from synapse.cli.sessions import print_result
from synapse.errors import BadInput, SynapseError

app = typer.Typer()
QUESTION = "question"
Problem = Annotated[str | None, typer.Argument(metavar="PROBLEM", help="A file, a question in quotes, or - for stdin.")]


@app.command()
@takes()
def run(flags: Flags, problem: Problem = None) -> None:
    """Put a problem to the panel, and write consensus.md."""
    _start(synapse.draft(*_read(problem, flags)), flags)


def recipe_command(name: str, description: str) -> Any:
    one = typer.Typer(add_completion=False, rich_markup_mode=None)

    @one.command(name, help=description)
    @takes(but=("recipe",))
    def command(flags: Flags, problem: Problem = None) -> None:
        _start(synapse.draft(*_read(problem, replace(flags, recipe=name))), flags)

    return typer.main.get_command(one)


@app.command(QUESTION, hidden=True)
@takes()
def question(flags: Flags, problem: Problem = None) -> None:
    """Pick a recipe for the question with one short call, and run it."""
    import asyncio

    from synapse.cli.progress import progress
    from synapse.prepare.classify import start_picked

    if problem and problem.isascii() and problem.split() == [problem] and not problem.endswith("?"):
        raise BadInput(
            f'"{problem}" is not a question. A command comes first, before its options: synapse {problem} ...'
        )
    source, options = _read(problem, replace(flags, general=flags.general or not flags.dir))
    draft = synapse.draft(source, options)
    if flags.dry_run or draft.settings.recipe_named:
        _start(draft, flags)
        return
    with progress() as listener:
        session = asyncio.run(start_picked(draft, source, listener))
    _finish(session, flags)


@app.command()
@takes("wait", "timeout", "dir", "general", "web", "config", "fail_on", "json", "answer_only")
def resume(flags: Flags, session: SessionName = None) -> None:
    """Ask only for what a session still lacks."""
    found = synapse.find_session(session)
    if found.record.state == "finished":
        say(f"It is finished, so nothing is asked. To ask a missing seat again: synapse rerun {found.handle}")
    _finish(found, flags)


@app.command()
@takes(but=("base",))
def rerun(
    flags: Flags,
    session: SessionName = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no reply.")] = False,
) -> None:
    """Run a session again with today's prompts, paying only for what changed."""
    old = synapse.find_session(session)
    _start(synapse.draft_again(old, _read("", flags)[1]), flags, None if fresh or old.by_agent else old)


@app.command("continue")
@takes(but=("base",))
def follow_up(
    flags: Flags,
    instructions: Annotated[str, typer.Argument(metavar="INSTRUCTIONS", help="What to ask next.")],
    session: Annotated[str | None, typer.Option(metavar="SESSION", help="Default: the latest.")] = None,
) -> None:
    """Ask a follow-up that knows the last answer and decisions."""
    source, options = _read(instructions, flags)
    _start(synapse.draft_again(synapse.find_session(session), options, source), flags)


def _read(problem: str | None, flags: Flags) -> "tuple[str | Path, synapse.Options]":
    from synapse.cli.stdin import read_stdin
    from synapse.session.problem import as_source

    source = as_source(problem) if problem and problem != "-" else ""
    piped = read_stdin(asked=problem == "-" or "-" in (flags.file or ()))
    if problem is None and not (piped or flags.file or flags.base):
        raise BadInput('no problem was given. Name a file, put a question in quotes, or pass "-" to read stdin.')
    if piped == "" and problem != "-":
        say("The pipe was empty, so nothing from it is attached.")
    return (piped or "", flags.options()) if problem == "-" else (source, flags.options(piped))


def _start(draft: "synapse.Draft", flags: Flags, reuse: "synapse.Session | None" = None) -> None:
    if flags.dry_run:
        _dry_run(draft, flags)
    else:
        _finish(draft.start(), flags, reuse)


def _finish(session: "synapse.Session", flags: Flags, reuse: "synapse.Session | None" = None) -> None:
    import asyncio

    from synapse.cli.progress import progress

    try:
        with progress() as listener:
            result = asyncio.run(synapse.advance(session, flags.options(), listener, reuse))
    except KeyboardInterrupt:
        say(f"Finished replies are saved. Continue with: synapse resume {session.handle}")
        raise
    print_result(session, result, flags)
    say(f"{synapse.tally(result)}.")
    if result.error:
        raise SynapseError(
            f"{result.error} The opinions are saved. Try the lead again with: synapse resume {session.handle}"
        )
    if result.open_conflicts:
        say(f"Decide with: synapse decide {session.handle}")
    if reasons := synapse.failing(result, flags.fail_on or session.record.settings.wishes.fail_on):
        say(f"--fail-on holds: {'; '.join(reasons)}.")
        raise typer.Exit(4)


def _dry_run(draft: "synapse.Draft", flags: Flags) -> None:
    import asyncio

    from synapse.debate.running import describe
    from synapse.report.markdown import dollars

    estimate = asyncio.run(synapse.estimate(draft))
    if flags.json:
        put_json({"recipe": draft.settings.recipe_name, **vars(estimate), "cost": estimate.cost})
        return
    rows = [
        (one.stage, one.seat, one.model, f"~{one.tokens_in:,} tokens in", dollars(one.cost)) for one in estimate.calls
    ]
    more = f" and {len(estimate.files) - 40:,} more (see --json)" if len(estimate.files) > 40 else ""
    files = (
        [f"Snapshot, {len(estimate.files):,} files: {', '.join(estimate.files[:40])}{more}"] if estimate.files else []
    )
    put(
        "\n".join(
            [*describe(draft.settings, draft.material, draft.access), *files, *estimate.notes, "", table(rows), ""]
        )
        + "\n"
    )
    put(f"{estimate}. Files that seats open themselves come on top. Nothing was sent.")
