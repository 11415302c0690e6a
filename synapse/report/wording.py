"""Counts and costs in words, and seats' prose without the claim IDs that mean nothing to a reader."""

import re
from collections.abc import Mapping

from synapse.consensus.result import Claim, Usage
from synapse.text import clip

_ID = r"\b[A-Z]{1,2}\d+\b"
_VOTE = re.compile(r" \**(?:agree|dispute|withdraw)\**:")
_REFERENCE = re.compile(rf"`[^`\n]*`|\[(?P<bracketed>{_ID})\]|(?P<bare>{_ID})")


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    if 0 < cost < 1e-4:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:.2f}"


def spent(usage: Usage) -> str:
    reused = [f"{usage.reused} reused"] if usage.reused else []
    parts = [plural(usage.calls, "call"), *reused, f"{usage.seconds:.1f} s"]
    known = usage.tokens_in is not None and usage.tokens_out is not None
    parts.append(f"{usage.tokens_in:,} tokens in, {usage.tokens_out:,} out" if known else "tokens unknown")
    parts.append(dollars(usage.cost))
    if usage.cost is not None and usage.unpriced:
        parts[-1] += f" plus {plural(usage.unpriced, 'call')} of unknown cost"
    return ", ".join(parts)


def without_ids(text: str, claims: Mapping[str, Claim]) -> str:
    """What a seat said in a round, with the start of each claim in place of its ID."""

    def words(found: re.Match[str]) -> str:
        claim = claims.get(found["bracketed"] or found["bare"])
        if not claim:
            return found[0]
        quote = f"{claim.seat}'s “{clip(claim.text, 80)}”"
        return f"On {quote}:" if _VOTE.match(text, found.end()) else quote

    return _REFERENCE.sub(words, text)


def by_id(claims: list[Claim]) -> dict[str, Claim]:
    """The claims that an ID can mean. Blind opinions know no IDs, so a "B2" in one is the name of something real."""
    names = {name for claim in claims if not claim.round for name in re.findall(_ID, claim.text)}
    return {claim.id: claim for claim in claims if claim.id not in names}
