"""The part of the mock that no wire format changes: the script, the record, faults and HTTP."""

import importlib
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@dataclass
class ToolCall:
    name: str
    arguments: dict | str


@dataclass
class Answer:
    """What the model does. `Answer()` is an empty reply."""

    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    status: int = 200
    """With any other status, `text` is the error's message."""
    headers: dict[str, str] = field(default_factory=dict)
    body: dict | str | None = None
    """Sent as it is, in place of what the wire would write."""
    finish: str = "stop"
    """Or "length", or "content_filter"."""
    delay: float = 0
    hang: bool = False
    cut: bool = False
    """The connection drops halfway through the reply."""
    tokens_in: int = 100
    tokens_out: int = 20
    cached: int = 0
    """How many of `tokens_in` come from the cache."""
    events: list | None = None
    """Streamed as they are, in place of what the wire would write."""


@dataclass
class Request:
    """One call to the model, in terms that every wire shares."""

    model: str
    prompt: str
    """The text of the user's messages."""
    system: str = ""
    tools: list[str] = field(default_factory=list)
    """The names of the tools on offer."""
    results: list[str] = field(default_factory=list)
    """What the tool calls so far returned."""
    path: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    """Names are in lower case."""
    body: dict = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None


def in_turn(*answers):
    """A script that gives each answer once, and then keeps to the last."""
    waiting = iter(answers)
    return lambda request: next(waiting, answers[-1])


def using_tools(*calls, then="done"):
    """A script that makes the tool calls one by one, then answers. The last request holds their `results`."""

    def respond(request):
        made = len(request.results)
        return Answer(tool_calls=[calls[made]]) if made < len(calls) else then

    return respond


class Http(BaseHTTPRequestHandler):
    """One exchange. A wire's `handle(http)` reads `command`, `route` and `json`, and ignores other wires' routes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.mock, self.route = self.server.mock, self.path.partition("?")[0]
        self.request_record, self.answer, self.sent = None, Answer(), False
        self.raw = self._read_body()
        try:
            for wire in self.mock.wires:
                if self.path.startswith("/") and not self.sent:
                    wire.handle(self)
            if not self.sent:
                self.send_json({"error": {"message": f"the mock has no {self.route}"}}, 404)
        finally:
            if self.request_record:
                self.request_record.ended = time.monotonic()

    do_GET = do_HEAD = do_POST

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    @property
    def json(self):
        return json.loads(self.raw)

    def ask(self, request, error=lambda status, message: {"error": {"message": message, "code": status}}):
        """Record the request and run the script. Returns the answer to send, or None if a fault has been sent."""
        request.path, request.body = self.path, self.json
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        self.request_record = request
        self.mock.requests.append(request)
        answer = self.mock.respond(request)
        self.answer = answer = Answer(answer) if isinstance(answer, str) else answer
        if self.mock.closed.wait(None if answer.hang else answer.delay):
            self.sent = self.close_connection = True
        elif answer.body is not None:
            self.send_json(answer.body, answer.status)
        elif answer.events is not None:
            self.send_events(answer.events)
        elif answer.status != 200:
            phrase = next((known.phrase for known in HTTPStatus if known == answer.status), "Error")
            self.send_json(error(answer.status, answer.text or phrase), answer.status)
        return None if self.sent else answer

    def send_json(self, body, status=200):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self._send(status, "application/json", data, len(data) // 2)

    def send_events(self, events, *, named=False):
        """Stream the events; `named` adds each one's type as an `event:` line. A cut sends the first half of them."""
        records = [
            (f"event: {event['type']}\n" if named else "")
            + f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
            for event in events
        ]
        half = "".join(records[: (len(records) - 1) // 2 or 1])
        self._send(200, "text/event-stream", "".join(records).encode(), len(half.encode()))

    def _send(self, status, kind, data, half):
        self.sent = True
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **self.answer.headers}.items():
            self.send_header(name, str(value))
        self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data[:half] if self.answer.cut else data)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Mock:
    """`respond(request)` returns an Answer or just its text. It runs on the request's thread, and may be replaced."""

    def __init__(self, respond=lambda request: "ok", models=("a", "b", "c")):
        self.respond, self.models = respond, list(models)
        self.requests = []
        self.closed = threading.Event()
        files = sorted(Path(__file__).parent.glob("wire_*.py"))
        self.wires = [importlib.import_module(f"{__package__}.{file.stem}") for file in files]
        self._server = _Server(("127.0.0.1", 0), Http)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()
