"""Requests to one endpoint, and their faults in Synapse's terms."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2

from synapse.models.base import REPLY_LIMIT, Call, CallError, Cause, Reply
from synapse.models.causes import FIXES, classify, failure, redacted
from synapse.models.http.endpoints import Endpoint
from synapse.models.http.queueing import queue_for
from synapse.models.http.rejections import Rejected, Unreachable
from synapse.models.http.wires import ANTHROPIC_MAX_TOKENS, Chat, Conversation, Json, Messages, Responses, Wire

Route = tuple[str, type[Wire]]
"""An address, and the format to speak there."""
_AT_LIMIT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_FILTERED = ("content_filter", "refusal", "sensitive")
_BROKEN = ("error", "network_error", "insufficient_system_resource", "function_call_filter")
"""How providers say why a model stopped. The last is Google's word for a tool call that it could not parse."""


@dataclass
class Learned:
    """What a server's rejections have shown about one model."""

    route: Route | None = None
    refused: set[str] = field(default_factory=set)

    @property
    def takes_effort(self) -> bool:
        return self.refused.isdisjoint({"reasoning_effort", "reasoning", "output_config"})


class Client:
    def __init__(self, endpoint: Endpoint, provider: str) -> None:
        self.endpoint, self.provider = endpoint, provider
        self.learned: dict[str, Learned] = {}
        self._queue = queue_for(endpoint)
        self._http = httpx2.AsyncClient(
            headers={"User-Agent": "synapse"},
            params=endpoint.query,
            timeout=httpx2.Timeout(None, connect=10),
            transport=_transport(endpoint),
        )

    async def turn(self, talk: Conversation, call: Call) -> tuple[Wire, Reply]:
        """One turn of the model. After a rejection that shows a better way to ask, it is asked again in that way."""
        learned = self.learned.setdefault(talk.model, Learned())
        routes = [learned.route] if learned.route else self._routes()
        if talk.format:  # Another call may have got through in another format since this one began.
            routes = [(routes[0][0], talk.format)]
        refused = set(learned.refused)
        first: Rejected | None = None
        while True:
            url, kind = routes[0]
            wire = kind(call.activity.writes)
            body = self._body(wire, talk, refused)
            try:
                reply = await self._queue.take(partial(self._send, url, wire, body, call), call)
            except Rejected as error:
                if kind is Chat and not talk.history and error.needs_responses:
                    routes = [(url, Responses)]
                elif name := error.unwanted(body):
                    refused.add(name)
                elif routes[1:] and (error.wrong_address or (kind is Messages and error.status in (401, 403))):
                    del routes[0]
                    first = first or error
                elif talk.tools and not talk.history and error.about_tools:
                    raise CallError(Cause.NO_TOOLS, error.detail, "Ask again, without tools.") from None
                elif error.wrong_address and first and not first.wrong_address:
                    raise first from None
                else:
                    raise
            else:
                self.learned[talk.model] = Learned((url, kind), refused | self.learned[talk.model].refused)
                return wire, reply

    def _routes(self) -> list[Route]:
        """The likeliest first. A gateway in front of Anthropic may offer only chat completions."""
        kinds: list[type[Wire]] = [kind for kind in (Chat, Responses, Messages) if kind.path == self.endpoint.path]
        kinds = kinds or ([Messages, Chat] if self.provider == "anthropic" else [Chat])
        return [(url, kind) for url in self.endpoint.bases for kind in kinds]

    def _body(self, wire: Wire, talk: Conversation, refused: set[str]) -> Json:
        body = {"model": talk.model, "stream": True, **wire.body(talk)}
        if self.provider == "anthropic":
            body["max_tokens"] = ANTHROPIC_MAX_TOKENS
        if self.provider == "openrouter":  # Left on, this may drop the middle of a brief.
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        # Claude caches only when told to, and charges for it, which pays only if more turns follow.
        if talk.tools and (isinstance(wire, Messages) or (self.provider == "openrouter" and "claude" in talk.model)):
            body["cache_control"] = {"type": "ephemeral"}
        if "stream" in refused:
            body.pop("stream_options", None)
        return {name: value for name, value in body.items() if value not in (None, "", []) and name not in refused}

    async def _send(self, url: str, wire: Wire, body: Json, call: Call) -> Reply:
        headers = {**self.endpoint.headers(isinstance(wire, Messages)), "Content-Type": "application/json"}
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            with self._explained():
                async with self._http.stream("POST", url + wire.path, content=content, headers=headers) as response:
                    await self._receive(response, wire)
                return _reply(wire)
        except BaseException:
            if (spent := wire.spent()).tokens_in:
                call.paid.append(spent)
            raise

    async def _receive(self, response: httpx2.Response, wire: Wire) -> None:
        if not (response.is_success and "text/event-stream" in response.headers.get("content-type", "").lower()):
            whole = await self._json(response)
            self._take(whole, wire)
            if not whole.keys() & {"choices", "usage", "output", "content"}:
                raise ValueError("no answer")
            return
        try:
            async for event in httpx2.EventSource(response, max_event_size=20 * REPLY_LIMIT):
                if event.data.strip() == "[DONE]" or wire.text.tell() > REPLY_LIMIT:
                    return
                if event.data.strip():
                    self._take(json.loads(event.data), wire)
        except httpx2.TransportError:
            if not wire.finish:  # Otherwise only the count of tokens is lost.
                raise
        if not wire.finish:
            raise httpx2.ReadError("the stream ended early")

    def _take(self, event: Json, wire: Wire) -> None:
        """A server has sent its 200 by the time that a model fails, so an error can be in any event."""
        wire.take(event)
        holders = [event, event.get("response") or {}, *(event.get("choices") or [])]
        error = next((one["error"] for one in holders if one.get("error")), None)
        if error or event.get("type") == "error":
            error = error or event
            code = error.get("code") or error.get("type") if isinstance(error, dict) else None
            status = 500 if code in ("server_error", "api_error", "overloaded_error", "timeout_error") else code
            raise self._classify(status if isinstance(status, int) else None, json.dumps(error))

    async def models(self) -> list[Json]:
        page = self._http.params
        if self.provider == "anthropic":  # Its pages hold 20 unless told.
            page = page.set("limit", 1000)
        for url in self.endpoint.bases:
            try:
                listing = await self.fetch(f"{url}/models", params=page)
                break
            except Rejected as error:
                if not error.wrong_address or url == self.endpoint.bases[-1]:
                    raise
        with self._explained():
            models = listing if isinstance(listing, list) else listing["data"] or []
            return [model for model in models if model["id"].isprintable()]

    async def fetch(self, url: str, body: Json | None = None, **options: Any) -> Any:
        """GET some JSON, or POST the body."""
        headers = self.endpoint.headers(self.provider == "anthropic" or self.endpoint.path == Messages.path)
        with self._explained():
            response = await self._http.request("POST" if body else "GET", url, json=body, headers=headers, **options)
            return await self._json(response)

    async def close(self) -> None:
        await self._http.aclose()

    async def _json(self, response: httpx2.Response) -> Any:
        await response.aread()
        status, text = response.status_code, response.text
        if response.is_error:
            wait = _wait(response.headers.get("retry-after", ""), text)
            raise Rejected(self._classify(status, text, wait), status, text)
        if not response.is_success:
            detail = f"{self.endpoint.host} redirects elsewhere, where neither key nor brief is sent"
            raise CallError(Cause.FAILED, detail, f"Put the final address in {self.endpoint.url_setting}.")
        try:
            return response.json()
        except ValueError:
            raise Rejected(self._not_an_api(), status, "") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        host, setting = self.endpoint.host, self.endpoint.url_setting
        try:
            yield
        except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
            raise failure(Cause.CUT_OFF, f"{host} dropped the connection", retry_after=0) from None
        except httpx2.ProxyError as error:
            detail = redacted(f"your proxy does not connect to {host}: {error}")
            wait = 0 if str(error).startswith("5") else None
            raise CallError(Cause.FAILED, detail, "Check HTTPS_PROXY, ALL_PROXY and NO_PROXY.", wait) from None
        except httpx2.RequestError as error:
            detail = redacted(f"cannot reach {host}: {str(error) or type(error).__name__}")
            if re.search(r"(?i)certificate|\[SSL", str(error)):
                fix = f"Check {setting}. If your network has its own certificate authority, name it in SSL_CERT_FILE."
                raise CallError(Cause.FAILED, detail, fix) from None
            raise Unreachable(Cause.FAILED, detail, f"Check the server, your network and {setting}.", 0) from None
        except (AttributeError, LookupError, TypeError, ValueError, httpx2.InvalidURL):  # A server can send anything.
            raise self._not_an_api() from None

    def _not_an_api(self) -> CallError:
        detail = f"{self.endpoint.host} did not answer as an OpenAI-compatible API does"
        return CallError(Cause.FAILED, detail, f"Check {self.endpoint.url_setting}, which usually ends in /v1.")

    def _classify(self, status: int | None, message: str, wait: float | None = None) -> CallError:
        key, setting = self.endpoint.key, self.endpoint.key_setting
        if key:
            message = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", message)
        login = f"Check the key in {setting}." if key else "Name its key's variable as api_key_env in your config."
        return classify(status, message, login=login, retry_after=wait)


def _transport(endpoint: Endpoint) -> httpx2.AsyncHTTPTransport | None:
    """None leaves the proxy variables to httpx, which would proxy loopback too, and refuses GNOME's `socks://`."""
    if endpoint.loopback:
        return httpx2.AsyncHTTPTransport()
    proxies = getproxies()
    if not any(proxy.startswith("socks://") for proxy in proxies.values()):
        return None
    proxy = proxies.get(endpoint.url.partition(":")[0]) or proxies.get("all")
    if not proxy or proxy_bypass(endpoint.host or ""):
        return httpx2.AsyncHTTPTransport()
    return httpx2.AsyncHTTPTransport(proxy=proxy.replace("socks://", "socks5://"))


def _reply(wire: Wire) -> Reply:
    text, finish = wire.text.getvalue(), wire.finish
    cut_off = finish in _AT_LIMIT
    if wire.refusal or finish.startswith(_FILTERED):
        raise failure(Cause.REFUSED, wire.refusal or finish)
    if finish.startswith(_BROKEN):
        raise failure(Cause.CUT_OFF, "the model failed while it answered", retry_after=0)
    if not wire.tool_uses() and cut_off and not text.strip():
        raise CallError(Cause.CUT_OFF, "the model ran out of tokens before it answered", FIXES[Cause.TOO_LONG])
    return replace(wire.spent(), text=text, cut_off=cut_off)


def _wait(retry_after: str, body: str) -> float | None:
    """The seconds that a provider asks for: in Retry-After, as a number or a date, or in Google's error body."""
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)", retry_after) or re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body):
        return float(found[1])
    with suppress(ValueError, OverflowError):
        return max(0, round(parsedate_to_datetime(retry_after).timestamp() - time.time() + 0.05, 1))
    return None
