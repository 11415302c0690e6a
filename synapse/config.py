"""The user's config: the only place that says what a model's name runs."""

import io
import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import platformdirs

from synapse import schema
from synapse.errors import BadInput
from synapse.files import read_text, write_text
from synapse.options import CONFIG, DEFAULT_TIMEOUT, Options, names


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A harness of the user's own: a command, or an OpenAI-compatible endpoint."""

    command: list[str] | None = None
    tools: bool | None = None
    """Whether the model can read the project. By default an endpoint can, and a command cannot."""
    base_url: str | None = None
    api_key_env: str | None = None
    context: Annotated[int, msgspec.Meta(ge=1000)] | None = None

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.base_url):
            raise ValueError("a harness needs either command (a list) or base_url")


class Config(Options, frozen=True, kw_only=True):
    """The user's usual options, and what only the config can say."""

    timeout: Annotated[float, msgspec.Meta(gt=0)] = DEFAULT_TIMEOUT
    fallback: Literal["openrouter"] | None = None
    favourites: list[str] = msgspec.field(default_factory=list)
    harnesses: dict[str, Entry] = msgspec.field(default_factory=dict)


KEYS = [*names(CONFIG), "fallback", "favourites", "harnesses"]


def user_folder() -> Path:
    return platformdirs.user_config_path("synapse", appauthor=False)


def state_folder() -> Path:
    return platformdirs.user_state_path("synapse", appauthor=False)


def config_path(given: Path | None = None) -> Path:
    return (given or Path(os.environ.get("SYNAPSE_CONFIG") or user_folder() / "config.yaml")).expanduser()


def load_config(given: Path | None = None) -> Config:
    path = config_path(given)
    if path.exists():
        return schema.load(read_text(path), Config, path, keys=KEYS)
    if given or os.environ.get("SYNAPSE_CONFIG"):
        raise BadInput(f"the config file {path} does not exist. Check --config and SYNAPSE_CONFIG.")
    return Config()


def save_config(changes: dict[str, object], given: Path | None = None) -> Path:
    """Set top-level keys (None removes one), keeping the rest of the file and its comments."""
    from ruamel.yaml import YAML

    path = config_path(given)
    before = read_text(path) if path.exists() else ""
    schema.load(before, Config, path, keys=KEYS)
    yaml, out = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    data = yaml.load(before)
    if data is None:
        data = {}
        out.write(before.rstrip() + "\n" if before.strip() else "")
    spelling = {key.lower(): key for key in data}
    for key, value in changes.items():
        if value is None:
            data.pop(spelling.get(key), None)
        else:
            data[spelling.get(key, key)] = value
    if data:
        yaml.dump(data, out)
    schema.load(out.getvalue(), Config, path, keys=KEYS)
    write_text(path.resolve(), out.getvalue())
    return path
