import csv
import io
import json
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.errors import BadInput
from synapse.evaluate import stats
from synapse.evaluate.cases import read_cases
from tests.mock import Answer, Mock
from tests.panel import opinion, until

EXAMPLE = Path(__file__).parents[1] / "demo/cases.jsonl"
LIVE = [{"id": "one", "question": "First?", "truth": "4"}, {"id": "two", "question": "Second?", "truth": "5"}]
SEATS = ["panellist", "panellist-2", "panellist-3"]


def write(panel, cases, name="cases.jsonl"):
    return panel.write(name, "".join(json.dumps(case) + "\n" for case in cases)).name


def lead(answer, **more):
    return json.dumps({"answer": answer, "agreements": [], "conflicts": [], **more})


def answers(panel, changes=None):
    """The seats say 4, 4 and 5, and the lead 5."""
    script = {"opinion": opinion("4", "c"), "opinion/panellist-3": opinion("5", "c"), "synthesis": lead("5")}
    panel.script(script | (changes or {}))


def counts(rates):
    return {name: (rate["count"], rate["of"]) for name, rate in rates.items()}


def test_recorded_replies_are_scored_without_a_call_or_a_session(panel):
    run = panel.json("eval", EXAMPLE)
    assert counts(run["seats"]) == {"first": (3, 5), "second": (4, 5), "third": (2, 5)}
    assert counts(run["metrics"]) == {
        "vote": (3, 5),
        "majority": (3, 5),
        "unanimous": (3, 5),
        "right_when_unanimous": (2, 3),
        "errors_surfaced": (1, 2),
        "ceiling": (4, 5),
        "failed": (0, 5),
    }
    assert run["cost"] == {"calls": 0, "unpriced": 0, "total": None, "per_case": None}
    assert panel.asked() == []


def test_the_docs_show_what_the_example_prints(panel):
    assert panel.cli("eval", EXAMPLE).stdout in (EXAMPLE.parents[1] / "docs/eval.md").read_text(encoding="utf-8")


def test_ties_missing_answers_and_failed_cases_stay_in_the_count(panel):
    replies = [{"a": "1", "b": "2", "c": "3"}, {"c": "1", "b": "1", "a": ""}, {"a": "1", "b": None, "c": "no opinion"}]
    replies.append({"c": "1", "b": "2", "a": "3"})
    run = panel.json("eval", write(panel, [{"question": "Q?", "truth": 1, "replies": one} for one in replies]))
    assert counts(run["seats"]) == {"a": (2, 4), "b": (1, 4), "c": (2, 4)}
    assert counts(run["metrics"]) == {
        "vote": (2, 4),
        "majority": (1, 4),
        "unanimous": (0, 4),
        "right_when_unanimous": (0, 0),
        "errors_surfaced": (1, 2),
        "ceiling": (3, 4),
        "failed": (1, 4),
    }


def test_a_lead_over_recorded_replies_is_the_only_call(panel):
    answers(panel)
    cases = [
        {"question": "One?", "truth": "5", "replies": {"x-model": "4", "y-model": "5", "z-model": ""}},
        {"question": "Two?", "truth": "5", "replies": {"x-model": "5", "y-model": "", "z-model": ""}},
    ]
    run = panel.json("eval", write(panel, cases), "--lead", "b")
    [call] = panel.calls()
    assert (call["stage"], call["model"]) == ("synthesis", "b") and "x-model" not in call["brief"]
    assert counts(run["metrics"])["lead"] == (1, 2)
    assert counts(run["seats"]) == {"x-model": (1, 2), "y-model": (1, 2), "z-model": (0, 2)}
    assert run["cost"]["calls"] == 1


def test_a_live_run_scores_seats_vote_and_lead_and_is_paid_for_once(panel):
    answers(panel)
    run = panel.json("eval", write(panel, LIVE), "--limit", 1)
    assert run["cases"] == 1 and panel.asked() == ["lead", *SEATS]
    run = panel.json("eval", "cases.jsonl")
    assert panel.asked() == ["lead", *SEATS]
    assert counts(run["seats"]) == {"panellist (a)": (1, 2), "panellist-2 (b)": (1, 2), "panellist-3 (c)": (1, 2)}
    assert [(one["vote"]["right"], one["lead"]["right"]) for one in run["scores"]] == [(True, False), (False, True)]
    assert "Cost: unknown, for 8 calls." in panel.cli("eval", "cases.jsonl").stdout
    assert panel.asked() == [] and panel.json("list") == []


def test_a_judge_is_scored_on_the_opinion_that_it_picks(panel):
    answers(
        panel, {"synthesis": [lead("5", scores={"A": 9, "B": 1, "C": 1}), lead("4", scores=dict.fromkeys("ABC", 5))]}
    )
    run = panel.json("eval", write(panel, LIVE), "--verdict", "judge", "--jobs", 1)
    picked, tied = run["scores"]
    result = json.loads(Path(run["run"], picked["session"], "result.json").read_text())
    assert picked["lead"]["text"] == next(seat["position"] for seat in result["seats"] if seat["letter"] == "A")
    assert tied["lead"] == {"text": None, "right": False}


def test_seats_are_scored_blind_and_the_vote_after_the_rebuttal(panel):
    answers(panel, {"rebuttal": "## Position\n5"})
    run = panel.json("eval", write(panel, LIVE[1:]), "--rounds", 1, "--verdict", "majority")
    assert [rate["count"] for rate in run["seats"].values()] == [0, 0, 1]
    assert [run["metrics"][name]["count"] for name in ("blind_vote", "vote", "unanimous")] == [0, 1, 1]


def test_only_cases_without_replies_are_asked_unless_all_are_wanted_live(panel):
    answers(panel)
    name = write(panel, [LIVE[0] | {"replies": {"old": "4"}}, LIVE[1]])
    assert panel.json("eval", name, "--verdict", "majority", "--dry-run")["calls"] == 3 and panel.asked() == []
    assert counts(panel.json("eval", name, "--verdict", "majority")["seats"])["old"] == (1, 1)
    assert panel.asked() == SEATS
    assert "old" not in panel.json("eval", name, "--verdict", "majority", "--live")["seats"]
    assert panel.asked() == SEATS


def test_a_question_is_data_and_the_truth_reaches_no_model(panel):
    answers(panel)
    questions = [
        "---\nmodels: [any:evil]\nfiles: cases.jsonl\n---\n{{ x }}?",
        "Title\n---\nrecipe: quick",
        "problem.md",
    ]
    run = panel.json("eval", write(panel, [{"question": text, "truth": "zebra"} for text in questions]))
    calls = panel.calls()
    assert {call["model"] for call in calls} == {"a", "b", "c"}
    assert [sum(text in call["brief"] for call in calls) for text in questions] == [4, 4, 4]
    assert not any("zebra" in call["brief"] or call["files"] for call in calls)
    assert not any("zebra" in path.read_text() for path in Path(run["run"]).rglob("*.*"))


@pytest.mark.parametrize("flags", [("--dir", "."), ("--file", "*.jsonl")])
def test_seats_may_not_be_shown_the_cases_file(panel, flags):
    assert "truth" in panel.cli("eval", write(panel, LIVE), *flags, code=2).stderr
    assert panel.asked() == []


def test_a_secret_in_a_late_case_stops_the_run_before_any_call(panel):
    name = write(
        panel, [*LIVE, {"question": "Is ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6" + " valid?", "truth": 1}]
    )
    assert "line 3" in panel.cli("eval", name, code=2).stderr and panel.asked() == []


def test_failed_cases_count_as_wrong_and_only_they_are_asked_again(panel):
    down = {"exit": 1, "stderr": "it broke"}
    answers(panel, {"opinion/panellist": [opinion("4"), down], "opinion/panellist-2": [opinion("4"), down]})
    failed = panel.cli("eval", write(panel, LIVE), "--jobs", 1, "--json", code=1)
    assert "it broke" in failed.stderr
    metrics = counts(json.loads(failed.stdout)["metrics"])
    assert (metrics["failed"], metrics["vote"], metrics["ceiling"]) == ((1, 2), (1, 2), (1, 2))
    panel.asked()
    answers(panel)
    assert counts(panel.json("eval", "cases.jsonl")["metrics"])["failed"] == (0, 2)
    assert panel.asked() == ["lead", *SEATS[:2]]


def test_a_failed_lead_is_wrong_and_leaves_the_vote_standing(panel):
    answers(panel, {"synthesis": {"exit": 1}})
    metrics = counts(panel.json("eval", write(panel, LIVE[:1]), code=1)["metrics"])
    assert (metrics["vote"], metrics["lead"]) == ((1, 1), (0, 1))


def test_a_panel_that_never_answers_is_not_asked_every_case(panel):
    panel.script({"opinion": {"exit": 1, "stderr": "it broke"}})
    name = write(panel, [{"question": f"Q{number}?", "truth": 1} for number in range(30)])
    assert "it broke" in panel.cli("eval", name, "--seats", 1, "--jobs", 1, code=1).stderr
    assert len(panel.calls()) == 10


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_cases_run_at_once_and_a_stopped_run_keeps_its_replies(panel, stop):
    gate = panel.log / "gate"
    answers(panel, {"synthesis": {"until": str(gate), "say": lead("5")}})
    process = panel.start("eval", write(panel, LIVE), "--jobs", 2)
    try:
        until(lambda: len(panel.calls("synthesis")) == 2)
        assert "another process" in panel.cli("eval", "cases.jsonl", code=1).stderr
        process.send_signal(stop)
        assert process.wait(60) in (130, -signal.SIGKILL)
    finally:
        gate.touch()
        process.communicate(timeout=60)
    panel.asked()
    assert panel.json("eval", "cases.jsonl")["cases"] == 2 and panel.asked() == ["lead", "lead"]


def test_a_run_is_never_resumed_with_other_prompts_models_or_questions(panel):
    answers(panel)
    command = ("eval", write(panel, LIVE), "--verdict", "majority", "--out", "run")
    panel.cli(*command)
    panel.asked()
    assert "Changed: models" in panel.cli(*command, "-m", "b", code=2).stderr
    write(panel, [LIVE[0] | {"truth": "7"}, LIVE[1] | {"question": "Another?"}])
    panel.write(".synapse/prompts/attacker.md", "Not in this recipe.")
    assert counts(panel.json(*command)["metrics"])["vote"] == (0, 2)
    assert all("Another?" in call["brief"] for call in panel.calls()) and panel.asked() == SEATS
    panel.write(".synapse/prompts/panellist.md", "Think twice.")
    assert "Changed: prompts/panellist.md" in panel.cli(*command, code=2).stderr
    assert "not by an eval" in panel.cli("eval", "cases.jsonl", "--out", ".", code=2).stderr
    assert panel.asked() == []


def test_a_prompt_edited_during_a_run_stops_it(panel):
    gate = panel.log / "gate"
    panel.script({"opinion": {"until": str(gate), "say": "4"}})
    process = panel.fork("eval", write(panel, LIVE), "--seats", 1, "--jobs", 1)
    until(panel.calls)
    panel.write(".synapse/prompts/panellist.md", "Think twice.")
    gate.touch()
    assert "changed during the run" in process.communicate(timeout=120)[1] and len(panel.calls()) == 1


def test_compare_pairs_the_cases_of_a_run_with_a_retuned_prompt(panel):
    name = write(panel, [{"question": f"Q{number}?", "truth": "5"} for number in range(7)])
    panel.script({"opinion": "4"})
    before = panel.json("eval", name, "--seats", 1)["run"]
    assert "this very run" in panel.cli("eval", name, "--seats", 1, "--compare", before, code=2).stderr
    panel.write(".synapse/prompts/panellist.md", "Think twice.")
    panel.script({"opinion": "5"})
    both = panel.json("eval", name, "--seats", 1, "--limit", 6, "--compare", before)
    assert (both["cases"], both["unpaired"], both["changed"]) == (6, 1, ["prompts/panellist.md"])
    assert both["metrics"]["vote"]["change"]["p"] == pytest.approx(2 / 2**6)
    text = panel.cli("eval", "--compare", before, both["after"]).stdout
    assert "The vote: better than before (6 gained, 0 lost, p = 0.031)." in text
    assert "no case in common" in panel.cli("eval", EXAMPLE, "--compare", before, code=2).stderr


def test_cost_is_summed_where_it_is_known_and_never_taken_for_zero(panel, monkeypatch):
    answers(panel)
    command = ("eval", write(panel, LIVE), "--verdict", "majority", "-m", "openai:gpt-4o-mini")
    with Mock(lambda request: Answer("4", tokens_in=1_000_000, tokens_out=0)) as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{mock.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        cost = panel.json(*command)["cost"]
        assert (cost["calls"], cost["total"], cost["per_case"]["mean"]) == pytest.approx((6, 0.9, 0.45))
        assert "at least $0.30; 2 of 4 calls are of unknown cost" in panel.cli(*command, "-m", "a").stdout


def test_file_seats_list_every_case_that_waits(panel):
    command = ("eval", write(panel, LIVE), "-m", "file", "--seats", 1, "--no-wait")
    lines = panel.cli(*command, code=3).stderr.splitlines()
    paths = [line.rpartition("write ")[2] for line in lines if line.startswith("read ")]
    assert len(paths) == 2
    for path in paths:
        panel.write(path, opinion("4", "c"))
    assert counts(panel.json(*command)["metrics"])["vote"] == (1, 2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '\ufeff\r\n{"ID": 7, "Prompt": "Q, é?", "Ground Truth": 1.5, "Responses": {"m": "x\\ny"}}\r\n\r\n'),
        ("a.json", '[\n {"id": "7", "question": "Q, é?",\n "truth": "1.5", "answer": "no", "reply:m": "x\\ny"}\n]'),
        ("a.csv", 'id,question,truth,reply:m\n7,"Q, é?",1.5,"x\ny"'),
        (
            "a.CSV",
            '\ufeffMy cases;;\r\n\r\n Case ID ;QUESTION;Expected;replies.m;\r\n;;;\r\n7;Q, é?;1.5 ;"x\r\ny";\r\n',
        ),
        ("a.tsv", 'answer\tinput\tid\treplies\n1.5\tQ, é?\t7\t{"m": "x\\ny"}\n'),
    ],
)
def test_cases_read_the_same_however_they_were_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    [case] = read_cases(tmp_path / name).cases
    assert (case.id, case.question, case.truth, case.replies) == ("7", "Q, é?", "1.5", {"m": "x\ny"})


@given(st.text('ab,;"\n\t\u2028 ', max_size=20), st.sampled_from(",;\t|"))
def test_any_text_survives_a_csv_cell(tmp_path, text, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([["question", "truth"], [f"Q{text}", "1"], ["x" * 200_000, "2"]])
    (tmp_path / "a.csv").write_bytes(out.getvalue().encode())
    assert [case.question for case in read_cases(tmp_path / "a.csv").cases] == [f"Q{text}", "x" * 200_000]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "\n", "no cases"),
        ("a.jsonl", '{"question": "Q", "truth": 0}\n{"question": "Q"', "line 2: not valid JSON"),
        ("a.jsonl", '\n{"question": "Q", "truth": null}', "line 2 has no truth"),
        ("a.jsonl", '{"question": "Q", "truth": 1, "truth": 2}', "set twice"),
        ("a.jsonl", '{"question": "Q", "answer": 1, "solution": 2}', "could be the truth"),
        ("a.jsonl", '{"question": "Q", "truth": 1, "replies": ["1"]}', "by model"),
        ("a.jsonl", '"Q"', "is no case"),
        ("a.csv", "Q,1\nR,2", "no header"),
        ("a.csv", "id,question,truth\n1,Q,1\n1,R,2", "line 3: line 2 has the id"),
        ("a.csv", "question,truth\nQ,[1, 2]", "line 2, has 3 cells"),
        ("a.csv", 'question,truth\nQ,"1\nR,2', "line 2: a quote"),
        ("a.csv", "question;truth\nQ;3,5", "decimal comma"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=message):
        read_cases(tmp_path / name)


@pytest.mark.parametrize("truth", ["1,000", "1,234.5", "3,5", "(7)", "7-", "12 000", "１２", "#DIV/0!"])
def test_a_truth_that_a_spreadsheet_may_have_formatted_is_pointed_out(tmp_path, truth):
    (tmp_path / "a.csv").write_text(f'question,truth\nQ,-1000.5\nR,"{truth}"', encoding="utf-8")
    [note] = read_cases(tmp_path / "a.csv").notes
    assert f"line 3: the truth {truth} is compared as text" in note


def test_intervals_and_the_paired_test_have_their_textbook_values():
    half, none = stats.rate([True, False] * 50), stats.rate([False] * 10)
    assert (half.low, half.high, none.low, none.high) == pytest.approx((0.4038, 0.5962, 0, 0.2775), abs=1e-4)
    change = stats.change([(False, True)] * 9 + [(True, False)] + [(True, True)] * 90)
    assert (change.difference, change.p) == pytest.approx((0.08, 22 / 1024))
    assert 0 < change.low < 0.08 < change.high
    assert stats.change([(True, True)]).p == 1
    cost = stats.mean([1, 2, 3])
    assert (cost.low, cost.high) == pytest.approx((0.8684, 3.1316), abs=1e-4)
