import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapse.consensus.ballot import parse_ballot
from synapse.consensus.opinion import parse_opinion
from tests.sampling import examples

CLEAN = "## Position\nAdd leeway.\n\n## Claims\n- One (a.py:3).\n- Two.\n\n## Reasoning\nBecause."
DRIFTED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "coloured": CLEAN.replace("## ", "\x1b[1m## ").replace("\n", "\x1b[0m\n"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "levels": CLEAN.replace("## ", "#### "),
    "capitals": CLEAN.replace("Position", "POSITION").replace("Claims", "claims:"),
    "bold headings": re.sub(r"## (\w+)", r"## **\1**", CLEAN),
    "numbered headings": CLEAN.replace("## P", "## 1. P").replace("## C", "## 2. C").replace("## R", "## 3. R"),
    "emoji": CLEAN.replace("## ", "## 🎯 "),
    "underlined": re.sub(r"## (\w+)", r"\1\n--------", CLEAN),
    "bold labels": "**Position:** Add leeway.\n**Claims:**\n- One (a.py:3).\n- Two.\n**Reasoning:** Because.",
    "bare labels": "Position: Add leeway.\nClaims:\n1. One (a.py:3).\n2) Two.\nReasoning: Because.",
    "bullets": CLEAN.replace("- ", "• "),
    "stars, loose": CLEAN.replace("- ", "\n* "),
    "preamble": "Sure! Let me look.\n\n" + CLEAN,
    "title": "# My opinion\n\n" + CLEAN,
    "fenced": f"```markdown\n{CLEAN}\n```",
    "fenced after chatter": f"Here it is:\n\n```\n{CLEAN}\n```\n",
    "thinking": f"<think>\n## Position\nNo.\n</think>\n{CLEAN}",
    "thinking, opened in the prompt": f"## Position\nNo.\n</think>\n{CLEAN}",
    "indented": "\n".join(f"    {line}" for line in CLEAN.split("\n")),
    "rules": CLEAN.replace("\n\n## ", "\n\n---\n\n## "),
    "intro": CLEAN.replace("Claims\n", "Claims\nHere they are:\n\n"),
    "json": '{"position": "Add leeway.", "claims": ["One (a.py:3).", "Two."], "reasoning": "Because."}',
}


@pytest.mark.parametrize("form", DRIFTED)
def test_drifted_formats_give_the_same_opinion(form):
    opinion = parse_opinion(DRIFTED[form])
    assert (opinion.position, opinion.claims) == ("Add leeway.", ["One (a.py:3).", "Two."])
    assert opinion.reasoning.endswith("Because.")


def test_nested_items_and_code_stay_in_their_claim():
    opinion = parse_opinion("## Position\nP\n## Claims\n- One\n  - detail\n  ```\n  ## Reasoning\n  - x\n  ```\n- Two")
    assert opinion.claims == ["One\n- detail\n```\n## Reasoning\n- x\n```", "Two"]


def test_a_claim_may_start_with_a_label_word():
    claims = ["Position: absolute is wrong here.", "Claims: they are not verified."]
    assert parse_opinion("## Position\nP\n## Claims\n" + "\n".join(f"- {c}" for c in claims)).claims == claims


def test_points_under_another_heading_are_claims_when_there_is_no_claims_heading():
    assert parse_opinion("## Position\nP\n\n## Risks\n- One\n- Two").claims == ["Risks\n\nOne", "Two"]


def test_one_bare_paragraph_is_a_position():
    opinion = parse_opinion("Use Postgres.\nIt is enough.")
    assert (opinion.position, opinion.claims) == ("Use Postgres.\nIt is enough.", [])


def test_free_text_is_split_at_its_numbered_headings_and_has_no_position():
    opinion = parse_opinion("I'll look.\n\n### 1. Locks\nNone held.\n\n- a\n- b\n\n### 2. Tests\nNone run.")
    assert opinion.position is None
    assert opinion.claims == ["I'll look.", "1. Locks\n\nNone held.\n\n- a\n\n- b", "2. Tests\n\nNone run."]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "\n",
        "<think>hm",
        "no opinion",
        "I have no opinion.",
        "Unable to read the file.",
        "## Position\n`No opinion`.",
        "Sorry, I cannot open the file.",
        "## Position",
    ],
)
def test_non_answers(reply):
    assert not parse_opinion(reply).given


@pytest.mark.parametrize(
    "reply",
    [
        "No.",
        "I don't know.",
        "No opinion polls support this.",
        "I cannot see a fault.",
        "Cannot access the socket because SELinux denies it.",
    ],
)
def test_short_answers_are_answers(reply):
    assert parse_opinion(reply).position == reply


PIECES = [
    "- ",
    "1. ",
    "## ",
    "### 2. ",
    "**",
    "\n",
    "\n\n",
    "```\n",
    "> ",
    "  ",
    "---\n",
    "| ",
    ":",
    "word",
    "字",
    "[A1] ",
]
soup = st.lists(st.sampled_from(PIECES), max_size=40)


@given(soup)
def test_free_text_loses_no_word(pieces):
    text = "Start\n\n" + "".join(f"w{index}x " if piece == "word" else piece for index, piece in enumerate(pieces))
    opinion = parse_opinion(text)
    kept = " ".join([opinion.position or "", *opinion.claims])
    assert re.findall(r"w\d+x", kept) == re.findall(r"w\d+x", text)


@given(st.lists(st.sampled_from([*PIECES, "Position", "Claims", "agree", "dispute", "{", '"answer":']) | st.text()))
def test_any_text_parses(pieces):
    text = "".join(pieces)
    assert all(claim.strip() for claim in parse_opinion(text, short=True).claims)
    assert all(re.fullmatch(r"[A-Z]{1,2}\d+", claim) for claim, _, _ in parse_ballot(text).votes)


@pytest.mark.parametrize(
    "line",
    [
        "- [B2] dispute: same bug.",
        "* **[B2] Dispute:** same bug.",
        "1. **B2** — disagree, same bug.",
        "[b2]: DISPUTE - same bug.",
        "- Dispute [B2]: same bug.",
        "- [B2] I do not agree: same\n  bug.",
        "| B2 | dispute | same bug. |",
    ],
)
def test_drifted_votes(line):
    assert parse_ballot(line).votes == [("B2", "dispute", "same bug.")]


def test_what_is_not_a_vote():
    reply = "- [B2] partly agree\n> - [C1] agree: quoted\n\n```\n- [C2] agree\n```\nB3 agreement is unlikely\n"
    assert parse_ballot(reply).votes == []


def test_a_ballot_may_add_claims_and_a_position():
    ballot = parse_ballot("## Position\nNew.\n\n- [B1], [C1] agree: yes\n\n## Claims\n- More.\n- [A3] withdraw: no")
    assert [vote[:2] for vote in ballot.votes] == [("B1", "agree"), ("C1", "agree"), ("A3", "withdraw")]
    assert (ballot.added.position, ballot.added.claims) == ("New.", ["More."])


@pytest.mark.parametrize(
    "reply",
    [
        "- [B2] (position) dispute: same bug.",
        "- [B2] strongly disagree: same bug.",
        "- [B2] Refresh can wait. — **dispute**: same bug.",
        "### [B2]\n\n**Dispute:** same bug.",
        "My votes:\n\n```\n- [B2] dispute: same bug.\n```\nThanks.",
        "- [B2] dispute: same bug.\n\n## Reasoning\nB2 agrees with A1, but no.\nI agree with [B2] on little.",
    ],
)
def test_a_dispute_is_never_missed_or_talked_over(reply):
    assert parse_ballot(reply).votes == [("B2", "dispute", "same bug.")]


def test_prose_about_claims_is_no_vote_and_an_unclear_vote_is_named():
    ballot = parse_ballot("- [A1] agree in part\n- [A2] agree, but no\n## Claims\n- A1 and B1 agree on Redis.")
    assert (ballot.votes, ballot.unread, ballot.added.claims) == ([], ["A1", "A2"], ["A1 and B1 agree on Redis."])
    assert [vote[:2] for vote in parse_ballot("- I agree with [A2] and dispute [A1]").votes] == [("A1", "dispute")]


@pytest.mark.parametrize(
    "claims",
    ["**Claim 1:** Stale.\n- Evidence: a.py:1", "### Stale.\n- Evidence: a.py:1", "- Stale.\n  <think> a.py:1"],
)
def test_a_claim_keeps_its_statement_and_its_evidence(claims):
    opinion = parse_opinion(f"## Recommendation\nDo not ship.\n\n## Claims\n{claims}")
    assert opinion.position == "Do not ship."
    assert len(opinion.claims) == 1 and "Stale." in opinion.claims[0] and "a.py:1" in opinion.claims[0]


def test_claims_outside_the_list_are_kept_and_numbered_after_it():
    reply = (
        "## Risks\n- Early.\n\n## Position\nP\n\n## Claims\n- One.\n\nAlso closing.\n\n## More claims\n- More.\n\n"
        "## Reasoning\nWhy.\n\n### Detail\nDeep.\n\n## Rejected\n- Redis.\n\n## Notes\nNone."
    )
    assert parse_opinion(reply).claims == ["One.", "Risks: Early.", "Also closing.", "More.", "Rejected: Redis."]
    assert parse_opinion(reply, first_rules=True).claims == ["One."]
    assert parse_ballot("## Votes\n- [A1] partly\n\n## Risks\n- New.").added.claims == ["Risks: New."]


def test_each_row_of_a_table_is_a_claim():
    table = "| Claim | Where |\n|---|---|\n| One | a.py:1 |\n| Two | |\n| Three | c.py:3 |"
    rows = ["One; Where: a.py:1", "Two", "Three; Where: c.py:3"]
    assert parse_opinion(f"## Position\nP\n## Claims\n{table}").claims == parse_opinion(table).claims == rows
    assert parse_opinion(f"## Claims\n{table}\n\n- Four").claims == [rows[0], "Four", *rows[1:]]


def test_claims_given_as_json_objects_are_read_as_words():
    reply = '{"position": "P", "claims": [{"claim": "One", "evidence": ["a.py:1", "b.py:2"]}], "risks": ["Two"]}'
    assert parse_opinion(reply).claims == ["One; evidence: a.py:1, b.py:2", "risks: Two"]


@pytest.mark.parametrize("code", ["</think>", "<think>\nx\n</think>"])
def test_a_thinking_tag_inside_code_is_code(code):
    opinion = parse_opinion(f"<think>hm</think>\n{CLEAN}\n```\n{code}\n```")
    assert opinion.position == "Add leeway." and code in opinion.reasoning


LINES = [
    *("## Position", "## Claims", "## Reasoning", "**Position:** @", "Claims:", "**Reasoning:** @", "Answer: @"),
    *("## Position (@)", "# @", "## @", "### @", "### 1. @", "**@**", "@:", "@", "- @", "  - @", "1. @", "> @"),
    *("", "", "---", "```", "```markdown", "| @ | @ |", "| @ | @ |\n|---|---|\n| @ | @ |\n| @ | @ | @ |"),
    *('{"position": "@", "claims": [{"@": "@"}], "@": ["@"], "@": "@"}', "- [A1] agree: @", "- [A1] agree, but @"),
    *("[B1] @", "### [B2]", "**Dispute:** @", "Same-site @", "Unchanged: @"),
]


@settings(max_examples=examples(300))
@given(st.lists(st.sampled_from(LINES), max_size=10), st.booleans())
def test_every_word_of_a_reply_is_in_a_claim_a_vote_or_the_reasoning(lines, short):
    numbers = itertools.count()
    reply = re.sub("@", lambda _: f"w{next(numbers)}x", "\n".join(lines))
    ballot = parse_ballot(reply)
    for opinion, reasons in [(parse_opinion(reply, short), []), (ballot.added, [vote[2] for vote in ballot.votes])]:
        kept = " ".join([opinion.position or "", *opinion.claims, opinion.reasoning, *reasons])
        assert set(re.findall(r"w\d+x", kept)) == set(re.findall(r"w\d+x", reply))


@pytest.mark.parametrize("layout", ["{}", "Here it is:\n```json\n{}\n```"])
def test_json_is_read_with_capitals_and_after_an_introduction(layout):
    read = parse_opinion(layout.format('{"Position": "P", "Claims": [{"claim": "one"}, "two"]}'))
    assert (read.position, read.claims) == ("P", ["one", "two"])
