"""Puts the protocol, its prompts and the agents' commands into a project.

`.synapse/installed.json` holds a digest of each text as it was written. One that still matches is ours to bring up to
date; any other is a person's, and stays.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import msgspec

from synapse.briefs.library import Library
from synapse.errors import BadInput
from synapse.files import MB, SHIPPED, digest, inside, read_text, write_text
from synapse.session.places import too_wide
from synapse.setup.agents import AGENTS, Agent

INSTRUCTIONS, PROTOCOL, MANIFEST = "AGENTS.md", ".synapse/protocol.md", ".synapse/installed.json"
PROMPTS = (
    *("explore.md", "general.md", "research.md"),
    *("correctness.md", "security.md", "operations.md"),
    *("parts/format.md", "parts/grouping.md", "verification.md", "recheck.md"),
)
"""The roles of a debate and of a review, and the other prompts that the protocol names.
Each copy hides the user's and the shipped prompt, so no others are made."""
BEGIN, END = "<!-- synapse:begin -->", "<!-- synapse:end -->"
_MARKER = re.compile(r"(?i)(?<![^\r\n\ufeff])[ \t]*<!-- synapse:(begin|end) -->(?=[ \t]*(?:[\r\n]|\Z))")


class Action(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    CURRENT = "current"
    KEPT = "kept"
    FAILED = "failed"


@dataclass(frozen=True)
class FileChange:
    name: str
    action: Action
    note: str = ""


def install(project: Path, agents: Sequence[Agent], dry_run: bool = False) -> list[FileChange]:
    """What became of each file. One that cannot be written stops no other."""
    project = project.resolve()
    if too_wide(project):
        raise BadInput(f"{project} is a home or root directory, not a project. Run this in the project's folder.")
    setup = _Setup(project, dry_run)
    changes = [setup.put(name, text, note) for name, text, note in setup.texts(agents)]
    if setup.written != setup.recorded:
        setup.write(setup.path(MANIFEST), json.dumps(setup.written, indent=2, sort_keys=True) + "\n")
    return changes


def outdated(project: Path) -> list[str]:
    """The files that `install` would bring up to date in a project that it has set up."""
    with suppress(BadInput, OSError):
        if (project / MANIFEST).is_file():
            return [change.name for change in install(project, [], dry_run=True) if change.action is Action.UPDATED]
    return []


def _shipped(name: str) -> str:
    return read_text(SHIPPED / "prompts" / "setup" / name)


def _digest(text: str) -> str:
    """What git and editors do to line ends and spacing is no edit."""
    return digest(*text.removeprefix("\ufeff").split())


def _read(path: Path) -> str:
    """The text with its own line ends and byte order mark."""
    read_text(path, 20 * MB)  # Refuses what is not text.
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text, which agents expect. Save it as UTF-8.") from None


def _like(model: str, text: str) -> str:
    """The text with the line ends of another."""
    ending = re.search(r"\r\n?|\n", model)
    return text.replace("\n", ending[0] if ending else "\n")


class _Setup:
    def __init__(self, project: Path, dry_run: bool) -> None:
        self.project, self.dry_run = project, dry_run
        self.recorded: dict[str, str] = {}
        manifest = self.path(MANIFEST)
        with suppress(BadInput, ValueError):  # Without it, every text that differs counts as a person's.
            self.recorded = msgspec.json.decode(read_text(manifest), type=dict[str, str])
        self.written = dict(self.recorded)

    def texts(self, agents: Sequence[Agent]) -> Iterator[tuple[str, str, str]]:
        """Each file's name, its text, and what to say when it is written."""
        protocol = read_text(SHIPPED / INSTRUCTIONS)
        whole = self._holds(protocol.partition("\n")[0])
        if not whole:
            yield INSTRUCTIONS, f"{BEGIN}\n{_shipped('pointer.md')}{END}", ""
            yield PROTOCOL, protocol, ""
        library = Library(None, self.project)
        for name in (f"prompts/{name}" for name in PROMPTS):
            found = library.find(name, library.folders[-2:])
            if found and not (whole and (self.project / name).is_file()):
                yield f".synapse/{name}", found.text, f"a copy of your {found.place}" * (found.origin == "user")
        for name in ("criteria.md", "decisions.md"):
            yield f".synapse/{name}", _shipped(name), ""
        for agent in AGENTS:
            if agent in agents or (agent.command in self.recorded and os.path.lexists(self.project / agent.command)):
                text = _shipped(agent.name + Path(agent.command).suffix)
                yield agent.command, text.replace("{{ protocol }}", INSTRUCTIONS if whole else PROTOCOL), ""

    def _holds(self, heading: str) -> bool:
        """Whether AGENTS.md has the protocol itself: Synapse's own checkout, or a project that it was copied to."""
        with suppress(BadInput, OSError):
            return heading in read_text(self.path(INSTRUCTIONS)).splitlines()
        return False

    def path(self, name: str) -> Path:
        """Where the file really is. One whose name differs only in letter case is the same file."""
        path = self.project / name
        if not os.path.lexists(path):
            path = next((one for one in path.parent.glob("*") if one.name.lower() == path.name.lower()), path)
        real = Path(os.path.realpath(path))
        if not inside(real, self.project) or inside(real, self.project / ".git") or real.suffix != path.suffix:
            raise BadInput(
                f"a link takes {name} out of the project, or to another kind of file ({real}). "
                "Replace the link with a real file or folder."
            )
        if os.path.lexists(real) and not real.is_file():
            raise BadInput(f"{name} is not a plain file. Move it away.")
        return real

    def write(self, path: Path, text: str) -> None:
        if not self.dry_run:
            write_text(path, text)

    def put(self, name: str, text: str, note: str) -> FileChange:
        try:
            path = self.path(name)
            if not path.exists():
                self.write(path, self._opening() + text + "\n" if name == INSTRUCTIONS else text)
                change = FileChange(name, Action.CREATED, note)
            elif name == INSTRUCTIONS:
                change = self._put_block(path, text)
            else:
                change = self._replace(name, path, ("", _read(path), ""), text, note)
        except BadInput as error:
            return FileChange(name, Action.FAILED, str(error))
        except OSError as error:
            return FileChange(name, Action.FAILED, f"{error.strerror}. Check its folder, and run this again.")
        if change.action is not Action.KEPT:
            self.written[name] = _digest(text)
        return change

    def _opening(self) -> str:
        """Once there is an AGENTS.md, opencode stops loading CLAUDE.md."""
        return _shipped("claude-md.md") + "\n" if (self.project / "CLAUDE.md").is_file() else ""

    def _put_block(self, path: Path, block: str) -> FileChange:
        old = _read(path)
        markers = list(_MARKER.finditer(old))
        if not markers:
            gap = "" if not old.strip("\ufeff") else "\n" if old.endswith(("\n", "\r")) else "\n\n"
            self.write(path, old + _like(old, f"{gap}{block}\n"))
            return FileChange(INSTRUCTIONS, Action.UPDATED, "added the Synapse block at its end")
        if [marker[1].lower() for marker in markers] != ["begin", "end"]:
            raise BadInput(f"it needs one {BEGIN} line and then one {END} line, or neither. Mend that.")
        start, end = markers[0].start(), markers[1].end()
        return self._replace(INSTRUCTIONS, path, (old[:start], old[start:end], old[end:]), block, "the Synapse block")

    def _replace(self, name: str, path: Path, parts: tuple[str, str, str], text: str, note: str) -> FileChange:
        before, old, after = parts
        if _digest(old) == _digest(text):
            return FileChange(name, Action.CURRENT)
        if _digest(old) == self.recorded.get(name):
            self.write(path, before + _like(old, text) + after)
            return FileChange(name, Action.UPDATED, note)
        if self.recorded.get(name) == _digest(text) or name.endswith(("/criteria.md", "/decisions.md")):
            return FileChange(name, Action.KEPT, "it has your edits")
        what = "the Synapse block" if name == INSTRUCTIONS else "it"
        return FileChange(name, Action.KEPT, f"it has your edits; for today's text, remove {what} and run this again")
