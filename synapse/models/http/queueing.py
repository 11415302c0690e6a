"""Seats take turns on a key that allows only so many requests at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from synapse.models.base import Call, CallError, Cause, Reply
from synapse.models.http.endpoints import Endpoint
from synapse.models.retries import LONGEST_WAIT


class KeyQueue:
    """Requests go out together. One that is throttled while another runs waits for that one to end."""

    def __init__(self) -> None:
        self._running = 0
        self._ended = asyncio.Condition()

    async def take(self, send: Callable[[], Awaitable[Reply]], call: Call) -> Reply:
        try:
            while True:
                self._running += 1
                try:
                    return await send()
                except CallError as error:
                    wait = error.retry_after or 0.05
                    if error.cause is not Cause.THROTTLED or self._running == 1 or wait > LONGEST_WAIT:
                        raise
                finally:
                    self._running -= 1
                call.notify("throttled; waiting for its turn on the key")
                ready = time.monotonic() + wait
                async with self._ended:
                    await self._ended.wait()
                await asyncio.sleep(max(ready - time.monotonic(), 0.05))  # The server needs a moment to see the end.
        finally:
            async with self._ended:
                self._ended.notify()


_SHARED: WeakValueDictionary[object, KeyQueue] = WeakValueDictionary()


def queue_for(endpoint: Endpoint) -> KeyQueue:
    """Two entries of a config may use one key."""
    return _SHARED.setdefault((asyncio.get_running_loop(), endpoint.host, endpoint.key), KeyQueue())
