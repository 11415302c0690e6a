import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Seat
from synapse.consensus.synthesis import parse_synthesis
from synapse.report.audit import audit
from synapse.report.markdown import render
from synapse.report.view import tally
from tests.panel import opinion
from tests.sampling import examples

LETTERS = {"ann": "A", "bob": "B", "cy": "C"}


def ledger_of(*rounds, positions=("P", "P", "P"), challenger=None):
    ledger = Ledger(LETTERS)
    ledger.add_opinions(
        {seat: opinion(text, f"{seat} two", f"{seat} three") for seat, text in zip(LETTERS, positions, strict=False)}
    )
    for number, replies in enumerate(rounds, 1):
        ledger.add_rebuttals(replies, number, challenger)
    return ledger


def counted(ledger, agreements=(), conflicts=(), verdict="synthesis", choices=(), **more):
    reply = {
        "agreements": [{"point": "point", "claims": ids.split()} for ids in agreements],
        "conflicts": [
            {
                "question": "q",
                "options": [{"option": side.lower(), "claims": side.split()} for side in sides.split("|")],
            }
            for sides in conflicts
        ],
    }
    seats = [Seat(name, "m") for name in LETTERS]
    return count(ledger, seats, verdict, parse_synthesis(json.dumps(reply | more)), choices)


def ids(claims):
    return " ".join(claim.id for claim in claims)


def sides(result):
    return [[option.seats for option in conflict.options] for conflict in result.conflicts]


def test_the_worked_example():
    result = counted(ledger_of(), ["A1 B1 C1", "A2 B2 C2"], ["A3|B3 C3"])
    assert tally(result) == "89% agreement: 2 agreed, 1 conflict, 0 findings, 3 of 3 seats"


def test_the_percentage_rounds_half_up():
    ledger = Ledger({f"s{n}": chr(65 + n) for n in range(8)})
    ledger.add_opinions(dict.fromkeys(ledger.letters, "P"))
    synthesis = parse_synthesis('{"agreements": [{"claims": "A1, B1, C1, D1, E1"}]}')
    assert count(ledger, [Seat(name, "m") for name in ledger.letters], "synthesis", synthesis).agreement == 63


def test_one_seat_makes_no_agreement_and_no_conflict():
    result = counted(ledger_of(), ["A1 A2 Z9"], ["B1|B2"])
    assert (result.agreements, result.conflicts, result.agreement, len(result.findings)) == ([], [], None, 9)


def test_a_conflict_beats_an_agreement_and_otherwise_the_first_place_stands():
    result = counted(ledger_of(), ["A1 B1 C1", "C1 A2 B2"], ["A1|B3"])
    assert [ids(one.claims) for one in result.agreements] == ["B1 C1", "A2 B2"]


def test_an_ignored_conflict_frees_its_claims():
    assert ids(counted(ledger_of(), ["A1 B1"], ["A1|Z9"]).agreements[0].claims) == "A1 B1"


def test_a_disputed_group_is_a_conflict_with_the_objection_quoted():
    result = counted(ledger_of({"cy": "- [A2] dispute: the test shows otherwise"}), ["A2 B2 C2"])
    assert (result.agreements, sides(result)) == ([], [[["ann", "bob"], ["cy"]]])
    assert "the test shows otherwise" in result.conflicts[0].options[1].option


def test_seats_that_dispute_each_other_inside_one_group_make_two_conflicts():
    result = counted(ledger_of({"ann": "[B2] dispute: no", "bob": "[A2] dispute: no"}), ["A2 B2"])
    assert sides(result) == [[["ann"], ["bob"]], [["bob"], ["ann"]]]


def test_an_agree_vote_makes_an_agreement_that_says_so():
    result = counted(ledger_of({"bob": "- [A2] agree: yes"}))
    assert (result.agreements[0].seats, result.agreements[0].after_rebuttal) == (["ann", "bob"], ["bob"])
    assert "2 of 3: ann, bob; bob only after a rebuttal" in render(result)


def test_the_latest_vote_stands_and_void_votes_are_ignored():
    first = {"bob": "[A2] dispute: no\n[A3] withdraw: not mine", "ann": "[A1] dispute: my own"}
    result = counted(ledger_of(first, {"bob": "[A2] agree: convinced"}))
    assert (result.conflicts, result.withdrawn, ids(result.agreements[0].claims)) == ([], [], "A2")


def test_a_new_position_withdraws_the_old_one_and_ids_never_change():
    ledger = ledger_of({"ann": "## Position\nQ", "bob": "## Position\nP.\n\n[B3] withdraw: wrong\n[A4] agree: a guess"})
    result = counted(ledger, ["A1 B1 C1"])
    assert (ids(result.withdrawn), result.agreements[0].seats) == ("A1 B3", ["bob", "cy"])
    assert (ledger.claims["A4"].text, ledger.claims["A4"].votes) == ("Q", [])
    assert "Changed its mind on its position (A1)" in render(result)


def test_assigned_claims_count_in_no_percentage():
    ledger = ledger_of({"cy": "## Claims\n- The other side."}, {"ann": "[C4] dispute: no"}, challenger="cy")
    result = counted(ledger, ["A1 B1 C1"], ["A2|C4"])
    assert (result.agreement, result.conflicts) == (100, [])
    assert [claim.id for claim in result.findings if claim.assigned] == ["C4"]


def test_a_lead_cannot_pass_off_dissent_as_agreement():
    result = counted(ledger_of(positions=("Yes, ship.", "**Yes**", "No: wait.")), ["A1 B1 C1"])
    assert (result.agreements, sides(result)) == ([], [[["ann", "bob"], ["cy"]]])


def test_majority():
    assert counted(ledger_of(positions=("4", "`4`", "4.0")), verdict="majority").agreement == 100
    split = counted(ledger_of(positions=("5", "4", "4.")), verdict="majority")
    assert (split.answer, sides(split)) == ("4", [[["bob", "cy"], ["ann"]]])
    assert counted(ledger_of(positions=("1", "2", "3")), verdict="majority").answer == ""


def test_the_judge_picks_an_opinion_verbatim_and_shows_a_tie():
    won = counted(ledger_of(), verdict="judge", scores={"A": 3, "B": "9/10", "C": 4})
    assert won.answer == opinion("P", "bob two", "bob three").strip()
    assert "Tie: ann and cy" in render(counted(ledger_of(), verdict="judge", scores={"A": 8, "B": 1, "C": 8}))


@pytest.mark.parametrize(
    "reply",
    [
        'Here:\n```json\n{"agreements": [{"point": "p", "claims": ["A1", "B1"]}]}\n```\nHope it helps {ok}.',
        "{'Agreements': [{point: 'p', claims: ['[a1]', 'B1: as C1 says',],},]}",
        '<think>{"agreements": []}</think>{"result": {"agreements": [{"claims": [{"id": "A1"}, {"id": "B1"}]}]}}',
        '{"answer": "a\nb", "agreements": [{"point": "p", "claim_ids": ["A1", "B1"]}], "conflicts": [], "learned": {"A',
        '{"agreements": [{"claims": ["A1", "B1"]}]}\nand not {"agreements": [], "conflicts": []}',
    ],
)
def test_sloppy_json_is_repaired(reply):
    assert parse_synthesis(reply).agreements[0].ids == ["A1", "B1"]


@pytest.mark.parametrize(
    "reply",
    [
        "They all agree.",
        '{"agreements": [{"claims": ["A1", "B1"]}], "conf',
        "[]",
        '{"answer": "no conflicts"}',
        '{"agreements": ' * 5000,
    ],
)
def test_a_reply_without_a_grouping_is_unusable(reply):
    assert parse_synthesis(reply) is None


an_id = st.sampled_from([f"{seat}{n}" for seat in "ABCZ" for n in range(6)])
junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=8) | an_id,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["A", "id", "claims"]), inner, max_size=2)
    ),
    max_leaves=3,
)


def careless(strategy):
    return st.integers(0, 9).flatmap(lambda roll: strategy if roll else junk)


def group(label):
    return careless(st.fixed_dictionaries({label: junk, "claims": careless(st.lists(an_id, max_size=5))}))


conflict = careless(
    st.fixed_dictionaries({"question": junk, "options": careless(st.lists(group("option"), max_size=3))})
)
lead = st.fixed_dictionaries(
    {"agreements": st.lists(group("point"), max_size=3), "conflicts": careless(st.lists(conflict, max_size=2))},
    optional={"answer": junk, "learned": junk},
)
vote = st.tuples(an_id, st.sampled_from(["agree", "dispute", "withdraw"])).map(lambda v: f"- [{v[0]}] {v[1]}: why")
ballots = st.dictionaries(st.sampled_from(list(LETTERS)), st.lists(vote, max_size=3).map("\n".join))


@settings(max_examples=examples(150))
@given(lead, ballots)
def test_no_lead_can_invent_an_agreement_or_lose_a_claim(reply, votes):
    ledger = ledger_of(votes)
    result = count(ledger, [Seat(name, "m") for name in LETTERS], "synthesis", parse_synthesis(json.dumps(reply)))
    assert sorted(claim.id for claim in result.claims()) == sorted(ledger.claims)
    for agreement in result.agreements:
        backers = {seat for claim in agreement.claims for seat in (claim.seat, *claim.voters("agree"))}
        assert set(agreement.seats) == backers and len(backers) > 1
        assert not any(claim.voters("dispute") or claim.withdrawn for claim in agreement.claims)
    for one in result.conflicts:
        assert len(one.options) > 1 and all(option.seats for option in one.options)
        assert len({seat for option in one.options for seat in option.seats}) > 1
    assert not any(claim.voters("dispute") for claim in result.findings)
    assert (result.agreement is None) == (not result.agreements and not result.conflicts)
    assert audit(render(result), ledger, result) == []


@pytest.mark.parametrize(
    ("position", "changed"),
    [
        ("My position is unchanged.", False),
        ("I maintain my original position.", False),
        ("N/A", False),
        ("No change is needed.", True),
    ],
)
def test_restating_a_position_is_no_change_of_mind(position, changed):
    assert bool(counted(ledger_of({"ann": f"## Position\n{position}"})).withdrawn) == changed


def test_a_minority_is_not_the_majority_because_the_others_were_unreadable():
    ledger = Ledger(LETTERS)
    ledger.add_opinions({"ann": "42", "bob": "Thinking.\n\nIt is 41.", "cy": "Hm.\n\nSurely 41."})
    result = counted(ledger, verdict="majority")
    assert result.answer == "" and "bob, cy" in result.warnings[0]
