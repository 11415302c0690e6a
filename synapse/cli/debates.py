"""Commands that call models: run, a recipe by name, a bare question, resume, rerun and continue."""

import sys
import threading
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import structs

import synapse
from synapse.cli.flags import Flags, SessionName, takes
from synapse.cli.output import put, put_json, put_markdown, say, table
from synapse.cli.sessions import print_result, write_sarif
from synapse.errors import BadInput, SynapseError
from synapse.files import shown
from synapse.options import Options

app = typer.Typer()
QUESTION = "question"
Problem = Annotated[str | None, typer.Argument(metavar="PROBLEM", help="A file, a question in quotes, or - for stdin.")]


@app.command()
@takes()
def run(flags: Flags, problem: Problem = None) -> None:
    """Put a problem to the panel, and write consensus.md."""
    _start(synapse.draft(*_read(problem, flags.options)), flags)


def recipe_command(name: str, description: str) -> Any:
    one = typer.Typer(add_completion=False, rich_markup_mode=None)

    @one.command(name, help=description)
    @takes(but=("recipe",))
    def command(flags: Flags, problem: Problem = None) -> None:
        _start(synapse.draft(*_read(problem, structs.replace(flags.options, recipe=name))), flags)

    return typer.main.get_command(one)


@app.command(QUESTION, hidden=True)
@takes()
def question(flags: Flags, problem: Problem = None) -> None:
    """Pick a recipe for the question with one short call, and run it."""
    import asyncio

    from synapse.cli.progress import progress

    if problem and problem.isascii() and problem.split() == [problem] and not problem.endswith("?"):
        raise BadInput(
            f'"{problem}" is not a question. A command comes first, before its options: synapse {problem} ...'
        )
    source, options = _read(problem, structs.replace(flags.options, no_project=True))
    draft = synapse.draft(source, options)
    if flags.dry_run and not draft.settings.recipe_named:
        say("A real run first picks a recipe, with one short call. This is the default one.")
    if flags.dry_run or draft.settings.recipe_named:
        _start(draft, flags)
        return
    with progress() as listener:
        session = asyncio.run(synapse.start_picked(draft, source, listener))
    _finish(session, flags)


@app.command()
@takes("wait", "timeout", "dir", "general", "web", "config", "budget", "fail_on", "json", "answer_only", "sarif")
def resume(flags: Flags, session: SessionName = None) -> None:
    """Ask only for what a session still lacks."""
    found = synapse.find_session(session)
    if found.record.state == "finished":
        say(f"It is finished, so nothing is asked. To repeat a call that failed: synapse rerun {found.handle}")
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
    if flags.dry_run and not fresh:
        say("This is the most that it can cost: replies to unchanged briefs are reused.")
    _start(synapse.draft_again(old, _read("", flags.options)[1]), flags, None if fresh or old.by_agent else old)


@app.command("continue")
@takes(but=("base",))
def follow_up(
    flags: Flags,
    instructions: Annotated[str, typer.Argument(metavar="INSTRUCTIONS", help="What to ask next.")],
    session: Annotated[str | None, typer.Option(metavar="SESSION", help="Default: the latest.")] = None,
) -> None:
    """Ask a follow-up that knows the last answer and decisions."""
    source, options = _read(instructions, flags.options)
    _start(synapse.draft_again(synapse.find_session(session), options, source), flags)


@app.command()
@takes("models", "effort", "budget", "dir", "allow_secrets", "timeout", "wait", "config", "json")
def recheck(
    flags: Flags,
    session: SessionName = None,
    fail_on: Annotated[str | None, typer.Option(metavar="open", help="Exit 4 unless every `must` is done.")] = None,
) -> None:
    """Say which of a session's decisions and weighty points today's code has dealt with."""
    import asyncio

    from synapse.cli.progress import progress
    from synapse.report.wording import plural

    if fail_on is not None and fail_on.lower() != "open":
        raise BadInput(f'recheck cannot fail on "{fail_on}". Write: --fail-on open')
    found = synapse.find_session(session)
    with progress() as listener:
        checked = asyncio.run(synapse.recheck(found, flags.options, listener))
    if flags.json:
        put_json(checked)
    else:
        put_markdown(found.read("recheck.md"))
    say(f"Saved as {shown(found.path('recheck.md'))}")
    if fail_on and checked.musts_left:
        say(f"--fail-on holds: {plural(len(checked.musts_left), 'must')} not known to be done.")
        raise typer.Exit(4)


def _read(problem: str | None, options: Options) -> tuple[str | Path, Options]:
    from synapse.cli.stdin import read_stdin

    source = synapse.as_source(problem) if problem and problem != "-" else ""
    piped = read_stdin(asked=problem == "-" or "-" in options.files)
    if problem is None and piped is None and not (options.files or options.base):
        raise BadInput('no problem was given. Name a file, put a question in quotes, or pass "-" to read stdin.')
    options = structs.replace(options, files=[name for name in options.files if name != "-"])
    return (piped or "", options) if problem == "-" else (source, structs.replace(options, piped=piped))


def _start(draft: "synapse.Draft", flags: Flags, reuse: "synapse.Session | None" = None) -> None:
    if flags.dry_run:
        _dry_run(draft, flags)
    else:
        _finish(draft.start(), flags, reuse)


def _finish(session: "synapse.Session", flags: Flags, reuse: "synapse.Session | None" = None) -> None:
    import asyncio

    from synapse.cli.progress import progress

    try:
        with progress(go_on := threading.Event()) as listener:
            result = asyncio.run(synapse.advance(session, flags.options, listener, reuse, go_on=go_on))
    except KeyboardInterrupt:
        say(f"Finished replies are saved. Continue with: synapse resume {session.handle}")
        raise
    print_result(session, flags)
    write_sarif(session, flags)
    if flags.json or flags.answer_only or not sys.stdout.isatty():
        say(f"{synapse.tally(result)}.")
    if result.error:
        raise SynapseError(
            f"{result.error} The opinions are saved. Try the lead again with: synapse resume {session.handle}"
        )
    if result.open_conflicts:
        say(f"Decide with: synapse decide {session.handle}")
    if reasons := synapse.failing(result, flags.options.fail_on or session.record.settings.options.fail_on):
        say(f"--fail-on holds: {'; '.join(reasons)}.")
        raise typer.Exit(4)


def _dry_run(draft: "synapse.Draft", flags: Flags) -> None:
    import asyncio

    from synapse.report.wording import dollars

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
    put("\n".join([*draft.describe(), *files, *estimate.notes, "", table(rows), ""]) + "\n")
    if draft.budget is not None and (estimate.cost or 0) > draft.budget:
        say(f"That is over the budget of {dollars(draft.budget)}.")
    put(f"{estimate}. Files that seats open themselves come on top. Nothing was sent.")
