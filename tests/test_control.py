"""What a person can see and do while a session runs: activity, going on, the budget and effort."""

import asyncio
import json
import os
import pty
import threading

import pytest

import synapse
from synapse.runs import Busy, Runs
from tests.mock import Answer, Mock, ToolCall
from tests.panel import opinion, until

LEAD = json.dumps({"answer": "Allow skew.", "agreements": [], "conflicts": []})
PRICED = "openai:gpt-4o"


def slow(panel, *seats):
    panel.script({f"opinion/{seat}": {"until": str(panel.log / "never")} for seat in seats})


@pytest.fixture
def api(panel, monkeypatch):
    """An API on which a seat reads one file and then answers."""

    def respond(request):
        if "brief: synthesis" in request.prompt:
            return Answer(LEAD)
        if request.tools and not request.results:
            return Answer(tool_calls=[ToolCall("read_file", {"path": "auth.py"})], tokens_in=mock.tokens)
        return Answer(opinion("Allow skew.", "It is strict (auth.py:2)."))

    with Mock(respond) as mock:
        mock.tokens = 100
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{mock.url}/v1")
        yield mock


def test_seats_show_what_they_do_and_the_report_says_what_they_opened(panel, api):
    events = []
    result = synapse.run("Why 401?", synapse.Options(models=[PRICED]), events.append)
    doing = [(event.detail, event.text) for event in events if event.seat == "explore" and event.is_activity]
    assert doing[0] == ("reading", "reading auth.py") and doing[1][0] == "writing"
    assert [seat.opened for seat in result.seats] == [["auth.py"]] * 3
    session = synapse.find_session()
    panel.write("auth.py", "changed")
    assert session.excerpt(result.findings[-1].locations[0])[1] == (2, "    return token.iat <= now")


def test_a_run_whose_estimate_is_over_the_budget_is_refused(panel, api):
    panel.configure(budget=0.001)
    error = panel.cli("run", "Why?", "-m", PRICED, "-m", "a", code=2).stderr
    assert "over the budget of $0.0010" in error and "No price is known in advance for general (a)" in error
    assert not api.requests and not panel.calls() and not synapse.list_sessions()
    assert "general (a)" in panel.cli("run", "Why?", "-m", PRICED, "-m", "a", "--budget", "5").stderr


def test_a_run_stops_before_the_call_that_would_pass_the_budget_and_resume_raises_it(panel, api):
    api.tokens = 100_000
    assert "--budget DOLLARS" in panel.cli("run", "Why?", "-m", PRICED, "--budget", "0.5", code=1).stderr
    panel.cli("resume", code=1)
    assert len(api.requests) == 6
    assert panel.json("resume", "--budget", "2")["usage"]["calls"] == 4 and len(api.requests) == 7


def test_under_a_budget_a_seat_stops_reading_in_time(panel, api):
    greedy = Answer(tool_calls=[ToolCall("read_file", {"path": "auth.py"})], tokens_in=10_000)
    answer = api.respond
    api.respond = lambda request: greedy if request.tools else answer(request)
    assert synapse.run("Why?", synapse.Options(models=[PRICED], budget=0.5)).usage.cost < 0.5


def test_effort_goes_to_the_models_that_have_the_setting(panel, api):
    said = panel.cli("run", "Why?", "-m", "openai:o3", "-m", "a", "--effort", "high").stderr
    assert "No setting for effort: a." in said and all('"high"' in json.dumps(one.body) for one in api.requests)
    assert 'Did you mean "high"' in panel.cli("run", "Why?", "--effort", "hihg", code=2).stderr


def test_going_on_without_a_slow_seat_names_it(panel):
    slow(panel, "research")
    go_on = threading.Event()
    go_on.set()  # before there is a quorum this counts for nothing
    result = synapse.run("Why?", None, lambda event: event.detail == "quorum" and go_on.set(), go_on)
    assert [seat.answered for seat in result.seats] == [True, True, False]
    assert "Missing: research (c): it was still thinking" in synapse.report_of(synapse.find_session())


def test_enter_goes_on_at_a_terminal_which_then_shows_only_the_page(panel):
    slow(panel, "research")
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        screen.extend(os.read(ours, 65536))
        return text.encode() in screen

    process = panel.start(
        "run", "Why?", stdin=theirs, stdout=theirs, stderr=theirs, preexec_fn=lambda: os.login_tty(0),
        env=os.environ | {"TERM": "xterm", "COLUMNS": "80"},
    )  # fmt: skip
    until(lambda: shows("Press Enter"))
    os.write(ours, b"\n")
    until(lambda: shows("The whole report"))
    assert process.wait(30) == 0 and b"2 of 3 seats" in screen and b"Time and cost" not in screen


def test_background_runs_stop_once_and_resume(panel):
    slow(panel, "general", "research")
    runs = Runs(synapse.Options(confined=True), limit=1)
    draft = synapse.draft("---\nrecipe: quick\n---\nWhy?", runs.with_own(synapse.Options()))
    assert draft.settings.recipe_name == "debate" and draft.problem.startswith("---")
    run = runs.start(draft)
    until(lambda: [call.label for call in runs.status(run.session).calls][:3] == ["answered", "thinking", "thinking"])
    run.go_on()
    assert not runs.status(run.session).can_go_on and runs.resume(run.session) is run
    with pytest.raises(Busy):
        runs.start(draft)
    run.stop()
    run.stop()
    asyncio.run(run.wait())
    status = runs.status(run.session)
    assert status.resumable and [call.label for call in status.calls] == ["answered", "stopped", "stopped", "to come"]
    panel.script()
    asyncio.run(runs.resume(run.session).wait())
    assert runs.status(run.session).state == "undecided"
