"""A seat on an HTTP API: a named provider, or an OpenAI-compatible endpoint from the user's config."""

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from synapse.config import Config
from synapse.models.base import Call, CallError, Cause, Harness, Listed, Notify, Reading, Reply
from synapse.models.http.endpoints import MAKERS, of_entry, of_provider, openrouter_slug
from synapse.models.http.wires import Conversation

if TYPE_CHECKING:
    from synapse.models.http.client import Client

_NOT_FOR_CHAT = re.compile(
    r"embed|moderation|whisper|tts|transcribe|audio|realtime|image|imagine|dall-e|sora|veo|lyria|babbage|davinci"
    r"|-live\b|\baqa$"
)
LEAST_CONTEXT_FOR_TOOLS = 8000


class Api(Harness):
    def __init__(self, kind: str, config: Config) -> None:
        entry = config.harnesses.get(kind)
        self.kind = kind
        self.provider = "" if entry else kind
        self.endpoint = of_entry(kind, entry) if entry else of_provider(kind)
        self._context = entry.context if entry else None
        chosen = config.fallback or os.environ.get("SYNAPSE_OPENROUTER_KEY", "").strip()
        self._fallback = Api("openrouter", Config()) if chosen and self.provider in MAKERS else None
        self._client: Client | None = None
        self._lends_tools = not entry or entry.tools is not False
        self._without_tools: set[str] = set()

    def absent(self, model: str) -> CallError | None:
        if (error := self._unusable()) and (not self._fallback or self._fallback._unusable()):
            return error
        if not model.strip():
            fix = f"Write {self.kind}:MODEL. `synapse models` lists what is on offer."
            return CallError(Cause.UNKNOWN_MODEL, f"{self.kind} needs the name of a model", fix)
        return None

    def _unusable(self) -> CallError | None:
        key, setting = self.endpoint.key, self.endpoint.key_setting
        if setting and not key:
            return CallError(Cause.NOT_LOGGED_IN, f"no key for {self.kind}", f"Set {setting}.")
        if not (key.isascii() and key.isprintable()):
            return CallError(Cause.NOT_LOGGED_IN, f"{setting} holds a character that no key has", "Copy the key again.")
        if not self.endpoint.host:
            detail = f"{self.endpoint.url_setting} is not an HTTP address"
            return CallError(Cause.FAILED, detail, "Write it like http://localhost:8000/v1.")
        return None

    async def prepare(self, model: str, notify: Notify) -> None:
        if not self._unusable():
            self._connect()

    def _connect(self) -> "Client":
        if self._client is None:
            from synapse.models.http.client import Client

            try:
                self._client = Client(self.endpoint, self.provider)
            except Exception as error:  # only its kind: a proxy's address can hold a password
                fix = f"Check {self.endpoint.url_setting}, and your proxy and certificate variables."
                raise CallError(Cause.FAILED, f"no HTTP client ({type(error).__name__})", fix) from None
        return self._client

    def reading(self, model: str) -> Reading:
        context = self.context(model)
        if not self._lends_tools or model in self._without_tools or (context and context < LEAST_CONTEXT_FOR_TOOLS):
            return Reading.PASSAGES
        return Reading.TOOLS

    def takes_effort(self, model: str) -> bool:
        learned = self._client.learned.get(model) if self._client else None
        return learned is None or learned.takes_effort

    def context(self, model: str) -> int | None:
        return self._context or super().context(model)

    async def ask(self, model: str, call: Call) -> Reply:
        call = replace(call, reading=call.reading or self.reading(model))
        try:
            return await self._ask_or_fall_back(model, call)
        except CallError as error:
            if error.cause is Cause.NO_TOOLS:
                self._without_tools.add(model)
            raise

    async def _ask_or_fall_back(self, model: str, call: Call) -> Reply:
        try:
            return await self._ask(model, call)
        except CallError as error:
            # The same model would fail in the same way there.
            if not self._fallback or error.cause in (Cause.REFUSED, Cause.TOO_LONG, Cause.NO_TOOLS):
                raise
            return await self._fall_back(self._fallback, model, call, error)

    async def _ask(self, model: str, call: Call) -> Reply:
        if error := self._unusable():
            raise error
        client, talk = self._connect(), Conversation(model, call.system, call.brief, call.effort)
        if call.project and call.reading is Reading.TOOLS:
            from synapse.models.http.reading import read_and_answer

            reply = await read_and_answer(client, talk, call, call.project, self.context(model))
        else:
            _, reply = await client.turn(talk, call)
        if call.effort and not self.takes_effort(model):
            return replace(reply, note="It has no setting for effort.")
        return reply

    async def _fall_back(self, openrouter: "Api", model: str, call: Call, first: CallError) -> Reply:
        slug = openrouter_slug(self.provider, model)
        if not openrouter._unusable():
            call.notify(f"{self.kind}: {first.cause}; asking OpenRouter for {slug}")
        paid: list[Reply] = []
        try:
            reply = await openrouter._ask(slug, replace(call, paid=paid))
        except CallError as second:
            if second.cause is Cause.NO_TOOLS:
                raise
            cause = second.cause if self._unusable() else first.cause
            detail = f"{first.detail.rstrip('. ')}. The fallback to OpenRouter failed too: {second.detail}"
            fix = first.fix if first.fix == second.fix else f"{first.fix} For OpenRouter: {second.fix}"
            wait = second.retry_after if first.retry_after is None else max(first.retry_after, second.retry_after or 0)
            raise CallError(cause, detail, fix, wait) from None
        finally:
            call.paid.extend(replace(request, model=f"openrouter:{slug}") for request in paid)
        note = f"answered through OpenRouter, in place of {self.kind}:{model} ({first.cause}: {first.detail})"
        return replace(reply, model=f"openrouter:{slug}", note=note)

    async def check(self) -> str:
        """Raise what a call would, as far as that shows without calling a model. Returns a note for the user."""
        if error := self._unusable():
            return f"{error.detail}, so its calls go to OpenRouter"
        if self.provider == "openrouter":  # its model list is public, and so says nothing about the key
            await self._connect().fetch(f"{self.endpoint.url}/key")
        elif not await self.catalog():
            return "it lists no models"
        return f"key from {self.endpoint.key_setting}" if self.endpoint.key else ""

    async def catalog(self) -> list[Listed]:
        if self._unusable():
            return []
        try:
            models = await self._connect().models()
        except CallError as error:
            if error.cause is Cause.UNKNOWN_MODEL and not self.provider:  # a server need not offer a list
                return []
            raise
        return await asyncio.to_thread(lambda: [self._listed(model) for model in models if self._chats(model)])

    def _chats(self, model: dict[str, Any]) -> bool:
        match model:
            case {"architecture": {"output_modalities": [*outputs]}}:
                return "text" in outputs
        return self.provider not in MAKERS or not _NOT_FOR_CHAT.search(model["id"])

    def _listed(self, model: dict[str, Any]) -> Listed:
        name = model["id"].removeprefix("models/") if self.provider == "google" else model["id"]
        sizes = (self._context, *map(model.get, ("context_length", "max_input_tokens", "max_model_len")))
        context = next((size for size in sizes if isinstance(size, int) and size > 0), None)
        listed = replace(self.listed(name, name, context), provider=self.kind)
        if self.provider == "openrouter" and isinstance(pricing := model.get("pricing"), dict):
            price_in, price_out = _per_million(pricing.get("prompt")), _per_million(pricing.get("completion"))
            return replace(listed, price_in=price_in, price_out=price_out)
        return listed

    async def close(self) -> None:
        if self._client:
            await self._client.close()
        if self._fallback:
            await self._fallback.close()


def _per_million(per_token: Any) -> float | None:
    """OpenRouter gives a price as text, and -1 where it varies."""
    with suppress(TypeError, ValueError):
        if float(per_token) >= 0:
            return round(float(per_token) * 1e6, 6)
    return None
