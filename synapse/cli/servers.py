"""Commands that serve Synapse to a browser or an agent."""

from typing import Annotated

import typer

from synapse.cli.flags import ConfigPath
from synapse.extras import require

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: any free port.")] = None,
    config: ConfigPath = None,
) -> None:
    """Serve the web UI and its JSON API on loopback."""
    require("web")
    from synapse.web import serve

    serve(port, config)


@app.command()
def mcp(config: ConfigPath = None) -> None:
    """Serve debates to an agent over MCP, on stdio."""
    require("mcp")
    from synapse.mcp import serve

    serve(config)
