"""The JSON API. The page changes nothing except through it. Handlers that read files are sync, so run in a thread."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, StrictInt, create_model

import synapse
from synapse.api import Draft, Event, Recheck, Result, Session, Summary
from synapse.config import load_config
from synapse.errors import BadInput, SynapseError
from synapse.files import shown
from synapse.options import REMOTE, Options, declared
from synapse.report.ticks import read_pick
from synapse.runs import Run, Runs, Status
from synapse.web.fields import reworded, working_models


class Body(BaseModel, extra="forbid"):
    def options(self) -> Options:
        given = self.model_dump(include={option.name for option in declared(REMOTE)}, exclude_unset=True)
        given["dir"] = Path(given["dir"]) if given.get("dir") else None
        return Options(**given)


class NewProblem(Body):
    problem: str
    follows: str | None = Field(None, description="The name of the session that this is a follow-up to.")

    def draft(self, runs: Runs) -> Draft:
        options = runs.with_own(self.options())
        if self.follows:
            return synapse.draft_again(runs.find(self.follows), options, self.problem)
        return synapse.draft(self.problem, options)


_OPTIONS: dict[str, Any] = {
    one.name: (str | None if one.scalar is Path else one.type, Field(one.default, description=one.about.help))
    for one in declared(REMOTE)
}
if TYPE_CHECKING:  # A type checker cannot follow a model that is made at run time.
    Start = NewProblem
    Wanted = Body
else:
    Start = create_model("Start", __base__=NewProblem, **_OPTIONS)
    Wanted = create_model("Wanted", __base__=Body, **_OPTIONS)


class Picks(Body):
    """Conflicts go by their numbers, and points by the ID of a claim that they hold."""

    picks: dict[int, StrictInt | str] = Field({}, description="An option's number, or your own answer as a string.")
    typed: dict[int, str] = Field({}, description='As a person typed it: "2" is option 2.')
    skip: list[int] = []
    clear: list[int] = []
    dismiss: dict[str, str] = Field({}, description="The reason, which may be empty.")
    restore: list[str] = []
    seen: dict[int, str | None] = Field({}, description="The decisions as you last saw them. A change is refused.")


class Planned(msgspec.Struct):
    result: Result
    plan: str | None
    kept: str | None
    """Where an earlier plan went, because someone had edited it."""


class Preview(msgspec.Struct):
    setup: list[str]
    estimate: str
    warnings: list[str]
    notes: list[str]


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


def _summary(run: Run, runs: Runs) -> Response:
    return _json(runs.summary(run.session.folder), 202)


async def _runs(request: Request) -> Runs:
    runs: Runs = request.app.state.runs
    return runs


Debates = Annotated[Runs, Depends(_runs)]


def _session(name: str, runs: Debates) -> Session:
    try:
        return runs.find(name)
    except BadInput as error:
        raise HTTPException(404, str(error)) from None


Named = Annotated[Session, Depends(_session)]
router = APIRouter(prefix="/api", generate_unique_id_function=lambda route: route.name)


@router.get("/recipes", **_gives(list[Offered]))
def recipes(runs: Debates) -> Response:
    """The recipes on offer in this project."""
    return _json([Offered(one.name, one.description) for one in synapse.recipes(runs.options.here)])


@router.get("/models", **_gives(list[str]))
def models(runs: Debates) -> Response:
    """The models that work here, as far as that shows without calling one."""
    return _json(asyncio.run(working_models(load_config(runs.options.config))))


@router.post("/estimate", **_gives(Preview))
def estimate(body: Start, runs: Debates) -> Response:
    """What starting this debate would send, to whom and at what cost. No model is called."""
    draft = body.draft(runs)
    found = asyncio.run(synapse.estimate(draft))
    warnings = [*draft.warnings, *draft.notes]
    notes = [reworded(note) for note in found.notes if note not in warnings]
    return _json(Preview(draft.describe(), str(found), list(map(reworded, warnings)), notes))


@router.get("/sessions", **_gives(list[Summary]))
def sessions(runs: Debates, limit: Annotated[int, Query(ge=1)] = 50, words: str = "") -> Response:
    """This project's sessions, the newest first. With `words`, those whose problem or report has them all."""
    return _json(runs.summaries(limit, words))


@router.post("/sessions", **_gives(Summary, 202))
def start(body: Start, runs: Debates) -> Response:
    """Start a debate. It goes on after the reply. Paths cannot leave the project."""
    return _summary(runs.start(body.draft(runs)), runs)


@router.get("/sessions/{name}", **_gives(Status))
def status(session: Named, runs: Debates) -> Response:
    """Where the session stands, with each call and its reply."""
    return _json(runs.status(session, replies=True))


@router.get("/sessions/{name}/events", **_gives(Event, media="text/event-stream"))
async def events(session: Named, runs: Debates) -> Response:
    """The events of this server's latest run of the session, from its start. Last comes `end`: a state and an error."""

    async def stream() -> AsyncIterator[bytes]:
        if run := runs.latest.get(session.name):
            async for event in run.follow():
                yield b"data: " + msgspec.json.encode(event) + b"\n\n"
        summary = await runs.idle(session)
        end = {"state": summary.state, "error": runs.error(summary)}
        yield b"event: end\ndata: " + msgspec.json.encode(end) + b"\n\n"

    return StreamingResponse(stream(), media_type="text/event-stream")


@router.post("/sessions/{name}/resume", **_gives(Summary, 202))
def resume(session: Named, runs: Debates, body: Wanted | None = None) -> Response:
    """Ask only for what the session still lacks. `budget` sets a new limit."""
    return _summary(runs.resume(session, body.options() if body else None), runs)


@router.post("/sessions/{name}/rerun", **_gives(Summary, 202))
def rerun(session: Named, runs: Debates, body: Wanted | None = None) -> Response:
    """A new session on the same problem, such as with other models. Replies that still fit are reused."""
    draft = synapse.draft_again(session, runs.with_own(body.options() if body else Options()))
    return _summary(runs.start(draft, reuse=session), runs)


@router.post("/sessions/{name}/recheck", **_gives(Summary, 202))
def recheck(session: Named, runs: Debates, body: Wanted | None = None) -> Response:
    """Put the decisions and the `must` and `should` points to today's code. It goes on after the reply."""
    return _summary(runs.recheck(session, body.options() if body else None), runs)


@router.get("/sessions/{name}/recheck", **_gives(Recheck | None))
def last_recheck(session: Named) -> Response:
    """What the last recheck found, or null."""
    return _json(synapse.last_recheck(session))


@router.post("/sessions/{name}/go-on", **_gives(Summary, 202))
def go_on(session: Named, runs: Debates) -> Response:
    """Go on without the seats that are still thinking."""
    if not (run := runs.latest.get(session.name)) or not run.can_go_on:
        raise SynapseError("there is no seat to go on without: too few have answered, or all have.")
    run.go_on()
    return _summary(run, runs)


@router.post("/sessions/{name}/stop", **_gives(Summary))
async def stop(session: Named, runs: Debates) -> Response:
    """Stop the seats. Finished replies are kept."""
    if run := runs.latest.get(session.name):
        run.stop()
        await run.wait()
    summary = await asyncio.to_thread(runs.summary, session.folder)
    if summary.state == "running":
        raise SynapseError(f"{session.name} is being run by another process. Stop it there.")
    return _json(summary)


@router.get("/sessions/{name}/result", **_gives(Result))
def result(session: Named) -> Response:
    """The object that `--json` prints."""
    return _json(synapse.load_result(session))


@router.post("/sessions/{name}/decide", **_gives(Planned))
def decide(body: Picks, session: Named, runs: Debates) -> Response:
    """Record the decisions. Once no choice is open, the plan is written and returned."""
    picks = body.picks | {number: read_pick(text) for number, text in body.typed.items()}
    decided = synapse.decide(session, picks, runs.options, **body.model_dump(exclude={"picks", "typed"}))
    kept = str(shown(decided.kept)) if decided.kept else None
    return _json(Planned(decided.result, synapse.read_plan(session), kept))


@router.get("/sessions/{name}/report", **_gives(str, media="text/markdown"))
def report(session: Named) -> Response:
    """`consensus.md`."""
    return Response(synapse.report_of(session), media_type="text/markdown")


@router.get("/sessions/{name}/plan", **_gives(str, media="text/markdown"))
def plan(session: Named) -> Response:
    """`plan.md`."""
    if (text := synapse.read_plan(session)) is None:
        raise SynapseError(f"{session.name} has no plan for its present ticks. Decide its conflicts first.")
    return Response(text, media_type="text/markdown")
