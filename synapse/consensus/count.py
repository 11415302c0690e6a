"""The count. A model may group claims; only this code decides what is agreed, in conflict, or one seat's alone."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from synapse.consensus.ledger import Ledger
from synapse.consensus.markdown import clip
from synapse.consensus.positions import choice_of, equal_groups, stance
from synapse.consensus.result import Agreement, Claim, Conflict, Option, Result, Seat, Verdict
from synapse.consensus.synthesis import Group, Split, Synthesis

WHICH = "Which position is right?"


def quorum(answered: int, seats: int) -> bool:
    return answered * 2 > seats


def count(
    ledger: Ledger, seats: list[Seat], verdict: Verdict, synthesis: Synthesis | None, choices: Sequence[str] = ()
) -> Result:
    """The result, in which every claim of the ledger stands exactly once."""
    synthesis = _by_majority(ledger, choices) if verdict == "majority" else synthesis or Synthesis()
    result = Result(verdict=verdict, seats=seats, answer=synthesis.answer)
    for seat in seats:
        position = ledger.positions.get(seat.name)
        seat.answered = seat.name in ledger.opinions
        seat.letter = ledger.letters[seat.name]
        seat.position = position.text if position else None
        seat.choice = choice_of(seat.position, choices)
        if seat.answered:
            seat.learned = synthesis.learned.get(seat.letter, "")
            seat.score = synthesis.scores.get(seat.letter) if verdict == "judge" else None
    result.choices = {choice: [seat.name for seat in seats if seat.choice == choice] for choice in choices}
    if verdict != "none":
        _Count(ledger, result, choices).place(synthesis)
    placed = {claim.id for claim in result.claims()}
    result.findings = [claim for claim in ledger.claims.values() if claim.id not in placed and claim.withdrawn is None]
    result.withdrawn = [claim for claim in ledger.claims.values() if claim.withdrawn is not None]
    result.agreement = _percentage(result)
    result.warnings = list(_cautions(ledger, result, synthesis))
    if verdict == "judge":
        result.answer = _best_opinion(ledger, seats)
    if len(seats) == 1:
        result.answer = seats[0].position or ""
    return result


class _Count:
    def __init__(self, ledger: Ledger, result: Result, choices: Sequence[str]) -> None:
        self.result, self.choices = result, choices
        self.free = {c.id: c for c in ledger.claims.values() if c.withdrawn is None and not c.assigned}
        self.loose: list[Claim] = []
        self.order = {seat.name: index for index, seat in enumerate(result.seats)}

    def place(self, synthesis: Synthesis) -> None:
        for split in [split for split in synthesis.conflicts if self.two_sided(split)]:
            options = [self.option(group.text, self.take(group)) for group in split.options]
            self.conflict(Conflict(split.question, options, split.recommended, split.check))
        for group in synthesis.agreements:
            self.group(group.text, self.take(group))
        for claim in [*self.loose, *self.free.values()]:
            self.alone(claim)

    def two_sided(self, split: Split) -> bool:
        sides = [{self.free[id].seat for id in group.ids if id in self.free} for group in split.options]
        return sum(map(bool, sides)) > 1 and len(set().union(*sides)) > 1

    def take(self, group: Group) -> list[Claim]:
        """The group's claims that exist, stand, and have no place yet."""
        claims = [self.free.pop(id) for id in group.ids if id in self.free]
        return sorted(claims, key=lambda claim: self.order[claim.seat])

    def ordered(self, names: Iterable[str]) -> list[str]:
        return sorted(set(names), key=self.order.__getitem__)

    def option(self, text: str, claims: list[Claim]) -> Option:
        backers = {seat for claim in claims for seat in (claim.seat, *claim.voters("agree"))}
        objectors = {seat for claim in claims for seat in claim.voters("dispute")}
        return Option(text or (clip(claims[0].text, 160) if claims else ""), self.ordered(backers - objectors), claims)

    def conflict(self, conflict: Conflict) -> None:
        """Keep it if two of its options are backed, by two seats. Claims that lose their place count alone."""
        backed = [option for option in conflict.options if option.seats]
        holds = len(backed) > 1 and len({seat for option in backed for seat in option.seats}) > 1
        self.loose += [claim for option in conflict.options if not (holds and option.seats) for claim in option.claims]
        if holds:
            conflict.question, conflict.options = conflict.question or WHICH, backed
            self.result.conflicts.append(conflict)

    def group(self, point: str, claims: list[Claim]) -> None:
        sides: dict[str | None, list[Claim]] = {}
        for claim in claims:
            sides.setdefault(stance(claim.text, self.choices) if claim.position else None, []).append(claim)
        unsided = sides.pop(None, [])
        if len(sides) > 1:  # a yes and a no are never one point, whatever the lead says
            self.conflict(Conflict(WHICH, [self.option("", side) for side in sides.values()]))
            self.loose += unsided
        elif claims:
            self.settle(self.option(point, claims))

    def alone(self, claim: Claim) -> None:
        if claim.votes:
            self.settle(self.option("", [claim]))

    def settle(self, group: Option) -> None:
        disputes = [vote for claim in group.claims for vote in claim.votes if vote.vote == "dispute"]
        if disputes:
            reasons = dict.fromkeys(f"“{clip(vote.reason, 200)}”" for vote in disputes if vote.reason)
            objection = Option(
                f"No: {' '.join(reasons) or 'no reason given'}", self.ordered(v.seat for v in disputes), []
            )
            holds = Option("Yes, it holds", group.seats, group.claims)
            self.conflict(Conflict(f"Does this hold? {group.option}", [holds, objection]))
        elif len(group.seats) > 1:
            blind = {claim.seat for claim in group.claims if claim.round == 0}
            late = [seat for seat in group.seats if seat not in blind]
            self.result.agreements.append(Agreement(group.option, group.seats, group.claims, late))


def _cautions(ledger: Ledger, result: Result, synthesis: Synthesis) -> Iterator[str]:
    """Where the count may show less dissent than there was."""
    for seat, ids in ledger.unread.items():
        yield f"{seat} gave no clear vote on {clip(', '.join(dict.fromkeys(ids)), 100)}, which counts as silence."
    if result.verdict == "majority":
        if without := [seat for seat in ledger.opinions if seat not in ledger.positions]:
            yield f"No position could be read from {', '.join(without)}, so it is in no vote."
        return
    if any(not any(id in ledger.claims for one in split.options for id in one.ids) for split in synthesis.conflicts):
        yield "The lead also named a conflict with no claim behind it, which is not counted. See synthesis.json."
    if result.verdict != "none" and sum(map(bool, result.choices.values())) > 1 and not result.conflicts:
        yield "The seats' verdicts differ, though the lead grouped no conflict."


def _percentage(result: Result) -> int | None:
    sides = [len(agreement.seats) for agreement in result.agreements]
    sides += [max(len(option.seats) for option in conflict.options) for conflict in result.conflicts]
    return int(Fraction(100 * sum(sides), len(sides) * result.answering) + Fraction(1, 2)) if sides else None


def _by_majority(ledger: Ledger, choices: Sequence[str]) -> Synthesis:
    positions = list(ledger.positions.values())
    equal = [[positions[i] for i in group] for group in equal_groups([claim.text for claim in positions], choices)]
    groups = [
        Group(choice_of(same[0].text, choices) or clip(same[0].text, 300), [c.id for c in same]) for same in equal
    ]
    rival = max(len(equal[1]) if len(equal) > 1 else 0, len(ledger.opinions) - len(positions))
    answer = equal[0][0].text if equal and len(equal[0]) > rival else ""
    return Synthesis(answer, groups) if len(groups) == 1 else Synthesis(answer, [], [Split(WHICH, groups)])


def best_seats(seats: list[Seat]) -> list[str]:
    """The seats with the judge's highest score: more than one is a tie."""
    top = max((seat.score for seat in seats if seat.score is not None), default=None)
    return [seat.name for seat in seats if top is not None and seat.score == top]


def _best_opinion(ledger: Ledger, seats: list[Seat]) -> str:
    best = best_seats(seats)
    opinions = [passage for passage in ledger.transcript if passage.round == 0 and passage.seat in best]
    if len(opinions) == 1:
        return opinions[0].text
    return "\n\n".join(f"# Tied: {opinion.seat}\n\n{opinion.text}" for opinion in opinions)
