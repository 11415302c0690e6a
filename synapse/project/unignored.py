"""The files of a folder that .gitignore does not hide. Git answers where it is installed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from synapse.project import git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_DEPENDENCIES = {"node_modules", "bower_components", "__pycache__", ".venv", ".tox", ".nox", ".terraform"}
_DEPENDENCIES |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle"}
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}/" for name in _DEPENDENCIES))

_Ignores = list[tuple[str, "GitIgnoreSpec"]]
"""The ignore files in force, innermost first, each with the path of its folder."""


def is_dependency(folder: str) -> bool:
    """Whether the folder holds installed packages or a tool's cache."""
    return folder.rpartition("/")[2] in _DEPENDENCIES or any(os.access(f"{folder}/{m}", os.F_OK) for m in _MARKERS)


def unignored(root: Path, project: Path) -> Iterator[str]:
    """Relative names, with forward slashes, of all but folders. Some may be of deleted files.

    The rules of the repository around the folder apply, or else the project's, unless they hide all of it.
    """
    top = _top(root, project)
    names = _list(root, top)
    if first := next(names, None):
        yield first
        yield from names
    elif top != root:
        yield from _list(root, root)


def is_ignored(path: Path, project: Path) -> bool:
    """Whether the rules around it hide this file, or everything in this folder."""
    folder = path if path.is_dir() else path.parent
    names = _list(folder, _top(folder, project))
    return any(path.iterdir()) and next(names, None) is None if path.is_dir() else path.name not in names


def _top(root: Path, project: Path) -> Path:
    around = (each for each in (root, *root.parents) if os.access(each / ".git", os.F_OK))
    return next(around, project if root.is_relative_to(project) else root)


def _list(root: Path, top: Path) -> Iterator[str]:
    names = _ask_git(root, top)
    if names is None:
        ignores: _Ignores = []
        for parent in reversed(root.parents):
            if parent.is_relative_to(top):
                ignores = _with_own(parent.as_posix(), ignores)
        yield from _walk(root.as_posix(), "", ignores)
        return
    for name in names:
        # Git lists a submodule or a nested repository as one entry.
        if not os.access(f"{root}/{name}/.git", os.F_OK):
            yield name
        elif (inner := root / name) != root and os.path.realpath(inner) == str(inner):
            yield from (f"{name.rstrip('/')}/{each}" for each in _list(inner, inner))


def _ask_git(root: Path, top: Path) -> list[str] | None:
    if not shutil.which("git"):
        return None
    names = git.names(root, f"--work-tree={top}", *_UNTRACKED, "--cached") if os.access(top / ".git", os.F_OK) else None
    if names is None:
        # No repository, or one that git does not trust: an empty one reads the .gitignore files just as well.
        with tempfile.TemporaryDirectory(prefix="synapse-git-") as empty:
            git.names(Path(empty), "init", "--bare", "--quiet", "--template=")
            names = git.names(root, f"--git-dir={empty}", f"--work-tree={top}", *_UNTRACKED)
    return names


def _with_own(folder: str, ignores: _Ignores) -> _Ignores:
    from pathspec import GitIgnoreSpec

    if os.access(f"{folder}/.git", os.F_OK):
        ignores = []
    for path in (Path(folder, ".git/info/exclude"), Path(folder, ".gitignore")):
        if os.access(path, os.R_OK) and path.is_file():
            lines = path.read_text("utf-8-sig", errors="replace").splitlines()
            ignores = [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))), *ignores]
    return ignores


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the whole file."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _hidden(path: str, ignores: _Ignores) -> bool:
    verdicts = (spec.check_file(path[len(folder) + 1 :]).include for folder, spec in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _walk(folder: str, prefix: str, ignores: _Ignores) -> Iterator[str]:
    ignores = _with_own(folder, ignores)
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        path = f"{folder}/{entry.name}"
        if not entry.is_dir(follow_symlinks=False):
            if not _hidden(path, ignores):
                yield prefix + entry.name
        elif entry.name != ".git" and not is_dependency(path) and not _hidden(f"{path}/", ignores):
            yield from _walk(path, f"{prefix}{entry.name}/", ignores)
