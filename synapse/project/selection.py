"""The lines of a project that go into a seat's brief."""

from dataclasses import dataclass
from functools import lru_cache

from synapse.project.ranking import Ranking, Stretch, read
from synapse.project.snapshot import Snapshot

_LONGEST_LINE = 2000
_HEADING_COST = 24
"""What a file's heading and fence add to its name in a brief."""


@dataclass(frozen=True)
class Selection:
    files: dict[str, dict[int, str]]
    """The lines chosen from each file by their number, with the most relevant file first."""
    omitted: int
    """How many files have no line in it."""


def select(snapshot: Snapshot, ranking: Ranking, budget: int) -> Selection:
    """The best passages that fit in `budget` characters, headings and line numbers included."""
    files: dict[str, dict[int, str]] = {}

    @lru_cache(maxsize=50)
    def lines_of(name: str) -> list[str]:
        return read(snapshot, name).decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")

    def fill(passages: list[Stretch], room: int) -> int:
        """Add lines until the room is full, and return how much of it they took."""
        used = 0
        for name, numbers in passages:
            lines = lines_of(name)
            for number in range(max(numbers.start, 1), min(numbers.stop, len(lines) + 1)):
                shown = files.get(name, {})
                if number in shown:
                    continue
                line = lines[number - 1].removesuffix("\r")
                if len(line) > _LONGEST_LINE:
                    line = f"{line[:_LONGEST_LINE]}…"
                cost = len(f"{number}: {line}\n")
                cost += 0 if number - 1 in shown else len("…\n")
                cost += 0 if shown else len(name) + _HEADING_COST
                if used + cost > room:
                    return used
                used += cost
                files.setdefault(name, {})[number] = line
        return used

    budget -= fill(ranking.places, budget)
    # A file may be named only in passing, so it leaves room for what matches.
    budget -= fill(ranking.named, budget // 2)
    fill(ranking.matching, budget)
    return Selection(files, len(snapshot.files) - len(files))
