"""Which folder is the project, and so where a path from a file that may be a stranger's has to stay."""

from pathlib import Path

from synapse.files import inside

SESSIONS = Path(".synapse", "sessions")


def too_wide(folder: Path) -> bool:
    """A home or root directory, or one above a home."""
    return inside(Path.home(), folder) or folder == folder.parent


def owner(session: Path) -> Path | None:
    """The folder whose `.synapse/sessions/` holds this session."""
    return session.parents[2] if session.parent.parts[-2:] == SESSIONS.parts else None


def boundary(folder: Path, cwd: Path) -> Path:
    """The project around a folder: its repository, else the current directory if that holds it, else itself."""
    repository = next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)
    candidates = (repository, owner(folder), cwd if inside(folder, cwd) else None)
    return next((place for place in candidates if place and not too_wide(place)), folder)


def lineage(folder: Path) -> list[Path]:
    """The folders whose `.synapse/` applies to this one: itself, then those above it in its repository."""
    folder = folder.resolve()
    top = boundary(folder, folder)
    return [folder, *(place for place in folder.parents if place.is_relative_to(top))]


def reachable(path: Path, start: Path, cwd: Path) -> bool:
    """Whether a file in `start` may point here: inside its project, and at nothing that the project keeps private."""
    from synapse.project.listing import is_private

    path, top = path.resolve(), boundary(start, cwd)
    if too_wide(path) or not inside(path, top):
        return False
    if path in (start, top) or not path.exists():
        return True
    # In a folder that the repository ignores, the file is the user's own, and the folder is its project.
    return not is_private(path, top) or (start != top and inside(path, start) and is_private(start, top))
