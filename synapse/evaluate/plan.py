"""What an eval will ask, of whom, and in which folder. Bad input is refused here, before any call."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from msgspec import structs

from synapse.briefs.library import Library
from synapse.config import load_config
from synapse.debate.rehearsal import try_prompts
from synapse.debate.running import snapshot_of
from synapse.errors import BadInput
from synapse.evaluate.cases import Case, Cases
from synapse.files import digest, inside, read_text
from synapse.options import Options, check_values
from synapse.prepare.draft import Draft, draft
from synapse.project.secrets import find_secret
from synapse.report.wording import plural
from synapse.session.problem import as_file
from synapse.session.recipe import Recipe

EVALS = Path(".synapse", "evals")
RECIPE = "ask"


@dataclass
class Plan:
    source: Path
    cases: list[Case]
    options: Options
    recipe: Recipe
    live: Draft | None = None
    """A sample of the sessions for cases without recorded replies."""
    led: Draft | None = None
    """A sample of the sessions that put recorded replies to a lead."""
    prompts: dict[str, str] = field(default_factory=dict)
    setup: dict[str, str] = field(default_factory=dict)
    """Everything that shapes a reply, but for the case itself. A run is resumed only if this is unchanged."""
    notes: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        if self.options.out:
            return (self.options.here / self.options.out).resolve()
        return self.options.here / EVALS / f"{slug(self.source.stem)}-{_digest(self.setup)[:8]}"

    def needs_session(self, case: Case) -> bool:
        return not case.replies or (self.led is not None and len(case.replies) > 1)

    def draft(self, case: Case, out: Path | None = None) -> Draft:
        """A case's session. Of the case it is given the question and the number of replies: never the truth."""
        options = structs.replace(self.options, out=out)
        if case.replies:
            lead = options.lead or draft(as_file(case.question), options).settings.lead
            lead = lead if isinstance(lead, str) else " or ".join(lead)
            options = structs.replace(options, models=[lead], lead=lead, seats=len(case.replies), pins={}, lenses={})
            verdict = options.verdict or ("judge" if self.recipe.verdict == "judge" else "synthesis")
            options = structs.replace(options, rounds=0, critic=False, verify=False, verdict=verdict)
        return draft(as_file(case.question), options)

    def check_prompts(self) -> None:
        """Each session reads the prompts afresh, so an edit would split one run between two versions."""
        sample = self.live or self.led
        library = Library(sample.access.project if sample else None, self.options.here)
        for name, text in self.prompts.items():
            if not (found := library.find(name)) or found.text != text:
                raise BadInput(f"{name} changed during the run. Undo the edit to resume, or start a new run.")


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:40].strip("-") or "case"


async def plan(found: Cases, options: Options, live: bool = False, limit: int | None = None) -> Plan:
    """`live` sets the recorded replies aside."""
    if limit is not None and limit < 1:
        raise BadInput(f"--limit is a number of cases above 0, not {limit}.")
    check_values(options)
    models = dict.fromkeys(model for case in found.cases for model in case.replies)
    order = {model: index for index, model in enumerate(models)}  # one order of seats, since it breaks ties
    cases = [
        replace(case, replies={} if live else dict(sorted(case.replies.items(), key=lambda pair: order[pair[0]])))
        for case in found.cases[:limit]
    ]
    options = structs.replace(
        options, short=True, recipe=options.recipe or RECIPE, general=options.general or not options.dir
    )
    recipe = Library(options.dir and options.here / options.dir, options.here).recipe(str(options.recipe).lower())
    made = Plan(found.path, cases, options, recipe, notes=list(found.notes))
    recorded, asked = [case for case in cases if case.replies], [case for case in cases if not case.replies]
    lead = options.verdict in ("synthesis", "judge") or bool(options.lead and not options.verdict)
    if recorded and options.rounds:
        raise BadInput(
            "recorded replies cannot take part in a rebuttal. Pass --live, or leave out --rounds and --deep."
        )
    if not options.allow_secrets:
        _refuse_secrets(found.path, asked + recorded if lead else asked)
    if recorded:
        made.notes += _on_recorded(made, recorded, bool(asked), lead)
        sizes = {len(case.replies): case for case in recorded if lead and len(case.replies) > 1}
        for case in sizes.values():
            made.led = made.draft(case)
    if asked:
        try:
            made.live = made.draft(asked[0])
        except BadInput as error:
            why = f"{found.path}, line {asked[0].line}, has no recorded replies, so it is asked live, but "
            raise BadInput(f"{why if recorded else ''}{error}") from None
        made.notes.append(f"Live: {plural(len(asked), 'case')}")
        made.notes += made.live.describe()
    for kind, sample in (("", made.live), ("recorded: ", made.led)):
        if sample:
            made.setup |= {kind + name: value for name, value in (await _setup(made, sample, not kind)).items()}
            made.notes += [warning for warning in (*sample.warnings, *sample.notes) if warning not in made.notes]
    made.setup |= {name: digest(text) for name, text in sorted(made.prompts.items())}
    return made


def _on_recorded(made: Plan, recorded: list[Case], mixed: bool, lead: bool) -> list[str]:
    options, models = made.options, dict.fromkeys(model for case in recorded for model in case.replies)
    notes = [f"Recorded: {plural(len(recorded), 'case')}, with replies by {', '.join(list(models)[:8])}"]
    if len(models) > 8:
        notes[0] += " and others"
    shaping = options.seats or options.pins or options.lenses or (made.recipe.rounds and options.rounds is None)
    briefing = options.models or options.domain or options.persona or options.files or options.dir
    if shaping or (briefing and not lead and not mixed):
        notes.append("No seat is asked where replies are recorded, and no round is held. For that, pass --live.")
    return notes


async def _setup(made: Plan, sample: Draft, seated: bool) -> dict[str, str]:
    settings, config = sample.settings, load_config(sample.access.config)
    try_prompts(briefs := sample.briefs())
    for name in {name for place in sample.library.folders for name in place.files if name.startswith("prompts/")}:
        if (found := sample.library.find(name)) and found.place in briefs.templates.loaded:
            made.prompts[name] = found.text
    async with snapshot_of(sample.access, None, [made.folder] if made.options.out else []) as snapshot:
        _refuse_leak(made, sample, snapshot.files if snapshot else ())
        project = snapshot.digest if snapshot else ""
    seats = settings.seats if seated else []
    lead = settings.lead if settings.has_lead or settings.has_critic else []
    kinds = sorted({model.partition(":")[0] for chain in (lead, *(seat.models for seat in seats)) for model in chain})
    return {
        "recipe": f"{settings.recipe_name} {_digest(structs.replace(settings.recipe, description=''))}",
        "models": ", ".join(f"{seat.name}={' or '.join(seat.models)}" for seat in seats),
        "lead": " or ".join(lead),
        "harnesses": _digest([config.fallback, *(config.harnesses.get(kind) for kind in kinds)]),
        "lenses": _digest([seat.lens for seat in seats if seat.lens] and [seat.lens for seat in seats]),
        "domain": _digest(settings.domain),
        "persona": _digest(settings.persona),
        "attachments": _digest(sample.material),
        "project": project,
        "effort": settings.in_force.effort or "",
        "web": "yes" if sample.access.web else "",
    }


def _digest(value: object) -> str:
    return digest(msgspec.json.encode(value).decode())


def _refuse_secrets(path: Path, cases: list[Case]) -> None:
    for case in cases:
        if secret := find_secret(case.question):
            raise BadInput(
                f"{path}, line {case.line}: the question seems to hold a secret ({secret.kind}). Nothing was sent. "
                "Remove it, or pass --allow-secrets."
            )


def _refuse_leak(made: Plan, sample: Draft, files: tuple[str, ...]) -> None:
    """No model may be able to read the cases file."""
    source, project = (made.options.here / made.source).resolve(), sample.access.project
    if project and inside(source, project) and source.relative_to(project).as_posix() in files:
        raise BadInput(
            f"{made.source} lies in the project that the seats read, so they could look up the truth. "
            "Move it into .synapse/ or out of the project."
        )
    attached = {one.text.strip() for one in sample.material.attachments}
    if attached and source.is_file() and read_text(source, source.stat().st_size).strip() in attached:
        raise BadInput(f"{made.source} is among the attachments, so the seats would see the truth. Narrow --file.")
