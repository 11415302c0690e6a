"""The model browser's data: the catalog joined with scores, pings and the user's own sessions."""

import asyncio
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from synapse.catalog import health, scores
from synapse.catalog import listing as catalog
from synapse.catalog.health import Health
from synapse.catalog.listing import Offer
from synapse.config import Config
from synapse.models.pool import Pool
from synapse.report.wording import dollars
from synapse.setup.checkup import ping_words
from synapse.setup.usage_history import Measured, measured

UNKNOWN = "-"
TITLES = ("Model", "$ in", "$ out", "Context", "Score", "$/debate", "Time", "Ping")
LEGEND = f"Prices are dollars per million tokens. {UNKNOWN} is unknown."


@dataclass(frozen=True)
class Model(Offer):
    score: float | None
    measured: Measured | None
    ping: Health | None
    favourite: bool

    @property
    def price(self) -> float | None:
        """Per million tokens, at three read for each one written."""
        return None if self.price_in is None or self.price_out is None else (3 * self.price_in + self.price_out) / 4

    def cells(self) -> tuple[str, ...]:
        """What stands under TITLES."""
        used = self.measured
        return (
            self.name,
            _rate(self.price_in),
            _rate(self.price_out),
            _tokens(self.context) if self.context else UNKNOWN,
            UNKNOWN if self.score is None else f"{self.score:.1f}",
            dollars(used.cost).replace("under ", "<") if used and used.cost is not None else UNKNOWN,
            f"{used.seconds:.0f} s" if used else UNKNOWN,
            f"{self.ping.status}, {age(self.ping.at)}" if self.ping else UNKNOWN,
        )


def known(config: Config, cwd: Path | None = None) -> list[Model]:
    """The last catalog, and any other model that the user has configured, starred or pinged. Nothing is fetched."""
    last, scored, pings, used = catalog.cached(), scores.cached(), health.last_pings(), measured(cwd)
    offers = {offer.name: offer for offer in last.models} if last else {}
    for name in [*config.models, *filter(None, [config.lead]), *config.favourites, *pings]:
        if name not in ("auto", "file") and " " not in name:
            harness = name.partition(":")[0]
            offers.setdefault(name, Offer(name, harness, harness, None, None, None))
    starred = set(config.favourites)
    return [
        Model(
            **vars(offer),
            score=scored.of(name),
            measured=used.get(name),
            ping=pings.get(name),
            favourite=name in starred,
        )
        for name, offer in offers.items()
    ]


async def refresh(config: Config) -> list[str]:
    """Fetch the lists and scores that `known` reads, calling no model. Returns what could not be fetched."""
    found, scored = await asyncio.gather(catalog.refresh(config), scores.refresh())
    faults = [f"No list from {one.name}: {explain(one)}" for one in found.failures]
    return faults + ["The scores could not be fetched, so they are unknown."] * (scored.at is None)


async def ping(config: Config, name: str) -> Health:
    """One tiny real call."""
    async with Pool(config) as pool:
        return await health.ping(pool, pool.spelling(name), *ping_words())


def matching(models: Iterable[Model], text: str) -> list[Model]:
    """Those whose name, provider or ping holds every word."""
    found = list(models)
    for word in text.lower().split():
        found = [
            one for one in found if word in f"{one.name} {one.provider} {one.ping.status if one.ping else ''}".lower()
        ]
    return found


def by_provider(models: Sequence[Model]) -> dict[str, list[Model]]:
    groups: dict[str, list[Model]] = {}
    for model in sorted(models, key=lambda one: (not one.favourite, one.harness, one.provider, one.name)):
        provider = model.provider if model.provider == model.harness else f"{model.provider}, through {model.harness}"
        groups.setdefault("Favourites" if model.favourite else provider, []).append(model)
    return groups


def by_value(models: Sequence[Model]) -> dict[str, list[Model]]:
    """First the models that nothing cheaper outscores: score per dollar alone would put every weak, free one on top."""
    rated = [(one.price, one.score, one) for one in models if one.price is not None and one.score is not None]
    best, rest, bar = [], [], (-math.inf, -math.inf)
    for price, score, model in sorted(rated, key=lambda row: (row[0], -row[1])):
        if score > bar[1] or (price, score) == bar:
            best.append(model)
            bar = (price, score)
        else:
            rest.append((score / price if price else math.inf, model))
    groups = {
        "Best for the price: nothing cheaper scores as high": best[::-1],
        "The rest, by score per dollar": [model for _, model in sorted(rest, key=lambda row: -row[0])],
        "Price or score unknown": [one for one in models if one.price is None or one.score is None],
    }
    return {heading: group for heading, group in groups.items() if group}


def explain(found: Health) -> str:
    detail = f": {found.detail.rstrip('. ')}" if found.detail else ""
    return f"{found.status}{detail}. {found.fix or found.note}".strip()


def age(at: float) -> str:
    seconds = time.time() - at
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in units if seconds >= size), "just now")


def _rate(price: float | None) -> str:
    return UNKNOWN if price is None else f"{price:.{3 if 0 < price < 0.1 else 2}f}"


def _tokens(count: int) -> str:
    return f"{count / 1e6:.2g}M" if count >= 999_500 else f"{count / 1e3:.0f}k"
