"""A model other than the lead looks for what could mislead in the result."""

from synapse.briefs.step import Step
from synapse.consensus.count import best_seats
from synapse.consensus.opinion import spoken
from synapse.debate.state import Batches, Debate


class CritiqueStep(Step):
    stage = "critique"


def critique(debate: Debate) -> Batches:
    result = debate.result
    if not debate.settings.has_critic or result.error:
        return
    groups = [(0, one.point, one.claims) for one in result.agreements]
    for number, conflict in enumerate(result.conflicts, 1):
        groups += [(number, f"{conflict.question} {one.option}", one.claims) for one in conflict.options]
    shown = {
        "claims": debate.anonymous(debate.ledger.standing()),
        "groups": [
            {"conflict": number, "text": text, "ids": [claim.id for claim in claims]}
            for number, text, claims in groups
            if claims
        ],
        "answer": "" if len(best_seats(result.seats)) > 1 else result.answer,  # a tie's answer names its seats
    }
    lead = debate.lead.call.model if debate.lead and debate.lead.call else None
    step = CritiqueStep("critic", sorted(debate.leads(), key=lambda model: model == lead), shown)
    yield [step]
    result.critique = spoken(step.reply or "")
