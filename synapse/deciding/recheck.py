"""`synapse recheck`: puts a finished session's decisions and weighty points to today's code."""

import itertools
from dataclasses import replace
from datetime import datetime

from msgspec import Struct, structs

from synapse.config import load_config
from synapse.consensus.result import Rechecked, Result
from synapse.debate.events import Listener, ignore
from synapse.debate.outcome import citations_in
from synapse.debate.running import calling
from synapse.debate.stages.verification import RecheckStep
from synapse.debate.stored import load_result
from synapse.errors import BadInput, SynapseError, Waiting
from synapse.options import Options, check_values, layered
from synapse.prepare.draft import draft_again
from synapse.prepare.earlier import as_task
from synapse.prepare.seats import check_models
from synapse.report.view import view
from synapse.session.access import access_of
from synapse.session.folder import RECHECK, RECHECKED, RECORD, Session
from synapse.session.records import Access, Record, Settings, Task
from synapse.text import inline

TITLES = {"open": "Still open", "unsure": "Not sure", "done": "Done"}


class Recheck(Struct):
    points: list[Rechecked]

    @property
    def tally(self) -> str:
        states = [point.state for point in self.points]
        return ", ".join(f"{states.count(state)} {state}" for state in ("done", "open", "unsure"))

    @property
    def sections(self) -> dict[str, list[Rechecked]]:
        """The points under their headings, those that still need work first."""
        grouped = {title: [one for one in self.points if one.state == state] for state, title in TITLES.items()}
        return {title: points for title, points in grouped.items() if points}

    @property
    def musts_left(self) -> list[Rechecked]:
        return [point for point in self.points if point.weight == "must" and point.state != "done"]

    def markdown(self, title: str) -> str:
        lines = [f"# Recheck: {inline(title)}", "", f"**{self.tally}**"]
        for heading, points in self.sections.items():
            lines += ["", f"## {heading}", ""]
            for point in points:
                lines += [f"- **{point.weight.title()}:** {inline(point.point)}", f"  - {inline(point.evidence)}"]
        return "\n".join(lines if self.points else [*lines, "", "It has no decision, `must` or `should`."]) + "\n"


async def recheck(session: Session, options: Options | None = None, listener: Listener = ignore) -> Recheck:
    """One call, unless there is nothing to check. The option `models` says who checks; by default the lead does."""
    options = options or Options()
    check_values(options)
    with session.locked():
        result = load_result(session, strict=True)
        if result.error:
            raise SynapseError(f"{result.error} There is nothing to recheck yet. Run: synapse resume {session.handle}")
        tasks = _tasks(result)
        found = Recheck(await _ask(session, tasks, options, listener) if tasks else [])
        session.store(RECHECKED, found)
        session.write(RECHECK, found.markdown(result.title))
    return found


def last_recheck(session: Session) -> Recheck | None:
    return session.load(RECHECKED, Recheck) if session.has(RECHECKED) else None


def _tasks(result: Result) -> list[Task]:
    shown = view(result)
    if not result.lead and not result.agreements and not result.conflicts and not result.weighed:
        # Nobody has said which claims matter less.
        points = [point for point in shown.standing() if not point.claims[0].position]
        return [structs.replace(as_task(point), weight="must") for point in points]
    choices = [one for one in shown.conflicts if one.kind == "choice"]
    unpicked = {claim.id for one in choices if one.picked is None for option in one.options for claim in option.claims}
    decisions = [Task(f"{one.question} Decided: {one.decision}", "must") for one in choices if one.decision is not None]
    points = [point for point in shown.standing() if point.weight != "note" and point.claims[0].id not in unpicked]
    return [*decisions, *map(as_task, points)]


async def _ask(session: Session, tasks: list[Task], options: Options, listener: Listener) -> list[Rechecked]:
    settings, access = _setup(session, options)
    config = load_config(access.config)
    usual = [*settings.lead, *(model for seat in settings.seats for model in seat.models)]
    named = check_models(options.models, access.config)
    step = RecheckStep("lead", list(dict.fromkeys(named or usual)), tasks=tasks)
    attempt = _attempt(session, settings)
    attempt.record.budget = layered(options, config).budget
    try:
        async with calling(attempt, access, structs.replace(options, cwd=session.home(options)), listener) as caller:
            snapshot = caller.briefs.snapshot
            for note in snapshot.summary if snapshot else ():
                caller.say(note)
            await caller.ask(step)
            if step.reply is None:
                raise SynapseError(f"no model could recheck it. {step.call and step.call.error}")
            points = step.states(citations_in(snapshot, {}).locations)
    except Waiting as needed:
        raise Waiting(f"waiting for a reply file:\n{needed}\nThen run: synapse recheck {session.handle}") from None
    attempt.record.state = "finished"
    attempt.save()
    return points


def _setup(session: Session, options: Options) -> tuple[Settings, Access]:
    """The session's own models and project. One that an agent wrote has none, so it takes today's."""
    if session.by_agent:
        again = draft_again(session, structs.replace(options, cwd=session.home(options)))
        settings, access = again.settings, again.access
    else:
        settings, access = session.record.settings, access_of(session, options)
    if not access.project:
        raise BadInput(f"{session.name} read no project. Say which code to check: synapse recheck --dir .")
    today = structs.replace(settings.options, base=None)  # even after a review of a range, it is the working files
    return structs.replace(
        settings, options=today, in_force=layered(Options(effort=options.effort), settings.in_force)
    ), replace(access, web=False)


def _attempt(session: Session, settings: Settings) -> Session:
    """Each recheck keeps its brief, reply and cost in a numbered folder. One that was cut short is taken up again."""
    for number in itertools.count(1):
        attempt = Session(session.path(f"rechecks/{number}"))
        if not attempt.has(RECORD):
            attempt.record = Record(created=datetime.now().astimezone().isoformat(), title="Recheck", settings=settings)
        if attempt.record.state != "finished":
            break
    attempt.record.settings, attempt.problem = settings, session.problem
    return attempt
