"""A debate so far: what its stages read and add to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from synapse.briefs.step import Step
from synapse.consensus.ledger import Ledger
from synapse.consensus.result import Claim, Location, Result, Seat
from synapse.session.records import Settings

Batches = Iterator[Sequence[Step]]
Locate = Callable[[str], list[Location]]
"""The citations in a text that exist in the project."""


class Debate:
    def __init__(self, settings: Settings, locate: Locate | None = None) -> None:
        """There is no `locate` where there is no project to read."""
        self.settings, self.locate = settings, locate
        self.ledger = Ledger(
            {seat.name: seat.letter for seat in settings.seats}, settings.short, first_rules=settings.rules == 1
        )
        self.opinions: Sequence[Step] = []
        self.lead: Step | None = None
        self.result = Result()
        self.repeated: set[int] = set()
        """The numbers of an earlier review's points that a seat has made again."""

    def seats(self) -> list[Seat]:
        """Who answered for each seat, or why nobody did."""
        seats = []
        for step in self.opinions:
            seat = Seat(step.seat, step.call.who if step.call else step.models[0])
            if step.seat not in self.ledger.opinions:
                seat.error = (step.call and step.call.error) or "no reply."
            seats.append(seat)
        return seats

    def models(self) -> dict[str, str]:
        """The model that gave each seat's opinion, as it was named."""
        answered = [step for step in self.opinions if step.seat in self.ledger.opinions]
        return {step.seat: step.call.model if step.call else step.models[0] for step in answered}

    def leads(self) -> list[str]:
        """The lead, then the rest of the panel. A model that has just failed goes last, unless it was named."""
        worked = self.models().values()
        firsts = [step.models[0] for step in self.opinions]
        panel = [model for step in self.opinions for model in step.models if model in worked or model in firsts]
        failed = set(firsts) - set(worked)
        named = self.settings.lead if self.settings.lead_named else []
        rest = sorted([*self.settings.lead, *panel], key=lambda model: model in failed)
        return list(dict.fromkeys([*named, *rest]))

    def anonymous(self, claims: Iterable[Claim]) -> list[dict[str, Any]]:
        """Claims as a brief shows them, with letters in place of the seats' names."""
        letters = self.ledger.letters
        return [
            {
                "id": claim.id,
                "text": claim.text,
                "position": claim.position,
                "assigned": claim.assigned,
                "votes": [
                    {"letter": letters[vote.seat], "vote": vote.vote, "reason": vote.reason}
                    for vote in sorted(claim.votes, key=lambda vote: letters[vote.seat])
                ],
            }
            for claim in claims
        ]


def replies(steps: Iterable[Step]) -> dict[str, str]:
    """The usable replies, by seat."""
    return {step.seat: step.reply for step in steps if step.reply is not None}
