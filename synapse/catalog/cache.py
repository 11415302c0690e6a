"""What was last found out about models, in the user's state folder. All of it can be found out again."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from synapse.config import state_folder
from synapse.files import write_text

T = TypeVar("T")


def load_cached(name: str, kind: type[T]) -> T | None:
    """What was saved under this name, or None if it is missing or damaged."""
    try:
        return msgspec.json.decode(_path(name).read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


def save_cached(name: str, value: object) -> None:
    """A state folder that cannot be written costs only the next look-up."""
    with suppress(OSError):
        write_text(_path(name), msgspec.json.encode(value).decode())


def _path(name: str) -> Path:
    return state_folder() / f"{name}.json"
