"""What a brief carries of the project, for a model whose harness does not read the project itself."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from synapse.briefs.templates import Numbered
from synapse.errors import BadInput
from synapse.models.base import Reading
from synapse.project.ranking import Ranking, rank
from synapse.project.selection import select
from synapse.project.snapshot import Snapshot
from synapse.session.material import Material
from synapse.session.problem import read_problem

FULL_BUDGET = 120_000
"""Characters of passages for a seat without tools, at most."""
SMALL_BUDGET = 24_000
"""The same for a seat that is lent tools, which pays for its brief again on every turn."""
_SMALLEST_BUDGET = 3000
_WORDING = 5000
"""Allows for the prompts' own words and the tools' descriptions."""


@dataclass(frozen=True)
class Shown:
    variables: dict[str, object]
    """For prompts/parts/project.md."""
    summary: str
    """One short line for the start of a run."""
    listing: str
    """Every passage by name, for `--dry-run` and the report's sources."""


class Passages:
    def __init__(self, snapshot: Snapshot, problem: str, material: Material) -> None:
        self.snapshot, self._problem, self._attachments = snapshot, problem, material.attachments
        self._rank, self._select = cache(self._ranking), cache(self._selection)

    def shown(self, reading: Reading, spare: int | None, focus: str = "") -> Shown:
        """`spare` is the characters that the model still has room for.

        A `focus` is the points that the model is to check. The code that they cite or name then comes first.
        """
        budget = self._small_budget() if reading == Reading.TOOLS else FULL_BUDGET
        if spare is not None:
            room = spare // 2 if reading == Reading.TOOLS else spare * 9 // 10  # The tools' results need room too.
            # Rounded, so that seats whose briefs differ a little get the same passages.
            budget = min(budget, room if room < 20_000 else room // 10_000 * 10_000)
        return self._select(reading, budget, focus)

    def _small_budget(self) -> int:
        """What keeps a first request with tools to a third of one without, where the problem's own size allows."""
        project = sum((self.snapshot.root / name).stat().st_size for name in self.snapshot.files[:2000])
        given = len(self._problem) + sum(len(one.text) for one in self._attachments)
        third = (given + min(project, FULL_BUDGET)) // 3
        return max(_SMALLEST_BUDGET, min(SMALL_BUDGET, third - given - _WORDING))

    def _selection(self, reading: Reading, budget: int, focus: str) -> Shown:
        chosen = select(self.snapshot, self._rank(focus), budget)
        files, places = [], []
        for name, lines in chosen.files.items():
            runs = _runs(sorted(lines))
            text = "\n…\n".join("\n".join(f"{number}: {lines[number]}" for number in run) for run in runs)
            files.append({"name": name, "text": Numbered(text)})
            places.append(f"{name}:{','.join(f'{run[0]}-{run[-1]}' for run in runs)}")
        who = "Seats on an API start from" if reading == Reading.TOOLS else "Seats without tools are shown"
        return Shown(
            {"files": files, "omitted": chosen.omitted},
            f"{who} passages of {len(files):,} of the project's {len(self.snapshot.files):,} files.",
            f"{who} these passages: {'; '.join(places) or 'none'}",
        )

    def _ranking(self, focus: str) -> Ranking:
        """Without the files that the brief holds already: the attachments, and the problem's own, which ranks high."""
        if focus:
            return rank(self.snapshot, focus)
        attached = [f"{one.name}\n{one.text}" for one in self._attachments]
        ranking = rank(self.snapshot, self._problem, attached, skip={one.name for one in self._attachments})
        best = list(dict.fromkeys(passage.name for passage in ranking.matching))[:20]
        words = self._problem.split()
        own = {name for name in best if _body(self.snapshot.root / name, len(self._problem)) == words}
        return Ranking(*([passage for passage in part if passage.name not in own] for part in ranking))


def _runs(numbers: list[int]) -> list[list[int]]:
    """Sorted line numbers, split wherever lines are left out."""
    runs: list[list[int]] = []
    for number in numbers:
        if not runs or number != runs[-1][-1] + 1:
            runs.append([])
        runs[-1].append(number)
    return runs


def _body(path: Path, size: int) -> list[str]:
    """The words of a problem file of about this size, without its front matter."""
    with suppress(BadInput):
        return read_problem(path, path.parent, 4 * size + 4000).text.split()
    return []
