"""Tells the user's coding agents about `synapse mcp`. A server that already has the name keeps its command."""

import asyncio
import json
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from synapse.config import Config, config_path, load_config
from synapse.errors import SynapseError
from synapse.files import read_text, write_text
from synapse.models import process
from synapse.models.base import CallError
from synapse.models.causes import tail
from synapse.models.cli.opencode import installed_kind
from synapse.models.cli.opencode_2 import Version2
from synapse.models.cli.records import Json, commented_json, dig, own_settings
from synapse.models.http.endpoints import VARIABLES
from synapse.setup.agents import AGENTS, Agent

PATIENCE = 60
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_SURROUNDINGS = (
    *("SYNAPSE_CONFIG", "SYNAPSE_SEAT", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *(agent.variable for agent in AGENTS),
    *("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),  # They lead to logins that are in the system's keyring.
    *_PROXIES,
    *map(str.lower, _PROXIES),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)
_RELEVANT = re.compile(
    r"(SYNAPSE|OPENCODE|ANTHROPIC|CLAUDE_CODE_USE|OPENAI|CODEX|COPILOT|GEMINI|GOOGLE|AWS|AZURE|OLLAMA|HF)_\w+"
    r"|\w+_(KEY|TOKEN|BASE_URL)"
)
"""Among the variables that are set, those that a CLI or a command of the user's own may need."""


def server_command(config: Path | None = None) -> list[str]:
    """This installation by its full path, since an agent has its own PATH. -P imports nothing from the project."""
    path = config_path(config).absolute()
    # An agent that an editor starts has none of the shell's variables to pass on.
    moved = config or os.environ.get("SYNAPSE_CONFIG") or os.environ.get("XDG_CONFIG_HOME")
    return [sys.executable, "-P", "-m", "synapse", "mcp", *(["--config", str(path)] if moved and path.exists() else [])]


def registered(agent: Agent, config: Path | None) -> bool:
    """Whether the agent has a server of our name that lacks nothing, or that is someone else's."""
    entry = _entry(agent)
    if entry is None:
        return False
    return agent.add_server is not None or not _runs_synapse(entry) or entry == _with_variables(agent, entry, config)


def _runs_synapse(entry: object) -> bool:
    match entry:
        case {"args": ["-P", "-m", "synapse", "mcp", *_]}:
            return True
        case {"command": str(program), "args": ["mcp", *_]}:
            return Path(program).stem == "synapse"
    return False


async def register(agent: Agent, config: Path | None) -> None:
    command = server_command(config)
    if agent.add_server is None:
        kind = {"type": "local", "tools": ["*"]} if agent.name == "copilot" else {}
        entry = _entry(agent) or {**kind, "command": command[0], "args": command[1:]}
        _edit(agent, _with_variables(agent, entry, config))
        return
    try:
        opencode_2 = agent.name == "opencode" and await installed_kind() is Version2
        arguments = ["mcp", "add", "--global", "synapse", "--"] if opencode_2 else agent.add_server
        with process.scratch() as folder:  # In the project, an agent would load that project's plugins.
            async with asyncio.timeout(PATIENCE):
                done = await process.run([agent.name, *arguments, *command], cwd=folder, seat="init")
    except CallError as error:
        raise SynapseError(f"{error.detail}. Mend that, and run: synapse init --mcp") from None
    except TimeoutError:
        raise SynapseError(f"{agent.name} gave no answer in {PATIENCE} s. Check that it runs in a terminal.") from None
    if done.code or _entry(agent) is None:
        said = tail(done.err) or tail(done.out) or f"exit code {done.code}"
        raise SynapseError(f"`{agent.name} mcp add` failed: {said.rstrip('.')}. Mend that, or update {agent.name}.")
    if opencode_2:
        _offer_tools_by_name(agent)


def _entry(agent: Agent) -> Any:
    for path in agent.settings_files:
        try:
            settings = own_settings(path, tomllib.loads if path.suffix == ".toml" else commented_json)
        except CallError as error:
            raise SynapseError(f"{error.detail}. {error.fix}") from None
        servers = dig(settings, agent.servers)
        for entry in (dig(servers, "synapse"), dig(servers, "servers", "synapse")):  # The second is OpenCode 2's.
            if entry is not None:
                return entry
    return None


def _with_variables(agent: Agent, entry: Json, given: Path | None) -> Json:
    """The entry, naming each variable that decides which models run and how they are reached. No value is written."""
    config = load_config(given) if config_path(given).exists() else Config()
    names = [*VARIABLES, *(one.api_key_env for one in config.harnesses.values() if one.api_key_env)]
    names += sorted(filter(_RELEVANT.fullmatch, os.environ))
    env = entry.get("env", {})
    if agent.name == "codex":
        named = entry.get("env_vars", [])
        more = [name for name in dict.fromkeys([*_SURROUNDINGS, *names]) if name not in named]
        return {**entry, "env_vars": named + more, "env": {"SYNAPSE_REGISTERED": "1", **env}}
    # These hide only what may hold a secret, such as a proxy's address. `:-` makes an unset variable empty.
    names += [name for name in _SURROUNDINGS if name in os.environ]
    return {**entry, "env": {name: f"${{{name}:-}}" for name in names} | env}


def _edit(agent: Agent, entry: Json) -> None:
    import tomlkit

    path = agent.settings_files[0]
    text, toml = read_text(path) if path.exists() else "", path.suffix == ".toml"
    try:
        settings = tomlkit.loads(text) if toml else json.loads(text.strip() or "{}")
        settings.setdefault(agent.servers, {}).setdefault("synapse", {}).update(entry)
    except (ValueError, TypeError, AttributeError):
        # The values that the person has put into the entry may be keys.
        shown = {**entry, "env": {name: value for name, value in entry["env"].items() if value == f"${{{name}:-}}"}}
        raise SynapseError(
            f"{path} has comments or is not plain JSON, so it was left alone. "
            f'Add this under "{agent.servers}" yourself: "synapse": {json.dumps(shown)}'
        ) from None
    text = tomlkit.dumps(settings) if toml else json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    write_text(path.resolve(), text)


def _offer_tools_by_name(agent: Agent) -> None:
    """OpenCode 2 hides a server's tools behind a code runner, and its `mcp add` has no flag against that."""
    for path in filter(Path.is_file, agent.settings_files):
        text, found = re.subn(r'("synapse":\s*\{)(\s*)(?="type")', r'\1\2"codemode": false,\2', read_text(path))
        if found:
            write_text(path.resolve(), text)
