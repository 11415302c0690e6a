"""What version 0.1.0 stored or documented keeps working. Its files are in released/, made by released/record.py."""

import asyncio
import inspect
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import synapse
from synapse.files import SHIPPED
from tests.panel import GROUPING, SCRIPT, SEAT
from tests.released.record import COUNCIL, HERE, REVIEW
from tests.seat import grouping

SEATS = ["explore", "general", "research"]
STATES = {
    "open-conflict": "undecided",
    "decided": "done",
    "council": "undecided",
    "review": "undecided",
    "by-agent": "undecided",
    "lead-failed": "unfinished",
    "seat-missing": "unfinished",
    "no-quorum": "unfinished",
    "council-stopped": "unfinished",
    "waiting": "waiting",
}
FINISHED = [name for name, state in STATES.items() if state in ("undecided", "done")]
STILL_TO_ASK = {
    "lead-failed": ["lead"],
    "seat-missing": ["lead"],  # A round that closed with a quorum stays closed.
    "no-quorum": ["general", "lead", "research"],
    "council-stopped": ["critic", "lead"],
}
SCRIPTS = {"council": COUNCIL, "council-stopped": COUNCIL, "review": REVIEW}
TALLY = "89% agreement: 2 agreed, 1 conflict, 3 findings, 3 of 3 seats"


def stored(panel, name):
    """Put a released session into the project, and give the seats the script that they had then."""
    panel.script(SCRIPTS.get(name))
    return shutil.copytree(HERE / "sessions" / name, panel.project / ".synapse/sessions" / name)


def initialise(panel):
    """Make the project look as the released `synapse init` left it, after one decision."""
    shutil.copytree(HERE / "initialised", panel.project, dirs_exist_ok=True)
    (panel.project / "AGENTS.txt").rename(panel.project / "AGENTS.md")


def contents(folder, *patterns):
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.name != ".lock"}


def read(path):
    return path.read_text(encoding="utf-8")


def like(old, new):
    """`new` without the keys that `old` lacks, since later versions may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: like(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [like(*pair) for pair in zip(old, new, strict=True)]
    return new


def picks(result):
    return [word for number, _ in enumerate(result["conflicts"], 1) for word in ("--pick", f"{number}=1")]


def test_every_session_is_listed_in_its_state(panel):
    assert sorted(STATES) == sorted(folder.name for folder in (HERE / "sessions").iterdir())
    for name in STATES:
        stored(panel, name)
    listed = {one["name"]: one for one in panel.json("list")}
    assert {name: one["state"] for name, one in listed.items()} == STATES
    assert (listed["open-conflict"]["title"], listed["open-conflict"]["tally"]) == ("Phones get 401", TALLY)


@pytest.mark.parametrize("name", [*FINISHED, "lead-failed", "seat-missing"])
def test_a_report_shows_as_it_was_written(panel, name):
    folder = stored(panel, name)
    before, released = contents(folder, "**/*"), json.loads(read(HERE / f"results/{name}.json"))
    assert panel.cli("show", name).stdout.strip() == read(folder / "consensus.md").strip()
    assert like(released, panel.json("show", name)) == released
    assert contents(folder, "**/*") == before


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_session_passes_the_check_and_a_forged_quote_does_not(panel, name):
    report = stored(panel, name) / "consensus.md"
    panel.cli("check", name)
    report.write_text(re.sub(r"\(A2\): .*", "(A2): Words that no seat wrote.", read(report)), encoding="utf-8")
    assert "A2" in panel.cli("check", name, code=1).stdout


@pytest.mark.parametrize("name", [name for name in FINISHED if name != "by-agent"])
def test_resuming_a_finished_session_asks_nothing_and_keeps_its_report(panel, name):
    folder = stored(panel, name)
    before = contents(folder, "**/*.md")
    panel.cli("resume", name)
    assert panel.asked() == []
    assert contents(folder, "**/*.md") == before


@pytest.mark.parametrize("name", STILL_TO_ASK)
def test_an_unfinished_session_resumes_without_paying_for_a_reply_again(panel, name):
    folder = stored(panel, name)
    replies = contents(folder, "opinions/*", "rebuttals/*/*")
    result = panel.json("resume", name)
    assert panel.asked() == STILL_TO_ASK[name]
    assert replies.items() <= contents(folder, "opinions/*", "rebuttals/*/*").items()
    answering = 2 if name == "seat-missing" else 3
    assert [len(one["seats"]) for one in result["agreements"]] == [answering, answering]
    assert not (folder / "edited").exists(), "the released report was taken for one that a person had edited"
    panel.cli("check", name)
    panel.cli("decide", name, *picks(result))
    assert "Now" in read(folder / "plan.md")


def test_a_session_that_waits_for_files_takes_them(panel):
    folder = stored(panel, "waiting")
    waiting = panel.cli("resume", "waiting", code=3)
    assert re.findall(r"briefs/opinions/(\w+)", waiting.stdout + waiting.stderr)[-2:] == ["general", "research"]
    for seat in ("general", "research"):
        (folder / f"opinions/{seat}.md").write_text(SCRIPT[f"opinion/{seat}"])
    panel.cli("resume", "waiting", code=3)
    (folder / "synthesis.json").write_text(grouping(read(folder / "briefs/synthesis.md"), GROUPING))
    assert TALLY in panel.cli("resume", "waiting").stdout
    panel.cli("check", "waiting")


@pytest.mark.parametrize("name", [name for name in STATES if name != "waiting"])
def test_a_rerun_makes_a_new_session_and_leaves_the_old_one(panel, name):
    folder = stored(panel, name)
    before = contents(folder, "**/*")
    result = panel.json("rerun", name)
    assert Path(result["session"]) != folder
    assert [seat["answered"] for seat in result["seats"]] == [True] * 3
    assert result["agreements"] and result["answer"].startswith("Add leeway")
    assert contents(folder, "**/*") == before


def test_a_rerun_of_a_waiting_session_waits_for_files_again(panel):
    stored(panel, "waiting")
    panel.cli("rerun", "waiting", code=3)
    assert len(panel.json("list")) == 2
    assert panel.asked() == []


def test_a_follow_up_keeps_the_flags_and_knows_the_decision(panel):
    stored(panel, "open-conflict")
    panel.cli("decide", "--pick", "1=Only on Fridays")
    panel.cli("continue", "What about the cache?")
    briefs = {call["seat"]: call["brief"] for call in panel.calls("opinion")}
    assert all("a new maintainer" in briefs[seat] and "Only on Fridays" in briefs[seat] for seat in SEATS)
    assert read(SHIPPED / "prompts/lenses/sre.md").strip() in briefs["general"]


@pytest.mark.parametrize("name", ["open-conflict", "council", "review", "by-agent"])
def test_an_open_conflict_can_be_decided(panel, name):
    folder = stored(panel, name)
    released = json.loads(read(HERE / f"results/{name}.json"))
    panel.cli("decide", name, *picks(released))
    chosen = [conflict["options"][0]["option"] for conflict in released["conflicts"]]
    assert [conflict["decision"] for conflict in panel.json("show", name)["conflicts"]] == chosen
    assert released["conflicts"][0]["question"] in read(folder / "plan.md")
    assert panel.json("list")[0]["state"] == "done"
    panel.cli("check", name)


def test_a_tick_made_by_hand_is_a_decision(panel):
    report = stored(panel, "open-conflict") / "consensus.md"
    report.write_text(read(report).replace("- [ ] 2.", "- [x] 2."), encoding="utf-8")
    panel.cli("decide")
    assert "After the release" in read(report.with_name("plan.md"))


def test_a_decided_session_keeps_its_plan_and_can_be_decided_otherwise(panel):
    initialise(panel)
    folder, decisions = stored(panel, "decided"), panel.project / ".synapse/decisions.md"
    assert "After the release" in synapse.read_plan(synapse.find_session("decided"))
    before = read(decisions)
    panel.cli("decide", "decided")
    assert read(decisions) == before
    panel.cli("decide", "decided", "--pick", "1=Only on Fridays")
    assert "Only on Fridays" in read(folder / "plan.md")
    assert not (folder / "edited").exists(), "the released plan was taken for one that a person had edited"
    (entry,) = [line for line in read(decisions).splitlines() if "refresh endpoint" in line]
    assert "Only on Fridays" in entry


def test_a_deleted_report_is_put_back(panel):
    (stored(panel, "open-conflict") / "consensus.md").unlink()
    assert TALLY in panel.cli("resume").stdout
    assert panel.asked() == []
    panel.cli("check")


def test_a_session_with_keys_from_a_newer_version_opens(panel):
    folder = stored(panel, "lead-failed")
    record, result = (json.loads(read(folder / name)) for name in ("session.json", "result.json"))
    settings = record["settings"]
    in_settings = [settings["wishes"], settings["recipe"], settings["recipe"]["report"], *settings["seats"]]
    for part in [record, *record["calls"], settings, *in_settings, result, result["layout"], *result["findings"]]:
        part["from_a_newer_version"] = {"some": ["value"]}
    (folder / "session.json").write_text(json.dumps(record))
    (folder / "result.json").write_text(json.dumps(result))
    assert panel.json("list")[0]["state"] == "unfinished"
    assert panel.json("show")["findings"]
    assert TALLY in panel.cli("resume").stdout
    assert panel.asked() == ["lead"]


def test_the_config_sets_what_it_set(panel):
    command = json.dumps([sys.executable, "-I", "-S", str(SEAT), str(panel.log)])[1:-1]
    panel.config.write_text(read(HERE / "config.yaml").replace("scripted", command))
    panel.script(COUNCIL)
    result = panel.json("run", "problem.md")
    assert (result["recipe"], result["lead"]) == ("council", "b")
    assert [seat["model"] for seat in result["seats"]] == ["a", "b", "llm:c"]
    assert panel.calls("rebuttal") == []
    brief = panel.calls("opinion")[0]["brief"]
    assert "a new maintainer" in brief and read(SHIPPED / "prompts/domains/banking.md").strip() in brief


def test_a_project_that_was_set_up_runs_and_is_brought_up_to_date(panel):
    initialise(panel)
    assert TALLY in panel.cli("run", "problem.md").stdout
    assert "**After the release**" in panel.calls("opinion")[0]["brief"]
    panel.cli("init", "--agent", "opencode", "--no-mcp")
    for name in ("explore.md", "parts/format.md", "parts/grouping.md"):
        assert read(panel.project / ".synapse/prompts" / name) == read(SHIPPED / "prompts" / name)
    assert "**After the release**" in read(panel.project / ".synapse/decisions.md")


@pytest.mark.parametrize(
    ("overridden", "entry"),
    [("**/*.md", {}), ("**/*.md", {"tools": True}), ("**/*.md", {"context": 4000}), ("*.md", {}), ("parts/*.md", {})],
    ids=["all", "all, with tools", "all, for a small model", "the stages alone", "the parts alone"],
)
def test_overridden_prompts_still_run(panel, overridden, entry):
    for name, text in contents(HERE / "prompts", overridden).items():
        panel.write(f".synapse/prompts/{name}", text)
    panel.configure(entry)
    panel.script(COUNCIL)
    result = panel.json("council", "problem.md", "--dir", ".", "--file", "auth.py", "--domain", "banking")
    assert {call["stage"] for call in panel.calls()} == {"opinion", "rebuttal", "synthesis", "critique"}
    assert all("Some phones are rejected" in call["brief"] for call in panel.calls())
    assert all("token.iat <= now" in call["brief"] for call in panel.calls("opinion"))
    assert len(result["agreements"]) == 2
    panel.cli("decide", *picks(result))
    plan = read(panel.session / "plan.md")
    assert all(text in plan for text in ("Fix the refresh endpoint now or later?", "Allow for clock skew"))


def test_an_overridden_prompt_still_picks_the_recipe(panel):
    panel.write(".synapse/prompts/classify.md", read(HERE / "prompts/classify.md"))
    panel.script(COUNCIL | {"classify": "council"})
    assert panel.json("Should we split the monolith?")["recipe"] == "council"
    assert "premortem" in panel.calls("classify")[0]["brief"]


def test_python_runs_decides_and_reads_a_session(panel):
    events = []
    options = synapse.Options(models=["a", "b", "c"], pins={"general": "c"}, lenses={"general": "sre"}, rounds=0)
    result = synapse.run(Path("problem.md"), options, listener=events.append)
    assert isinstance(result, synapse.Result) and synapse.tally(result) == TALLY
    assert synapse.failing(result, ["conflict"]) and not synapse.failing(result, [])

    assert all(isinstance(event, synapse.Event) and isinstance(event.text, str) for event in events)
    assert {"started", "asking", "answered"} <= {event.kind for event in events}
    (event,) = [event for event in events if (event.kind, event.seat) == ("answered", "general")]
    assert (event.stage, event.round, event.model, event.cost) == ("opinion", 0, "c", None)
    assert event.seconds >= 0 and event.reply.strip() == SCRIPT["opinion/general"].strip()

    session = synapse.find_session(result.session)
    assert isinstance(session, synapse.Session)
    assert synapse.decide(session, {}).plan is None
    assert synapse.read_plan(session) is None
    decided = synapse.decide(session, dict.fromkeys(result.open_conflicts, 1))
    assert synapse.read_plan(session).strip() in read(decided.plan)
    assert synapse.load_result(session).conflicts[0].decision == "Now"
    assert synapse.report_of(session) == read(panel.session / "consensus.md")
    assert synapse.check(session) == []
    assert "+Add leeway to the token check." in synapse.first_to_final(session)


def test_python_drafts_estimates_and_advances(panel):
    options = synapse.Options()
    draft = synapse.draft("Why are phones rejected?", options)
    estimate = asyncio.run(synapse.estimate(draft))
    assert (len(estimate.calls), estimate.cost) == (4, None)
    assert all(call.tokens_in > 0 for call in estimate.calls)
    session = draft.start()
    assert panel.asked() == []
    assert synapse.tally(asyncio.run(synapse.advance(session, options, lambda event: None))) == TALLY
    assert panel.asked() == sorted([*SEATS, "lead"])

    again = synapse.draft_again(session, options).start()
    assert synapse.tally(asyncio.run(synapse.advance(again, options, lambda event: None, reuse=session))) == TALLY
    assert panel.asked() == []

    panel.script({"synthesis": {"group": GROUPING | {"answer": "Expire the cache."}}})
    follow_up = synapse.draft_again(session, options, follow_up="What about the cache?").start()
    assert synapse.resume(follow_up).answer == "Expire the cache."
    assert "+Expire the cache." in synapse.against(follow_up, session)


def test_python_looks_up_from_another_folder(panel, tmp_path, monkeypatch):
    stored(panel, "open-conflict")
    panel.write(".synapse/recipes/mine.yaml", "roles: [general]\n")
    monkeypatch.chdir(tmp_path)
    assert synapse.list_sessions() == []
    assert [one.name for one in synapse.list_sessions(cwd=panel.project)] == ["open-conflict"]
    assert synapse.tally(synapse.load_result(synapse.find_session("open-conflict", cwd=panel.project))) == TALLY
    assert {one.name for one in synapse.recipes(cwd=panel.project)} - {one.name for one in synapse.recipes()} == {
        "mine"
    }


def test_python_raises_the_documented_errors_but_not_for_a_failed_lead(panel):
    with pytest.raises(synapse.BadInput) as bad:
        synapse.run("Why?", synapse.Options(models=["nobody"]))
    with pytest.raises(synapse.Waiting) as waiting:
        synapse.run("Why?", synapse.Options(models=["file"], wait=False))
    assert isinstance(bad.value, synapse.SynapseError) and isinstance(waiting.value, synapse.SynapseError)
    assert (bad.value.exit_code, waiting.value.exit_code) == (2, 3)
    panel.script({"synthesis": {"exit": 1}})
    events = []
    result = synapse.run("Why?", listener=events.append)
    assert result.error and len(result.findings) == 12
    assert {event.seat for event in events if event.kind == "failed"} == {"lead"}


def test_each_function_in_todays_python_page_takes_the_parameters_that_it_is_shown_with():
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", read(SHIPPED / "docs/python.md"))
    calls = re.findall(r"`(await )?(\w+)\(([^`]*)\)`", " ".join(first_cells))
    assert len(calls) >= 17
    for awaited, name, shown in calls:
        function = getattr(synapse, name)
        words = [word for word in shown.split(", ") if word not in ("", "…")]
        positional = [word for word in words if "=" not in word]
        keywords = {word.partition("=")[0]: None for word in words if "=" in word}
        inspect.signature(function).bind_partial(*positional, **keywords)
        assert inspect.iscoroutinefunction(function) == bool(awaited), name
