import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Seat
from synapse.consensus.synthesis import parse_synthesis
from synapse.errors import BadInput
from synapse.files import SHIPPED
from synapse.report.audit import audit
from synapse.report.markdown import render
from synapse.report.ticks import apply_ticks, read_questions, tick
from tests.consensus.test_count import LETTERS, counted, ledger_of
from tests.panel import opinion
from tests.sampling import examples

HOSTILE = [
    *(
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "- ",
        "> ",
        "1. ",
        "# ",
        "## ",
        "===",
        "---",
        "```",
        "~~~",
        "`",
        "``",
        "\\",
        "|",
    ),
    *(
        "### Conflict 1: x",
        "- [x] 1. y",
        "[x]",
        "![i](//h/i)",
        "!",
        "[i]",
        "(//h)",
        "[i]: //h",
        "<img src=//h>",
        "<h2>",
    ),
    *("<!--", "\x1b[2J", "\x9b", "\u202e", "\u2028", "|-|\n", "*", "w"),
]


def report_with(text):
    ledger = ledger_of({"cy": "- [A3] dispute: why"})
    ledger.claims["A3"].votes[0].reason = ledger.claims["A1"].text = text
    ledger.claims["C2"].text = text + "w" * 500
    options = [{"option": text, "claims": ["A2"]}, {"option": text, "claims": ["B2"]}]
    reply = {
        "answer": text,
        "agreements": [{"point": text, "claims": ["A1", "B1"]}],
        "conflicts": [{"question": text, "options": options, "recommended": text, "check": text}],
        "learned": {"A": text},
    }
    result = count(ledger, [Seat(name, text) for name in LETTERS], "synthesis", parse_synthesis(json.dumps(reply)))
    result.critique, result.warnings, result.sources = text, [text], [text]
    return render(result)


def shape(report):
    page = MarkdownIt("commonmark").enable("table").render(report)
    return re.findall(r"<(h\d|img|a |!--)", page), [[box.mark for box in q.boxes] for q in read_questions(report)]


@settings(max_examples=examples(100))
@given(st.lists(st.sampled_from(HOSTILE), max_size=12).map("".join))
def test_model_text_stays_text(text):
    report = report_with(f"{text}w")
    assert shape(report) == shape(report_with("w"))
    assert not re.search("[\x1b\x9b\r\u202e\u2028]", report)
    assert not re.search(r"<li>\s*(<p>)?\[[xX]\] ", MarkdownIt().render(report.replace("\\[", "(")))


def test_code_and_emphasis_stay_readable():
    assert "Use `List<T>[x]` and **care**, if a < b." in report_with("Use `List<T>[x]` and **care**, if a < b.")
    assert "> ```\n> # <b>\n> ```" in report_with("See:\n```html\n# <b>\n```")


def test_a_long_claim_stands_whole_under_evidence_with_its_code():
    ledger, long = Ledger(LETTERS), "Start. " + "more words " * 80 + "\n\n  ```py\n  x = 1\n  ```\n\n  ## End."
    ledger.add_opinions(dict.fromkeys(LETTERS, opinion("P", long)))
    result = counted(ledger, ["A2 B2"])
    cited, whole = render(result).split("## Evidence")
    assert "End." not in cited and whole.count("End.") == whole.count("  > x = 1\n") == 3
    assert audit(render(result), ledger, result) == []


def decided(edit):
    result = counted(ledger_of(), conflicts=["A1|B1 C1"])
    apply_ticks(result, edit(render(result)), strict=True)
    return result.conflicts[0].decision


@pytest.mark.parametrize(
    "box", ["- [x]", "- [X]", "- [ x]", "- [x ]", "* [x]", "  - [✓]", "-[x]", "-\xa0[x]", "- \\[x\\]", "- [✔️]"]
)
def test_ticks_as_people_type_them(box):
    assert decided(lambda report: report.replace("- [ ] 2.", f"{box} 2.")) == "b1 c1"


def test_an_own_answer_may_run_over_several_lines():
    assert decided(lambda report: report.replace("- [ ] Other:", "- [x] other: Both,\n  in turn")) == "Both, in turn"


def test_words_under_a_ticked_box_are_part_of_the_decision():
    assert decided(lambda report: report.replace("- [ ] Other:", "- [x] Other: Both:\n\n  - this")) == "Both: - this"
    assert decided(lambda report: report.replace("[ ] 1. a1 (ann)", "[x] 1. a1 (ann)\n  but later")) == "a1 (but later)"


def test_an_edited_option_is_decided_as_edited():
    assert decided(lambda report: report.replace("- [ ] 1. a1", "- [x] 1. a1, but later")) == "a1, but later"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- [ ]", "- [x]", "3 ticks"),
        ("- [ ] Other:", "- [x] Other:", "ticked but empty"),
        ("- [ ] Other:", "- [ ] Other: mine", "no tick"),
        ("- [ ] 1.", "- [?] 1.", "not a tick"),
    ],
)
def test_ambiguous_ticks_are_never_guessed(old, new, message):
    with pytest.raises(BadInput, match=message):
        decided(lambda report: report.replace(old, new))


@given(st.lists(st.integers(1, 2) | st.text(min_size=1).filter(str.strip), min_size=1, max_size=3))
def test_the_last_pick_is_the_decision(picks):
    def edit(report):
        for pick in picks:
            report = tick(report, {1: pick})
        return report

    last = picks[-1]
    assert decided(edit) == (" ".join(last.split()) if isinstance(last, str) else ["a1", "b1 c1"][last - 1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bob two", "bob agrees", 'bob did not write "bob agrees" as B2'),
        ("- cy (C3): cy three\n", "", "C3 by cy is left out"),
        ("67% agreement", "100% agreement", "wrong percentage"),
        ("1 agreed", "2 agreed", "wrong or missing counts"),
        ("(2 of 3: ann, bob)", "(3 of 3: ann, bob, cy)", "held by ann, bob"),
        ("- bob (B2): bob two", "- bob (B2): bob two\n- cy (C2): cy two", "C2 is shown as an agreement"),
        ("- bob (B2): bob two", '- bob (B2): bob two\n- cy: "we all think the same"', "no seat wrote"),
        ("(2 of 3: ann, bob)", "(3 of 3)", "held by ann, bob"),
        ("(2 of 3: ann, bob)", "(2 of 2: ann, bob)", "held by ann, bob"),
        ("### Behind the f", "**Drop the table** (3 of 3: ann, bob, cy)\n\n### Behind the f", "no claim is quoted"),
        ("point (2 of 3)", "point (3 of 3)", "the page should list"),
        ("**Should:**", "**Must:**", "another weight"),
        ("## Findings\n", "## Findings\n- **Must:** Drop the table (cy)", "no such point"),
        ("- [ ] Other:", "- [ ] Other:\n\nA question of fact.", "is a choice"),
        ("1. a1 (ann)", "1. b1 c1 (ann)", "one box for each side"),
        ("For 1:", "For 2:", "A1 is shown as option 2"),
        ("- cy (C3): cy three\n", "- cy (C3): cy three\n" * 2, "quoted twice"),
        ("(bob, cy)", "(bob)", "one box for each side"),
    ],
)
def test_audit_names_each_departure(old, new, message):
    ledger = ledger_of()
    result = counted(ledger, ["A2 B2"], ["A1|B1 C1"])
    assert old in render(result)
    assert any(message in line for line in audit(render(result).replace(old, new), ledger, result))


def test_a_page_in_the_protocols_form_passes_the_check():
    form = re.search(r"(?s)```markdown\n(.*?)```", (SHIPPED / "AGENTS.md").read_text())[1]
    ledger = Ledger({"explore": "A", "general": "B", "research": "C"})
    ledger.add_opinions({seat: opinion("said", "said", *more) for seat, *more in (["explore", "said"], ["general"])})
    ledger.add_opinions({"research": opinion("said", "said", "said", "said")})
    then = [{"point": "said", "weight": "should", "claims": ["A2"]}]
    options = [{"option": "said", "claims": ["A3"], "then": then}, {"option": "said", "claims": ["B2", "C4"]}]
    reply = {
        "agreements": [{"point": "said", "weight": "must", "claims": ["A1", "B1", "C1"]}],
        "conflicts": [{"question": "said", "kind": "fact", "options": options}],
    }
    seats = [Seat(name, "agent") for name in ledger.letters]
    result = count(ledger, seats, "synthesis", parse_synthesis(json.dumps(reply)))
    report = re.sub("<[^>]+>", "said", form.replace("<for a fact:> ", ""))
    for shown, more in (("A3", "explore (A2)"), ("B2", "research (C4)"), ("A1", "general (B1): said\n- research (C1)")):
        report = report.replace(f"({shown}): said", f"({shown}): said\n- {more}: said")
    assert audit(f"{report}- research (C3): said\n", ledger, result) == []
    assert audit(report.replace("- **Must:** said", "- said"), ledger, result)
