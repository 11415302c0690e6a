"""Commands that serve Synapse to a browser or an agent."""

import importlib.util
from typing import Annotated

import typer

from synapse.cli.flags import ConfigPath
from synapse.errors import BadInput, install_line

app = typer.Typer()


def require(extra: str, *modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        raise BadInput(f"this command needs more than the base install. {install_line(extra)}")


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: any free port.")] = None,
    config: ConfigPath = None,
) -> None:
    """Serve the web UI and its JSON API on loopback."""
    require("web", "fastapi", "uvicorn")
    from synapse.web import serve

    serve(port, config)


@app.command()
def mcp(config: ConfigPath = None) -> None:
    """Serve debates to an agent over MCP, on stdio."""
    require("mcp", "mcp")
    from synapse.mcp import serve

    serve(config)
