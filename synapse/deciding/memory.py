"""The project's `.synapse/decisions.md`, from which later panels learn what was decided and dismissed."""

import re
import tempfile
from collections import Counter
from datetime import date
from pathlib import Path

from synapse.consensus.result import Result
from synapse.files import SHIPPED, digest, read_text, write_text
from synapse.report.view import view
from synapse.session.folder import Session
from synapse.session.places import lineage
from synapse.text import inline

_MARK = re.compile(r" ?<!-- (?P<key>\w{8}) (?P<made>\w{4}) (?:(?P<session>\w{8}) )?(?P<words>\w{4}) -->")
"""Ends an entry, with digests of what was asked, what was decided, by which session, and the entry's own words."""


def remember(project: Path, session: Session, result: Result) -> None:
    """Keep one entry for each decision and dismissal. If there is no such file, only a dismissal starts one."""
    files = [file for root in lineage(project) for file in sorted(root.glob(".synapse/*.[mM][dD]"))]
    path = next((file for file in files if file.name.lower() == "decisions.md"), project / ".synapse/decisions.md")
    dismissed = any(point.dismissed is not None for point in view(result).points())
    if path.resolve() != path or not (path.is_file() or dismissed):
        return
    import filelock

    with filelock.FileLock(Path(tempfile.gettempdir(), f"synapse-{digest(str(path))}.lock")):
        before = read_text(path if path.is_file() else SHIPPED / "prompts/setup/decisions.md").rstrip("\n").split("\n")
        lines = _updated(before, _entries(session, result), digest(session.name)[:8], inline(result.title))
        if lines != before:
            write_text(path, "\n".join(lines) + "\n")


def _entries(session: Session, result: Result) -> dict[str, tuple[str, str]]:
    """By its key, each entry's words and its decision. The same question on other attachments has another key."""
    problem = digest(session.problem, *(one.text for one in session.material.attachments))
    asked, entries = Counter[str](), {}
    for conflict in result.conflicts:
        asked[conflict.question] += 1
        if conflict.decision is not None:
            key = digest(problem, conflict.question, str(asked[conflict.question]))[:8]
            entries[key] = f"{inline(conflict.question)} **{inline(conflict.decision)}**", conflict.decision
    for point in view(result).points():
        if point.dismissed is not None:
            place = f" ({inline(point.location.path)})" if point.location else ""
            why = f" Why: {inline(point.dismissed)}" if point.dismissed else ""
            words = f"**Dismissed, do not raise again:** {inline(point.text)}{place}{why}"
            entries[digest("dismissed", point.text)[:8]] = words, point.dismissed
    return entries


def _updated(before: list[str], entries: dict[str, tuple[str, str]], session: str, title: str) -> list[str]:
    """An entry that the person has edited is never lost: its words stay, marked as replaced or taken back."""
    fresh, lines = {}, []
    for key, (what, decision) in entries.items():
        words = f"- {date.today()}, {title}: {what}"
        fresh[key] = f"{words} <!-- {key} {digest(decision)[:4]} {session} {digest(words)[:4]} -->"
    for line in before:
        mark, words = _MARK.search(line), _MARK.sub("", line)
        entry = fresh.pop(mark["key"], None) if mark else None
        if not mark or (entry and f"<!-- {mark['key']} {mark['made']} " in entry):
            lines.append(line)
        elif entry or mark["session"] == session:
            lines += [entry] if entry else []
            if digest(words)[:4] != mark["words"]:
                lines.append(f"{'  - This replaces' if entry else '- Taken back'}: {words.removeprefix('- ')}")
        else:
            lines.append(line)
    gap = [""] if fresh and lines and not lines[-1].lstrip().startswith("- ") else []
    return [*lines, *gap, *fresh.values()]
