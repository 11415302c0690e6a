"""Commands that set Synapse up, and say what works."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synapse.cli.flags import AsJson, ConfigPath, Texts
from synapse.cli.output import put, put_json, say, table
from synapse.errors import BadInput, SynapseError
from synapse.extras import has_extra, install_line, require

if TYPE_CHECKING:
    from synapse.catalog.health import Health
    from synapse.setup.agents import Agent
    from synapse.setup.checkup import Checkup

app = typer.Typer()


@app.command()
def init(
    agent: Annotated[
        Texts,
        typer.Option(
            metavar="NAME", help="opencode, claude, codex, copilot or gemini. Repeatable. Default: those you have."
        ),
    ] = None,
    mcp: Annotated[
        bool | None,
        typer.Option("--mcp/--no-mcp", help="Register `synapse mcp` in those agents' user settings. Default: ask."),
    ] = None,
    config: ConfigPath = None,
) -> None:
    """Set up this project and its agents; at a terminal, pick models.

    Your edits are never overwritten. Run it again after an upgrade.
    """
    from synapse.setup.agents import choose_agents
    from synapse.setup.install import Action, install

    agents = choose_agents(agent or [])
    if mcp:
        require("mcp")
    if mcp and not agents:
        raise BadInput("--mcp found no agent to register with. Install one, or name it with --agent.")
    changes = install(Path.cwd(), agents)
    if rows := [(change.action, change.name, change.note) for change in changes if change.action is not Action.CURRENT]:
        put(table(rows))
    actions = {change.action for change in changes}
    if actions <= {Action.CURRENT, Action.KEPT}:
        put("This project is up to date.")
    asking = sys.stdin.isatty() and sys.stdout.isatty()
    if asking:
        _pick_models(config)
    failed = Action.FAILED in actions
    if mcp or (asking and mcp is None and has_extra("mcp")):
        failed |= not _register(agents, config, ask=not mcp)
    if failed:
        raise SynapseError("part of the setup failed, as shown above. The rest is in place.")
    ways = [(f"in {one.name}", one.usage) for one in agents]
    ways += [("in any agent", "Read AGENTS.md and run a SYNAPSE session on: PROBLEM")]
    put("\nStart a session:\n" + table([*ways, ("in a shell", 'synapse run "PROBLEM"')]))


def _pick_models(given: Path | None) -> None:
    import asyncio

    from synapse.config import config_path, load_config, save_config
    from synapse.setup.checkup import check_up

    existing = config_path(given) if config_path(given).exists() else None
    if existing and (chosen := load_config(existing).models):
        put(f"\nYour models are {', '.join(chosen)}. Change them in {config_path(given)}")
        return
    put("\nLooking for models…")
    checkup = asyncio.run(check_up(given))
    examined = checkup.harnesses
    found = [health for health in examined if not health.cause]
    rows = [(f"{number}.", health.name, _remark(health)) for number, health in enumerate(found, 1)]
    rows += [("", one.name, f"{one.cause}. {one.fix}") for one in examined if one.cause and one.version]
    if not found:
        put("None can run yet; `synapse doctor` says why. Sessions inside an agent need none.")
        return
    put(table(rows))
    usual = " ".join(str(number) for number, health in enumerate(found, 1) if health.name in checkup.auto)
    while True:
        answer = typer.prompt('Models for the panel (numbers or names, or "skip")', usual or "skip")
        if answer.strip().lower() == "skip":
            return
        try:
            models = [_model(word, found, checkup.spelling) for word in answer.replace(",", " ").split()]
        except BadInput as error:
            say(str(error))
            continue
        if models:
            put(f"Saved {', '.join(models)} in {save_config({'models': models}, given)}")
            return


def _model(word: str, found: list["Health"], spelling: Callable[[str], str]) -> str:
    numbered = {str(number): health.name for number, health in enumerate(found, 1)}
    if word.isdigit() and word not in numbered:
        raise BadInput(f"There is no number {word} in the list.")
    name = spelling(numbered.get(word, word))
    while any(health.name == name and health.needs_model for health in found):
        name = spelling(f"{name}:{typer.prompt(f'Which model of {name}? (`synapse models` lists them)')}")
    return name


def _register(agents: list["Agent"], config: Path | None, ask: bool) -> bool:
    """Whether nothing failed."""
    import asyncio

    from synapse.setup.registering import register, registered

    fine = True
    for agent in agents:
        try:
            if registered(agent, config):
                put(f"{agent.name} already has the MCP server.")
            elif not ask or (
                agent.installed and typer.confirm(f"Add Synapse's MCP server to {agent.name}'s settings?")
            ):
                asyncio.run(register(agent, config))
                put(f"Added the MCP server to {agent.name}.")
        except SynapseError as error:
            put(f"Could not add the MCP server to {agent.name}: {error}")
            fine = False
    return fine


@app.command()
def doctor(
    ping: Annotated[
        bool, typer.Option("--ping", help="Make one small, real call to each. It may cost a little.")
    ] = False,
    json: AsJson = False,
    config: ConfigPath = None,
) -> None:
    """Show which models work here, and how to mend the others."""
    import asyncio
    from dataclasses import asdict

    from synapse.setup.checkup import check_up

    found = asyncio.run(check_up(config, ping))
    if json:
        lists = {"harnesses": found.harnesses, "pings": found.pings}
        rows = {key: [{**asdict(one), "status": one.status} for one in healths] for key, healths in lists.items()}
        put_json({"format": 1, **asdict(found), "config": str(found.config), **rows})
    else:
        put(_report(found, ping))
    if found.config_error:
        raise BadInput(found.config_error)
    if ping and not found.pings:
        raise SynapseError("there was nothing to ping. Follow one of the fixes above.")
    if failed := [health.name for health in found.pings if health.cause]:
        raise SynapseError(f"no reply from {', '.join(failed)}.")


def _remark(health: "Health") -> str:
    if health.cause:
        return f"{health.detail.rstrip('. ')}. {health.fix}" if health.detail else health.fix
    if health.name == "local" and not health.note:
        return "a small, weak model on this machine; its first use downloads it"
    return health.note


def _report(found: "Checkup", pinged: bool) -> str:
    rows = []
    for health in found.harnesses:
        calls = [one for one in found.pings if one.name.partition(":")[0] == health.name]
        for one in calls or [health]:
            remark = _remark(one) or ("answered" if calls else "")
            if pinged and not calls and not one.cause:
                remark = f"not pinged: name a model of it in your config{'; ' * bool(remark)}{remark}"
            rows.append((one.name, health.version or "", one.status, remark))
    state = " (broken)" if found.config_error else "" if found.config_exists else " (none yet)"
    failing = {name: status for name, _, status, _ in rows if status not in ("fine", "not tested")}
    auto = [f"{name} ({failing[name]})" if name in failing else name for name in found.auto]
    facts = [
        ("Config", f"{found.config}{state}"),
        ("Models", ", ".join(found.models) or "auto"),
        ("Auto picks", ", ".join(auto) or "nothing: install one of the first five, or pass --model"),
    ]
    if extras := found.missing_extras:
        facts.append(
            ("Missing extras", f"{', '.join(extras)}. {install_line(extras[0] if len(extras) == 1 else 'all')}")
        )
    if found.outdated:
        facts.append(("Out of date", f"{', '.join(found.outdated)}. Run: synapse init"))
    ending = "" if pinged else "\n\nNo model was called. To make one real call to each, run: synapse doctor --ping"
    return f"{table([('NAME', 'VERSION', 'STATUS', ''), *rows])}\n\n{table(facts)}{ending}"
