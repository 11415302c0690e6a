"""From the person's decisions to `plan.md`. Nothing is ever decided for them, and the project is never edited."""

import re
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from synapse.briefs.library import Library
from synapse.briefs.templates import Templates
from synapse.consensus.markdown import inline, quoted
from synapse.consensus.result import Result
from synapse.deciding.stored import load_result, report_of
from synapse.errors import BadInput, SynapseError
from synapse.files import digest, inside, read_text, write_text
from synapse.options import Options
from synapse.report.markdown import cite
from synapse.report.ticks import read_questions, tick
from synapse.session.access import access_of
from synapse.session.folder import PLAN, REPORT, Session
from synapse.session.places import boundary, lineage
from synapse.session.problem import read_problem

_STAMP = re.compile(r"\n<!-- synapse (\w+) -->\n?")


@dataclass(frozen=True)
class Decided:
    result: Result
    plan: Path | None
    """None while a conflict is open."""
    kept: Path | None = None
    """Where an earlier plan went, because someone had edited it."""


def decide(session: Session, picks: Mapping[int, int | str] | None = None, options: Options | None = None) -> Decided:
    """Tick the picks: by conflict, an option's number or one's own answer. Once all are made, write the plan."""
    options = options or Options()
    with session.locked(patience=5):
        report = report_of(session)
        ticked = tick(report, picks or {})
        if ticked != report:
            session.write(REPORT, ticked)
        result = load_result(session, strict=True)
        if result.error:
            command = f"synapse {'check' if session.by_agent else 'resume'} {session.handle}"
            raise SynapseError(f"{result.error} There is nothing to decide yet. Run: {command}")
        if lost := set(result.open_conflicts) - {question.number for question in read_questions(ticked)}:
            raise BadInput(f'{REPORT} has no heading "### Conflict {min(lost)}:". Put it back, or run: synapse check')
        if result.open_conflicts:
            return Decided(result, None)
        project = _project(session, options)
        base = None if session.by_agent or not project else session.record.settings.wishes.base
        kept = _write_plan(session, _plan(session, result, Library(project, session.home(options), base)))
        if project:
            _remember(project, session, result)
        return Decided(result, session.path(PLAN), kept)


def read_plan(session: Session) -> str | None:
    return _STAMP.sub("", session.read(PLAN)) if session.has(PLAN) else None


def _project(session: Session, options: Options) -> Path | None:
    if session.by_agent:
        home = session.home(options)
        named = read_problem(session.path("problem.md"), session.folder).front.dir
        folder = (session.folder / named).resolve() if named else home
        return folder if inside(folder, boundary(home, home)) else None
    try:
        return access_of(session, options).project
    except BadInput:  # a project that it may not reach is not needed for a plan
        return None


def _plan(session: Session, result: Result, library: Library) -> str:
    decided, rejected = [], []
    for conflict in result.conflicts:
        question = inline(conflict.question)
        backing = conflict.options[conflict.picked - 1].claims if conflict.picked else []
        decided.append(
            {"question": question, "decision": inline(conflict.decision or ""), "claims": cite(backing)}
        )
        others = [option for number, option in enumerate(conflict.options, 1) if number != conflict.picked]
        rejected += [{"question": question, "option": inline(option.option)} for option in others]
    agreed = [
        {
            "point": inline(one.point.replace("**", "")),
            "seats": f"{len(one.seats)} of {result.answering} seats",
            "claims": cite(one.claims),
        }
        for one in result.agreements
    ]
    variables = {
        "title": inline(result.title),
        "problem": session.problem,
        "decided": decided,
        "rejected": rejected,
        "agreed": agreed,
        "answer": quoted(result.answer) if result.answer else "",
        "findings": "\n".join(cite([claim]) for claim in result.findings),
        "assigned": any(claim.assigned for claim in result.findings),
    }
    return Templates(library).render("plan", variables) + "\n"


def _write_plan(session: Session, plan: str) -> Path | None:
    """The stamp on its last line tells whether a plan is still current, and whether anyone has edited it."""
    kept = None
    if session.has(PLAN):
        old = session.read(PLAN)
        stamp = stamps[-1] if (stamps := _STAMP.findall(old)) else None
        if stamp == digest(plan):
            return None
        if stamp != digest(_STAMP.sub("", old)):
            kept = session.path(session.set_aside(PLAN, "edited"))
    session.write(PLAN, f"{plan}\n<!-- synapse {digest(plan)} -->\n")
    return kept


def _remember(project: Path, session: Session, result: Result) -> None:
    """Keep one entry for each decision in the project's `decisions.md`, if it has one."""
    path = next(filter(Path.is_file, (root / ".synapse" / "decisions.md" for root in lineage(project))), None)
    if not path or path.resolve() != path:
        return
    import filelock

    with filelock.FileLock(Path(tempfile.gettempdir(), f"synapse-{digest(str(path))}.lock")):
        before = read_text(path).rstrip("\n").split("\n")
        lines, asked, problem = list(before), Counter[str](), digest(session.problem)
        entries = {found[1]: at for at, line in enumerate(lines) if (found := re.search(r"<!-- (\w{8}) ", line))}
        for conflict in result.conflicts:
            asked[conflict.question] += 1
            key = digest(problem, conflict.question, str(asked[conflict.question]))[:8]
            decision = f"{inline(conflict.question)} **{inline(conflict.decision or '')}**"
            words, made = f"- {date.today()}, {inline(result.title)}: {decision}", digest(conflict.decision or "")[:4]
            entry = f"{words} <!-- {key} {made} {digest(words)[:4]} -->"
            if key not in entries:
                lines += [entry] if lines[-1].startswith("- ") else ["", entry]
            elif f"<!-- {key} {made} " not in (old := lines[entries[key]]):
                was = re.sub(r" ?<!--.*?-->", "", old)
                edited = f" {digest(was)[:4]} -->" not in old
                lines[entries[key]] = f"{entry}\n  - This replaces: {was.removeprefix('- ')}" if edited else entry
        if lines != before:
            write_text(path, "\n".join(lines) + "\n")
