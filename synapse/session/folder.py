"""A session's folder. The files are the state; and since a folder may be a stranger's, no path leaves it."""

import itertools
import shlex
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from synapse.errors import BadInput, SynapseError
from synapse.files import MB, inside, read_text, shown, write_text
from synapse.models.base import REPLY_LIMIT
from synapse.options import Options
from synapse.session.material import Material
from synapse.session.places import owner
from synapse.session.problem import PROBLEM_LIMIT, read_problem
from synapse.session.records import FORMAT, CallRecord, Record

T = TypeVar("T")
REPORT, RESULT, PLAN = "consensus.md", "result.json", "plan.md"
FILE_LIMIT = 500 * MB
_PROBING = threading.Lock()
"""Two looks at a session's lock must not take each other for a run."""


class _Version(msgspec.Struct):
    format: int = FORMAT


class Session:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self._reserve: IO[bytes] | None = None
        self.made: list[str] = []
        """What this process created, and may discard while the session has cost nothing."""

    @property
    def handle(self) -> str:
        """What to type for this session in a command, from the current directory."""
        return shlex.quote(self.name if owner(self.folder) == Path.cwd().resolve() else str(shown(self.folder)))

    def path(self, name: str) -> Path:
        path = self.folder / name
        plain = name.removesuffix(".md").removesuffix(".json").isalpha() and not path.is_symlink()
        if not plain and not inside(path, self.folder):
            raise BadInput(f"{path} is a link that leads out of the session. Replace it with a real file.")
        return path

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def read(self, name: str, limit: int = FILE_LIMIT) -> str:
        path = self.path(name)
        return read_text(path, min(limit, path.stat().st_size + MB) if path.is_file() else 0)

    def write(self, name: str, text: str) -> None:
        try:
            write_text(self.path(name), text)
        except OSError:
            if not self._reserve or self._reserve.closed:
                raise
            self._reserve.close()
            write_text(self.path(name), text)

    @contextmanager
    def reserving(self) -> Iterator[None]:
        """Hold back some of the disk, so that replies already paid for can be saved if it fills up."""
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as self._reserve:
            with suppress(OSError):
                self._reserve.write(bytes(REPLY_LIMIT))
            yield

    def load(self, name: str, kind: type[T]) -> T:
        text = self.read(name)
        try:
            if msgspec.json.decode(text, type=_Version).format > FORMAT:
                raise BadInput(f"{self.path(name)} was written by a later Synapse. Upgrade Synapse to open it.")
            return msgspec.json.decode(text, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInput(f"{self.path(name)} is damaged: {error}. Restore it, or start a new session.") from None

    def store(self, name: str, value: object) -> None:
        self.write(name, msgspec.json.format(msgspec.json.encode(value), indent=1).decode() + "\n")

    def set_aside(self, name: str, into: str) -> str:
        """Move a file into a subfolder, under a name that is free there."""
        stem, suffix = name.replace("/", "-").rsplit(".", 1)
        names = (f"{into}/{stem}{f'-{n}' if n > 1 else ''}.{suffix}" for n in itertools.count(1))
        free = next(name for name in names if not self.has(name))
        self.path(into).mkdir(exist_ok=True)
        self.path(name).rename(self.path(free))
        return free

    @property
    def by_agent(self) -> bool:
        """An agent wrote this folder by following AGENTS.md, so it has no `session.json`."""
        return not self.has("session.json")

    @cached_property
    def record(self) -> Record:
        if self.by_agent:
            raise BadInput(f"{self.name} has no session.json, so an agent wrote it. Use show, check or decide on it.")
        return self.load("session.json", Record)

    @cached_property
    def material(self) -> Material:
        return self.load("material.json", Material) if self.has("material.json") else Material()

    @cached_property
    def problem(self) -> str:
        return read_problem(self.path("problem.md"), self.folder, PROBLEM_LIMIT + 100).text

    def save(self) -> None:
        self.store("session.json", self.record)

    def last_call(self, step: str) -> CallRecord | None:
        return next((call for call in reversed(self.record.calls) if call.step == step), None)

    def discard(self) -> None:
        """Take back what `create` wrote, and no more."""
        for name in self.made:
            path = self.folder / name
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)

    @contextmanager
    def locked(self, patience: float = 0.3) -> Iterator[None]:
        """Hold the session, so that no other process runs it. What was read before the lock is read again."""
        import filelock

        lock = filelock.FileLock(self.path(".lock"), timeout=patience)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise SynapseError(f"{self.name} is being run by another process. Wait for it, or stop it first.") from None
        try:
            vars(self).pop("record", None)
            yield
        finally:
            lock.release()

    @property
    def running(self) -> bool:
        try:
            with _PROBING, Session(self.folder).locked(patience=0) if self.has(".lock") else nullcontext():
                return False
        except SynapseError:
            return True

    def home(self, options: Options) -> Path:
        """Where it was started, as far as its place tells."""
        return owner(self.folder) or options.here
