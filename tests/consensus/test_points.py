"""Weights, consequences, verdicts and the lead's prose."""

import json

import msgspec
import pytest

from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Consequence, Result, Seat
from synapse.consensus.synthesis import parse_synthesis
from tests.consensus.test_count import LETTERS, counted, ids, ledger_of, sides
from tests.panel import opinion

CHOICES = ("accept", "revise", "block")
VERDICTS = ("accept: the check holds", "revise: the check is too strict", "revise: the check rejects nested files")


def point(text, weight, claims, **more):
    return {"point": text, "weight": weight, "claims": claims.split(), **more}


def led(ledger, choices=(), **reply):
    seats = [Seat(name, "m") for name in LETTERS]
    return count(ledger, seats, "synthesis", parse_synthesis(json.dumps({"conflicts": []} | reply)), choices)


def test_code_counts_the_seats_whichever_list_holds_the_point():
    result = led(
        ledger_of(),
        agreements=[point("lone", "should", "A2 A3"), point("pair", "must", "B2 C2"), point("none", "must", "Z9")],
        findings=[point("all", "MUST", "A1 B1 C1"), point("first", "must", "C3")],
    )
    assert [(one.point, one.weight) for one in result.agreements] == [("all", "must"), ("pair", "must")]
    assert [(one.id, one.point, one.weight) for one in result.findings] == [
        ("C3", "first", "must"),
        ("A2", "lone", "should"),
        ("A3", "lone", "should"),
        ("B3", "bob three", "note"),
    ]


def test_a_stored_finding_without_a_point_has_its_seats_words():
    stored = b'{"findings": [{"id": "A2", "seat": "ann", "text": "It leaks."}]}'
    assert msgspec.json.decode(stored, type=Result).findings[0].point == "It leaks."


def test_consequences_stand_in_their_option_and_add_no_seat_to_it():
    then = [point("then this", "must", "A3 B3"), point("invented", "must", "Z1")]
    options = [{"option": "one", "claims": ["A2"], "then": then}, {"option": "two", "claims": ["B2"]}]
    (conflict,) = led(ledger_of(), conflicts=[{"question": "q", "kind": "Fact", "options": options}]).conflicts
    first = conflict.options[0]
    assert (conflict.kind, first.seats, ids(first.claims)) == ("fact", ["ann"], "A2 A3 B3")
    assert first.then == [Consequence("then this", "must", ["A3", "B3"])]


def test_a_disputed_point_is_a_fact_that_keeps_its_weight():
    (conflict,) = led(ledger_of({"cy": "[A2] dispute: no"}), findings=[point("p", "must", "A2")]).conflicts
    assert (conflict.kind, conflict.options[0].then) == ("fact", [Consequence("p", "must", ["A2"])])


def test_repeats():
    reply = {"findings": [point("p", "must", "A2 A3", earlier=2), point("q", "note", "B2", earlier=0)], "conflicts": []}
    assert parse_synthesis(json.dumps(reply)).repeats == {"A2": 2, "A3": 2}


def test_verdicts_are_tallied_and_never_ticked():
    result = counted(ledger_of(positions=VERDICTS), ["A2 B2 C2"], ["A1|B1 C1"], choices=CHOICES)
    assert (result.conflicts, result.agreement, result.compared) == ([], None, True)
    assert result.choices == {"accept": ["ann"], "revise": ["bob", "cy"], "block": []}


def test_a_matter_between_reviewers_stays_a_conflict():
    result = counted(ledger_of(positions=VERDICTS), conflicts=["A1 A2|B1 B2"], choices=CHOICES)
    assert sides(result) == [[["ann"], ["bob"]]]


@pytest.mark.parametrize(("text", "seats"), [("The check stops traversal.", 3), ("Accept the check.", 2), ("Fine.", 2)])
def test_different_verdicts_share_a_reason_but_no_verdict(text, seats):
    result = led(ledger_of(positions=VERDICTS), CHOICES, agreements=[point(text, "note", "A1 B1 C1")])
    assert (len(result.agreements[0].seats), result.conflicts) == (seats, [])


def test_a_session_of_the_first_version_keeps_its_conflict_of_verdicts():
    ledger = ledger_of(positions=VERDICTS)
    ledger.first_rules = True
    result = counted(ledger, ["A2 B2 C2"], ["A1|B1 C1"], choices=CHOICES)
    assert (sides(result), result.agreement) == ([[["ann"], ["bob", "cy"]]], 83)


def test_positions_that_nobody_compared_give_no_percentage():
    result = counted(ledger_of(positions=("Use Redis.", "Use Postgres.", "Use files.")), ["A2 B2 C2"])
    assert (result.compared, result.agreement) == (False, None)


def test_positions_that_clash_are_a_conflict_though_the_lead_passed_them_over():
    ledger = ledger_of(positions=("Yes, it is safe.", "No, it loses data.", "No, it loses data."))
    result = counted(ledger, ["A2 B2 C2"])
    assert (sides(result), result.agreement) == ([[["ann"], ["bob", "cy"]]], 83)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Add a lock {B1}.", "Add a lock."),
        ("Add a lock [A2][B2] and retry (A3, C1).", "Add a lock and retry."),
        ("{B1} shows a race, as Seat C says.", "bob shows a race, as cy says."),
        ("Seats A and B agree; C's point is claim A2.", "ann and bob agree; cy's point is ann."),
        ("A lock in C beats Plan B, see `rows[A1]` and D4.", "A lock in C beats Plan B, see `rows[A1]` and D4."),
        ("Print on A4 (B).", "Print on A4."),
    ],
)
def test_no_letter_or_id_reaches_the_reader(written, read):
    result = led(ledger_of(positions=("Use A4.",) * 3), answer=written, findings=[point(written, "note", "A2")])
    assert (result.answer, result.findings[0].point) == (read, read)


def of_claims(*texts):
    ledger = Ledger(LETTERS)
    ledger.add_opinions({seat: opinion("P", text) for seat, text in zip(LETTERS, texts, strict=True)})
    return ledger


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The migration is safe.", "The migration is not safe."),
        ("The migration is safe, as it only adds.", "The migration isn't safe because it drops a column (a.py:3)."),
        ("The migration is safe.", "The migration is unsafe."),
        ("It loses data.", "It does not lose data."),
        ("Use a lock.", "Never use a lock."),
        ("Set the timeout to 60 s.", "Set the timeout to 300 seconds."),
        ("Retry three times.", "Retry 5 times."),
        ("Миграция безопасна.", "Миграция не безопасна."),
        ("迁移安全", "迁移不安全"),
        ("Timeout 60s", "Timeout 5 minutes"),
        ("It is thread-safe", "It is no longer thread-safe"),
        ("Rollback is possible", "Rollback is impossible"),
        ("The client retries", "The client does not retry"),
        ("The lock has a timeout", "The lock doesn't have a timeout"),
        ("Elle est sûre", "Elle n'est pas sûre"),
        ("Миграция безопасна", "Миграция небезопасна"),
        ("移行は安全です", "移行は安全ではありません"),
    ],
)
def test_claims_alike_but_for_a_negation_or_a_number_are_never_one_point(one, other):
    result = counted(of_claims(one, other, other), ["A2 B2 C2"])
    assert (result.agreements, sides(result)) == ([], [[["ann"], ["bob", "cy"]]])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("It leaks (a.py:3).", "It leaks (a.py:4-6)."),
        ("It leaks at line 3.", "It leaks at line 4."),
        ("It is not safe.", "It is unsafe."),
        ("No, it loses data.", "It loses data."),
        ("It does not check the input.", "It should check the input."),
        ("Wait 1,000 ms.", "Wait 1000 ms."),
        ("Wait 60 s.", "Wait 1 minute."),
        ("Fehler in Zeile 2", "Fehler in Zeile 3"),
        ("It leaks in a.py L12", "It leaks in a.py L13"),
    ],
)
def test_the_guard_leaves_real_agreement_alone(one, other):
    assert len(counted(of_claims(one, other, other), ["A2 B2 C2"]).agreements[0].seats) == 3


def test_no_point_says_the_opposite_of_its_claims():
    result = led(of_claims(*["It is not safe."] * 3), agreements=[point("It is safe.", "must", "A2 B2 C2")])
    assert result.agreements[0].point == "It is not safe."


@pytest.mark.parametrize(
    ("said", "is_position"), [("Same-site cookies fix it.", True), ("Unchanged: but rotate the keys.", False)]
)
def test_a_position_that_only_starts_like_no_change_is_kept(said, is_position):
    claim = ledger_of({"ann": f"## Position\n{said}"}).claims["A4"]
    assert (claim.text, claim.position) == (said, is_position)


def test_what_follows_from_an_option_that_nobody_backs_is_no_must():
    options = [{"option": "one", "claims": ["A2"]}, {"option": "two", "claims": [], "then": [point("p", "must", "B2")]}]
    result = led(ledger_of(), conflicts=[{"question": "q", "options": options}])
    assert {finding.weight for finding in result.findings} == {"note"}
