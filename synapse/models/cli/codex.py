"""Codex as a read-only seat. It runs in an empty folder, and its sandbox shows it only the snapshot."""

import asyncio
import json
import os
import re
import tomllib
from pathlib import Path

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Listed, Notify, Reply
from synapse.models.causes import classify, redacted, tail
from synapse.models.cli.subscription import (
    Json,
    Subscription,
    dig,
    failure,
    located,
    own_settings,
    record,
    records,
    temporary,
)
from synapse.models.pool import LONGEST_WAIT

_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules")
_OFF = ("hooks", "plugins", "apps", "image_generation", "view_image", "shell_snapshot", "unbounded_connection_retries")
_SETTINGS = {
    **{f"features.{name}": False for name in _OFF},
    "approval_policy": "never",
    "default_permissions": "seat",
    "agents.enabled": False,
    "analytics.enabled": False,  # Sending them can hold up the exit by five seconds.
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "allow_login_shell": False,
    "shell_environment_policy.inherit": "core",
}
_CARRIED = (
    *("model", "model_reasoning_effort", "model_provider", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "features.secret_auth_storage", "features.enable_request_compression"),
)
"""The user's settings that choose the model and the account. --ignore-user-config skips their file."""
_HOPELESS = (Cause.NOT_LOGGED_IN, Cause.NO_CREDIT, Cause.TOO_LONG)
_LOGIN = "Run: codex login. To pay with an API key instead, use --model openai:MODEL."


class Codex(Subscription):
    program = "codex"
    package = "@openai/codex"
    provider = "openai"
    window = 272_000

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._offered: list[Json] | None = None

    def context(self, model: str) -> int | None:
        """Codex allows a model less than its API does."""
        return min(super().context(model) or self.window, self.window)

    async def check(self) -> str | None:
        settings, env = _account()
        if settings.get("model_provider", "openai") != "openai":  # Another provider may need no login.
            return None
        with process.scratch() as folder:
            done = await process.run([self.program, "login", "status"], cwd=folder, seat="check", env=env)
        if "Not logged in" in done.err:
            raise CallError(Cause.NOT_LOGGED_IN, "codex has no login", _LOGIN)
        login = re.search(r"Logged in using (ChatGPT|an API key)", done.err)  # Part of the key follows.
        return f"has a login ({login[1]})" if login else None

    async def catalog(self) -> list[Listed]:
        return [
            self.listed(model["slug"], model["slug"], model.get("context_window")) for model in await self._models()
        ]

    async def _models(self) -> list[Json]:
        """The models in codex's own picker, its default first."""
        async with self._lock:
            if self._offered is None:
                found = record(await self.query(["debug", "models"], env=_account()[1])).get("models", [])
                shown = [model for model in found if model.get("visibility") == "list"]
                self._offered = sorted(shown, key=lambda model: model.get("priority", 0))
            return self._offered

    async def _installation(self) -> Path:
        """Codex's own files, without which its sandbox cannot start a command. A launcher may hide their place."""
        path = await self.query(["sandbox", "--", "sh", "-c", 'echo "$PATH"'])
        helpers = [folder for folder in map(Path, path.strip().split(os.pathsep)) if folder.name == "codex-path"]
        return helpers[0].parent if helpers else Path(process.find(self.program) or self.program).resolve()

    async def ask(self, model: str, call: Call) -> Reply:
        settings, env = _account()
        # Codex never says which model answered, so the default is looked up and asked for by name.
        model = model or settings.get("model") or next((model["slug"] for model in await self._models()), "")
        readable = [
            ":minimal",
            ":workspace_roots",
            *([call.project, await self._installation()] if call.project else []),
        ]
        settings |= {
            **_SETTINGS,
            **({"model": model} if model else {}),
            "permissions.seat.filesystem": dict.fromkeys(map(str, readable), "read"),
            "features.shell_tool": bool(call.project),
            "web_search": "live" if call.web else "disabled",
            "skills.config": [{"path": str(path), "enabled": False} for path in _skills()] if "$" in call.brief else [],
        }
        command = [self.program, *_FLAGS, *(f"--config={key}={_toml(value)}" for key, value in settings.items()), "-"]
        env["RUST_LOG"] = "codex_core::responses_retry=warn"  # Only its log says how long a retry will wait.
        with process.scratch() as folder, process.scratch() as private:
            env |= temporary(private)
            async with process.started(
                command, cwd=folder, seat=call.seat, stage=call.stage, stdin=located(call), env=env
            ) as child:
                await _watch(child, call.notify)
        otherwise = tail(child.err.decode(errors="replace")) or f"codex exited with code {child.code}"
        return _reply(records(child.out.decode(errors="replace")), model, otherwise)


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _account() -> tuple[Json, dict[str, str | None]]:
    """The settings and variables that make codex pay as the user set it up to, and never by a stray key."""
    own = own_settings(_home() / "config.toml", tomllib.loads)
    settings = {key: value for key in _CARRIED if (value := dig(own, *key.split("."))) is not None}
    env: dict[str, str | None] = {"CODEX_API_KEY": None}
    if provider := dig(own, "model_providers", str(own.get("model_provider"))):
        if provider.get("env_key") == "CODEX_API_KEY":
            env.clear()
        # Other users can see a command line, so secrets travel in variables.
        if token := provider.pop("experimental_bearer_token", None):
            provider["env_key"], env["SYNAPSE_CODEX_TOKEN"] = "SYNAPSE_CODEX_TOKEN", token
        for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
            provider.setdefault("env_http_headers", {})[header] = f"SYNAPSE_CODEX_HEADER_{number}"
            env[f"SYNAPSE_CODEX_HEADER_{number}"] = value
        settings["model_providers"] = {own["model_provider"]: provider}
    return settings, env


def _skills() -> list[Path]:
    """The user's skills. Unless one is turned off, `$name` in a brief pastes it in."""
    folders = (_home() / "skills", Path.home() / ".agents" / "skills", Path("/etc/codex/skills"))
    return [path for folder in folders for depth in range(7) for path in folder.glob("*/" * depth + "SKILL.md")]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


async def _watch(child: process.Child, notify: Notify) -> None:
    """Wait for the end. Codex's retries cannot be configured, so give up on one that is pointless or very long."""
    read = 0

    def give_up_or_report() -> None:
        nonlocal read
        start, read = read, child.out.rfind(b"\n", read) + 1 or read
        for event in records(child.out[start:read].decode(errors="replace")):
            if event.get("type") == "error" and event.get("message", "").startswith("Reconnecting"):
                if (error := _error(event["message"])).cause in _HOPELESS:
                    raise error
                notify(redacted(event["message"]))
        for tries, delay in re.findall(rb"retries=(\d+) max_retries=\d+ delay=([\d.]+)s", child.err):
            if int(tries) * float(delay) > LONGEST_WAIT:
                raise failure(Cause.THROTTLED, f"the provider asks for a wait of {float(delay):.0f} s")

    await child.wait(give_up_or_report)


def _reply(events: list[Json], model: str, otherwise: str) -> Reply:
    text, commands = "", []
    for item in (event["item"] for event in events if event.get("type") == "item.completed"):
        if item.get("type") == "agent_message":
            text = item.get("text", "")
        elif item.get("type") in ("command_execution", "web_search", "file_change"):
            text = ""  # That was a remark on the way to a tool.
            commands += [item] if item["type"] == "command_execution" else []
    end = next((e for e in reversed(events) if e.get("type") in ("turn.completed", "turn.failed", "error")), {})
    message = dig(end, "error", "message") or end.get("message") or otherwise
    cut_off = end.get("type") != "turn.completed"
    if cut_off and not (text.strip() and "max_output_tokens" in message):
        raise _error(message)
    note = None
    if commands and all(command.get("exit_code") for command in commands):
        output = redacted(commands[-1].get("aggregated_output", ""))
        note = f"every command that codex ran failed, so it may not have read the project: {output}"
    tokens_in, tokens_out = dig(end, "usage", "input_tokens"), dig(end, "usage", "output_tokens")
    return Reply(text, f"codex:{model}" if model else None, tokens_in, tokens_out, cut_off=cut_off, note=note)


def _error(message: str) -> CallError:
    message = re.sub(r"(?s)^Reconnecting\S* \S+ \((.*)\)$", r"\1", message)
    if re.search(r"Failed to refresh token|could not be refreshed", message):
        return CallError(Cause.NOT_LOGGED_IN, redacted(message), _LOGIN)
    if "reason: content_filter" in message:
        return failure(Cause.REFUSED, message)
    if re.search(r"max_output_tokens|error decoding response body|closed before response\.completed", message):
        return failure(Cause.CUT_OFF, message)
    return classify(None, message, login=_LOGIN, retried=True)
