"""Finds and lists past sessions. One damaged folder hides no other."""

import itertools
import os
import stat
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from synapse.errors import BadInput, SynapseError, suggest
from synapse.files import MB, as_text, inside
from synapse.report.ticks import undecided
from synapse.session.folder import PROBLEM, RECORD, REPORT, Session
from synapse.session.places import SESSIONS, too_wide
from synapse.session.problem import title_of

State = Literal["running", "unfinished", "waiting", "undecided", "done", "damaged"]


class Summary(msgspec.Struct):
    name: str
    folder: str
    state: State
    title: str = ""
    recipe: str = ""
    created: str = ""
    tally: str = ""
    """For a damaged session, what is wrong."""
    open_conflicts: int = 0
    follows: str = ""
    """The name of the session that it is a follow-up to."""


class _RecipeName(msgspec.Struct):
    recipe_name: str


class _Head(msgspec.Struct):
    """As much of `session.json` as a list needs."""

    created: str
    title: str
    state: Literal["unfinished", "waiting", "finished"]
    tally: str
    conflicts: int
    settings: _RecipeName
    follows: str = ""


def homes(cwd: Path | None = None) -> list[Path]:
    """The folders that keep sessions: this one's, then those above it, as far up as the top of its repository."""
    here, found = (cwd or Path.cwd()).resolve(), []
    for folder in (here, *here.parents):
        if folder != here and too_wide(folder):
            break
        if (folder / SESSIONS).is_dir() and inside(folder / SESSIONS, folder):
            found.append((folder / SESSIONS).resolve())
        if (folder / ".git").exists():
            break
    return found


def session_folders(cwd: Path | None = None) -> list[Path]:
    """The nearest home's first. Then the newest first, by when each was begun, however it was edited since."""
    return [home / name for home in homes(cwd) for name in _names(home)]


def _names(home: Path) -> list[str]:
    dated = []
    for entry in os.scandir(home):
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            written = []
            for name in (PROBLEM, "briefs/opinions"):
                with suppress(OSError):
                    written.append(os.lstat(f"{entry.path}/{name}").st_mtime_ns)
            dated.append((min(written, default=0), entry.name))
    return [name for _, name in sorted(dated, reverse=True)]


def find_session(name: str | Path | None = None, cwd: Path | None = None, confined: bool = False) -> Session:
    """By folder, by name or by a unique part of its name; else the latest. If `confined`, a folder will not do."""
    here = (cwd or Path.cwd()).resolve()
    if name is not None and (folder := _named(name, here, confined)):
        return Session(folder)
    if not (folders := session_folders(here)):
        which = "no session" if name is None else f'no session "{name}", and none'
        raise BadInput(f"there is {which} under {here / SESSIONS}. Start one with: synapse run PROBLEM")
    if name is None:
        return Session(folders[0])
    part = str(name).strip().casefold()
    fitting = [folder for folder in folders if part and part in folder.name.casefold()]
    if len(fitting) == 1:
        return Session(fitting[0])
    if fitting:
        some = ", ".join(folder.name for folder in fitting[:5])
        raise BadInput(f'"{name}" is part of {len(fitting)} sessions\' names, such as {some}. Give more of the name.')
    hint = suggest(str(name), [folder.name for folder in folders[:200]])
    raise BadInput(
        f'there is no session "{name}". {hint + " " if hint.startswith("Did") else ""}See them with: synapse list'
    )


def _named(name: str | Path, here: Path, confined: bool) -> Path | None:
    with suppress(OSError, ValueError):
        for home in homes(here) if Path(name).name == str(name) else ():
            folder = home / name
            if folder.resolve() == folder and ((folder / RECORD).is_file() or (folder / PROBLEM).is_file()):
                return folder
        if not confined:
            folder = (here / name).parent if (here / name).is_file() else here / name
            if (folder / RECORD).is_file() or ((folder / PROBLEM).is_file() and (folder / "opinions").is_dir()):
                return folder
    return None


def list_sessions(cwd: Path | None = None, limit: int | None = None, words: str = "") -> list[Summary]:
    """With `words`, only the sessions that have all of them in their name, problem or report, in any letter case."""
    wanted = words.casefold().split()
    folders = (folder for folder in session_folders(cwd) if _holds(folder, wanted))
    return [summarise(folder) for folder in itertools.islice(folders, limit)]


def _holds(folder: Path, words: list[str]) -> bool:
    """It uses no `Session` and no `Path`, which would take most of a search's time."""
    missing = [word for word in words if word not in folder.name.casefold()]
    for path in (f"{folder}/{PROBLEM}", f"{folder}/{REPORT}"):
        with suppress(OSError):
            if missing and stat.S_ISREG((found := os.lstat(path)).st_mode):
                with open(path, "rb") as file:  # noqa: PTH123
                    text = as_text(file.read(min(found.st_size, 20 * MB))).casefold()
                missing = [word for word in missing if word not in text]
    return not missing


def summarise(folder: Path) -> Summary:
    summary = Summary(folder.name, str(folder), "unfinished")
    try:
        _fill(summary, Session(folder))
    except (SynapseError, OSError) as error:
        summary.state, summary.tally = "damaged", str(error)
    return summary


def _fill(summary: Summary, session: Session) -> None:
    conflicts = None
    if session.by_agent:
        written = datetime.fromtimestamp(session.path(PROBLEM).stat().st_mtime).astimezone()
        summary.title, summary.recipe, summary.created = title_of(session.problem), "agent", written.isoformat()
        finished = session.has(REPORT)
    else:
        head = session.load(RECORD, _Head)
        summary.title, summary.recipe, summary.created = head.title, head.settings.recipe_name, head.created
        summary.tally, summary.follows = head.tally, head.follows
        finished, conflicts = head.state == "finished", head.conflicts
        if not finished:
            summary.state = "running" if session.running else "waiting" if head.state == "waiting" else "unfinished"
    if finished:
        summary.open_conflicts = 0 if conflicts == 0 else undecided(session.read(REPORT), conflicts)
        summary.state = "undecided" if summary.open_conflicts else "done"
