"""The two pages: the project's sessions, and one session. The script in static/ only asks for them again."""

from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

import synapse
from synapse.config import load_config
from synapse.errors import SynapseError
from synapse.options import DEFAULT_RECIPE
from synapse.web.api import Debates, Named
from synapse.web.drawing import JINJA, report_variables
from synapse.web.export import standalone
from synapse.web.fields import FIELDS, reworded

router = APIRouter(include_in_schema=False)


def render(request: Request, page: str, variables: dict[str, object], code: int = 200) -> HTMLResponse:
    def link(*parts: str, **query: object) -> str:
        path = "/".join(quote(part, safe="", errors="replace") for part in parts)
        return f"/{path}?{urlencode({**query, 'token': request.app.state.token}, errors='replace')}"

    project = request.app.state.runs.options.here.name
    shared = {"link": link, "project": project, "live": True, "fields": FIELDS, "reworded": reworded}
    return HTMLResponse(JINJA.get_template(f"{page}.html").render(variables | shared), code)


@router.get("/")
def home(
    request: Request,
    runs: Debates,
    limit: Annotated[int, Query(ge=1)] = 50,
    words: str = "",
    undecided: bool = False,
    follows: str = "",
) -> HTMLResponse:
    config, sessions = load_config(runs.options.config), runs.summaries(None if undecided else limit + 1, words)
    sessions = [one for one in sessions if one.state == "undecided" or not undecided]
    variables: dict[str, object] = {
        "sessions": sessions[:limit],
        "more": limit * 4 if len(sessions) > limit else None,
        "words": words,
        "undecided": undecided,
        "parent": runs.summary(runs.find(follows).folder) if follows else None,
        "recipes": synapse.recipes(runs.options.here),
        "usual_recipe": (config.recipe or DEFAULT_RECIPE).lower(),
        "config": config,
    }
    return render(request, "home", variables)


@router.get("/sessions/{name}")
def one(request: Request, session: Named, runs: Debates) -> HTMLResponse:
    run, status = runs.latest.get(session.name), runs.status(session, replies=True)
    variables: dict[str, object] = {"status": status, "view": None}
    # A finished session that runs again is being rechecked, and its report stays in view.
    if status.state != "running" or session.by_agent or session.record.state == "finished":
        try:
            variables = report_variables(session, status)
        except SynapseError as error:  # The replies can still be shown.
            if status.state in ("undecided", "done"):
                status.error = str(error)
    doing = list(run.doing.values()) if run else []
    return render(request, "session", variables | {"ours": bool(run and run.active), "doing": doing})


@router.get("/sessions/{name}/export")
def export(session: Named) -> HTMLResponse:
    return HTMLResponse(standalone(session), headers={"Content-Disposition": "attachment"})
