"""The JSON API. The page changes nothing except through it. Handlers that read files are sync, so run in a thread."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, StrictInt

import synapse
from synapse.consensus.result import Result, Verdict
from synapse.debate.events import Event
from synapse.errors import BadInput, SynapseError
from synapse.options import Options
from synapse.serving.background import Background
from synapse.session.folder import Session
from synapse.session.history import Summary
from synapse.web.status import Status, status_of


class Start(BaseModel):
    """Each field but the problem means what the flag of that name does. Paths cannot leave the project."""

    model_config = ConfigDict(extra="forbid")
    problem: str
    recipe: str | None = None
    models: list[str] = []
    lead: str | None = None
    seats: int | None = None
    rounds: int | None = None
    verdict: Verdict | None = None
    domain: str | None = None
    persona: str | None = None
    base: str | None = None
    dir: str | None = None
    general: bool = False
    files: list[str] = []


class Picks(BaseModel):
    """Each conflict's number, to an option's number or to your own answer as a string."""

    model_config = ConfigDict(extra="forbid")
    picks: dict[int, StrictInt | str] = {}


class Decided(msgspec.Struct):
    result: Result
    plan: str | None


class Offered(msgspec.Struct):
    name: str
    description: str


class Refusal(msgspec.Struct):
    error: str


SHAPES: list[Any] = []
"""What the routes return. FastAPI cannot describe msgspec's records, so `describe` does."""
REFERENCE = "#/components/schemas/{name}"


def _gives(shape: Any, status: int = 200, media: str = "application/json") -> dict[str, Any]:
    SHAPES.append(shape)
    schemas, _ = msgspec.json.schema_components([shape, Refusal], ref_template=REFERENCE)
    responses = {
        status: {"content": {media: {"schema": schemas[0]}}},
        "4XX": {"description": "Refused", "content": {"application/json": {"schema": schemas[1]}}},
    }
    return {"status_code": status, "response_class": Response, "responses": responses}


def describe(app: FastAPI) -> None:
    document = app.openapi()
    _, schemas = msgspec.json.schema_components([*SHAPES, Refusal], ref_template=REFERENCE)
    document["components"]["schemas"] |= schemas
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def _background(request: Request) -> Background:
    background: Background = request.app.state.background
    return background


Debates = Annotated[Background, Depends(_background)]


def _session(name: str, debates: Debates) -> Session:
    try:
        return debates.find(name)
    except BadInput as error:
        raise HTTPException(404, str(error)) from None


Named = Annotated[Session, Depends(_session)]
router = APIRouter(prefix="/api", generate_unique_id_function=lambda route: route.name)


@router.get("/recipes", **_gives(list[Offered]))
def recipes(debates: Debates) -> Response:
    """The recipes on offer in this project."""
    return _json([Offered(one.name, one.description) for one in synapse.recipes(debates.options.here)])


@router.get("/sessions", **_gives(list[Summary]))
def sessions(debates: Debates, limit: Annotated[int, Query(ge=1)] = 50) -> Response:
    """This project's sessions, the newest first."""
    return _json(debates.summaries(limit))


@router.post("/sessions", **_gives(Summary, 202))
async def start(body: Start, debates: Debates) -> Response:
    """Start a debate. It goes on after the reply."""
    wishes = Options(**body.model_dump(include=set(Start.model_fields) - {"problem", "dir", "general", "files"}))
    run = await debates.start(body.problem, wishes, body.dir, body.general, body.files)
    return _json(await asyncio.to_thread(lambda: debates.summary(debates.find(run.name).folder)), 202)


@router.get("/sessions/{name}", **_gives(Status))
def status(session: Named, debates: Debates) -> Response:
    """Where the session stands, with each call and its reply."""
    return _json(status_of(session, debates))


@router.get("/sessions/{name}/events", **_gives(Event, media="text/event-stream"))
async def events(session: Named, debates: Debates) -> Response:
    """The events of this server's latest run of the session, from its start. Last comes `end`: a state and an error."""

    async def stream() -> AsyncIterator[bytes]:
        if run := debates.runs.get(session.name):
            async for event in run.follow():
                yield b"data: " + msgspec.json.encode(event) + b"\n\n"
        summary = await debates.idle(session)
        end = {"state": summary.state, "error": debates.error(summary)}
        yield b"event: end\ndata: " + msgspec.json.encode(end) + b"\n\n"

    return StreamingResponse(stream(), media_type="text/event-stream")


@router.post("/sessions/{name}/resume", **_gives(Summary, 202))
async def resume(session: Named, debates: Debates) -> Response:
    """Ask only for what the session still lacks."""
    await debates.resume(session)
    return _json(await asyncio.to_thread(debates.summary, session.folder), 202)


@router.post("/sessions/{name}/stop", **_gives(Summary))
async def stop(session: Named, debates: Debates) -> Response:
    """Stop the seats. Finished replies are kept."""
    if run := debates.runs.get(session.name):
        run.cancel()
        await run.wait()
    summary = await asyncio.to_thread(debates.summary, session.folder)
    if summary.state == "running":
        raise SynapseError(f"{session.name} is being run by another process. Stop it there.")
    return _json(summary)


@router.get("/sessions/{name}/result", **_gives(Result))
def result(session: Named) -> Response:
    """The object that `--json` prints."""
    return _json(synapse.load_result(session))


@router.post("/sessions/{name}/decide", **_gives(Decided))
def decide(body: Picks, session: Named, debates: Debates) -> Response:
    """Tick the picks. Once no conflict is open, the plan is written and returned."""
    decided = synapse.decide(session, body.picks, debates.options)
    return _json(Decided(decided.result, synapse.read_plan(session) if decided.plan else None))


@router.get("/sessions/{name}/report", **_gives(str, media="text/markdown"))
def report(session: Named) -> Response:
    """`consensus.md`."""
    return Response(synapse.report_of(session), media_type="text/markdown")


@router.get("/sessions/{name}/plan", **_gives(str, media="text/markdown"))
def plan(session: Named) -> Response:
    """`plan.md`."""
    if (text := synapse.read_plan(session)) is None:
        raise SynapseError(f"{session.name} has no plan yet. Decide its conflicts first.")
    return Response(text, media_type="text/markdown")
