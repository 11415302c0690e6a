"""The lead's reply, read with no trust: any part may be missing or of the wrong type."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from synapse.consensus.ballot import CLAIM_ID
from synapse.consensus.opinion import spoken
from synapse.consensus.result import WEIGHTS, Weight

_KEYS = {"claim_ids": "claims", "ids": "claims", "sides": "options", "disagreements": "conflicts"}
"""What leads write for the keys that they were given."""
_LISTS = ("agreements", "findings", "conflicts")


@dataclass(frozen=True)
class Group:
    """A point or an option, with the IDs of the claims that the lead puts behind it."""

    text: str
    ids: list[str]
    weight: Weight | None = None
    then: list["Group"] = field(default_factory=list)
    earlier: int | None = None


@dataclass(frozen=True)
class Split:
    question: str
    options: list[Group]
    recommended: str = ""
    check: str = ""
    kind: Literal["choice", "fact"] = "choice"


@dataclass(frozen=True)
class Synthesis:
    answer: str = ""
    agreements: list[Group] = field(default_factory=list)
    conflicts: list[Split] = field(default_factory=list)
    learned: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    findings: list[Group] = field(default_factory=list)

    @property
    def groups(self) -> list[Group]:
        options = [option for split in self.conflicts for option in split.options]
        return [*self.agreements, *self.findings, *options, *(point for option in options for point in option.then)]

    @property
    def repeats(self) -> dict[str, int]:
        """By claim ID, the number of the earlier review's point that the claim makes again."""
        return {id: group.earlier for group in self.groups if group.earlier for id in group.ids}


def parse_synthesis(reply: str) -> Synthesis | None:
    """None if the reply holds no grouping, even after repair."""
    data = _find(spoken(reply))
    if data is None:
        return None
    scores = {letter: _number(raw) for letter, raw in _by_letter(data.get("scores")).items()}
    return Synthesis(
        answer=_text(data.get("answer")),
        agreements=_groups(data.get("agreements"), "point"),
        findings=_groups(data.get("findings"), "point"),
        conflicts=[
            Split(
                _text(item.get("question")),
                _groups(item.get("options"), "option"),
                _text(item.get("recommended")),
                _text(item.get("check")),
                "fact" if _text(item.get("kind")).lower() == "fact" else "choice",
            )
            for item in _records(data.get("conflicts"))
        ],
        learned={letter: _text(value) for letter, value in _by_letter(data.get("learned")).items()},
        scores={letter: score for letter, score in scores.items() if score is not None},
    )


def reply_schema(
    ids: list[str], letters: list[str], scored: bool, earlier: bool = False, small: bool = False
) -> dict[str, Any]:
    """The reply's JSON schema, for a harness that can hold a model to one.

    Strict schemas have no optional keys. With `earlier`, a point gives the number of the one that it repeats, or 0.
    A `small` model only groups: it cannot weigh, and would run out of room trying.
    """

    def record(**fields: object) -> dict[str, Any]:
        if small:
            fields = {key: value for key, value in fields.items() if key not in ("weight", "findings", "then", "kind")}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def several(item: object, least: int, most: int) -> dict[str, Any]:
        return {"type": "array", "items": item, "minItems": least, "maxItems": max(least, most)}

    def one_of(*words: str) -> dict[str, Any]:
        return {"type": "string", "enum": list(words)}

    def claims(least: int) -> dict[str, Any]:
        return several(one_of(*ids), least, len(ids))

    def points(least_claims: int) -> dict[str, Any]:
        repeated = {"earlier": number} if earlier else {}
        point = record(point=text, weight=one_of(*WEIGHTS), claims=claims(least_claims), **repeated)
        return several(point, 0, len(ids) // least_claims)

    text, number = {"type": "string"}, {"type": "integer"}
    options = several(record(option=text, claims=claims(1), then=points(1)), 2, len(letters))
    conflict = record(question=text, kind=one_of("choice", "fact"), options=options, recommended=text, check=text)
    return record(
        answer=text,
        agreements=points(2),
        findings=points(1),
        conflicts=several(conflict, 0, len(ids) // 2),
        learned=record(**dict.fromkeys(letters, text)),
        **({"scores": record(**dict.fromkeys(letters, number))} if scored else {}),
    )


def _groups(value: object, label: str) -> list[Group]:
    return [
        Group(
            _text(item.get(label)),
            _ids(item.get("claims")),
            next((one for one in WEIGHTS if _text(item.get("weight")).lower().startswith(one)), None),
            _groups(item.get("then"), "point") if label == "option" else [],
            max(0, int(_number(item.get("earlier")) or 0)) or None,
        )
        for item in _records(value)
    ]


def _find(text: str) -> dict[str, Any] | None:
    if not re.search("|".join(_LISTS), text, re.IGNORECASE) or "{" not in text:
        return None
    try:
        objects = _records(_loaded(text))
    except (ValueError, RecursionError):
        return None
    wrapped = [inner for item in objects if len(item) == 1 for inner in _records(*item.values())]
    groupings = [item for item in wrapped + objects if any(isinstance(item.get(key), list) for key in _LISTS)]
    if not groupings:
        return None
    longest = max(reversed(groupings), key=lambda item: len(str(item)))
    # A reply that stops before its conflicts are over would pass for one that found none.
    complete = text.rstrip("` \n").endswith("]") or text.count("{") <= text.count("}")
    past_conflicts = "conflicts" in list(longest)[:-1]
    return longest if complete or past_conflicts else None


def _loaded(text: str) -> object:
    try:
        return json.loads(text[text.index("{") : text.rfind("}") + 1], strict=False)
    except ValueError:
        unclosed = sum(map(text.count, "{[(")) - sum(map(text.count, "}])"))
        if len(text) > 200_000 or unclosed > 100:
            raise  # past repair, and the library would take quadratic time to find that out
    import json_repair

    return json_repair.loads(text)


def _records(value: object) -> list[dict[str, Any]]:
    items = value if isinstance(value, list) else [value]
    return [
        {_KEYS.get(str(key).lower(), str(key).lower()): field for key, field in item.items()}
        for item in items
        if isinstance(item, dict)
    ]


def _text(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    text = "\n".join(str(part) for part in parts if isinstance(part, str | int | float))
    return text.encode(errors="replace").decode().strip()


def _ids(value: object) -> list[str]:
    """An entry names IDs at its start only, so that a claim's own words never count as one."""
    entries = [
        item.get("id") if isinstance(item, dict) else item for item in (value if isinstance(value, list) else [value])
    ]
    starts = [re.match(rf"(?:[\s,;\[(]*+{CLAIM_ID}\b[\])]?)*+", entry) for entry in entries if isinstance(entry, str)]
    return [claim.upper() for start in starts if start for claim in re.findall(CLAIM_ID, start[0])]


def _by_letter(value: object) -> dict[str, object]:
    items = value.items() if isinstance(value, dict) else ()
    return {str(key).upper().removeprefix("SEAT").strip(" []"): item for key, item in items}


def _number(value: object) -> float | None:
    try:
        number = float(str(value).split("/")[0])
    except ValueError:
        return None
    return number if math.isfinite(number) else None
