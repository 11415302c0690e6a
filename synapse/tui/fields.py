"""An option as a line of text, and the dialog that changes it. Both follow from the option's declaration."""

import re
from collections.abc import Callable
from contextlib import suppress
from os.path import expanduser
from pathlib import Path
from typing import Any

import msgspec

from synapse import api
from synapse.errors import BadInput
from synapse.options import Declared
from synapse.tui.dialogs import Ask, Dialog, Pick

DEFAULT = "(default)"


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key}={one}" for key, one in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(value)
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def parse(option: Declared, text: str) -> Any:
    """What was typed, as the option's type. No text gives its default."""
    if text in ("", DEFAULT):
        return option.default
    if option.several:
        return [part.strip() for part in text.split(",") if part.strip()]
    if isinstance(option.default, dict):
        pairs = [part.partition("=") for part in re.split(r",\s*(?=[\w-]+=)", text)]
        return {key.strip(): value.strip() for key, _, value in pairs}
    if option.scalar is Path:
        return Path(expanduser(text))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if option.scalar not in (int, float):
        return text == "yes" if option.scalar is bool else text
    with suppress(msgspec.ValidationError):
        return msgspec.convert(text.removeprefix("$"), option.type, strict=False)
    raise BadInput(f'"{text}" will not do. It takes {option.about.takes}.')


def editor(option: Declared, value: object, accept: Callable[[Any], object]) -> Dialog:
    """A list where the option has few values, and else a line to type. `accept` gets the parsed value."""
    choices = dict.fromkeys(["yes", "no"] if option.scalar is bool else option.choices, "")
    if option.name == "recipe":
        choices = {one.name: one.description for one in api.recipes()}
    if choices:
        choices[DEFAULT] = "Leave it unset"
        return Pick(option.name, choices, lambda name: accept(parse(option, name)), as_text(value) or DEFAULT)
    takes_many = option.several or isinstance(option.default, dict)
    shape = f" Write {option.about.flag.split()[-1]}, with commas between several." if takes_many else ""
    hint = f"{option.about.help}{shape} Leave it empty for the default."
    return Ask(option.name, hint, lambda text: accept(parse(option, text)), as_text(value))
