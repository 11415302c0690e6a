import pytest

import synapse


@pytest.fixture
def session(panel):
    panel.write(".synapse/decisions.md", "# Decisions\n")
    synapse.run(panel.project / "problem.md")
    return panel.session


def test_nothing_is_decided_for_the_person(panel, session):
    assert "Fix the refresh endpoint now or later?" in panel.cli("decide", code=3).stderr
    assert not (session / "plan.md").exists()


def test_a_tick_becomes_a_plan(panel, session):
    report = session / "consensus.md"
    report.write_bytes(b"\xef\xbb\xbf" + report.read_bytes().replace(b"- [ ] 2.", b"- [X] 2.").replace(b"\n", b"\r\n"))
    panel.cli("decide")
    plan = (session / "plan.md").read_text()
    assert "**Decided:** After the release" in plan and "Some phones are rejected" in plan
    assert "Not chosen: Now" in plan and "The cache never expires." in plan.split("## Notes, not to be acted on")[1]
    assert panel.json("show")["conflicts"][0]["decision"] == "After the release"


def test_a_pick_ticks_the_box_and_is_remembered_once(panel, session):
    panel.cli("decide", "--pick", "1=1")
    panel.cli("decide", "--pick", "1=Behind a flag")
    panel.cli("decide")
    assert "- [ ] 1. Now (explore)" in (session / "consensus.md").read_text()
    assert "- [x] Other: Behind a flag" in (session / "consensus.md").read_text()
    remembered = (panel.project / ".synapse/decisions.md").read_text()
    assert remembered.count("refresh endpoint") == 1 and "Behind a flag" in remembered
    assert not (session / "edited").exists()
    synapse.run("Something else?")
    assert "Behind a flag" in panel.calls("opinion")[-1]["brief"]


@pytest.mark.parametrize("pick", ["1=3", "2=1", "1", "x=1", "1=0"])
def test_a_bad_pick_changes_nothing(panel, session, pick):
    before = (session / "consensus.md").read_text()
    panel.cli("decide", "--pick", pick, code=2)
    assert (session / "consensus.md").read_text() == before


def test_an_edited_plan_is_never_lost(panel, session):
    panel.cli("decide", "--pick", "1=1")
    edited = (session / "plan.md").read_text() + "My note\n"
    (session / "plan.md").write_text(edited)
    panel.cli("decide")
    assert (session / "plan.md").read_text() == edited
    assert "edited/plan.md" in panel.cli("decide", "--pick", "1=2").stderr
    assert (session / "edited/plan.md").read_text() == edited


def test_questions_at_a_terminal(panel, session):
    pty = pytest.importorskip("pty")
    keyboard, terminal = pty.openpty()
    process = panel.fork("decide", stdin=terminal)
    with open(keyboard, "w", closefd=False) as keys:
        keys.write("7\n2\n")
    assert "There is no option 7" in process.communicate(timeout=60)[1]
    assert "**Decided:** After the release" in (session / "plan.md").read_text()


def test_a_note_on_a_remembered_decision_outlives_a_new_pick(panel, session):
    panel.cli("decide", "--pick", "1=1")
    log = panel.project / ".synapse/decisions.md"
    log.write_text(log.read_text().replace("**Now**", "**Now**, as legal asked"))
    panel.cli("decide", "--pick", "1=2")
    assert "**After the release**" in log.read_text() and "as legal asked" in log.read_text()


@pytest.mark.parametrize("pick", ["1=2,2=1", "1=2 2=1", "1=2; 2=my own"])
def test_two_picks_in_one_flag_are_no_answer_of_ones_own(panel, pick):
    synapse.run("Why 401?")
    assert "Repeat the flag" in panel.cli("decide", "--pick", pick, code=2).stderr
    assert "[x]" not in (panel.session / "consensus.md").read_text()


def test_resume_puts_back_a_deleted_report_with_no_call(panel):
    report = panel.cli("run", "problem.md").stdout
    panel.asked()
    (panel.session / "consensus.md").unlink()
    assert "synapse resume" in panel.cli("decide", code=1).stderr
    assert panel.cli("resume").stdout == report and not panel.calls()
    panel.cli("decide", "--pick", "1=1")


def test_an_edited_reply_is_regrouped_by_the_command_that_check_names(panel):
    synapse.run("Why 401?")
    panel.asked()
    reply = panel.session / "opinions/explore.md"
    reply.write_text(reply.read_text().replace("never expires", "has no bound"))
    assert "synapse rerun" in panel.cli("check", code=1).stderr
    assert "has no bound" in panel.cli("rerun").stdout and panel.asked() == ["lead"]


def test_a_session_is_decided_from_a_subfolder(panel, session):
    panel.cli("decide", "--pick", "1=2", cwd=panel.write("app/a.py", "").parent)
    assert "After the release" in (panel.project / ".synapse/decisions.md").read_text()


def test_the_plan_says_what_an_assigned_claim_is(panel):
    panel.script({"rebuttal": "## Claims\n- Do nothing at all."})
    synapse.run("Why 401?", synapse.Options(recipe="council"))
    session = synapse.find_session()
    synapse.decide(session, dict.fromkeys(synapse.load_result(session).open_conflicts, 1))
    assert "need not believe it" in synapse.read_plan(session)
