"""Puts the pages and the API together, behind the guard, on loopback."""

import os
import secrets
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

import synapse
from synapse.config import load_config
from synapse.errors import BadInput, SynapseError
from synapse.files import MB
from synapse.options import Options
from synapse.runs import Busy, Runs
from synapse.web import api, pages
from synapse.web.fields import reworded
from synapse.web.guard import Guard

AT_ONCE = 20
BODY_LIMIT = synapse.PROBLEM_LIMIT + MB
"""Room for the largest problem, with JSON's escapes."""


def application(runs: Runs, token: str) -> FastAPI:
    app = FastAPI(
        title="Synapse",
        version=synapse.__version__,
        docs_url=None,  # both of these pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=BODY_LIMIT,
    )
    app.state.runs, app.state.token = runs, token
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (SynapseError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    api.describe(app)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 422, "\n".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors())
    else:
        statuses = ((Busy, 429), (BadInput, 400), (SynapseError, 409), (OSError, 500))
        status, text = next(status for kind, status in statuses if isinstance(error, kind)), str(error)
    if request.url.path.startswith("/api/"):
        text = reworded(text) if "origin" in request.headers else text  # Only a browser sends an Origin.
        return JSONResponse({"error": text.encode(errors="replace").decode()}, status)
    return pages.render(request, "error", {"error": text}, status)


class _Server(uvicorn.Server):
    runs: Runs

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The debates stop first: that ends their event streams, for which uvicorn would wait."""
        await self.runs.close()
        await super().shutdown(sockets)


def serve(port: int | None, config: Path | None) -> None:
    load_config(config)  # a broken one is refused now, and not at the first debate
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BadInput(f"cannot listen on port {port}: {cause}. Name another, or leave out --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    runs = Runs(Options(config=config, confined=True), AT_ONCE)
    app = Guard(application(runs, token), token, port)
    settings = uvicorn.Config(
        app, log_level="warning", access_log=False, proxy_headers=False, ws="none", timeout_graceful_shutdown=3
    )
    server = _Server(settings)
    server.runs = runs
    print(f"http://127.0.0.1:{port}/?token={token}", flush=True)
    with listener:
        server.run([listener])
