"""Codex as a read-only seat. It runs in an empty folder, and its sandbox shows it only the snapshot."""

import asyncio
import json
import os
import re
import tomllib
from pathlib import Path

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Listed, Reply
from synapse.models.causes import classify, failure, redacted
from synapse.models.cli.records import Json, dig, own_settings, record
from synapse.models.cli.subscription import Subscription, located
from synapse.models.cli.withheld import Rule, absolute_rule, rule
from synapse.models.retries import LONGEST_WAIT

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
    least_version = "0.150.0"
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
        done = await process.query([self.program, "login", "status"], env=env)
        if "Not logged in" in done.err:
            raise CallError(Cause.NOT_LOGGED_IN, "codex has no login", _LOGIN)
        login = re.search(r"Logged in using (ChatGPT|an API key)", done.err)  # Part of the key follows.
        return f"has a login ({login[1]})" if login else None

    async def catalog(self) -> list[Listed]:
        models = await self._models()
        return [self.listed(model["slug"], model["slug"], model.get("context_window")) for model in models]

    async def _models(self) -> list[Json]:
        """The models in codex's own picker, its default first."""
        async with self._lock:
            if self._offered is None:
                found = record(await process.output([self.program, "debug", "models"], env=_account()[1]))
                shown = [model for model in found.get("models", []) if model.get("visibility") == "list"]
                self._offered = sorted(shown, key=lambda model: model.get("priority", 0))
            return self._offered

    async def _installation(self) -> Path:
        """Codex's own files, without which its sandbox cannot start a command. A launcher may hide their place."""
        profile = '--config=default_permissions=":read-only"'  # The user's own profile may hide them.
        path = await process.output([self.program, profile, "sandbox", "--", "sh", "-c", 'echo "$PATH"'])
        helpers = [folder for folder in map(Path, path.strip().split(os.pathsep)) if folder.name == "codex-path"]
        return helpers[0].parent if helpers else Path(process.find(self.program) or self.program).resolve()

    def rules(self, original: Path) -> list[Rule]:
        """The paths that the permission profile in use denies, with those of the profiles that it extends."""
        files = [_home() / "config.toml", *(folder / ".codex/config.toml" for folder in (original, *original.parents))]
        configs = [own_settings(path, tomllib.loads) for path in files]
        in_use = [config.get("default_permissions", "") for config in configs]
        found = []
        for name in in_use:  # The list grows by each profile that is extended.
            for profile in (dig(config, "permissions", name) or {} for config in configs):
                if profile.get("extends", name) not in in_use:
                    in_use.append(profile["extends"])
                found += _denials(profile.get("filesystem", {}), original)
        return found

    async def answer(self, model: str, call: Call) -> Reply:
        settings, env = _account()
        # Codex never says which model answered, so the default is looked up and asked for by name.
        model = model or settings.get("model") or next((model["slug"] for model in await self._models()), "")
        readable: list[str | Path] = [":minimal", ":workspace_roots"]
        readable += [call.project, await self._installation()] if call.project else []
        settings |= {
            **_SETTINGS,
            **({"model": model} if model else {}),
            "permissions.seat.filesystem": dict.fromkeys(map(str, readable), "read"),
            "features.shell_tool": bool(call.project),
            "web_search": "live" if call.web else "disabled",
            "skills.config": [{"path": str(path), "enabled": False} for path in _skills()] if "$" in call.brief else [],
        }
        if call.effort:
            settings["model_reasoning_effort"] = call.effort
        flags = [*_FLAGS, *(f"--config={key}={_toml(value)}" for key, value in settings.items()), "-"]
        env["RUST_LOG"] = "codex_core::responses_retry=warn"  # Only its log says how long a retry will wait.
        with process.scratch() as folder:
            ran = await self.stream(
                flags, call, brief=located(call), cwd=folder, env=env, on_event=_report, on_stderr=_refuse_long_wait
            )
        return Reply(ran.prose) if ran.prose else _reply(ran.events, model, ran.last_words)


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


def _denials(filesystem: Json, project: Path) -> list[Rule]:
    """A table maps a path to its access, or to a table of paths below it."""
    found = []
    for top, entry in filesystem.items():
        for below, access in entry.items() if isinstance(entry, dict) else [(".", entry)]:
            if access not in ("deny", "none"):
                continue
            if top in (":workspace_roots", ":project_roots"):
                found.append(rule(project, Path("/", below).as_posix()))
            elif not top.startswith(":") and not _reopened(filesystem, Path(top, below).expanduser(), project):
                found.append(absolute_rule(str(project / Path(top, below).expanduser())))
    return found


def _reopened(filesystem: Json, denied: Path, project: Path) -> bool:
    """Whether the project lies in a denied folder, such as the home, and a narrower entry lets codex work there."""
    return denied in project.parents and (":workspace_roots" in filesystem or str(project) in filesystem)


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


def _report(event: Json, call: Call) -> None:
    item = event.get("item", {})
    if event["type"] == "item.started" and (command := item.get("command")):
        call.activity.searches(re.sub(r"(?s)^\S+ -l?c (['\"]?)(.*)\1$", r"\2", command))  # Without the shell's wrapper.
    elif item.get("query"):
        call.activity.searches(item["query"])
    elif event["type"] == "item.completed" and item.get("type") == "agent_message":
        call.activity.writes(item.get("text", ""))
    elif event["type"] == "error" and event.get("message", "").startswith("Reconnecting"):
        # Codex's retries cannot be configured, so a pointless one ends the call.
        if (error := _error(event["message"])).cause in _HOPELESS:
            raise error
        call.notify(redacted(event["message"]))


def _refuse_long_wait(log: bytearray) -> None:
    for tries, delay in re.findall(rb"retries=(\d+) max_retries=\d+ delay=([\d.]+)s", log):
        if int(tries) * float(delay) > LONGEST_WAIT:
            raise failure(Cause.THROTTLED, f"the provider asks for a wait of {float(delay):.0f} s")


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
    return Reply(
        text,
        model=f"codex:{model}" if model else None,
        tokens_in=dig(end, "usage", "input_tokens"),
        tokens_out=dig(end, "usage", "output_tokens"),
        cache_read=dig(end, "usage", "cached_input_tokens") or 0,
        cache_written=dig(end, "usage", "cache_write_input_tokens") or 0,
        cut_off=cut_off,
        note=note,
    )


def _error(message: str) -> CallError:
    message = re.sub(r"(?s)^Reconnecting\S* \S+ \((.*)\)$", r"\1", message)
    if re.search(r"Failed to refresh token|could not be refreshed", message):
        return CallError(Cause.NOT_LOGGED_IN, redacted(message), _LOGIN)
    if "reason: content_filter" in message:
        return failure(Cause.REFUSED, message)
    if re.search(r"max_output_tokens|error decoding response body|closed before response\.completed", message):
        return failure(Cause.CUT_OFF, message)
    return classify(None, message, login=_LOGIN, retried=True)
