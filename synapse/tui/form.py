"""What has been filled in for a new debate, and the API's options for it."""

import asyncio
from dataclasses import dataclass, field, replace
from pathlib import Path

from synapse import api
from synapse.briefs.library import Library
from synapse.config import load_config
from synapse.options import DEFAULT_RECIPE
from synapse.prepare.seats import seat_names
from synapse.schema import listed
from synapse.session.problem import as_source

LEAD = "lead"


@dataclass(frozen=True)
class Preview:
    """What starting now would do, or the `error` that stands in the way."""

    recipe: str
    seats: dict[str, str]
    """Each seat's model, or "" if it has none."""
    lead: str | None
    project: Path | None
    estimate: api.Estimate | None = None
    error: str | None = None


@dataclass
class Form:
    """A field left unset defers to the config and the recipe, as a flag left out does."""

    config: Path | None
    follows: api.Session | None = None
    problem: str = ""
    recipe: str | None = None
    models: list[str] = field(default_factory=list)
    pins: dict[str, str] = field(default_factory=dict)
    lead: str | None = None
    dir: Path | None = None
    general: bool = False
    files: list[str] = field(default_factory=list)

    def draft(self) -> api.Draft:
        options = api.Options(
            recipe=self.recipe,
            models=self.models,
            seats=len(self.pins) or None,
            pins=self.pins,
            lead=self.lead,
            dir=self.dir,
            general=self.general,
            files=self.files,
            config=self.config,
        )
        source = as_source(self.problem.strip())
        return api.draft_again(self.follows, options, source) if self.follows else api.draft(source, options)

    def preview(self, read_project: bool = False) -> Preview:
        """It blocks, so call it in a thread. Nothing is sent."""
        try:
            draft = replace(self, problem=self.problem.strip() or "?").draft()
            estimate = asyncio.run(api.estimate(draft, read_project))
        except (api.SynapseError, OSError) as error:
            return self._refused(str(error))
        settings = draft.settings
        seats = {seat.name: " or ".join(seat.models) for seat in settings.seats}
        lead = " or ".join(settings.lead) if settings.has_lead else None
        return Preview(settings.recipe_name, seats, lead, draft.access.project, estimate)

    def _refused(self, error: str) -> Preview:
        """The seats are still listed, since choosing their models may be the fix."""
        if self.problem or self.files:
            return replace(replace(self, problem="", files=[]).preview(), estimate=None, error=error)
        try:
            config = load_config(self.config)
            name, models = self.recipe or config.recipe or DEFAULT_RECIPE, self.models or listed(config.models)
            recipe = Library(None, Path.cwd()).recipe(name)
            names = [seat for seat, _ in seat_names(recipe, len(models), len(self.pins) or None)]
        except (api.SynapseError, OSError):
            return Preview(self.recipe or "", {}, None, self.dir, error=error)
        seats = {seat: models[at % len(models)] if models else "" for at, seat in enumerate(names)}
        project = self.dir or (Path.cwd() if recipe.reads_project and not self.general else None)
        return Preview(name, seats, self.lead, project, error=error)

    def use_recipe(self, name: str) -> None:
        self.recipe, self.models, self.pins = name, list(dict.fromkeys(self.models)), {}

    def seat(self, name: str, model: str, now: Preview) -> None:
        """Change one seat's model. The others keep theirs, and those with none take this one."""
        if name == LEAD and name not in now.seats:
            self.lead = model
        else:
            self._pin({seat: model if seat == name else before or model for seat, before in now.seats.items()})

    def resize(self, change: int, now: Preview) -> None:
        """Add seats or remove the last ones. Raises BadInput if the recipe does not allow it."""
        models = list(now.seats.values())
        if models and all(models):
            names = seat_names(Library(now.project, Path.cwd()).recipe(now.recipe), 0, len(models) + change)
            self._pin({seat: models[at % len(models)] for at, (seat, _) in enumerate(names)})

    def _pin(self, seats: dict[str, str]) -> None:
        self.pins, self.models = seats, list(seats.values())
