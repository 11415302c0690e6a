"""Times the real `synapse` in a pseudo-terminal, with 5,000 models and 1,000 sessions: python -m benchmarks.tui

Each figure runs from starting the program, or sending a key, to the bytes that show its effect.
"""

import os
import pty
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.measure import table
from tests.mock import Mock
from tests.models.providers import give_keys, isolate, serve
from tests.panel import Panel

MODELS, SESSIONS, RUNS = 5_000, 1_000, 5
ROWS, COLUMNS = 50, 200
DOWN, END, ESCAPE, BACKSPACE = "\x1b[B", "\x1b[F", "\x1b", "\x7f"
Times = defaultdict[str, list[float]]


class Terminal:
    def __init__(self, times: Times) -> None:
        self.times = times
        self.ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
        self.since = time.perf_counter()
        self.process = subprocess.Popen([sys.executable, "-m", "synapse"], stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.seen = b""

    def wait(self, text: str, figure: str = "") -> None:
        while text.encode() not in self.seen:
            if not select.select([self.ours], [], [], 30)[0] or time.perf_counter() > self.since + 60:
                raise TimeoutError(f"{text!r} never appeared")
            self.seen += os.read(self.ours, 1 << 16)
        if figure:
            self.times[figure].append(time.perf_counter() - self.since)

    def press(self, key: str, text: str = "", figure: str = "") -> None:
        while select.select([self.ours], [], [], 0.15)[0]:  # the last key's output must not count for this one
            os.read(self.ours, 1 << 16)
        self.seen, self.since = b"", time.perf_counter()
        os.write(self.ours, key.encode())
        self.wait(text, figure)

    def narrow(self, typed: str, names: list[str], what: str) -> None:
        """Type a filter and take it back, timing each key that changes the count."""
        self.press("/")
        before = len(names)
        steps = [(typed[end - 1], typed[:end]) for end in range(1, len(typed) + 1)]
        for key, text in [*steps, *((BACKSPACE, typed[:end]) for end in range(len(typed) - 1, 0, -1))]:
            count = sum(text in name for name in names)
            self.press(key, *((f": {count:,} of ", f"{what}: a key in the filter") if count != before else ()))
            before = count
        self.press(ESCAPE)


def model_names() -> list[str]:
    return [f"maker/model@{number:04}" for number in range(MODELS)]


def session_names() -> list[str]:
    return [f"case@{number:04}" for number in range(SESSIONS)]


@contextmanager
def workload() -> Iterator[None]:
    listing = [
        {
            "id": name,
            "context_length": 128_000,
            "pricing": {"prompt": str(number % 97 / 1e7), "completion": str(number % 89 / 1e6)},
            "architecture": {"output_modalities": ["text"]},
            "benchmarks": {"artificial_analysis": {"intelligence_index": number % 70}},
        }
        for number, name in enumerate(model_names())
    ]
    with tempfile.TemporaryDirectory() as folder, Mock(models=[]) as mock, pytest.MonkeyPatch.context() as patch:
        panel = Panel(Path(folder))
        Path(folder, "git").symlink_to(shutil.which("git"))
        for name in list(os.environ):
            patch.delenv(name)
        own = {"HOME": folder, "SYNAPSE_CONFIG": panel.config, "PYTHONPYCACHEPREFIX": Path(folder, "bytecode")}
        for name, value in {**own, "TERM": "xterm-256color", "LANG": "C.UTF-8"}.items():
            patch.setenv(name, str(value))
        patch.chdir(panel.project)
        isolate(patch, mock)
        patch.setenv("PATH", folder)
        give_keys(patch, "openrouter")
        serve(mock, "/openrouter/v1/models", {"data": listing})
        panel.cli("run", "problem.md")
        panel.cli("models")
        first = panel.session
        for at, name in enumerate(session_names()):
            os.utime(shutil.copytree(first, first.with_name(name)) / "problem.md", (1e9 - at, 1e9 - at))
        shutil.rmtree(first)
        yield


def visit(times: Times) -> None:
    terminal, models, sessions = Terminal(times), model_names(), session_names()
    try:
        terminal.wait("New debate", "Start to the first screen")
        terminal.wait("undecided", "Start to the latest sessions on it")
        terminal.press("s", f"of {SESSIONS:,}", "Sessions: read them all")
        terminal.press("leeway tuesdays", "Nothing matches", "Sessions: search the problems and reports")
        terminal.press(ESCAPE, f"{SESSIONS:,} of ")
        for name in sessions[1:11]:
            terminal.press(DOWN, name, "Sessions: down one")
        terminal.press(END, sessions[-1], "Sessions: to the end")
        terminal.narrow("@0123", sessions, "Sessions")
        terminal.press("\r", "Agreements", "Result: open it")
        terminal.press(DOWN, "explore (", "Result: the next point's Evidence")
        terminal.press(ESCAPE, "New debate")
        terminal.press("m", models[0], "Models: open the browser")
        terminal.press("v", "By value", "Models: to the value view")
        terminal.press("v", "By provider")
        terminal.press(END, models[-1], "Models: to the end")
        terminal.narrow("@1234", models, "Models")
        terminal.press("/@0\r", ": 1,000 of ")
        for name in models[1:11]:
            terminal.press(DOWN, name, "Models: down one")
        terminal.press("q", "\x1b[?1049l")
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.ours)


def main() -> None:
    times: Times = defaultdict(list)
    with workload():
        visit(defaultdict(list))  # compiles the bytecode, as installing does
        for _ in range(RUNS):
            visit(times)
    print(f"{MODELS:,} models, {SESSIONS:,} sessions, {COLUMNS}x{ROWS}.")
    print(f"{RUNS} runs on {os.cpu_count()} cores, at load {os.getloadavg()[0]:.1f}:\n")
    rows = [[name, f"{statistics.median(each) * 1e3:.0f}", f"{max(each) * 1e3:.0f}"] for name, each in times.items()]
    table(["", "median ms", "most ms"], rows)


if __name__ == "__main__":
    main()
