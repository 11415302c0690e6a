"""The page, its Evidence, and what else is drawn from the view."""

import json
import re

import pytest

import synapse
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Finding, Rechecked, Verification
from synapse.report.gate import failing
from synapse.report.markdown import answer_only, page_of, render
from synapse.report.sarif import sarif
from synapse.report.view import view
from tests.consensus.test_count import LETTERS, counted, ledger_of
from tests.panel import GROUPING, opinion
from tests.report.weighed import claim, start


@pytest.fixture
def result(panel):
    return synapse.load_result(start(panel))


def test_the_page_has_one_line_for_each_point_and_the_evidence_each_claim_once(result):
    report = render(result)
    page = page_of(report)
    assert "## Agreements\n\n- **Must:** Allow for skew (3 of 3)\n- Tidy the logs some day (2 of 3)\n" in page
    assert "- **Must:** Bound the cache (research, `auth.py:1`)\n- **Should:** Add the leeway" in page
    assert "The lead leans to 1: stolen tokens die sooner.\n\nIf 1:\n- **Must:** Warn slow phones (explore)" in page
    assert page.index("Allow for clock skew.") < page.index("## Conflicts")
    assert not re.search(r"\b[ABC]\d\b", page)
    assert [report.count(f"({one.id})") for one in result.claims()] == [1] * 13
    assert synapse.check(synapse.find_session()) == []


def test_with_183_findings_the_page_is_one_screen():
    ledger = Ledger(LETTERS)
    ledger.add_opinions(
        {seat: opinion("P", *(f"{seat} saw {n}. " + "word " * 30 for n in range(61))) for seat in LETTERS}
    )
    page = page_of(render(counted(ledger, ["A1 B1 C1"])))
    assert sum(len(line) // 80 + 1 for line in page.splitlines()) <= 30
    assert "183 findings" in page and "178 more notes" in page
    assert all(f"{seat} saw 0." in page for seat in LETTERS)


def test_a_refuted_point_leaves_the_page_and_a_fact_shows_what_was_found(result):
    claim(result, "cache").verification = Verification("wrong", "b", "it is bounded (auth.py:2).")
    claim(result, "shares").verification = Verification("holds", "b", "it calls verify (auth.py:1).")
    page, evidence = render(result).split("## Evidence")
    assert "cache" not in page and "Under Evidence: 1 refuted point." in page
    assert "Checked in the code, 1 holds: it calls verify" in page
    assert "**Refuted: Bound the cache**" in evidence and "it is wrong: it is bounded" in evidence
    assert "cache" not in sarif(result) + answer_only(result) + " ".join(failing(result, ["must"]))


def test_a_second_review_lists_what_is_fixed_and_leaves_dismissed_points_off(result):
    result.earlier_points = [Rechecked("Close the file", "must", "done", "")]
    result.carried = [Finding("LR1", "last-review", "It races.", point="Lock it", weight="must")]
    claim(result, "cache").dismissed = "It is tiny."
    claim(result, "LEEWAY").since = "new"
    report = render(result)
    page = page_of(report)
    assert (
        "**Fixed**: Close the file" in page and "**Must:** Lock it (last-review" in page and "`auth.py:2`, new)" in page
    )
    assert "cache" not in page and "1 dismissed point" in page and report.endswith(": It is tiny.\n")
    assert "a must stands: Lock it" in failing(result, ["must"])


def test_a_review_leads_with_its_severest_verdict():
    ledger = ledger_of(positions=("accept: fine", "block: no", "revise: a nit"))
    result = counted(ledger, ["A2 B2"], choices=["accept", "revise", "block"])
    page = page_of(render(result))
    assert "**Verdict: block (bob). 1 agreed, 0 conflicts," in page and "Others: revise (cy); accept (ann)." in page
    assert "%" not in page and "a nit" not in page
    assert failing(result, ["conflict"]) == ["the seats are in conflict"]


def test_positions_that_nobody_compared_are_shown_and_hold_the_gate():
    result = counted(ledger_of(positions=("Use a queue.", "Shard it.", "Buy hardware.")), ["A2 B2"])
    page = page_of(render(result))
    assert "%" not in page and page.count("Shard it.") == 1 and "## Positions, not compared" in page
    assert failing(result, ["conflict"]) and failing(result, ["must"]) == ["no lead weighed the points"]


def test_the_gate_names_unseen_files_and_the_musts_that_stand(result):
    assert failing(result, ["MUST"]) == [
        f"a must stands: {point}" for point in ("Warn slow phones", "Allow for skew", "Bound the cache")
    ]
    result.conflicts[0].picked = 2
    claim(result, "cache").dismissed = claim(result, "Allow skew").dismissed = ""
    assert failing(result, ["must"]) == []
    result.unseen = ["deploy.ps1"]
    assert failing(result, ["must"]) == ["no seat saw all of deploy.ps1"] and failing(result, []) == []
    assert "deploy.ps1" in view(result).warnings[-1]


def test_the_answer_alone_is_complete_in_itself(result):
    text = answer_only(result)
    assert "- How much leeway? Open: 60 seconds / 300 seconds" in text and "logs" not in text
    assert "- Must, if “60 seconds”: Warn slow phones" in text and "- Must: Bound the cache (auth.py:1)" in text
    assert answer_only(result, bare=True) == result.answer


def test_sarif_has_a_place_for_each_point_and_fingerprints_that_outlast_a_move(result):
    def results():
        return {one["message"]["text"].split(" (")[0]: one for one in json.loads(sarif(result))["runs"][0]["results"]}

    before = results()
    assert [before[text]["level"] for text in ("Bound the cache", "Add the leeway in verify")] == ["error", "warning"]
    assert all(one["locations"] for one in before.values()) and "If “60 seconds”: Warn slow phones" in before
    moved = claim(result, "cache")
    moved.id, moved.locations = "Z9", [type(moved.locations[0])("auth.py", 7, 9)]
    after = results()["Bound the cache"]
    assert after["locations"][0]["physicalLocation"]["region"] == {"startLine": 7, "endLine": 9}
    assert after["partialFingerprints"] == before["Bound the cache"]["partialFingerprints"]


def test_the_diff_goes_claim_by_claim(panel):
    session = start(panel)
    synapse.decide(session, {1: 2})
    _, kept, disputed, dropped, added, _ = re.split(r"@@ .* @@", synapse.first_to_final(session))
    assert "Allow skew. (must, 3 of 3)" in kept and "Refresh shares it." in disputed
    assert "Take one minute. (not chosen in conflict 1)" in dropped and "Show a warning." in dropped
    assert "+Bound the cache (must, research)" in added and "+300 seconds" in added


def test_the_lead_gets_the_claims_without_the_attachment_or_the_reasoning(panel):
    panel.write("log.txt", "a line of the log")
    panel.script({"opinion/explore": opinion("P", "It is strict. [`app/auth.py:2-4`, `app/b.py:1`]", "Use [`a`, `b`]")})
    synapse.run("Why 401?", synapse.Options(files=["log.txt"]))
    brief = panel.calls("synthesis")[0]["brief"]
    assert "Why 401?" in brief and "It is strict. [auth.py:2-4]" in brief and "Use [`a`, `b`]" in brief
    assert "a line of the log" not in brief and "I read the code." not in brief


def test_each_recipe_speaks_its_readers_language(panel):
    def page(recipe):
        return page_of(render(synapse.run("Should we?", synapse.Options(recipe=recipe))))

    panel.script({"synthesis": {"group": GROUPING | {"scores": {"A": 7, "B": 5}}}, "rebuttal": "- [A2] agree: see B3."})
    assert re.match(r"# Should we\?\n\n\*\*Winner: (for|against) \(7 to 5\)", page("oxford"))
    discussion = page("discuss")
    assert "'s “The iat check is strict.”: agree:" in discussion and not re.search(r"\b[ABC]\d\b", discussion)
    assert "alone" not in render(synapse.run("Should we?", synapse.Options(recipe="quick")))
