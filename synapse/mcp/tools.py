"""The four tools, and the one form of reply that they share."""

import asyncio
import itertools
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import yaml
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent
from pydantic import Field, StrictInt

import synapse
from synapse.consensus.markdown import one_line
from synapse.consensus.result import Result
from synapse.files import SHIPPED, read_text
from synapse.options import Options
from synapse.serving.background import Background, Run
from synapse.session.folder import REPORT
from synapse.session.history import State

WORDS = yaml.safe_load(read_text(SHIPPED / "prompts" / "mcp.yaml"))
WAIT = 45
"""Seconds. Many clients give up on a call after 60."""
HEARTBEAT = 10
Wait = Annotated[float, Field(ge=0, le=3600)]
Call = Context[Any, Any]


class Reply(msgspec.Struct):
    session: str
    state: State
    next: str
    error: str | None
    result: Result | None
    plan: str | None


class Tools:
    def __init__(self, background: Background) -> None:
        self.background = background

    async def debate(
        self,
        call: Call,
        problem: str,
        recipe: str | None = None,
        models: list[str] | None = None,
        lead: str | None = None,
        rounds: int | None = None,
        files: list[str] | None = None,
        dir: str | None = None,
        general: bool = False,
        base: str | None = None,
        wait: Wait = WAIT,
    ) -> CallToolResult:
        deadline = _after(wait)
        wishes = Options(
            recipe=recipe or None, models=models or (), lead=lead or None, rounds=rounds, base=base or None
        )
        run = await self.background.start(problem, wishes, dir, general, files or ())
        await _watch(run, call, deadline, 0)
        return await asyncio.to_thread(self._reply, run.name)

    async def validate(
        self,
        call: Call,
        statement: str,
        model: str | None = None,
        files: list[str] | None = None,
        dir: str | None = None,
        wait: Wait = WAIT,
    ) -> CallToolResult:
        models = [model] if model else None
        return await self.debate(call, statement, "validate", models, files=files, dir=dir, wait=wait)

    async def result(
        self, call: Call, session: str | None = None, resume: bool = False, wait: Wait = WAIT
    ) -> CallToolResult:
        deadline = _after(wait)
        found = await asyncio.to_thread(self.background.find, session or None)
        run = await self.background.resume(found) if resume else self.background.runs.get(found.name)
        if run and run.active:
            await _watch(run, call, deadline, len(run.events))
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self.background.idle(found)
        return await asyncio.to_thread(self._reply, found.name)

    def decide(self, session: str, picks: dict[int, StrictInt | str] | None = None) -> CallToolResult:
        # Models often quote a number. As on the command line, it still means that option.
        meant = {n: int(pick) if str(pick).strip().isdecimal() else pick for n, pick in (picks or {}).items()}
        found = self.background.find(session)
        decided = synapse.decide(found, meant, self.background.options)
        return self._reply(session, synapse.read_plan(found) if decided.plan else None)

    def _reply(self, name: str, plan: str | None = None) -> CallToolResult:
        session = self.background.find(name)
        summary = self.background.summary(session.folder)
        reported = summary.state not in ("running", "damaged") and session.has(REPORT)
        result = synapse.load_result(session) if reported else None
        error = self.background.error(summary) or (result.error if result else None)
        reply = Reply(name, summary.state, WORDS["next"]["planned" if plan else summary.state], error, result, plan)
        document = plan or (synapse.report_of(session) if reported else None)
        parts = [f"session: {name}\nstate: {reply.state}", error, reply.next, document]
        return CallToolResult(
            content=[TextContent(type="text", text="\n\n".join(filter(None, parts)))],
            structured_content=msgspec.to_builtins(reply),
            is_error=bool(error) and reply.state != "waiting",
        )


def _after(seconds: float) -> float:
    return asyncio.get_running_loop().time() + seconds


async def _watch(run: Run, call: Call, deadline: float, seen: int) -> None:
    """Send progress until the run ends or the deadline comes. If the client cancels the call, the seats stop."""
    steps = itertools.count(1)

    async def tell(*parts: str) -> None:
        await call.report_progress(next(steps), message=one_line(": ".join(filter(None, (run.name, *parts)))))

    try:
        await tell()
        while run.active and _after(0) < deadline:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(deadline, _after(HEARTBEAT))):
                    async for event in run.follow(seen):
                        seen += 1
                        await tell(event.seat, event.stage, event.kind, event.text)
            await tell()
    except asyncio.CancelledError:
        run.cancel()
        raise
