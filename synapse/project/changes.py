"""The diff that `--base` attaches: all that changed since the work left the base, committed or not, or in a range."""

import difflib
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB, as_text
from synapse.project.diffs import Section, sections, without_generated
from synapse.project.git import git, line, names, without_filters
from synapse.project.listing import HEAD, is_binary
from synapse.project.revisions import ends, read_at
from synapse.project.screening import SUBMODULE, Screen

_RAW_LIMIT = 100 * MB
"""Of the diff before what is ignored, generated or an image is taken out."""
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short")


def changes(folder: Path, base: str, limit: int, screen: Screen) -> str:
    """The folder's part of the change, within `limit` bytes. The screen is told of every file that is not in it."""
    compared = _compared(folder, base)
    form = ("--relative", "--src-prefix=a/", "--dst-prefix=b/", *_PLAIN)
    raw = git(folder, "diff", *form, *compared, "--", ".", settings=without_filters(folder), limit=_RAW_LIMIT + 1)
    too_long = BadInput(f"the change is over the limit of {limit / MB:g} MB. Choose a nearer --base.")
    if len(raw) > _RAW_LIMIT:
        raise too_long
    parts = [_as_text(part, folder, compared) if part.is_binary else part for part in sections(as_text(raw))]
    diff = screen.diff(parts, "changes.diff", folder)
    if (excess := len(diff.encode()) - limit) > 0:
        diff, lost = without_generated(diff, excess)
        for name in lost:
            screen.note("Not in the diff (generated, and too long)", name)
    if len(diff.encode()) > limit:
        raise too_long
    if not ends(base)[1]:
        for name in _edited_submodules(folder):
            screen.note(f"Not in the diff ({SUBMODULE})", name, unseen=True)
        others = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
        for name in names(folder, "ls-files", "-z", *others):
            screen.note("Not in the diff (not tracked by git)", name)
    return diff


def outside(folder: Path, base: str) -> list[str]:
    """The changed files of the repository that are not in this folder."""
    if not (prefix := line(folder, "rev-parse", "--show-prefix")):
        return []
    form = ("-z", "--name-only", "--no-renames", "--no-relative", *_PLAIN)
    changed = names(folder, "diff", *form, *_compared(folder, base), "--", settings=without_filters(folder))
    return [name for name in changed if not name.startswith(prefix)]


def _compared(folder: Path, base: str) -> list[str]:
    """The commit at which the work left the base, then the last commit if the base is a range."""
    first, last = ends(base)
    if not (fork := line(folder, "merge-base", first, last or "HEAD")):
        raise BadInput(f"--base: no common history with {first[:12]}. In a shallow clone, run: git fetch --unshallow")
    return [fork, last] if last else [fork]


def _as_text(part: Section, folder: Path, compared: list[str]) -> Section:
    """Git calls a file binary for being UTF-16, for one NUL, or on the word of `.gitattributes`. Judge by content."""
    old, new = read_at(folder, compared[0], part.names[0]), b""
    if len(compared) > 1:
        new = read_at(folder, compared[1], part.name)
    elif (path := folder / part.name).is_file() and not path.is_symlink():
        with path.open("rb") as file:
            new = file.read(2 * MB)
    if is_binary((new or old)[:HEAD]) or max(len(old), len(new)) >= 2 * MB:
        return part
    before, after = (as_text(b"" if is_binary(side[:HEAD]) else side).split("\n") for side in (old, new))
    lines = difflib.unified_diff(before, after, f"a/{part.names[0]}", f"b/{part.name}", lineterm="")
    return Section(part.text.rpartition("Binary files ")[0] + "".join(f"{each}\n" for each in lines), part.names)


def _edited_submodules(folder: Path) -> list[str]:
    """Each is asked by itself, since git would ask it with its filters turned on."""
    entries = names(folder, "ls-files", "-z", "--stage")
    edited = []
    for name in (entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")):
        if (inner := folder / name).is_symlink() or not (inner / ".git").exists():
            continue
        changed = names(inner, "diff", "-z", "--name-only", *_PLAIN, "HEAD", "--", settings=without_filters(inner))
        edited += [f"{name}/{each}" for each in [*changed, *_edited_submodules(inner)]]
    return edited
