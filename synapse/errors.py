"""The failures a person can act on. Each message gives the cause and the fix; each class has its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class SynapseError(Exception):
    """The work failed."""

    exit_code = 1


class BadInput(SynapseError):
    """Something the user gave cannot be used."""

    exit_code = 2


class Waiting(SynapseError):
    """The session cannot go on until someone writes a reply file or decides a conflict."""

    exit_code = 3


def suggest(word: str, known: Iterable[str]) -> str:
    """The nearest known name as a question, or else the whole list."""
    names = sorted(known)
    close = get_close_matches(word.lower(), names, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(names)}."
