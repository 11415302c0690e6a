"""What `--base` names, and the project's files at a commit.

A base is stored as one commit's ID, which is compared with the work tree, or as a range of two: `first..last`.
"""

import re
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB
from synapse.project.git import git, line, names, repository_of, without_filters


def commit(folder: Path, ref: str) -> str:
    """The base to store for `REF`, `A..B` or `A...B`. Both kinds of range mean the commits that B has and A lacks."""
    found = []
    for end in re.split(r"\.\.\.?", ref, maxsplit=1):
        found.append(line(folder, "rev-parse", "-q", "--verify", "--end-of-options", f"{end or 'HEAD'}^{{commit}}"))
        if not found[-1]:
            raise BadInput(f'--base: {folder} has no git commit "{end or "HEAD"}". Check the name, or fetch it.')
    return "..".join(found)


def ends(base: str) -> tuple[str, str]:
    """The first commit, and the last if the base is a range."""
    if not re.fullmatch(r"[0-9a-f]{40,64}(?:\.\.[0-9a-f]{40,64})?", base):  # a session may be a stranger's
        raise BadInput(f"the session's base \"{base}\" is no commit's ID. Start a new session with --base.")
    first, _, last = base.partition("..")
    return first, last


def files_at(folder: Path, base: str, under: str) -> list[str]:
    """The files under a subfolder as they were at the base, relative to `folder`."""
    return names(folder, "ls-tree", "-r", "-z", "--name-only", ends(base)[0], "--", under)


def read_at(folder: Path, base: str, name: str) -> bytes:
    """The file's first 2 MB at the base, or nothing if it was not there."""
    blob = line(folder, "rev-parse", "-q", "--verify", f"{ends(base)[0]}:./{name}")
    return git(folder, "cat-file", "blob", blob, limit=2 * MB) if blob else b""


def check_out(folder: Path, last: str, scratch: Path) -> tuple[Path, list[str]]:
    """Write the folder's files at a commit under `scratch`, and say where and which. The repository is not touched."""
    tree, index = scratch / "tree", str(scratch / "index")
    tree.mkdir()
    top = repository_of(folder.resolve()) or folder
    settings = [*without_filters(top), "core.sparseCheckout=false", "core.splitIndex=false"]
    subtree = f"{last}:{line(folder, 'rev-parse', '--show-prefix')}"
    command = (f"--work-tree={tree}", "read-tree", "--reset", "-u", "--no-recurse-submodules", subtree)
    git(top, *command, settings=settings, index=index)
    return tree, files_at(folder, last, ".")


def messages(folder: Path, base: str) -> str:
    """What the author says of the change: the messages of its latest 50 commits, the oldest first."""
    first, last = ends(base)
    form = ("--no-merges", "--no-show-signature", "--reverse", "-50", "--format=commit %h%n%w(0,4,4)%B")
    return git(folder, "log", *form, f"{first}..{last or 'HEAD'}", "--", ".", limit=20_000).decode(errors="replace")


def describe(folder: Path, base: str, typed: str | None) -> tuple[str, str]:
    """A title for the change, such as `fix-login against main, at 1a2b3c4`, and its branch if it has one."""
    first, last = ends(base)
    typed_first, _, typed_last = (typed or "").replace("...", "..").partition("..")
    branch = line(folder, "symbolic-ref", "-q", "--short", "HEAD")
    if last:
        at_end = _branches(folder, last)
        branch = next((name for name in (typed_last, branch, *at_end) if name in at_end), "")
    if typed_first in ("", "HEAD", first) or re.search(r"[~^@]", typed_first):  # no name that lasts
        typed_first = next((name for name in _branches(folder, first) if name != branch), first[:7])
    head = line(folder, "rev-parse", "--short", last or "HEAD")
    return f"{branch or 'The change'} against {typed_first}, at {head}", branch


def _branches(folder: Path, tip: str) -> list[str]:
    refs = ("refs/heads", "refs/remotes")
    found = line(folder, "for-each-ref", f"--points-at={tip}", "--format=%(refname:short)", *refs)
    return [name for name in found.split() if not name.endswith("/HEAD")]
