"""Drives the app as a person does: by pressing keys and reading the screen."""

import asyncio
import functools
import gc
import time
from contextlib import asynccontextmanager

from textual.events import Key
from textual.keys import key_to_character

import synapse
from synapse.tui.app import SynapseApp


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.painted = self.read = None
        self.app.post_display_hook = lambda: setattr(self, "painted", object())

    @property
    def segments(self):
        return [list(strip) for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        """It is read again only once the screen has changed, which makes polling it cheap."""
        now = self.app.screen, self.painted
        if not self.read or self.read[0] != now:
            self.read = now, "\n".join("".join(segment.text for segment in row) for row in self.segments)
        return self.read[1]

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"the condition never held on this screen:\n{self.text}"
            assert self.app.is_running, "the app has ended"
            await asyncio.sleep(0.005)

    async def see(self, *texts):
        await self.until(lambda: all(map(self.text.__contains__, texts)))

    async def press(self, *keys, see=""):
        """Each key is handled before the next. The pilot's own `press` would also wait for the CPU to be idle."""
        for key in keys:
            self.app.post_message(Key(key, key_to_character(key)))
            while any(node.message_queue_size for node in [self.app, *self.app.screen.walk_children(with_self=True)]):
                await self.pilot._wait_for_screen()
        if see:
            await self.see(see)

    async def enter(self, text, then="enter", see=""):
        """Replace the text of the box that has the focus, as pasting over it would."""
        box = self.app.focused
        setattr(box, "value" if hasattr(box, "value") else "text", text)
        await self.press(then, see=see)

    async def change(self, label, see=""):
        """Press enter on the line of a form or of the settings that has this label."""
        rows = self.app.screen.query("Rows").first()
        self.app.screen.set_focus(rows)
        rows.go_to([rows.cells(item)[0].plain for item in rows.items].index(label))
        await self.press("enter", see=see)


@asynccontextmanager
async def opened(size=(80, 24), **options):
    async with SynapseApp(**options).run_test(size=size, notifications=True) as pilot:
        yield Driver(pilot)


async def debate(problem="Why 401?", **options):
    await synapse.advance(synapse.draft(problem, synapse.Options(**options)).start())


def in_loop(test):
    """Lets pytest run an async test."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        gc.disable()  # Textual makes many short-lived objects, and collecting them takes a fifth of the time.
        try:
            asyncio.run(test(*arguments, **fixtures))
        finally:
            gc.enable()

    return run
