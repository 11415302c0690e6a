"""The templates, and what they need to draw a session. The served page and the exported one share both."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime

import jinja2

import synapse
from synapse.api import Claim, Location, Session
from synapse.report.wording import dollars, plural, spent
from synapse.runs import Status
from synapse.text import printable
from synapse.web.grid import has_grid, stances
from synapse.web.prose import anchor, cited, phrase, prose


def when(created: str) -> str:
    with suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(created).astimezone():%d %b %Y, %H:%M}".removeprefix("0")
    return created


JINJA = jinja2.Environment(
    loader=jinja2.PackageLoader("synapse.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_FILTERS = (anchor, cited, dollars, has_grid, phrase, plural, prose, spent, synapse.spoken, stances, when)
JINJA.filters.update({one.__name__: one for one in _FILTERS})
JINJA.globals["stage_title"] = synapse.stage_title


def report_variables(session: Session, status: Status) -> dict[str, object]:
    """Raises if the session has no report that can be read."""
    result = synapse.load_result(session)
    citing: dict[Location, list[Claim]] = defaultdict(list)
    for claim in result.claims():
        for location in claim.locations:
            citing[location].append(claim)
    return {
        "status": status,
        "result": result,
        "view": synapse.view(result, synapse.report_of(session)),
        "places": [(location, session.excerpt(location), claims) for location, claims in citing.items()],
        "plan": synapse.read_plan(session),
        "recheck": synapse.last_recheck(session),
    }
