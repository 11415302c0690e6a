"""Finding sessions, what goes into them, and where they can be kept."""

import re
from pathlib import PureWindowsPath

import pytest

import synapse
from synapse.options import CONFIG, PROBLEM, SESSION, Source, declared, names
from synapse.session.creation import _way_to
from tests.project.trees import commit, git


def test_sessions_are_searched_and_found_from_a_subfolder_by_part_of_their_name(panel):
    commit(panel.project)
    panel.cli("run", "Why does the Straße cache grow?")
    panel.cli("continue", "Is the queue safe?")
    below = panel.write("app/deep/x.py", "").parent

    def found(*words):
        return [one["title"] for one in panel.json("list", *words, cwd=below)]

    assert found("STRASSE", "leeway") == ["Why does the Straße cache grow?"]
    assert len(found("leeway")) == 2 and found("leeway", "absent") == []
    assert panel.json("show", "queue", cwd=below)["title"] == "Is the queue safe?"
    assert "part of 2 sessions" in panel.cli("show", "the", cwd=below, code=2).stderr
    newer, older = synapse.list_sessions()
    assert newer.follows == older.name
    panel.cli("decide", "cache", "--pick", "1=1", cwd=below)
    panel.cli("continue", "And then?", cwd=below)
    assert len(synapse.list_sessions()) == 3


def test_each_reader_in_a_round_gets_the_claims_in_another_order(panel):
    panel.cli("run", "problem.md", "--rounds", "1")
    orders = [tuple(re.findall(r"(?m)^\[(\w+)\] ", call["brief"])) for call in panel.calls("rebuttal")]
    assert len(set(orders)) == 3 and len({frozenset(order) for order in orders}) == 1


@pytest.mark.parametrize("recipe", ["council", "redteam", "premortem", "validate"])
def test_every_recipe_reads_the_projects_notes_and_says_so(panel, recipe):
    panel.write(".synapse/criteria.md", "Keep it small.")
    panel.write(".synapse/Decisions.md", "- We use Postgres.")
    for arguments in ((recipe, "Split it?"), ("rerun", "--fresh")):
        panel.asked()
        assert "criteria.md, decisions.md" in panel.cli(*arguments).stderr
        assert all("Keep it small." in call["brief"] and "Postgres" in call["brief"] for call in panel.calls("opinion"))
    panel.asked()
    panel.cli(recipe, "Split it?", "--general")
    panel.cli("rerun", "--fresh")
    assert not any("Postgres" in call["brief"] for call in panel.calls())


def test_a_model_beyond_the_seats_leads_or_is_named_as_unused(panel):
    assert synapse.draft("Why?", synapse.Options(recipe="oxford")).settings.lead == ["c"]
    assert "Not used, since there are more models than seats: b, c." in panel.cli("validate", "Why?").stderr


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 9 ** (9 ** 99) }}",
        "{{ 'a' * 99999999999 }}",
    ],
)
def test_a_template_cannot_run_without_end(panel, template, monkeypatch):
    monkeypatch.setattr("synapse.briefs.templates.LONGEST_RENDER", 0.2)
    panel.write(".synapse/prompts/explore.md", template)
    with pytest.raises(synapse.BadInput, match=r"prompts/explore\.md, line 1"):
        synapse.draft("Why?", synapse.Options())


def test_a_review_needs_no_home_that_can_be_written(panel, monkeypatch):
    commit(panel.project)
    git(panel.project, "tag", "base")
    panel.write("auth.py", "verify = None\n")
    home = panel.log / "script" / "home"  # below a file, so that not even root can write there
    for name in ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(home))
    panel.cli("review", "--base", "base", "--out", "review")
    panel.cli("decide", "review")


def test_a_plain_folder_is_read_without_git(panel, monkeypatch):
    monkeypatch.setenv("PATH", str(panel.log))
    panel.cli("run", "problem.md")
    assert panel.calls("opinion")[0]["files"] == ["auth.py", "problem.md"]


def test_a_project_on_another_drive_is_stored_by_its_full_path():
    assert _way_to(PureWindowsPath("D:/code"), PureWindowsPath("C:/sessions/one")) == "D:/code"


def test_only_the_user_grants_a_permission():
    for source in Source:
        assert not {"web", "allow_secrets", "config", "out", "cwd", "confined"} & set(names(source))
    assert not {"dir", "files"} & {*names(SESSION), *names(CONFIG)} and "budget" not in names(PROBLEM)


def test_a_declared_option_is_a_flag(panel):
    help = panel.cli("run", "--help").stdout
    assert all(option.about.flag.split()[0].split("/")[0] in help for option in declared() if option.about.flag)
