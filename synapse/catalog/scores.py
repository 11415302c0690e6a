"""Benchmarked intelligence, from OpenRouter's public list of models. It is fetched with no key."""

import asyncio
import math
import os
import time
from dataclasses import dataclass

from synapse.catalog.cache import load_cached, save_cached
from synapse.models.cli.copilot import Copilot
from synapse.models.cli.records import dig
from synapse.models.http.endpoints import MAKERS, of_provider, openrouter_slug

CREDIT = "Intelligence: the Artificial Analysis Intelligence Index (artificialanalysis.ai), via OpenRouter."
DAY = 24 * 60 * 60
_CLI_MAKERS = {"claude": "anthropic", "codex": "openai", "gemini": "google"}


@dataclass(frozen=True)
class Scores:
    by_slug: dict[str, float]
    at: float | None = None
    """When they were fetched, if ever."""

    def of(self, name: str) -> float | None:
        """The score of a --model value. An alias, a near name, or a copy run locally has none."""
        harness, _, model = name.partition(":")
        if harness == "opencode":
            harness, _, model = model.partition("/")
        if harness == "openrouter":
            return self.by_slug.get(model)
        maker = Copilot().maker(model) if harness == "copilot" else _CLI_MAKERS.get(harness, harness)
        return self.by_slug.get(openrouter_slug(maker, model)) if maker in MAKERS else None


def cached() -> Scores:
    """The last scores, at once."""
    return load_cached("scores", Scores) or Scores({})


async def refresh(max_age: float = DAY, timeout: float = 15) -> Scores:
    """Fetch the scores unless the cached ones are recent. If the source cannot be read, the cached ones stand."""
    before = cached()
    if before.at is not None and 0 <= time.time() - before.at < max_age:
        return before
    import httpx2

    url = os.environ.get("SYNAPSE_SCORES_URL") or of_provider("openrouter").url + "/models"
    try:
        async with asyncio.timeout(timeout), httpx2.AsyncClient(timeout=None) as client:
            listing = (await client.get(url)).raise_for_status().json()
    except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError):
        return before
    by_slug = _read(listing)
    if not by_slug:
        return before
    scores = Scores(by_slug, time.time())
    save_cached("scores", scores)
    return scores


def _read(listing: object) -> dict[str, float]:
    models = dig(listing, "data")
    by_slug = {}
    for model in models if isinstance(models, list) else []:
        slug, score = dig(model, "id"), dig(model, "benchmarks", "artificial_analysis", "intelligence_index")
        if isinstance(slug, str) and isinstance(score, int | float) and math.isfinite(score):
            by_slug[slug] = float(score)
    return by_slug
