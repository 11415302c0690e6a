"""Child processes and temporary folders that never outlive their call, or Synapse."""

import asyncio
import atexit
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synapse.files import MB
from synapse.models import watchdog
from synapse.models.base import CallError, Cause

OUTPUT_LIMIT = 32 * MB
STDERR_LIMIT = 64_000
Changes = Mapping[str, str | None]
"""Variables to set on top of Synapse's own environment; None removes one."""

_WAIT = """
count=0 lines=
while read -r line; do
  case $line in +*) count=$((count + 1)) ;; *) count=$((count - 1)) ;; esac
  if [ $count = 0 ]; then lines=; else lines="$lines $line"; fi
done
[ -z "$lines" ] || printf '%s\\n' $lines | "$@"
"""
"""A shell waits in a sixth of Python's memory, and starts the watchdog only if something is left to clear up."""
_watchdog: "subprocess.Popen[bytes] | None" = None
_lock = threading.RLock()


def _tell_watchdog(line: str) -> None:
    global _watchdog
    with _lock:
        if _watchdog is None:
            command = [sys.executable, "-I", "-S", watchdog.__file__, *filter(os.path.isabs, sys.path)]
            _watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WAIT, "sh", *command] if os.name == "posix" else command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            atexit.register(_watchdog.communicate)
        assert _watchdog.stdin
        with suppress(OSError, ValueError):  # A watchdog that is gone is no reason to fail a call.
            _watchdog.stdin.write(f"{line}\n".encode())


@contextmanager
def scratch() -> Iterator[Path]:
    """A new, private, empty folder. It is removed afterwards, even if Synapse is killed."""
    folder = tempfile.TemporaryDirectory(prefix="synapse-", ignore_cleanup_errors=True)
    item = f":{os.fsencode(folder.name).hex()}"
    try:
        _tell_watchdog(f"+{item}")
        yield Path(folder.name).resolve()
    finally:
        folder.cleanup()
        _tell_watchdog(f"-{item}")


def temporary(folder: Path) -> dict[str, str]:
    """Variables that send a CLI's temporary files, which can hold the brief, to a folder that will be removed."""
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(folder))


def _search_path() -> str:
    """PATH without its relative entries, which would find programs in the project or the snapshot."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def find(program: str) -> str | None:
    """The absolute path of a program that is on PATH, or is named by its own path."""
    program = os.path.expanduser(program)  # noqa: PTH111  (Path would drop a leading ./)
    found = shutil.which(program, path=_search_path())
    if found and (Path(found).is_absolute() or Path(program).name != program):
        return str(Path(found).absolute())
    return None


class Child(asyncio.SubprocessProtocol):
    """A running program: the start of its stdout, and the end of its stderr."""

    def __init__(self, limit: int) -> None:
        self.out, self.err = bytearray(), bytearray()
        self.code: int | None = None
        self._limit = limit
        self._changed, self._stop, self._drained = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._life: asyncio.Task[None]

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self.err += data
            del self.err[:-STDERR_LIMIT]
        elif len(self.out) <= self._limit:
            self.out += data
        self._changed.set()

    def process_exited(self) -> None:
        self._stop.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    async def wait(self, until: Callable[[], object] = lambda: False) -> None:
        """Return when the program has ended, or when `until`, which is asked after each piece of output, holds."""
        while len(self.out) <= self._limit:
            if self._life.done():
                return self._life.result()
            if until():
                return None
            self._changed.clear()
            await self._changed.wait()
        detail = f"the output is over the limit of {self._limit / MB:g} MB"
        raise CallError(Cause.FAILED, detail, "Ask for less, or use another model.")

    async def _live(self, command: Sequence[str], cwd: Path, env: dict[str, str], stdin: str, hold: bool) -> None:
        try:
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *command, cwd=cwd, env=env, start_new_session=True
            )
        except (OSError, ValueError) as error:
            detail = f"cannot start {command[0]}: {getattr(error, 'strerror', None) or error}"
            raise CallError(Cause.FAILED, detail, "Check that it runs in a terminal.") from None
        pid, pipe = transport.get_pid(), transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        try:
            _tell_watchdog(f"+{pid}")
            pipe.write(stdin.encode(errors="replace"))
            if not hold:
                pipe.write_eof()
            await self._stop.wait()
        finally:
            try:
                await _end(watchdog.Tree(pid))
                if pipe.get_write_buffer_size():
                    pipe.abort()
                with suppress(TimeoutError):  # A daemon that it started may hold the pipes open for ever.
                    await asyncio.wait_for(self._drained.wait(), 1)
            finally:
                self.code = transport.get_returncode()
                transport.close()
                _tell_watchdog(f"-{pid}")


async def _end(tree: watchdog.Tree) -> None:
    deadline = time.monotonic() + watchdog.GRACE
    try:
        tree.end(force=False)
        while tree.seen and tree.running() and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
    finally:
        if tree.seen:
            tree.end(force=True)


@asynccontextmanager
async def started(
    command: Sequence[str],
    *,
    cwd: Path,
    seat: str,
    stage: str | None = None,
    stdin: str = "",
    env: Changes | None = None,
    limit: int = OUTPUT_LIMIT,
    hold_stdin: bool = False,
) -> AsyncIterator[Child]:
    """Run a program, with no shell, for the length of the block. Then end it, and all that it started.

    `hold_stdin` is for a server that stops when its stdin closes.
    """
    program = find(command[0])
    if program is None:
        raise CallError(Cause.NOT_INSTALLED, f"{command[0]} is not on PATH", "Install it, or use another model.")
    ours = {"PATH": _search_path(), "PWD": str(cwd), "SYNAPSE_SEAT": seat, "SYNAPSE_STAGE": stage}
    variables = {name: value for name, value in {**os.environ, **ours, **(env or {})}.items() if value is not None}
    child = Child(limit)
    # A task of its own, so that no cancellation of the caller can interrupt the start or the end.
    child._life = asyncio.create_task(child._live([program, *command[1:]], cwd, variables, stdin, hold_stdin))
    child._life.add_done_callback(lambda _: child._changed.set())
    try:
        yield child
    finally:
        child._stop.set()
        await asyncio.shield(child._life)


@dataclass(frozen=True)
class Finished:
    code: int
    out: str
    err: str
    """Only the end of it."""


async def run(command: Sequence[str], **options: Any) -> Finished:
    """Run a program to its end, with the options of `started`. More than `limit` bytes on stdout is a CallError."""
    async with started(command, **options) as child:
        await child.wait()
    assert child.code is not None
    return Finished(child.code, child.out.decode("utf-8-sig", "replace"), child.err.decode(errors="replace"))


async def query(command: Sequence[str], stdin: str = "", env: Changes | None = None) -> Finished:
    """Ask a program about itself, in an empty folder."""
    with scratch() as folder:
        return await run(command, cwd=folder, seat="query", stdin=stdin, env={**(env or {}), **temporary(folder)})


async def output(command: Sequence[str], stdin: str = "", env: Changes | None = None) -> str:
    """What it prints for such a question, or "" if it cannot say."""
    with suppress(CallError, TimeoutError):
        done = await asyncio.wait_for(query(command, stdin, env), 30)
        return done.out if done.code == 0 else ""
    return ""


async def version(program: str) -> str | None:
    """The number in what `program --version` prints."""
    number = re.search(r"\d+(?:\.\d+)+[\w+-]*", await output([program, "--version"]))
    return number[0] if number else None
