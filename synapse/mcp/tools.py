"""The tools. Their arguments are described in prompts/mcp.yaml, or else where the options are declared."""

import asyncio
import os
from contextlib import suppress
from inspect import Parameter, Signature, signature
from time import monotonic
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent
from pydantic import Field, StrictInt

import synapse
from synapse.config import config_path, load_config
from synapse.mcp.replies import WORDS, Standing, reply, standing
from synapse.options import REMOTE, declared
from synapse.report.ticks import read_pick
from synapse.runs import Runs
from synapse.text import one_line

WAIT = 45  # Many clients give up on a call after 60 seconds.
Wait = Annotated[float, Field(ge=0, le=3600)]
Request = Context[Any, Any]
ToolReply = Annotated[CallToolResult, Standing]


class AgentTools:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs

    async def debate(self, request: Request, problem: str, wait: Wait = WAIT, **options: Any) -> ToolReply:
        draft = await asyncio.to_thread(synapse.draft, problem, self._allowed(request, needs_panel=True, **options))
        return await self._follow(request, self.runs.start(draft).session, wait)

    async def validate(
        self, request: Request, statement: str, model: str = "", wait: Wait = WAIT, **options: Any
    ) -> ToolReply:
        return await self.debate(request, statement, wait, recipe="validate", models=model or (), **options)

    async def result(
        self,
        request: Request,
        session: str | None = None,
        detail: Literal["page", "evidence", "json"] = "page",
        resume: bool = False,
        go_on: bool = False,
        budget: float | None = None,
        wait: Wait = WAIT,
    ) -> ToolReply:
        found = await asyncio.to_thread(self.runs.find, session)
        if (run := self.runs.latest.get(found.name)) and run.stopping:
            await run.wait()
        if resume:
            self.runs.resume(found, self._allowed(request, needs_panel=False, budget=budget))
        if run and go_on:
            run.go_on()
        return await self._follow(request, found, wait, detail)

    def decide(
        self,
        session: str,
        picks: dict[int, StrictInt | str] | None = None,
        skip: tuple[int, ...] = (),
        clear: tuple[int, ...] = (),
        dismiss: dict[str, str] | None = None,
        restore: tuple[str, ...] = (),
    ) -> ToolReply:
        found, meant = self.runs.find(session), {number: read_pick(str(pick)) for number, pick in (picks or {}).items()}
        synapse.decide(found, meant, self.runs.options, skip=skip, clear=clear, dismiss=dismiss, restore=restore)
        return reply(standing(self.runs, found.name, "plan"), "plan")

    async def recheck(self, request: Request, session: str, wait: Wait = WAIT, **options: Any) -> ToolReply:
        found = await asyncio.to_thread(self.runs.find, session)
        self.runs.recheck(found, self._allowed(request, needs_panel=found.by_agent, **options))
        return await self._follow(request, found, wait, "recheck")

    def sessions(self, words: str = "", limit: Annotated[int, Field(ge=1, le=200)] = 20) -> CallToolResult:
        lines = [f"- {one.name} ({one.state}): {one.title}. {one.tally}" for one in self.runs.summaries(limit, words)]
        return CallToolResult(content=[TextContent(text="\n".join(map(one_line, lines)) or WORDS["no_sessions"])])

    def _allowed(self, request: Request, needs_panel: bool, **options: Any) -> synapse.Options:
        asked, client = self.runs.with_own(synapse.Options(**options)), request.session.client_params
        if (most := load_config(asked.config).budget) is not None and (asked.budget or 0) > most:
            raise synapse.BadInput(WORDS["over_budget"].format(most=most))
        # Codex hides XDG_CONFIG_HOME unless `init --mcp` wrote its entry. The briefs would then go to other models.
        hidden = client and client.client_info.name.startswith("codex") and "SYNAPSE_REGISTERED" not in os.environ
        if hidden and needs_panel and set(asked.models) <= {"auto"} and not config_path(asked.config).exists():
            raise synapse.BadInput(WORDS["hidden_config"])
        return asked

    async def _follow(self, request: Request, session: synapse.Session, wait: float, show: str = "page") -> ToolReply:
        """Send progress each second, until the run ends or `wait` is over. If the client cancels, the seats stop."""
        run, deadline, step, progress = self.runs.latest.get(session.name), monotonic() + wait, 1, session.name
        try:
            while True:
                await request.report_progress(step, message=progress)
                with suppress(TimeoutError):
                    await asyncio.wait_for(run.wait() if run and run.active else self.runs.idle(session), min(1, wait))
                said = await asyncio.to_thread(standing, self.runs, session.name, show)
                if said.state != "running" or monotonic() >= deadline:
                    return reply(said, show)
                step, progress = step + 1, one_line(f"{session.name}: {said.report}")
        except asyncio.CancelledError:
            if run:
                run.stop()
            raise


def _spell_out(tool: Any, *names: str) -> None:
    """Name the options that a tool's `**options` stands for, since the SDK makes its schema from its signature."""
    *own, rest = signature(tool).parameters.values()
    for option in (one for one in declared(REMOTE) if one.name in names):
        described = Annotated[option.type, Field(description=option.about.help)]  # type: ignore[name-defined]
        own.append(Parameter(option.name, rest.KEYWORD_ONLY, default=option.default, annotation=described))
    tool.__signature__ = Signature(own, return_annotation=ToolReply)


_spell_out(AgentTools.debate, *(one.name for one in declared(REMOTE)))
_spell_out(AgentTools.validate, "files", "dir", "effort", "budget")
_spell_out(AgentTools.recheck, "models", "effort", "budget")
