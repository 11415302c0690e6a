import asyncio
import json
import re

import pytest

from synapse.catalog.health import examine
from synapse.config import Config
from synapse.files import SHIPPED, digest
from synapse.setup import checkup
from tests.harnesses import environment, swapped
from tests.harnesses.clis import CLIS, LOGIN, log_in
from tests.mock import Answer, Mock
from tests.models.providers import give_keys, isolate


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    with Mock() as mock:
        isolate(monkeypatch, mock)
        yield mock


def statuses(rows):
    return {row["name"]: row["status"] for row in rows}


def test_it_shows_each_harness_with_its_fix_and_calls_no_model(panel, mock, monkeypatch):
    give_keys(monkeypatch, "openai")
    said = panel.cli("doctor").stdout
    for line in (
        r"claude +not installed .* npm install -g @anthropic-ai/claude-code",
        r"openai +fine +key from OPENAI_API_KEY",
        r"xai +not logged in .* Set XAI_API_KEY\.",
        r"a +not tested",
        rf"Config +{re.escape(str(panel.config))}",
        r"Models +a, b, c",
        r"Auto picks +nothing.*",
    ):
        assert re.search(f"(?m)^{line}$", said), said
    assert "secret-of" not in said
    assert (mock.requests, panel.calls()) == ([], [])


def test_a_ping_is_one_call_for_each_that_may_work(panel, mock, monkeypatch):
    give_keys(monkeypatch, "openai", "xai")
    panel.configure(models=["a", "xai:poor or b", "file"], lead="a")
    panel.script({"ping": "ready"})
    mock.respond = lambda request: Answer(status=402) if request.model == "poor" else "ready"
    found = panel.json("doctor", "--ping", code=1)
    fine = dict.fromkeys(["a", "b", "c", "openai:a", "ollama:a"], "fine")
    assert statuses(found["pings"]) == {**fine, "xai:poor": "no credit"}
    assert (len(mock.requests), len(panel.calls())) == (3, 3)
    words = [(SHIPPED / f"prompts/parts/{name}.md").read_text().strip() for name in ("ping", "system")]
    assert [mock.requests[0].prompt, mock.requests[0].system] == words
    said = panel.cli("doctor", "--ping", code=1).stdout
    assert re.search(r"(?m)^xai:poor +no credit", said) and re.search(r"(?m)^any +not tested +not pinged", said)


@pytest.mark.parametrize(("text", "cause"), [("modles: [a]", 'Did you mean "models"'), ("lead: claud", '"claude"')])
def test_a_broken_config_is_named_and_hides_nothing_else(panel, text, cause):
    done = panel.cli("doctor", "--config", panel.write("config.yaml", text), code=2)
    assert cause in done.stderr and "(broken)" in done.stdout and "not installed" in done.stdout


def test_missing_extras_and_stale_copies_are_listed(panel, monkeypatch):
    panel.write(".synapse/prompts/explore.md", "Old.")
    panel.write(".synapse/installed.json", json.dumps({".synapse/prompts/explore.md": digest("Old.")}))
    monkeypatch.setattr("synapse.extras.find_spec", lambda module: module != "uvicorn")
    found = asyncio.run(checkup.check_up())
    assert (found.missing_extras, found.outdated) == (["web"], [".synapse/prompts/explore.md"])


@pytest.mark.real
def test_a_real_cli_is_fine_only_once_it_has_answered(panel, mock, tmp_path):
    variables = environment(tmp_path, *CLIS, OLLAMA_HOST=f"{mock.url}/ollama")
    with swapped({**variables, "ANTHROPIC_API_KEY": "stray", "ANTHROPIC_BASE_URL": mock.url}):
        out = {health.name: health for health in asyncio.run(examine(Config(), timeout=120))}
    for name in CLIS:
        assert out[name].status == "not logged in" and name in out[name].fix
        assert name == "gemini" or re.fullmatch(r"[\d.]+", out[name].version)
        log_in(name, variables, mock)
    with swapped(variables):
        found = panel.json("doctor", "--ping")
    assert found["auto"] == list(CLIS)
    assert [statuses(found["harnesses"])[name] for name in CLIS] == ["not tested"] * len(CLIS)
    assert [statuses(found["pings"])[name] for name in CLIS] == ["fine"] * len(CLIS)
    assert "has a login (ChatGPT)" in json.dumps(found) and LOGIN not in json.dumps(found)


@pytest.mark.real
def test_an_old_cli_is_shown_with_the_version_needed(panel, tmp_path):
    with swapped(environment(tmp_path, "claude-old", "codex-old")):
        said = " ".join(panel.cli("doctor").stdout.split())
    assert re.search(r"claude \S+ outdated .*?needs claude 2\.1\.248 .*?Update it: npm install", said), said
    assert re.search(r"codex \S+ outdated .*?needs codex 0\.1\d\d\.0 .*?Update it: npm install", said), said
