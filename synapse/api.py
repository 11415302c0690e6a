"""The Python API, on which every front end is built. Import its names from `synapse`."""

import asyncio
import threading
from pathlib import Path

from synapse.briefs.library import recipes
from synapse.consensus.opinion import spoken
from synapse.consensus.result import Claim, Location, Result
from synapse.debate.events import Event, Listener, ignore
from synapse.debate.rehearsal import Estimate
from synapse.debate.running import advance
from synapse.debate.stored import check, load_result, report_of
from synapse.deciding.compare import against, first_to_final
from synapse.deciding.decide import Changed, Decided, decide
from synapse.deciding.plan import read_plan
from synapse.deciding.recheck import Recheck, last_recheck, recheck
from synapse.errors import BadInput, SynapseError, Waiting
from synapse.options import Options
from synapse.prepare.classify import start_picked
from synapse.prepare.draft import Draft, draft, draft_again
from synapse.prepare.estimate import estimate
from synapse.prepare.seats import check_models, seat_names
from synapse.report.gate import failing
from synapse.report.view import tally, view
from synapse.session.folder import Session
from synapse.session.history import State, Summary, find_session, list_sessions
from synapse.session.problem import PROBLEM_LIMIT, as_source
from synapse.session.status import CallStatus, stage_title

__all__ = [
    "PROBLEM_LIMIT", "BadInput", "CallStatus", "Changed", "Claim", "Decided", "Draft", "Estimate", "Event", "Listener",
    "Location", "Options", "Recheck", "Result", "Session", "State", "Summary", "SynapseError", "Waiting", "advance",
    "against", "as_source", "check", "check_models", "decide", "draft", "draft_again", "estimate", "failing",
    "find_session", "first_to_final", "last_recheck", "list_sessions", "load_result", "read_plan", "recheck", "recipes",
    "report_of", "resume", "run", "seat_names", "spoken", "stage_title", "start_picked", "tally", "view",
]  # fmt: skip


def run(
    problem: str | Path,
    options: Options | None = None,
    listener: Listener = ignore,
    go_on: threading.Event | None = None,
) -> Result:
    """Run a session to its report. A Path is a problem file; a str is the problem itself."""
    return resume(draft(problem, options or Options()).start(), options, listener, go_on)


def resume(
    session: Session, options: Options | None = None, listener: Listener = ignore, go_on: threading.Event | None = None
) -> Result:
    """`advance`, for code that has no event loop."""
    return asyncio.run(advance(session, options, listener, go_on=go_on))
