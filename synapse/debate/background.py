"""Debates that run in the background of a server, for callers who are not the user at a terminal."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from msgspec import structs

from synapse.debate.draft import draft
from synapse.debate.events import Event
from synapse.debate.history import Summary, find_session, session_folders, summarise
from synapse.debate.options import Options, Wishes
from synapse.debate.places import SESSIONS
from synapse.debate.running import advance
from synapse.debate.session import Session
from synapse.errors import BadInput, SynapseError
from synapse.files import inside

REMEMBERED = 50
"""How many ended runs keep their events and their error. Everything else about them is in their folders."""


class Busy(SynapseError):
    """The server already runs as many debates as it may."""


class Run:
    """One attempt to finish a session."""

    def __init__(self, session: Session, options: Options) -> None:
        self.name = session.name
        self.events: list[Event] = []
        self.error: str | None = None
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._advance(session, options))
        self._task.add_done_callback(lambda _: self._changed.set())

    async def _advance(self, session: Session, options: Options) -> None:
        try:
            await advance(session, options, self._hear)
        except (SynapseError, OSError) as error:
            self.error = str(error)
        except Exception as error:  # a bug in one debate must neither go unseen nor end the others
            logging.getLogger(__name__).exception("%s failed", self.name)
            self.error = f"Synapse failed ({type(error).__name__}). The server's stderr has the details."

    def _hear(self, event: Event) -> None:
        self.events.append(event)
        self._changed.set()

    @property
    def active(self) -> bool:
        return not self._task.done()

    @property
    def stopping(self) -> bool:
        return self.active and bool(self._task.cancelling())

    async def follow(self, start: int = 0) -> AsyncIterator[Event]:
        """The events so far, from number `start`, and then each new one until the run ends."""
        while self.active or start < len(self.events):
            if start < len(self.events):
                yield self.events[start]
                start += 1
            else:
                self._changed.clear()
                await self._changed.wait()

    def cancel(self) -> None:
        """Stop the seats. Only the first call counts, since a second would interrupt their clean-up."""
        if not self.stopping:
            self._task.cancel()

    async def wait(self) -> None:
        await asyncio.wait([self._task])


class Background:
    """The debates of one server. Its callers choose wishes, and paths inside the project; never a permission."""

    def __init__(self, config: Path | None, limit: int, wait: bool | None = None) -> None:
        """`wait` says whether to wait for `file` seats; by default each session's own setting does."""
        self.options = Options(config=config, cwd=Path.cwd(), confined=True, wait=wait)
        self.limit = limit
        self.runs: dict[str, Run] = {}
        self._drafting = 0
        self._closed = False

    def find(self, name: str | None) -> Session:
        """A session that was taken back before its first call has no folder, so only its run can say why."""
        try:
            return find_session(name, self.options.here, confined=True)
        except BadInput:
            if (run := self.runs.get(name or "")) and run.error:
                raise BadInput(run.error) from None
            raise

    async def start(
        self, problem: str, wishes: Wishes, dir: str | None = None, general: bool = False, files: Sequence[str] = ()
    ) -> Run:
        self._check_room()
        if "\0" in (dir or "") + (wishes.base or ""):
            raise BadInput("dir and base cannot hold a NUL character. Check them.")
        asked = structs.asdict(wishes)
        options = structs.replace(self.options, **asked, dir=Path(dir) if dir else None, general=general, files=files)
        self._drafting += 1
        try:
            session = await asyncio.to_thread(lambda: draft(problem, options).start())
        finally:
            self._drafting -= 1
        return self._launch(session)

    async def resume(self, session: Session) -> Run:
        """Ask for what the session lacks. If this server is at that already, nothing is asked twice."""
        await asyncio.to_thread(getattr, session, "record")  # refuses a damaged folder, or an agent's
        while (run := self.runs.get(session.name)) and run.active:
            if not run.stopping:
                return run
            await run.wait()
        self._check_room()
        return self._launch(session)

    def summary(self, session: Session) -> Summary:
        """A run counts as running from before it takes the session's lock until its seats are gone."""
        run = self.runs.get(session.name)
        active = run and run.active
        summary = summarise(session.folder)
        return structs.replace(summary, state="running") if active else summary

    def summaries(self, limit: int) -> list[Summary]:
        here = self.options.here
        folders = session_folders(here)[:limit] if inside(here / SESSIONS, here) else []
        return [self.summary(Session(folder)) for folder in folders]

    async def idle(self, session: Session) -> Summary:
        """Return once nothing runs the session, here or in another process."""
        while (summary := await asyncio.to_thread(self.summary, session)).state == "running" and not self._closed:
            await asyncio.sleep(0.25)
        return summary

    def error(self, summary: Summary) -> str | None:
        """Why a session is not finished, as far as this server knows."""
        run = self.runs.get(summary.name)
        if run and run.error and summary.state in ("unfinished", "waiting", "damaged"):
            return run.error
        return summary.tally if summary.state == "damaged" else None

    async def close(self) -> None:
        self._closed = True
        for run in self.runs.values():
            run.cancel()
        await asyncio.gather(*(run.wait() for run in self.runs.values()))

    def _check_room(self) -> None:
        if self._drafting + sum(run.active for run in self.runs.values()) >= self.limit:
            raise Busy(f"this server runs at most {self.limit} debates at once. Wait for one to end, or stop one.")

    def _launch(self, session: Session) -> Run:
        for name in [name for name, run in self.runs.items() if not run.active][:-REMEMBERED]:
            del self.runs[name]
        self.runs.pop(session.name, None)
        run = self.runs[session.name] = Run(session, self.options)
        return run
