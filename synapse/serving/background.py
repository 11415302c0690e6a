"""Debates that run in the background of a server, for callers who are not the user at a terminal."""

import asyncio
import itertools
import subprocess
from collections.abc import AsyncIterator, Callable, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import structs

from synapse.debate.events import Event
from synapse.errors import BadInput, SynapseError
from synapse.files import inside
from synapse.options import SESSION, Options, names
from synapse.serving.worker import COMMAND, Ended, Job, Line
from synapse.session.folder import REPORT, Session
from synapse.session.history import Summary, find_session, session_folders, summarise
from synapse.session.places import SESSIONS

REMEMBERED = 50
"""How many ended runs keep their events and their error. Everything else about them is in their folders."""


class Busy(SynapseError):
    """The server already runs as many debates as it may."""


class Run:
    """One attempt to finish a session."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self.name = ""
        self.events: list[Event] = []
        self.error: Exception | None = None
        self.active, self.stopping = True, False
        self._stop, self._changed = stop, asyncio.Event()

    def hear(self, news: str | Event | Ended) -> None:
        if isinstance(news, Event):
            self.events.append(news)
        elif isinstance(news, Ended):
            self.active, self.error = False, news.error
        else:
            self.name = news
        self._changed.set()

    async def until(self, condition: Callable[[], object]) -> None:
        """Return when the condition holds, or the run has ended."""
        while self.active and not condition():
            self._changed.clear()
            await self._changed.wait()

    async def wait(self) -> None:
        await self.until(lambda: False)

    async def follow(self, seen: int = 0) -> AsyncIterator[Event]:
        """The events so far, after the first `seen`, and then each new one until the run ends."""
        for number in itertools.count(seen):
            await self.until(lambda: number < len(self.events))  # noqa: B023
            if number >= len(self.events):
                return
            yield self.events[number]

    def cancel(self) -> None:
        """Stop the seats. No finished reply is lost."""
        self.stopping = True
        self._stop()


class Background:
    """The debates of one server. Its callers choose wishes, and paths inside the project; never a permission."""

    def __init__(self, config: Path | None, limit: int, wait: bool | None = None) -> None:
        """`wait` says whether to wait for `file` seats; by default each session's own setting does."""
        self.options = Options(config=config, cwd=Path.cwd(), confined=True, wait=wait)
        self.limit = limit
        self.runs: dict[str, Run] = {}
        """Each session's latest run."""
        self._active: dict[int, Run] = {}
        self._numbers = itertools.count()
        self._line: Line | None = None
        self._closed = False

    def find(self, name: str | None) -> Session:
        """A session that was taken back before its first call has no folder, so only its run can say why."""
        try:
            return find_session(name, self.options.here, confined=True)
        except BadInput:
            if (run := self.runs.get(name or "")) and run.error:
                raise BadInput(str(run.error)) from None
            raise

    async def start(
        self, problem: str, wishes: Options, dir: str | None = None, general: bool = False, files: Sequence[str] = ()
    ) -> Run:
        """Returns once the session has its folder."""
        if "\0" in (dir or "") + (wishes.base or ""):
            raise BadInput("dir and base cannot hold a NUL character. Check them.")
        asked = {name: getattr(wishes, name) for name in names(SESSION) if name != "general"} | {
            "wait": self.options.wait
        }
        options = structs.replace(self.options, **asked, dir=Path(dir) if dir else None, general=general, files=files)
        run = self._launch(Job(problem, options))
        try:
            await run.until(lambda: run.name)
        except asyncio.CancelledError:
            run.cancel()
            raise
        if not run.name:
            raise run.error or SynapseError("the server is stopping. Start it again.")
        return run

    async def resume(self, session: Session) -> Run:
        """Ask for what the session lacks. If this server is at that already, nothing is asked twice."""
        await asyncio.to_thread(getattr, session, "record")  # refuses a damaged folder, or an agent's
        while (run := self.runs.get(session.name)) and run.active:
            if not run.stopping:
                return run
            await run.wait()
        run = self._launch(Job(session.folder, self.options))
        self._name(run, session.name)
        return run

    def summary(self, folder: Path) -> Summary:
        """A run counts as running from before it takes the session's lock until its seats are gone."""
        run = self.runs.get(folder.name)
        active = run and run.active
        summary = _summary(folder, _version(folder / "session.json"), _version(folder / REPORT))
        if active:
            return structs.replace(summary, state="running")
        return summary if summary.state in ("undecided", "done") else summarise(folder)

    def summaries(self, limit: int) -> list[Summary]:
        here = self.options.here
        return list(map(self.summary, session_folders(here)[:limit])) if inside(here / SESSIONS, here) else []

    async def idle(self, session: Session) -> Summary:
        """Return once nothing runs the session, here or in another process."""
        while (summary := await asyncio.to_thread(self.summary, session.folder)).state == "running":
            if self._closed:
                break
            await asyncio.sleep(0.25)
        return summary

    def error(self, summary: Summary) -> str | None:
        """Why a session is not finished, as far as this server knows."""
        run = self.runs.get(summary.name)
        if run and run.error and summary.state in ("unfinished", "waiting", "damaged"):
            return str(run.error)
        return summary.tally if summary.state == "damaged" else None

    async def close(self) -> None:
        self._closed = True
        if self._line:
            self._line.close()
        await asyncio.gather(*(run.wait() for run in self._active.values()))

    def _launch(self, job: Job) -> Run:
        if self._closed:
            raise SynapseError("the server is stopping. Start it again.")
        if len(self._active) >= self.limit:
            raise Busy(f"this server runs at most {self.limit} debates at once. Wait for one to end, or stop one.")
        line, number = self._line or self._connect(), next(self._numbers)
        run = self._active[number] = Run(lambda: line.send(number, None))
        line.send(number, job)
        return run

    def _connect(self) -> Line:
        """Start the worker, out of reach of Ctrl-C: that is for the server to handle."""
        worker = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        assert worker.stdin and worker.stdout

        def gone() -> None:
            line.close()
            self._line = None
            worker.poll()
            for number in list(self._active):
                self._hear(
                    number, Ended(SynapseError("the process that ran the debate has ended. Resume the session."))
                )

        line = self._line = Line(worker.stdout, worker.stdin, self._hear, gone)
        return line

    def _hear(self, number: int, news: str | Event | Ended) -> None:
        run = self._active.pop(number) if isinstance(news, Ended) else self._active[number]
        self._name(run, news) if isinstance(news, str) else run.hear(news)

    def _name(self, run: Run, name: str) -> None:
        for old in [old for old, one in self.runs.items() if not one.active][:-REMEMBERED]:
            del self.runs[old]
        self.runs[name] = run
        run.hear(name)


def _version(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns


@lru_cache(maxsize=4096)
def _summary(folder: Path, *versions: tuple[int, ...]) -> Summary:
    """Kept for as long as the files do not change, since a page asks for the list again and again."""
    return summarise(folder)
