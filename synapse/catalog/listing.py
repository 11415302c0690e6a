"""Every model that the user can name, gathered from the harnesses without calling one."""

import asyncio
import time
from dataclasses import dataclass

from synapse.catalog.cache import load_cached, save_cached
from synapse.catalog.health import Health, consult, missing, sources
from synapse.config import Config
from synapse.models.base import CallError, Cause, Harness, Listed
from synapse.models.pool import Pool


@dataclass(frozen=True)
class Offer:
    """One model. Prices are dollars per million tokens, and None is unknown."""

    name: str
    """Its --model value."""
    harness: str
    provider: str
    price_in: float | None
    price_out: float | None
    context: int | None


@dataclass(frozen=True)
class Catalog:
    models: list[Offer]
    failures: list[Health]
    """The harnesses that are set up but gave no list. Their models are those of the last list they gave."""
    at: float


def cached() -> Catalog | None:
    """The last catalog, at once."""
    return load_cached("catalog", Catalog)


async def refresh(config: Config, timeout: float = 30) -> Catalog:
    names = sources(config)
    async with Pool(config) as pool:
        answers = await asyncio.gather(*(consult(pool, name, _listed, timeout) for name in names))
    before = cached()
    models: dict[str, Offer] = {}
    failures = []
    for harness, answer in zip(names, answers, strict=True):
        if not isinstance(answer, CallError):
            offers = [_offer(harness, listed) for listed in answer]
        elif answer.cause is Cause.NOT_INSTALLED:
            continue
        else:
            failures.append(Health.of(harness, answer))
            offers = [offer for offer in before.models if offer.harness == harness] if before else []
        models.update((offer.name, offer) for offer in sorted(offers, key=lambda offer: offer.name))
    catalog = Catalog(list(models.values()), failures, time.time())
    save_cached("catalog", catalog)
    return catalog


async def _listed(harness: Harness) -> list[Listed]:
    if missing(harness):
        return []
    return await harness.catalog() or ([] if harness.absent("") else [Listed("", "")])


def _offer(harness: str, listed: Listed) -> Offer:
    model = listed.model.removeprefix(f"{harness}:")
    name = f"{harness}:{model}" if model else harness
    return Offer(name, harness, listed.provider or harness, listed.price_in, listed.price_out, listed.context)
