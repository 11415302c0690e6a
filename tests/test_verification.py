"""Verification, `recheck` and a second review of a branch."""

import asyncio
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import synapse
from synapse.consensus.result import Location
from synapse.debate.stages.verification import VerificationStep
from tests.panel import opinion
from tests.project.trees import commit, git

LEAD = {
    "answer": "Mend the check.",
    "agreements": [{"point": "Allow for skew", "weight": "must", "claims": "~skew"}],
    "findings": [
        {"point": "The token can be None", "weight": "must", "claims": "~None"},
        {"point": "Rejections go unlogged", "weight": "should", "claims": "~logged"},
    ],
    "conflicts": [],
}
REVIEW = {
    "opinion/correctness": opinion(
        "revise: two faults.", "No room for skew (auth.py:2).", "token is None (auth.py:1)."
    ),
    "opinion/security": opinion("accept: fine.", "Allow skew (auth.py:2)."),
    "opinion/operations": opinion("accept: fine.", "Nothing is logged (auth.py:2)."),
    "synthesis": {"group": LEAD},
    "verification": "- [~None] wrong: callers check it (auth.py:1).\n- [~logged] holds: no logger (auth.py:2).",
}


@pytest.fixture
def branch(panel):
    commit(panel.project)
    git(panel.project, "tag", "base")
    git(panel.project, "checkout", "-b", "leeway")
    panel.write("auth.py", "def verify(token, now):\n    return token.iat < now\n")
    panel.script(REVIEW)
    return panel


def review(panel, *more, **how):
    return panel.json("review", "--base", "base", *more, **how)


def page(panel):
    return (panel.session / "consensus.md").read_text().split("## Evidence")[0]


def checks(result):
    return {one["point"]: one["verification"] for one in result["findings"] if not one["position"]}


def test_a_review_has_each_finding_checked_by_another_model(branch):
    result = review(branch)
    assert checks(result) == {
        "The token can be None": {"verdict": "wrong", "model": "b", "evidence": "callers check it (auth.py:1)."},
        "Rejections go unlogged": {"verdict": "holds", "model": "a", "evidence": "no logger (auth.py:2)."},
    }
    assert all(len(re.findall(r"(?m)^\[\w+\] ", call["brief"])) == 1 for call in branch.calls("verification"))
    assert "can be None" not in page(branch) and "1 refuted" in page(branch)
    assert [seat["choice"] for seat in result["seats"]] == ["revise", "accept", "accept"]
    branch.cli("check")
    assert "can be None" not in branch.cli("decide").stdout
    branch.cli("show", "--sarif", "out.sarif")
    levels = [one["level"] for one in json.loads((branch.project / "out.sarif").read_text())["runs"][0]["results"]]
    assert levels == ["error", "warning"]


@pytest.mark.parametrize(
    "reply",
    [
        {"exit": 1},
        "I could not check anything.",
        "- [Z7] wrong: it is fine (auth.py:1).",
        "- [~None] wrong: trust me.",
        "- [~None] wrong: see auth.py:99 and other.py:1.",
        "- [~None] wrong: guarded (auth.py:1).\n- [~None] holds: on second thought (auth.py:1).",
        "- [~None] wrong? No, it holds (auth.py:1).",
    ],
)
def test_a_bad_verifier_loses_no_finding(branch, reply):
    branch.script(REVIEW | {"verification": reply})
    result = review(branch)
    assert all(not check or check["verdict"] == "unsure" for check in checks(result).values())
    assert "The token can be None" in page(branch)


@given(
    st.sampled_from(["- [A2] ", "[a2]: ", "1. **[A2]** ", "* A2 — ", "| A2 | ", "- `[A2]` "]),
    st.sampled_from(["wrong: ", "**Wrong**: ", "**WRONG:** ", "wrong - ", "wrong | ", "wrong. "]),
    st.sampled_from(["", "Here are my checks.\n\n", "<think>[A2] holds: maybe</think>\n"]),
)
def test_a_verdict_is_read_however_it_is_dressed(start, word, before):
    step = VerificationStep("a", ["a"], {"points": [{"id": "A2", "text": "x", "quotes": []}]})
    step.reply = f"{before}{start}{word}`_it` is set\n  in a.py:1"
    assert step.verdicts(lambda text: [Location("a.py", 1, 1)]) == {"A2": ("wrong", "`_it` is set in a.py:1")}


def test_verification_costs_no_call_unless_it_is_wanted_and_has_work(branch):
    review(branch, "--no-verify")
    review(branch, "--general")
    branch.script()
    assert branch.json("run", "problem.md")["usage"]["calls"] == 4
    agreed = dict.fromkeys(
        (f"opinion/{seat}" for seat in ("correctness", "security", "operations")), opinion("accept", "skew")
    )
    branch.script(REVIEW | agreed)
    branch.cli("review", "--file", "auth.py")
    assert not branch.calls("verification")
    branch.script()
    branch.cli("run", "problem.md", "--verify")
    assert branch.calls("verification")


def test_verification_is_estimated_resumed_and_reused_like_any_stage(branch):
    assert "verification" in {call["stage"] for call in review(branch, "--dry-run")["calls"]}
    review(branch)
    branch.asked()
    assert checks(branch.json("rerun"))["The token can be None"]["verdict"] == "wrong" and not branch.asked()


def test_a_file_seat_verifies(branch):
    waiting = branch.cli("review", "--base", "base", "--seat", "security=file:alice", "--no-wait", code=3).stderr
    assert "opinions/security.md" in waiting
    (branch.session / "opinions/security.md").write_text(REVIEW["opinion/security"])
    assert "verifications/security.md" in branch.cli("resume", code=3).stderr
    (id,) = re.findall(r"(?m)^\[(\w+)\] ", (branch.session / "briefs/verifications/security.md").read_text())
    (branch.session / "verifications/security.md").write_text(f"- [{id}] wrong: guarded (auth.py:1).")
    assert checks(branch.json("resume"))["The token can be None"]["model"] == "file:alice"


def test_fail_on_must_holds_until_the_point_is_dismissed(branch):
    result = review(branch, "--fail-on", "must", code=4)
    branch.cli("decide", "--dismiss", f"{result['agreements'][0]['claims'][0]['id']}=clocks are synced")
    branch.cli("resume")


def test_a_review_that_finds_nothing_counts_no_finding_and_passes_the_gate(branch):
    accepts = {f"opinion/{seat}": "accept: fine." for seat in ("correctness", "security", "operations")}
    accepts["synthesis"] = '{"answer": "Nothing found.", "agreements": [], "conflicts": []}'
    branch.script(REVIEW | accepts)
    review(branch, "--fail-on", "must")
    assert "0 agreed, 0 conflicts, 0 findings" in page(branch) and "more note" not in page(branch)
    branch.script(REVIEW | accepts | {"opinion/security": "block: it runs what users type."})
    review(branch, "--fail-on", "must", code=4)


def test_recheck_calls_done_only_what_has_a_citation_that_exists(branch):
    review(branch)
    report = (branch.session / "consensus.md").read_text()
    branch.script({"recheck": "- [~skew] done: trust me.\n- [~unlogged] open: still none (auth.py:2)."})
    points = branch.json("recheck", "--fail-on", "open", code=4)["points"]
    assert [(one["weight"], one["state"]) for one in points] == [("must", "unsure"), ("should", "open")]
    branch.write("auth.py", "LEEWAY = 60\ndef verify(token, now):\n    return token.iat < now + LEEWAY\n")
    branch.script({"recheck": "- [~skew] done: it adds leeway (auth.py:3)."})
    printed = branch.cli("recheck", "--fail-on", "open").stdout
    assert printed == (branch.session / "recheck.md").read_text() and "1 done, 0 open, 1 unsure" in printed
    brief = branch.calls("recheck")[-1]["brief"]
    assert "LEEWAY" in brief and "changes.diff" not in brief and "can be None" not in brief
    assert (branch.session / "consensus.md").read_text() == report


def test_recheck_covers_the_decisions_and_a_failed_call_keeps_the_last_answer(panel):
    session = synapse.find_session(synapse.run("Why 401?").session)
    synapse.decide(session, {1: 2})
    panel.script({"recheck": "[~Decided: After the release] done: untouched (auth.py:1)"})
    first = asyncio.run(synapse.recheck(session))
    assert (first.points[0].weight, first.points[0].state) == ("must", "done")
    panel.script({"recheck": {"exit": 1}})
    assert "no model could recheck" in panel.cli("recheck", code=1).stderr
    assert synapse.last_recheck(session) == first


def test_recheck_with_a_file_seat_and_without_a_project(panel):
    panel.cli("run", "Why 401?", "--general")
    assert "--dir" in panel.cli("recheck", code=2).stderr
    assert "rechecks/1/recheck.md" in panel.cli("recheck", "--dir", ".", "-m", "file", "--no-wait", code=3).stderr
    (panel.session / "rechecks/1/recheck.md").write_text("- [P1] open: no.\n- [P2] done: yes (auth.py:2).")
    assert "1 done, 1 open" in panel.cli("recheck", "--dir", ".").stdout and not panel.calls("recheck")


def test_a_second_review_knows_the_first(branch):
    first = review(branch, "--no-verify")
    unlogged = next(one["id"] for one in first["findings"] if "logged" in one["text"])
    branch.cli("decide", "--dismiss", f"{unlogged}=we log upstream")
    reworded = {
        "agreements": [{"point": "Tolerate clock drift", "weight": "must", "claims": "~skew", "earlier": 2}],
        "findings": [
            {"point": "Log the refusals", "weight": "must", "claims": "~logged", "earlier": 1},
            {"point": "Equal times fail", "weight": "should", "claims": "~equal"},
        ],
    }
    second = {
        "opinion/correctness": opinion("revise", "Still no skew (auth.py:2).", "An equal time fails (auth.py:2)."),
        "synthesis": {"group": LEAD | reworded},
        "verification": "[~equal] holds: yes (auth.py:2)",
        "recheck": "- [~can be None] done: it is guarded (auth.py:1).",
    }
    branch.script(REVIEW | second)
    for _ in range(2):  # a third review still leaves the dismissed point alone
        result = review(branch)
        assert "Log the refusals" not in page(branch)
        assert re.search(r"Tolerate clock drift.*still open", page(branch))
        if result["earlier_session"] == first["session"].rpartition("/")[2]:
            assert re.search(r"Equal times fail.*new", page(branch))
            assert re.search(r"Fixed.*The token can be None", page(branch))
        branch.cli("check")
        assert not (branch.session / "recheck.md").exists()  # that name is for `synapse recheck`
    assert result["earlier_session"] != first["session"].rpartition("/")[2]
    git(branch.project, "checkout", "-b", "other")
    assert review(branch)["earlier_session"] is None


def test_a_point_of_the_last_review_stands_until_it_is_fixed_or_dismissed(branch):
    review(branch, "--no-verify")
    quiet = {f"opinion/{seat}": "accept: fine." for seat in ("correctness", "security", "operations")}
    quiet["synthesis"] = '{"agreements": [], "conflicts": []}'
    branch.script(quiet | {"recheck": "[~skew] open: as it was (auth.py:2).\n[~None] done: guarded (auth.py:1)."})
    review(branch, "--fail-on", "must", code=4)
    assert "**Must:** Allow for skew (last-review, `auth.py:2`, still open)" in page(branch)
    branch.cli("check")
    plan = branch.cli("decide").stdout
    assert "Allow for skew (`auth.py:2`)" in plan and "as it was" in plan and "Rejections go unlogged" in plan
    assert "Allow for skew" not in branch.cli("decide", "--dismiss", "LR1=synced").stdout
    branch.cli("check")
    assert "Allow for skew" not in branch.cli("review", "--base", "base", "--fail-on", "must").stdout


def test_a_rerun_keeps_what_was_dismissed(branch):
    result = review(branch)
    branch.cli("decide", "--dismiss", result["agreements"][0]["claims"][0]["id"])
    branch.cli("rerun", "--fail-on", "must")
    assert "That was written before a point was refuted or dismissed." in page(branch)
    assert "can never hold" in branch.cli("resume", "--fail-on", "blok", code=2).stderr


def test_a_disputed_fault_that_is_verified_holds_the_gate_and_a_third_model_checks_it(branch):
    fix = {"point": "Guard the token", "weight": "must", "claims": "~None"}
    sides = [{"option": "It can", "claims": "~None", "then": [fix]}, {"option": "It cannot", "claims": "~skew (auth"}]
    fact = {"question": "Can it be missing?", "kind": "fact", "options": sides}
    branch.script(REVIEW | {"synthesis": {"group": {"agreements": [], "conflicts": [fact]}}})
    branch.script(branch.scripted | {"verification": "[~None] holds: (auth.py:1)"})
    assert "a must stands: Guard" in branch.cli("review", "--base", "base", "--fail-on", "must", code=4).stderr
    assert [call["model"] for call in branch.calls("verification") if "is None" in call["brief"]] == ["c"]


def test_recheck_takes_every_claim_where_no_lead_weighed_them(panel):
    panel.script({"opinion": opinion("block: unsafe.", "It leaks."), "recheck": "[P1] open: it does."})
    panel.cli("validate", "Ship it?", "--dir", ".")
    panel.cli("recheck", "--fail-on", "open", code=4)


def test_a_session_that_a_change_brings_along_is_no_earlier_review(branch, monkeypatch, tmp_path):
    review(branch)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another person"))
    assert review(branch)["earlier_session"] is None
