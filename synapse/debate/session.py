"""A session's folder. The files are the state; and since a folder may be a stranger's, no path leaves it."""

import itertools
import os
import re
import shlex
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from synapse.debate.options import Options
from synapse.debate.places import SESSIONS, boundary, owner, too_wide
from synapse.debate.problem import PROBLEM_LIMIT, as_file, read_problem, title_of
from synapse.debate.records import FORMAT, Access, CallRecord, Material, Record, Settings
from synapse.errors import BadInput, SynapseError
from synapse.files import MB, digest, inside, read_text, shown, write_text

T = TypeVar("T")
FILE_LIMIT = 500 * MB
_PROBING = threading.Lock()
"""Two looks at a session's lock must not take each other for a run."""


class _Version(msgspec.Struct):
    format: int = FORMAT


class Session:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self.made: list[str] = []
        """What this process created, and may discard while the session has cost nothing."""

    @classmethod
    def create(
        cls, problem: str, settings: Settings, material: Material, access: Access, options: Options
    ) -> "Session":
        """A new folder, which appears whole or not at all."""
        now, title = datetime.now().astimezone(), title_of(problem)
        if options.out:
            places = iter([check_unused(out := options.here / options.out, out / "problem.md")])
        else:
            slug = "-".join(re.findall(r"[^\W_]+", title.lower())[:7])[:48].strip("-")
            name, home = f"{now:%Y-%m-%d}-{slug or 'session'}", _sessions(options.here)
            places = (home / (name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
        for folder in places:
            if not options.out and folder.exists():
                continue
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(
                dir=folder if options.out and folder.is_dir() else folder.parent, prefix=".new-"
            ) as draft:
                session = cls(Path(draft, "session"))
                relative = (
                    Path(os.path.relpath(access.project, folder.resolve())).as_posix() if access.project else None
                )
                session.record = Record(created=now.isoformat(), title=title, dir=relative, settings=settings)
                session.write("problem.md", as_file(problem))
                if material != Material():
                    session.store("material.json", material)
                session.save()
                new = cls(folder)
                new.record = session.record
                names = ("problem.md", "material.json", "session.json", "briefs", ".lock")
                new.made = [name for name in names if not (folder / name).exists()] if folder.exists() else ["."]
                new.grant(access)
                if _move_in(session.folder, folder):
                    return new
        raise BadInput(f"{options.out} is already in use. Name a new or empty folder with --out.")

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
        write_text(self.path(name), text)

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

    @property
    def private(self) -> Path:
        """The user's own notes on this session, kept where no repository can supply them."""
        key = digest(str(self.folder), self.record.created)
        return platformdirs.user_state_path("synapse", appauthor=False) / "sessions" / key

    def grant(self, access: Access) -> None:
        """Remember what the user's flags allowed beyond what a stored session may claim for itself."""
        reachable = boundary(self.folder, self.folder)
        if access != Access(access.project) or (access.project and not inside(access.project, reachable)):
            write_text(self.private / "access.json", msgspec.json.encode(access, enc_hook=str).decode())

    def access(self, options: Options) -> Access:
        """What the session may reach now: by today's flags, by the flags that started it, or inside its project."""
        granted = Access()
        if (path := self.private / "access.json").exists():
            granted = msgspec.json.decode(path.read_bytes(), type=Access, dec_hook=lambda kind, value: kind(value))
        project = (self.folder / self.record.dir).resolve() if self.record.dir else None
        if (options.dir and not options.confined) or options.general:
            project = (options.here / options.dir).resolve() if options.dir else None
        elif (
            project
            and project != granted.project
            and (too_wide(project) or not inside(project, boundary(self.folder, options.here)))
        ):
            raise BadInput(
                f"{self.name} asks to read {project}, outside its project. To allow that, pass --dir {project}"
            )
        config = (options.here / options.config) if options.config else granted.config
        allowed = replace(
            granted, web=granted.web or options.web, allow_secrets=granted.allow_secrets or options.allow_secrets
        )
        return replace(allowed, project=project, config=config)

    def home(self, options: Options) -> Path:
        """Where it was started, as far as its place tells."""
        return owner(self.folder) or options.here


def check_unused(folder: Path, problem: Path | None = None) -> Path:
    """A folder that holds nothing but the problem file itself is still free."""
    own = {problem.resolve()} if problem and problem.name == "problem.md" else set()
    if folder.exists() and (not folder.is_dir() or set(folder.resolve().iterdir()) - own):
        raise BadInput(
            f"{folder} is already in use. Name a new or empty folder with --out, or run: synapse resume {folder}"
        )
    return folder.resolve()


def _sessions(here: Path) -> Path:
    folder = here / SESSIONS
    if not inside(folder, here):
        raise BadInput(f"{folder} is a link that leads out of this folder. Remove the link, or use --out.")
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")
    return folder


def _move_in(draft: Path, folder: Path) -> bool:
    """False if another process took the folder first."""
    try:
        if draft.parents[1] != folder:
            draft.rename(folder)
            return True
        (folder / "briefs").mkdir()  # the folder was given empty, and may be someone's current directory
        for name in sorted(path.name for path in draft.iterdir()):
            if not (folder / name).exists():
                (draft / name).rename(folder / name)
    except OSError:
        if not folder.exists():
            raise
        return False
    return True
