"""The web UI and its JSON API. `export` works in the base install, so only `serve` imports FastAPI."""

from pathlib import Path


def serve(port: int | None, config: Path | None) -> None:
    from synapse.web import server

    server.serve(port, config)
