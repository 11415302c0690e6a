import asyncio
import time

import pytest

from synapse.catalog.health import consult, examine, last_pings, ping
from synapse.config import Config, Entry
from synapse.errors import BadInput
from synapse.models.base import Cause
from synapse.models.cli import CLIS
from synapse.models.pool import Pool
from tests.mock import Answer, Mock
from tests.models.providers import give_keys, isolate, serve


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    with Mock() as mock:
        isolate(monkeypatch, mock)
        yield mock


def examined(config):
    return {health.name: health for health in asyncio.run(examine(config, timeout=60))}


def pinged(*names):
    async def run():
        async with Pool(Config()) as pool:
            return await asyncio.gather(*(ping(pool, name, "Say ok.", "Be brief.") for name in names))

    return asyncio.run(run())


def test_each_harness_is_fine_or_has_a_cause_and_a_fix(mock, monkeypatch):
    give_keys(monkeypatch, "openai", "xai", "openrouter")
    serve(mock, "/xai/v1/models", {"error": "Incorrect API key provided: secret-of-xai"}, 400)
    serve(mock, "/openrouter/v1/key", {"error": {"message": "User not found.", "code": 401}}, 401)
    serve(mock, "/ollama/api/version", {"version": "0.24.0"})
    entries = {"office": Entry(base_url=f"{mock.url}/unlisted"), "llm": Entry(command=["absent", "{model}"])}
    found = examined(Config(harnesses=entries))

    assert {name: health.status for name, health in found.items() if name != "local"} == {
        **dict.fromkeys([*CLIS, "llm"], "not installed"),
        **dict.fromkeys(["anthropic", "google", "xai", "openrouter"], "not logged in"),
        **dict.fromkeys(["openai", "ollama", "office"], "fine"),
    }
    assert all(health.fix for health in found.values() if health.cause)
    assert found["ollama"].version == "0.24.0"
    assert (found["openai"].needs_model, found["openai"].note) == (True, "key from OPENAI_API_KEY")
    assert not mock.requests
    assert "secret-of" not in repr(found)


def test_a_provider_that_lives_on_the_fallback_says_so(monkeypatch):
    give_keys(monkeypatch, "openrouter")
    assert "go to OpenRouter" in examined(Config(fallback="openrouter"))["xai"].note


def test_a_harness_that_hangs_or_breaks_gives_an_error_like_any_other():
    async def breaks(harness):
        raise RuntimeError("secret")

    async def run(question):
        return await consult(Pool(Config()), "openai", question, 0.05)

    assert asyncio.run(run(lambda harness: asyncio.Event().wait())).cause is Cause.TIMED_OUT
    error = asyncio.run(run(breaks))
    assert error.cause is Cause.FAILED and "secret" not in str(error)


def test_a_ping_is_one_call_and_is_kept_with_its_time(mock, monkeypatch):
    give_keys(monkeypatch)
    answers = {"good": "ok", "poor": Answer(status=402), "shut": Answer(status=403)}
    mock.respond = lambda request: answers[request.model]
    started = time.time()
    assert last_pings() == {}
    results = pinged("openai:good", "xai:poor", "openrouter:shut")

    assert [result.status for result in results] == ["fine", "no credit", "no access"]
    assert [(request.prompt, request.system) for request in mock.requests] == [("Say ok.", "Be brief.")] * 3
    assert last_pings() == {result.name: result for result in results}
    assert all(started <= result.at <= time.time() for result in results)

    answers["poor"] = "ok"
    pinged("xai:poor")
    assert sorted(result.status for result in last_pings().values()) == ["fine", "fine", "no access"]


def test_a_state_folder_that_cannot_be_written_loses_no_result(monkeypatch, tmp_path):
    (tmp_path / "state").write_text("a file")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert pinged("ollama:m")[0].status == "fine"
    assert last_pings() == {}


@pytest.mark.parametrize("name", ["file", "nonsense"])
def test_only_a_model_can_be_pinged(name):
    with pytest.raises(BadInput):
        pinged(name)
