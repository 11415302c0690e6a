"""One call that a session needs: its files, its models, and what counts as a usable reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from synapse.consensus.count import best_seats
from synapse.consensus.ledger import Ledger
from synapse.consensus.opinion import parse_opinion, spoken
from synapse.consensus.result import Passage, Result
from synapse.consensus.synthesis import parse_synthesis, reply_schema
from synapse.prepare.seats import Chair
from synapse.session.records import Settings, step_key


def reply_name(key: str) -> str:
    return f"{key}.json" if key == "synthesis" else f"{key}.md"


@dataclass(frozen=True)
class Step:
    stage: str
    seat: str
    models: list[str]
    chair: Chair | None = None
    round: int = 0
    shown: Mapping[str, Any] = field(default_factory=dict)
    """What its brief shows of the debate so far. Seats appear in it as letters only."""
    short: bool = False
    scored: bool = False

    @property
    def key(self) -> str:
        return step_key(self.stage, self.seat, self.round)

    @property
    def schema(self) -> dict[str, Any] | None:
        if self.stage != "synthesis":
            return None
        ids = [claim["id"] for claim in self.shown["claims"]]
        return reply_schema(ids, [seat["letter"] for seat in self.shown["seats"]], self.scored)

    def fault(self, reply: str) -> str | None:
        """Why the reply cannot be used."""
        if self.stage == "opinion":
            return None if parse_opinion(reply, self.short).given else "it gave no opinion"
        if self.stage != "synthesis":
            return None if spoken(reply) else "it holds nothing but thinking"
        if not (synthesis := parse_synthesis(reply)):
            return 'it is not a JSON object with "agreements" and "conflicts"'
        scores = {seat["letter"] for seat in self.shown["seats"]} & set(synthesis.scores)
        return 'it has no "scores"' if self.scored and not scores else None

    def whole(self, reply: str) -> bool:
        """Whether a reply file looks finished, rather than half written."""
        if self.stage == "opinion":
            return bool((opinion := parse_opinion(reply)).position and opinion.claims and opinion.reasoning)
        return self.stage == "synthesis" and spoken(reply).endswith("}") and reply.count("{") == reply.count("}")


def opinion(settings: Settings, chair: Chair) -> Step:
    return Step("opinion", chair.name, chair.models, chair, short=settings.short)


def rebuttal(settings: Settings, chair: Chair, ledger: Ledger, round: int) -> Step:
    turns = ledger.transcript if settings.recipe.turns else []
    shown = {
        "claims": _claims(ledger, 0 if turns else round),
        "conversation": [
            {"letter": ledger.letters[turn.seat], "text": turn.text} for turn in _by_letter(ledger, turns)
        ],
        "challenger": chair.name == challenger(settings, ledger, round),
    }
    return Step("rebuttal", chair.name, chair.models, chair, round, shown)


def synthesis(settings: Settings, ledger: Ledger, models: list[str]) -> Step:
    seats = [{"letter": ledger.letters[seat], "reasoning": one.reasoning} for seat, one in ledger.opinions.items()]
    shown = {"claims": _claims(ledger), "seats": sorted(seats, key=lambda seat: (len(seat["letter"]), seat["letter"]))}
    rounds = ledger.transcript[-1].round
    return Step("synthesis", "lead", models, None, rounds, shown, scored=settings.recipe.verdict == "judge")


def critique(ledger: Ledger, result: Result, models: list[str]) -> Step:
    groups = [(0, one.point, one.claims) for one in result.agreements]
    for number, conflict in enumerate(result.conflicts, 1):
        groups += [(number, f"{conflict.question} {one.option}", one.claims) for one in conflict.options]
    listed = [
        {"conflict": number, "text": text, "ids": [claim.id for claim in claims]}
        for number, text, claims in groups
        if claims
    ]
    answer = "" if len(best_seats(result.seats)) > 1 else result.answer  # a tie names its seats
    return Step("critique", "critic", models, shown={"claims": _claims(ledger), "groups": listed, "answer": answer})


def speakers(settings: Settings, ledger: Ledger) -> list[list[Chair]]:
    """Who speaks in a round, in groups that speak at once: everyone together, or each in turn."""
    seats = [seat for seat in settings.seats if seat.name in ledger.opinions]
    return [[seat] for seat in seats] if settings.recipe.turns else [seats]


def challenger(settings: Settings, ledger: Ledger, round: int) -> str | None:
    """A different seat each round."""
    seats = sorted(ledger.opinions, key=ledger.letters.__getitem__)
    return seats[(round - 1) % len(seats)] if settings.recipe.challenger else None


def _by_letter(ledger: Ledger, turns: list[Passage]) -> list[Passage]:
    """The blind opinions in the order of their letters, which says nothing of the seats; then the turns as spoken."""
    return sorted(turns, key=lambda turn: (turn.round, "" if turn.round else ledger.letters[turn.seat]))


def _claims(ledger: Ledger, round: int = 0) -> list[dict[str, Any]]:
    return [
        {
            "id": claim.id,
            "text": claim.text,
            "position": claim.position,
            "assigned": claim.assigned,
            "votes": sorted(
                (
                    {"letter": ledger.letters[vote.seat], "vote": vote.vote, "reason": vote.reason}
                    for vote in claim.votes
                ),
                key=lambda vote: vote["letter"],
            ),
        }
        for claim in (ledger.open_for(round) if round else ledger.standing())
    ]
