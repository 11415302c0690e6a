"""The flags that commands share. Those that set an option are made from its declaration in `options.py`."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Argument, Option

from synapse.errors import BadInput
from synapse.options import Declared, Options, declared

SessionName = Annotated[
    str | None, Argument(metavar="SESSION", help="A session's folder, name or part of its name. Default: the latest.")
]
ConfigPath = Annotated[Path | None, Option("--config", metavar="FILE", help="The config file to use.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Texts = list[str] | None


@dataclass(frozen=True)
class Flags:
    """What a command was given: the options, and the flags that only the command line has."""

    options: Options
    deep: Annotated[bool, Option("--deep", help="Two rebuttal rounds.")] = False
    dry_run: Annotated[bool, Option("--dry-run", help="Show calls, sizes and files; send nothing.")] = False
    json: AsJson = False
    answer_only: Annotated[bool, Option("--answer-only", help="Print only the answer and what to do.")] = False
    sarif: Annotated[Path | None, Option(metavar="FILE", help="Also write the points as SARIF.")] = None


def pairs(values: Texts, usage: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values or ():
        key, _, rest = (part.strip() for part in value.partition("="))
        if not key or not rest:
            raise BadInput(f'"{value}" is not of the form {usage}.')
        if found.setdefault(key.lower(), rest) != rest:
            raise BadInput(f'{usage.split()[0]} is given twice for "{key}". Keep one.')
    return found


def takes(*only: str, but: tuple[str, ...] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these shared flags (by default, all). It receives them as one `flags` argument."""
    shared = [
        *(_parameter(option) for option in declared() if option.about.flag),
        *(_keyword(one.name, one.type, one.default) for one in fields(Flags)[1:]),
    ]
    chosen = [one for one in shared if (one.name in only or not only) and one.name not in but]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            command(flags=_flags({one.name: given.pop(one.name) for one in chosen}), **given)

        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "flags"]
        vars(wrapper)["__signature__"] = inspect.Signature([*own, *chosen])
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *chosen)}
        return wrapper

    return decorate


def _keyword(name: str, annotation: object, default: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


@functools.cache
def _parameter(option: Declared) -> inspect.Parameter:
    words, help = option.about.flag.split(), option.about.help
    names = [word for word in words if word.startswith("-")]
    kind: Any = option.scalar | None
    if option.several or get_origin(option.type) is dict:
        kind, help = Texts, f"{help} Repeatable."
    flag = Option(*names, metavar=words[-1] if words != names else None, help=help)
    return _keyword(option.name, Annotated[kind, flag], None)


def _flags(given: dict[str, Any]) -> Flags:
    stated: dict[str, Any] = {}
    for option in declared():
        if (value := given.pop(option.name, None)) is not None:
            stated[option.name] = pairs(value, option.about.flag) if get_origin(option.type) is dict else value
    if given.get("deep") and stated.setdefault("rounds", 2) != 2:
        raise BadInput("--deep means --rounds 2. Pass only one of them.")
    if given.get("json") and given.get("answer_only"):
        raise BadInput("--json and --answer-only both choose what is printed. Pass only one of them.")
    if given.get("sarif") and given["sarif"].is_dir():
        raise BadInput(f"--sarif takes a file's name, and {given['sarif']} is a folder.")
    return Flags(Options(**stated), **given)
