"""From a problem and options to a session that is ready to start. Bad input is refused here, before any call."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from synapse.config import load_config
from synapse.consensus.count import quorum
from synapse.consensus.result import VERDICTS
from synapse.debate import git
from synapse.debate.briefs import Briefs
from synapse.debate.library import Library
from synapse.debate.material import gather, refuse_secrets
from synapse.debate.options import Options, Wishes, layered
from synapse.debate.outcome import load_result
from synapse.debate.places import boundary, too_wide
from synapse.debate.problem import MAX_ROUNDS, FrontMatter, Problem, as_source, read_problem
from synapse.debate.recipe import DEFAULT_RECIPE, Recipe
from synapse.debate.records import Access, Earlier, Material, Settings
from synapse.debate.seats import chains, seat_panel
from synapse.debate.session import Session, check_unused
from synapse.debate.templates import Templates
from synapse.errors import BadInput, suggest
from synapse.files import inside, read_text
from synapse.models.pool import Pool
from synapse.project.document import Document
from synapse.schema import listed


@dataclass(frozen=True)
class Draft:
    problem: str
    settings: Settings
    material: Material
    access: Access
    options: Options
    library: Library
    warnings: list[str] = field(default_factory=list)

    def start(self) -> Session:
        """Write the session's folder. No model is called."""
        session = Session.create(self.problem, self.settings, self.material, self.access, self.options)
        if self.warnings or self.library.used:
            session.record.warnings += self.warnings
            session.record.sources += self.library.sources
            session.save()
        return session


def draft(source: str | Path, options: Options) -> Draft:
    """A Path is a problem file; a str is the problem itself."""
    return _draft(read_problem(source, options.here), _with_lenses(options))


def draft_again(old: Session, options: Options, follow_up: str | Path | None = None) -> Draft:
    """A session like an old one, from today's prompts: on the same problem, or on a follow-up to it."""
    options = _with_lenses(options)
    kept, problem = None, Problem(old.problem, FrontMatter(), "problem.md", old.folder)
    if not old.by_agent:
        access, kept = old.access(options), old.material
        options = structs.replace(
            layered(options, old.record.settings.wishes),
            dir=access.project,
            general=not access.project,
            web=access.web,
            allow_secrets=access.allow_secrets,
            config=access.config,
            confined=options.confined and bool(options.dir or options.files),
        )
    if follow_up is not None:
        result = load_result(old)
        decided = [f"{one.question} {one.decision}" for one in result.conflicts if one.decision]
        kept = kept or Material()
        before = kept.earlier or Earlier("", "", [])
        answer = result.answer or "\n".join(f"- {seat.position}" for seat in result.seats if seat.position)
        earlier = Earlier(f"{before.problem}\n\n{old.problem}".strip(), answer, before.decisions + decided)
        kept, problem = Material(kept.attachments, earlier=earlier), read_problem(follow_up, options.here)
    new = _draft(problem, options, kept)
    if follow_up is None and kept is not None:  # its own decisions, recorded since, must not settle it
        new = replace(new, material=structs.replace(new.material, decisions=kept.decisions))
    return new


def _draft(problem: Problem, options: Options, kept: Material | None = None) -> Draft:
    config, front, here = (
        load_config(options.here / options.config if options.config else None),
        problem.front,
        options.here,
    )
    if options.out:
        check_unused(here / options.out, problem.path)
    stated = Wishes(
        recipe=front.recipe,
        models=listed(front.models),
        lead=front.lead,
        rounds=front.rounds,
        domain=front.domain,
        persona=front.persona,
    )
    usual = Wishes(
        recipe=config.recipe,
        models=listed(config.models),
        lead=config.lead,
        rounds=config.rounds,
        domain=config.domain,
        persona=config.persona,
    )
    named = _named_project(problem, options)
    base = git.commit(named or here, options.base) if options.base else None
    library = Library(named, here, base)
    given, options = options, layered(structs.replace(options, base=base), stated)
    wishes = layered(layered(Wishes(), options), usual)
    name = (wishes.recipe or DEFAULT_RECIPE).lower()
    recipe = _adjusted(library.recipe(name), wishes)
    project = named or (here if recipe.reads_project and not options.general else None)
    if project and not named and too_wide(project):
        raise BadInput(
            f"{project} is a home or root directory, which is never read by default. "
            "Run in a project, name one with --dir, or pass --general."
        )
    material, warnings = gather(problem, options, library, project, kept)
    text = problem.text or (
        Templates(library).render("parts/attached", {})
        if material.attachments and problem.name == "the problem"
        else ""
    )
    if not text:
        raise BadInput(f"{problem.name} is empty. State what you want opinions on.")
    pool = Pool(config)
    everyone_pinned = len(wishes.pins) >= (wishes.seats or len(recipe.roles))
    panel = chains(wishes.models or (list(wishes.pins.values()) if everyone_pinned else ["auto"]), pool)
    lenses = {seat: _preset(library, "lenses", value) for seat, value in wishes.lenses.items()}
    seats = seat_panel(recipe, panel, structs.replace(wishes, lenses=lenses), pool, text)
    settings = Settings(
        wishes=structs.replace(layered(Wishes(), options), recipe=name),
        recipe_name=name,
        recipe_named=bool(wishes.recipe),
        recipe=recipe,
        seats=seats,
        lead=chains([wishes.lead], pool)[0] if wishes.lead else panel[0],
        lead_named=bool(wishes.lead),
        timeout=wishes.timeout or config.timeout,
        domain=_preset(library, "domains", wishes.domain or ""),
        persona=wishes.persona or "",
    )
    _check_reachable(settings, pool)
    access = Access(
        project, options.web, options.allow_secrets, (here / options.config).resolve() if options.config else None
    )
    if not options.allow_secrets:
        extras = {"--domain": settings.domain, "--persona": settings.persona} | {
            f"the lens of {s.name}": s.lens for s in seats
        }
        refuse_secrets(Document(where, words) for where, words in extras.items())
    if library.customised:
        Briefs(Templates(library), text, settings, material, access).try_all(scan=not options.allow_secrets)
    return Draft(text, settings, material, access, given, library, warnings)


def _named_project(problem: Problem, options: Options) -> Path | None:
    if options.general and options.dir:
        raise BadInput("--general reads nothing and --dir names a project to read. Pass only one of them.")
    if options.general or not (options.dir or problem.front.dir):
        return None
    start = options.here if options.dir else problem.folder
    project = (start / (options.dir or (problem.front.dir or "").replace("\\", "/"))).resolve()
    trusted = options.dir and not options.confined
    if not trusted and (too_wide(project) or not inside(project, boundary(start, options.here))):
        raise BadInput(
            f'{problem.name}: dir "{options.dir or problem.front.dir}" leaves the project. Only --dir can do that.'
        )
    if not project.is_dir():
        raise BadInput(f"{project} is not a folder. Check {'--dir' if options.dir else 'dir in ' + problem.name}.")
    return project


def _adjusted(recipe: Recipe, wishes: Wishes) -> Recipe:
    if wishes.rounds is not None and not 0 <= wishes.rounds <= MAX_ROUNDS:
        raise BadInput(f"a debate has 0 to {MAX_ROUNDS} rounds, not {wishes.rounds}. Change --rounds.")
    if wishes.timeout is not None and not 0 < wishes.timeout < 1e9:
        raise BadInput(f"a timeout is a number of seconds above 0, not {wishes.timeout:g}. Change --timeout.")
    if wishes.verdict not in (None, *VERDICTS):
        raise BadInput(f'unknown verdict "{wishes.verdict}". {suggest(str(wishes.verdict), VERDICTS)}')
    flags = {"rounds": wishes.rounds, "verdict": wishes.verdict, "critic": wishes.critic}
    recipe = structs.replace(recipe, **{key: value for key, value in flags.items() if value is not None})
    possible = [*(["conflict"] if recipe.verdict != "none" else []), *map(str.lower, recipe.choices)]
    for condition in wishes.fail_on:
        if condition.lower() not in possible:
            fix = suggest(condition, possible) if possible else "Use a recipe with a verdict or with choices."
            raise BadInput(f'--fail-on "{condition}" can never hold in this recipe. {fix}')
    return recipe


def _with_lenses(options: Options) -> Options:
    """Read the lenses that flags give by path. One that a session has stored is text, whatever it looks like."""
    lenses = dict(options.lenses)
    for seat, value in lenses.items():
        named = options.confined or re.fullmatch(r"[\w-]+", value)
        if not named and isinstance(source := as_source(value, options.here), Path):
            lenses[seat] = read_text(source).strip()
    return structs.replace(options, lenses=lenses)


def _preset(library: Library, kind: str, value: str) -> str:
    """The named lens or domain, or else the value as the text it is."""
    found = library.find(f"prompts/{kind}/{value.strip()}.md")
    return found.text.strip() if found else value


def _check_reachable(settings: Settings, pool: Pool) -> None:
    """Pay for no opinion if too few seats can answer to make a report."""
    absent = {seat.name: seat for seat in settings.seats if all(pool.absent(model) for model in seat.models)}
    if not quorum(len(settings.seats) - len(absent), len(settings.seats)):
        models = dict.fromkeys(model for seat in absent.values() for model in seat.models)
        causes = "".join(f"\n{model}: {pool.absent(model)}" for model in models)
        raise BadInput(f"{len(absent)} of {len(settings.seats)} seats have no model that can run here.{causes}")
