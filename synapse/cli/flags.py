"""The flags that commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from synapse.errors import BadInput

if TYPE_CHECKING:
    from synapse.options import Options

SessionName = Annotated[
    str | None, Argument(metavar="SESSION", help="A session's name or folder. Default: the latest.")
]
ConfigPath = Annotated[Path | None, Option("--config", metavar="FILE", help="The config file to use.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Texts = list[str] | None


@dataclass(frozen=True)
class Flags:
    recipe: Annotated[str | None, Option(metavar="NAME", help="The shape of debate; see `synapse recipes`.")] = None
    model: Annotated[
        Texts, Option("--model", "-m", metavar="MODEL", help='A model, or "A or B". Repeat it for more.')
    ] = None
    lead: Annotated[str | None, Option(metavar="MODEL", help="Who groups the claims. Default: the first model.")] = None
    seats: Annotated[int | None, Option(metavar="N", help="The size of the panel.")] = None
    seat: Annotated[Texts, Option(metavar="SEAT=MODEL", help="Pin a seat to a model. Repeatable.")] = None
    lens: Annotated[Texts, Option(metavar="SEAT=LENS", help="A seat's point of view: a name, path or text.")] = None
    rounds: Annotated[int | None, Option(metavar="N", help="Rebuttal rounds, at most.")] = None
    deep: Annotated[bool, Option("--deep", help="Two rebuttal rounds.")] = False
    verdict: Annotated[str | None, Option(metavar="KIND", help="synthesis, judge, majority or none.")] = None
    no_critic: Annotated[bool, Option("--no-critic", help="Skip the recipe's critic.")] = False
    domain: Annotated[str | None, Option(metavar="TEXT", help="The field: any text, or a name such as banking.")] = None
    persona: Annotated[str | None, Option(metavar="TEXT", help="Who is asking.")] = None
    dir: Annotated[Path | None, Option(metavar="DIR", help="The project that seats read.")] = None
    general: Annotated[bool, Option("--general", help="Read no project.")] = False
    file: Annotated[
        Texts, Option("--file", "-f", metavar="PATH", help="Attach a file, folder or glob; - is stdin.")
    ] = None
    base: Annotated[str | None, Option(metavar="REF", help="Attach the git diff against REF.")] = None
    web: Annotated[bool, Option("--web", help="Let seats search the web, if their harness can.")] = False
    allow_secrets: Annotated[bool, Option("--allow-secrets", help="Send text even if it seems to hold a key.")] = False
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="For each call. Default: 600.")] = None
    wait: Annotated[bool | None, Option("--wait/--no-wait", help="Wait for `file` seats, or list what is needed.")] = (
        None
    )
    out: Annotated[Path | None, Option(metavar="DIR", help="A new folder for the session.")] = None
    config: ConfigPath = None
    dry_run: Annotated[bool, Option("--dry-run", help="Show calls, sizes and files; send nothing.")] = False
    fail_on: Annotated[
        Texts, Option(metavar="WHAT", help="Exit 4 on `conflict`, or on a seat's choice. Repeatable.")
    ] = None
    json: AsJson = False
    answer_only: Annotated[bool, Option("--answer-only", help="Print only the answer.")] = False

    def options(self, piped: str | None = None) -> "Options":
        from synapse.options import Options

        if self.deep and self.rounds not in (None, 2):
            raise BadInput("--deep means --rounds 2. Pass only one of them.")
        if self.json and self.answer_only:
            raise BadInput("--json and --answer-only both choose what is printed. Pass only one of them.")
        same = {one.name for one in fields(self)} & set(Options.__struct_fields__) - {"rounds", "fail_on"}
        return Options(
            **{name: getattr(self, name) for name in same},
            models=self.model or (),
            pins=pairs(self.seat, "--seat SEAT=MODEL"),
            lenses=pairs(self.lens, "--lens SEAT=LENS"),
            rounds=2 if self.deep else self.rounds,
            critic=False if self.no_critic else None,
            files=[name for name in self.file or () if name != "-"],
            fail_on=self.fail_on or (),
            piped=piped,
        )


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
    chosen = [one for one in fields(Flags) if (one.name in only or not only) and one.name not in but]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            command(flags=Flags(**{one.name: given.pop(one.name) for one in chosen}), **given)

        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "flags"]
        added = [
            inspect.Parameter(one.name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=one.type)
            for one in chosen
        ]
        vars(wrapper)["__signature__"] = inspect.Signature([*own, *added])
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        return wrapper

    return decorate
