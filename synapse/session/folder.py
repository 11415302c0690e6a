"""A session's folder. The files are the state; and since a folder may be a stranger's, no path leaves it."""

import itertools
import os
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

from synapse.consensus.result import Location
from synapse.errors import BadInput, SynapseError
from synapse.files import MB, decode, inside, read_text, shown, write_text
from synapse.models.base import REPLY_LIMIT, by_hand
from synapse.options import Options
from synapse.session.material import Material
from synapse.session.places import owner
from synapse.session.problem import PROBLEM_LIMIT, read_problem
from synapse.session.records import FORMAT, Access, CallRecord, Record

T = TypeVar("T")
PROBLEM, RECORD, MATERIAL = "problem.md", "session.json", "material.json"
REPORT, RESULT, PLAN = "consensus.md", "result.json", "plan.md"
RECHECK, RECHECKED = "recheck.md", "recheck.json"
EXCERPTS = "excerpts.json"
FILE_LIMIT = 500 * MB
_PROBING = threading.Lock()
"""Two looks at a session's lock must not take each other for a run."""


class _Version(msgspec.Struct):
    format: int = FORMAT


def brief_name(key: str) -> str:
    return f"briefs/{key}.md"


def reply_name(key: str) -> str:
    return f"{key}.json" if key == "synthesis" else f"{key}.md"


def around(location: Location) -> range:
    """The numbers of the lines that are kept of a cited place."""
    return range(max(1, location.line - 6), min(location.end_line, location.line + 60) + 7)


class Session:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self._reserve: IO[bytes] | None = None
        self.made: list[str] = []
        """What this process created, and may discard while the session has cost nothing."""
        self.granted: Access | None = None
        """What the user allowed it, if this process created it."""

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

    def reply(self, key: str, call: CallRecord | None = None) -> str:
        """A saved reply, with any path into the snapshot made relative to the project."""
        name = reply_name(key)
        if call and not by_hand(call.model):  # saved as received, so it may hold what no person's file would
            text = decode(self.path(name).read_bytes()[:REPLY_LIMIT].replace(b"\0", b""), name)
        else:
            text = self.read(name, REPLY_LIMIT)
        return text.replace(call.root + os.sep, "").replace(call.root, ".") if call and call.root else text

    def request(self, key: str) -> str:
        """What a `file` seat has to do."""
        return f"read {shown(self.path(brief_name(key)))}, write {shown(self.path(reply_name(key)))}"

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
            if name != EXCERPTS and msgspec.json.decode(text, type=_Version).format > FORMAT:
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
        return not self.has(RECORD)

    def agent_opinions(self) -> dict[str, str]:
        """The file of each seat's opinion, in a folder that an agent wrote."""
        return {path.stem.lower(): f"opinions/{path.name}" for path in sorted(self.path("opinions").glob("*.[mM][dD]"))}

    @cached_property
    def record(self) -> Record:
        if self.by_agent:
            raise BadInput(
                f"{self.name} has no session.json, so an agent wrote it. Use show, check, decide or recheck."
            )
        return self.load(RECORD, Record)

    @cached_property
    def material(self) -> Material:
        return self.load(MATERIAL, Material) if self.has(MATERIAL) else Material()

    @cached_property
    def _excerpts(self) -> dict[str, dict[int, str]]:
        return self.load(EXCERPTS, dict[str, dict[int, str]]) if self.has(EXCERPTS) else {}

    def excerpt(self, location: Location) -> list[tuple[int, str]] | None:
        """The numbered lines around a cited place, as the seats saw them. None if they were not saved."""
        lines = self._excerpts.get(location.path, {})
        return [(number, lines[number]) for number in around(location) if number in lines] or None

    @cached_property
    def problem(self) -> str:
        return read_problem(self.path(PROBLEM), self.folder, PROBLEM_LIMIT + 100).text

    def save(self) -> None:
        self.store(RECORD, self.record)

    def last_call(self, step: str) -> CallRecord | None:
        return next((call for call in reversed(self.record.calls) if call.step == step), None)

    def discard(self) -> None:
        """Remove the files that this process created for the session, and no others."""
        with _PROBING:  # a look at the lock would make the folder again
            for path in (self.folder / name for name in self.made):
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink(missing_ok=True)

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
        """The folder in which it was started, inferred from the session's path."""
        return owner(self.folder) or options.here
