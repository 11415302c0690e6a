"""Turns what a harness streams into short lines of progress, and notes which files a model opens."""

import posixpath
import time
from collections.abc import Callable
from pathlib import Path

from synapse.debate.events import Detail
from synapse.models.base import Activity
from synapse.project.snapshot import Snapshot
from synapse.text import clip, one_line

PAUSE = 0.25
"""Seconds between two reports of a reply that is being written."""


class CallActivity(Activity):
    def __init__(self, snapshot: Snapshot | None, opened: list[str], tell: Callable[[Detail, str], None]) -> None:
        self._snapshot, self._opened, self._tell = snapshot, opened, tell
        self._pieces: list[str] = []
        self._told = 0.0

    def reads(self, path: str) -> None:
        if snapshot := self._snapshot:
            path = posixpath.normpath(Path(path).as_posix().removeprefix(f"{snapshot.root.as_posix()}/"))
            if path in snapshot.files and path not in self._opened:
                self._opened.append(path)
        self._tell("reading", f"reading {self._short(path)}")

    def searches(self, pattern: str) -> None:
        self._tell("searching", f"searching {self._short(pattern)}")

    def writes(self, text: str) -> None:
        self._pieces.append(text)
        if time.monotonic() - self._told >= PAUSE:
            self._told, written = time.monotonic(), "".join(self._pieces)
            self._tell("writing", f"writing, {len(written.split()):,} words: …{one_line(written[-60:])}")

    def _short(self, text: str) -> str:
        return clip(text.replace(str(self._snapshot.root), ".") if self._snapshot else text, 100)
