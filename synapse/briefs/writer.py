"""Writes a step's brief for one model."""

import threading
from dataclasses import dataclass
from functools import cached_property

from msgspec import to_builtins

from synapse.briefs.fitting import Fit, fitted
from synapse.briefs.library import Library
from synapse.briefs.passages import Passages, Shown
from synapse.briefs.step import Step
from synapse.briefs.templates import Templates
from synapse.models.base import Reading
from synapse.project.masking import mask
from synapse.project.snapshot import Snapshot
from synapse.session.material import Material
from synapse.session.records import Access, Settings

CHARACTERS_PER_TOKEN = 3
"""Fewer than is usual, so that a brief fits even if it is all code."""
SMALL_CONTEXT = 4000
"""A model that holds no more tokens than this is taken to be small, and copies a template's examples."""


@dataclass(frozen=True)
class Brief:
    text: str
    cuts: str
    """A sentence on what did not fit, or nothing."""
    unseen: list[str]
    passages: Shown | None = None


def is_small(context: int | None) -> bool:
    return context is not None and context <= SMALL_CONTEXT


class Briefs:
    def __init__(
        self,
        library: Library,
        problem: str,
        settings: Settings,
        material: Material,
        access: Access,
        snapshot: Snapshot | None = None,
    ) -> None:
        self.templates, self.access, self.snapshot = Templates(library), access, snapshot
        self.settings, self.material = settings, material

        def masked(text: str, name: str) -> str:
            return text if access.allow_secrets or not text else mask(text, name)

        before = material.earlier
        self.variables = {
            "problem": masked(problem, "the problem"),
            "attachments": to_builtins(material.attachments),
            "criteria": masked(material.criteria, "criteria.md"),
            "decisions": masked(material.decisions, "decisions.md"),
            "earlier": before and to_builtins(before) | {"problem": masked(before.problem, "the problem")},
            "domain": settings.domain,
            "persona": settings.persona,
            "choices": settings.recipe.choices,
            "verdict": settings.recipe.verdict,
            "short": settings.short,
            # The rest is empty unless a step fills it, so that any prompt can include any part.
            **dict.fromkeys(("role", "lens", "letter", "task", "answer"), ""),
            **dict.fromkeys(("claims", "conversation", "seats", "groups", "earlier_points"), ()),
            "challenger": False,
            "files": (),
            "omitted": 0,
        }
        self._passages = Passages(snapshot, problem, material) if snapshot else None
        self._lock = threading.Lock()

    @cached_property
    def system(self) -> str:
        return self.templates.render("parts/system", {})

    def location(self, snapshot: object) -> str:
        return self.templates.render("parts/location", {"project": str(snapshot)})

    def write(
        self, step: Step, reading: Reading, web: bool = False, context: int | None = None, retry: bool = False
    ) -> Brief:
        """`context` is the tokens that the model can hold. `retry` says that its last reply was unusable."""
        reads = step.reads_project and self.access.project is not None
        variables = {
            **self.variables,
            "round": step.round,
            "retry": retry,
            "web": web,
            "reads_project": reads,
            "tools": reading != Reading.PASSAGES,
            "small": is_small(context),
            **({"lens": step.speaker.lens, "letter": step.speaker.letter} if step.speaker else {}),
            **step.variables(),
        }
        room = context * CHARACTERS_PER_TOKEN if context else None
        attached = [one.name for one in self.material.attachments]
        with self._lock:
            brief = fitted(lambda fit: self._render(step, variables, fit), room, attached)
            if brief.cuts or not (reads and self._passages) or reading == Reading.ITSELF:
                return Brief(brief.text, brief.cuts, brief.unseen)
            shown = self._passages.shown(reading, max(0, room - len(brief.text)) if room else None, step.focus)
            return Brief(self._render(step, variables | shown.variables, lambda text, name: text), "", [], shown)

    def _render(self, step: Step, variables: dict[str, object], fit: Fit) -> str:
        self.templates.fit = fit
        parts = {name: self.templates.render(prompt, variables) for name, prompt in step.prompts().items()}
        text = self.templates.render(step.stage, variables | parts)
        # Whatever a template says, a brief opens with its stage: a CLI takes a leading `/` for a command.
        heading = f"# Synapse brief: {step.stage}\n"
        return f"{text}\n" if text.startswith(heading) else f"{heading}\n{text}\n"
