"""YAML that people write, checked against a typed record."""

import re
from collections.abc import Hashable
from typing import Any, TypeVar, get_args

import msgspec
import yaml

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


def _keywords(hint: object) -> list[str]:
    """The words that a key of this type allows, if it allows only some."""
    return [word for part in get_args(hint) for word in ([part] if isinstance(part, str) else _keywords(part))]


def _line(text: str, path: list[str]) -> int:
    """The line of the innermost key that starts only one, else of the outermost: the error names no dict's key."""
    lines = text.split("\n")
    starts: list[int] = []
    for key in reversed(path):
        starts = [at for at, line in enumerate(lines) if re.match(rf"(?i)[ \t]*{re.escape(key)}[ \t]*:", line)]
        if len(starts) == 1:
            break
    return starts[0] if starts else 0


def load(text: str, kind: type[T], name: object, first_line: int = 1) -> T:
    """The record that the text describes. An error names the file, the line and the fix."""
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
    keys = kind.__struct_fields__
    given = {key: value for key, value in settings.items() if value is not None or key not in keys}
    keywords = {key: words for key, hint in kind.__annotations__.items() if (words := _keywords(hint))}
    given |= {key: str(given[key]).lower() for key in keywords if key in given}
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        unknown = re.match(r"Object contains unknown field `(.*)`", cause)
        path = [unknown[1]] if unknown else re.findall(r"\.(\w+)", place)
        key, where = path[-1] if path else "", f"{name}, line {first_line + _line(text, path)}"
        if unknown:
            fix = "Remove it or check its spelling." if place else suggest(key, keys)
            raise BadInput(f'{where}: unknown key "{key}". {fix}') from None
        cause = cause.replace("`", "").replace("array", "list").replace("Object missing", "missing")
        fix = "Write it as a list: [first, second]" if cause.startswith("Expected list") else "Correct it."
        fix = suggest(given[key], keywords[key]) if key in keywords else fix
        raise BadInput(f"{where}: {key + ': ' if key else ''}{cause}. {fix}") from None


def listed(value: str | list[str] | None) -> list[str]:
    """A key that takes one value or a list, as a list."""
    return [value] if isinstance(value, str) else value or []
