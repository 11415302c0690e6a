"""One brief on opencode, and what is heard of it until its answer comes."""

import asyncio
import time

from synapse.models.base import Call, CallError, Cause
from synapse.models.causes import FIXES, TRANSIENT, classify, redacted
from synapse.models.retries import ATTEMPTS, LONGEST_WAIT

LOGIN = "Run `opencode auth login`."


class Turn:
    """Left alone, opencode would wait an hour to retry, or ask again without end. This tells when to give up."""

    def __init__(self, call: Call, name: str, variant: str | None) -> None:
        self.call = call
        self.provider, _, self.model = name.partition("/")
        self.variant = {"variant": variant} if variant else {}
        self.hopeless: asyncio.Future[CallError] = asyncio.Future()
        self.text_parts: set[str] = set()
        self._unfinished: set[str] = set()

    def stops_short(self, message_id: str) -> None:
        self._unfinished.add(message_id)
        if len(self._unfinished) >= ATTEMPTS:
            self._give_up(CallError(Cause.CUT_OFF, "the provider's reply stops short of its end", FIXES[Cause.CUT_OFF]))

    def retries(self, error: CallError, failures: int, at_ms: float) -> None:
        wait = max(0, at_ms / 1000 - time.time())
        if error.cause not in (*TRANSIENT, Cause.FAILED) or failures >= ATTEMPTS:
            self._give_up(error)
        elif wait > min(LONGEST_WAIT, self.call.timeout):
            detail = f"{error.detail.rstrip('.')}; the next try would be in {wait:.0f} s"
            self._give_up(CallError(Cause.THROTTLED, detail, FIXES[Cause.THROTTLED]))
        else:
            self.call.notify(f"{error.cause}; trying again in {wait:.0f} s")

    def _give_up(self, error: CallError) -> None:
        if not self.hopeless.done():
            self.hopeless.set_result(error)


def failure(message: str, status: int | None = None, cause: Cause | None = None) -> CallError:
    """The error for what a provider said. `cause` is given where opencode itself has named it."""
    if cause:
        return CallError(cause, redacted(message), LOGIN if cause is Cause.NOT_LOGGED_IN else FIXES[cause])
    return classify(status, message, login=LOGIN, retried=True)
