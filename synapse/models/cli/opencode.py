"""opencode: a read-only agent on the user's own providers, with one server for the whole session."""

import asyncio
from contextlib import AsyncExitStack, suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Harness, Listed, Notify, Reply
from synapse.models.causes import failure, redacted
from synapse.models.cli.opencode_1 import Version1
from synapse.models.cli.opencode_2 import Version2
from synapse.models.cli.opencode_rules import Permission, read_rules
from synapse.models.cli.opencode_server import AGENT, CHECK, ServedModel, Server
from synapse.models.cli.opencode_turn import LOGIN, Turn
from synapse.models.cli.records import own_settings
from synapse.models.cli.subscription import numbers, too_old
from synapse.models.cli.withheld import answer_within

START_LIMIT = 120
CLEANUP_LIMIT = 5
_UNRULY = "antigravity/"
"""This provider brings tools of its own, which opencode's permissions do not govern."""


class Opencode(Harness):
    tools = True
    web = True

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._starting: asyncio.Task[Server] | None = None
        self._offers: dict[str, ServedModel] = {}
        self._default = ""
        self._permissions: list[Permission] = []

    def absent(self, model: str) -> CallError | None:
        if not process.find("opencode"):
            fix = f"Run `npm install -g {Version2.package}`."
            return CallError(Cause.NOT_INSTALLED, "opencode is not on PATH", fix)
        return None

    async def prepare(self, model: str, notify: Notify) -> None:
        if not (self._starting and self._starting.done()):
            notify("starting opencode")
        server = await self._server()
        if not self._offers:
            raise CallError(Cause.NOT_LOGGED_IN, "opencode has no provider", LOGIN)
        if not model and not self._default:
            self._default = await server.usual_model()
        name = model or self._default
        if name.startswith(_UNRULY):
            raise CallError(Cause.APP_ONLY, f"{redacted(name)} cannot be kept read-only", "Name another model.")
        if name not in self._offers:
            close = [known for known in self._offers if known.endswith(f"/{name}")]
            close += get_close_matches(name, self._offers, n=1)
            fix = f'Did you mean "opencode:{close[0]}"? ' if close else ""
            fix += "`opencode models` lists its models, and `opencode auth login` adds a provider."
            raise CallError(Cause.UNKNOWN_MODEL, f'opencode has no model "{redacted(name)}"', fix)

    async def _server(self) -> Server:
        self._starting = self._starting or asyncio.create_task(self._start())
        return await asyncio.shield(self._starting)

    async def _start(self) -> Server:
        try:
            async with asyncio.timeout(START_LIMIT):
                server = await self._stack.enter_async_context((await installed_kind()).serving())
                offers = await server.offers()
                agents = await server.permissions()  # Version 2 knows its agents only once it has listed its models.
        except TimeoutError:
            raise CallError(Cause.TIMED_OUT, f"opencode did not start in {START_LIMIT} s", CHECK) from None
        self._stack.push_async_callback(_tidy, server)
        self._offers = {offer.name: offer for offer in offers if not offer.name.startswith(_UNRULY)}
        # `build` has the user's permissions. If it is turned off, our agent has them too, before its own deny.
        self._permissions = agents.get("build") or [one for one in agents[AGENT] if one != ("*", "*", "deny")]
        return server

    def context(self, model: str) -> int | None:
        if not (offer := self._offers.get(model or self._default)):
            return None
        reply = min(offer.limit["output"], offer.limit["context"] // 4)
        return offer.limit.get("input") or offer.limit["context"] - reply or None

    def takes_effort(self, model: str) -> bool:
        """Only the running server can tell which models have variants. Until then, assume that this one has."""
        offer = self._offers.get(model or self._default)
        return offer is None or any(effort in offer.variants for effort in ("low", "medium", "high"))

    async def ask(self, model: str, call: Call) -> Reply:
        server, name = await self._server(), model or self._default
        rules = partial(read_rules, theirs=self._permissions)
        return await answer_within(rules, "opencode", call, partial(self._answer, server, name))

    async def _answer(self, server: Server, name: str, call: Call) -> Reply:
        variant, note = call.effort, None
        if variant and variant not in self._offers[name].variants:
            variant, note = None, f'opencode has no "{call.effort}" variant of {name}, so it ran at its usual effort'
        text, cut_off = await _take(server, Turn(call, name, variant), self._permissions)
        if cut_off and not text.strip():
            raise failure(Cause.CUT_OFF, "the model reached its output limit with no answer")
        return Reply(text, model=f"opencode:{name}", cut_off=cut_off, note=note)

    async def check(self) -> str | None:
        await installed_kind()
        return None

    async def version(self) -> str | None:
        return await _version()

    async def catalog(self) -> list[Listed]:
        await self._server()
        return [_listed(offer) for offer in self._offers.values()]

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
        await self._stack.aclose()


async def _version() -> str | None:
    """An npm package names its version, which saves starting the program once more."""
    with suppress(CallError):
        package = own_settings(Path(process.find("opencode") or "").resolve().parent.parent / "package.json")
        if package.get("name") in (Version1.package, Version2.package):
            return str(package.get("version"))
    return await process.version("opencode")


async def installed_kind() -> type[Server]:
    """The server of the opencode on PATH. One that is too old is refused."""
    version = await _version()
    if not version:
        raise CallError(Cause.FAILED, "`opencode --version` gave no version", CHECK)
    kind = Version2 if numbers(version) >= [2] else Version1
    if error := too_old("opencode", version, kind.oldest, "opencode upgrade"):
        raise error
    return kind


async def _take(server: Server, turn: Turn, permissions: list[Permission]) -> tuple[str, bool]:
    """The answer to a turn. However it ends, it is stopped, and what it cost is recorded."""
    session = await server.new_session(turn, permissions)
    server.turns[session] = turn
    asking = asyncio.create_task(server.answer(session, turn))
    try:
        endings: list[asyncio.Future[Any]] = [asking, turn.hopeless]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if turn.hopeless.done():
            raise turn.hopeless.result()
        return asking.result()
    finally:
        del server.turns[session]
        try:
            with suppress(CallError, TimeoutError):
                async with asyncio.timeout(CLEANUP_LIMIT):
                    while not asking.done():  # An abort that overtakes the brief does nothing.
                        await server.abort(session)
                        await asyncio.wait([asking], timeout=0.2)
                    turn.call.paid.append(_usage(await server.request(f"/session/{session}")))
        finally:
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)


async def _tidy(server: Server) -> None:
    with suppress(CallError, TimeoutError):
        async with asyncio.timeout(CLEANUP_LIMIT):
            await server.tidy()


def _usage(session: Any) -> Reply:
    """The totals over all tool rounds. opencode prices cached tokens as such, and writes 0 where it does not know."""
    tokens, cache = session["tokens"], session["tokens"]["cache"]
    return Reply(
        "",
        tokens_in=tokens["input"] + cache["read"] + cache["write"] or None,
        tokens_out=tokens["output"] + tokens["reasoning"] or None,
        cost=session["cost"] or None,
        cache_read=cache["read"],
        cache_written=cache["write"],
    )


def _listed(offer: ServedModel) -> Listed:
    prices = offer.cost.get("input"), offer.cost.get("output")
    price_in, price_out = prices if any(prices) else (None, None)
    return Listed(offer.name, offer.name.partition("/")[0], price_in, price_out, offer.limit["context"] or None)
