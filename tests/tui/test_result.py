import json
import shutil
from contextlib import asynccontextmanager

import synapse
from tests.panel import GROUPING, opinion
from tests.tui.driver import debate, in_loop, opened


@asynccontextmanager
async def result(size=(80, 24)):
    async with opened(size) as user:
        await user.see("undecided")
        await user.press("enter", see="Conflict 1")
        yield user


def edit(panel, old, new):
    report = panel.session / "consensus.md"
    assert old in report.read_text()
    report.write_text(report.read_text().replace(old, new))


def plan():
    return synapse.read_plan(synapse.find_session())


@in_loop
async def test_the_page_comes_first_and_the_evidence_on_demand(panel):
    await debate()
    async with result() as user:
        await user.see("89% agreement", "Add leeway to the token check.", "iat is strict (3 of 3, auth.py:2)")
        assert "Fix refresh today." not in user.text
        await user.press("enter", see="Fix refresh today.")
        await user.press("escape", "down", "down", "enter", see="2     return token.iat <= now")
        await user.press("x", see="@@ Kept")
        await user.press("i", see="Something of its own.")
        await user.press("s", see="Finished.")
        await user.press("enter", see="Something of its own.")


@in_loop
async def test_conflicts_are_picked_answered_skipped_and_cleared_and_a_follow_up_knows_it(panel):
    options = [{"option": "Log", "claims": "~Log rej"}, {"option": "Library", "claims": "~JWT"}]
    conflicts = [*GROUPING["conflicts"], {"question": "What next?", "options": options}]
    panel.script({"synthesis": {"group": GROUPING | {"conflicts": conflicts}}})
    await debate()
    panel.asked()
    async with result() as user:
        await user.press("p", see="2 conflicts to decide first")
        await user.press("c", "7", see='no option "7"')
        user.app.clear_notifications()
        await user.press("1", "n", "c", see="Skipped: left open on purpose")
        assert "What next?" in plan()
        await user.press("u", see="(1 open)")
        assert plan() is None
        await user.press("o")
        await user.enter("Both", see="plan.md")
        await user.press("f", see="4 calls")
        await user.enter("And then?", "ctrl+s", see="(2 open)")
    assert all("And then?" in call["brief"] and "What next? Both" in call["brief"] for call in panel.calls("opinion"))


@in_loop
async def test_a_point_is_dismissed_and_restored(panel):
    await debate()
    async with result() as user:
        await user.press("1", "c", "down", "d")
        await user.enter("Not ours", see="Dismissed. Not ours")
        assert "Allow for clock skew" not in plan()
        await user.press("u")
        await user.until(lambda: "Not ours" not in user.text)
    assert "Allow for clock skew" in plan()


@in_loop
async def test_the_plan_follows_an_editor_and_no_answer_overwrites_what_it_changed(panel):
    await debate()
    async with result((160, 24)) as user:
        await user.press("1", see="plan.md")
        first = plan()
        edit(panel, "[ ] 2.", "[x] 2.")
        await user.see("has 2 ticks")
        await user.press("y")
        assert not user.app.clipboard and "plan.md" not in user.text
        edit(panel, "[x] 1.", "[ ] 1.")
        await user.see("Decided: After the release", "plan.md")
        await user.press("y")
        assert user.app.clipboard == plan() != first
        await user.press("c", "o")
        edit(panel, "[x] 2.", "[ ] 2.")
        edit(panel, "[ ] Other:", "[x] Other: Never")
        await user.enter("Soon", see="changed elsewhere")
    assert synapse.load_result(synapse.find_session()).conflicts[0].decision == "Never"


@in_loop
async def test_a_recheck_is_one_call_on_request_and_its_result_is_shown(panel):
    panel.script({"recheck": "- [P1] done: it is there (auth.py:2).\n- [P2] open: still strict."})
    await debate()
    panel.asked()
    async with result() as user:
        await user.press("v", see="Press enter")
        assert not panel.calls()
        await user.press("enter", see="1 done, 1 open")
        await user.see("still strict")
    assert panel.asked() == ["lead"]


@in_loop
async def test_a_session_that_an_agent_wrote_can_be_decided(panel):
    await debate()
    folder = panel.session
    options = [{"option": "Now", "claims": ["A3"]}, {"option": "After the release", "claims": ["B3", "C3"]}]
    agreements = [{"point": "Agreed", "claims": [f"{seat}{number}" for seat in "ABC"]} for number in (1, 2)]
    grouping = {"answer": "Leeway.", "agreements": agreements, "conflicts": [{"question": "When?", "options": options}]}
    (folder / "synthesis.json").write_text(json.dumps(grouping))
    for name in ("session.json", "result.json"):
        (folder / name).unlink()
    shutil.rmtree(folder / "briefs")
    async with result() as user:
        await user.press("1", see="plan.md")
    assert "Now" in plan()


@in_loop
async def test_markup_links_escape_codes_and_bare_code_from_a_model_stay_as_written(panel):
    trap = "[red]R[/] [@click=app.quit]Q \x1b[2J &#13; [L](http://x.invalid) <b> 5*60*1000 __init__.py"
    conflict = {**GROUPING["conflicts"][0], "question": trap, "recommended": trap}
    panel.script(
        {
            "opinion/explore": opinion(f"Allow for skew. {trap}", f"Fix refresh today. {trap}"),
            "opinion/research": {"exit": 1, "stderr": trap},
            "synthesis": {"group": GROUPING | {"answer": trap, "conflicts": [conflict]}},
        }
    )
    await debate(trap + " ?")
    async with result((159, 40)) as user:
        for keys in ([], ["e"], ["r"], ["x"], ["c", "o"], ["escape", "1"], ["s"], ["down", "down"]):
            await user.press(*keys, see="[red]R[/] [@click=app.quit]Q")
            await user.see("[L](http://x.invalid) <b>", "5*60*1000 __init__.py")
            assert not {"\x1b", "\r"} & set(user.text)
            assert "5601000" not in user.text and " init.py" not in user.text
            styles = [segment.style for row in user.segments for segment in row if segment.style]
            assert not any(style.link or "@click" in style.meta for style in styles)
