import asyncio
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import synapse
from synapse.config import load_config
from synapse.models.base import CallError, Cause
from synapse.models.command import Command
from synapse.setup import browser
from synapse.tui.form import DebateForm
from tests.mock import Answer
from tests.panel import SCRIPT, opinion, until
from tests.tui.driver import debate, in_loop, opened

TALLY = "89% agreement: 2 agreed, 1 conflict, 3 findings, 3 of 3 seats"
SEATS = {"explore": "a", "general": "b", "research": "c"}


def hold(panel, seat="research"):
    """The seat answers only once the returned file exists."""
    gate = panel.log / "gate"
    panel.script({f"opinion/{seat}": {"say": SCRIPT[f"opinion/{seat}"], "until": str(gate)}})
    return gate


async def start(user, problem="Why 401?", see=""):
    await user.press("n", see="4 calls")
    await user.enter(problem, "ctrl+s", see)


async def open_latest(user, state, see):
    await user.see(state)
    await user.press("enter", see=see)


async def half_way(user, panel):
    await start(user)
    await user.until(lambda: user.text.count("✓ answered") == 2 and len(panel.calls()) == 3)
    return next(call["pid"] for call in panel.calls() if call["seat"] == "research")


@in_loop
async def test_a_debate_runs_from_the_problem_to_the_plan_whichever_screen_is_open(panel):
    gate = hold(panel)
    async with opened() as user:
        await half_way(user, panel)
        await user.see("thinking", "Position", "Claims")
        await user.press("escape", see="1 running")
        gate.touch()
        await user.see("Finished")
        await open_latest(user, "undecided", TALLY)
        user.app.clear_notifications()
        await user.press("2", see="plan.md")
        await user.press("y")
        assert user.app.clipboard == synapse.read_plan(synapse.find_session())
        await user.press("escape", "escape", see="done")
    assert "- [x] 2. After the release" in (panel.session / "consensus.md").read_text()
    assert panel.asked() == ["explore", "general", "lead", "research"]


@in_loop
async def test_the_form_sets_the_recipe_the_seats_and_the_declared_options(panel):
    panel.write("notes.txt", "Only on Tuesdays.")
    async with opened() as user:
        await user.press("n", see="4 calls")
        labels = {row.label for row in user.app.screen.fields.items}
        assert labels >= {"persona", "domain", "rounds", "verify", "effort", "budget", "base"}
        await user.change("recipe", see="council")
        await user.press("home", "enter", see="panellist-3")
        await user.change("files")
        await user.enter("nope.txt", see="Cannot start yet")
        await user.change("files")
        await user.enter("notes.txt", see="Seats read: the problem, notes.txt")
        await user.change("· panellist-2", see="Choose a model for panellist-2")
        await user.press("t")
        await user.enter("nonsense", see="unknown model")
        await user.enter("any:mine", see="4 calls")
        await user.see("any:mine")
        await user.press("plus", see="5 calls")
        await user.change("persona")
        await user.enter("a night nurse")
        await user.change("dir")
        await user.enter(".", see="this project")
        await user.press("tab")
        await user.enter("Why?", "ctrl+s", see="4 of 4 seats")
    calls = {call["seat"]: call for call in panel.calls("opinion")}
    assert [calls[seat]["model"] for seat in sorted(calls)] == ["a", "mine", "c", "a"]
    for call in calls.values():
        assert "Only on Tuesdays." in call["brief"] and "a night nurse" in call["brief"] and "auth.py" in call["files"]


@in_loop
async def test_with_no_model_set_up_one_choice_fills_the_panel(panel):
    panel.configure(models=None)
    async with opened() as user:
        await user.press("n", see="no model found")
        await user.change("· general")
        await user.press("t")
        await user.enter("b", see="4 calls")
    assert user.app.form.options.models == ["b", "b", "b"]


@in_loop
async def test_bad_input_starts_nothing_and_loses_nothing(panel):
    async with opened() as user:
        await user.press("n", "ctrl+s", see="is empty")
        await user.enter("gone.md", "ctrl+s", see="does not exist")
        await user.press("escape", "n", see="gone.md")
    assert not synapse.list_sessions()


@pytest.mark.parametrize("typed", ["---\nrecipe: ask\nfiles: [auth.py]\n---\nWhy?", "---\nWhy?"])
def test_typed_text_that_starts_like_front_matter_is_only_the_problem(panel, typed):
    draft = DebateForm(synapse.Options(), problem=typed).draft()
    assert (draft.problem, draft.settings.recipe_name, draft.material.attachments) == (typed, "debate", [])


def test_what_the_front_matter_of_a_named_file_sets_is_shown(panel):
    panel.write("task.md", "---\nrecipe: ask\npersona: a nurse\nfiles: [auth.py]\n---\nWhy?")
    now = DebateForm(synapse.Options(), problem="task.md").preview()
    assert (now.options.recipe, now.options.persona) == ("ask", "a nurse")
    assert "auth.py" in now.reads


@in_loop
async def test_a_model_that_proves_unknown_leads_back_to_the_form_as_it_was(panel, monkeypatch):
    async def prepare(self, model, notify):
        raise CallError(Cause.UNKNOWN_MODEL, "", "Check its name.")

    monkeypatch.setattr(Command, "prepare", prepare)
    async with opened() as user:
        await start(user, "Typed with care")
        await user.see("Check its name.", "New debate", "Typed with care")
    assert not synapse.list_sessions()


@in_loop
async def test_stopping_ends_the_seats_and_resuming_asks_only_for_what_is_missing(panel):
    gate = hold(panel)
    async with opened() as user:
        pid = await half_way(user, panel)
        await user.press("x", see="Press r to resume")
        assert not psutil.pid_exists(pid)
        panel.asked()
        gate.touch()
        await user.press("r", see=TALLY)
    assert panel.asked() == ["lead", "research"]


@in_loop
async def test_quitting_ends_the_seats_and_leaves_the_session_resumable(panel):
    hold(panel)
    async with opened() as user:
        pid = await half_way(user, panel)
        await user.press("q", see="A debate is running")
        await user.pilot.press("ctrl+c")
    assert not psutil.pid_exists(pid)
    assert [session.folder for session in user.app.stopped] == [panel.session]
    assert [one.state for one in synapse.list_sessions()] == ["unfinished"]


@in_loop
async def test_one_key_goes_on_without_a_slow_seat_once_there_is_a_quorum(panel):
    hold(panel)
    async with opened() as user:
        await half_way(user, panel)
        await user.see("Go on without")
        await user.press("w", see="Missing: research")
        await user.see("2 of 3 seats")


@in_loop
async def test_after_every_seat_has_failed_other_models_go_on(panel):
    panel.script({f"opinion/{seat}/{model}": {"exit": 1, "stderr": "out of tea"} for seat, model in SEATS.items()})
    async with opened() as user:
        await start(user, see="m to choose other models")
        await user.see("out of tea")
        await user.press("m", see="4 calls")
        await user.see("Why 401?")
        for seat in ("explore", "general"):
            await user.change(f"· {seat}")
            await user.press("t")
            await user.enter(f"any:{seat}", see="4 calls")
            await user.see(f"any:{seat}")
        await user.press("ctrl+s", see="2 of 3 seats")


@in_loop
async def test_a_budget_refuses_or_stops_a_debate_and_can_be_raised(panel, mock, listing):
    message = {"role": "assistant", "content": SCRIPT["opinion"]}
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "cost": 2}
    mock.respond = lambda request: Answer(
        body={"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}
    )
    panel.configure(models=["openrouter:acme/big", "b", "c"], lead="a", budget=0.0001)
    await browser.refresh(load_config())
    async with opened() as user:
        await start(user, see="over the budget")
        await user.see("openrouter:acme/big", "rounds")
        await user.change("budget")
        await user.enter("1")
        await user.press("ctrl+s", see="pass the budget of $1.00")
        await user.press("b")
        await user.enter("5", see="3 of 3 seats")
    assert len(mock.requests) == 1


@in_loop
async def test_a_seat_shows_what_it_is_doing(panel, monkeypatch):
    async def ask(self, model, request):
        request.activity.reads("auth.py")
        await asyncio.Event().wait()

    monkeypatch.setattr(Command, "ask", ask)
    async with opened() as user:
        await start(user, see="● reading auth.py")


@in_loop
async def test_a_session_that_another_process_runs_is_watched_and_left_alone(panel):
    gate = hold(panel)
    with ThreadPoolExecutor() as pool:
        ended = pool.submit(panel.cli, "run", "problem.md")
        try:
            until(lambda: len(panel.calls()) == 3)
            async with opened() as user:
                await open_latest(user, "running", "Running in another process")
                await user.press("r", "x", see="thinking")
                gate.touch()
                await user.see(TALLY)
        finally:
            gate.touch()
    assert (ended.result().returncode, len(panel.calls())) == (0, 4)


@in_loop
async def test_a_session_that_waits_for_reply_files_says_which(panel):
    with pytest.raises(synapse.Waiting):
        await debate("Is it safe?", recipe="validate", models=["file"], wait=False)
    async with opened((120, 24)) as user:
        await open_latest(user, "waiting", "opinions/validator.md")
        await user.press("r", see="Running.")
        (panel.session / "opinions/validator.md").write_text(opinion("accept: it is.", "Nothing leaks."))
        await user.see("Verdict: accept")
