"""Every seat answers the problem, at once and without seeing the others."""

from dataclasses import dataclass

from synapse.briefs.step import Step, filler
from synapse.consensus.count import quorum
from synapse.consensus.opinion import parse_opinion
from synapse.debate.state import Batches, Debate, replies
from synapse.errors import SynapseError


class NoQuorum(SynapseError):
    """Too few seats answered to make a report."""


@dataclass
class OpinionStep(Step):
    stage = "opinion"
    reads_project = True
    short: bool = False

    def fault(self, reply: str) -> str | None:
        return None if parse_opinion(reply, self.short).given else "it gave no opinion"

    def whole(self, reply: str) -> bool:
        opinion = parse_opinion(reply)
        return bool(opinion.position and opinion.claims and opinion.reasoning)

    def sample(self) -> str:
        claims = "".join(f"- {filler(30)}\n" for _ in range(8))
        return f"## Position\n{filler(20)}\n\n## Claims\n{claims}\n## Reasoning\n{filler(130)}"


def opinions(debate: Debate) -> Batches:
    settings = debate.settings
    debate.opinions = [
        OpinionStep(seat.name, seat.models, speaker=seat, closes="opinions", short=settings.short)
        for seat in settings.seats
    ]
    yield debate.opinions
    debate.ledger.add_opinions(replies(debate.opinions))
    answered = len(debate.ledger.opinions)
    if not quorum(answered, len(settings.seats)):
        saved = {0: "", 1: " Its opinion is saved."}.get(answered, " Their opinions are saved.")
        missing = [f"{seat.name} ({seat.model}): {seat.error}" for seat in debate.seats() if seat.error]
        raise NoQuorum("\n".join([f"only {answered} of {len(settings.seats)} seats answered.{saved}", *missing]))
