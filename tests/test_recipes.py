"""The shapes of debate."""

import re

import pytest

import synapse
from synapse import Options
from synapse.files import SHIPPED
from tests.panel import GROUPING, opinion

STAGES = {
    "ask": "ooos",
    "council": "ooorrrsc",
    "debate": "ooos",
    "discuss": "ooorrr",
    "oxford": "oorrs",
    "premortem": "ooos",
    "quick": "ooo",
    "redteam": "ooorrrs",
    "review": "ooosv",
    "validate": "o",
}
SPLIT = {
    f"opinion/panellist{n}": opinion(f"View {word}.", f"Fact {word}.")
    for n, word in (("", "x"), ("-2", "y"), ("-3", "z"))
}


def stages(panel):
    return "".join(call["stage"][0] for call in panel.calls())


def test_every_shipped_recipe_is_tested():
    assert sorted(path.stem for path in (SHIPPED / "recipes").glob("*.yaml")) == list(STAGES)


@pytest.mark.parametrize("recipe", STAGES)
def test_each_recipe_runs_and_its_report_passes_the_check(panel, recipe):
    panel.script({"synthesis": {"group": GROUPING | {"scores": {"A": 7, "B": 5}}}})
    panel.cli(recipe, "Should we?", "--model", "any:zebra")
    assert stages(panel) == STAGES[recipe]
    assert bool(panel.calls()[0]["files"]) == (recipe in ("ask", "debate", "review"))
    assert not any("zebra" in call["brief"] for call in panel.calls())
    assert synapse.check(synapse.find_session()) == []


@pytest.mark.parametrize(
    ("recipe", "models", "seats"),
    [("ask", 2, 2), ("ask", 5, 5), ("debate", 4, 4), ("oxford", 4, 2), ("validate", 3, 1)],
)
def test_panel_sizes(panel, recipe, models, seats):
    options = Options(recipe=recipe, models=[f"any:{n}" for n in range(models)])
    assert len(synapse.draft("Why?", options).settings.seats) == seats


def test_letters_are_shuffled_by_the_problem(panel):
    orders = [
        "".join(seat.letter for seat in synapse.draft(f"Why {n // 2}?", Options()).settings.seats) for n in range(20)
    ]
    assert orders[::2] == orders[1::2] and len(set(orders)) > 2


def test_with_nothing_disputed_three_rounds_cost_one(panel):
    panel.script(SPLIT | {"rebuttal": "- [~Fact x] agree: yes\n\n## Claims\n- None"})
    synapse.run("Why?", Options(recipe="council", rounds=3, critic=False))
    assert stages(panel) == "ooorrrs"


def test_later_rounds_carry_only_what_is_open_and_the_challenger_rotates(panel):
    panel.script(SPLIT | {"rebuttal/panellist-2": "- [~Fact x] dispute: not so"})
    result = synapse.run("Why?", Options(recipe="council", rounds=2))
    rebuttals = panel.calls("rebuttal")
    assert all(re.findall(r"(?m)^\[\w+\] (.*)", call["brief"]) == ["Fact x."] for call in rebuttals[3:])
    challengers = [call["seat"] for call in rebuttals if "this round's challenger" in call["brief"]]
    assert len(set(challengers)) == len(challengers) == 2
    assert [option.seats for option in result.conflicts[0].options] == [["panellist"], ["panellist-2"]]
    assert not any("panellist" in call["brief"] for call in panel.calls())
    assert (panel.calls("synthesis")[0]["model"], panel.calls("critique")[0]["model"]) == ("a", "b")


def test_a_failed_rebuttal_is_a_noted_abstention(panel):
    panel.script({"rebuttal/panellist-3": ""})
    assert "panellist-3 (c): Abstained in round 1" in synapse.run("Why?", Options(recipe="council")).warnings[0]


def test_in_turns_each_seat_hears_those_before_it(panel):
    panel.script({"rebuttal/practitioner": "First remark.", "rebuttal/historian": "Second remark."})
    report = panel.cli("discuss", "Why?").stdout
    heard = [("First remark." in call["brief"], "Second remark." in call["brief"]) for call in panel.calls("rebuttal")]
    assert heard == [(False, False), (True, False), (True, True)]
    assert "## The conversation" in report and "Second remark." in report


def test_validate_leads_with_its_verdict(panel):
    panel.script({"opinion": opinion("**Block**: it loses data.", "No backup.")})
    assert panel.cli("validate", "Drop it", "--fail-on", "block", code=4).stdout.split("\n")[2] == "**Verdict: block**"


@pytest.mark.parametrize(
    ("security", "code"), [("accept: fine", 0), ("revise: a nit", 0), ("block: no", 4), ("Looks good", 4), ("", 4)]
)
def test_fail_on_a_choice(panel, security, code):
    panel.script({"opinion": "accept: fine", "opinion/security": security})
    panel.cli("review", "A plan", "--fail-on", "block", code=code)


def test_fail_on_conflict(panel):
    assert "in conflict" in panel.cli("run", "Why?", "--fail-on", "conflict", code=4).stderr


def test_domain_persona_and_lenses(panel):
    panel.write("lens.md", "From a file {{ x }}")
    lenses = ["--lens", "explore=sre", "--lens", "general=lens.md", "--lens", "research=As a cat"]
    panel.cli("run", "Why?", "--general", "--domain", "banking", "--persona", "A new CTO", *lenses)
    briefs = {call["seat"]: call["brief"] for call in panel.calls()}
    assert all("audit trails" in brief and "A new CTO" in brief for brief in briefs.values())
    assert "on call" in briefs["explore"] and "From a file {{ x }}" in briefs["general"]
    assert [seat for seat, brief in briefs.items() if "As a cat" in brief] == ["research"]


@pytest.mark.parametrize(("pick", "recipe"), [("`premortem`.", "premortem"), ("ask", "ask"), ("no idea", "debate")])
def test_a_bare_question_picks_its_recipe_and_reads_nothing(panel, pick, recipe):
    panel.script({"classify": pick})
    run = panel.cli("What could go wrong?")
    assert synapse.load_result(synapse.find_session()).recipe == recipe and "5 calls" in run.stdout
    assert not any(call["files"] for call in panel.calls())


def test_a_lone_word_is_a_mistyped_command(panel):
    assert 'Did you mean "resume"?' in panel.cli("resum", code=2).stderr
    assert "synapse run problem.md" in panel.cli("problem.md", code=2).stderr
    assert not panel.calls()
