"""The files of a folder that .gitignore does not hide. Git answers where it is installed."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from synapse.errors import BadInput

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_DEPENDENCIES = {"node_modules", "bower_components", "__pycache__", ".venv", ".tox", ".nox", ".terraform"}
_DEPENDENCIES |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle"}
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}/" for name in _DEPENDENCIES))
_GIT_SECONDS = 60

_Ignores = list[tuple[str, "GitIgnoreSpec"]]
"""The ignore files in force, innermost first, each with the path of its folder."""


def is_dependency(folder: str) -> bool:
    """Whether the folder holds installed packages or a tool's cache."""
    return folder.rpartition("/")[2] in _DEPENDENCIES or any(os.access(f"{folder}/{m}", os.F_OK) for m in _MARKERS)


def unignored(root: Path) -> Iterator[str]:
    """Relative names, with forward slashes, of all but folders. Some may be of deleted files."""
    names = _ask_git(root)
    if names is None:
        yield from _walk(root.as_posix(), "", _inherited(root))
        return
    for name in names:
        # Git lists a submodule or a nested repository as one entry.
        if os.access(f"{root}/{name}/.git", os.F_OK) and not (root / name).is_symlink() and ".." not in name.split("/"):
            yield from (f"{name.rstrip('/')}/{inner}" for inner in unignored(root / name))
        else:
            yield name


def _ask_git(root: Path) -> list[str] | None:
    if not shutil.which("git"):
        return None
    names = _git(root, *_UNTRACKED, "--cached")
    if not names or names == ["./"]:
        # No repository, or one that ignores this folder or is not trusted: an empty one reads the folder's own rules.
        with tempfile.TemporaryDirectory(prefix="synapse-git-") as empty:
            _git(Path(empty), "init", "--bare", "--quiet", "--template=")
            names = _git(root, f"--git-dir={empty}", *_UNTRACKED)
    return names


def _git(folder: Path, *arguments: str) -> list[str] | None:
    """Git's NUL-separated output. The repository may be a stranger's, so nothing that it configures is run."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")}
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}"]
    if arguments[0] != "init":
        top = folder if arguments[0].startswith("--git-dir") else _top(folder)
        command.append(f"--work-tree={top}")
    try:
        done = subprocess.run(
            [*command, *arguments], env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BadInput(f"git did not list {folder} within {_GIT_SECONDS} s. Name a smaller folder.") from None
    return None if done.returncode else os.fsdecode(done.stdout).split("\0")[:-1]


def _top(folder: Path) -> Path:
    """The top of the repository around the folder, or else the folder."""
    return next((each for each in (folder, *folder.parents) if os.access(each / ".git", os.F_OK)), folder)


def _inherited(root: Path) -> _Ignores:
    """The rules of the repository around the folder, unless they hide the folder itself."""
    ignores: _Ignores = []
    top = _top(root)
    for parent in reversed(root.parents):
        if parent.is_relative_to(top):
            ignores = _with_own(parent.as_posix(), ignores)
    return [] if _hidden(f"{root.as_posix()}/", ignores) else ignores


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
    except ValueError:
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
