"""Runs one tool through one fault, and records what happened."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks import disk
from benchmarks.contenders import PROBLEM, TOOLS, Launch, Setting
from benchmarks.replies import Model, Reply, stage_of
from tests.mock import Answer, Mock, Request

CAP = 25
"""Seconds after which a run is killed."""
DELAY = 0.3
SEATS = 3


@dataclass(frozen=True)
class Fault:
    title: str
    hangs: str = ""
    """The calls that get no answer: those of the last "seat", or those for a "judge"."""
    status: int = 200
    """Of every call for a judge, whichever model is asked."""
    signal: int = 0
    """Sent to the process group a second after a call has hung, and every other has been answered."""
    timeout: int | None = None
    remark: str = ""
    agreement: dict[str, object] | None = None
    problem: str = PROBLEM
    fills_disk: bool = False
    closes_stdout: bool = False


@dataclass
class Outcome:
    code: int | None
    """None if it was killed at the cap."""
    seconds: float
    out: str
    err: str
    requests: list[Request]
    finished: list[Reply]
    saved: list[Reply]
    resumed: "Outcome | None" = None

    @property
    def printed(self) -> list[Reply]:
        return [reply for reply in self.finished if reply.within(self.out + self.err)]

    def repeated(self, replies: list[Reply]) -> int:
        """How many of these replies the resumed run asked for again."""
        again = [(request.model, stage_of(request)) for request in self.resumed.requests] if self.resumed else []
        return sum((reply.request.model, reply.stage) in again for reply in replies)


@dataclass
class Trial:
    fault: Fault
    mock: Mock
    folder: Path
    model: Model
    hung: threading.Event = field(default_factory=threading.Event)
    process: subprocess.Popen[str] = field(init=False)

    def __post_init__(self) -> None:
        self._all_asked = threading.Barrier(SEATS, lambda: disk.fill(self.folder, self.process.pid))

    def respond(self, request: Request) -> Answer:
        judge = stage_of(request) == "synthesis"
        if self.fault.hangs == ("judge" if judge else "seat" if request.model in ("c", "mock/c") else None):
            self.hung.set()
            return Answer(hang=True)
        if judge and self.fault.status != 200:
            return Answer(status=self.fault.status)
        if self.fault.fills_disk and not self.model.replies:
            self._all_asked.wait(CAP)
        return Answer(self.model.reply(request).text, delay=DELAY)

    def run(self, launch: Launch) -> Outcome:
        self.mock.requests.clear()
        self.mock.respond = self.respond
        before, started = len(self.model.replies), time.monotonic()
        self._start(launch)
        try:
            if self.fault.signal:
                if not self.hung.wait(CAP):
                    sys.exit(f"{launch.command[0]} never made the call that was to be interrupted.")
                time.sleep(DELAY + 1)
                os.killpg(self.process.pid, self.fault.signal)
                started = time.monotonic()
            out, err = self.process.communicate(timeout=CAP)
            code: int | None = self.process.returncode
        except subprocess.TimeoutExpired:
            self._kill()
            (out, err), code = self.process.communicate(), None
        finally:
            self._kill()
        ended = time.monotonic()
        finished = [reply for reply in self.model.replies[before:] if (reply.request.ended or ended) < ended]
        files = [path.read_bytes().decode("latin-1") for path in self._files()]
        saved = [reply for reply in finished if any(map(reply.within, files))]
        return Outcome(code, ended - started, out or "", err, list(self.mock.requests), finished, saved)

    def _start(self, launch: Launch) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        with (launch.stdin or Path(os.devnull)).open() as stdin:
            self.process = subprocess.Popen(
                launch.command,
                cwd=launch.cwd,
                env=launch.env,
                stdin=stdin,
                stdout=writer if self.fault.closes_stdout else subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                start_new_session=True,
            )
        os.close(writer)

    def _kill(self) -> None:
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def _files(self) -> list[Path]:
        return [path for path in self.folder.rglob("*") if path.is_file() and not path.is_symlink()]


def observe(tool: str, fault: Fault, folder: Path) -> Outcome:
    """The run with the fault, and for Synapse a resume without it."""
    with Mock() as mock, disk.small(folder, fault.fills_disk):
        launch = TOOLS[tool](Setting(folder, mock.url, SEATS, timeout=fault.timeout, problem=fault.problem))
        model = Model(remark=fault.remark, agreement=fault.agreement)
        outcome = Trial(fault, mock, folder, model).run(launch)
        if tool == "synapse":
            disk.free(folder)
            resume = replace(launch, command=[launch.command[0], "resume"])
            outcome.resumed = Trial(Fault("none"), mock, folder, model).run(resume)
        return outcome
