"""`plan.md`: the decisions and the points that stand, as a checklist. It is never shown once the ticks have moved."""

import re

from synapse.briefs.library import Library
from synapse.briefs.templates import Templates
from synapse.consensus.result import Result
from synapse.debate.stored import load_result, report_of
from synapse.files import digest
from synapse.report.markdown import cite
from synapse.report.shown import Point, ShownConflict, ShownOption
from synapse.report.ticks import undecided
from synapse.report.view import view
from synapse.report.wording import by_id, without_ids
from synapse.session.folder import PLAN, REPORT, Session
from synapse.text import inline, quoted

_STAMP = re.compile(r"\n<!-- synapse (?P<text>\w+)(?: (?P<ticks>\w+))? -->\n?")
"""A plan's last line has digests of its text, to tell if it was edited, and of the ticks that it was written for."""


def read_plan(session: Session) -> str | None:
    """None if there is no plan, or if it was written for other ticks. `decide` then writes the right one."""
    if not session.has(PLAN) or not session.has(REPORT):
        return None
    plan, result = session.read(PLAN), load_result(session)
    stamps = _STAMP.findall(plan)
    if stamps and stamps[-1][1]:
        current = stamps[-1][1] == _ticks(result)
    elif decided := re.findall(r"(?m)^\*\*Decided:\*\* (.*)", plan):  # Version 0.1.0 stamped no ticks.
        ticked = [inline(conflict.decision or "") for conflict in result.conflicts]
        same = [re.findall(r"[^\W_]+", text) for text in decided] == [re.findall(r"[^\W_]+", text) for text in ticked]
        current = same and all(claim.dismissed is None for claim in result.claims())
    else:  # An agent wrote it in words of its own, so only its age can tell.
        newer = session.path(PLAN).stat().st_mtime >= session.path(REPORT).stat().st_mtime
        current = newer or not (result.conflicts or any(claim.dismissed is not None for claim in result.claims()))
    return _STAMP.sub("", plan) if current and not undecided(report_of(session), len(result.conflicts)) else None


def write_plan(session: Session, result: Result, library: Library) -> str | None:
    """Write the plan unless it is current. An edited one that it replaces is kept, and its new name is returned."""
    plan = Templates(library).render("plan", _variables(session.problem, result)) + "\n"
    stamp = f"\n<!-- synapse {digest(plan)} {_ticks(result)} -->\n"
    if session.has(PLAN) and stamp.strip() in session.read(PLAN):
        return None
    kept = remove_plan(session)
    session.write(PLAN, plan + stamp)
    return kept


def remove_plan(session: Session) -> str | None:
    """Take the plan away, so that no agent is handed it. An edited one is kept, and its new name is returned."""
    if session.has(PLAN):
        old = session.read(PLAN)
        if digest(_STAMP.sub("", old)) not in [text for text, _ in _STAMP.findall(old)]:
            return session.set_aside(PLAN, "edited")
        session.path(PLAN).unlink()
    return None


def _ticks(result: Result) -> str:
    conflicts = [f"{one.kind} {one.picked} {one.skipped} {one.decision}" for one in result.conflicts]
    return digest(
        *conflicts, *(claim.id for claim in (*result.claims(), *result.carried) if claim.dismissed is not None)
    )


def _variables(problem: str, result: Result) -> dict[str, object]:
    shown = view(result)
    points = [point for section in shown.sections for point in section.points]
    steps = [_step(point) for point in points if point.stands and point.weight != "note"]
    steps.sort(key=lambda step: step["weight"] != "must")
    notes = [point for point in shown.standing() if point.weight == "note" and not point.repeats_verdict]
    decided = [_decision(conflict, result) for conflict in shown.conflicts if conflict.state == "decided"]
    facts = [
        {"question": inline(one.question), "check": inline(raw.check), "options": list(map(_option, one.options))}
        for one, raw in zip(shown.conflicts, result.conflicts, strict=True)
        if one.state == "open"
    ]
    # The answer was written before any decision or dismissal, and might go against one.
    untouched = not result.conflicts and all(point.stands for point in points)
    chosen = [one.options[one.picked - 1] for one in shown.conflicts if one.picked]
    return {
        "title": inline(shown.title),
        "problem": problem,
        "facts": facts,
        "decided": decided,
        "skipped": [inline(conflict.question) for conflict in shown.conflicts if conflict.state == "skipped"],
        "steps": steps,
        "answer": quoted(result.answer) if result.answer and untouched else "",
        "notes": list(map(_step, notes)),
        "has_lead": len(result.seats) > 1 and result.verdict in ("synthesis", "judge"),
        "assigned": any(point.claims[0].assigned for point in notes),
        "critique": quoted(without_ids(result.critique, by_id(result.claims()))) if shown.objected else "",
        # Users' copies of the first plan.md take these.
        "agreed": [*(step for option in chosen for step in _then(option)), *steps],
        "rejected": [
            {"question": inline(conflict.question), "option": option}
            for conflict in shown.conflicts
            for option in _rejected(conflict, result)
        ],
        "findings": "\n".join(cite(point.claims) for point in notes),
    }


def _step(point: Point) -> dict[str, str]:
    return {
        "point": inline(point.text.replace("**", "")),
        "weight": point.weight,
        "seats": inline(", ".join([point.backing, *point.remarks])),
        "place": inline(f"`{point.location.path}:{point.location.line}`") if point.location else "",
        "claims": cite(point.claims),
    }


def _then(option: ShownOption) -> list[dict[str, str]]:
    points = [point for point in option.then if point.stands and point.weight != "note"]
    return [_step(point) | {"option": inline(option.text)} for point in points]


def _option(option: ShownOption) -> dict[str, object]:
    return {"option": inline(option.text), "claims": cite(option.backers), "then": _then(option)}


def _decision(conflict: ShownConflict, result: Result) -> dict[str, object]:
    """An answer of the person's own rejects no option, so what follows from each is passed on with its condition."""
    chosen = [option for option in conflict.options if conflict.picked in (None, option.number)]
    return {
        "question": inline(conflict.question),
        "decision": inline(conflict.decision or ""),
        "own": not conflict.picked,
        "claims": cite(chosen[0].backers) if conflict.picked else "",
        "then": [step for option in chosen for step in _then(option)],
        "rejected": _rejected(conflict, result),
    }


def _rejected(conflict: ShownConflict, result: Result) -> list[str]:
    """The courses of action that were not picked. A fact, an objection and a reviewer's verdict are none."""
    others = [option for option in conflict.options if conflict.picked not in (None, option.number)]
    claims = [claim for option in conflict.options for claim in option.claims]
    verdicts = result.choices and sum(claim.position for claim in claims) > 1
    if conflict.kind == "fact" or verdicts or not all(option.claims for option in conflict.options):
        return []
    return [inline(option.text) for option in others]
