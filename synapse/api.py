"""The Python API, on which every front end is built. Import its names from `synapse`."""

import asyncio
from pathlib import Path

from synapse.briefs.library import recipes
from synapse.consensus.result import Result
from synapse.debate.events import Event, Listener, ignore
from synapse.debate.running import advance
from synapse.deciding.compare import against, first_to_final
from synapse.deciding.decide import Decided, decide, read_plan
from synapse.deciding.stored import check, load_result, report_of
from synapse.errors import BadInput, SynapseError, Waiting
from synapse.options import Options
from synapse.prepare.draft import Draft, draft, draft_again
from synapse.prepare.estimate import Estimate, estimate
from synapse.report.gate import failing
from synapse.report.markdown import tally
from synapse.session.folder import Session
from synapse.session.history import Summary, find_session, list_sessions

__all__ = [
    "BadInput", "Decided", "Draft", "Estimate", "Event", "Options", "Result", "Session", "Summary", "SynapseError",
    "Waiting", "advance", "against", "check", "decide", "draft", "draft_again", "estimate", "failing", "find_session",
    "first_to_final", "list_sessions", "load_result", "read_plan", "recipes", "report_of", "resume", "run", "tally",
]  # fmt: skip


def run(problem: str | Path, options: Options | None = None, listener: Listener = ignore) -> Result:
    """Run a session to its report. A Path is a problem file; a str is the problem itself."""
    return resume(draft(problem, options or Options()).start(), options, listener)


def resume(session: Session, options: Options | None = None, listener: Listener = ignore) -> Result:
    """`advance`, for code that has no event loop."""
    return asyncio.run(advance(session, options, listener))
