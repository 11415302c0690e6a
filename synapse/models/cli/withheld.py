"""Keeps a CLI away from the files that the user's own rules forbid it.

Those rules name paths in the project, and a seat reads a copy elsewhere. So they are matched here, against the original
paths, and the seat gets a copy of its own without the files. That stops its searches too.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from synapse.models import process
from synapse.models.base import Call, Reply
from synapse.models.causes import redacted

Rule = Callable[[Path], bool]
"""Whether a file, given by its absolute path in the original project, is forbidden."""


def rule(folder: Path, *patterns: str) -> Rule:
    """What these lines would hide in a .gitignore in that folder. Like git, it passes over a malformed line."""
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for pattern in patterns:
        with suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([pattern])
    return lambda path: path.is_relative_to(folder) and spec.match_file(path.relative_to(folder))


def absolute_rule(pattern: str) -> Rule:
    """For a pattern that starts at the root or at `~`. Its folders may be links to where the project really is."""
    path = Path(pattern).expanduser()
    spellings = {each.as_posix().removeprefix(each.drive) for each in (path, Path(os.path.realpath(path)))}
    return rule(Path(path.resolve().anchor), *spellings)


async def answer_within(
    rules: Callable[[Path], Sequence[Rule]], program: str, call: Call, answer: Callable[[Call], Awaitable[Reply]]
) -> Reply:
    """The answer from a snapshot without the files that the project's `rules` forbid. Its note names them."""
    withheld = []
    if call.project:
        original = (call.original or call.project).resolve()
        withheld = await asyncio.to_thread(_forbidden, call.project, original, rules(original))
    with _without(call, withheld) as allowed:
        reply = await answer(allowed)
    if not withheld:
        return reply
    names = redacted(", ".join(name.as_posix() for name in withheld))
    note = ". ".join(filter(None, [reply.note, f"Withheld from {program}: {names}"]))
    return replace(reply, text=reply.text.replace(str(allowed.project), str(call.project)), note=note)


def _forbidden(snapshot: Path, original: Path, rules: Sequence[Rule]) -> list[Path]:
    """The snapshot's files that a rule forbids, relative to its top."""
    names = (path.relative_to(snapshot) for path in snapshot.rglob("*") if path.is_file()) if rules else ()
    return sorted(name for name in names if any(forbids(original / name) for forbids in rules))


@contextmanager
def _without(call: Call, names: Sequence[Path]) -> Iterator[Call]:
    """The same call, on a copy of its snapshot that lacks these files."""
    if not (call.project and names):
        yield call
        return
    with process.scratch() as copy:
        shutil.copytree(call.project, copy, copy_function=_link, dirs_exist_ok=True)
        for name in names:
            (copy / name).unlink(missing_ok=True)
        yield replace(call, project=copy, location=call.location.replace(str(call.project), str(copy)))


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        shutil.copyfile(source, target)
