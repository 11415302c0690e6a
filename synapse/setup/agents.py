"""The coding agents that `synapse init` knows: where each keeps its commands and its MCP servers."""

import os
from dataclasses import dataclass
from pathlib import Path

from synapse.errors import BadInput, suggest
from synapse.models import process


@dataclass(frozen=True)
class Agent:
    name: str
    """Also its program."""
    command: str
    """Its file in a project. opencode loads `.claude/skills` and `.agents/skills` as commands of its own, and runs
    shell snippets in their arguments, so no file goes there."""
    usage: str
    variable: str
    """Moves its settings from `folder` under the home directory."""
    folder: str
    settings: tuple[str, ...]
    servers: str
    """The key in its settings that holds the MCP servers."""
    add_server: tuple[str, ...] | None
    """Its arguments for adding one, which the server's command follows. The agents without them hide variables from a
    server unless its entry names them, so their settings are edited."""

    @property
    def installed(self) -> bool:
        return process.find(self.name) is not None

    @property
    def settings_files(self) -> list[Path]:
        folder = Path(os.environ.get(self.variable) or Path.home() / self.folder)
        return [folder / name for name in self.settings]


AGENTS = (
    Agent(
        name="opencode",
        command=".opencode/commands/synapse.md",
        usage="/synapse",
        variable="XDG_CONFIG_HOME",
        folder=".config",
        settings=("opencode/opencode.json", "opencode/opencode.jsonc", "opencode/config.json"),
        servers="mcp",
        add_server=("mcp", "add", "synapse", "--"),
    ),
    Agent(
        name="claude",
        command=".claude/commands/synapse.md",
        usage="/synapse PROBLEM",
        variable="CLAUDE_CONFIG_DIR",
        folder=".",
        settings=(".claude.json",),
        servers="mcpServers",
        add_server=("mcp", "add", "--scope=user", "synapse", "--"),
    ),
    Agent(
        name="codex",
        command=".codex/skills/synapse/SKILL.md",
        usage="$synapse PROBLEM",
        variable="CODEX_HOME",
        folder=".codex",
        settings=("config.toml",),
        servers="mcp_servers",
        add_server=None,  # `codex mcp add` can give a variable's value, but not just its name.
    ),
    Agent(
        name="copilot",
        command=".github/skills/synapse/SKILL.md",
        usage="/synapse PROBLEM",
        variable="COPILOT_HOME",
        folder=".copilot",
        settings=("mcp-config.json",),
        servers="mcpServers",
        add_server=None,
    ),
    Agent(
        name="gemini",
        command=".gemini/commands/synapse.toml",
        usage="/synapse PROBLEM",
        variable="GEMINI_CLI_HOME",
        folder=".",
        settings=(".gemini/settings.json",),
        servers="mcpServers",
        add_server=None,  # `gemini mcp add` saves each $VARIABLE of the other servers as its value, keys included.
    ),
)


def choose_agents(names: list[str]) -> list[Agent]:
    """The agents named, or with no names, those on this machine. An editor's extension has settings but no program."""
    known = {agent.name: agent for agent in AGENTS}
    for name in names:
        if name.lower() not in known:
            raise BadInput(f'unknown agent "{name}". {suggest(name, known)}')
    if names:
        return list(dict.fromkeys(known[name.lower()] for name in names))
    return [agent for agent in AGENTS if agent.installed or any(map(os.path.isfile, agent.settings_files))]
