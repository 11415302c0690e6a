"""The lead groups the claims, and code counts the groups. A recipe without a lead is only counted."""

import json
from dataclasses import dataclass
from typing import Any

from synapse.briefs.step import Step, filler
from synapse.consensus.count import count
from synapse.consensus.opinion import spoken
from synapse.consensus.synthesis import parse_synthesis, reply_schema
from synapse.debate.state import Batches, Debate


@dataclass
class SynthesisStep(Step):
    stage = "synthesis"
    asked_twice = True
    scored: bool = False
    task: str | None = None
    rounds_held: int = 0

    @property
    def _letters(self) -> list[str]:
        return [seat["letter"] for seat in self.shown["seats"]]

    def variables(self) -> dict[str, Any]:
        return {**self.shown, "round": self.rounds_held}

    def prompts(self) -> dict[str, str]:
        return {"task": self.task} if self.task else {}

    def schema(self, small: bool) -> dict[str, Any]:
        return reply_schema(
            [claim["id"] for claim in self.shown["claims"]],
            self._letters,
            self.scored,
            "earlier_points" in self.shown,
            small,
        )

    def fault(self, reply: str) -> str | None:
        if not (grouping := parse_synthesis(reply)):
            return 'it is not a JSON object with "agreements" and "conflicts"'
        return 'it has no "scores"' if self.scored and not set(self._letters) & set(grouping.scores) else None

    def whole(self, reply: str) -> bool:
        return spoken(reply).endswith("}") and reply.count("{") == reply.count("}")

    def sample(self) -> str:
        points = [
            {"point": filler(18), "claims": [f"{one}{number}" for one in self._letters]} for number in range(1, 7)
        ]
        return json.dumps({"answer": filler(60), "agreements": points, "scores": dict.fromkeys(self._letters, 5)})


def synthesis(debate: Debate) -> Batches:
    settings, ledger, recipe = debate.settings, debate.ledger, debate.settings.recipe
    grouping = None
    if settings.has_lead:
        debate.lead = lead = _step(debate)
        yield [lead]
        grouping = parse_synthesis(lead.reply) if lead.reply else None
    result = debate.result = count(ledger, debate.seats(), recipe.verdict, grouping, recipe.choices)
    if settings.has_lead and not grouping:
        result.error = "No lead could group the claims, so they are listed ungrouped."
    if grouping and (review := settings.earlier_review):
        result.earlier_session = review.session
        debate.repeated = {number for number in grouping.repeats.values() if 0 < number <= len(review.points)}
        for claim in result.claims():
            number = grouping.repeats.get(claim.id, 0)
            claim.since = "open" if number in debate.repeated else "new"
            if number in debate.repeated:
                claim.dismissed = review.points[number - 1].dismissed
    reasons = {quote: task.dismissed for task in settings.dismissed for quote in task.quotes}
    for claim in result.claims():
        claim.dismissed = reasons.get(claim.text, claim.dismissed)


def _step(debate: Debate) -> SynthesisStep:
    ledger, recipe = debate.ledger, debate.settings.recipe
    seats = [{"letter": ledger.letters[seat], "reasoning": one.reasoning} for seat, one in ledger.opinions.items()]
    shown: dict[str, Any] = {
        "claims": debate.anonymous(ledger.standing()),
        "seats": sorted(seats, key=lambda seat: (len(seat["letter"]), seat["letter"])),
    }
    if review := debate.settings.earlier_review:
        shown["earlier_points"] = [point.text for point in review.points]
    held = ledger.transcript[-1].round
    return SynthesisStep(
        "lead", debate.leads(), shown, scored=recipe.verdict == "judge", task=recipe.task, rounds_held=held
    )
