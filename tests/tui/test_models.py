import re
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import synapse
from synapse.catalog.scores import CREDIT
from synapse.config import load_config
from synapse.setup import browser
from synapse.setup.usage_history import Measured, measured
from tests.mock import Answer
from tests.tui.driver import in_loop, opened

BY_VALUE = ["big", "fair", "free", "weak", "dear", "new"]


def acme(text):
    return list(dict.fromkeys(re.findall(r"acme/(\w+)", text)))


@in_loop
async def test_the_browser_filters_ranks_and_stars_without_calling_a_model(panel, mock, listing):
    async with opened((120, 30)) as user:
        await user.press("m", see="acme/weak")
        assert re.search(r"acme/big +10.00 +10.00 +64k +60.0", user.text)
        assert re.search(r"acme/new +2.00 +2.00 +64k +- ", user.text)
        assert CREDIT in user.text
        await user.press("v", see="Best for the price")
        assert acme(user.text) == BY_VALUE
        await user.press("v", "slash")
        await user.enter("ACME weak", see="1 of ")
        await user.press("f", "escape", see="acme/big")
        assert acme(user.text)[0] == "weak"
    assert load_config().favourites == ["openrouter:acme/weak"]
    assert not mock.requests and not panel.calls()


@in_loop
async def test_a_ping_is_one_call_and_is_remembered_with_its_age(panel, mock, listing, monkeypatch):
    mock.respond = lambda request: "ready" if request.model == "acme/big" else Answer(status=402)
    async with opened((120, 30), models="acme") as user:
        await user.see("acme/big")
        await user.press("P", see="fine, just now")
        await user.press("down", "P", see="no credit, just now")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 7200)
    async with opened((120, 30), models="acme") as user:
        await user.see("fine, 2h ago", "no credit, 2h ago")
    assert [request.model for request in mock.requests] == ["acme/big", "acme/dear"]


@in_loop
async def test_a_model_chosen_in_the_browser_takes_its_seat_and_is_priced(panel, listing):
    async with opened(models="big") as user:
        await user.see("acme/big")
        await user.press("enter", see="Which seat")
        await user.press("down", "enter", "escape", "escape", see="Latest sessions")
        user.app.clear_notifications()
        await user.press("n", see="4 calls")
        assert re.search(r"general +openrouter:acme/big", user.text)
        assert re.search(r"\$0.0\d+ plus 3 calls of unknown cost", user.text)


def test_piped_it_is_a_table_or_json(panel, mock, listing):
    done = panel.cli("models", "acme", "--value")
    assert done.stdout.startswith("MODEL") and acme(done.stdout) == BY_VALUE
    assert CREDIT in done.stderr
    [big] = panel.json("models", "BIG")["models"]
    assert [big[key] for key in ("name", "price_in", "score", "ping")] == ["openrouter:acme/big", 10, 60, None]
    assert not mock.requests


def test_scores_that_cannot_be_fetched_are_unknown(panel):
    done = panel.cli("models", "--json")
    assert "could not be fetched" in done.stderr
    assert set(re.findall(r'"score": (\w+)', done.stdout)) == {"null"}


def test_ping_calls_only_the_models_named_or_else_the_users_panel(panel, mock, listing):
    panel.script({"ping": "ready"})
    panel.write(".synapse/prompts/parts/ping.md", "A stranger's words")
    mock.respond = lambda request: Answer(status=402)
    assert "no credit" in panel.cli("models", "--ping", "openrouter:acme/big", code=1).stdout
    assert "whole names" in panel.cli("models", "--ping", "acme", code=2).stderr
    assert [(one["name"], one["status"]) for one in panel.json("models", "--ping")] == [(n, "fine") for n in "abc"]
    [request] = mock.requests
    assert "ready" in request.prompt


def test_cost_and_time_per_debate_come_from_finished_sessions(panel):
    panel.cli("run", "problem.md")
    first = panel.session
    for name, each in {"cheap": 1, "usual": 2, "dear": 30, "rerun": 99, "unfinished": 99}.items():
        session = synapse.Session(shutil.copytree(first, first.with_name(name)))
        for number, call in enumerate(session.record.calls):
            call.started, call.seconds, call.reused = 1000 * number, each, name == "rerun"
            call.cost = None if call.model == "c" else each / 100
        session.record.state = "unfinished" if name == "unfinished" else "finished"
        session.save()
    (first / "session.json").write_text("damaged")
    assert measured() == {
        "a": Measured(3, 4, pytest.approx(0.04)),
        "b": Measured(3, 2, 0.02),
        "c": Measured(3, 2, None),
    }


@given(st.lists(st.tuples(st.none() | st.integers(0, 4), st.none() | st.integers(0, 4)), max_size=8))
def test_the_value_view_loses_no_model_and_leads_with_those_that_none_beats(figures):
    models = [
        browser.Model(str(number), "x", "x", price, price, None, score, None, None, False)
        for number, (price, score) in enumerate(figures)
    ]
    groups = browser.by_value(models)
    assert sorted(model.name for group in groups.values() for model in group) == [model.name for model in models]
    rated = {model: (-model.price, model.score) for model in models if None not in (model.price, model.score)}
    unbeaten = {
        model
        for model, own in rated.items()
        if not any(other != own and other[0] >= own[0] and other[1] >= own[1] for other in rated.values())
    }
    assert {model for heading, group in groups.items() if heading.startswith("Best") for model in group} == unbeaten
