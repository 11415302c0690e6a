"""What a tool says of a session. A client may give its model only the text or only the structure, so each is enough."""

import re
from typing import Any

import msgspec
import yaml
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel

import synapse
from synapse.files import SHIPPED, read_text
from synapse.report.markdown import page_of, point_line
from synapse.runs import Runs

WORDS = yaml.safe_load(read_text(SHIPPED / "prompts" / "mcp.yaml"))


class Standing(BaseModel):
    session: str
    state: synapse.State
    next: str
    error: str | None
    notes: list[str]
    report: str | None = None
    plan: str | None = None
    result: dict[str, Any] | None = None


def standing(runs: Runs, name: str, show: str) -> Standing:
    """`show` is page, evidence, json, plan or recheck. Without a plan or a recheck, the page takes its place."""
    status = runs.status(session := runs.find(name))
    step = WORDS["next"]["quorum" if status.can_go_on else status.state]
    said = Standing(session=name, state=status.state, next=step, error=status.error, notes=status.notes)
    if status.state == "running":
        said.report = "; ".join(f"{one.seat}, {one.stage}: {one.note or one.label}" for one in status.calls)
    elif show == "plan" and (plan := synapse.read_plan(session)):
        said.plan, said.next, said.error = plan, WORDS["next"]["planned"], None
    elif status.state != "damaged" and session.has("consensus.md"):
        result, report = synapse.load_result(session), synapse.report_of(session)
        said.error = said.error or result.error
        said.result = msgspec.to_builtins(result) if show == "json" else None
        said.report = report if show == "evidence" else _with_ids(page_of(report), result)
        if not said.error and (recheck := synapse.last_recheck(session)):
            said.report = ("" if show == "recheck" else f"{said.report}\n") + recheck.markdown(result.title)
            said.next = WORDS["next"]["rechecked"] if status.state == "done" else said.next
    return said


def reply(said: Standing, show: str) -> CallToolResult:
    data = msgspec.json.encode(said.result).decode() if said.result else None
    parts = [f"session: {said.session}\nstate: {said.state}", said.error, *said.notes, said.next, said.report]
    text = TextContent(text="\n\n".join(filter(None, [*parts, said.plan, data])))
    failed = bool(said.error) and (show == "recheck" or said.state in ("unfinished", "damaged"))
    return CallToolResult(content=[text], structured_content=said.model_dump(), is_error=failed)


def _with_ids(page: str, result: synapse.Result) -> str:
    """The page with a claim's ID before each point, by which the agent can dismiss or restore it."""
    for point in synapse.view(result).points():
        if point.on_page or point.dismissed is not None:
            line = re.escape(point_line(point).removeprefix("- "))
            page = re.sub(rf"(?m)^- (?=(~~)?{line})", f"- {point.claims[0].id}: ", page, count=1)
    return page
