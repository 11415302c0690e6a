"""The lead knows seats by letter and claims by ID. The reader does not, so neither may stay in the lead's prose."""

import re
from dataclasses import replace

from synapse.consensus.ledger import Ledger
from synapse.consensus.synthesis import Group, Split, Synthesis

_SPEAKS = r"['’]s | (?:also |alone |both )?(?:said|(?:say|argue|note|show|claim|agree|want|prefer|propose)[sd]?)\b"
_AND = r"(?:, and |, ?|; ?| and | & |/| vs\.? )"


def without_letters(synthesis: Synthesis, ledger: Ledger) -> Synthesis:
    """A reference in brackets is removed. One that is part of its sentence becomes the seat's name."""
    seats = {letter: seat for seat, letter in ledger.letters.items()}
    letter = f"(?:{'|'.join(seats)})"
    letters = f"{letter}(?:{_AND}{letter}){{0,9}}"
    bracketed = rf"[\[{{(](?:see |[Ss]eats? )?(?:{letter}\d{{0,3}}\b{_AND}?)+[\]}})]"
    reference = re.compile(
        r"(?P<code>```.*?```|`[^`\n]*`)"
        rf"|(?P<space> ?)(?<![\w/.-])(?P<marks>(?:{bracketed})+)(?!\()"  # {B1} or [A2, B3]
        rf"|\b(?i:seats?|reviewers?) (?P<seats>{letters})\b"  # seats A and B
        rf"|(?<![\w/.-])(?:(?i:claims?) )?(?P<id>{letter}\d{{1,3}})\b(?![/-]|\.\w)"  # claim A2
        rf"|(?<![\w/.-])(?<![Oo]ption )(?<![Pp]lan )(?P<speakers>{letters})(?={_SPEAKS})",  # B argues
        re.DOTALL,
    )
    # A name such as "A4" or "(B)" that a seat used in its opinion is part of the subject.
    said = " ".join(passage.text for passage in ledger.transcript if passage.round == 0)

    def named(text: str) -> str:
        return re.sub(rf"\b({letter})\d*\b", lambda found: seats[found[1]], text)

    def reworded(found: re.Match[str]) -> str:
        if found["code"] or ((found["marks"] or found["id"]) and found[0].strip() in said):
            return found[0]
        if not found["marks"]:
            return named(found["seats"] or found["id"] or found["speakers"])
        after = found.string[found.end() : found.end() + 30]
        is_subject = re.match(_SPEAKS, after) or (found.start() == 0 and re.match(" [a-z]", after))
        return found["space"] + named(found["marks"].strip("[]{}()")) if is_subject else ""

    def prose(text: str) -> str:
        return reference.sub(reworded, text).strip()

    def groups(listed: list[Group]) -> list[Group]:
        return [replace(group, text=prose(group.text), then=groups(group.then)) for group in listed]

    return replace(
        synthesis,
        answer=prose(synthesis.answer),
        agreements=groups(synthesis.agreements),
        findings=groups(synthesis.findings),
        conflicts=[
            Split(prose(one.question), groups(one.options), prose(one.recommended), prose(one.check), one.kind)
            for one in synthesis.conflicts
        ],
        learned={letter: prose(text) for letter, text in synthesis.learned.items()},
    )
