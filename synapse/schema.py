"""YAML that people write, checked against a typed record."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec
import yaml
from msgspec import structs

from synapse.errors import BadInput, suggest

T = TypeVar("T", bound=msgspec.Struct)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuses a repeated key, of which YAML would silently keep the last."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f'"{key.value}" is set twice', problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> list[Any]:
        """Every list here holds words, so `[yes, no]` and `[sleep, 5]` stay as typed."""
        typed = super().construct_sequence(node, deep)
        return [
            item.value if isinstance(item, yaml.ScalarNode) else one
            for item, one in zip(node.value, typed, strict=True)
        ]


def keywords(hint: object) -> list[str]:
    """The words that a key of this type allows, if it allows only some."""
    return [word for part in get_args(hint) for word in ([part] if isinstance(part, str) else keywords(part))]


def _line(text: str, path: list[str]) -> int:
    """The line of the innermost key that starts only one, else of the outermost: the error names no dict's key."""
    lines = text.split("\n")
    starts: list[int] = []
    for key in reversed(path):
        starts = [at for at, line in enumerate(lines) if re.match(rf"(?i)[ \t]*{re.escape(key)}[ \t]*:", line)]
        if len(starts) == 1:
            break
    return starts[0] if starts else 0


def load(text: str, kind: type[T], name: object, first_line: int = 1, keys: Sequence[str] = ()) -> T:
    """The record that the text describes, which may set only `keys`. An error names the file, the line and the fix."""

    def refusal(path: list[str], cause: str) -> BadInput:
        return BadInput(f"{name}, line {first_line + _line(text, path)}: {cause}")

    hints = {field.name: field.type for field in structs.fields(kind) if not keys or field.name in keys}
    given = {}
    for key, value in _mapping(text, name, first_line).items():
        if key not in hints:
            raise refusal([key], f'unknown key "{key}". {suggest(key, hints)}')
        inner = getattr(hints[key], "__struct_fields__", None)
        if inner and isinstance(value, dict) and (unknown := [str(one) for one in value if one not in inner]):
            raise refusal([key, unknown[0]], f'unknown key "{unknown[0]}". {suggest(unknown[0], inner)}')
        if isinstance(value, str) and Sequence[str] in (hints[key], *get_args(hints[key])):
            value = [value]
        if value is not None:
            given[key] = str(value).lower() if keywords(hints[key]) else value
    try:
        return msgspec.convert(given, kind, strict=False, dec_hook=_path)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        path = re.findall(r"\.(\w+)", place)
        if misspelt := re.match(r"Object contains unknown field `(.*)`", cause):
            raise refusal([misspelt[1]], f'unknown key "{misspelt[1]}". Remove it or check its spelling.') from None
        key = path[-1] if path else ""
        cause = cause.replace("`", "").replace("array", "list").replace("Object missing", "missing")
        fix = "Write it as a list: [first, second]" if cause.startswith("Expected list") else "Correct it."
        if allowed := keywords(hints.get(key)):
            fix = suggest(given[key], allowed)
        raise refusal(path, f"{key + ': ' if key else ''}{cause}. {fix}") from None


def _mapping(text: str, name: object, first_line: int) -> dict[str, Any]:
    """The text's top-level keys, in lower case, with their values."""
    try:
        data = yaml.load(text.replace("\xa0", " "), _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise BadInput(
            f"{name}, line {first_line + (mark.line if mark else 0)}: {getattr(error, 'problem', None) or error}. "
            'Write "key: value" lines, indent with spaces, and quote a value that holds a colon.'
        ) from None
    if data is not None and not isinstance(data, dict):
        raise BadInput(f'{name}, line {first_line}: expected "key: value" lines, with a space after the colon.')
    settings = {str(key).lower(): value for key, value in (data or {}).items()}
    if len(settings) < len(data or {}):
        raise BadInput(f"{name} sets one key twice, in different letter case. Keep one.")
    return settings


def _path(kind: type, value: object) -> Path:
    """A path as written on any system."""
    if not isinstance(value, str):
        raise TypeError("Expected a path")
    return Path(value.replace("\\", "/"))
