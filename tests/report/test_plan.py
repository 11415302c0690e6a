"""Picks, skips and dismissals, the plan that follows them, and the project's record of them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synapse
from synapse import BadInput, Options, decide, read_plan
from synapse.deciding.decide import Changed
from synapse.report.markdown import render
from synapse.report.ticks import apply_ticks, read_pick, set_dismissal, tick, undecided
from synapse.report.view import view
from tests.consensus.test_count import counted, ledger_of
from tests.report.weighed import SCRIPT, claim, start
from tests.sampling import examples


@pytest.fixture
def session(panel):
    return start(panel)


def edit(session, old, new):
    report = session.read("consensus.md")
    assert old in report
    session.write("consensus.md", report.replace(old, new, 1))


def test_the_plan_is_a_checklist_that_follows_the_decision(session):
    decide(session, {1: 2})
    work, notes = read_plan(session).split("## Notes, not to be acted on")
    boxes = [line.removeprefix("- [ ] ") for line in work.splitlines() if line.startswith("- [ ]")]
    assert boxes[:-1] == [
        "Is refresh affected? Quickest check: Read refresh.",
        "**Decided:** 300 seconds",
        "**Should:** Tell Security",
        "**Must:** Allow for skew",
        "**Must:** Bound the cache (`auth.py:1`)",
        "**Should:** Add the leeway in verify (`auth.py:2`)",
    ]
    assert "Warn slow phones" not in work + notes and "I would take 60" not in work + notes
    assert "logs" in notes and "logs" not in work
    assert "    > if iat > now + LEEWAY:\n    >     reject()\n" in work


def test_an_own_answer_rejects_no_option(session):
    decide(session, {1: "300 seconds, and log the skew", 2: 1})
    plan = read_plan(session)
    assert "Not chosen" not in plan and "only if the decision takes in “300 seconds”:** Tell Security" in plan


def test_skip_and_clear(session):
    untouched = session.read("consensus.md")
    assert decide(session, skip=[1]).result.conflicts[0].skipped
    assert "- How much leeway?" in read_plan(session).split("## Left open on purpose")[1]
    assert "Warn slow" not in read_plan(session) and synapse.check(session) == []
    assert not decide(session, {1: "mine"}).result.conflicts[0].skipped
    assert decide(session, clear=[1]).plan is None
    assert not session.has("plan.md") and session.read("consensus.md") == untouched


def test_a_dismissed_point_leaves_the_plan_and_later_panels_are_told(panel, session):
    untouched, id = session.read("consensus.md"), claim(synapse.load_result(session), "cache").id
    decide(session, {1: 1}, dismiss={id.lower(): "It is tiny."})
    assert "cache" not in read_plan(session) and synapse.check(session) == []
    assert "~~**Must:** Bound the cache" in session.read("consensus.md")
    assert claim(synapse.load_result(session), "cache").dismissed == "It is tiny."
    synapse.run("Something else?")
    assert "Bound the cache (auth.py) Why: It is tiny." in panel.calls("opinion")[-1]["brief"]
    decide(session, clear=[1], restore=[id])
    assert session.read("consensus.md") == untouched
    assert "\n- " not in (panel.project / ".synapse/decisions.md").read_text()


def test_a_bad_request_changes_nothing(session):
    before, side = session.read("consensus.md"), claim(synapse.load_result(session), "one minute").id
    for more in ({"dismiss": {"Z9": ""}}, {"dismiss": {side: ""}}, {"skip": [1]}, {"clear": [7]}, {"restore": ["x"]}):
        with pytest.raises(BadInput):
            decide(session, {1: 1}, **more)
    assert session.read("consensus.md") == before


def test_no_plan_is_shown_that_disagrees_with_the_ticks(session):
    decide(session, {1: 1})
    edit(session, "- [ ] 2.", "- [x] 2.")
    assert read_plan(session) is None
    edit(session, "- [x] 1.", "- [ ] 1.")
    assert read_plan(session) is None
    decide(session)
    assert "**Decided:** 300 seconds" in read_plan(session)


def test_a_second_tab_overwrites_no_answer(session):
    decide(session, {1: "my typed answer"}, seen={1: None})
    with pytest.raises(Changed, match="my typed answer"):
        decide(session, {1: 2}, seen={1: None})
    assert decide(session, {1: 2}, seen={1: "my typed answer"}).result.conflicts[0].picked == 2


@pytest.mark.parametrize(
    ("new", "explained"),
    [
        ("- [x] 1. 60 seconds (explore)", ""),
        ("- [x] 1. 90 seconds (explore)", "In consensus.md you reworded option 1 as: 90 seconds"),
        ("- [x] 1. 60 seconds (explore)\n  for now", "In consensus.md you added the note: for now"),
        ("- [?] 1. 60 seconds (explore)", "[?] is not a tick. Write [x] or [ ]."),
    ],
)
def test_the_view_explains_what_was_done_in_an_editor(session, new, explained):
    edit(session, "- [ ] 1. 60 seconds (explore)", new)
    edits = view(synapse.load_result(session), session.read("consensus.md")).conflicts[0].edits
    assert edits.endswith(explained) and bool(edits) == bool(explained)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- [ ] 1. 60", "- [x] 1. 60"),
        ("- [ ] 1. 60", "- [?] 1. 60"),
        ("- [ ] Other:", "- [x] Other:"),
        ("- [ ] Other:", "- [ ] Other:\n- [x] skip"),
        ("### Conflict 1", "### Question"),
        ("### Conflict 1", "### Conflict 3"),
        ("### Conflict 2", "### Conflict 1"),
    ],
)
def test_undecided_agrees_with_decide(session, old, new):
    edit(session, old, new)
    try:
        planned = bool(decide(session).plan)
    except BadInput:
        planned = False
    assert planned == (undecided(session.read("consensus.md"), 2) == 0)


@settings(max_examples=examples(60))
@given(st.lists(st.sampled_from([1, 2, "mine", None, "skip", "dismiss", "restore"]), max_size=6))
def test_the_last_word_stands_and_all_can_be_taken_back(actions):
    result = counted(ledger_of(), conflicts=["A1|B1 C1"])
    report, last, dismissed = render(result), None, None
    for action in actions:
        if action in ("dismiss", "restore"):
            dismissed = "why" if action == "dismiss" else None
            report = set_dismissal(report, ["A2"], dismissed)
        else:
            report, last = tick(report, {1: None if action == "skip" else action}, skip=action == "skip"), action
    assert set_dismissal(tick(report, {1: None}), ["A2"], None) == render(result)
    apply_ticks(result, report, strict=True)
    conflict = result.conflicts[0]
    assert ("skip" if conflict.skipped else conflict.picked or conflict.decision) == last
    assert claim(result, "ann two").dismissed == dismissed


def test_a_number_is_an_option():
    assert [read_pick(text) for text in (" 2 ", "2 days", "1234567890")] == [2, "2 days", "1234567890"]


def test_the_same_question_on_another_diff_erases_no_decision(panel):
    record = panel.write(".synapse/Decisions.MD", "# Decisions\n")
    for pick in (1, 2):
        panel.write("change.diff", f"+line {pick}")
        decide(start(panel, files=["change.diff"]), {1: pick})
    assert "**60 seconds**" in record.read_text() and "**300 seconds**" in record.read_text()


def test_every_recipe_records_its_decisions(panel):
    record = panel.write(".synapse/decisions.md", "# Decisions\n")
    panel.script({"opinion/attacker": "## Position\nFix refresh today."})
    synapse.run("Why 401?", Options(recipe="redteam"))
    decide(synapse.find_session(), {1: "Behind a flag"})
    assert "Behind a flag" in record.read_text()


def test_a_refuted_point_leaves_the_plan_and_the_report_still_passes_the_check(panel):
    panel.script(SCRIPT | {"verification": "- [~cache] wrong: it is bounded (auth.py:1)."})
    synapse.run("Why 401?", Options(verify=True))
    session = synapse.find_session()
    decide(session, {1: 1})
    assert "1 refuted point" in session.read("consensus.md") and "cache" not in read_plan(session)
    assert synapse.check(session) == [] and synapse.list_sessions()[0].state == "done"
