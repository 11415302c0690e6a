"""The short answer in a reply that holds JSON. Models break the JSON around it, so that one value is read alone."""

import json
import re

from synapse.consensus.positions import delimited

_KEY = re.compile(r"""(?:^|[{,"])[ \t]*+("(?:answer|final_answer|position)"|'answer')\s*:\s*""", re.I | re.M)
_END = re.compile(r"""[ \t]*+(?:\}|,?[ \t]*+(?:\n|\Z)|,\s*+(?:\}|["'][\w ]+["']\s*:))""")
_NEXT = re.compile(r""",\s*+["']\w+["']\s*:""")
_INTRODUCED = re.compile(r"""answer[\s:*_`]{1,40}(?:json\s*)?\{""", re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)
MOST_KEYS = 100


def json_answer(text: str) -> str | None:
    """The last `answer` value, or failing that the last `position`, written as a position."""
    found: dict[tuple[bool, bool], str] = {}
    done = 0
    for key in list(_KEY.finditer(text))[-MOST_KEYS:]:
        if key.start() >= done:  # a key inside the answer is part of it
            value, done = _value(text, key.end())
            if value is not None:
                double_quoted, is_answer = key[1].startswith('"'), "answer" in key[1].lower()
                found[double_quoted, is_answer] = value
    return _as_position(found[max(found)]) if found else None


def introduces_json(text: str) -> bool:
    """Whether an "Answer:" label only leads up to the object that holds the answer."""
    return bool(_INTRODUCED.search(text)) and json_answer(text) is not None


def _value(text: str, start: int) -> tuple[str | None, int]:
    """The value that starts here, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
        if _END.match(text, end):
            return value if isinstance(value, str) else text[start:end], end
    except (ValueError, RecursionError):
        pass
    line = text[start:].partition("\n")[0]
    value = _NEXT.split(line, maxsplit=1)[0] if line.startswith(('"', "'")) else line
    end, value = start + len(value), value.rstrip().removesuffix(",")
    if value.endswith("}") and value.count("}") > value.count("{") and not value.endswith('"'):
        value = value[:-1].rstrip()
    return value[1:-1] if re.fullmatch(r'".*"', value) else value or None, end


def _as_position(value: str) -> str:
    """Spaces at a string's ends are part of it, which only quotes can say."""
    bare = value.strip()
    return bare if (bare and bare == value) or delimited(bare) else repr(value)
