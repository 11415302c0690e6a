"""Model names to harnesses, and the rules that every call shares: deadline, retries, an empty reply."""

import asyncio
import importlib
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from synapse.config import Config
from synapse.errors import BadInput, suggest
from synapse.files import MB
from synapse.models.base import REPLY_LIMIT, Call, CallError, Cause, Harness, Reply
from synapse.models.causes import failure
from synapse.models.cli import CLIS
from synapse.models.retries import retrying

PROVIDERS = ("openai", "anthropic", "google", "xai", "openrouter", "ollama")
BUILT_IN = (*CLIS, *PROVIDERS, "local", "file")
Number = TypeVar("Number", int, float)


class Pool:
    """The harnesses of one session, each imported and made when it is first named."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._harnesses: dict[str, Harness] = {}

    async def __aenter__(self) -> "Pool":
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(harness.close() for harness in self._harnesses.values()))

    def find(self, name: str) -> tuple[Harness, str]:
        """The harness that a name such as `claude:opus` runs, and the model to ask it for."""
        kind, _, model = self.spelling(name).partition(":")
        if kind not in self._harnesses:
            self._harnesses[kind] = self._make(kind)
        return self._harnesses[kind], model

    def spelling(self, name: str) -> str:
        """A name as typed, in the form that `find` takes. An unknown one is refused."""
        kind, _, model = (part.strip() for part in name.partition(":"))
        if "," in name:
            raise BadInput(f'"{name}" is several models in one name. Repeat --model, or write a list: [{name}]')
        known = ["auto", *BUILT_IN, *self.config.harnesses]
        if kind not in known:
            kind = next((one for one in known if one.lower() == kind.lower()), kind)
        if kind not in known or (kind == "auto" and model):
            raise BadInput(
                f'unknown model "{name}". {suggest(kind, known)} Or define it under "harnesses" in your config.'
            )
        if not model.isprintable() or model.startswith("-"):
            raise BadInput(f"{model!r} is not a model's name: it could be taken for an option. Check the spelling.")
        return f"{kind}:{model}" if model else kind

    def _make(self, kind: str) -> Harness:
        entry = self.config.harnesses.get(kind)
        if entry and entry.command:
            from synapse.models.command import Command

            return Command(kind, entry)
        if entry or (kind in PROVIDERS and kind != "ollama"):
            from synapse.models.http.api import Api

            return Api(kind, self.config)
        if kind not in BUILT_IN:
            raise BadInput(f'unknown model "{kind}". Define it under "harnesses" in your config, or pass --config.')
        module = {"ollama": "http.ollama", "local": "local.seat", "file": "file"}.get(kind, f"cli.{kind}")
        harness: Harness = getattr(importlib.import_module(f"synapse.models.{module}"), kind.title())()
        return harness

    def absent(self, name: str) -> CallError | None:
        harness, model = self.find(name)
        return harness.absent(model)

    async def ask(self, name: str, call: Call) -> Reply:
        """A reply with text in it, or a CallError."""
        harness, model = self.find(name)
        if missing := harness.absent(model):
            raise missing
        await harness.prepare(model, call.notify)
        call = replace(call, paid=[])
        try:
            reply = await _in_time(harness, model, call)
            call.paid.append(reply)
            _check_text(reply.text)
        except CallError as error:
            error.spent = self._total(name, call.paid) if call.paid else None
            raise
        return self._total(name, call.paid)

    def _total(self, name: str, requests: list[Reply]) -> Reply:
        """The last reply, with the tokens and cost of all. Each is priced alone, as rates depend on its length."""
        return replace(
            requests[-1],
            tokens_in=_known_sum(one.tokens_in for one in requests),
            tokens_out=_known_sum(one.tokens_out for one in requests),
            cache_read=sum(one.cache_read for one in requests),
            cache_written=sum(one.cache_written for one in requests),
            cost=_known_sum(self._cost(name, one) for one in requests),
        )

    def _cost(self, name: str, reply: Reply) -> float | None:
        if reply.cost is not None or reply.tokens_in is None or reply.tokens_out is None:
            return reply.cost
        harness, model = self.find(reply.model or name)
        return harness.price(model, reply.tokens_in, reply.tokens_out, reply.cache_read, reply.cache_written)


def automatic(pool: Pool) -> list[str]:
    """The CLIs that `auto` stands for."""
    return [name for name in CLIS if not pool.absent(name) and not pool.find(name)[0].uses_stray_key()]


def _known_sum(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known[1:], known[0]) if known else None


def _check_text(text: str) -> None:
    if not text.strip():
        raise failure(Cause.EMPTY, "")
    if len(text.encode(errors="replace")) > REPLY_LIMIT:
        detail = f"the reply is over the limit of {REPLY_LIMIT / MB:g} MB"
        raise CallError(Cause.FAILED, detail, "Ask for less, or use another model.")


async def _in_time(harness: Harness, model: str, call: Call) -> Reply:
    try:
        async with harness.turn(model, call.notify), asyncio.timeout(call.timeout):
            return await retrying(lambda: harness.ask(model, call), call)
    except TimeoutError:
        raise failure(Cause.TIMED_OUT, f"no reply in {call.timeout:g} s") from None
