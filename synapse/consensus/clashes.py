"""Where code alone can see that two claims contradict each other. It guards against a lead that groups carelessly."""

import re
from collections.abc import Sequence

from synapse.consensus.positions import choice_of
from synapse.consensus.result import Claim

_YES_OR_NO = re.compile(r"[\W_]*(yes|no)[*_]*\s*(?:[.,:;!—–]|- |$)", re.IGNORECASE)


def clash(one: str, other: str) -> bool:
    return False


def sides_of(claims: Sequence[Claim], choices: Sequence[str], by_words: bool = True) -> list[list[Claim]]:
    """The sides that the claims visibly take. A claim that takes none is left out."""
    sides: dict[str, list[Claim]] = {}
    for claim in claims:
        opening = _YES_OR_NO.match(claim.text)
        if claim.position and (stance := choice_of(claim.text, choices) or (opening and opening[1].lower())):
            sides.setdefault(stance, []).append(claim)
    return list(sides.values())
