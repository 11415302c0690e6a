import asyncio
import os
from pathlib import Path

import pytest

from synapse.catalog import listing as catalog
from synapse.catalog import scores
from synapse.catalog.listing import Offer
from synapse.config import Config, Entry
from synapse.models.base import Cause
from tests.mock import Mock
from tests.models.providers import give_keys, isolate, serve


def routed(slug, score=None, price="0.000003", outputs=("text",)):
    """An entry of OpenRouter's model list, with made-up figures."""
    return {
        "id": slug,
        "context_length": 64000,
        "pricing": {"prompt": price, "completion": price},
        "architecture": {"output_modalities": outputs},
        "benchmarks": {"artificial_analysis": {"intelligence_index": score, "coding_index": 1}, "design_arena": []},
    }


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    with Mock(models=[]) as mock:
        isolate(monkeypatch, mock)
        yield mock


def refreshed(config=None, **options):
    return asyncio.run(catalog.refresh(config or Config(), **options))


def offers(found):
    return [offer for offer in found.models if offer.harness != "local"]


def state(name):
    return Path(os.environ["XDG_STATE_HOME"], "synapse", f"{name}.json")


def test_every_reachable_chat_model_is_listed_with_price_and_context(mock, monkeypatch):
    give_keys(monkeypatch, "openai", "anthropic", "google", "openrouter")
    serve(mock, "/openai/v1/models", {"data": [{"id": "gpt-4o-mini"}, {"id": "whisper-1"}, {"id": "esc\x1b[2J"}]})
    anthropic = serve(mock, "/anthropic/v1/models", {"data": [{"id": "claude-new", "max_input_tokens": 5000}]})
    serve(mock, "/google/v1beta/openai/models", {"data": [{"id": "models/gemini-new"}]})
    keyless = serve(mock, "/xai/v1/models", {"data": [{"id": "grok-3"}]})
    listing = [routed("a/paid"), routed("a/free", price="0"), routed("a/auto", price="-1"), routed("a/art", outputs=[])]
    serve(mock, "/openrouter/v1/models", {"data": listing})
    serve(mock, "/ollama/v1/models", {"data": [{"id": "smol:latest"}]})
    serve(mock, "/office/v1/models", {"data": [{"id": "gpt-4o", "max_model_len": 8192}]})
    assert catalog.cached() is None
    found = refreshed(Config(harnesses={"office": Entry(base_url=f"{mock.url}/office/v1")}))

    assert offers(found) == [
        Offer("openai:gpt-4o-mini", "openai", "openai", 0.15, 0.6, 128_000),
        Offer("anthropic:claude-new", "anthropic", "anthropic", None, None, 5000),
        Offer("google:gemini-new", "google", "google", None, None, None),
        Offer("openrouter:a/auto", "openrouter", "openrouter", None, None, 64000),
        Offer("openrouter:a/free", "openrouter", "openrouter", 0, 0, 64000),
        Offer("openrouter:a/paid", "openrouter", "openrouter", 3, 3, 64000),
        Offer("ollama:smol:latest", "ollama", "ollama", None, None, None),
        Offer("office:gpt-4o", "office", "office", None, None, 8192),
    ]
    assert not (found.failures or keyless or mock.requests)
    [asked] = anthropic
    assert asked.path.endswith("limit=1000") and asked.headers["anthropic-version"]
    assert (asked.headers["x-api-key"], asked.headers["authorization"]) == ("secret-of-anthropic", None)
    assert catalog.cached() == found
    assert "secret-of" not in state("catalog").read_text()


def test_a_failing_source_is_reported_and_keeps_its_last_list(mock, monkeypatch):
    give_keys(monkeypatch, "openai", "xai")
    mock.models = ["old"]
    refreshed()
    mock.models = ["new"]
    serve(mock, "/openai/v1/models", {"error": {"message": "bad key secret-of-openai"}}, 401)
    monkeypatch.delenv("XAI_API_KEY")
    found = refreshed()
    assert [offer.name for offer in offers(found)] == ["openai:old", "ollama:new"]
    assert [(failure.name, failure.cause) for failure in found.failures] == [("openai", Cause.NOT_LOGGED_IN)]
    assert "secret-of" not in state("catalog").read_text()


def test_a_hanging_source_hides_no_other(mock, monkeypatch):
    give_keys(monkeypatch, "xai")
    mock.models = ["m"]
    refreshed()  # so that nothing is left to import under the deadline
    mock.models = ["later"]
    serve(mock, "/xai/v1/models", lambda: {"closed": mock.closed.wait()})
    found = refreshed(timeout=3)
    assert [offer.name for offer in offers(found)] == ["xai:m", "ollama:later"]
    assert [(failure.name, failure.cause) for failure in found.failures] == [("xai", Cause.TIMED_OUT)]


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b'{"models": 3}', b"\xff"])
def test_a_damaged_cache_is_no_cache(damage):
    state("catalog").parent.mkdir(parents=True)
    state("catalog").write_bytes(damage)
    state("scores").write_bytes(damage)
    assert catalog.cached() is None
    assert scores.cached().of("openai:gpt-5") is None


@pytest.fixture
def source(mock, monkeypatch):
    monkeypatch.setenv("SYNAPSE_SCORES_URL", f"{mock.url}/scores")
    scored = [routed("anthropic/claude-sonnet-4.5", 41.5), routed("openai/gpt-5", 40), routed("deepseek/chat", 30)]
    return serve(mock, "/scores", {"data": [*scored, routed("openai/unscored"), {"id": "openai/bare"}, None]})


def test_scores_go_only_to_the_same_model(source):
    found = asyncio.run(scores.refresh())
    expected = {
        "anthropic:claude-sonnet-4-5-20250929": 41.5,
        "claude:claude-sonnet-4-5": 41.5,
        "opencode:anthropic/claude-sonnet-4-5": 41.5,
        "codex:gpt-5": 40,
        "openrouter:deepseek/chat": 30,
        "opencode:openrouter/deepseek/chat": 30,
    }
    unknown = ["claude", "claude:sonnet", "openai:gpt-5-mini", "openai:unscored", "openai:bare", "ollama:gpt-5"]
    unknown += ["office:gpt-5", "anthropic:claude-sonnet-4", "opencode:deepseek/chat"]
    assert {name: found.of(name) for name in [*expected, *unknown]} == expected | dict.fromkeys(unknown)


def test_scores_are_fetched_once_a_day_with_no_key(source, monkeypatch):
    give_keys(monkeypatch)
    assert scores.cached().of("openai:gpt-5") is None
    assert asyncio.run(scores.refresh()) == asyncio.run(scores.refresh()) == scores.cached()
    [request] = source
    assert "secret-of" not in str(request.headers)


@pytest.mark.parametrize(("body", "status"), [({}, 503), ("<html>", 200), ([], 200), ({"data": [{"id": 1}]}, 200)])
def test_a_source_that_cannot_be_read_leaves_the_last_scores(body, status, mock, source):
    before = asyncio.run(scores.refresh())
    asked = serve(mock, "/scores", body, status)
    assert asyncio.run(scores.refresh(max_age=0)) == before
    assert asked
