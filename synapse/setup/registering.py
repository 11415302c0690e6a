"""Tells the user's coding agents about `synapse mcp`. A server that already has the name is never replaced."""

import asyncio
import json
import os
import sys
import tomllib
from pathlib import Path

import json_repair

from synapse.config import config_path
from synapse.errors import SynapseError
from synapse.files import read_text, write_text
from synapse.models import process
from synapse.models.base import CallError
from synapse.models.causes import tail
from synapse.models.cli.subscription import dig, own_settings
from synapse.setup.agents import Agent

PATIENCE = 60


def server_command(config: Path | None = None) -> list[str]:
    """This installation by its full path, since an agent has its own PATH. -P imports nothing from the project."""
    path = config_path(config).absolute()
    named = (config or os.environ.get("SYNAPSE_CONFIG")) and path.exists()
    return [sys.executable, "-P", "-m", "synapse", "mcp", *(["--config", str(path)] if named else [])]


def registered(agent: Agent) -> bool:
    for path in agent.settings_files:
        try:
            settings = own_settings(path, tomllib.loads if path.suffix == ".toml" else json_repair.loads)
        except CallError as error:
            raise SynapseError(f"{error.detail}. {error.fix}") from None
        if dig(settings, agent.servers, "synapse") is not None:
            return True
    return False


async def register(agent: Agent, command: list[str]) -> None:
    if agent.add_server is None:
        _edit(agent.settings_files[0], agent.servers, {"command": command[0], "args": command[1:]})
        return
    try:
        with process.scratch() as folder:  # In the project, an agent would load that project's plugins.
            async with asyncio.timeout(PATIENCE):
                done = await process.run([agent.name, *agent.add_server, *command], cwd=folder, seat="init")
    except CallError as error:
        raise SynapseError(f"{error.detail}. Mend that, and run: synapse init --mcp") from None
    except TimeoutError:
        raise SynapseError(f"{agent.name} gave no answer in {PATIENCE} s. Check that it runs in a terminal.") from None
    if done.code or not registered(agent):
        said = tail(done.err) or tail(done.out) or f"exit code {done.code}"
        raise SynapseError(f"`{agent.name} mcp add` failed: {said.rstrip('.')}. Mend that, or update {agent.name}.")


def _edit(path: Path, key: str, server: dict[str, object]) -> None:
    try:
        settings = json.loads((read_text(path).strip() if path.exists() else "") or "{}")
        settings.setdefault(key, {})["synapse"] = server
    except (ValueError, TypeError, AttributeError):
        raise SynapseError(
            f"{path} has comments or is not plain JSON, so it was left alone. "
            f'Add this under "{key}" yourself: "synapse": {json.dumps(server)}'
        ) from None
    write_text(path.resolve(), json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
