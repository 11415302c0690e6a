"""How often, and after what wait, a transient fault is tried again."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from synapse.models.base import Call, CallError, Cause

ATTEMPTS = 3
PATIENT_ATTEMPTS = 8
"""For a call that is throttled after paid turns. The waits then add up to a minute, when most limits are reset."""
LONGEST_WAIT = 60
Result = TypeVar("Result")


async def retrying(ask: Callable[[], Awaitable[Result]], call: Call) -> Result:
    """Ask until a transient fault has passed. An error that comes out of here is not tried again."""
    attempt = 1
    while True:
        try:
            return await ask()
        except CallError as error:
            most = PATIENT_ATTEMPTS if call.paid and error.cause is Cause.THROTTLED else ATTEMPTS
            if error.retry_after is None or error.retry_after > min(LONGEST_WAIT, call.timeout) or attempt >= most:
                error.retry_after = None
                raise
            wait = error.retry_after or 2**attempt / 4
            call.notify(f"{error.cause}; trying again in {wait:g} s")
            await asyncio.sleep(wait)
        attempt += 1
