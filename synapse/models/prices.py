"""List prices and context windows, from the table that ships in genai-prices. Nothing is fetched."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_IDS = {"openai": "openai", "anthropic": "anthropic", "google": "google", "xai": "x-ai", "openrouter": "openrouter"}


def price(
    provider: str, model: str, tokens_in: int, tokens_out: int, cache_read: int = 0, cache_written: int = 0
) -> float | None:
    """Dollars for one request. The cached tokens are among `tokens_in`. None is unknown."""
    cached = {"cache_read_tokens": cache_read, "cache_write_tokens": cache_written}
    found = _look_up(provider, model, input_tokens=tokens_in, output_tokens=tokens_out, **cached)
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
    found = _look_up(provider, model)
    return found.model.context_window if found else None


def _look_up(provider: str, model: str, **tokens: int) -> "PriceCalculation | None":
    if provider not in _IDS or not model:
        return None
    from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(**tokens), model, provider_id=_IDS[provider])
    except (LookupError, ValueError):
        return None
