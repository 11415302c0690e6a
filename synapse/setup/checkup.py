"""Everything that `synapse doctor` finds out about this machine."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from synapse.briefs.library import Library
from synapse.briefs.templates import Templates
from synapse.catalog.health import Health, consult, examine, ping
from synapse.config import Config, config_path, load_config, user_folder
from synapse.errors import BadInput
from synapse.extras import EXTRAS, has_extra
from synapse.models.base import CallError, by_hand
from synapse.models.pool import Pool, automatic
from synapse.prepare.seats import chains
from synapse.setup.install import outdated


@dataclass
class Checkup:
    config: Path
    config_exists: bool
    config_error: str | None = None
    models: list[str] = field(default_factory=list)
    """What the config names, the lead included, each as `A` or `A or B`."""
    auto: list[str] = field(default_factory=list)
    missing_extras: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    """This project's files that `synapse init` would bring up to date."""
    harnesses: list[Health] = field(default_factory=list)
    pings: list[Health] = field(default_factory=list)

    def spelling(self, name: str) -> str:
        """A model's name as the config should hold it. An unknown one is refused."""
        return Pool(load_config(self.config) if self.config_exists else Config()).spelling(name)


async def check_up(given: Path | None = None, pinging: bool = False) -> Checkup:
    """A broken config is reported, and hides nothing else."""
    path = config_path(given)
    found = Checkup(path, path.exists(), missing_extras=[extra for extra in EXTRAS if not has_extra(extra)])
    found.outdated = outdated(Path.cwd())
    try:
        config = load_config(given)
    except BadInput as error:
        config, found.config_error = Config(), str(error)
    found.harnesses = await examine(config)
    async with Pool(config) as pool:
        found.auto = automatic(pool)
        named: list[str] = []
        for name in dict.fromkeys([*config.models, *filter(None, [config.lead])]):
            found.models.append(name)
            try:
                if name.strip().lower() != "auto":
                    named += [model for chain in chains([name], pool) for model in chain]
            except BadInput as error:
                found.config_error = f"{path}: {error}"
        if pinging:
            names = await _to_ping(pool, found.harnesses, named)
            found.pings = await asyncio.gather(*(ping(pool, name, *ping_words()) for name in names))
    return found


def ping_words() -> tuple[str, str]:
    """A ping's brief and standing instruction. They never come from a project, which may be a stranger's."""
    templates = Templates(Library(None, user_folder()))
    return templates.render("parts/ping", {}), templates.render("parts/system", {})


async def _to_ping(pool: Pool, harnesses: list[Health], named: list[str]) -> list[str]:
    """The config's models, and one for each other harness that may work. Unnamed, `local` is too big a download."""
    names = [name for name in dict.fromkeys(named) if not by_hand(name)]
    covered = {"local", *(name.partition(":")[0] for name in names)}
    for health in (one for one in harnesses if not one.cause and one.name not in covered):
        if not health.needs_model:
            names.append(health.name)
            continue
        offers = await consult(pool, health.name, lambda harness: harness.catalog(), 30)
        if offers and not isinstance(offers, CallError):
            cheapest = min(offers, key=lambda offer: (offer.price_out is None, offer.price_out or 0))
            names.append(f"{health.name}:{cheapest.model}")
    return names
