"""From a problem and options to a session that is ready to start. Bad input is refused here, before any call."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path

from msgspec import structs

from synapse.briefs.library import Library
from synapse.briefs.templates import Templates
from synapse.briefs.writer import Briefs
from synapse.config import Config, load_config
from synapse.consensus.count import quorum
from synapse.consensus.result import VERDICTS
from synapse.deciding.stored import load_result
from synapse.errors import BadInput, suggest
from synapse.files import read_text
from synapse.models.pool import Pool
from synapse.options import Options, Wishes, layered, wishes_in
from synapse.prepare.material import gather, refuse_secrets
from synapse.prepare.seats import chains, seat_panel
from synapse.project.changes import commit
from synapse.project.document import Document
from synapse.session.access import access_of
from synapse.session.creation import check_unused, create
from synapse.session.folder import Session
from synapse.session.material import Earlier, Material
from synapse.session.places import reachable, too_wide
from synapse.session.problem import MAX_ROUNDS, FrontMatter, Problem, as_source, read_problem, title_of
from synapse.session.recipe import DEFAULT_RECIPE, Recipe
from synapse.session.records import Access, Record, Settings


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
        record = Record(
            created=datetime.now().astimezone().isoformat(),
            title=title_of(self.problem),
            settings=self.settings,
            warnings=list(self.warnings),
            sources=self.library.sources,
        )
        return create(self.problem, record, self.material, self.access, self.options)


def draft(source: str | Path, options: Options) -> Draft:
    """A Path is a problem file; a str is the problem itself."""
    return _draft(read_problem(source, options.here), _with_lenses(options))


def draft_again(old: Session, options: Options, follow_up: str | Path | None = None) -> Draft:
    """A session like an old one, from today's prompts: on the same problem, or on a follow-up to it."""
    options = _with_lenses(options)
    kept, problem = None, Problem(old.problem, FrontMatter(), "problem.md", old.folder)
    if not old.by_agent:
        access, kept, was = access_of(old, options), old.material, old.record.settings
        same_recipe = (options.recipe or was.recipe_name).lower() == was.recipe_name
        same_debate = follow_up is None and same_recipe and options.verdict in (None, was.recipe.verdict)
        wishes = was.wishes if same_debate else structs.replace(was.wishes, fail_on=())
        options = structs.replace(
            layered(options, wishes),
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


def _draft(problem: Problem, given: Options, kept: Material | None = None) -> Draft:
    here = given.here
    config_file = (here / given.config).resolve() if given.config else None
    config = load_config(config_file)
    if given.out:
        check_unused(here / given.out, problem.path)
    named = _named_project(problem, given)
    base = commit(named or here, given.base) if given.base else None
    library = Library(named, here, base)

    # Flags beat front matter, which beats the config, which beats the recipe.
    options = layered(structs.replace(given, base=base), wishes_in(problem.front))
    wishes = layered(options, wishes_in(config))
    recipe = _adjusted(library.recipe((wishes.recipe or DEFAULT_RECIPE).lower()), wishes)

    project = named or _default_project(recipe, options)
    access = Access(project, options.web, options.allow_secrets, config_file)
    material, warnings = gather(problem, options, library, project, kept)
    text = problem.text
    if not text and material.attachments and not problem.path:
        text = Templates(library).render("parts/attached", {})
    if not text:
        raise BadInput(f"{problem.name} is empty. State what you want opinions on.")

    settings = _settings(text, recipe, wishes, options, library, config)
    if not options.allow_secrets:
        extras = {"--domain": settings.domain, "--persona": settings.persona}
        extras |= {f"the lens of {seat.name}": seat.lens for seat in settings.seats}
        refuse_secrets(Document(where, words) for where, words in extras.items())
    if library.customised:
        Briefs(Templates(library), text, settings, material, access).try_all(scan=not options.allow_secrets)
    return Draft(text, settings, material, access, given, library, warnings + _near_misses(wishes, library))


def _settings(text: str, recipe: Recipe, wishes: Wishes, own: Wishes, library: Library, config: Config) -> Settings:
    """`own` are the wishes without the config's, which a rerun reads afresh."""
    pool, name = Pool(config), (wishes.recipe or DEFAULT_RECIPE).lower()
    everyone_pinned = len(wishes.pins) >= (wishes.seats or len(recipe.roles))
    panel = chains(wishes.models or (list(wishes.pins.values()) if everyone_pinned else ["auto"]), pool)
    lenses = {seat: _preset(library, "lenses", value) for seat, value in wishes.lenses.items()}
    settings = Settings(
        wishes=layered(Wishes(recipe=name), own),
        recipe_name=name,
        recipe_named=bool(wishes.recipe),
        recipe=recipe,
        seats=seat_panel(recipe, panel, structs.replace(wishes, lenses=lenses), pool, text),
        lead=chains([wishes.lead], pool)[0] if wishes.lead else panel[0],
        lead_named=bool(wishes.lead),
        timeout=wishes.timeout or config.timeout,
        domain=_preset(library, "domains", wishes.domain or ""),
        persona=wishes.persona or "",
    )
    _check_reachable(settings, pool)
    return settings


def _named_project(problem: Problem, options: Options) -> Path | None:
    if options.general and options.dir:
        raise BadInput("--general reads nothing and --dir names a project to read. Pass only one of them.")
    if options.general or not (options.dir or problem.front.dir):
        return None
    start = options.here if options.dir else problem.folder
    project = (start / (options.dir or (problem.front.dir or "").replace("\\", "/"))).resolve()
    if not (options.dir and not options.confined) and not reachable(project, start, options.here):
        named = f'{problem.name}: dir "{options.dir or problem.front.dir}"'
        raise BadInput(f"{named} leaves the project, or is ignored or private. Only --dir can name such a folder.")
    if not project.is_dir():
        raise BadInput(f"{project} is not a folder. Check {'--dir' if options.dir else 'dir in ' + problem.name}.")
    return project


def _default_project(recipe: Recipe, options: Options) -> Path | None:
    if options.general or not recipe.reads_project:
        return None
    if too_wide(options.here):
        raise BadInput(
            f"{options.here} is a home or root directory, which is never read by default. "
            "Run in a project, name one with --dir, or pass --general."
        )
    return options.here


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


def _near_misses(wishes: Wishes, library: Library) -> list[str]:
    """Any text is a valid lens or domain, so a mistyped name is pointed out and not refused."""
    notes = []
    for kind, value in [("domains", wishes.domain or ""), *(("lenses", lens) for lens in wishes.lenses.values())]:
        close = get_close_matches(value.lower(), library.names(kind), n=1, cutoff=0.8)
        if close and close[0] != value.lower():
            notes.append(f'"{value}" went to the seats as plain text. Did you mean "{close[0]}"?')
    return notes


def _check_reachable(settings: Settings, pool: Pool) -> None:
    """Pay for no opinion if too few seats can answer to make a report."""
    absent = {seat.name: seat for seat in settings.seats if all(pool.absent(model) for model in seat.models)}
    if not quorum(len(settings.seats) - len(absent), len(settings.seats)):
        models = dict.fromkeys(model for seat in absent.values() for model in seat.models)
        causes = "".join(f"\n{model}: {pool.absent(model)}" for model in models)
        raise BadInput(f"{len(absent)} of {len(settings.seats)} seats have no model that can run here.{causes}")
