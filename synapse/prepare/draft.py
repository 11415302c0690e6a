"""From a problem and options to a session that is ready to start. Bad input is refused here, before any call."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from msgspec import structs

from synapse.briefs.library import Library
from synapse.briefs.templates import Templates
from synapse.briefs.writer import Briefs
from synapse.config import load_config
from synapse.debate.rehearsal import try_prompts
from synapse.debate.stored import load_result
from synapse.errors import BadInput
from synapse.options import Options, check_values, layered
from synapse.prepare.earlier import dismissed_points, earlier_review, remember, reviews_file
from synapse.prepare.material import gather, refuse_secrets
from synapse.prepare.settings import adjusted_recipe, settle, with_lenses
from synapse.project.document import Document
from synapse.project.revisions import commit
from synapse.project.snapshot import Snapshot
from synapse.session.access import access_of
from synapse.session.creation import check_unused, create
from synapse.session.folder import PROBLEM, Session
from synapse.session.material import Earlier, Material
from synapse.session.places import owner, reachable, too_wide
from synapse.session.problem import Problem, read_problem, title_of
from synapse.session.recipe import Recipe
from synapse.session.records import Access, Record, Settings
from synapse.session.status import describe


@dataclass(frozen=True)
class Draft:
    problem: str
    title: str
    settings: Settings
    material: Material
    access: Access
    options: Options
    library: Library
    budget: float | None
    warnings: list[str]
    """These stand at the top of the report."""
    notes: list[str]
    """These are only said before the first call."""
    follows: str = ""

    @property
    def reviews(self) -> Path | None:
        return reviews_file(self.access.project, self.material.branch, self.settings.recipe_name)

    def describe(self) -> list[str]:
        """What goes to whom, in two lines."""
        return describe(self.settings, self.material, self.access)

    def briefs(self, snapshot: Snapshot | None = None) -> Briefs:
        return Briefs(self.library, self.problem, self.settings, self.material, self.access, snapshot)

    def start(self) -> Session:
        """Write the session's folder. No model is called."""
        record = Record(
            created=datetime.now().astimezone().isoformat(),
            title=self.title,
            follows=self.follows,
            budget=self.budget,
            settings=self.settings,
            warnings=list(self.warnings),
            notes=self.notes,
            sources=self.library.sources,
        )
        session = create(self.problem, record, self.material, self.access, self.options)
        if self.reviews:
            remember(self.reviews, session)
        return session


def draft(source: str | Path, options: Options) -> Draft:
    """A Path is a problem file; a str is the problem itself."""
    new = _draft(_read(source, options), with_lenses(options))
    review = earlier_review(new.reviews) if new.reviews and new.settings.has_lead else None
    return replace(new, settings=structs.replace(new.settings, earlier_review=review))


def draft_again(old: Session, options: Options, follow_up: str | Path | None = None) -> Draft:
    """A session like an old one, from today's prompts: on the same problem, or on a follow-up to it."""
    new, home = _draft_again(old, options, follow_up), owner(old.folder)
    beside_old = home and not options.out and options.here.is_relative_to(home)  # even if asked for in a subfolder
    return replace(new, options=structs.replace(new.options, cwd=home)) if beside_old else new


def _draft_again(old: Session, options: Options, follow_up: str | Path | None) -> Draft:
    follow_up_problem = None if follow_up is None else _read(follow_up, options)
    options = with_lenses(options)
    if not old.by_agent:
        options = _carried_over(old, options, same_problem=follow_up is None)
    if follow_up_problem:
        return replace(_draft(follow_up_problem, options, _handed_on(old)), follows=old.name)
    problem = Problem(old.problem, Options(), PROBLEM, old.folder)
    if old.by_agent:
        return _draft(problem, options)
    new, record = _draft(problem, options, old.material), old.record
    return replace(
        new,
        title=record.title,
        follows=record.follows,
        settings=structs.replace(
            new.settings, earlier_review=record.settings.earlier_review, dismissed=dismissed_points(old)
        ),
        # Its own decisions, recorded since, must not settle it.
        material=structs.replace(new.material, decisions=old.material.decisions, branch=old.material.branch),
    )


def _read(source: str | Path, options: Options) -> Problem:
    """What is typed into a page or passed to a tool is plain text, even if it starts like front matter."""
    return read_problem(source, options.here, plain=options.confined and isinstance(source, str))


def _carried_over(old: Session, options: Options, same_problem: bool) -> Options:
    """The options, with the old session's where they are silent."""
    access, was = access_of(old, options), old.record.settings
    same_recipe = (options.recipe or was.recipe_name).lower() == was.recipe_name
    same_debate = same_problem and same_recipe and options.verdict in (None, was.recipe.verdict)
    stored = was.options if same_debate else structs.replace(was.options, fail_on=())
    if options.models:  # they replace the whole panel
        stored = structs.replace(stored, pins={})
    carried = layered(options, stored)
    return structs.replace(
        carried,
        dir=access.project,
        general=carried.general and not access.project,
        no_project=not access.project,
        web=access.web,
        allow_secrets=access.allow_secrets,
        config=access.config,
        confined=options.confined and bool(options.dir or options.files),
    )


def _handed_on(old: Session) -> Material:
    """What a follow-up gets from the session before it: the attachments, the answer and the decisions."""
    result, material = load_result(old), Material() if old.by_agent else old.material
    before = material.earlier or Earlier("", "", [])
    decided = [f"{one.question} {one.decision}" for one in result.conflicts if one.decision]
    answer = result.answer or "\n".join(f"- {seat.position}" for seat in result.seats if seat.position)
    earlier = Earlier(f"{before.problem}\n\n{old.problem}".strip(), answer, before.decisions + decided)
    return Material(material.attachments, earlier=earlier)


def _draft(problem: Problem, given: Options, inherited: Material | None = None) -> Draft:
    check_values(given)
    here = given.here
    config_file = (here / given.config).resolve() if given.config else None
    config = load_config(config_file)
    if given.out:
        check_unused(here / given.out, problem.path)
    named = _named_project(problem, given)
    base = commit(named or here, given.base) if given.base else None
    library = Library(named, here, base)

    own = layered(structs.replace(given, base=base), problem.front)
    options = layered(own, config)
    recipe = adjusted_recipe(library, options)
    project = named or _default_project(recipe, own)
    material, warnings = gather(
        problem, own, library, project, inherited, reviewing=bool(recipe.choices), base_name=given.base
    )
    text, title = problem.text, title_of(problem.text)
    if not text and material.attachments and not problem.path:
        text, title = Templates(library).render("parts/attached", {}), material.subject
    elif recipe.choices and material.subject:
        title = f"{title} ({material.subject})"
    if not text:
        raise BadInput(f"{problem.name} is empty. State what you want opinions on.")

    settings, notes = settle(text, recipe, own, config, library)
    if options.verify and not project:
        notes.append("Nothing is verified, since no project is read.")
    access = Access(project, own.web, own.allow_secrets, config_file)
    new = Draft(
        text, title or title_of(text), settings, material, access, given, library, options.budget, warnings, notes
    )
    _check_prompts(new)
    return new


def _check_prompts(new: Draft) -> None:
    """Find a broken prompt, and a secret in the user's own words, before anything is sent."""
    settings = new.settings
    texts = {"--domain": settings.domain, "--persona": settings.persona}
    texts |= {f"the lens of {seat.name}": seat.lens for seat in settings.seats}
    if new.library.customised:
        try_prompts(briefs := new.briefs())
        texts |= {found.place: found.text for found in briefs.templates.loaded.values() if found.origin != "shipped"}
    if not new.access.allow_secrets:
        refuse_secrets(Document(where, words) for where, words in texts.items())


def _named_project(problem: Problem, options: Options) -> Path | None:
    if options.general and options.dir:
        raise BadInput("--general reads nothing and --dir names a project to read. Pass only one of them.")
    if options.general or not (named := options.dir or problem.front.dir):
        return None
    start = options.here if options.dir else problem.folder
    project = (start / named).resolve()
    trusted = options.dir and not options.confined
    if not trusted and not reachable(project, start, options.here):
        raise BadInput(
            f'{problem.name}: dir "{named}" leaves the project, or is ignored or private. '
            "Only --dir can name such a folder."
        )
    if not project.is_dir():
        raise BadInput(f"{project} is not a folder. Check {'--dir' if options.dir else 'dir in ' + problem.name}.")
    return project


def _default_project(recipe: Recipe, options: Options) -> Path | None:
    if options.general or options.no_project or not recipe.reads_project:
        return None
    if too_wide(options.here):
        raise BadInput(
            f"{options.here} is a home or root directory, which is never read by default. "
            "Run in a project, name one with --dir, or pass --general."
        )
    return options.here
