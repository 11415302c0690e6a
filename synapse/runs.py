"""Work that goes on in the background: the one way in which the TUI, the web and MCP run a session.

Each run has a thread and an event loop of its own, so its imports and writes never stall the front end.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from synapse import api
from synapse.api import CallStatus, Event, Options, Session, Summary
from synapse.consensus.result import Usage
from synapse.errors import BadInput, SynapseError
from synapse.session.access import access_of
from synapse.session.history import summarise
from synapse.session.records import step_key
from synapse.session.status import call_statuses, describe
from synapse.session.usage import usage

REMEMBERED = 50
"""How many ended runs keep their events and their error. Everything else about them is in their folders."""
POLL = 0.03
"""Seconds between two looks at a run, for those who wait for it."""


class Busy(SynapseError):
    """As many debates are running as may."""


class Run:
    """One attempt to finish or to recheck a session. Any thread may use it."""

    def __init__(self, session: Session, work: Callable[["Run"], Awaitable[object]], rechecks: bool) -> None:
        self.session, self.rechecks = session, rechecks
        self.events: list[Event] = []
        """All but those that only say what a seat is doing."""
        self.doing: dict[str, str] = {}
        """The latest word on each call that is under way, by its step."""
        self.error: Exception | None = None
        self.active, self.stopping = True, False
        self.can_go_on = False
        """Whether enough seats have answered to go on without the rest."""
        self.going_on = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._do(work))
        self._thread = threading.Thread(target=self._main, daemon=True)
        self._thread.start()

    def hear(self, event: Event) -> None:
        if event.kind in ("asking", "progress"):
            self.doing[step_key(event.stage, event.seat, event.round)] = event.text
        elif event.kind in ("answered", "failed"):
            self.doing.pop(step_key(event.stage, event.seat, event.round), None)
        self.can_go_on = event.detail == "quorum" or (self.can_go_on and bool(self.doing))
        if not event.is_activity:
            self.events.append(event)

    def go_on(self) -> None:
        """Stop waiting for the seats that are still thinking. Before there is a quorum it does nothing."""
        self.going_on.set()

    def stop(self) -> None:
        """Stop the seats. No finished reply is lost. A second cancellation would cut the clean-up short."""
        if not self.stopping:
            self.stopping = True
            with suppress(RuntimeError):  # it has just ended
                self._loop.call_soon_threadsafe(self._task.cancel)

    async def wait(self) -> None:
        while self.active:
            await asyncio.sleep(POLL)

    async def follow(self, seen: int = 0) -> AsyncIterator[Event]:
        """The events so far, after the first `seen`, and then each new one until the run ends."""
        while self.active or seen < len(self.events):
            if seen < len(self.events):
                yield self.events[seen]
                seen += 1
            else:
                await asyncio.sleep(POLL)

    async def _do(self, work: Callable[["Run"], Awaitable[object]]) -> None:
        try:
            await work(self)
        except (SynapseError, OSError) as error:
            self.error = error
        except Exception as error:  # a bug in one debate must neither go unseen nor end the others
            logging.getLogger(__name__).exception("A debate failed")
            self.error = SynapseError(f"Synapse failed with {error!r}. Finished replies are saved.")

    def _main(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop), suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)
        finally:
            self.active = self.can_go_on = False


class Status(Summary, kw_only=True):
    """Where a session stands, call by call."""

    error: str | None = None
    problem: str = ""
    setup: list[str] = []  # noqa: RUF012
    """What goes to whom."""
    notes: list[str] = []  # noqa: RUF012
    calls: list[CallStatus] = []  # noqa: RUF012
    usage: Usage | None = None
    resumable: bool = False
    can_go_on: bool = False


class Runs:
    """The runs of one front end. Its methods read and write files, so an event loop calls them in a thread."""

    def __init__(self, options: Options, limit: int) -> None:
        """`options` apply to every run: the config, `cwd`, `confined` and `wait`."""
        self.options, self.limit = structs.replace(options, cwd=options.here), limit
        self.latest: dict[str, Run] = {}
        """Each session's latest run, by its name."""
        self._lock = threading.RLock()
        self._closed = False

    def with_own(self, asked: Options) -> Options:
        """What a caller asks for, with this front end's config and limits."""
        own = self.options
        return structs.replace(asked, config=own.config, cwd=own.cwd, confined=own.confined, wait=own.wait)

    def find(self, name: str | None) -> Session:
        """A session that was refused before its first call has no folder, so only its run can say why."""
        run = self.latest.get(name or "")
        if run and run.error and not run.session.folder.exists():
            raise BadInput(str(run.error))
        return api.find_session(name, self.options.here, self.options.confined)

    def start(self, draft: api.Draft, reuse: Session | None = None) -> Run:
        """Make the draft with `with_own(options)`. Replies to unchanged briefs are taken from `reuse`."""
        with self._lock:
            self._check_room()
            return self._advance(draft.start(), draft.options, reuse)

    def resume(self, session: Session, asked: Options | None = None) -> Run:
        """Ask for what the session lacks. While it runs, or is being stopped, this starts nothing."""
        _ = session.record  # refuses a damaged folder, or an agent's
        return self._advance(session, self.with_own(asked or Options()), None)

    def recheck(self, session: Session, asked: Options | None = None) -> Run:
        options = self.with_own(asked or Options())
        return self._launch(session, lambda run: api.recheck(run.session, options, run.hear), rechecks=True)

    def _advance(self, session: Session, options: Options, reuse: Session | None) -> Run:
        return self._launch(session, lambda run: api.advance(run.session, options, run.hear, reuse, go_on=run.going_on))

    def _launch(self, session: Session, work: Callable[[Run], Awaitable[object]], rechecks: bool = False) -> Run:
        with self._lock:
            if (run := self.latest.get(session.name)) and run.active:
                return run
            self._check_room()
            for old in [name for name, one in self.latest.items() if not one.active][:-REMEMBERED]:
                del self.latest[old]
            run = self.latest[session.name] = Run(session, work, rechecks)
            return run

    def _check_room(self) -> None:
        if self._closed:
            raise SynapseError("Synapse is stopping. Start it again.")
        if len(self.active()) >= self.limit:
            raise Busy(f"at most {self.limit} debates can run at once. Wait for one to end, or stop one.")

    def active(self) -> list[Run]:
        return [run for run in list(self.latest.values()) if run.active]

    def summary(self, folder: Path) -> Summary:
        """A run counts as running from before it takes the session's lock until its seats are gone."""
        run = self.latest.get(folder.name)
        active = run and run.active
        summary = summarise(folder)
        return structs.replace(summary, state="running") if active else summary

    def summaries(self, limit: int | None = None, words: str = "") -> list[Summary]:
        active = {run.session.name for run in self.active()}
        found = api.list_sessions(self.options.here, limit, words)
        return [structs.replace(one, state="running") if one.name in active else one for one in found]

    def error(self, summary: Summary) -> str | None:
        """Why a session is damaged, or why its latest run here failed."""
        run = self.latest.get(summary.name)
        finished = summary.state in ("undecided", "done")  # perhaps by another process, after this run failed
        if run and run.error and summary.state != "running" and run.rechecks == finished:
            return str(run.error)
        return summary.tally if summary.state == "damaged" else None

    def status(self, session: Session, replies: bool = False) -> Status:
        """Read afresh from the folder, so it does not matter who runs the session."""
        session, summary, run = Session(session.folder), self.summary(session.folder), self.latest.get(session.name)
        status = Status(**structs.asdict(summary), error=self.error(summary))
        if status.state == "damaged":
            return status
        status.problem, status.calls = session.problem, call_statuses(session, status.state == "running", replies)
        if not session.by_agent:
            status.usage = usage([call for call in session.record.calls if call.state != "asked"])
            status.resumable = status.state in ("unfinished", "waiting")
            try:
                status.setup = describe(session.record.settings, session.material, access_of(session, self.options))
            except BadInput as error:
                status.setup = [str(error)]
        if run:
            status.can_go_on = run.can_go_on
            status.notes = [event.text for event in run.events if event.kind == "note" and not event.detail]
            for call in status.calls:
                if run.active and call.label in ("to come", "thinking"):
                    call.note = run.doing.get(call.step, "")
        return status

    async def idle(self, session: Session) -> Summary:
        """Return once nothing runs the session, here or in another process."""
        while (summary := await asyncio.to_thread(self.summary, session.folder)).state == "running":
            if self._closed:
                break
            await asyncio.sleep(0.25)
        return summary

    async def close(self) -> None:
        """Stop every run, and wait until its seats are gone and its session is unlocked."""
        self._closed = True
        for run in self.active():
            run.stop()
        for run in self.active():
            await run.wait()
