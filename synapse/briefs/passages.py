"""What a brief carries of the project, for a model whose harness does not read the project itself."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from msgspec import to_builtins

from synapse.errors import BadInput
from synapse.models.base import Reading
from synapse.project.selection import rank, select
from synapse.project.snapshot import Snapshot
from synapse.session.material import Material
from synapse.session.problem import read_problem

SELECTION_BUDGET = 120_000
"""Characters of project files for a seat without tools, at most."""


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
        self.snapshot, self._problem = snapshot, problem
        self._attached = {one.name for one in material.attachments}
        self._query = "\n".join([problem, *(f"{one.name}\n{one.text}" for one in material.attachments)])
        self._select = cache(self._selection)

    def shown(self, reading: Reading, spare: int | None, focus: str = "") -> Shown:
        """`spare` is the characters that the model still has room for.

        A `focus` is the points that the model is to check. The code that they cite or name then comes first.
        """
        budget = spare * 9 // 10 if spare is not None else SELECTION_BUDGET
        return self._select(min(SELECTION_BUDGET, budget if budget < 20_000 else budget // 10_000 * 10_000))

    def _selection(self, budget: int) -> Shown:
        chosen = select(self.snapshot, self._ranked, budget, False)
        names = [one.name + " (its start)" if one.name in chosen.shortened else one.name for one in chosen.documents]
        return Shown(
            {"files": to_builtins(chosen.documents), "omitted": chosen.omitted},
            f"Seats without tools are shown {len(names)} files.",
            f"Files shown to seats without tools: {', '.join(names) or 'none'}",
        )

    @cached_property
    def _ranked(self) -> list[str]:
        """Without the files that the brief holds already: the attachments, and the problem's own, which ranks high."""
        ranked, root = rank(self.snapshot, self._query), self.snapshot.root
        problem = self._problem.split()
        own = {name for name in ranked[:5] if _body(root / name, len(self._problem)) == problem}
        return [name for name in ranked if name not in own and name not in self._attached]


def _body(path: Path, size: int) -> list[str]:
    """The words of a problem file of about this size, without its front matter."""
    with suppress(BadInput):
        return read_problem(path, path.parent, 4 * size + 4000).text.split()
    return []
