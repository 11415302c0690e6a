"""What a seat on opencode may do: only read, and no more than the user's own permissions let opencode read."""

from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple

from synapse.models.base import Call
from synapse.models.cli.records import commented_json, dig, own_settings
from synapse.models.cli.withheld import Rule

KEYS = {1: ("permission", "pattern", "action"), 2: ("action", "resource", "effect")}
"""What each version calls the fields of a permission."""
_CONFIGS = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")


class Permission(NamedTuple):
    """The last one that matches wins."""

    tool: str
    pattern: str
    effect: str

    @property
    def allows(self) -> bool:
        """Nobody is there to ask. The user has agreed to the tool by seating it, but not to what they singled out."""
        return self.effect == "allow" or (self.effect == "ask" and self.pattern == "*")


def parsed(listed: list[object], version: int) -> list[Permission]:
    return [Permission(*(str(dig(one, key)) for key in KEYS[version])) for one in listed]


def for_seat(call: Call, theirs: list[Permission], version: int) -> list[dict[str, str]]:
    """A session's permissions override the user's, so theirs are repeated for each search that the seat gets."""
    ours, searches = [("*", "*", "deny")], ["webfetch", "websearch"] if call.web else []
    if call.project:  # It holds no file that the user denies.
        ours += [("read", "*", "allow"), ("read", "mcp:*", "deny")]
        ours.append(("external_directory", f"{call.project.as_posix()}/*", "allow"))
        searches += ["grep", "glob"]
    for tool in searches:
        ours += [(tool, one.pattern, "allow" if one.allows else "deny") for one in _about(tool, theirs)]
    return [dict(zip(KEYS[version], permission, strict=True)) for permission in ours]


def read_rules(original: Path, theirs: list[Permission]) -> list[Rule]:
    """The user's and the project's. Each is applied alone, so a project cannot allow what the user denies."""
    upwards = [original, *original.parents]
    top = next((folder for folder in upwards if (folder / ".git").exists()), original)
    of_project = [one for folder in reversed(upwards) if folder.is_relative_to(top) for one in _of_folder(folder)]
    return [partial(_forbids, _about("read", permissions), top) for permissions in (theirs, of_project)]


def _of_folder(folder: Path) -> list[Permission]:
    """Those in a project's own config, in either version's form. The server never loads that config."""
    found = []
    for path in filter(Path.is_file, (folder / name for name in _CONFIGS)):
        settings = own_settings(path, lambda text: commented_json(text) or {})
        if isinstance(patterns := dig(settings, "permission", "read"), dict):
            found += [Permission("read", pattern, effect) for pattern, effect in patterns.items()]
        if isinstance(listed := settings.get("permissions"), list):
            found += parsed(listed, 2)
    return found


def _about(tool: str, permissions: list[Permission]) -> list[Permission]:
    return [one for one in permissions if _matches(tool, one.tool)]


def _forbids(permissions: list[Permission], top: Path, path: Path) -> bool:
    whole = path.as_posix()
    name = whole.removeprefix(top.as_posix()).lstrip("/")
    for permission in reversed(permissions):
        # Whoever denies `**/private.txt` means the one at the top too.
        patterns = (permission.pattern, permission.pattern.removeprefix("**/"))
        if any(_matches(whole if pattern.startswith("/") else name, pattern) for pattern in patterns):
            return not permission.allows
    return False


def _matches(text: str, pattern: str) -> bool:
    """opencode's wildcards are `*`, which also matches a slash, and `?`."""
    return fnmatchcase(text, pattern.replace("\\", "/").replace("[", "[[]"))
