import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from synapse.consensus.citations import mark_citations
from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Claim, Seat
from synapse.consensus.synthesis import parse_synthesis
from synapse.errors import BadInput
from synapse.report.audit import audit
from synapse.report.markdown import render
from synapse.report.ticks import apply_ticks, read_questions, tick
from tests.consensus.test_count import LETTERS, counted, ledger_of
from tests.panel import opinion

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


@settings(max_examples=400)
@given(st.lists(st.sampled_from(HOSTILE), max_size=12).map("".join))
def test_model_text_stays_text(text):
    report = report_with(f"{text}w")
    assert shape(report) == shape(report_with("w"))
    assert not re.search("[\x1b\x9b\r\u202e\u2028]", report)
    assert not re.search(r"<li>\s*(<p>)?\[[xX]\] ", MarkdownIt().render(report.replace("\\[", "(")))


def test_code_and_emphasis_stay_readable():
    assert "Use `List<T>[x]` and **care**, if a < b." in report_with("Use `List<T>[x]` and **care**, if a < b.")
    assert "> ```\n> # <b>\n> ```" in report_with("See:\n```html\n# <b>\n```")


def test_a_long_claim_is_cut_where_cited_and_whole_at_the_end():
    ledger, long = Ledger(LETTERS), "Start. " + "more words " * 80 + "\n\n  ```py\n  x = 1\n  ```\n\n  ## End."
    ledger.add_opinions(dict.fromkeys(LETTERS, opinion("P", long)))
    result = counted(ledger, ["A2 B2"])
    cited, whole = render(result).split("## Long claims in full")
    assert "End." not in cited and whole.count("End.") == 3
    assert audit(render(result), ledger, result) == []


@pytest.mark.parametrize(
    ("text", "bad"),
    [
        ("(app/auth.py:3), auth.py:1-3, `demo/app/auth.py`:2, ./app/auth.py:1", []),
        ("app/auth.py:4 and app/gone.py:1", ["app/auth.py:4", "app/gone.py:1"]),
        ("lib/auth.py:1 and th.py:1", ["lib/auth.py:1", "th.py:1"]),
        ("localhost:80, example.com:443, https://h.xyz/a.py:9, 10.0.0.1:80, at 12:30, ratio 1.5:1", []),
        ("in the diff: src/new.py:40", []),
    ],
)
def test_citations(text, bad):
    claim = Claim("A1", "ann", text)
    mark_citations([claim], ["app/auth.py"], lambda name: 3, "+++ b/src/new.py")
    assert claim.bad_citations == bad


def decided(edit):
    result = counted(ledger_of(), conflicts=["A1|B1 C1"])
    apply_ticks(result, edit(render(result)), strict=True)
    return result.conflicts[0].decision


@pytest.mark.parametrize(
    "box", ["- [x]", "- [X]", "- [ x]", "- [x ]", "* [x]", "  - [✓]", "-[x]", "-\xa0[x]", "- \\[x\\]", "- [✔️]"]
)
def test_ticks_as_people_type_them(box):
    assert decided(lambda report: report.replace("- [ ] 2.", f"{box} 2.")) == "B1 C1"


def test_an_own_answer_may_run_over_several_lines():
    assert decided(lambda report: report.replace("- [ ] Other:", "- [x] other: Both,\n  in turn")) == "Both, in turn"


def test_words_under_a_ticked_box_are_part_of_the_decision():
    assert decided(lambda report: report.replace("- [ ] Other:", "- [x] Other: Both:\n\n  - this")) == "Both: - this"
    assert decided(lambda report: report.replace("[ ] 1. A1 (ann)", "[x] 1. A1 (ann)\n  but later")) == "A1 (but later)"


def test_an_edited_option_is_decided_as_edited():
    assert decided(lambda report: report.replace("- [ ] 1. A1", "- [x] 1. A1, but later")) == "A1, but later"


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
    assert decided(edit) == (" ".join(last.split()) if isinstance(last, str) else ["A1", "B1 C1"][last - 1])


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
        ("## Findings", "**Drop the table** (3 of 3: ann, bob, cy)\n\n## Findings", "no claim is quoted"),
        ("1. A1 (ann)", "1. B1 C1 (ann)", "one box for each side"),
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
