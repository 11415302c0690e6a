import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.models.pool import PROVIDERS
from synapse.models.prices import context_window, per_million, price


@pytest.mark.parametrize(
    ("provider", "model", "rates"),
    [
        ("openai", "gpt-4o-mini", (0.15, 0.6)),
        ("anthropic", "claude-sonnet-4-5-20250929", (3, 15)),
        ("google", "gemini-1.5-pro", (1.25, 5)),
        ("xai", "grok-2-1212", (2, 10)),
        ("openrouter", "openai/gpt-4o-mini", (0.15, 0.6)),
    ],
)
def test_each_provider_has_its_list_prices(provider, model, rates):
    assert per_million(provider, model) == rates
    assert price(provider, model, 2000, 500) == pytest.approx((2000 * rates[0] + 500 * rates[1]) / 1e6)


def test_cached_tokens_have_their_own_rates():
    dollars = (1000 * 3 + 8000 * 0.3 + 1000 * 3.75 + 100 * 15) / 1e6
    assert price("anthropic", "claude-sonnet-4-5", 10_000, 100, 8000, 1000) == pytest.approx(dollars)
    assert price("openai", "gpt-4o-mini", 2000, 0, 1000) == pytest.approx((150 + 75) / 1e6)


def test_a_long_call_pays_the_higher_rate():
    assert price("google", "gemini-1.5-pro", 300_000, 0) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("provider", "model"),
    [("openai", "no-such"), ("openai", ""), ("openai", "whisper-1"), ("ollama", "gpt-4o"), ("office", "gpt-4o")],
)
def test_unknown_is_none_and_never_zero(provider, model):
    assert price(provider, model, 1000, 1000) is None
    assert per_million(provider, model) == (None, None)
    assert context_window(provider, model) is None


def test_context_windows():
    assert context_window("openai", "gpt-4o") == 128_000
    assert context_window("anthropic", "claude-haiku-4-5") == 200_000


@given(st.sampled_from(PROVIDERS), st.sampled_from(["gpt-4o", "claude-opus-4-1"]) | st.text(), st.integers(-9, 10**9))
def test_any_name_and_count_give_a_price_or_none(provider, model, tokens):
    cost = price(provider, model, tokens, 1)
    assert cost is None or cost > 0


def test_the_table_is_not_loaded_until_a_price_can_exist():
    code = "import sys, synapse.models.prices as p; p.price('ollama', 'x', 1, 1); print('genai_prices' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
