"""A second model opens the code for each finding and each disputed fact. Its word counts only with evidence.

In a second review, the first one's points that no seat made again are put to the code in the same wait.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from msgspec import convert

from synapse.briefs.step import Step, filler
from synapse.consensus.opinion import spoken
from synapse.consensus.result import Claim, Finding, Rechecked, Verification
from synapse.debate.state import Batches, Debate, Locate
from synapse.session.records import Task

_LINE = re.compile(r"(?m)^[ \t>|*_`•+-]*+(?:\d++[.)] )?[ *_`]*+\[?([A-Za-z]{1,2}\d{1,6})\b\]?[ \t|*_`:.—–-]*+")
"""The start of a line about one point, however it is bulleted or emphasised."""


@dataclass
class CheckStep(Step):
    """Asks for one of three words on each point, with evidence."""

    reads_project = True
    words: ClassVar[tuple[str, str]]
    """The word that changes nothing, and the word that takes a point away and so needs a citation that exists."""

    def __post_init__(self) -> None:
        points = self.shown["points"]
        self.focus = "\n".join(text for point in points for text in (point["text"], *point["quotes"]))

    def _said(self, reply: str) -> dict[str, list[tuple[str, str]]]:
        """For each point that was asked about, every word that the reply gives it, with the evidence."""
        asked = {point["id"] for point in self.shown["points"]}
        word = re.compile(rf"(?is)({'|'.join(self.words)}|unsure)[*_`]*+ *+(?:[:：|,.—–-](?:\*\*)?|(?=\()|$)(.*)")
        parts = _LINE.split(spoken(reply))
        said: dict[str, list[tuple[str, str]]] = {}
        for id, text in zip(parts[1::2], parts[2::2], strict=True):
            if id.upper() in asked and (found := word.match(text.partition("\n\n")[0].strip())):
                said.setdefault(id.upper(), []).append((found[1].lower(), " ".join(found[2].split()).strip("| ")))
        return said

    def verdicts(self, locate: Locate) -> dict[str, tuple[str, str]]:
        """The word and the evidence for each point. A reply that contradicts itself on a point is unsure of it."""
        found = {}
        for id, answers in self._said(self.reply or "").items():
            word, evidence = answers[-1]
            if len(dict(answers)) > 1 or (word == self.words[1] and not locate(evidence)):
                word = "unsure"
            found[id] = (word, evidence)
        return found

    def fault(self, reply: str) -> str | None:
        return None if self._said(reply) else f'it has no line such as "[ID] {self.words[0]}: evidence"'

    def whole(self, reply: str) -> bool:
        return len(self._said(reply)) == len(self.shown["points"])

    def sample(self) -> str:
        return "\n".join(f"- [{point['id']}] unsure: {filler(20)}" for point in self.shown["points"])


class VerificationStep(CheckStep):
    stage = "verification"
    words = ("holds", "wrong")


@dataclass
class RecheckStep(CheckStep):
    stage = "recheck"
    words = ("open", "done")
    tasks: Sequence[Task] = field(default_factory=list)

    def __post_init__(self) -> None:
        numbered = enumerate(self.tasks, 1)
        self.shown["points"] = [{"id": f"P{n}", "text": task.text, "quotes": task.quotes} for n, task in numbered]
        super().__post_init__()

    def states(self, locate: Locate) -> list[Rechecked]:
        verdicts, states = self.verdicts(locate), []
        for number, task in enumerate(self.tasks, 1):
            state, evidence = verdicts.get(f"P{number}", ("unsure", "It was not checked."))
            fields = {"point": task.text, "weight": task.weight, "state": state, "evidence": evidence}
            states.append(convert(fields, Rechecked))
        return states


def verification(debate: Debate) -> Batches:
    result, review, locate = debate.result, debate.settings.earlier_review, debate.locate
    if result.error or not locate:
        return
    verify = debate.settings.recipe.verify
    steps = _steps(debate) if verify else []
    earlier = enumerate(review.points if review else [], 1)
    unrepeated = [task for number, task in earlier if number not in debate.repeated and task.dismissed is None]
    recheck = RecheckStep("earlier", debate.leads(), tasks=[task for task in unrepeated if task.weight != "note"])
    if batch := [*steps, *([recheck] if verify and recheck.tasks else [])]:
        yield batch
    claims = {claim.id: claim for claim in result.claims()}
    for step in steps:
        model = step.call.who if step.call else step.models[0]
        for id, (verdict, evidence) in step.verdicts(locate).items():
            claims[id].verification = convert({"verdict": verdict, "model": model, "evidence": evidence}, Verification)
    result.earlier_points = recheck.states(locate)
    left = [pair for pair in zip(recheck.tasks, result.earlier_points, strict=True) if pair[1].state != "done"]
    for number, (task, found) in enumerate(left, 1):
        carried = Finding(f"LR{number}", "last-review", (task.quotes or [task.text])[0], point=task.text)
        carried.weight, carried.since = task.weight, "open"
        carried.locations = locate(found.evidence) or task.locations
        if recheck.call:
            is_open = found.state == "open"
            carried.verification = Verification("holds" if is_open else "unsure", recheck.call.who, found.evidence)
        result.carried.append(carried)


def _steps(debate: Debate) -> list[VerificationStep]:
    """One call for each model that checks. A point goes to the first model that neither made nor voted on it."""
    models = debate.models()
    shares: dict[str, list[dict[str, Any]]] = {}
    for claims in _doubtful(debate):
        involved = {models[vote.seat] for claim in claims for vote in claim.votes}
        authors = {models[claim.seat] for claim in claims}
        checker = min(models, key=lambda seat: (models[seat] in authors, models[seat] in involved))
        shares.setdefault(checker, []).extend({"id": claim.id, "text": claim.text, "quotes": []} for claim in claims)
    return [VerificationStep(seat, [models[seat]], {"points": points}) for seat, points in shares.items()]


def _doubtful(debate: Debate) -> list[list[Claim]]:
    """The claims of each finding and each fact. A verdict is no finding, unless the lead weighs it as one."""
    result = debate.result
    points: list[list[Claim]] = [
        [finding]
        for finding in result.findings
        if finding.dismissed is None and not (finding.position and result.choices and finding.weight == "note")
    ]
    for conflict in result.conflicts:
        if conflict.kind == "fact":
            points.append([claim for option in conflict.options for claim in option.claims])
    return [claims for claims in points if claims]
