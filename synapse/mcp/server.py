"""Puts the tools on stdio, with their descriptions and the refusals that all of them share."""

import asyncio
import os
import signal
from pathlib import Path
from typing import Any

import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations

import synapse
from synapse.errors import SynapseError, suggest
from synapse.mcp.tools import WORDS, Call, Reply, Tools
from synapse.serving.background import Background

AT_ONCE = 4


class Server(MCPServer[Any]):
    def __init__(self, background: Background) -> None:
        self.tools = {name: _described(name, Tools(background)) for name in WORDS["tools"]}
        super().__init__(
            "synapse",
            version=synapse.__version__,
            instructions=WORDS["instructions"],
            tools=list(self.tools.values()),
            log_level="WARNING",
        )

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        if "SYNAPSE_SEAT" in os.environ:  # it could start debates without end, or read what the other seats said
            raise ToolError(WORDS["in_a_seat"])
        known = self.tools[name].parameters["properties"] if name in self.tools else arguments
        for unknown in arguments.keys() - known:  # the SDK would drop it in silence
            raise ToolError(f'{name} has no argument "{unknown}". {suggest(unknown, known)}')
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if isinstance(error.__cause__, SynapseError | OSError):  # the SDK hides the text of any error but its own
                raise ToolError(str(error.__cause__)) from None
            raise


def _described(name: str, tools: Tools) -> Tool:
    description = WORDS["tools"][name]
    if name == "debate":  # a project's own recipes work too, but its text must not pose as the tool's
        offered = [one for one in synapse.recipes() if one.recipe]
        description += "".join(f"\n- {one.name}: {one.description}" for one in offered if one.origin != "project")
    hints = ToolAnnotations(destructive_hint=False, open_world_hint=name != "decide")
    tool = Tool.from_function(getattr(tools, name), description=description, annotations=hints)
    for argument, schema in tool.parameters["properties"].items():
        schema["description"] = WORDS["arguments"][argument]
    _, parts = msgspec.json.schema_components([Reply])
    tool.fn_metadata.output_schema = {**parts.pop("Reply"), "$defs": parts}
    return tool


def serve(config: Path | None) -> None:
    """Serve until the client closes stdin. Meanwhile the SDK keeps the real stdin and stdout from all other code."""
    # A thread waits on stdin, so Ctrl-C could not unwind. Replies are on disk, and the watchdog ends the seats.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    background = Background(config, AT_ONCE, wait=False)

    async def run() -> None:
        try:
            await Server(background).run_stdio_async()
        finally:
            await background.close()

    asyncio.run(run())
