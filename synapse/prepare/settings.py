"""From the options to a session's settings: the recipe as the flags adjust it, the seats and the lead."""

import re
from difflib import get_close_matches
from pathlib import Path

from msgspec import structs

from synapse.briefs.library import Library
from synapse.config import Config
from synapse.consensus.count import quorum
from synapse.errors import BadInput
from synapse.files import read_text
from synapse.models.pool import Pool
from synapse.options import DEFAULT_RECIPE, Options, layered
from synapse.prepare.seats import chains, seat_panel
from synapse.report.gate import check_conditions
from synapse.session.problem import as_source
from synapse.session.recipe import Recipe
from synapse.session.records import RULES, Settings


def recipe_name(options: Options) -> str:
    return (options.recipe or DEFAULT_RECIPE).lower()


def adjusted_recipe(library: Library, options: Options) -> Recipe:
    """An option that has the name of a recipe's key overrides that key."""
    recipe = library.recipe(recipe_name(options))
    stated = {key: value for key in Recipe.__struct_fields__ if (value := getattr(options, key, None)) is not None}
    recipe = structs.replace(recipe, **stated)
    check_conditions(options.fail_on, recipe.verdict, recipe.choices)
    return recipe


def settle(problem: str, recipe: Recipe, own: Options, config: Config, library: Library) -> tuple[Settings, list[str]]:
    """The settings, and notes on them. `own` are the options without the config's, which a rerun reads afresh."""
    pool, options = Pool(config), layered(own, config)
    everyone_pinned = len(options.pins) >= (options.seats or len(recipe.roles))
    panel = chains(options.models or (list(options.pins.values()) if everyone_pinned else ["auto"]), pool)
    lenses = {seat: _preset(library, "lenses", value) for seat, value in options.lenses.items()}
    seats = seat_panel(recipe, panel, structs.replace(options, lenses=lenses), pool, problem)
    spare = panel[len(seats) :]
    settings = Settings(
        options=layered(Options(recipe=recipe_name(options)), own),
        recipe_name=recipe_name(options),
        recipe_named=bool(options.recipe),
        recipe=recipe,
        seats=seats,
        lead=chains([options.lead], pool)[0] if options.lead else (spare or panel)[0],
        lead_named=bool(options.lead),
        timeout=options.timeout or config.timeout,
        domain=_preset(library, "domains", options.domain or ""),
        persona=options.persona or "",
        in_force=layered(Options(), options),
        rules=RULES,
    )
    _check_reachable(settings, pool)
    used = [*(seat.models for seat in seats), *([settings.lead] if settings.has_lead else [])]
    unused = ", ".join(" or ".join(chain) for chain in spare if chain not in used)
    notes = [f"Not used, since there are more models than seats: {unused}."] if unused and options.models else []
    return settings, notes + _near_misses(options, library)


def with_lenses(options: Options) -> Options:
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


def _near_misses(options: Options, library: Library) -> list[str]:
    """Any text is a valid lens or domain, so a mistyped name is pointed out and not refused."""
    notes = []
    for kind, value in [("domains", options.domain or ""), *(("lenses", lens) for lens in options.lenses.values())]:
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
