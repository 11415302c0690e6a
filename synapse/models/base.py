"""What every harness takes, returns and raises."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from synapse.files import MB
from synapse.models import prices

REPLY_LIMIT = 1 * MB
Effort = Literal["low", "medium", "high"]
Notify = Callable[[str], None]
"""Takes one short line of progress, such as a retry or a download."""


def by_hand(model: str) -> bool:
    """Whether this is a `file` seat, whose reply a person or an agent writes."""
    return model.partition(":")[0] == "file"


class Cause(StrEnum):
    NOT_INSTALLED = "not installed"
    UNKNOWN_MODEL = "unknown model"
    NOT_LOGGED_IN = "not logged in"
    NO_CREDIT = "no credit"
    NO_ACCESS = "no access"
    BLOCKED = "blocked"
    THROTTLED = "throttled"
    APP_ONLY = "app-only"
    TOO_LONG = "too long for the model"
    REFUSED = "refused"
    CUT_OFF = "cut off"
    TIMED_OUT = "timed out"
    EMPTY = "empty reply"
    OUTDATED = "outdated"
    NO_TOOLS = "cannot use tools"
    """The harness now knows that, so the call is made again with a brief for a model without tools."""
    FAILED = "failed"


class Reading(StrEnum):
    """How a model gets to see the project."""

    ITSELF = "itself"
    """Its harness has tools of its own."""
    TOOLS = "tools"
    """Synapse lends it tools, and its brief starts it off with a few passages."""
    PASSAGES = "passages"
    """It opens nothing, so its brief carries as many passages as fit."""


class Activity:
    """Hears what a model is doing during a call. This one ignores it all."""

    def reads(self, path: str) -> None:
        """It opens a file, named as the model named it."""

    def searches(self, pattern: str) -> None:
        """It searches or lists files, or runs a command."""

    def writes(self, text: str) -> None:
        """The next piece of its reply has arrived."""


class CallError(Exception):
    """A call that gave no reply.

    `retry_after` is set when the fault is transient and the harness has not retried it itself: the seconds that the
    provider asked for, or 0 to leave the wait to the pool.
    """

    spent: "Reply | None" = None
    """The tokens and cost of what was paid for all the same. The pool sets it."""

    def __init__(self, cause: Cause, detail: str, fix: str, retry_after: float | None = None) -> None:
        super().__init__(f"{cause}{': ' + detail.rstrip('. ') if detail else ''}. {fix}".strip())
        self.cause, self.detail, self.fix, self.retry_after = cause, detail, fix, retry_after


@dataclass(frozen=True)
class Call:
    brief: str
    seat: str
    stage: str
    system: str
    """The standing instruction, for a harness that must replace its own."""
    timeout: float = 600
    project: Path | None = None
    """The snapshot, or None when the call reads nothing."""
    original: Path | None = None
    """The folder that the snapshot copies. The user's own rules name files by this path."""
    reading: Reading | None = None
    """What the brief was written for. By default it is what `Harness.reading` says at the time of the call."""
    location: str = ""
    """Says where the snapshot is. A harness that does not run inside it appends this to the brief."""
    web: bool = False
    schema: dict[str, Any] | None = None
    """The JSON schema of the reply, for a harness that can hold a model to one."""
    reply_path: Path | None = None
    whole: Callable[[str], bool] = bool
    """Whether a reply looks complete."""
    notify: Notify = lambda line: None
    activity: Activity = field(default_factory=Activity)
    effort: Effort | None = None
    """How hard to think, for a harness that has such a setting."""
    allowance: int | None = None
    """Under a budget, the input tokens that all the turns of this call may take together."""
    paid: list["Reply"] = field(default_factory=list)
    """A harness adds each paid request that it does not return, such as a turn with tools. The pool adds them up."""


@dataclass(frozen=True)
class Reply:
    text: str
    model: str | None = None
    """What really answered, written as a --model value, where that says more than the name asked for."""
    tokens_in: int | None = None
    """Cached tokens included."""
    tokens_out: int | None = None
    cost: float | None = None
    """Dollars. None is unknown, which is not 0."""
    cut_off: bool = False
    note: str | None = None
    """Something the report must say about this reply, such as a fallback."""
    cache_read: int = 0
    """How many of `tokens_in` came from the provider's cache."""
    cache_written: int = 0
    """How many of `tokens_in` went into it, where the provider charges for that."""


@dataclass(frozen=True)
class Listed:
    """A model that a harness offers. Prices are dollars per million tokens."""

    model: str
    provider: str
    price_in: float | None = None
    price_out: float | None = None
    context: int | None = None


class Harness(ABC):
    """One way to reach models, made once per session. `model` is what follows the colon in its name, or ""."""

    provider = ""
    tools = False
    """It reads the snapshot itself; otherwise its briefs carry a selection of files."""
    web = False
    """It can search the web when a call allows that."""
    pointless_retry = False
    """Asking again costs minutes and would give the same reply."""

    def absent(self, model: str) -> CallError | None:
        """Why it cannot run here, as far as can be told at once and without starting anything."""
        return None

    def uses_stray_key(self) -> bool:
        """Whether it would pay with a key that merely lies in the environment. Then `auto` does not seat it."""
        return False

    async def prepare(self, model: str, notify: Notify) -> None:
        """Start or load what a call needs, outside the call's timeout. It is called often, and concurrently."""
        return

    def turn(self, model: str, notify: Notify) -> AbstractAsyncContextManager[None]:
        """Held for the length of a call, by a model that answers one at a time. The wait is outside the timeout."""
        return nullcontext()

    def reading(self, model: str) -> Reading:
        return Reading.ITSELF if self.tools else Reading.PASSAGES

    def takes_effort(self, model: str) -> bool:
        """Whether `Call.effort` reaches this model."""
        return False

    def maker(self, model: str) -> str:
        """Whose price list applies."""
        return self.provider

    def context(self, model: str) -> int | None:
        """The tokens of brief that the model can hold, where known."""
        return prices.context_window(self.maker(model), model)

    def price(
        self, model: str, tokens_in: int, tokens_out: int, cache_read: int = 0, cache_written: int = 0
    ) -> float | None:
        """The list price of a request, where known. The cached tokens are among `tokens_in`."""
        return prices.price(self.maker(model), model, tokens_in, tokens_out, cache_read, cache_written)

    def listed(self, name: str, model: str, context: int | None = None) -> Listed:
        """The catalog's entry for a name, which may be an alias of `model`."""
        maker = self.maker(model)
        return Listed(name, maker, *prices.per_million(maker, model), context or prices.context_window(maker, model))

    @abstractmethod
    async def ask(self, model: str, call: Call) -> Reply:
        """One attempt. The pool sets the deadline by cancelling it; then it must leave nothing running."""

    async def check(self) -> str | None:
        """Test the login or key without calling a model: what was found, a CallError, or None if it cannot be told."""
        return None

    async def version(self) -> str | None:
        return None

    def outdated(self, version: str | None) -> CallError | None:
        return None

    async def catalog(self) -> list[Listed]:
        """The models on offer, found without calling one."""
        return []

    async def close(self) -> None:
        return
