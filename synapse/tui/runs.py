"""A debate that this process is running. It belongs to the app, so it goes on whichever screen is open."""

import asyncio
from collections.abc import Callable

from synapse import api
from synapse.session.records import step_key


class Run:
    def __init__(self, session: api.Session, options: api.Options, ended: Callable[["Run"], None]) -> None:
        self.session = session
        self.notes: list[str] = []
        self.progress: dict[str, str] = {}
        """The latest word on each step that is under way, such as a retry."""
        self.error: str | None = None
        self.result: api.Result | None = None
        self.task = asyncio.create_task(self._advance(options))
        self.task.add_done_callback(lambda _: ended(self))

    @property
    def active(self) -> bool:
        return not self.task.done()

    def stop(self) -> None:
        """Only once: a second cancellation would cut short the clean-up that the first one began."""
        if not self.task.cancelling():
            self.task.cancel()

    async def _advance(self, options: api.Options) -> None:
        try:
            self.result = await api.advance(self.session, options, self._hear)
            self.error = self.result.error
        except (api.SynapseError, OSError) as error:
            self.error = str(error)

    def _hear(self, event: api.Event) -> None:
        if event.kind == "note":
            self.notes.append(event.text)
        elif event.kind != "started":
            self.progress[step_key(event.stage, event.seat, event.round)] = event.text
