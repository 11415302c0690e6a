"""Who sits on the panel: each seat's name, role, letter and models."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from synapse.config import load_config
from synapse.consensus.ledger import letter
from synapse.errors import BadInput, suggest
from synapse.files import digest
from synapse.models.cli import CLIS
from synapse.models.pool import Pool, automatic
from synapse.options import MAX_SEATS, Options
from synapse.session.recipe import Recipe
from synapse.session.records import SeatSettings


def chains(names: Sequence[str], pool: Pool) -> list[list[str]]:
    """One chain for each model named. A leading `auto` gives one for each installed harness."""
    result = []
    for name in names:
        parts = [pool.spelling(part) for part in re.split(r"(?i)\s+or\s+", name.strip())]
        installed = automatic(pool) if "auto" in parts else []
        tried = [model for part in parts for model in (installed if part == "auto" else [part])]
        if not tried:
            raise BadInput(
                f"no model found: none of {', '.join(CLIS)} is installed and usable. Install one, or name a model, "
                f"such as --model {', '.join([*pool.config.harnesses, 'openai:MODEL', 'local'])} or file. "
                "`synapse doctor` shows what works."
            )
        leading = len(installed) if parts[0] == "auto" and installed else 1
        result += [list(dict.fromkeys([first, *tried[leading:]])) for first in tried[:leading]]
    return result


def check_models(names: Sequence[str], config: Path | None) -> list[str]:
    """The models that these names stand for. One that is unknown is refused."""
    return [model for chain in chains(names, Pool(load_config(config))) for model in chain]


def seat_names(recipe: Recipe, models: int, size: int | None = None) -> list[tuple[str, str]]:
    """Each seat's name and role."""
    least = max(len(recipe.roles), recipe.min_seats)
    if size is None:
        size = least if recipe.fixed_size else max(least, models if models > 1 else recipe.lone_model_seats)
    elif recipe.fixed_size and size != least:
        raise BadInput(f"the number of seats in this recipe is always {least}. Leave out --seats.")
    if not 1 <= size <= MAX_SEATS:
        raise BadInput(f"a panel has 1 to {MAX_SEATS} seats, not {size}. Change --seats, or name fewer models.")
    seen: Counter[str] = Counter()
    named: dict[str, str] = {}
    for index in range(size):
        name = role = recipe.roles[index % len(recipe.roles)].lower()
        while name in named:
            seen[role] += 1
            name = f"{role}-{seen[role] + 1}"
        named[name] = role
    return list(named.items())


def seat_panel(
    recipe: Recipe, panel: list[list[str]], options: Options, pool: Pool, problem: str
) -> list[SeatSettings]:
    """Roles and models both cycle over the seats. The letters are shuffled by the problem, so a rerun keeps them."""
    named = seat_names(recipe, len(panel), options.seats)
    names = [name for name, _ in named]
    for unknown in {*options.pins, *options.lenses} - set(names):
        raise BadInput(f'this panel has no seat "{unknown}". {suggest(unknown, names)}')
    seed = digest(problem)
    shuffled = sorted(names, key=lambda name: digest(seed, name))
    return [
        SeatSettings(
            name,
            role,
            letter(shuffled.index(name)),
            chains([options.pins[name]], pool)[0] if name in options.pins else panel[index % len(panel)],
            options.lenses.get(name, ""),
        )
        for index, (name, role) in enumerate(named)
    ]
