"""An accept counts only when it is unconditional."""

import pytest

from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Seat

CHOICES = ("accept", "revise", "block")


def choice(reply, *rounds, choices=CHOICES):
    ledger = Ledger({"ann": "A"})
    ledger.add_opinions({"ann": reply})
    for number, rebuttal in enumerate(rounds, 1):
        ledger.add_rebuttals({"ann": rebuttal}, number)
    return count(ledger, [Seat("ann", "m")], "synthesis", None, choices).seats[0].choice


def review(position, later="Read it all."):
    return f"## Position\n{position}\n\n## Claims\n- It is small.\n\n## Reasoning\n{later}"


@pytest.mark.parametrize(
    "position",
    [
        "accept",
        "**Accept.** Fine.",
        "`accept` — nothing to block or revise",
        "Verdict: ACCEPT - fine",
        "accept, since the change is small",
        "accept, the change is small",
        "accept as is",
        "I accept this change.",
        "Accepted.",
        "Accept, tests cover it",
        "Accept because it returns early if the list is empty.",
        "Accept this change; it fixes the crash when the list is empty.",
        "accept: the leak after a timeout is fixed.",
        "accept: nothing needs fixing before merge",
        "accept，没有问题",
        "accept, die Änderung ist korrekt",
        "accept: si tratta di una modifica corretta",
        "accept: if the token is missing, the request is refused",
        "accept: the lock does not block, but only waits once",
        "accept: pending requests are drained once the server stops",
        "accept: block sizes are checked",
        "accept: sets display: block.",
        "accept: the race is fixed",
        "accept: выглядит хорошо",
        "accept：没有问题",
        "结论：accept。没有问题",
        "Urteil: accept, weil alles stimmt",
        "ａｃｃｅｐｔ: fine",
        "- [x] accept\n- [ ] revise\n- [ ] block",
        "~~block~~ accept: fixed meanwhile",
    ],
)
def test_a_plain_accept_stays_one(position):
    assert choice(review(position)) == "accept"


@pytest.mark.parametrize(
    ("position", "counted"),
    [
        ("accept, once the SQL injection is fixed", None),
        ("accept if the tests pass", None),
        ("accept as long as it is internal", None),
        ("accept this after a rebase", None),
        ("Accept with reservations: it may leak", None),
        ("accept (conditionally): fine", None),
        ("accept?", None),
        ("accept: after fixing the injection", None),
        ("accept: pending a fix", None),
        ("accept — with reservations", None),
        ("accept: contingent on a fix", None),
        ("accept: if the injection is fixed, it can merge", None),
        ("accept: once you fix the injection, this is good", None),
        ("accept: looks good, as long as you add the check", None),
        ("accept: the injection must go before merging", None),
        ("accept: not yet", None),
        ("accept: à condition que la faille soit corrigée", None),
        ("accept: 修复SQL注入后", None),
        ("accept: после исправления", None),
        ("accept; otherwise block", "block"),
        ("accept... but no", None),
        ("accept: provided that the injection goes", None),
        ("accept: good work, provided the injection is fixed first", None),
        ("Accept. But fix the injection first.", None),
        ("accept, sobald die Lücke geschlossen ist", None),
        ("accept, kun virhe on korjattu", None),
        ("accept，但需先修复注入", None),
        ("accept — если исправят инъекцию", None),
        ("accept if it is internal, otherwise block", "block"),
        ("~~accept~~ block: it leaks", "block"),
        ("<del>accept</del>", None),
        ("- [ ] accept\n- [x] revise\n- [ ] block", "revise"),
        ("[ ] accept [ ] block", None),
        ("☐ accept ☑ block", "block"),
        ("Revise/block", "block"),
        ("accept | revise | block", "block"),
        ("accept → revise: on second thoughts", "revise"),
        ("accept or revise", "revise"),
        ("Not: accept", None),
        ("revise, though it need not block", "revise"),
        ("revise - block comments are wrong", "revise"),
        ("block因为泄漏", "block"),
    ],
)
def test_an_accept_that_is_hedged_counts_as_the_severest_choice_named_or_as_none(position, counted):
    assert choice(review(position)) == counted


@pytest.mark.parametrize(
    ("later", "counted"),
    [
        ("**Final verdict: block**", "block"),
        ("## Conclusion\n\n**Block**", "block"),
        ("It looked fine. On reflection, revise.", "revise"),
        ("Wait, it leaks, so I change my verdict to block.", "block"),
        ("Correction: block, it leaks.", "block"),
        ("Итоговый вердикт: block", "block"),
        ("最终结论：block。", "block"),
        ("Ich ändere mein Urteil auf **block**.", "block"),
        ("> **Final verdict: block**", "block"),
        ("| Verdict | block |", "block"),
        ("On reflection, I would block this.", "block"),
        ("Actually, this should be blocked.", "block"),
        ("Overall verdict: I block this change.", "block"),
        ("- **Block:** none\n- **Revise:** none", "accept"),
        ("It sets `display: block`, which is right.", "accept"),
        ("It is in the `finally` **block**.", "accept"),
        ("I withdraw my accept.", None),
        ("A way in from outside would move me to revise.", "accept"),
        ("If it were public, my verdict is **block**.", "accept"),
        ("There is no reason to block.", "accept"),
        ("Readers wait, block, and retry. A full queue causes it to block.", "accept"),
        ("Note: block comments are kept.\n\n```yaml\nmode: block\n```", "accept"),
    ],
)
def test_a_correction_counts_anywhere_later_in_the_reply(later, counted):
    assert choice(review("accept: fine", later)) == counted


def test_a_round_can_correct_an_accept_and_only_a_new_position_can_grant_one():
    assert choice(review("accept: fine"), "Final verdict: block") == "block"
    assert choice(review("block: no"), "Final verdict: accept") == "block"
    assert choice(review("block: no", "Verdict: block"), "## Position\naccept: convinced") == "accept"
    assert choice(review("accept: fine"), "- [A1] withdraw: unsure") is None


def test_headings_and_choices_may_be_in_another_language():
    assert choice("## Позиция\naccept: хорошо\n\n## Доводы\n- Мало кода.") == "accept"
    assert choice(review("拒绝因为泄漏"), choices=("接受", "拒绝")) == "拒绝"
    assert choice(review("Postgres, for its JSON; MySQL lacks it"), choices=("postgres", "mysql")) == "postgres"
