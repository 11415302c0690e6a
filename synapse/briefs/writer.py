"""Writes a step's brief for one model. What does not fit is shortened without a model call, and never silently."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from msgspec import to_builtins

from synapse.briefs.templates import Templates
from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Seat
from synapse.debate import steps
from synapse.debate.steps import Step
from synapse.errors import BadInput
from synapse.prepare.material import refuse_secrets
from synapse.project.document import Document
from synapse.project.selection import Selection, rank, select, shorten
from synapse.project.snapshot import Snapshot
from synapse.session.material import Material
from synapse.session.problem import read_problem
from synapse.session.records import Access, Settings

CHARACTERS_PER_TOKEN = 3
SELECTION_BUDGET = 120_000
"""Characters of project files for a seat without tools, at most."""
SHORTEST_CUT = 200
SMALL_CONTEXT = 4000
"""A model that holds no more tokens than this is taken to be small, and copies a template's examples."""


@dataclass(frozen=True)
class Brief:
    text: str
    left_out: dict[str, int]
    """The characters cut from each part that did not fit."""
    selection: Selection | None

    def describe_cuts(self) -> str:
        parts = [
            f"{size:,} characters of {name}" for name, size in sorted(self.left_out.items(), key=lambda cut: -cut[1])
        ]
        more = f", nor the middle of {len(parts) - 5} more parts" if len(parts) > 5 else ""
        return (
            f"The brief was too long for the model, which did not see about {', '.join(parts[:5])}{more}."
            if parts
            else ""
        )

    def describe_selection(self) -> list[str]:
        if not (chosen := self.selection):
            return []
        names = [one.name + " (its start)" * (one.name in chosen.shortened) for one in chosen.documents]
        rest = f"; {chosen.omitted:,} more did not fit" if chosen.omitted else ""
        secret = [f"Left out for holding a secret: {', '.join(chosen.secret)}"] if chosen.secret else []
        return [f"Files shown to seats without tools: {', '.join(names) or 'none'}{rest}", *secret]


class Briefs:
    def __init__(
        self,
        templates: Templates,
        problem: str,
        settings: Settings,
        material: Material,
        access: Access,
        snapshot: Snapshot | None = None,
    ) -> None:
        self.templates, self.settings, self.access, self.snapshot = templates, settings, access, snapshot
        self.variables = {
            "problem": problem,
            "attachments": to_builtins(material.attachments),
            "criteria": material.criteria,
            "decisions": material.decisions,
            "earlier": to_builtins(material.earlier),
            "domain": settings.domain,
            "persona": settings.persona,
            "choices": settings.recipe.choices,
            "verdict": settings.recipe.verdict,
            "short": settings.short,
            **dict.fromkeys(("role", "lens", "letter", "task", "answer"), ""),
            **dict.fromkeys(("claims", "conversation", "seats", "groups", "files"), ()),
            **dict.fromkeys(("challenger", "retry", "tools", "web", "reads_project"), False),
            **dict.fromkeys(("round", "omitted"), 0),
        }
        self._query = "\n".join([problem, *(f"{one.name}\n{one.text}" for one in material.attachments)])
        self._problem, self._attached = problem, {one.name for one in material.attachments}
        self._select = cache(self._selection)
        self._lock = threading.Lock()

    @cached_property
    def system(self) -> str:
        return self.templates.render("parts/system", {})

    @cached_property
    def location(self) -> str:
        return self.templates.render("parts/location", {"project": str(self.snapshot.root)}) if self.snapshot else ""

    def write(
        self, step: Step, tools: bool = True, web: bool = False, context: int | None = None, retry: bool = False
    ) -> Brief:
        """`context` is the tokens that the model can hold. Only seats, not the lead or the critic, read the project."""
        reads = bool(step.chair and self.access.project)
        variables = {**self.variables, **step.shown, "round": step.round, "retry": retry}
        variables |= {"tools": tools, "web": web, "reads_project": reads}
        variables["small"] = context is not None and context <= SMALL_CONTEXT
        room = context * CHARACTERS_PER_TOKEN if context else None
        with self._lock:
            text, sizes = self._render(step, variables)
            if room and len(text) > room:
                cap = _cap([size for _, size in sizes], len(text) - room)
                return Brief(*self._shortened(step, variables, cap), None)
            if not reads or tools or not self.snapshot:
                return Brief(text, {}, None)
            spare = (room - len(text)) * 9 // 10 if room else SELECTION_BUDGET
            chosen = self._select(min(SELECTION_BUDGET, spare if spare < 20_000 else spare // 10_000 * 10_000))
            variables |= {"files": to_builtins(chosen.documents), "omitted": chosen.omitted + len(chosen.secret)}
            return Brief(self._render(step, variables)[0], {}, chosen)

    def try_all(self, scan: bool) -> None:
        """Render every stage on a made-up debate, so that a broken prompt is found before anything is paid for."""
        settings = self.settings
        ledger = Ledger({seat.name: seat.letter for seat in settings.seats})
        ledger.add_opinions({seat.name: "Position: a\n\nClaims:\n- b\n\nReasoning: c" for seat in settings.seats})
        trials = [steps.opinion(settings, seat) for seat in settings.seats]
        if settings.rounds:
            trials += [steps.rebuttal(settings, seat, ledger, 1) for seat in settings.seats[:2]]
            ledger.add_rebuttals({seat.name: "[A1] dispute: d\n[B1] agree: e" for seat in settings.seats}, 1)
            trials += [steps.rebuttal(settings, seat, ledger, 2) for seat in settings.seats]
        if settings.has_lead:
            trials.append(steps.synthesis(settings, ledger, []))
        if settings.has_critic:
            result = count(ledger, [Seat(seat.name, "") for seat in settings.seats], "majority", None)
            trials.append(steps.critique(ledger, result, []))
        self.variables |= {
            "problem": "f",
            "attachments": [{"name": "g", "text": "h"}],
            "files": [{"name": "i", "text": "j"}],
        }
        for step in trials:
            for flag in (True, False):
                self.write(step, tools=flag, web=flag, retry=flag)
        _ = self.system, self.templates.render("parts/location", {"project": "k"})
        if scan:
            refuse_secrets(
                Document(found.place, found.text)
                for found in self.templates.loaded.values()
                if found.origin != "shipped"
            )

    def _render(
        self, step: Step, variables: dict[str, object], cap: int | None = None
    ) -> tuple[str, list[tuple[str, int]]]:
        """The brief, and for each part that its template passes through `fit`, the size that a cap would cut from."""
        sizes = []

        def fit(text: str, name: str) -> str:
            sizes.append((name, len(text)))
            return shorten(text, cap)[0] if cap and len(text) > cap else text

        self.templates.fit = fit
        if step.chair:
            variables = variables | {"lens": step.chair.lens, "letter": step.chair.letter}
            variables["role"] = self.templates.render(step.chair.role, variables)
        elif step.stage == "synthesis" and self.settings.recipe.task:
            variables = variables | {"task": self.templates.render(self.settings.recipe.task, variables)}
        return headed(step.stage, self.templates.render(step.stage, variables)), sizes

    def _shortened(self, step: Step, variables: dict[str, object], cap: int) -> tuple[str, dict[str, int]]:
        text, sizes = self._render(step, variables, cap)
        return text, {name: size - cap for name, size in sizes if size > cap}

    @cached_property
    def _ranked(self) -> list[str]:
        """Without the files that the brief holds already: the attachments, and the problem's own, which ranks high."""
        assert self.snapshot
        ranked, root = rank(self.snapshot, self._query), self.snapshot.root
        problem = self._problem.split()
        own = {name for name in ranked[:5] if _body(root / name, len(self._problem)) == problem}
        return [name for name in ranked if name not in own and name not in self._attached]

    def _selection(self, budget: int) -> Selection:
        assert self.snapshot
        return select(self.snapshot, self._ranked, budget, self.access.allow_secrets)


def headed(stage: str, text: str) -> str:
    """Whatever a template says, a brief opens with its stage: a CLI takes a leading `/` for a command."""
    heading = f"# Synapse brief: {stage}\n"
    return f"{text}\n" if text.startswith(heading) else f"{heading}\n{text}\n"


def _body(path: Path, size: int) -> list[str]:
    """The words of a problem file of about this size, without its front matter."""
    with suppress(BadInput):
        return read_problem(path, path.parent, 4 * size + 4000).text.split()
    return []


def _cap(sizes: list[int], excess: int) -> int:
    """The length to cut the longest parts to, so that together they lose `excess` characters."""
    ordered, total = [*sorted(sizes, reverse=True), 0], 0
    for number, size in enumerate(ordered[:-1], 1):
        total += size
        if (cap := (total - excess) // number) >= ordered[number]:
            return max(cap, SHORTEST_CUT)
    return SHORTEST_CUT
