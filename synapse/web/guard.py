"""What every request has to pass. This server can spend the user's money and read their code."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
EXPIRED = """<!doctype html><html lang="en"><title>Synapse</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<h1>This link has expired</h1>
<p>Each start of <code>synapse serve</code> prints a new link. Open that one: your sessions are all there.</p>"""
"""What a browser gets without the token. It has no style, since the style sheet needs the token too."""


class Guard:
    """The token is never a cookie, which a browser would also send to every other port of this machine."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token
        self.hosts = {name if port == 80 else f"{name}:{port}" for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self.hosts:
            return JSONResponse({"error": f"unknown Host. Use {' or '.join(sorted(self.hosts))}."}, 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"error": "requests from another Origin are refused."}, 403)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        if not compare_digest(given.encode(), self.token.encode()):
            if "text/html" in request.headers.get("accept", ""):
                return HTMLResponse(EXPIRED, 401, {"WWW-Authenticate": "Bearer"})
            error = "the token is missing or wrong. Use the link that `synapse serve` printed when it last started."
            return JSONResponse({"error": error}, 401, {"WWW-Authenticate": "Bearer"})
        return None
