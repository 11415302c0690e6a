"""A debate on made-up replies, which calls no model: to estimate a real one, and to try its prompts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from synapse.briefs.step import Step
from synapse.briefs.writer import Briefs
from synapse.catalog import listing
from synapse.catalog.listing import Offer
from synapse.debate.stages import batches
from synapse.debate.state import Debate
from synapse.models.base import Reading, by_hand
from synapse.models.pool import Pool
from synapse.report.wording import dollars, plural

CHARACTERS_PER_TOKEN = 4
REPLY_TOKENS = 700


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
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def cost(self) -> float | None:
        priced = [call.cost for call in self.calls if call.cost is not None]
        return sum(priced) if priced else None

    @property
    def unpriced(self) -> list[str]:
        """The seats whose cost is not known before they are called, each with its model."""
        calls = [call for call in self.calls if call.cost is None and not by_hand(call.model)]
        return list(dict.fromkeys(f"{call.seat} ({call.model})" for call in calls))

    def __str__(self) -> str:
        unpriced = sum(call.cost is None for call in self.calls)
        rest = f" plus {plural(unpriced, 'call')} of unknown cost" if unpriced and self.cost is not None else ""
        tokens = sum(call.tokens_in + call.tokens_out for call in self.calls)
        return f"{plural(len(self.calls), 'call')}, about {tokens:,} tokens, {dollars(self.cost)}{rest}"


def _rehearse(briefs: Briefs) -> Iterator[Step]:
    debate = Debate(briefs.settings, (lambda text: []) if briefs.access.project else None)
    for batch in batches(debate):
        for step in batch:
            step.reply = step.sample()
            yield step


def try_prompts(briefs: Briefs) -> None:
    """Render every stage in each of its forms, so that a broken prompt is found before anything is paid for."""
    briefs.variables |= {"attachments": [{"name": "a", "text": "b"}], "files": [{"name": "c", "text": "d"}]}
    tried = set()
    for step in _rehearse(briefs):
        form = (step.stage, min(step.round, 2), *step.prompts().values(), step.shown.get("challenger"))
        if form not in tried:
            tried.add(form)
            briefs.write(step, Reading.ITSELF, web=True, retry=True)
            briefs.write(step, Reading.PASSAGES)
    _ = briefs.system, briefs.location("project")


def estimate_calls(briefs: Briefs, pool: Pool) -> Estimate:
    calls, notes = [], list(briefs.snapshot.notes) if briefs.snapshot else []
    offers = listed_offers()
    for step in _rehearse(briefs):
        model = next((model for model in step.models if not pool.absent(model)), step.models[0])
        harness, name = pool.find(model)
        brief = briefs.write(step, harness.reading(name), briefs.access.web, harness.context(name))
        calls.append(planned(step, model, brief.text, pool, offers))
        if step.stage == "opinion":
            notes += [brief.passages.listing] if brief.passages else []
            notes += [f"{step.seat} ({model}): {line}" for line in (brief.cuts, harness.absent(name)) if line]
    return Estimate(calls, list(briefs.snapshot.files) if briefs.snapshot else [], list(dict.fromkeys(notes)))


def listed_offers() -> dict[str, Offer]:
    """The saved catalog by name. It has the prices that a harness gives only once it is started."""
    listed = listing.cached()
    return {offer.name: offer for offer in listed.models} if listed else {}


def planned(step: Step, model: str, brief: str, pool: Pool, offers: dict[str, Offer]) -> PlannedCall:
    """What one call is likely to cost, at list prices."""
    harness, name = pool.find(model)
    tokens = len(brief) // CHARACTERS_PER_TOKEN
    cost = harness.price(name, tokens, REPLY_TOKENS)
    offer = offers.get(model)
    if cost is None and offer and offer.price_in is not None and offer.price_out is not None:
        cost = (tokens * offer.price_in + REPLY_TOKENS * offer.price_out) / 1e6
    return PlannedCall(step.stage, step.seat, model, tokens, REPLY_TOKENS, cost)
