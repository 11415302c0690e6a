"""Every option, declared once with who may set it.

The flags, the config's keys, a problem's front matter, the web and MCP requests and the TUI's settings are all made
from this file. An option left unset defers to the next source: flags, front matter, the config, then the recipe.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Meta, Struct, ValidationError, convert, structs

from synapse.consensus.result import Verdict
from synapse.errors import BadInput, suggest
from synapse.schema import keywords

MAX_ROUNDS = 10
MAX_SEATS = 32
DEFAULT_RECIPE = "debate"
DEFAULT_TIMEOUT = 600


class Source(Flag):
    """Who may set an option. The user always may, by a flag or from Python."""

    USER = 0
    CONFIG = auto()
    PROBLEM = auto()
    """The front matter of a problem file, which may be a stranger's."""
    REMOTE = auto()
    """A request to the web or MCP server."""
    SESSION = auto()
    """A stored session, which hands it on to `rerun` and `continue`. So it must grant no permission."""


USER, CONFIG, PROBLEM, REMOTE, SESSION = Source.USER, Source.CONFIG, Source.PROBLEM, Source.REMOTE, Source.SESSION
ANYONE = CONFIG | PROBLEM | REMOTE | SESSION


@dataclass(frozen=True)
class About:
    flag: str
    """As the help shows it, such as `--model -m MODEL`."""
    sources: Source
    help: str
    takes: str = "a whole number"
    """For a number, what an error says that it has to be."""


class Options(Struct, frozen=True, kw_only=True, omit_defaults=True):
    recipe: Annotated[str | None, About("--recipe NAME", ANYONE, "The shape of debate; see `synapse recipes`.")] = None
    models: Annotated[Sequence[str], About("--model -m MODEL", ANYONE, 'A model, or "A or B".')] = ()
    lead: Annotated[str | None, About("--lead MODEL", ANYONE, "Who groups the claims.")] = None
    seats: Annotated[int | None, About("--seats N", REMOTE | SESSION, "The size of the panel.")] = None
    pins: Annotated[dict[str, str], About("--seat SEAT=MODEL", REMOTE | SESSION, "Pin a seat to a model.")] = {}
    lenses: Annotated[
        dict[str, str], About("--lens SEAT=LENS", REMOTE | SESSION, "A seat's point of view: a name, path or text.")
    ] = {}
    rounds: Annotated[
        Annotated[int, Meta(ge=0, le=MAX_ROUNDS)] | None,
        About("--rounds N", ANYONE, "Rebuttal rounds, at most.", f"0 to {MAX_ROUNDS} rounds"),
    ] = None
    verdict: Annotated[
        Verdict | None, About("--verdict KIND", REMOTE | SESSION, "synthesis, judge, majority or none.")
    ] = None
    critic: Annotated[
        bool | None, About("--critic/--no-critic", REMOTE | SESSION, "Have a critic check the result.")
    ] = None
    verify: Annotated[
        bool | None, About("--verify/--no-verify", ANYONE, "Have a second model check each finding in the code.")
    ] = None
    domain: Annotated[str | None, About("--domain TEXT", ANYONE, "The field: any text, or a name such as banking.")] = (
        None
    )
    persona: Annotated[str | None, About("--persona TEXT", ANYONE, "Who is asking.")] = None
    effort: Annotated[
        Literal["low", "medium", "high"] | None,
        About("--effort LEVEL", CONFIG | REMOTE | SESSION, "How hard models think: low, medium or high."),
    ] = None
    budget: Annotated[
        Annotated[float, Meta(ge=0, lt=1e9)] | None,
        About(
            "--budget DOLLARS", CONFIG | REMOTE | SESSION, "The most that the session may cost.", "0 or more dollars"
        ),
    ] = None
    dir: Annotated[Path | None, About("--dir DIR", PROBLEM | REMOTE, "The project that seats read.")] = None
    general: Annotated[bool, About("--general", REMOTE | SESSION, "Read no project.")] = False
    files: Annotated[
        Sequence[str], About("--file -f PATH", PROBLEM | REMOTE, "Attach a file, folder or glob; - is stdin.")
    ] = ()
    base: Annotated[
        str | None, About("--base REF", REMOTE | SESSION, "Attach the git diff against REF, or of a range A..B.")
    ] = None
    web: Annotated[bool, About("--web", USER, "Let seats search the web, if their harness can.")] = False
    allow_secrets: Annotated[bool, About("--allow-secrets", USER, "Send text even if it seems to hold a key.")] = False
    timeout: Annotated[
        Annotated[float, Meta(gt=0, lt=1e9)] | None,
        About("--timeout SECONDS", CONFIG | SESSION, f"For each call. Default: {DEFAULT_TIMEOUT}.", "seconds above 0"),
    ] = None
    wait: Annotated[
        bool | None, About("--wait/--no-wait", SESSION, "Wait for `file` seats, or list what is needed.")
    ] = None
    out: Annotated[Path | None, About("--out DIR", USER, "A new folder for the session.")] = None
    config: Annotated[Path | None, About("--config FILE", USER, "The config file to use.")] = None
    fail_on: Annotated[
        Sequence[str], About("--fail-on WHAT", SESSION, "Exit 4 on `conflict`, on `must`, or on a seat's choice.")
    ] = ()
    no_project: Annotated[
        bool, About("", SESSION, "Read no project unless one is named. Unlike `general`, it keeps the project's notes.")
    ] = False
    short: Annotated[bool | None, About("", SESSION, "Ask for positions that code can compare.")] = None
    piped: Annotated[str | None, About("", USER, "Text to attach, as from a pipe.")] = None
    cwd: Annotated[Path | None, About("", USER, "Where paths start and sessions are kept.")] = None
    confined: Annotated[
        bool, About("", USER, "The caller is not the user: paths stay in the project, and the problem is plain text.")
    ] = False

    def __post_init__(self) -> None:
        """A str passes for a sequence of str, and would be read letter by letter."""
        for option in declared():
            if option.several and isinstance(one := getattr(self, option.name), str):
                structs.force_setattr(self, option.name, [one])

    @property
    def here(self) -> Path:
        return (self.cwd or Path.cwd()).resolve()


@dataclass(frozen=True, eq=False)
class Declared:
    name: str
    type: Any
    default: Any
    about: About

    @property
    def several(self) -> bool:
        return get_origin(self.type) is Sequence

    @property
    def choices(self) -> list[str]:
        """The words that it allows, if it allows only some."""
        return keywords(self.type)

    def is_unset(self, value: object) -> bool:
        return value is self.default or value in ((), [], {})

    @property
    def scalar(self) -> type:
        """The plain type of one value, without its limits."""
        kind = get_args(self.type)[0] if get_args(self.type) else self.type
        kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
        return kind if isinstance(kind, type) else str


@cache
def declared(source: Source = USER) -> list[Declared]:
    """The options that this source may set."""
    found = []
    for field in structs.fields(Options):
        kind, about = get_args(Options.__annotations__[field.name])
        if source in about.sources:
            found.append(Declared(field.name, kind, {} if get_origin(kind) is dict else field.default, about))
    return found


def names(source: Source) -> list[str]:
    return [option.name for option in declared(source)]


def check_values(options: Options) -> None:
    """Refuse a value outside its option's declared limits."""
    for option in declared():
        value, flag = getattr(options, option.name), option.about.flag.partition(" ")[0]
        if option.choices and value not in (None, *option.choices):
            raise BadInput(f'unknown {option.name} "{value}". {suggest(str(value), option.choices)}')
        if "\0" in str(value) and option.name in ("dir", "base"):
            raise BadInput(f"{option.name} cannot hold a NUL character. Check it.")
        if option.scalar in (int, float):
            try:
                convert(value, option.type)
            except ValidationError:
                raise BadInput(f"{flag} takes {option.about.takes}, not {value}. Change it.") from None


def layered(top: Options, below: Options) -> Options:
    """`top`, with what it leaves unset taken from `below`. Paths and permissions never come from below."""
    unset = [option.name for option in declared(SESSION) if option.is_unset(getattr(top, option.name))]
    return structs.replace(top, **{name: getattr(below, name) for name in unset})
