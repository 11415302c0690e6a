"""List prices and context windows, from the table that ships in genai-prices. Nothing is fetched."""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

IMPORTING = threading.Lock()
"""Held while loading this table or the OpenAI SDK: two threads that import pydantic at once can see half of it."""
_IDS = {"openai": "openai", "anthropic": "anthropic", "google": "google", "xai": "x-ai", "openrouter": "openrouter"}


def price(provider: str, model: str, tokens_in: int, tokens_out: int) -> float | None:
    """Dollars for one call, with no discount for cached tokens. None is unknown."""
    found = _look_up(provider, model, tokens_in, tokens_out)
    # The table's entries without a price per token would add up to 0, whether they are free or not.
    if found is None or (found.model_price.input_mtok is None and found.model_price.output_mtok is None):
        return None
    return float(found.total_price)


def per_million(provider: str, model: str) -> tuple[float | None, float | None]:
    """Dollars per million tokens in and out, at the rate for short calls."""
    rates = price(provider, model, 1000, 0), price(provider, model, 0, 1000)
    rate_in, rate_out = (None if rate is None else round(rate * 1000, 6) for rate in rates)
    return rate_in, rate_out


def context_window(provider: str, model: str) -> int | None:
    found = _look_up(provider, model, 0, 0)
    return found.model.context_window if found else None


def _look_up(provider: str, model: str, tokens_in: int, tokens_out: int) -> "PriceCalculation | None":
    if provider not in _IDS or not model:
        return None
    with IMPORTING:
        from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(input_tokens=tokens_in, output_tokens=tokens_out), model, provider_id=_IDS[provider])
    except (LookupError, ValueError):
        return None
