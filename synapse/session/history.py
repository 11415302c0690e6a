"""Finds and lists past sessions. One damaged folder hides no other."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from synapse.errors import BadInput, SynapseError, suggest
from synapse.report.ticks import read_questions
from synapse.session.folder import Session
from synapse.session.places import SESSIONS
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


class _Settings(msgspec.Struct):
    recipe_name: str


class _Head(msgspec.Struct):
    """As much of `session.json` as a list needs."""

    created: str
    title: str
    state: Literal["unfinished", "waiting", "finished"]
    tally: str
    conflicts: int
    settings: _Settings


def session_folders(cwd: Path | None = None) -> list[Path]:
    """The newest first, by when each was begun: a problem that is saved again makes no session newer."""
    home = (cwd or Path.cwd()).resolve() / SESSIONS
    if not home.is_dir():
        return []
    dated = []
    for entry in os.scandir(home):
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            written = []
            for name in ("problem.md", "briefs/opinions"):
                with suppress(OSError):
                    written.append(os.lstat(f"{entry.path}/{name}").st_mtime_ns)
            dated.append((min(written, default=0), entry.name))
    return [home / name for _, name in sorted(dated, reverse=True)]


def find_session(name: str | Path | None = None, cwd: Path | None = None, confined: bool = False) -> Session:
    """By folder or by name; with neither, the latest. If `confined`, only the plain name of one kept here will do."""
    here = (cwd or Path.cwd()).resolve()
    if name is None:
        if folders := session_folders(here):
            return Session(folders[0])
        raise BadInput(f"there is no session under {here / SESSIONS}. {where_else(here)}")
    with suppress(OSError, ValueError):
        kept = here / SESSIONS / name
        places = [kept] if Path(name).name == str(name) and kept.resolve() == kept else []
        if not confined:
            places += [here / name, *([(here / name).parent] if (here / name).is_file() else [])]
        for folder in places:
            if (folder / "session.json").is_file() or (
                (folder / "problem.md").is_file() and (folder == kept or (folder / "opinions").is_dir())
            ):
                return Session(folder)
    if not (names := [folder.name for folder in session_folders(here)[:200]]):
        raise BadInput(f'there is no session "{name}", and none under {here / SESSIONS}. {where_else(here, confined)}')
    hint = suggest(str(name), names)
    raise BadInput(
        f'there is no session "{name}". {hint + " " if hint.startswith("Did") else ""}See them with: synapse list'
    )


def where_else(here: Path, confined: bool = False) -> str:
    """What to do in a folder that has no sessions."""
    above = None if confined else next((folder for folder in here.parents if (folder / SESSIONS).is_dir()), None)
    return f"There are some in {above}: run this there." if above else "Start one with: synapse run PROBLEM"


def list_sessions(cwd: Path | None = None, limit: int | None = None) -> list[Summary]:
    return [summarise(folder) for folder in session_folders(cwd)[:limit]]


def summarise(folder: Path) -> Summary:
    summary = Summary(folder.name, str(folder), "unfinished")
    try:
        _fill(summary, Session(folder))
    except (SynapseError, OSError) as error:
        summary.state, summary.tally = "damaged", str(error)
    return summary


def _fill(summary: Summary, session: Session) -> None:
    if session.by_agent:
        written = datetime.fromtimestamp(session.path("problem.md").stat().st_mtime).astimezone()
        summary.title, summary.recipe, summary.created = title_of(session.problem), "agent", written.isoformat()
        finished = conflicts = session.has("consensus.md")
    else:
        head = session.load("session.json", _Head)
        summary.title, summary.recipe, summary.created = head.title, head.settings.recipe_name, head.created
        summary.tally, finished, conflicts = head.tally, head.state == "finished", head.conflicts > 0
        if not finished:
            summary.state = "running" if session.running else "waiting" if head.state == "waiting" else "unfinished"
    if finished:
        questions = read_questions(session.read("consensus.md")) if conflicts else []
        summary.open_conflicts = sum(sum(bool(box.mark) for box in one.boxes) != 1 for one in questions)
        summary.state = "undecided" if summary.open_conflicts else "done"
