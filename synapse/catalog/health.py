"""What works on this machine, and why not."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from synapse.catalog.cache import load_cached, save_cached
from synapse.config import Config
from synapse.errors import BadInput
from synapse.models.base import Call, CallError, Cause, Harness, by_hand
from synapse.models.cli import CLIS
from synapse.models.pool import BUILT_IN, Pool

T = TypeVar("T")


@dataclass(frozen=True)
class Health:
    name: str
    """A harness, or for a ping the whole --model value."""
    at: float
    """When this was found out, in seconds since the epoch."""
    cause: Cause | None = None
    """None if nothing is known to be wrong."""
    detail: str = ""
    fix: str = ""
    version: str | None = None
    note: str = ""
    needs_model: bool = False
    """The name alone cannot be called: it takes `:model`."""
    tested: bool = True
    """Its provider has answered. A program on PATH, or a saved login that may have lapsed, does not show that."""

    @property
    def status(self) -> str:
        return self.cause or ("fine" if self.tested else "not tested")

    @classmethod
    def of(cls, name: str, error: CallError | None) -> "Health":
        return cls(name, time.time(), error.cause, error.detail, error.fix) if error else cls(name, time.time())


def sources(config: Config) -> list[str]:
    """Every harness that runs a model."""
    return list(dict.fromkeys([*(name for name in BUILT_IN if name != "file"), *config.harnesses]))


async def consult(pool: Pool, name: str, question: Callable[[Harness], Awaitable[T]], timeout: float) -> T | CallError:
    """One harness's answer, or why it gave none, so that a broken one cannot hide the others."""
    try:
        async with asyncio.timeout(timeout):
            return await question(pool.find(name)[0])
    except CallError as error:
        return error
    except TimeoutError:
        return CallError(Cause.TIMED_OUT, f"no answer in {timeout:g} s", f"Check that {name} runs and can be reached.")
    except Exception as error:  # only its kind: the text of an unforeseen error could hold a key
        return CallError(Cause.FAILED, f"{name} raised {type(error).__name__}", f"Check how {name} is set up.")


def missing(harness: Harness) -> CallError | None:
    """Why no model at all can run on a harness."""
    error = harness.absent("")
    return harness.absent("any") if error and error.cause is Cause.UNKNOWN_MODEL else error


async def examine(config: Config, timeout: float = 20) -> list[Health]:
    """Each harness, provider and config entry. It calls no model, so fine means only that nothing is visibly wrong."""

    async def one(pool: Pool, name: str) -> Health:
        found = Health.of(name, None)

        async def look(harness: Harness) -> None:
            nonlocal found
            if error := missing(harness):
                raise error
            found = replace(found, needs_model=harness.absent("") is not None)
            found = replace(found, version=await harness.version())
            if error := harness.outdated(found.version):
                raise error
            note = await harness.check()
            unknown = "only a ping shows whether it is logged in" if name in CLIS else ""
            found = replace(found, note=note or unknown, tested=note is not None and name not in CLIS)

        error = await consult(pool, name, look, timeout)
        return replace(found, cause=error.cause, detail=error.detail, fix=error.fix) if error else found

    async with Pool(config) as pool:
        return await asyncio.gather(*(one(pool, name) for name in sources(config)))


async def ping(pool: Pool, name: str, brief: str, system: str, timeout: float = 60) -> Health:
    """Make one real call, and keep how it went."""
    if by_hand(name):
        raise BadInput("a file seat calls no model, so there is nothing to ping. Name a model.")
    try:
        reply = await pool.ask(name, Call(brief, seat="ping", stage="ping", system=system, timeout=timeout))
        result = replace(Health.of(name, None), note=reply.note or "")
    except CallError as error:
        result = Health.of(name, error)
    save_cached("pings", {**last_pings(), name: result})
    return result


def last_pings() -> dict[str, Health]:
    """The latest ping of each --model value."""
    return load_cached("pings", dict[str, Health]) or {}
