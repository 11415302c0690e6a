"""The mock model that every tool talks to. Each reply is 2,500 bytes, in the form that its request asks for.

Synapse passes on only parts of a reply, so the proportions matter. They follow model-written replies to its briefs:
two thirds of an opinion are its position and claims, and a ballot has up to 15 votes and a new claim or three.
"""

import json
import random
import re
import threading
from dataclasses import dataclass, field

from tests.mock import Request

SIZE = 2500
CONTESTED = 0.2
"""The share of claims that are contested. Every other vote on such a claim disputes it, in every round."""
VOCABULARY = """the a of and to in is that for with when each only not before after token clock server phone request
cache retry queue index lock schema deploy budget review session header limit accepts rejects expires measured window
refresh release signature tolerance seconds second failure change check test risk user cost"""
FILL = "<fill>"
_SYNTHESIZER = "You are the synthesizer."
"""How the-llm-council addresses its judge, which is one of its seats."""


@dataclass(frozen=True)
class Reply:
    request: Request
    stage: str
    text: str
    first: str
    last: str
    """Words near the reply's start and end that no other reply has, by which it is found in output and files."""

    def within(self, text: str) -> bool:
        return self.first in text and self.last in text


def stage_of(request: Request) -> str:
    """Synapse's name for the stage. Of a peer's calls only the judge's is told apart."""
    if named := re.match(r"# Synapse brief: (\w+)", request.prompt):
        return named[1]
    return "synthesis" if request.model.endswith("judge") or request.system.startswith(_SYNTHESIZER) else "opinion"


@dataclass
class Model:
    contested: float = CONTESTED
    remark: str = ""
    """A sentence that the judge adds to its answer."""
    agreement: dict[str, object] | None = None
    """An agreement that the judge adds, where the tool asks it for a list of them."""
    replies: list[Reply] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def reply(self, request: Request) -> Reply:
        with self._lock:
            number, stage = len(self.replies), stage_of(request)
            first, last, dice = f"first{number:03}x", f"last{number:03}x", random.Random(request.model + stage)
            if stage == "synthesis":
                form = self._verdict(request, f"{first} {self.remark} {FILL} {last}", dice)
            elif stage == "rebuttal":
                form = self._ballot(request.prompt, first, last, dice)
            elif stage == "opinion":
                form = _opinion(first, last, dice)
            else:
                form = f"{first} {FILL} {last}"
            self.replies.append(Reply(request, stage, _filled(form, dice), first, last))
            return self.replies[-1]

    def _ballot(self, brief: str, first: str, last: str, dice: random.Random) -> str:
        own = re.findall(r"You are ([A-Z]+),", brief)[0]
        dice.seed(own)
        others = [(seat, number) for seat, number in _claims(brief) if seat != own]
        votes = []
        for seat, number in sorted(dice.sample(others, min(15, len(others)))):
            disputes = self._is_contested(seat, number) and (ord(own) + number) % 2
            votes.append(f"- [{seat}{number}] {'dispute' if disputes else 'agree'}: {FILL}")
        added = [f"- {_sentence(230, dice)}" for _ in range(3 if "this round's challenger" in brief else 1)]
        return "\n".join([*votes, "", "## Claims", *added]).replace(FILL, f"{first} {FILL}", 1) + f" {last}"

    def _is_contested(self, seat: str, number: int) -> bool:
        """Spread evenly over seats and claims, so that the share holds for a few dozen of them."""
        return ((ord(seat) * 7 + number) * 0.618034) % 1 < self.contested

    def _verdict(self, request: Request, answer: str, dice: random.Random) -> str:
        if request.system.startswith(_SYNTHESIZER):
            return json.dumps(_plan(answer))
        if "<synthesis>" in request.system + request.prompt:
            return f"<synthesis>{answer}</synthesis><confidence>0.9</confidence>"
        if not request.prompt.startswith("# Synapse brief"):
            return answer
        return json.dumps(self.grouping(sorted({seat for seat, _ in _claims(request.prompt)}), answer, dice))

    def grouping(self, seats: list[str], answer: str, dice: random.Random) -> dict[str, object]:
        """The positions conflict, three claims are shared by all, and the rest are findings."""
        agreed = [{"point": _sentence(90, dice), "claims": [f"{seat}{n}" for seat in seats]} for n in (2, 3, 4)]
        sides = (seats[:-1], seats[-1:])
        options = [{"option": _sentence(30, dice), "claims": [f"{seat}1" for seat in side]} for side in sides]
        advice = {"recommended": _sentence(100, dice), "check": _sentence(100, dice)}
        return {
            "answer": answer,
            "agreements": [*filter(None, [self.agreement]), *agreed],
            "conflicts": [{"question": "Now or after the release?", "options": options, **advice}],
            "learned": {seat: _sentence(60, dice) for seat in seats},
        }


def command_replies() -> dict[str, str]:
    """By stage, the replies for three seats that do not read their briefs."""
    dice = random.Random(0)
    forms = {
        "opinion": _opinion("First", "last", dice),
        "synthesis": json.dumps(Model().grouping([*"ABC"], FILL, dice)),
    }
    return {stage: _filled(form, dice) for stage, form in forms.items()}


def _opinion(first: str, last: str, dice: random.Random) -> str:
    claims = "\n".join(f"- {_sentence(225, dice)} [from memory]" for _ in range(6))
    return f"## Position\n{first} {_sentence(160, dice)}\n\n## Claims\n{claims}\n\n## Reasoning\n{FILL} {last}"


def _plan(answer: str) -> dict[str, object]:
    """The least that the-llm-council's planner schema accepts."""
    task = {"task_id": "T-1", "description": "Allow for clock skew.", "subagent": "implementer"}
    return {
        "plan_title": "Clock skew",
        "objective": "Accept tokens from phones whose clocks run fast.",
        "phases": [{"phase_number": 1, "name": "Fix", "tasks": [task], "deliverables": ["A patch"]}],
        "success_criteria": ["No fresh token is rejected."],
        "risks": [{"risk": "Tokens live longer.", "severity": "low", "mitigation": "Keep the expiry."}],
        "reasoning": answer,
    }


def _claims(brief: str) -> list[tuple[str, int]]:
    return [(seat, int(number)) for seat, number in re.findall(r"^\[([A-Z]+)(\d+)\]", brief, re.MULTILINE)]


def _sentence(size: int, dice: random.Random) -> str:
    return (
        " ".join(dice.choices(VOCABULARY.split(), k=size))[: size - 1].strip().ljust(size - 1, "s").capitalize() + "."
    )


def _filled(form: str, dice: random.Random) -> str:
    """The form, with prose shared out over its gaps to make it SIZE bytes."""
    *parts, end = form.split(FILL)
    each, more = divmod(SIZE - len(form.replace(FILL, "")), len(parts))
    text = "".join(part + _sentence(each + (at < more), dice) for at, part in enumerate(parts)) + end
    assert len(text.encode()) == SIZE
    return text
