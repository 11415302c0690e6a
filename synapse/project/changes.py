"""What `--base REF` needs: the change since a commit, and files as they were then."""

import os
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB
from synapse.project.git import git, names
from synapse.project.listing import HEAD, KEY_FILE, is_key_path, unfit

_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--merge-base")
OUTSIDE = "outside the project's folder"


def commit(folder: Path, ref: str) -> str:
    if found := git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"):
        return found.decode().strip()
    raise BadInput(
        f'--base: {folder} has no git commit "{ref}". Check the name and that git is installed, or fetch it.'
    )


def files_at(folder: Path, base: str, under: str) -> list[str]:
    """The files under a subfolder as they were at a commit, relative to `folder`."""
    return names(folder, "ls-tree", "-r", "-z", "--name-only", commit(folder, base), "--", under) or []


def read_at(folder: Path, base: str, name: str) -> bytes:
    return git(folder, "cat-file", "blob", f"{base}:./{name}", limit=2 * MB) or b""


def changes(folder: Path, base: str, limit: int) -> tuple[str, dict[str, list[str]]]:
    """The diff of all that changed since the work left `base`, committed or not; and by reason, the files not in it.

    What is binary is judged by content, since a change could otherwise hide itself with a line in `.gitattributes`.
    """
    filters = names(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or []
    off = [f"{key}={'false' if key.endswith('.required') else ''}" for key in filters]
    listing = ("-z", "--name-only", "--no-renames", "--no-relative")
    changed = names(folder, "diff", *listing, *_PLAIN, base, "--", settings=off)
    if changed is None:
        raise BadInput(f"--base: no common history with {base[:12]}. In a shallow clone, run: git fetch --unshallow")
    prefix = os.fsdecode(git(folder, "rev-parse", "--show-prefix") or b"").removesuffix("\n")
    left_out: dict[str, list[str]] = {}
    for name in (name.removeprefix(prefix) for name in changed if name.startswith(prefix)):
        if reason := KEY_FILE if is_key_path(Path(name)) else unfit(_head(folder, base, name)):
            left_out.setdefault(reason, []).append(name)
    excluded = [f":(exclude,literal){name}" for files in left_out.values() for name in files]
    form = ("--text", "--relative", "--src-prefix=a/", "--dst-prefix=b/")
    diff = git(folder, "diff", *form, *_PLAIN, base, "--", ".", *excluded, settings=off, limit=limit + 1) or b""
    if len(diff) > limit:
        raise BadInput(f"the change is over the limit of {limit / MB:g} MB. Choose a nearer --base.")
    if untracked := names(
        folder, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"
    ):
        left_out["not tracked by git"] = untracked
    if outside := [name for name in changed if not name.startswith(prefix)]:
        left_out[OUTSIDE] = outside
    return diff.replace(b"\0", b"").decode(errors="replace"), left_out


def _head(folder: Path, base: str, name: str) -> bytes:
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return read_at(folder, base, name)[:HEAD]
    with path.open("rb") as file:
        return file.read(HEAD)
