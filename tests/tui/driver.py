"""Drives the app as a person does: by pressing keys and reading the screen."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager

from synapse.tui.app import Synapse


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def segments(self):
        return [list(strip) for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join("".join(segment.text for segment in row) for row in self.segments)

    async def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"the condition never held on this screen:\n{self.text}"
            assert self.app.is_running, "the app has ended"
            await asyncio.sleep(0.02)

    async def see(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def press(self, *keys, see=""):
        await self.pilot.press(*keys)
        await self.see(see)


@asynccontextmanager
async def opened(size=(80, 24), **options):
    async with Synapse(**options).run_test(size=size, notifications=True) as pilot:
        yield Driver(pilot)


def in_loop(test):
    """Lets pytest run an async test."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run
