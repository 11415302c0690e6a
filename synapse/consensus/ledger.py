"""Every claim of a session under its ID, with the votes that stand on it."""

import re
from collections import Counter
from collections.abc import Mapping

from synapse.consensus.ballot import parse_ballot
from synapse.consensus.opinion import Opinion, parse_opinion, spoken
from synapse.consensus.positions import equal_groups
from synapse.consensus.result import Claim, Passage, Vote

_UNCHANGED = re.compile(
    r"[\W_]*+(?:(?:my |the )?position (?:is |remains |has )?)?"
    r"(?:(?:unchanged|not changed|no changes?|(?:the )?same(?: as before)?|none|n/a|stands)"
    r"[*_)]*+ *+(?:[.:;,—–]|-(?!\w)|$)"
    r"|I (?:maintain|keep|stand by) my (?:\w+ )?position)",
    re.IGNORECASE,
)


def letter(index: int) -> str:
    """A, B, … Z, AA, AB, …"""
    before, last = divmod(index, 26)
    return (letter(before - 1) if before else "") + chr(ord("A") + last)


class Ledger:
    def __init__(self, letters: Mapping[str, str], short: bool = False, first_rules: bool = False) -> None:
        self.letters = letters
        self.short = short
        self.first_rules = first_rules
        """Read and count as version 0.1.0 did, so that the IDs and conflicts of a session it stored stay the same."""
        self.claims: dict[str, Claim] = {}
        self.opinions: dict[str, Opinion] = {}
        """By seat, for the seats that answered."""
        self.positions: dict[str, Claim] = {}
        self.transcript: list[Passage] = []
        self.unread: dict[str, list[str]] = {}
        """By seat, the claims that it wrote about without a clear vote."""
        self._counts: Counter[str] = Counter()

    def add_opinions(self, replies: Mapping[str, str]) -> None:
        for seat, reply in replies.items():
            if self.first_rules:  # version 0.1.0 took this tag for the end of thinking, even inside code
                reply = reply.rpartition("\n</think>")[2]
            if (opinion := parse_opinion(reply, self.short, self.first_rules)).given:
                self.opinions[seat] = opinion
                self.transcript.append(Passage(seat, spoken(reply)))
                self._add(seat, opinion, 0, assigned=False)

    def add_rebuttals(self, replies: Mapping[str, str], round: int, challenger: str | None = None) -> None:
        """Replies written at the same time: none can vote on a claim that another of them adds."""
        ballots = {seat: parse_ballot(reply, self.first_rules) for seat, reply in replies.items()}
        for seat, ballot in ballots.items():
            self.transcript.append(Passage(seat, spoken(replies[seat]), round))
            if unread := [id for id in ballot.unread if id in self.claims and self.claims[id].seat != seat]:
                self.unread.setdefault(seat, []).extend(unread)
            for claim_id, kind, reason in ballot.votes:
                claim = self.claims.get(claim_id)
                if claim and claim.seat == seat and kind == "withdraw":
                    self._withdraw(claim, reason)
                elif claim and claim.seat != seat and kind != "withdraw":
                    claim.votes = [vote for vote in claim.votes if vote.seat != seat]
                    claim.votes.append(Vote(seat, kind, reason, round))
        for seat, ballot in ballots.items():
            new, old, claims = ballot.added.position or "", self.positions.get(seat), ballot.added.claims
            # Version 0.1.0 read "Same-site…" as "Same - site…".
            restated = _UNCHANGED.match(new.replace("-", " - ") if self.first_rules else new)
            if restated and re.search(r"\w", new[restated.end() :]) and not self.first_rules:
                claims = [*claims, new]  # no change of mind, but it says more than that
            if restated or (old and len(equal_groups([old.text, new])) == 1):
                new = ""
            if new and old:
                self._withdraw(old, "It took a new position.")
            self._add(seat, Opinion(new, claims), round, assigned=seat == challenger)

    def since_position(self, seat: str) -> list[str]:
        """The seat's reply that holds its position, and its later ones. There are none if it withdrew its position."""
        position, opinion = self.positions.get(seat), self.opinions.get(seat)
        if opinion and opinion.position and not position:
            return []
        first = position.round if position else 0
        return [passage.text for passage in self.transcript if passage.seat == seat and passage.round >= first]

    def _withdraw(self, claim: Claim, reason: str) -> None:
        claim.withdrawn = reason
        if self.positions.get(claim.seat) is claim:
            del self.positions[claim.seat]

    def _add(self, seat: str, opinion: Opinion, round: int, assigned: bool) -> None:
        texts = [(opinion.position, True)] if opinion.position else []
        for text, position in [*texts, *((text, False) for text in opinion.claims)]:
            self._counts[seat] += 1
            claim_id = f"{self.letters[seat]}{self._counts[seat]}"
            self.claims[claim_id] = Claim(claim_id, seat, text, position, round, assigned and not position)
            if position:
                self.positions[seat] = self.claims[claim_id]

    def standing(self) -> list[Claim]:
        """The claims not withdrawn, in the order of their letters, which says nothing of the seats."""
        claims = [claim for claim in self.claims.values() if claim.withdrawn is None]
        return sorted(claims, key=lambda claim: (len(self.letters[claim.seat]), self.letters[claim.seat]))

    def open_for(self, round: int) -> list[Claim]:
        """What a rebuttal round carries: what is disputed or new. The challenger's assigned case alone opens none."""
        claims = [claim for claim in self.standing() if claim.round == round - 1 or claim.voters("dispute")]
        return claims if any(not claim.assigned for claim in claims) else []
