"""One case, marked against its truth by the same rules that decide whether two seats agree."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from synapse.consensus.count import best_seats, count, quorum
from synapse.consensus.ledger import Ledger, letter
from synapse.consensus.opinion import parse_opinion
from synapse.consensus.positions import equal_groups
from synapse.consensus.result import Result, Seat, Usage
from synapse.evaluate.cases import Case
from synapse.files import digest


class Answer(Struct, frozen=True):
    text: str | None = None
    right: bool = False


class Score(Struct, kw_only=True):
    """It leaves out the truth, since it is stored beside the briefs."""

    id: str
    key: str
    """A digest of the question and its truth, on which two runs are paired."""
    recorded: bool
    seats: dict[str, Answer]
    """Each seat's blind answer."""
    vote: Answer = Answer()
    """The final position that most seats hold; on a tie, the first seat's of those."""
    tied: bool = False
    blind_vote: Answer | None = None
    """The vote before any rebuttal, if the recipe has rounds."""
    lead: Answer | None = None
    unanimous: bool = False
    conflict: bool = False
    """Whether the report shows one."""
    offered: bool = False
    """Whether some seat's final position is right."""
    failed: bool = False
    """Too few seats answered to make a report."""
    lead_failed: bool = False
    error: str | None = None
    usage: Usage | None = None
    session: str | None = None


def recorded_ledger(replies: Mapping[str, str]) -> Ledger:
    ledger = Ledger({model: letter(index) for index, model in enumerate(replies)}, short=True)
    ledger.add_opinions(replies)
    return ledger


def score(
    case: Case,
    ledger: Ledger,
    labels: Mapping[str, str],
    choices: Sequence[str],
    rounds: bool = False,
    lead: bool = False,
    result: Result | None = None,
) -> Score:
    """`labels` names the ledger's seats, in order. `result` is the session's, where there was one and it got so far."""

    def marked(text: str | None) -> Answer:
        return Answer(text, text is not None and len(equal_groups([text, case.truth], choices)) == 1)

    blind = {seat: ledger.opinions[seat].position if seat in ledger.opinions else None for seat in labels}
    one = Score(
        id=case.id,
        key=digest(" ".join(case.question.split()), case.truth),
        recorded=bool(case.replies),
        seats={labels[seat]: marked(position) for seat, position in blind.items()},
        blind_vote=Answer() if rounds else None,
        lead=marked(_lead_answer(result, blind, choices) if result else None) if lead else None,
    )
    if not quorum(len(ledger.opinions), len(labels)):
        one.failed, one.error = True, f"only {len(ledger.opinions)} of {len(labels)} seats answered."
        return one
    final = [ledger.positions[seat].text for seat in labels if seat in ledger.positions]
    majority = count(ledger, [Seat(seat, labels[seat]) for seat in labels], "majority", None, choices)
    groups = equal_groups(final, choices)
    one.vote, one.tied = marked(final[groups[0][0]] if groups else None), bool(groups) and not majority.answer
    one.unanimous = len(groups) == 1 and len(final) == len(labels)
    one.conflict = bool((result or majority).conflicts)
    one.offered = one.vote.right or any(marked(text).right for text in final)
    if rounds and (first := [position for position in blind.values() if position is not None]):
        one.blind_vote = marked(first[equal_groups(first, choices)[0][0]])
    return one


def _lead_answer(result: Result, blind: Mapping[str, str | None], choices: Sequence[str]) -> str | None:
    """A judge's answer is the opinion that it scored highest; a tie between different answers is none."""
    if result.verdict == "judge":
        best = [position for seat in best_seats(result.seats) if (position := blind[seat]) is not None]
        return best[0] if len(equal_groups(best, choices)) == 1 else None
    return parse_opinion(result.answer, short=True).position or result.answer.partition("\n\n")[0] or None
