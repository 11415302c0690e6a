"""From the person's decisions to `plan.md`. Nothing is ever decided for them, and their code is never edited."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from synapse.briefs.library import Library
from synapse.consensus.result import Result
from synapse.debate.stored import load_result, report_of
from synapse.deciding.memory import remember
from synapse.deciding.plan import remove_plan, write_plan
from synapse.errors import BadInput, SynapseError
from synapse.files import inside
from synapse.options import Options
from synapse.report.markdown import point_line
from synapse.report.shown import View
from synapse.report.ticks import read_questions, set_dismissal, tick, undecided
from synapse.report.view import view
from synapse.session.access import access_of
from synapse.session.folder import PLAN, PROBLEM, REPORT, Session
from synapse.session.places import boundary
from synapse.session.problem import read_problem


class Changed(SynapseError):
    """A conflict was decided elsewhere since the caller showed it."""


@dataclass(frozen=True)
class Decided:
    result: Result
    plan: Path | None
    """None while a choice is open."""
    kept: Path | None = None
    """Where an earlier plan went, because someone had edited it."""


def decide(
    session: Session,
    picks: Mapping[int, int | str] | None = None,
    options: Options | None = None,
    *,
    skip: Iterable[int] = (),
    clear: Iterable[int] = (),
    dismiss: Mapping[str, str] | None = None,
    restore: Iterable[str] = (),
    seen: Mapping[int, str | None] | None = None,
) -> Decided:
    """Write the person's decisions into the report, and the plan once no choice is open.

    `picks` has an option's number or one's own answer for each conflict. `skip` leaves conflicts open on purpose, and
    `clear` takes decisions back. `dismiss` has a reason, which may be empty, for each claim whose point is to be
    dropped, and `restore` undoes that. `seen` has each conflict's decision as the caller last showed it: if that is
    not the decision any more, nothing is written and `Changed` is raised.
    """
    options, picks = options or Options(), picks or {}
    skipped, cleared = dict.fromkeys(skip), dict.fromkeys(clear)
    if twice := (picks.keys() & skipped) | (cleared.keys() & {*picks, *skipped}):
        raise BadInput(f"conflict {min(twice)} can be picked, skipped or cleared, but only one of these at a time.")
    with session.locked(patience=5):
        report, result = report_of(session), load_result(session)
        if result.error:
            command = f"synapse {'check' if session.by_agent else 'resume'} {session.handle}"
            raise SynapseError(f"{result.error} There is nothing to decide yet. Run: {command}")
        for number, conflict in enumerate(result.conflicts, 1):
            if seen and seen.get(number, conflict.decision) != conflict.decision:
                now = conflict.decision or "not decided"
                raise Changed(f"conflict {number} was changed elsewhere, and is now: {now}. Look again, then decide.")
        ticked = tick(tick(report, {**picks, **cleared}), skipped, skip=True)
        reasons: dict[str, str | None] = {**dict.fromkeys(restore), **(dismiss or {})}
        for id, why in reasons.items():
            ticked = _dismissed(ticked, view(result), id.strip().upper(), why)
        if ticked != report:
            session.write(REPORT, ticked)
        return _follow(session, ticked, options)


def _dismissed(report: str, shown: View, id: str, why: str | None) -> str:
    """The report with the point that holds this claim dismissed and struck out, or with None restored."""
    point = next((point for point in shown.points() if id in (claim.id for claim in point.claims)), None)
    if not point:
        for conflict in shown.conflicts:
            if id in (claim.id for option in conflict.options for claim in option.claims):
                raise BadInput(f"{id} is a side of conflict {conflict.number}. Decide that conflict, or skip it.")
        raise BadInput(f'no point holds a claim "{id}". The IDs, such as A2, are under Evidence in {REPORT}.')
    line = point_line(point)
    struck = f"- ~~{line.removeprefix('- ')}~~ Dismissed."
    old, new = (struck, line) if why is None else (line, struck)
    return set_dismissal(report.replace(f"\n{old}\n", f"\n{new}\n", 1), [claim.id for claim in point.claims], why)


def _follow(session: Session, report: str, options: Options) -> Decided:
    """Bring the plan and the project's record of decisions into line with the report."""
    result = load_result(session, strict=True)
    if lost := set(range(1, len(result.conflicts) + 1)) - {question.number for question in read_questions(report)}:
        raise BadInput(f'{REPORT} has no heading "### Conflict {min(lost)}:". Put it back, or run: synapse check')
    project, home = _project(session, options), session.home(options)
    started_with = Options() if session.by_agent else session.record.settings.options
    if not options.general and not started_with.general:
        remember(project or home, session, result)
    if undecided(report):
        plan, kept = None, remove_plan(session)
    else:
        library = Library(project, home, started_with.base if project else None)
        plan, kept = session.path(PLAN), write_plan(session, result, library)
    return Decided(result, plan, session.path(kept) if kept else None)


def _project(session: Session, options: Options) -> Path | None:
    if session.by_agent:
        home = session.home(options)
        named = read_problem(session.path(PROBLEM), session.folder).front.dir
        folder = (session.folder / named).resolve() if named else home
        return folder if inside(folder, boundary(home, home)) else None
    try:
        return access_of(session, options).project
    except BadInput:  # A project that the session may not reach is not needed for a plan.
        return None
