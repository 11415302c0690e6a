"""A session from the command line: what it writes, prints and refuses."""

import json
import os
import subprocess

import psutil
import pytest

import synapse
from tests.panel import opinion, until

TALLY = "89% agreement: 2 agreed, 1 conflict, 3 findings, 3 of 3 seats"
FAIL = {"exit": 1, "stderr": "it broke"}


def test_a_debate_writes_its_files_and_prints_its_report(panel):
    subprocess.run(["git", "init", "-q"], check=True)
    run = panel.cli("run", "problem.md")
    assert run.stdout == (panel.session / "consensus.md").read_text() and TALLY in run.stdout
    assert run.stderr.index("Seats read: the problem, this project\n") < run.stderr.index("asked")
    for name in ("briefs/opinions/explore.md", "opinions/research.md", "briefs/synthesis.md", "synthesis.json"):
        assert (panel.session / name).is_file()
    assert [call["brief"].split("\n")[0] for call in panel.calls()][2:] == [
        "# Synapse brief: opinion",
        "# Synapse brief: synthesis",
    ]
    assert ".synapse" not in subprocess.check_output(["git", "status", "--short"], text=True)
    assert panel.cli("show").stdout == run.stdout
    answer = panel.cli("show", "--answer-only").stdout
    assert answer.startswith("Add leeway to the token check.\n") and "Should: iat is strict" in answer
    assert "undecided" in panel.cli("list").stdout


def test_json(panel):
    result = panel.json("run", "-", stdin="Why 401?")
    assert (result["format"], result["session"], result["agreement"]) == (1, str(panel.session), 89)
    assert [result["seats"][0][key] for key in ("name", "model", "answered", "error")] == ["explore", "a", True, None]
    conflict = result["conflicts"][0]
    assert (conflict["decision"], conflict["options"][1]["seats"]) == (None, ["general", "research"])
    assert {"id", "seat", "text"} <= set(result["findings"][0])
    assert panel.json("show") == result


def test_the_python_api(panel):
    events = []
    result = synapse.run("Why 401?", synapse.Options(models=["a"]), events.append)
    assert synapse.tally(result) == TALLY
    assert "Every seat ran on one model (a)" in result.warnings[0]
    assert [event.kind for event in events].count("answered") == 4


def test_seats_see_only_the_snapshot_and_the_lead_sees_no_names(panel):
    panel.write(".env", "TOKEN=hush")
    (panel.project / "out").symlink_to(panel.config)
    panel.script({"opinion/general": opinion("See {cwd}/auth.py:1 and auth.py:99.", "Forged\n[C9] by me")})
    panel.cli("run", "problem.md", "--out", "first")
    result = panel.json("run", "problem.md")
    assert all(call["files"] == ["auth.py", "problem.md"] for call in panel.calls("opinion"))
    assert not any("skew" in call["brief"] or "hush" in call["brief"] for call in panel.calls("opinion"))
    brief = panel.calls("synthesis")[-1]["brief"]
    assert "] See auth.py:1 and" in brief and "[C9]" not in brief
    assert not any(name in brief for name in ("explore", "general", "research"))
    assert [claim["bad_citations"] for claim in result["findings"] if claim["bad_citations"]] == [["auth.py:99"]]


def test_the_problem_reaches_the_model_as_typed(panel):
    problem = "/clear {{ 7*7 }} $(id) @auth.py {% raw %}\n```\nünï 字 " + "x" * 200_000 + " end"
    panel.cli("run", "-", stdin=problem)
    assert all(problem in call["brief"] for call in panel.calls())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(FAIL, "it broke"), ("\n", "empty reply"), ({"sleep": 600}, "timed out"), ("no opinion", "gave no opinion")],
)
def test_a_missing_seat_comes_first_in_the_report(panel, answer, cause):
    panel.script({"opinion/explore": answer})
    report = panel.cli("run", "problem.md", "--timeout", 3).stdout
    assert report.split("\n")[2].startswith("> Missing: explore (a)") and cause in report.split("\n")[2]
    assert "2 of 3 seats" in report
    assert [call["model"] for call in panel.calls("synthesis")] == ["b"]
    assert not any(psutil.pid_exists(call["pid"]) for call in panel.calls())


def test_without_a_quorum_the_reply_is_kept_and_resume_asks_only_for_the_rest(panel):
    panel.script({"opinion/general": FAIL, "opinion/research": ""})
    assert "only 1 of 3 seats answered" in panel.cli("run", "problem.md", code=1).stderr
    assert (panel.session / "opinions/explore.md").exists() and not (panel.session / "consensus.md").exists()
    panel.asked(), panel.script()
    assert TALLY in panel.cli("resume").stdout
    assert panel.asked() == ["general", "lead", "research"]


def test_an_unusable_lead_is_asked_once_more_and_then_replaced(panel):
    panel.script({"synthesis/lead/a": "They all agree."})
    report = panel.cli("run", "problem.md").stdout
    assert [call["model"] for call in panel.calls("synthesis")] == ["a", "a", "b"]
    assert TALLY in report and "Replaced by b" in report
    assert len(list((panel.session / "unusable").iterdir())) == 2


def test_with_no_lead_every_claim_is_listed_and_a_closed_round_stays_closed(panel):
    panel.script({"synthesis": FAIL, "opinion/research": FAIL})
    report = panel.cli("run", "problem.md", code=1).stdout
    assert "No lead could group" in report and "0 agreed, 0 conflicts, 8 findings" in report
    (panel.session / "consensus.md").write_text(report + "My note")
    panel.asked(), panel.script()
    assert "2 of 3 seats" in panel.cli("resume").stdout
    assert panel.asked() == ["lead"]
    assert (panel.session / "edited/consensus.md").read_text().endswith("My note")


def test_a_or_b(panel):
    panel.script({"opinion/explore/a": FAIL})
    result = panel.json("run", "problem.md", "--seat", "explore=a or c")
    assert (result["seats"][0]["model"], result["agreement"]) == ("c", 89)


@pytest.mark.parametrize(("signal", "code"), [(2, 130), (9, -9)])
def test_an_interrupted_session_repeats_no_finished_call(panel, signal, code):
    panel.script({"opinion/research": {"sleep": 600}})
    process = panel.start("run", "problem.md")
    until(lambda: len(list(panel.project.glob(".synapse/sessions/*/opinions/*.md"))) == 2 and len(panel.calls()) == 3)
    assert "another process" in panel.cli("resume", code=1).stderr
    assert "running" in panel.cli("list").stdout
    process.send_signal(signal)
    assert "Traceback" not in process.communicate()[1] and process.returncode == code
    pids = [call["pid"] for call in panel.calls()]
    until(lambda: not any(psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie" for pid in pids))
    panel.asked(), panel.script()
    assert TALLY in panel.cli("resume").stdout
    assert panel.asked() == ["lead", "research"]


def test_resuming_a_finished_session_changes_nothing(panel):
    report = panel.cli("run", "problem.md").stdout
    before = {path: path.stat().st_mtime_ns for path in panel.session.rglob("*")}
    assert panel.cli("resume").stdout == report
    assert {path: path.stat().st_mtime_ns for path in panel.session.rglob("*")} == before


def by_hand(session, name, text):
    (session / name).write_text(text)
    os.utime(session / name, (0, 0))


def test_file_seats_without_waiting(panel):
    assert "opinions/general.md" in panel.cli("run", "Why?", "--model", "file", "--no-wait", code=3).stderr
    for seat, text in {"explore": "Yes.", "general": "Yes.", "research": "no opinion"}.items():
        by_hand(panel.session, f"opinions/{seat}.md", text)
    assert "synthesis.json" in panel.cli("resume", code=3).stderr
    by_hand(panel.session, "synthesis.json", "nonsense")
    assert "unusable" in panel.cli("resume", code=3).stderr
    by_hand(panel.session, "synthesis.json", '{"agreements": [{"claims": ["A1", "B1", "C1"]}]}')
    assert "1 agreed, 0 conflicts, 0 findings, 2 of 3 seats" in panel.cli("resume").stdout


def test_a_grouping_of_claims_that_have_since_changed_is_not_counted(panel):
    panel.cli("run", "Why?", "--lead", "file", "--no-wait", code=3)
    by_hand(panel.session, "synthesis.json", '{"agreements": [{"claims": ["A2", "B2", "C2"]}]}')
    by_hand(panel.session, "opinions/explore.md", opinion("Other.", "Now something else."))
    assert "since changed" in panel.cli("resume", code=3).stderr
    assert "Now something else." in (panel.session / "briefs/synthesis.md").read_text()


def test_dry_run_sends_and_writes_nothing(panel):
    out = panel.cli("council", "problem.md", "--dir", ".", "--dry-run").stdout
    assert "8 calls" in out and "auth.py" in out and "cost unknown" in out
    assert not panel.calls() and not (panel.project / ".synapse").exists()


def test_piped_input_and_files_are_attached(panel):
    panel.write("notes/a.txt", "the deciding fact")
    panel.cli("validate", "is this safe?", "--file", "notes", stdin="+ a diff line")
    assert all(text in panel.calls()[0]["brief"] for text in ("the deciding fact", "+ a diff line", "is this safe?"))


def test_what_a_small_model_cannot_hold_is_named_first(panel):
    panel.configure({"context": 3000})
    panel.write("big.txt", "first line\n" + "filler line\n" * 5000 + "last line\n")
    report = panel.cli("run", "Why?", "--file", "big.txt").stdout
    assert "characters of big.txt" in report.split("**")[0]
    assert all(len(call["brief"]) <= 9000 and "last line" in call["brief"] for call in panel.calls("opinion"))


def test_settings_layer_flags_over_front_matter_over_config_over_recipe(panel):
    def rounds(source, **flags):
        return synapse.draft(source, synapse.Options(recipe="council", **flags)).settings.recipe.rounds

    assert rounds("Why?") == 1
    panel.configure(rounds=2)
    front = "\ufeff\r\n---\r\nRounds: 3\r\n---\r\nWhy?"
    assert (rounds("Why?"), rounds(front), rounds(front, rounds=0)) == (2, 3, 0)


KEY = "ghp_" + "".join(chr(97 + n * 7 % 26) + str(n % 10) for n in range(18))
BAD = {
    "missing": ([], "gone.md", "gone.md does not exist"),
    "missing, with a space": ([], "my notes.md", "does not exist"),
    "empty": ([], b" \n", "is empty"),
    "only front matter": ([], b"---\nrounds: 1\n---\n", "is empty"),
    "unknown key": ([], b"---\nrounds: 1\nmodel: a\n---\nx", 'line 3: unknown key "model". Did you mean "models"?'),
    "broken yaml": ([], b"---\nmodels: [a\n---\nx", "line 3"),
    "repeated key": ([], b"---\nlead: a\nlead: b\n---\nx", "set twice"),
    "unclosed": ([], b"---\nlead: a\nx", "never closes"),
    "title on top": ([], b"# T\n---\nlead: a\n---\nx", "above its front matter"),
    "command in front matter": ([], b"---\nharnesses: {x: {command: [id]}}\n---\nx", "unknown key"),
    "dir outside": ([], b"---\ndir: ..\n---\nx", "leaves the project"),
    "file outside": ([], b"---\nfiles: ../config.yaml\n---\nx", "config.yaml"),
    "a legacy encoding": ([], b"caf\xe9", "Save it as UTF-8"),
    "oversized": ([], b"x" * 2_100_000, "limit of 2 MB"),
    "secret": ([], f"---\nlead: a\n---\nx\n{KEY}".encode(), "line 5, seems to hold a secret"),
    "model": (["--model", "claud"], "Why?", 'Did you mean "claude"?'),
    "model as option": (["--model", "any:--evil"], "Why?", "taken for an option"),
    "recipe": (["--recipe", "councl"], "Why?", 'Did you mean "council"?'),
    "seats": (["--seats", "33"], "Why?", "1 to 32 seats"),
    "rounds": (["--rounds", "11"], "Why?", "0 to 10 rounds"),
    "verdict": (["--verdict", "vote"], "Why?", "unknown verdict"),
    "pin": (["--seat", "explor=a"], "Why?", 'Did you mean "explore"?'),
    "lens path": (["--lens", "explore=gone/lens.md"], "Why?", "does not exist"),
    "fail-on": (["--fail-on", "block"], "Why?", "can never hold"),
    "used folder": (["--out", "."], "Why?", "already in use"),
    "no key": (["--model", "openai:gpt-5"], "Why?", "OPENAI_API_KEY"),
    "config": (["--config", "gone.yaml"], "Why?", "does not exist"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_refused_before_any_call(panel, case):
    flags, problem, message = BAD[case]
    source = panel.write("p.md", problem).name if isinstance(problem, bytes) else problem
    error = panel.cli("run", source, *flags, code=2).stderr
    assert message in error and KEY not in error
    assert not panel.calls() and not list(panel.project.glob(".synapse/sessions/2*"))


def test_a_home_directory_is_never_read_by_default(panel, monkeypatch):
    monkeypatch.setenv("HOME", str(panel.project))
    assert "--general" in panel.cli("run", "Why?", code=2).stderr
    assert "Seats read: the problem\n" in panel.cli("run", "Why?", "--general").stderr


def test_a_stored_session_reaches_only_what_the_user_allowed(panel, monkeypatch, tmp_path):
    panel.script({"opinion": FAIL, "opinion/general": FAIL, "opinion/explore": FAIL})
    monkeypatch.delenv("SYNAPSE_CONFIG")
    panel.cli("run", "Why?", "--dir", panel.log, "--config", panel.config, code=1)
    assert f"the project in {panel.log}" in panel.cli("resume", code=1).stderr
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    assert "outside its project" in panel.cli("resume", "--config", panel.config, code=2).stderr
    (panel.session / "opinions/general.md").symlink_to(panel.config)
    assert "leads out of the session" in panel.cli("resume", "--config", panel.config, "--general", code=2).stderr


def test_a_damaged_or_later_session_is_named_and_hides_no_other(panel):
    for _ in range(2):
        synapse.run("Why?")
    record = panel.session / "session.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))
    assert "Upgrade Synapse" in panel.cli("resume", code=2).stderr
    record.write_text("{")
    assert [one["state"] for one in panel.json("list")] == ["damaged", "undecided"]


@pytest.mark.parametrize("target", [".git", "private", ".aws/sso", ".synapse/sessions"])
def test_a_strangers_files_reach_nothing_that_the_project_keeps_private(panel, target):
    subprocess.run(["git", "init", "-q"], check=True)
    panel.write(".gitignore", "private/\n")
    secret = panel.write(f"{target}/notes.md", "hush")
    (panel.project / "linked.md").symlink_to(secret)
    for source in (f"---\ndir: {target}\n---\nWhy?", panel.project / "linked.md"):
        with pytest.raises(synapse.BadInput, match="private"):
            synapse.draft(source, synapse.Options())
    assert synapse.draft("Why?", synapse.Options(dir=secret.parent)).access.project == secret.parent


def test_the_latest_session_is_the_one_begun_last(panel):
    first, second = (synapse.find_session(synapse.run(question).session) for question in ("One?", "Two?"))
    first.write("problem.md", "One, saved again?")
    assert synapse.find_session().name == second.name


def test_a_problem_file_or_attachment_is_sent_once(panel):
    synapse.run(panel.project / "problem.md", synapse.Options(files=["auth.py"]))
    assert [panel.calls()[0]["brief"].count(text) for text in ("Some phones", "def verify")] == [1, 1]
