"""Reads the JSON that a CLI prints or keeps as its settings. Any part of it may be missing."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from synapse.errors import BadInput
from synapse.files import MB, read_text
from synapse.models.base import CallError, Cause
from synapse.models.causes import redacted

Json = dict[str, Any]


def record(text: str) -> Json:
    """The JSON object that the text holds, or an empty one."""
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def records(text: str) -> list[Json]:
    """The JSON objects in output that has one to a line."""
    return [found for line in text.split("\n") if (found := record(line))]


def own_settings(path: Path, parse: Callable[[str], object] = json.loads) -> Json:
    """A CLI's own settings. A file that cannot be read is an error, since it may say who pays."""
    try:
        text = read_text(path, 100 * MB) if path.exists() else ""
        settings = parse(text) if text.strip() else {}
    except (BadInput, ValueError) as error:
        raise CallError(Cause.FAILED, redacted(f"cannot read {path}: {error}"), "Correct that file.") from None
    if not isinstance(settings, dict):
        raise CallError(Cause.FAILED, f"{path} holds no settings", "Correct that file.")
    return settings


def commented_json(text: str) -> object:
    import json_repair

    return json_repair.loads(text)


def dig(data: object, *keys: str) -> Any:
    """The value under the nested keys, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
