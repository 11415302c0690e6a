import json
import shutil

import psutil
import pytest

import synapse
from synapse.models.base import CallError, Cause
from synapse.models.command import Command
from tests.panel import GROUPING, SCRIPT, opinion, until
from tests.tui.driver import in_loop, opened

TALLY = "89% agreement: 2 agreed, 1 conflict, 3 findings, 3 of 3 seats"


def hold(panel, seat="research"):
    """The seat answers only once the returned file exists."""
    gate = panel.log / "gate"
    panel.script({f"opinion/{seat}": {"say": SCRIPT[f"opinion/{seat}"], "until": str(gate)}})
    return gate


async def start(user, problem="Why 401?"):
    await user.press("n", see="4 calls")
    await user.press(*problem, "ctrl+s")


async def open_latest(user, state, see):
    await user.see(state)
    await user.press("tab", "enter", see=see)


async def half_way(user, panel):
    await start(user)
    await user.until(lambda: user.text.count("answered") == 2 and len(panel.calls()) == 3)
    return next(call["pid"] for call in panel.calls() if call["seat"] == "research")


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
@in_loop
async def test_a_debate_runs_from_the_problem_to_the_plan(panel, size):
    gate = hold(panel)
    async with opened(size) as user:
        await half_way(user, panel)
        await user.see("thinking", "Position", "Claims")
        gate.touch()
        await user.see(TALLY, "Fix the refresh endpoint now or later?", "Recommended: Now")
        assert any("Fix refresh today." in row and "Refresh can wait." in row for row in user.text.split("\n"))
        await user.press("x", see="+Add leeway to the token check.")
        await user.press("i", see="Something of its own.")
        await user.press("p", see="1 conflict to decide first")
        await user.press("c", "7", see='no option "7"')
        assert not (panel.session / "plan.md").exists()
        await user.press("2", see="Decided: After the release")
        await user.press("y")
        assert user.app.clipboard == synapse.read_plan(synapse.find_session())
        await user.press("escape", see="done")
    assert "- [x] 2. After the release" in (panel.session / "consensus.md").read_text()
    assert panel.asked() == ["explore", "general", "lead", "research"]


@in_loop
async def test_the_form_sets_the_recipe_the_seats_the_subject_and_the_attachments(panel):
    panel.write("notes.txt", "Only on Tuesdays.")
    async with opened() as user:
        await user.press("n", see="4 calls")
        await user.press(*"Why?", "tab", "enter", see="council")
        await user.press("home", "enter", see="panellist-3")
        await user.press("down", "down", "enter", *"nope.txt", "enter", see="Cannot start yet")
        await user.press("enter", "ctrl+u", *"notes.txt", "enter", see="4 calls")
        await user.press("down", "down", "enter", see="Choose a model for panellist-2")
        await user.press("t", *"nonsense", "enter", see="unknown model")
        await user.press("ctrl+u", *"any:mine", "enter", see="4 calls")
        await user.see("any:mine")
        await user.press("plus", see="5 calls")
        await user.press("home", "down", "enter", "home", "enter")
        await user.until(lambda: "no project" not in user.text)
        await user.press("ctrl+s", see="4 of 4 seats")
    calls = {call["seat"]: call for call in panel.calls("opinion")}
    assert [calls[seat]["model"] for seat in sorted(calls)] == ["a", "mine", "c", "a"]
    assert all("Only on Tuesdays." in call["brief"] and "auth.py" in call["files"] for call in calls.values())


@in_loop
async def test_with_no_model_set_up_one_choice_fills_the_panel(panel):
    panel.configure(models=None)
    async with opened() as user:
        await user.press("n", see="no model found")
        await user.press("tab", "end", "enter", "t", "b", "enter", see="4 calls")
        await user.press("tab", *"Why?", "ctrl+s", see=TALLY)
    assert {call["model"] for call in panel.calls()} == {"b"}


@in_loop
async def test_bad_input_starts_nothing_and_loses_nothing(panel):
    async with opened() as user:
        await user.press("n", "ctrl+s", see="is empty")
        await user.press(*"gone.md", "ctrl+s", see="does not exist")
        await user.press("escape", "n", see="gone.md")
    assert not synapse.list_sessions()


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
async def test_a_problem_file_can_be_named(panel):
    async with opened() as user:
        await start(user, "problem.md")
        await user.see(TALLY, "Phones get 401")


@in_loop
async def test_a_debate_goes_on_while_another_screen_is_open(panel):
    gate = hold(panel)
    async with opened() as user:
        await half_way(user, panel)
        await user.press("escape", see="1 running")
        gate.touch()
        await user.see("Finished")
        await open_latest(user, "undecided", TALLY)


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


@pytest.mark.parametrize("keys", [("q", "y"), ("ctrl+c", "ctrl+c")])
@in_loop
async def test_quitting_ends_the_seats_and_leaves_the_session_resumable(panel, keys):
    gate = hold(panel)
    async with opened() as user:
        pid = await half_way(user, panel)
        await user.press(keys[0], see="A debate is running")
        await user.pilot.press(keys[1])
    assert not psutil.pid_exists(pid)
    assert [session.folder for session in user.app.stopped] == [panel.session]
    panel.asked()
    gate.touch()
    assert TALLY in panel.cli("resume").stdout
    assert panel.asked() == ["lead", "research"]


@in_loop
async def test_a_failed_run_of_the_cli_shows_its_causes_and_resumes_here(panel):
    panel.script({f"opinion/{seat}": {"exit": 1, "stderr": "out of tea"} for seat in ("explore", "general")})
    panel.cli("run", "problem.md", code=1)
    panel.asked()
    async with opened() as user:
        await open_latest(user, "unfinished", "Press r to resume")
        await user.press("home", see="out of tea")
        assert panel.asked() == []
        await user.press("r", see="only 1 of 3 seats answered")
        panel.script()
        await user.press("r", see=TALLY)


@in_loop
async def test_a_session_that_another_process_runs_is_watched_and_left_alone(panel):
    gate = hold(panel)
    with panel.start("run", "problem.md") as process:
        try:
            until(lambda: len(panel.calls()) == 3)
            async with opened() as user:
                await open_latest(user, "running", "Running in another process")
                await user.press("r", "x", see="thinking")
                gate.touch()
                await user.see(TALLY)
        finally:
            gate.touch()
            process.communicate()
    assert (process.returncode, len(panel.calls())) == (0, 4)


@in_loop
async def test_a_session_that_waits_for_reply_files_says_which(panel):
    panel.cli("validate", "Is it safe?", "--model", "file", "--no-wait", code=3)
    async with opened((200, 50)) as user:
        await open_latest(user, "waiting", "opinions/validator.md")
        await user.press("r", see="Running.")
        (panel.session / "opinions/validator.md").write_text(opinion("accept: it is.", "Nothing leaks."))
        await user.see("Verdict: accept")


@in_loop
async def test_a_session_that_an_agent_wrote_can_be_decided(panel):
    panel.cli("run", "problem.md")
    folder = panel.session
    options = [{"option": "Now", "claims": ["A3"]}, {"option": "After the release", "claims": ["B3", "C3"]}]
    agreements = [{"point": "Agreed", "claims": [f"{seat}{number}" for seat in "ABC"]} for number in (1, 2)]
    grouping = {"answer": "Leeway.", "agreements": agreements, "conflicts": [{"question": "When?", "options": options}]}
    (folder / "synthesis.json").write_text(json.dumps(grouping))
    for name in ("session.json", "result.json"):
        (folder / name).unlink()
    shutil.rmtree(folder / "briefs")
    async with opened() as user:
        await open_latest(user, "undecided", TALLY)
        await user.press("i", "end", see="An agent ran this session")
        await user.press("c", "1", see="Decided: Now")
    assert (folder / "plan.md").exists()


@in_loop
async def test_each_conflict_is_decided_in_turn_and_a_follow_up_knows_the_decisions(panel):
    options = [{"option": "Log", "claims": "~Log rej"}, {"option": "Library", "claims": "~JWT"}]
    conflicts = [*GROUPING["conflicts"], {"question": "What next?", "options": options}]
    panel.script({"synthesis": {"group": GROUPING | {"conflicts": conflicts}}})
    panel.cli("run", "problem.md")
    panel.asked()
    async with opened() as user:
        await open_latest(user, "undecided", "Conflict 1 of 2")
        await user.press("1", see="Conflict 2 of 2")
        await user.press("left", see="Decided: Now")
        await user.press("right", "o", *"Both", "enter", see="plan.md")
        await user.press("s", see="Finished.")
        await user.press("escape", "f", see="4 calls")
        await user.press(*"And then?", "ctrl+s", see="Conflict 1 of 2")
    assert len(synapse.list_sessions()) == 2
    assert all("And then?" in call["brief"] and "What next? Both" in call["brief"] for call in panel.calls("opinion"))


@in_loop
async def test_markup_links_and_escape_codes_from_a_model_stay_text(panel):
    trap = "[red]R[/] [/] [@click=app.quit]Q \x1b[2J &#13;&#x202e; [L](http://x.invalid) <b> :smile:"
    conflict = {**GROUPING["conflicts"][0], "question": trap, "recommended": trap}
    panel.script(
        {
            "opinion/explore": opinion(f"Allow for skew. {trap}", f"Fix refresh today. {trap}"),
            "opinion/research": {"exit": 1, "stderr": trap},
            "synthesis": {"group": GROUPING | {"answer": trap, "conflicts": [conflict]}},
        }
    )
    panel.cli("run", panel.write("trap.md", trap))
    async with opened((200, 50)) as user:
        for keys in ([], ["tab", "enter"], ["r"], ["x"], ["i"], ["c", "o"], ["escape", "1"], ["s"], ["down", "down"]):
            await user.press(*keys, see="[red]R[/] [/] [@click=app.quit]Q")
            assert "(http://x.invalid) <b> :smile:" in user.text
            assert not {"\x1b", "\r", "\u202e"} & set(user.text)
            styles = [segment.style for row in user.segments for segment in row if segment.style]
            assert not any(style.link or "@click" in style.meta for style in styles)
