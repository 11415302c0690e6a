"""The OpenAI SDK, made safe for any endpoint, and its results in Synapse's terms. Importing this is slow."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion, ChatCompletionMessageParam

from synapse.models.base import Call, CallError, Cause, Reply
from synapse.models.causes import FIXES, classify, redacted
from synapse.models.http.endpoints import Endpoint

_OPTIONS: dict[str, dict[str, Any]] = {
    "anthropic": {"max_tokens": 32_000},  # it has no "unlimited"; every Claude from 4 on allows this many
    "openrouter": {"plugins": [{"id": "context-compression", "enabled": False}]},  # it may drop a brief's middle
}


class _Elsewhere(openai.AsyncOpenAI):
    """Sends none of the organisation, project and custom headers that the environment holds for OpenAI."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class Client:
    def __init__(self, endpoint: Endpoint, provider: str) -> None:
        self.endpoint, self.provider = endpoint, provider
        self._sdk = (openai.AsyncOpenAI if provider == "openai" else _Elsewhere)(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",  # left out, the SDK would send OPENAI_API_KEY
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        self._completions = self._sdk.chat.completions

    async def complete(self, model: str, call: Call) -> Reply:
        """One call. It is not streamed, since OpenAI streams some models only to verified organisations."""
        messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": call.brief}]
        if call.system:
            messages.insert(0, {"role": "system", "content": call.system})
        with self._explained():
            completion = await self._completions.create(
                model=model,
                messages=messages,
                extra_body=_OPTIONS.get(self.provider),
            )
            return self._reply(completion)

    async def models(self) -> list[dict[str, Any]]:
        options: Any = {}
        if self.provider == "anthropic":  # the list is its own API's, in pages of 20 unless told
            headers = {"Authorization": openai.omit, "x-api-key": self.endpoint.key, "anthropic-version": "2023-06-01"}
            options = {"headers": headers, "params": {"limit": 1000}}
        listing = await self.get("/models", options)
        with self._explained():
            models = listing if isinstance(listing, list) else listing["data"] or []
            return [model for model in models if model["id"].isprintable()]

    async def get(self, path: str, options: openai.RequestOptions | None = None) -> Any:
        with self._explained():
            return await self._sdk.get(path, cast_to=object, options=options or {})

    async def post(self, path: str, body: object) -> Any:
        with self._explained():
            return await self._sdk.post(path, cast_to=object, body=body)

    async def close(self) -> None:
        await self._sdk.close()

    def _reply(self, completion: ChatCompletion) -> Reply:
        choice = completion.choices[0] if completion.choices else None
        # OpenRouter has sent its 200 by the time that a model fails.
        if error := getattr(completion, "error", None) or getattr(choice, "error", None):
            code = error.get("code") if isinstance(error, dict) else None
            raise self._classify(code if isinstance(code, int) else None, json.dumps(error))
        if completion.choices is None and completion.usage is None:
            raise ValueError("no completion")
        finish: str = choice.finish_reason or "" if choice else ""
        message = choice.message if choice else None
        text = message.content or "" if message else ""
        if not isinstance(text, str):  # Mistral's reasoning models send a list of parts
            text = "".join(part["text"] for part in text if part["type"] == "text")
        refusal = message.refusal if message else None
        if refusal or finish.startswith(("content_filter", "refusal")):
            raise CallError(Cause.REFUSED, redacted(refusal or finish), FIXES[Cause.REFUSED])
        if finish == "error":
            raise CallError(Cause.CUT_OFF, "the model failed while it answered", FIXES[Cause.CUT_OFF], 0)
        if finish == "length" and not text.strip():
            raise CallError(Cause.CUT_OFF, "the model ran out of tokens before it answered", FIXES[Cause.TOO_LONG])
        return Reply(text, None, *_spent(completion.usage), cut_off=finish == "length")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        host, setting = self.endpoint.host, self.endpoint.url_setting
        try:
            yield
        except openai.APIStatusError as error:
            response = error.response
            if response.status_code < 400:
                detail = f"{host} redirects elsewhere, where neither key nor brief is sent"
                raise CallError(Cause.FAILED, detail, f"Put the final address in {setting}.") from None
            wait = _wait(response.headers.get("retry-after", ""), response.text)
            raise self._classify(response.status_code, response.text, wait) from None
        except openai.APIConnectionError as error:
            kind = type(error.__cause__).__name__
            if kind in ("RemoteProtocolError", "ReadError", "WriteError"):
                raise CallError(Cause.CUT_OFF, f"{host} dropped the connection", FIXES[Cause.CUT_OFF], 0) from None
            detail = redacted(f"cannot reach {host}: {str(error.__cause__ or '') or kind}")
            raise Unreachable(Cause.FAILED, detail, f"Check the server, your network and {setting}.", 0) from None
        except (AttributeError, LookupError, TypeError, ValueError):  # the SDK passes on whatever a server sends
            detail = f"{host} did not answer as an OpenAI-compatible API does"
            raise CallError(Cause.FAILED, detail, f"Check {setting}, which usually ends in /v1.") from None

    def _classify(self, status: int | None, message: str, wait: float | None = None) -> CallError:
        key, setting = self.endpoint.key, self.endpoint.key_setting
        if key:
            message = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", message)
        login = f"Check the key in {setting}." if key else "Name its key's variable as api_key_env in your config."
        return classify(status, message, login=login, retry_after=wait)


class Unreachable(CallError):
    """No connection could be made."""


def _wait(retry_after: str, body: str) -> float | None:
    """The seconds that a provider asks for: in Retry-After, as a number or a date, or in Google's error body."""
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)", retry_after) or re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body):
        return float(found[1])
    with suppress(ValueError, OverflowError):
        return max(0, round(parsedate_to_datetime(retry_after).timestamp() - time.time() + 0.05, 1))
    return None


def _spent(usage: CompletionUsage | None) -> tuple[int | None, int | None, float | None]:
    """Tokens in, tokens out and dollars, as far as the provider reports them."""
    if usage is None:
        return None, None, None
    tokens_in, tokens_out = usage.prompt_tokens, usage.completion_tokens
    if not (isinstance(tokens_in, int) and isinstance(tokens_out, int) and tokens_in > 0):
        return None, None, None
    tokens_out = max(tokens_out, (usage.total_tokens or 0) - tokens_in)  # Google and xAI count reasoning only there
    cost = None
    match usage.model_extra:
        case {"is_byok": True, "cost": int(fee) | float(fee), "cost_details": {"upstream_inference_cost": upstream}}:
            cost = None if upstream is None else float(fee + upstream)
        case {"cost": int(dollars) | float(dollars)}:
            cost = float(dollars)
        case {"cost_in_usd_ticks": int(ticks)}:
            cost = ticks / 1e10
    return tokens_in, tokens_out, cost
