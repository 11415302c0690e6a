"""A rebuttal as votes on claims, and whatever it adds.

A word is a vote only where it stands as a label: "A1 agrees with B1" is prose, and "agree in part" is no agreement.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

from synapse.consensus.opinion import Opinion, read_sections, spoken
from synapse.text import fences, prose_lines

Kind = Literal["agree", "dispute", "withdraw"]
CLAIM_ID = r"[A-Za-z]{1,2}\d{1,6}"
_BOLD = r"[*_`]*+"
_START = r"[ \t]*+(?:(?:[-*+|]|\d++[.)]|#++) *+)?"
_IDS = (
    rf"(?P<ids>(?:{_BOLD}(?:claim )?[\[(]?{CLAIM_ID}\b[\])]?{_BOLD}(?: *+(?:[,/&]|and))? *+){{1,40}}+)"
    r"(?:\((?:position|assigned)\))?"
)
_VERB = (
    rf"{_BOLD}(?:vote:{_BOLD} *+{_BOLD})?(?:I )?(?:(?!partly|partially|mostly|largely)\w*ly )?"
    rf"(?P<verb>agreed?|disputed?|disagree|do not agree|don['’]t agree|withdrawn?)\b{_BOLD}"
)
_REASON = r"(?: with this)?(?= *+(?:[:.,;!|(—–]|-(?!\w)|$|because\b|since\b|as\b))(?P<reason>.*)"
_OPENING = re.compile(rf"{_START}{_IDS}", re.IGNORECASE)
_ID_FIRST = re.compile(rf"[-–—:|*_ ]*+{_VERB}{_REASON}", re.IGNORECASE)
_AFTER_QUOTE = re.compile(rf"(?:[-–—|→] |[.\"”] (?=\*\*)){_VERB}(?= *+(?:[:|—–]|$))(?P<reason>.*)", re.IGNORECASE)
_VERB_FIRST = re.compile(rf"{_START}{_VERB}:?{_BOLD} *+(?:with )?{_IDS}{_REASON}", re.IGNORECASE)
_OBJECTION = re.compile(
    rf"\b(?:I|and|but) (?P<verb>dispute|disagree) (?:with )?(?=\[){_IDS}(?P<reason>.*)", re.IGNORECASE
)
_HEDGE = re.compile(r"\W*+(?:but|in part|partly|partially|only|except)\b", re.IGNORECASE)
_REMARK = re.compile(rf"(?:[^:\n]*+: )?[*_`]*+\[{CLAIM_ID}\]")
_NEW_BLOCK = re.compile(r"[-*+#|>]|\d+[.)]|\[?[A-Z]{1,2}\d+\]|(?:new )?(?:position|claims|reasoning)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Ballot:
    votes: list[tuple[str, Kind, str]]
    """Claim ID, vote and reason, in the order written."""
    added: Opinion
    unread: list[str]
    """IDs that open a line which is not a clear vote."""


def parse_ballot(reply: str, first_rules: bool = False) -> Ballot:
    text = spoken(reply)
    ballot = _read(text, first_rules)
    if ballot.votes or ballot.unread:
        return ballot
    fenced = _read("\n".join(code for _, _, code in fences(text)), first_rules)
    if not fenced.votes:
        return ballot
    added = ballot.added if ballot.added.given else replace(fenced.added, reasoning=text)
    return Ballot(fenced.votes, added, fenced.unread)


def _read(text: str, first_rules: bool) -> Ballot:
    lines = text.split("\n")
    found: list[tuple[str, str, list[str]]] = []
    opened: list[str] = []
    heading = ""  # the IDs of a line whose vote may follow on the next
    last = None  # the number of the last line of a vote, after which its reason may go on
    for number, line in prose_lines(text):
        if not line.strip():
            continue
        opening = _OPENING.match(line)
        ids = opening["ids"] if opening else ""
        rest = line[opening.end() :] if opening else ""
        vote = (_ID_FIRST.match(rest) or _AFTER_QUOTE.search(rest)) if opening else _VERB_FIRST.match(line)
        if not vote and not opening and heading:
            ids, vote = heading, _ID_FIRST.match(line)
        if vote:
            found.append((vote.groupdict().get("ids") or ids, vote["verb"].lower(), [vote["reason"]]))
        elif objection := _OBJECTION.search(line):
            found.append((objection["ids"], "dispute", [line.strip(" -*")]))
        elif last == number - 1 and not _NEW_BLOCK.match(line):
            found[-1][2].append(line.strip())
        else:
            heading = ids if opening else ""
            opened += _named(ids) if opening and "[" in ids else []
            continue
        lines[number], last, heading = "", number, ""
    votes: list[tuple[str, Kind, str]] = []
    hedged = []
    for ids, verb, words in found:
        kind: Kind = "agree" if verb.startswith("agree") else "withdraw" if verb.startswith("with") else "dispute"
        reason = re.sub(r"^[\s:.,;|–—-]*+(?:\*\*\s)?", "", " ".join(words)).rstrip(" |")
        if kind == "agree" and _HEDGE.match(reason):
            opened += _named(ids)
            hedged.append(reason)
        else:
            votes += [(claim, kind, reason) for claim in _named(ids)]
    voted = {claim for claim, _, _ in votes}
    unread = [one for one in opened if one not in voted]
    added = _added("\n".join(lines), first_rules)
    return Ballot(votes, replace(added, reasoning="\n\n".join([added.reasoning, *hedged])), unread)


def _added(text: str, first_rules: bool) -> Opinion:
    """What the reply says besides its votes. Outside its Claims section, a remark on a claim is no new claim."""
    added, listed = read_sections(text, first_rules=first_rules), read_sections(text, first_rules=True).claims
    remarks = [claim for claim in added.claims if claim not in listed and _REMARK.match(claim)]
    claims = [claim for claim in added.claims if claim not in remarks]
    return Opinion(added.position, claims, "\n\n".join([added.reasoning, *remarks]))


def _named(ids: str) -> list[str]:
    return [claim.upper() for claim in re.findall(CLAIM_ID, ids)]
