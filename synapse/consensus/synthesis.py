"""The lead's reply, read with no trust: any part may be missing or of the wrong type."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

from synapse.consensus.ballot import CLAIM_ID
from synapse.consensus.opinion import spoken

_KEYS = {"claim_ids": "claims", "ids": "claims", "sides": "options", "disagreements": "conflicts"}
"""What leads write for the keys that they were given."""


@dataclass(frozen=True)
class Group:
    text: str
    ids: list[str]


@dataclass(frozen=True)
class Split:
    question: str
    options: list[Group]
    recommended: str = ""
    check: str = ""


@dataclass(frozen=True)
class Synthesis:
    answer: str = ""
    agreements: list[Group] = field(default_factory=list)
    conflicts: list[Split] = field(default_factory=list)
    learned: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)


def parse_synthesis(reply: str) -> Synthesis | None:
    """None if the reply holds no grouping, even after repair."""
    data = _find(spoken(reply))
    if data is None:
        return None
    return Synthesis(
        _text(data.get("answer")),
        [Group(_text(item.get("point")), _ids(item.get("claims"))) for item in _records(data.get("agreements"))],
        [
            Split(
                _text(item.get("question")),
                [Group(_text(one.get("option")), _ids(one.get("claims"))) for one in _records(item.get("options"))],
                _text(item.get("recommended")),
                _text(item.get("check")),
            )
            for item in _records(data.get("conflicts"))
        ],
        {letter: _text(value) for letter, value in _by_letter(data.get("learned")).items()},
        {letter: score for letter, raw in _by_letter(data.get("scores")).items() if (score := _score(raw)) is not None},
    )


def reply_schema(ids: list[str], letters: list[str], scored: bool) -> dict[str, Any]:
    """The reply's JSON schema, for a harness that can hold a model to one."""

    def record(**fields: object) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def several(item: object, least: int, most: int) -> dict[str, Any]:
        return {"type": "array", "items": item, "minItems": least, "maxItems": most}

    text = {"type": "string"}
    claim = {"type": "string", "enum": ids}
    options = several(record(option=text, claims=several(claim, 1, len(ids))), 2, max(2, len(letters)))
    score = {"type": "integer"}
    return record(
        answer=text,
        agreements=several(record(point=text, claims=several(claim, 2, max(2, len(ids)))), 0, len(ids) // 2),
        conflicts=several(record(question=text, options=options, recommended=text, check=text), 0, len(ids) // 2),
        learned=record(**dict.fromkeys(letters, text)),
        **({"scores": record(**dict.fromkeys(letters, score))} if scored else {}),
    )


def _find(text: str) -> dict[str, Any] | None:
    if not re.search(r"agreements|conflicts", text, re.IGNORECASE) or "{" not in text:
        return None
    try:
        try:
            data = json.loads(text[text.index("{") : text.rfind("}") + 1], strict=False)
        except ValueError:
            if len(text) > 200_000 or sum(map(text.count, "{[(")) - sum(map(text.count, "}])")) > 100:
                return None  # past repair, and the library would take quadratic time to find that out
            import json_repair

            data = json_repair.loads(text)
    except (ValueError, RecursionError):
        return None
    found = _records(data)
    found = [inner for item in found if len(item) == 1 for inner in _records(*item.values())] + found
    grouping = [item for item in found if any(isinstance(item.get(key), list) for key in ("agreements", "conflicts"))]
    best = max(reversed(grouping), key=lambda item: len(str(item)), default=None)
    # A reply that stops before its conflicts are over would pass for one that found none.
    complete = text.rstrip("` \n").endswith("]") or text.count("{") <= text.count("}")
    return best if best and (complete or "conflicts" in list(best)[:-1]) else None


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


def _score(value: object) -> float | None:
    try:
        score = float(str(value).split("/")[0])
    except ValueError:
        return None
    return score if math.isfinite(score) else None
