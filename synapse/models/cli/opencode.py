"""opencode: a read-only agent on the user's own providers, with one server for the whole session."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Harness, Listed, Notify, Reply
from synapse.models.causes import FIXES, TRANSIENT, classify, redacted
from synapse.models.cli.opencode_server import AGENT, CHECK, START_LIMIT, Server, serving
from synapse.models.pool import ATTEMPTS, LONGEST_WAIT

LOGIN = "Run `opencode auth login`."
_NAMED = {
    "ProviderAuthError": Cause.NOT_LOGGED_IN,
    "ContextOverflowError": Cause.TOO_LONG,
    "ContentFilterError": Cause.REFUSED,
}


@dataclass(frozen=True)
class _Model:
    listed: Listed
    room: int | None
    """The tokens left for a brief."""


class Opencode(Harness):
    tools = True
    web = True

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._starting: asyncio.Task[Server] | None = None
        self._models: dict[str, _Model] = {}
        self._default = ""

    def absent(self, model: str) -> CallError | None:
        if not process.find("opencode"):
            return CallError(Cause.NOT_INSTALLED, "opencode is not on PATH", "Run `npm install -g opencode-ai`.")
        return None

    async def prepare(self, model: str, notify: Notify) -> None:
        if not (self._starting and self._starting.done()):
            notify("starting opencode")
        server = await self._server()
        if not self._models:
            raise CallError(Cause.NOT_LOGGED_IN, "opencode has no provider", LOGIN)
        if not model and not self._default:
            self._default = await _usual_model(server)
        if (name := model or self._default) not in self._models:
            close = [known for known in self._models if known.endswith(f"/{name}")]
            close += get_close_matches(name, self._models, n=1)
            fix = f'Did you mean "opencode:{close[0]}"? ' if close else ""
            fix += "`opencode models` lists its models, and `opencode auth login` adds a provider."
            raise CallError(Cause.UNKNOWN_MODEL, f'opencode has no model "{redacted(name)}"', fix)

    async def _server(self) -> Server:
        self._starting = self._starting or asyncio.create_task(self._start())
        return await asyncio.shield(self._starting)

    async def _start(self) -> Server:
        try:
            async with asyncio.timeout(START_LIMIT):
                server = await self._stack.enter_async_context(serving())
                providers = (await server.request("/config/providers"))["providers"]
        except TimeoutError:
            raise CallError(Cause.TIMED_OUT, f"opencode did not start in {START_LIMIT} s", CHECK) from None
        for provider in providers:
            for name, model in provider["models"].items():
                self._models[f"{provider['id']}/{name}"] = _describe(provider["id"], name, model)
        return server

    def context(self, model: str) -> int | None:
        known = self._models.get(model or self._default)
        return known.room if known else None

    async def ask(self, model: str, call: Call) -> Reply:
        server, name = await self._server(), model or self._default
        # Without a title, opencode spends a model call on making one up.
        session = (await server.request("/session", {"title": call.seat, "permission": _permissions(call)}))["id"]
        provider, _, model_id = name.partition("/")
        brief = f"{call.brief}\n\n{call.location}" if call.project and call.location else call.brief
        message = {
            "agent": AGENT,
            "model": {"providerID": provider, "modelID": model_id},
            "system": call.system,
            "parts": [{"type": "text", "text": brief}],
        }
        answer = await _Turn(server, session, call).take(message)
        text = _text(answer["parts"])
        error = answer["info"].get("error")
        if error and error["name"] != "MessageOutputLengthError":
            raise _failure(error)
        cut_off = bool(error) or answer["info"].get("finish") == "length"
        if cut_off and not text.strip():
            raise CallError(Cause.CUT_OFF, "the model reached its output limit with no answer", FIXES[Cause.CUT_OFF])
        usage = await server.request(f"/session/{session}")  # The message's own figures leave out its tool rounds.
        tokens = usage["tokens"]
        tokens_in = tokens["input"] + sum(tokens["cache"].values())
        return Reply(
            text,
            model=f"opencode:{name}",
            # opencode writes 0 for what it does not know.
            tokens_in=tokens_in or None,
            tokens_out=tokens["output"] + tokens["reasoning"] or None,
            cost=usage["cost"] or None,
            cut_off=cut_off,
        )

    async def version(self) -> str | None:
        return await process.version("opencode")

    async def catalog(self) -> list[Listed]:
        await self._server()
        return [model.listed for model in self._models.values()]

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
        await self._stack.aclose()


class _Turn:
    """One message and its answer. Left alone, opencode would wait an hour to retry, or ask again without end."""

    def __init__(self, server: Server, session: str, call: Call) -> None:
        self.server, self.session, self.call = server, session, call
        self.hopeless: asyncio.Future[CallError] = asyncio.Future()
        self.unfinished: set[str] = set()

    async def take(self, message: object) -> Any:
        self.server.listeners[self.session] = self._hear
        asking = asyncio.create_task(self.server.request(f"/session/{self.session}/message", message))
        try:
            await asyncio.wait([asking, self.hopeless], return_when=asyncio.FIRST_COMPLETED)
            if self.hopeless.done():
                raise self.hopeless.result()
            return asking.result()
        finally:
            del self.server.listeners[self.session]
            try:
                with suppress(CallError, TimeoutError):
                    async with asyncio.timeout(5):
                        while not asking.done():  # An abort that overtakes the message does nothing.
                            await self.server.request(f"/session/{self.session}/abort", {})
                            await asyncio.wait([asking], timeout=0.2)
            finally:
                asking.cancel()
                await asyncio.gather(asking, return_exceptions=True)

    def _hear(self, kind: str, event: Any) -> None:
        error = None
        if kind == "session.status" and event["status"]["type"] == "retry":
            error = self._retrying(event["status"])
        elif kind == "message.updated" and event["info"].get("finish") == "unknown":
            self.unfinished.add(event["info"]["id"])
            if len(self.unfinished) >= ATTEMPTS:
                error = CallError(Cause.CUT_OFF, "the provider's reply stops short of its end", FIXES[Cause.CUT_OFF])
        if error and not self.hopeless.done():
            self.hopeless.set_result(error)

    def _retrying(self, status: Any) -> CallError | None:
        """The reason to give up, if there is one. opencode gives the provider's words but not the HTTP status."""
        wait = max(0, status["next"] / 1000 - time.time())
        error = classify(None, status["message"], login=LOGIN, retried=True)
        if error.cause not in (*TRANSIENT, Cause.FAILED) or status["attempt"] >= ATTEMPTS:
            return error
        if wait > min(LONGEST_WAIT, self.call.timeout):
            detail = f"{error.detail.rstrip('.')}; the next try would be in {wait:.0f} s"
            return CallError(Cause.THROTTLED, detail, FIXES[Cause.THROTTLED])
        self.call.notify(f"{error.cause}; trying again in {wait:.0f} s")
        return None


def _permissions(call: Call) -> list[dict[str, str]]:
    """The last rule that matches wins. None may be "ask", which would wait for a person."""
    rules = [("*", "*", "deny")]
    if call.project:
        rules += [(tool, "*", "allow") for tool in ("read", "grep", "glob")]
        rules += [("read", "mcp:*", "deny"), ("external_directory", f"{call.project.as_posix()}/*", "allow")]
    if call.web:
        rules += [(tool, "*", "allow") for tool in ("webfetch", "websearch")]
    return [{"permission": name, "pattern": pattern, "action": action} for name, pattern, action in rules]


async def _usual_model(server: Server) -> str:
    """What the user's own opencode would pick, learnt from a message that no model is asked to answer."""
    session = await server.request("/session", {"title": "model"})
    message = await server.request(f"/session/{session['id']}/message", {"noReply": True, "parts": []})
    return "{providerID}/{modelID}".format_map(message["info"]["model"])


def _describe(provider: str, name: str, model: Any) -> _Model:
    cost, limit = model["cost"], model["limit"]
    price_in, price_out = (cost["input"], cost["output"]) if cost["input"] or cost["output"] else (None, None)
    listed = Listed(f"{provider}/{name}", provider, price_in, price_out, limit["context"] or None)
    reply = min(limit["output"], limit["context"] // 4)
    return _Model(listed, limit.get("input") or limit["context"] - reply or None)


def _text(parts: Any) -> str:
    """The words of the last try. Those of a try that broke off stay in the message too."""
    start = max((index for index, part in enumerate(parts) if part["type"] == "step-start"), default=0)
    return "\n\n".join(part["text"] for part in parts[start:] if part["type"] == "text")


def _failure(error: Any) -> CallError:
    data = error.get("data", {})
    message = data.get("message") or error["name"]
    if cause := _NAMED.get(error["name"]):
        return CallError(cause, redacted(message), LOGIN if cause is Cause.NOT_LOGGED_IN else FIXES[cause])
    return classify(data.get("statusCode"), message, login=LOGIN, retried=True)
