"""A finished result: written down, read back with the person's decisions, and checked."""

from synapse.consensus.result import Result
from synapse.debate.replay import recount
from synapse.errors import SynapseError
from synapse.report.audit import audit
from synapse.report.markdown import page_of, render
from synapse.report.ticks import apply_ticks
from synapse.report.view import tally
from synapse.session.folder import REPORT, RESULT, Session


def publish(session: Session, result: Result) -> str | None:
    """Write the report. An earlier one that a person may have edited is kept, and its new name is returned."""
    kept, report = None, render(result)
    if session.has(REPORT):
        ours = [report, *([render(session.load(RESULT, Result))] if session.has(RESULT) else [])]
        if (earlier := session.read(REPORT)) not in ours:
            # A report of version 0.1.0 has no Evidence. It cannot be drawn again to see whether it was edited.
            kept = session.set_aside(REPORT, "earlier" if page_of(earlier) == earlier else "edited")
    session.store(RESULT, result)
    session.write(REPORT, report)
    record = session.record
    record.state, record.tally, record.conflicts = (
        "unfinished" if result.error else "finished",
        tally(result),
        len(result.conflicts),
    )
    session.save()
    return kept


def restore(session: Session) -> None:
    """Write again a report that was deleted."""
    session.write(REPORT, render(_stored(session)))


def _stored(session: Session) -> Result:
    return session.load(RESULT, Result) if not session.by_agent and session.has(RESULT) else recount(session)[0]


def report_of(session: Session) -> str:
    if not session.has(REPORT):
        how = f"Unless it is still running, continue with: synapse resume {session.handle}"
        how = "Its agent has not written one." if session.by_agent else how
        raise SynapseError(f"{session.name} has no {REPORT} yet. {how}")
    return session.read(REPORT)


def load_result(session: Session, strict: bool = False) -> Result:
    """The result, with the decisions ticked now. Unless `strict`, an ambiguous tick leaves its conflict open."""
    report = report_of(session)
    result = _stored(session)
    result.session = str(session.folder)
    apply_ticks(result, report, strict)
    return result


def check(session: Session) -> list[str]:
    """Each way in which the session's report departs from its opinions."""
    report = report_of(session)
    result, ledger = recount(session)
    loaded = load_result(session)
    # A count knows nothing of what was refuted or dismissed since, and such points may leave the page.
    later = {claim.id: claim for claim in loaded.claims()}
    for claim in (claim for claim in result.claims() if claim.id in later):
        claim.verification, claim.dismissed = later[claim.id].verification, later[claim.id].dismissed
    result.carried = loaded.carried
    stored = tally(loaded)
    stale = [f"{RESULT} says {stored}, and the count is: {tally(result)}."] if stored != tally(result) else []
    return [*([result.error] if result.error else []), *stale, *audit(report, ledger, result)]
