"""Puts the tools on stdio, with their descriptions and the refusals that all of them share."""

import asyncio
import os
import signal
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations

import synapse
from synapse.errors import SynapseError, suggest
from synapse.mcp.replies import WORDS
from synapse.mcp.tools import AgentTools
from synapse.runs import Runs

AT_ONCE = 4


class ToolServer(MCPServer[Any]):
    def __init__(self, runs: Runs) -> None:
        self.tools = {name: _described(name, AgentTools(runs)) for name in WORDS["tools"]}
        tools, about = list(self.tools.values()), WORDS["instructions"]
        super().__init__("synapse", version=synapse.__version__, instructions=about, tools=tools, log_level="WARNING")

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """A blank argument counts as left out, except a blank problem, which asks about the attachments alone."""
        if "SYNAPSE_SEAT" in os.environ:  # A seat could start debates without end, or read what the others said.
            raise ToolError(WORDS["in_a_seat"])
        known = self.tools[name].parameters["properties"] if name in self.tools else arguments
        for unknown in arguments.keys() - known:  # The SDK would drop it in silence.
            raise ToolError(f'{name} has no argument "{unknown}". {suggest(unknown, known)}')
        given = {key: value for key, value in arguments.items() if value not in ("", None) or key == "problem"}
        try:
            return await super().call_tool(name, given, context)
        except ToolError as error:
            if isinstance(error.__cause__, SynapseError | OSError):  # The SDK hides the text of any error but its own.
                raise ToolError(str(error.__cause__)) from None
            raise


def _described(name: str, tools: AgentTools) -> Tool:
    description = WORDS["tools"][name]
    if name == "debate":  # A project's own recipes work too, but its text must not pose as the tool's.
        offered = [one for one in synapse.recipes() if one.recipe and one.origin != "project"]
        description += "".join(f"\n- {one.name}: {one.description}" for one in offered)
    hints = ToolAnnotations(destructive_hint=False, open_world_hint=name not in ("decide", "sessions"))
    tool = Tool.from_function(getattr(tools, name), description=description, annotations=hints)
    for argument, schema in tool.parameters["properties"].items():
        schema["description"] = WORDS["arguments"].get(argument) or schema["description"]
    return tool


def serve(config: Path | None) -> None:
    """Serve until the client closes stdin. Meanwhile the SDK keeps the real stdin and stdout from all other code."""
    # A thread waits on stdin, so Ctrl-C could not unwind. Replies are on disk, and the watchdog ends the seats.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]  # Gemini CLI and Copilot pass on an unset variable as an empty one.
    runs = Runs(synapse.Options(config=config, confined=True, wait=False), AT_ONCE)
    try:
        ToolServer(runs).run()
    finally:
        asyncio.run(runs.close())
