"""What a caller can ask for. Most fields are the flag of the same name; one left unset defers to the next source."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, structs

from synapse.consensus.result import Verdict
from synapse.schema import listed


class Wishes(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The options that mean the same on any machine. A session stores them for `rerun` and `continue`."""

    recipe: str | None = None
    models: Sequence[str] = ()
    lead: str | None = None
    seats: int | None = None
    pins: dict[str, str] = {}
    """Seat to model."""
    lenses: dict[str, str] = {}
    """Seat to a lens's name or text."""
    rounds: int | None = None
    verdict: Verdict | None = None
    critic: bool | None = None
    domain: str | None = None
    persona: str | None = None
    timeout: float | None = None
    wait: bool | None = None
    """False: do not wait for `file` seats."""
    base: str | None = None
    short: bool | None = None
    """Ask for positions that code can compare, as the majority verdict does."""
    fail_on: Sequence[str] = ()

    def __post_init__(self) -> None:
        """A str passes for a sequence of str, and would be read letter by letter."""
        for name in ("models", "fail_on", "files"):
            if isinstance(one := getattr(self, name, None), str):
                structs.force_setattr(self, name, [one])


class Options(Wishes, frozen=True, kw_only=True):
    """Adds what only the user may give: paths and permissions."""

    dir: Path | None = None
    general: bool = False
    files: Sequence[str] = ()
    piped: str | None = None
    """Text to attach, as from a pipe."""
    web: bool = False
    allow_secrets: bool = False
    out: Path | None = None
    config: Path | None = None
    cwd: Path | None = None
    """Where paths start and sessions are kept; by default the current directory."""
    confined: bool = False
    """The caller is not the user: `dir` and `files` may not leave the project, and no lens is read from a path."""

    @property
    def here(self) -> Path:
        return (self.cwd or Path.cwd()).resolve()


W = TypeVar("W", bound=Wishes)


def layered(top: W, below: Wishes) -> W:
    """`top`, with what it leaves unset taken from `below`."""
    unset = [name for name in Wishes.__struct_fields__ if getattr(top, name) in (None, (), [], {})]
    return structs.replace(top, **{name: getattr(below, name) for name in unset})


def wishes_in(source: Struct) -> Wishes:
    """The wishes that front matter or the config states."""
    stated = {key: value for key, value in structs.asdict(source).items() if key in Wishes.__struct_fields__}
    return structs.replace(Wishes(**stated), models=listed(stated["models"]))
