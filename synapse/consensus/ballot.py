"""A rebuttal as votes on claims, and whatever it adds."""

import re
from dataclasses import dataclass
from typing import Literal

from synapse.consensus.markdown import prose_lines
from synapse.consensus.opinion import Opinion, labelled, spoken

Kind = Literal["agree", "dispute", "withdraw"]
CLAIM_ID = r"[A-Za-z]{1,2}\d{1,6}"
_IDS = rf"(?P<ids>(?:[\[(*_`]*+{CLAIM_ID}\b[\])*_`]*+(?:,| and| &)? *+){{1,40}})"
_VERB = r"[*_`]*+(?P<verb>agree|dispute|disagree|do not agree|don['’]t agree|withdraw)[sdn]?\b[*_`]*+"
_START = r"[ \t]*+(?:(?:[-*+|]|\d+[.)]|#+) *+)?(?:claim )?"
_VOTES = [
    re.compile(rf"{_START}{_IDS}[-–—:|*_ ]*+(?:I )?{_VERB}(?!\?|/)(?P<reason>.*)", re.IGNORECASE),
    re.compile(rf"{_START}(?:I )?{_VERB}:? *+(?:with )?{_IDS}(?P<reason>.*)", re.IGNORECASE),
]
_NEW_BLOCK = re.compile(r"[-*+#|>]|\d+[.)]|\[?[A-Z]{1,2}\d+\]|(?:new )?(?:position|claims|reasoning)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Ballot:
    votes: list[tuple[str, Kind, str]]
    """Claim ID, vote and reason, in the order written."""
    added: Opinion


def parse_ballot(reply: str) -> Ballot:
    text = spoken(reply)
    lines = text.split("\n")
    found: list[tuple[re.Match[str], list[str]]] = []
    last = None
    for number, line in prose_lines(text):
        if vote := _VOTES[0].match(line) or _VOTES[1].match(line):
            found.append((vote, [vote["reason"]]))
        elif last == number - 1 and line.strip() and not _NEW_BLOCK.match(line):
            found[-1][1].append(line.strip())
        else:
            continue
        lines[number], last = "", number
    votes: list[tuple[str, Kind, str]] = []
    for vote, words in found:
        verb = vote["verb"].lower()
        kind: Kind = "agree" if verb == "agree" else "withdraw" if verb == "withdraw" else "dispute"
        reason = re.sub(r"^[\s:.,|–—-]*(?:\*\*\s)?", "", " ".join(words)).rstrip(" |")
        votes += [(claim.upper(), kind, reason) for claim in re.findall(CLAIM_ID, vote["ids"])]
    return Ballot(votes, labelled("\n".join(lines)) or Opinion())
