"""What has been filled in for a new debate, and what starting it would do."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import structs

from synapse import api
from synapse.config import load_config
from synapse.options import layered

LEAD = "lead"
NO_FRONT_MATTER = "---\n---\n"
"""Put before typed text, so that it stays the problem even if it starts like front matter."""


@dataclass(frozen=True)
class FormPreview:
    options: api.Options
    """With what the config, a problem file or an earlier session adds to the form's own."""
    seats: dict[str, str] = field(default_factory=dict)
    """Each seat's model, or "" if it has none."""
    lead: str | None = None
    reads_project: bool = False
    reads: str = ""
    estimate: api.Estimate | None = None
    error: str | None = None


@dataclass
class DebateForm:
    """An option left unset defers to the config and the recipe, as a flag left out does."""

    options: api.Options
    old: api.Session | None = None
    """The session that this one follows up, or with `again` repeats."""
    again: bool = False
    problem: str = ""

    def change(self, **values: Any) -> None:
        if "recipe" in values:  # another recipe has other seats
            values |= {"models": list(dict.fromkeys(self.options.models)), "seats": None, "lenses": {}}
        if values.get("dir") or values.get("general"):  # each rules out the other
            values = {"dir": None, "general": False} | values
        self.options = structs.replace(self.options, **values)

    def draft(self) -> api.Draft:
        if self.old and self.again:
            return api.draft_again(self.old, self.options)
        source = api.as_source(self.problem.strip())
        if isinstance(source, str):
            source = NO_FRONT_MATTER + source
        return api.draft_again(self.old, self.options, source) if self.old else api.draft(source, self.options)

    def preview(self, read_project: bool = False) -> FormPreview:
        """It blocks, so call it in a thread. Nothing is sent."""
        try:
            draft = replace(self, problem=self.problem.strip() or "?").draft()
            return replace(_preview(draft), estimate=asyncio.run(api.estimate(draft, read_project)))
        except (api.SynapseError, OSError) as error:
            return replace(self._panel(), error=str(error))

    def _panel(self) -> FormPreview:
        """The seats of a debate that cannot start, since choosing their models may be the fix."""
        bare = replace(self, problem="?")
        bare.change(files=(), base=None, lenses={}, dir=None)
        with suppress(api.SynapseError, OSError):
            return _preview(bare.draft())
        bare.change(models=["file"], lead="file", general=True)
        with suppress(api.SynapseError, OSError):
            stand_in = _preview(bare.draft())
            options = structs.replace(self.options, recipe=stand_in.options.recipe)
            return FormPreview(options, dict.fromkeys(stand_in.seats, ""), self.options.lead)
        return FormPreview(self.options)

    def seat(self, name: str, model: str, now: FormPreview) -> None:
        """Change one seat's model. The others keep theirs, and those with none take this one."""
        if name == LEAD and name not in now.seats:
            self.change(lead=model)
        else:
            models = [model if seat == name else before or model for seat, before in now.seats.items()]
            self.change(models=models, seats=len(models))

    def resize(self, by: int, now: FormPreview) -> None:
        """Add seats or remove the last ones. Raises BadInput if the recipe does not allow it."""
        size, resized = len(now.seats) + by, replace(self, problem="?")
        resized.change(models=list(filter(None, now.seats.values()))[:size], seats=size)
        resized.draft()
        self.options = resized.options


def _preview(draft: api.Draft) -> FormPreview:
    settings = draft.settings
    options = layered(settings.options, load_config(draft.access.config))
    seats = {seat.name: " or ".join(seat.models) for seat in settings.seats}
    lead = " or ".join(settings.lead) if settings.has_lead else None
    return FormPreview(options, seats, lead, bool(draft.access.project), draft.describe()[-1])
