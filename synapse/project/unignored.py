"""What `.gitignore` and `.synapse/ignore` hide. Git reads both, also in a folder that is no repository."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import as_text
from synapse.project import git
from synapse.project.revisions import files_at, read_at

IGNORE = ".synapse/ignore"
_DEPENDENCIES = {"node_modules", "bower_components", "__pycache__", ".venv", ".tox", ".nox", ".terraform"}
_DEPENDENCIES |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle"}
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={name}/" for name in _DEPENDENCIES))


def is_dependency(folder: str) -> bool:
    """Whether the folder holds installed packages or a tool's cache."""
    return folder.rpartition("/")[2] in _DEPENDENCIES or any(os.access(f"{folder}/{m}", os.F_OK) for m in _MARKERS)


def unignored(root: Path, project: Path) -> list[str]:
    """Relative names, with forward slashes. Some may be of deleted files, and one that ends in a slash is a checkout.

    The rules of the repository around the folder apply, or else the project's, unless they hide all of it.
    """
    top = _top(root, project)
    return list(_list(root, top)) or list(_list(root, root))


def is_ignored(path: Path, project: Path) -> bool:
    """Whether the rules around it hide this file, or everything in this folder."""
    folder = path if path.is_dir() else path.parent
    names = _list(folder, _top(folder, project))
    return any(path.iterdir()) and next(names, None) is None if path.is_dir() else path.name not in names


def forbidden(folder: Path, names: Collection[str], base: str | None = None) -> set[str]:
    """Those of a folder's files that a `.synapse/ignore` in any folder above them names.

    With a `base`, the rules that git tracks are read as they were then, so that a change cannot hide itself.
    """
    folder = Path(os.path.realpath(folder))
    inner = {folder / name for name in {name.rpartition("/")[0] for name in names}}
    places = {place for each in inner for place in (each, *each.parents)}
    rules = {place: (place / IGNORE).read_bytes() for place in places if os.path.isfile(f"{place}/{IGNORE}")}  # noqa: PTH113
    if base and (top := git.repository_of(folder)):
        tracked = {(top / name).parent.parent for name in git.names(top, "ls-files", "-z", f":(glob)**/{IGNORE}")}
        rules = {place: text for place, text in rules.items() if place not in tracked}
        found = (name for name in files_at(top, base, ".") if f"/{name}".endswith(f"/{IGNORE}"))
        rules |= {(top / name).parent.parent: read_at(top, base, name) for name in found}
    if not rules:
        return set()
    # Git applies the rules, as the .gitignore files of an empty tree that stands for the whole disk.
    with _empty_repository() as empty, tempfile.TemporaryDirectory(prefix="synapse-rules-") as tree:
        for place, text in rules.items():
            (copy := Path(tree, *place.parts[1:])).mkdir(parents=True, exist_ok=True)
            (copy / ".gitignore").write_bytes(as_text(text).replace("\r", "\n").encode())
        prefix = "/".join([".", *folder.parts[1:], ""])
        paths = {f"{prefix}{name}".encode(errors="surrogateescape"): name for name in names}
        command = (empty, f"--work-tree={tree}", "check-ignore", "-z", "--stdin", "--no-index")
        hidden = git.git(Path(tree), *command, settings=[f"core.excludesFile={os.devnull}"], stdin=b"\0".join(paths))
    return {paths[path] for path in hidden.split(b"\0")[:-1]}


def _top(root: Path, project: Path) -> Path:
    return git.repository_of(root) or (project if root.is_relative_to(project) else root)


def _list(root: Path, top: Path) -> Iterator[str]:
    for name in _ask_git(root, top) if shutil.which("git") else _every_file(root, top):
        # Git lists a submodule as one entry, and any other checkout as one entry that ends in a slash.
        if not os.access(f"{root}/{name}/.git", os.F_OK):
            yield name
        elif (inner := root / name) != root and os.path.realpath(inner) == str(inner):
            if name.endswith("/") and (_holds_head(top, inner) or _holds_head(inner, top)):
                yield name
            else:
                yield from (f"{name.rstrip('/')}/{each}" for each in _list(inner, inner))


def _holds_head(repository: Path, other: Path) -> bool:
    """Whether the other's latest commit is in this repository too, as it is for a work tree or a clone."""
    with suppress(git.GitFailed):
        head = git.line(other, "rev-parse", "--verify", "HEAD")
        return bool(git.line(repository, "cat-file", "-t", head))
    return False


def _ask_git(root: Path, top: Path) -> list[str]:
    if os.access(top / ".git", os.F_OK):
        with suppress(git.GitFailed):
            return git.names(root, f"--work-tree={top}", *_UNTRACKED, "--cached")
    # No repository, or one that git does not trust: an empty one reads the .gitignore files just as well.
    with _empty_repository() as empty:
        return git.names(root, empty, f"--work-tree={top}", *_UNTRACKED)


@contextmanager
def _empty_repository() -> Iterator[str]:
    """The option that points git at one."""
    with tempfile.TemporaryDirectory(prefix="synapse-git-") as empty:
        git.git(Path(empty), "init", "--bare", "--quiet", "--template=")
        yield f"--git-dir={empty}"


def _every_file(root: Path, top: Path) -> list[str]:
    """Without git, only a folder that has nothing to ignore can be read."""
    names = [path.relative_to(root).as_posix() for path in root.rglob("*") if not path.is_dir()]
    rules = [name for name in names if name.endswith(".gitignore") and ".synapse" not in name.split("/")]
    if top != root or (top / ".git").exists() or rules:
        raise BadInput(f"git is needed to tell which files of {root} are ignored. Install git, or pass --general.")
    return names
