"""What a session would send and cost. Nothing is sent, and no harness is started."""

from dataclasses import dataclass

from synapse.briefs.templates import Templates
from synapse.briefs.writer import Briefs
from synapse.catalog import listing as catalog
from synapse.config import load_config
from synapse.debate import steps
from synapse.debate.running import snapshot_of
from synapse.models.pool import Pool
from synapse.prepare.draft import Draft
from synapse.report.markdown import dollars, plural

CHARACTERS_PER_TOKEN = 4
REPLY_TOKENS = 700
"""A usual reply; about half of it is claims."""


@dataclass(frozen=True)
class PlannedCall:
    stage: str
    seat: str
    model: str
    tokens_in: int
    tokens_out: int
    cost: float | None


@dataclass(frozen=True)
class Estimate:
    calls: list[PlannedCall]
    """Every round is counted, though later ones may not be needed. What seats read with their own tools is not."""
    files: list[str]
    notes: list[str]

    @property
    def cost(self) -> float | None:
        priced = [call.cost for call in self.calls if call.cost is not None]
        return sum(priced) if priced else None

    def __str__(self) -> str:
        unpriced = sum(call.cost is None for call in self.calls)
        rest = f" plus {plural(unpriced, 'call')} of unknown cost" if unpriced and self.cost is not None else ""
        tokens = sum(call.tokens_in + call.tokens_out for call in self.calls)
        return f"{plural(len(self.calls), 'call')}, about {tokens:,} tokens, {dollars(self.cost)}{rest}"


async def estimate(draft: Draft, read_project: bool = True) -> Estimate:
    """Without `read_project` it is instant, and leaves out the files that seats without tools would be sent."""
    settings, pool = draft.settings, Pool(load_config(draft.access.config))
    calls, notes = [], list(draft.warnings)
    listed = catalog.cached()  # has the prices that a harness cannot give without being started
    offers = {offer.name: offer for offer in listed.models} if listed else {}

    def first(chain: list[str]) -> str:
        return next((model for model in chain if not pool.absent(model)), chain[0])

    def plan(stage: str, seat: str, model: str, tokens: int) -> None:
        harness, name = pool.find(model)
        cost, offer = harness.price(name, tokens, REPLY_TOKENS), offers.get(model)
        if cost is None and offer and offer.price_in is not None and offer.price_out is not None:
            cost = (tokens * offer.price_in + REPLY_TOKENS * offer.price_out) / 1e6
        calls.append(PlannedCall(stage, seat, model, tokens, REPLY_TOKENS, cost))

    async with pool, snapshot_of(draft.access.project if read_project else None, None) as snapshot:
        briefs = Briefs(Templates(draft.library), draft.problem, settings, draft.material, draft.access, snapshot)
        for seat in settings.seats:
            harness, name = pool.find(model := first(seat.models))
            brief = briefs.write(steps.opinion(settings, seat), harness.tools, draft.access.web, harness.context(name))
            plan("opinion", seat.name, model, len(brief.text) // CHARACTERS_PER_TOKEN)
            notes += brief.describe_selection()
            notes += [
                f"{seat.name} ({model}): {line}" for line in (brief.describe_cuts(), harness.absent(name)) if line
            ]
        said = len(settings.seats) * REPLY_TOKENS
        for opinion in calls * settings.rounds:
            plan("rebuttal", opinion.seat, opinion.model, opinion.tokens_in + said // 2)
        bare = len(briefs.write(steps.opinion(settings, settings.seats[0])).text) // CHARACTERS_PER_TOKEN
        lead = first(settings.lead)
        if settings.has_lead:
            plan("synthesis", "lead", lead, bare + said + said // 2 * bool(settings.rounds))
        if settings.has_critic:
            plan("critique", "critic", next((call.model for call in calls if call.model != lead), lead), bare + said)
        return Estimate(calls, list(snapshot.files) if snapshot else [], list(dict.fromkeys(notes)))
