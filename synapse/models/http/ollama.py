"""What is particular to Ollama. It drops the start of a prompt that does not fit, and says so only in its own log."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace

from synapse.config import Config
from synapse.models.base import Call, CallError, Cause, Listed, Notify, Reply
from synapse.models.causes import redacted
from synapse.models.http.api import Api
from synapse.models.http.rejections import Unreachable

SMALLEST_DEFAULT = 4096
LONGEST_LOAD = 300
_MORE_CONTEXT = "Raise Ollama's context length (OLLAMA_CONTEXT_LENGTH=32768 ollama serve), or send less."


class Ollama(Api):
    def __init__(self) -> None:
        super().__init__("ollama", Config())
        self._own_api = f"{self.endpoint.url.removesuffix('/v1')}/api"
        self._measured: dict[str, int | None] = {}
        self._measuring = asyncio.Lock()

    def context(self, model: str) -> int | None:
        """Until the server has been asked, this is what to plan for."""
        if self._measured.get(model) or model.endswith((":cloud", "-cloud")):
            return self._measured.get(model)
        setting = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip()
        return (setting.isdecimal() and int(setting)) or SMALLEST_DEFAULT

    async def prepare(self, model: str, notify: Notify) -> None:
        await super().prepare(model, notify)
        async with self._measuring:
            if model and model not in self._measured and not self._unusable():
                self._measured[model] = await self._measure(model)

    async def _measure(self, model: str) -> int | None:
        """The context that the server gives this model, which it settles only as it loads it."""
        with suppress(CallError, TimeoutError):  # The call itself will say what is wrong.
            async with asyncio.timeout(LONGEST_LOAD):
                if size := await self._loaded(model):
                    return size
                await self._connect().fetch(f"{self._own_api}/generate", {"model": model})  # No prompt: it only loads.
                return await self._loaded(model)
        return None

    async def _loaded(self, model: str) -> int | None:
        names = (model.lower(), f"{model.lower()}:latest")
        match await self._connect().fetch(f"{self._own_api}/ps", timeout=5):
            case {"models": [*models]}:
                for running in models:
                    match running:
                        case {"name": str(name), "context_length": int(size)} if name.lower() in names:
                            return size
        return None

    async def ask(self, model: str, call: Call) -> Reply:
        context, least = self._measured.get(model), (len(call.system) + len(call.brief)) // 5
        if context and least > context:
            detail = f"the brief has about {least:,} tokens or more, and Ollama gives {model} {context:,}"
            raise CallError(Cause.TOO_LONG, detail, _MORE_CONTEXT)
        try:
            reply = await super().ask(model, call)
        except CallError as error:
            raise _explained(error, model) from None
        # A prompt is cut to the whole context or, by some versions, to just over half of it.
        if context and reply.tokens_in and (reply.tokens_in >= context - 1 or reply.tokens_in == context // 2 + 2):
            note = f"Ollama seems to have dropped the start of the brief, to fit {context:,} tokens. {_MORE_CONTEXT}"
            return replace(reply, note=note)
        return reply

    async def version(self) -> str | None:
        client = self._connect()
        with suppress(CallError):
            match await client.fetch(f"{self._own_api}/version"):
                case {"version": str(number)}:
                    return redacted(number)
        return None

    async def catalog(self) -> list[Listed]:
        try:
            return await super().catalog()
        except CallError as error:
            raise _explained(error) from None


def _explained(error: CallError, model: str = "") -> CallError:
    if isinstance(error, Unreachable):
        fix = "Install Ollama and run `ollama serve`, or set OLLAMA_HOST."
        return CallError(Cause.NOT_INSTALLED, error.detail, fix)
    if error.cause is Cause.UNKNOWN_MODEL and model:
        return CallError(error.cause, error.detail, f"Check the name, or run `ollama pull {model}`.")
    return error
