"""The two pages: the project's sessions, and one session. The script in static/ only asks for them again."""

from datetime import datetime
from typing import Annotated
from urllib.parse import quote, urlencode

import jinja2
from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

import synapse
from synapse.config import load_config
from synapse.consensus.count import best_seats
from synapse.consensus.markdown import printable
from synapse.consensus.opinion import spoken
from synapse.errors import SynapseError
from synapse.options import DEFAULT_RECIPE
from synapse.report.markdown import dollars, plural, spent, tally
from synapse.schema import listed
from synapse.session.folder import REPORT
from synapse.web.api import Debates, Named
from synapse.web.grid import grid
from synapse.web.prose import phrase, prose

router = APIRouter(include_in_schema=False)


def _when(created: str) -> str:
    try:
        return f"{datetime.fromisoformat(created).astimezone():%d %b %Y, %H:%M}".removeprefix("0")
    except (ValueError, OverflowError):
        return created


def _stage(step: str) -> str:
    kind, *rest = step.split("/")
    return f"Round {rest[0]}" if len(rest) > 1 else kind.capitalize()


_JINJA = jinja2.Environment(
    loader=jinja2.PackageLoader("synapse.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_JINJA.filters.update(
    {one.__name__: one for one in (best_seats, dollars, phrase, plural, prose, spent, spoken, tally)},
    when=_when,
    stage=_stage,
)


def render(request: Request, page: str, code: int = 200, **variables: object) -> HTMLResponse:
    def link(*parts: str, **query: object) -> str:
        path = "/".join(quote(part, safe="", errors="replace") for part in parts)
        return f"/{path}?{urlencode({**query, 'token': request.app.state.token})}"

    project = request.app.state.runs.options.here.name
    html = _JINJA.get_template(f"{page}.html").render(variables, link=link, project=project)
    return HTMLResponse(html, code)


@router.get("/")
def home(request: Request, debates: Debates, limit: Annotated[int, Query(ge=1)] = 50) -> HTMLResponse:
    config, sessions = load_config(debates.options.config), debates.summaries(limit + 1)
    return render(
        request,
        "home",
        sessions=sessions[:limit],
        more=limit * 4 if len(sessions) > limit else None,
        recipes=synapse.recipes(debates.options.here),
        usual_recipe=(config.recipe or DEFAULT_RECIPE).lower(),
        usual_models=", ".join(listed(config.models)) or "auto",
    )


@router.get("/sessions/{name}")
def one(request: Request, session: Named, debates: Debates) -> HTMLResponse:
    status, result, plan = debates.status(session, replies=True), None, None
    if status.state not in ("running", "damaged") and session.has(REPORT):
        try:
            result = synapse.load_result(session)
            plan = None if result.open_conflicts else synapse.read_plan(session)
        except SynapseError as error:  # the replies can still be shown
            status.error = str(error)
    run = debates.latest.get(session.name)
    bands = grid(result) if result else []
    return render(request, "session", status=status, result=result, plan=plan, bands=bands, ours=run and run.active)
