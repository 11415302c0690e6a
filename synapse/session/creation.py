"""Makes a session's folder, which appears whole or not at all."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import inside, write_text
from synapse.options import Options
from synapse.session.access import grant
from synapse.session.folder import MATERIAL, PROBLEM, RECORD, Session
from synapse.session.material import Material
from synapse.session.places import SESSIONS
from synapse.session.problem import as_file
from synapse.session.records import Access, Record


def create(problem: str, record: Record, material: Material, access: Access, options: Options) -> Session:
    for folder in _places(record, options):
        given = bool(options.out) and folder.is_dir()
        folder.parent.mkdir(parents=True, exist_ok=True)
        record.dir = _way_to(access.project, folder) if access.project else None
        with tempfile.TemporaryDirectory(dir=folder if given else folder.parent, prefix=".new-") as scratch:
            draft, session = Session(Path(scratch, "session")), Session(folder)
            draft.record = session.record = record
            draft.write(PROBLEM, as_file(problem))
            if material != Material():
                draft.store(MATERIAL, material)
            draft.save()
            names = (PROBLEM, MATERIAL, RECORD, "briefs", ".lock")
            session.made = [name for name in names if not (folder / name).exists()] if given else ["."]
            grant(session, access)
            if _move_in(draft.folder, folder, given):
                return session
    raise BadInput(f"{options.out} is already in use. Name a new or empty folder with --out.")


def _way_to(project: Path, folder: Path) -> str:
    """Relative, so that both can move together. On Windows no relative path leads to another drive."""
    same_drive = project.drive.lower() == folder.drive.lower()
    return (Path(os.path.relpath(project, folder)) if same_drive else project).as_posix()


def check_unused(folder: Path, problem: Path | None = None) -> Path:
    """A folder that holds nothing but the problem file itself is still free."""
    own = {problem.resolve()} if problem and problem.name == PROBLEM else set()
    if folder.exists() and (not folder.is_dir() or set(folder.resolve().iterdir()) - own):
        raise BadInput(f"{folder} is already in use. Name a new or empty folder, or run: synapse resume {folder}")
    return folder.resolve()


def _places(record: Record, options: Options) -> Iterator[Path]:
    if options.out:
        yield check_unused(out := options.here / options.out, out / PROBLEM)
        return
    home = options.here / SESSIONS
    if not inside(home, options.here):
        raise BadInput(f"{home} is a link that leads out of this folder. Remove the link, or use --out.")
    if not (home / ".gitignore").exists():
        write_text(home / ".gitignore", "*\n")
    slug = "-".join(re.findall(r"[^\W_]+", record.title.lower())[:7])[:48].strip("-")
    name = f"{record.created[:10]}-{slug or 'session'}"
    for number in itertools.count(1):
        if not os.path.lexists(folder := home.resolve() / (name if number == 1 else f"{name}-{number}")):
            yield folder


def _move_in(draft: Path, folder: Path, given: bool) -> bool:
    """False if another process took the folder first. One that was given may be someone's current directory."""
    try:
        if not given:
            draft.rename(folder)
            return True
        (folder / "briefs").mkdir()
        for name in sorted(path.name for path in draft.iterdir()):
            if not (folder / name).exists():
                (draft / name).rename(folder / name)
    except OSError:
        if not folder.exists():
            raise
        return False
    return True
