"""Rounds in which the seats vote on each other's claims. They end when nothing is disputed or new."""

from dataclasses import dataclass
from typing import Any

from synapse.briefs.step import Step, filler
from synapse.debate.state import Batches, Debate, replies
from synapse.session.records import SeatSettings


@dataclass
class RebuttalStep(Step):
    stage = "rebuttal"
    reads_project = True

    def variables(self) -> dict[str, Any]:
        """What comes first sways a reader. So each starts at the letter after its own, and gets its own claims last."""
        assert self.speaker
        own = _rank(self.speaker.letter)
        claims = sorted(self.shown["claims"], key=lambda claim: _rank(claim["id"].rstrip("0123456789")) <= own)
        return {**self.shown, "claims": claims}

    def sample(self) -> str:
        """Every seat disputes some claims, so that the estimate counts every round."""
        claims = self.shown["claims"]
        disputed = claims[::5] if self.round == 1 else claims
        return "\n".join(f"- [{claim['id']}] dispute: {filler(20)}" for claim in disputed)


def _rank(letter: str) -> tuple[int, str]:
    """Z comes before AA."""
    return len(letter), letter


def rebuttals(debate: Debate) -> Batches:
    ledger, recipe = debate.ledger, debate.settings.recipe
    seats = [seat for seat in debate.settings.seats if seat.name in ledger.opinions]
    by_letter = sorted(seats, key=lambda seat: seat.letter)
    for round in range(1, debate.settings.rounds + 1):
        if not ledger.open_for(round):
            return
        challenger = by_letter[(round - 1) % len(seats)].name if recipe.challenger else None
        for speakers in [[seat] for seat in seats] if recipe.turns else [seats]:
            steps = [_step(debate, seat, round, seat.name == challenger) for seat in speakers]
            yield steps
            ledger.add_rebuttals(replies(steps), round, challenger)


def _step(debate: Debate, seat: SeatSettings, round: int, challenger: bool) -> RebuttalStep:
    ledger, in_turn = debate.ledger, debate.settings.recipe.turns
    # The blind opinions go in the order of their letters, which says nothing of the seats; then the turns as spoken.
    turns = sorted(ledger.transcript, key=lambda turn: (turn.round, "" if turn.round else ledger.letters[turn.seat]))
    shown = {
        "claims": debate.anonymous(ledger.standing() if in_turn else ledger.open_for(round)),
        "conversation": [{"letter": ledger.letters[turn.seat], "text": turn.text} for turn in turns if in_turn],
        "challenger": challenger,
    }
    closes = f"rebuttals/{round}/{seat.name}" if in_turn else f"rebuttals/{round}"
    return RebuttalStep(seat.name, seat.models, shown, seat, round, closes)
