"""What is particular to Ollama. It drops the start of a prompt that does not fit, and says so only in its own log."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from synapse.models.base import Call, CallError, Cause, Reply
from synapse.models.causes import redacted

if TYPE_CHECKING:
    from synapse.models.http.client import Client

SMALLEST_DEFAULT = 4096
LONGEST_LOAD = 300
_MORE_CONTEXT = "Raise Ollama's context length (OLLAMA_CONTEXT_LENGTH=32768 ollama serve), or send less."


def assumed_context(model: str) -> int | None:
    """What to plan for until the server has been asked."""
    if model.endswith((":cloud", "-cloud")):
        return None
    setting = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip()
    return (setting.isdecimal() and int(setting)) or SMALLEST_DEFAULT


async def measure_context(client: "Client", model: str) -> int | None:
    """The context that the server gives this model, which it settles only as it loads it."""
    with suppress(CallError, TimeoutError):  # the call itself will say what is wrong
        async with asyncio.timeout(LONGEST_LOAD):
            if size := await _loaded(client, model):
                return size
            await client.fetch(_own_api(client, "generate"), {"model": model})  # with no prompt, it only loads
            return await _loaded(client, model)
    return None


async def _loaded(client: "Client", model: str) -> int | None:
    names = (model.lower(), f"{model.lower()}:latest")
    match await client.fetch(_own_api(client, "ps"), timeout=5):
        case {"models": [*models]}:
            for running in models:
                match running:
                    case {"name": str(name), "context_length": int(size)} if name.lower() in names:
                        return size
    return None


async def ask(answer: Callable[[], Awaitable[Reply]], model: str, call: Call, context: int | None) -> Reply:
    least = (len(call.system) + len(call.brief)) // 5
    if context and least > context:
        detail = f"the brief has about {least:,} tokens or more, and Ollama gives {model} {context:,}"
        raise CallError(Cause.TOO_LONG, detail, _MORE_CONTEXT)
    try:
        reply = await answer()
    except CallError as error:
        raise explained(error, model) from None
    # A prompt is cut to the whole context or, by some versions, to just over half of it.
    if context and reply.tokens_in and (reply.tokens_in >= context - 1 or reply.tokens_in == context // 2 + 2):
        note = f"Ollama seems to have dropped the start of the brief, to fit {context:,} tokens. {_MORE_CONTEXT}"
        return replace(reply, note=note)
    return reply


async def version(client: "Client") -> str | None:
    with suppress(CallError):
        match await client.fetch(_own_api(client, "version")):
            case {"version": str(number)}:
                return redacted(number)
    return None


def explained(error: CallError, model: str = "") -> CallError:
    from synapse.models.http.client import Unreachable

    if isinstance(error, Unreachable):
        return CallError(
            Cause.NOT_INSTALLED, error.detail, "Install Ollama and run `ollama serve`, or set OLLAMA_HOST."
        )
    if error.cause is Cause.UNKNOWN_MODEL and model:
        return CallError(error.cause, error.detail, f"Check the name, or run `ollama pull {model}`.")
    return error


def _own_api(client: "Client", path: str) -> str:
    return f"{client.endpoint.url.removesuffix('/v1')}/api/{path}"
