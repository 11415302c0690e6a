"""The count. A model may group claims; only this code decides what is agreed, in conflict, or one seat's alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from msgspec.structs import asdict

from synapse.consensus.clashes import clash, sides_of
from synapse.consensus.ledger import Ledger
from synapse.consensus.letters import without_letters
from synapse.consensus.positions import choice_of, equal_groups
from synapse.consensus.result import (
    WEIGHTS,
    Agreement,
    Claim,
    Conflict,
    Consequence,
    Finding,
    Option,
    Result,
    Seat,
    Verdict,
    Weight,
)
from synapse.consensus.synthesis import Group, Split, Synthesis
from synapse.consensus.verdicts import verdict_of
from synapse.text import clip

WHICH = "Which position is right?"


def quorum(answered: int, seats: int) -> bool:
    return answered * 2 > seats


def count(
    ledger: Ledger, seats: list[Seat], verdict: Verdict, synthesis: Synthesis | None, choices: Sequence[str] = ()
) -> Result:
    """The result, in which every claim of the ledger stands exactly once."""
    synthesis = _by_majority(ledger, choices) if verdict == "majority" else synthesis or Synthesis()
    if verdict != "majority" and not ledger.first_rules:
        synthesis = without_letters(synthesis, ledger)
    result = Result(verdict=verdict, seats=seats, answer=synthesis.answer)
    for seat in seats:
        position = ledger.positions.get(seat.name)
        seat.answered = seat.name in ledger.opinions
        seat.letter = ledger.letters[seat.name]
        seat.position = position.text if position else None
        seat.choice = verdict_of(seat.position, ledger.since_position(seat.name), choices)
        if seat.answered:
            seat.learned = synthesis.learned.get(seat.letter, "")
            seat.score = synthesis.scores.get(seat.letter) if verdict == "judge" else None
    result.choices = {choice: [seat.name for seat in seats if seat.choice == choice] for choice in choices}
    result.tallied = bool(choices) and verdict != "majority" and not ledger.first_rules
    if verdict != "none":
        _Count(ledger, result, choices).place(synthesis)
    placed = {claim.id for claim in result.claims()}
    result.findings += [_finding(claim) for claim in ledger.claims.values() if claim.id not in placed and claim.stands]
    result.withdrawn = [claim for claim in ledger.claims.values() if not claim.stands]
    result.agreements.sort(key=lambda agreement: (WEIGHTS.index(agreement.weight), -len(agreement.seats)))
    result.findings.sort(key=lambda finding: WEIGHTS.index(finding.weight))
    result.weighed = any(group.weight for group in synthesis.groups)
    result.compared = ledger.first_rules or _compared(ledger, result)
    verdicts_differ = result.tallied and sum(map(bool, result.choices.values())) > 1
    result.agreement = _percentage(result) if result.compared and not verdicts_differ else None
    result.warnings = list(_cautions(ledger, result, synthesis))
    if verdict == "judge":
        result.answer = _best_opinion(ledger, seats)
    if len(seats) == 1:
        result.answer = seats[0].position or ""
    return result


class _Count:
    """Gives each claim one place: first the lead's conflicts, then positions that clash, then the lead's points."""

    def __init__(self, ledger: Ledger, result: Result, choices: Sequence[str]) -> None:
        self.result, self.choices = result, choices
        self.guarded = not ledger.first_rules
        self.free = {claim.id: claim for claim in ledger.claims.values() if claim.stands and not claim.assigned}
        self.loose: list[Claim] = []
        """Claims that lost the place that the lead gave them. Each counts alone."""
        self.order = {seat.name: index for index, seat in enumerate(result.seats)}
        tallied = result.seats if result.tallied else []
        self.verdicts = {ledger.positions[seat.name].id: seat.choice for seat in tallied if seat.position}
        """By the ID of its position, each seat's choice."""

    def place(self, synthesis: Synthesis) -> None:
        of_verdicts = [split for split in synthesis.conflicts if self.about_verdicts(split)]
        for split in [split for split in synthesis.conflicts if self.two_sided(split) and split not in of_verdicts]:
            options = [self.option(group.text, self.take(group)) for group in split.options]
            if self.conflict(Conflict(split.question, options, split.recommended, split.check, kind=split.kind)):
                for option, group in zip(options, split.options, strict=True):
                    self.add_consequences(option, group.then)
        if self.guarded and self.result.verdict != "majority":
            positions = [claim for claim in self.free.values() if claim.position and claim.id not in self.verdicts]
            if len(sides := sides_of(positions, self.choices)) > 1:
                self.clashing([self.take(Group("", [claim.id for claim in side])) for side in sides])
        # Nobody ticks a verdict, so what the lead hung on one applies in any case.
        left_over = [point for split in of_verdicts for option in split.options for point in option.then]
        findings = [replace(group, weight=group.weight or "note") for group in synthesis.findings]
        for group in [*synthesis.agreements, *findings, *left_over]:
            self.point(group, self.take(group))
        for claim in [*self.loose, *self.free.values()]:
            if claim.votes:
                self.settle(self.option("", [claim]))

    def two_sided(self, split: Split) -> bool:
        sides = [{self.free[id].seat for id in group.ids if id in self.free} for group in split.options]
        return sum(map(bool, sides)) > 1 and len(set().union(*sides)) > 1

    def about_verdicts(self, split: Split) -> bool:
        """Whether it sets different verdicts against each other, and has no other matter between its sides."""
        if len({self.verdicts[id] for group in split.options for id in group.ids if id in self.verdicts}) < 2:
            return False
        others = [Group("", [id for id in group.ids if id not in self.verdicts]) for group in split.options]
        named = any(choice_of(group.text, self.choices) for group in split.options)
        return named or not self.two_sided(replace(split, options=others))

    def take(self, group: Group) -> list[Claim]:
        """The group's claims that exist, stand, and have no place yet."""
        claims = [self.free.pop(id) for id in group.ids if id in self.free]
        return sorted(claims, key=lambda claim: self.order[claim.seat])

    def ordered(self, names: Iterable[str]) -> list[str]:
        return sorted(set(names), key=self.order.__getitem__)

    def wording(self, text: str, claims: list[Claim]) -> str:
        """The lead's words, unless it gave none or they say the opposite of a claim."""
        if text and not (self.guarded and any(clash(text, claim.text) for claim in claims)):
            return text
        return clip(claims[0].text, 160) if claims else ""

    def option(self, text: str, claims: list[Claim]) -> Option:
        backers = {seat for claim in claims for seat in (claim.seat, *claim.voters("agree"))}
        objectors = {seat for claim in claims for seat in claim.voters("dispute")}
        return Option(self.wording(text, claims), self.ordered(backers - objectors), claims)

    def add_consequences(self, option: Option, points: list[Group]) -> None:
        """Their claims stand in the option, but add no seat to it: to say what follows from it is not to back it."""
        for point in points if option.seats else []:
            undisputed = [id for id in point.ids if id in self.free and not self.free[id].voters("dispute")]
            option.claims += self.take(Group("", undisputed))
            if claims := [claim for claim in option.claims if claim.id in point.ids]:
                ids = [claim.id for claim in claims]
                option.then.append(Consequence(self.wording(point.text, claims), point.weight or "should", ids))

    def conflict(self, conflict: Conflict) -> bool:
        """Keep it if two of its options are backed, by two seats."""
        backed = [option for option in conflict.options if option.seats]
        holds = len(backed) > 1 and len({seat for option in backed for seat in option.seats}) > 1
        self.loose += [claim for option in conflict.options if not (holds and option.seats) for claim in option.claims]
        if holds:
            conflict.question, conflict.options = conflict.question or WHICH, backed
            self.result.conflicts.append(conflict)
        return holds

    def clashing(self, sides: list[list[Claim]]) -> None:
        self.conflict(Conflict(WHICH, [self.option("", side) for side in sides]))

    def point(self, group: Group, claims: list[Claim]) -> None:
        """Claims that code can tell apart are never one point, whatever the lead says."""
        verdicts = [claim for claim in claims if claim.id in self.verdicts]
        if len({self.verdicts[claim.id] for claim in verdicts}) > 1 and not self.shared_reason(group, verdicts):
            for choice in dict.fromkeys(self.verdicts[claim.id] for claim in verdicts):
                self.settle(self.option("", [claim for claim in verdicts if self.verdicts[claim.id] == choice]))
            claims = [claim for claim in claims if claim not in verdicts]
        choices = () if self.verdicts else self.choices
        sides = sides_of(claims, choices, by_words=self.guarded and self.result.verdict != "majority")
        if len(sides) > 1:
            self.clashing(sides)
            self.loose += [claim for claim in claims if not any(claim in side for side in sides)]
        elif claims:
            self.settle(self.option(group.text, claims), group.weight)

    def shared_reason(self, group: Group, verdicts: list[Claim]) -> bool:
        """Seats that chose differently can share a point that names no choice and has a word of each one's reason."""
        words = set(re.findall(r"\w{4,}", group.text.casefold()))
        if any(word.startswith(choice.casefold()) for word in words for choice in self.choices):
            return False
        return bool(group.weight) and all(any(word in claim.text.casefold() for word in words) for claim in verdicts)

    def settle(self, group: Option, weight: Weight | None = None) -> None:
        """Make the group a conflict, an agreement or a finding, by its votes and its seats."""
        disputes = [vote for claim in group.claims for vote in claim.votes if vote.vote == "dispute"]
        if disputes:
            reasons = " ".join(dict.fromkeys(f"“{clip(vote.reason, 200)}”" for vote in disputes if vote.reason))
            objection = Option(f"No: {reasons or 'no reason given'}", self.ordered(one.seat for one in disputes), [])
            then = [Consequence(group.option, weight, [claim.id for claim in group.claims])] if weight else []
            holds = Option("Yes, it holds", group.seats, group.claims, then)
            self.conflict(Conflict(f"Does this hold? {group.option}", [holds, objection], kind="fact"))
        elif len(group.seats) > 1:
            blind = {claim.seat for claim in group.claims if claim.round == 0}
            late = [seat for seat in group.seats if seat not in blind]
            self.result.agreements.append(Agreement(group.option, group.seats, group.claims, late, weight or "should"))
        elif weight:
            self.result.findings += [_finding(claim, group.option, weight) for claim in group.claims]


def _finding(claim: Claim, point: str = "", weight: Weight = "note") -> Finding:
    return Finding(**asdict(claim), point=point, weight=weight)


def _compared(ledger: Ledger, result: Result) -> bool:
    """Whether code or the lead has set the seats' positions side by side."""
    positions = ledger.positions.values()
    if len(positions) < 2 or all(seat.choice for seat in result.seats if seat.answered):
        return True
    groups = [agreement.claims for agreement in result.agreements]
    groups += [[claim for option in conflict.options for claim in option.claims] for conflict in result.conflicts]
    held = [sum(claim.position for claim in claims) for claims in groups]
    if sum(held) == len(positions) or max(held, default=0) > 1:
        return True
    return len(equal_groups([claim.text for claim in positions])) == 1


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
    tied = "\n\n".join(f"# Tied: {opinion.seat}\n\n{opinion.text}" for opinion in opinions)
    return opinions[0].text if len(opinions) == 1 else tied
