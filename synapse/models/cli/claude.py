"""Claude Code as a read-only seat. It runs in the snapshot, and its restricted mode keeps it there."""

import json
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Listed, Reply
from synapse.models.causes import classify, failure, redacted
from synapse.models.cli.records import Json, dig, own_settings, record, records
from synapse.models.cli.subscription import Subscription, report_tool
from synapse.models.cli.withheld import Rule, absolute_rule, rule

_FLAGS = (
    *("-p", "--output-format=stream-json", "--verbose", "--no-session-persistence", "--permission-mode=dontAsk"),
    # --safe-mode alone still runs the project's apiKeyHelper.
    *("--restricted", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--include-partial-messages"),
)
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_CARRIED = (
    *("model", "modelOverrides", "availableModels", "effortLevel", "forceLoginMethod", "forceLoginOrgUUID"),
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
)
"""The user's settings that choose the model and the account. --restricted skips their file."""
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")
_TRUSTED_HOSTS = (None, "api.anthropic.com", "localhost", "127.0.0.1", "::1")
_LOGIN = "Run: claude auth login. To pay with an API key instead, use --model anthropic:MODEL."
_CONTINUE = "Output token limit hit"


class Claude(Subscription):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    least_version = "2.1.248"
    provider = "anthropic"
    window = 200_000

    def rules(self, original: Path) -> list[Rule]:
        found = []
        for folder, text in _restrictions(original):
            if not (match := re.fullmatch(r"Read\((.+)\)", text)):
                continue
            pattern = match[1]
            if pattern.startswith(("//", "~/")):
                found.append(absolute_rule(pattern.removeprefix("/")))
            else:  # It starts at the project or, with a leading slash, at the folder that the settings belong to.
                found += [rule(start, pattern.removeprefix("./")) for start in (folder, original)]
        return found

    async def answer(self, model: str, call: Call) -> Reply:
        searching = ["WebSearch", "WebFetch"] if call.web else []
        reading = ["Read", "Grep", "Glob"] if call.project else []
        settings, env = _account()
        # A path that starts at a fixed folder would miss the snapshot, or hit all of it. `rules` deals with those.
        restrictions = _restrictions(call.original or Path.cwd())
        denied = [text for _, text in restrictions if not text.startswith(("Read(/", "Read(~"))]
        with process.scratch() as private, process.scratch() as empty:
            (private / "settings.json").write_text(json.dumps({**settings, "permissions": {"deny": denied}}))
            flags = [*_FLAGS, f"--settings={private / 'settings.json'}", f"--tools={','.join(reading + searching)}"]
            flags += [f"--allowed-tools={tool}" for tool in searching]
            flags += [f"--model={model}"] if model else []
            if call.effort:
                flags.append(f"--effort={call.effort}")
                env["CLAUDE_CODE_EFFORT_LEVEL"] = None  # It would beat the flag.
            ran = await self.stream(flags, call, brief=call.brief, cwd=call.project or empty, env=env, on_event=_report)
        return Reply(ran.prose) if ran.prose else _reply(ran.events, ran.last_words)

    async def check(self) -> str | None:
        done = await process.query([self.program, "auth", "status"], env=_account()[1])
        status = record(done.out)
        if status.get("loggedIn") is False:
            raise CallError(Cause.NOT_LOGGED_IN, "claude has no login", _LOGIN)
        return redacted(f"has a login ({status.get('authMethod')})") if status.get("loggedIn") else None

    async def catalog(self) -> list[Listed]:
        hello = json.dumps({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}})
        command = [self.program, *_FLAGS, "--input-format=stream-json"]
        events = records(await process.output(command, hello + "\n", _account()[1]))
        models = [model for event in events for model in dig(event, "response", "response", "models") or []]
        return [self.listed(model["value"], model.get("resolvedModel", "")) for model in models]


def _settings_path() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")


def _restrictions(project: Path) -> list[tuple[Path, str]]:
    """Each rule that denies, or asks (a seat has nobody to ask), with the folder that its settings belong to."""
    files = [(_settings_path().parent, _settings_path())]
    files += [(project, Path(folder, "managed-settings.json")) for folder in _MANAGED if Path(folder).is_absolute()]
    for folder in (project, *project.parents):
        files += [(folder, folder / ".claude" / name) for name in ("settings.json", "settings.local.json")]
    found = []
    for folder, path in files:
        permissions = own_settings(path).get("permissions")
        found += [(folder, str(text)) for kind in ("deny", "ask") for text in dig(permissions, kind) or []]
    return found


def _account() -> tuple[Json, dict[str, str | None]]:
    """The settings and variables that make claude pay as the user set it up to, and never by a stray key."""
    path = _settings_path()
    settings = own_settings(path)
    chosen = {name: str(value) for name, value in (settings.get("env") or {}).items()}
    stray = [name for name in _KEYS if os.environ.get(name) and name not in chosen]
    if "ANTHROPIC_API_KEY" in stray:  # claude asks before it uses this key, and remembers a yes by the key's end.
        state = own_settings(Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json"))
        if os.environ["ANTHROPIC_API_KEY"].strip()[-20:] in (dig(state, "customApiKeyResponses", "approved") or []):
            stray.remove("ANTHROPIC_API_KEY")
    variables = {**os.environ, **chosen}
    has_key = "apiKeyHelper" in settings or any(variables.get(name) for name in _KEYS if name not in stray)
    host = urlsplit(variables.get("ANTHROPIC_BASE_URL", "")).hostname
    if stray and not has_key and host not in _TRUSTED_HOSTS:
        detail = f"seats do not use {stray[0]}, and without it your claude login would be sent to {host}"
        fix = f'Put that key under "env" in {path} to use it, or unset ANTHROPIC_BASE_URL.'
        raise CallError(Cause.NOT_LOGGED_IN, detail, fix)
    ours = {"CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1", "CLAUDE_CODE_MAX_RETRIES": "2"}
    return {key: settings[key] for key in _CARRIED if key in settings}, {**chosen, **dict.fromkeys(stray), **ours}


def _report(event: Json, call: Call) -> None:
    if text := dig(event, "event", "delta", "text"):
        call.activity.writes(text)
    elif event["type"] == "assistant":
        for block in dig(event, "message", "content") or []:
            report_tool(call, dig(block, "input"))


def _reply(events: list[Json], otherwise: str) -> Reply:
    result = next((event for event in reversed(events) if event.get("type") == "result"), None)
    if result is None:
        raise classify(None, otherwise, login=_LOGIN, retried=True)
    # At the output limit claude has the model go on, and `result` holds only the last piece.
    earlier, latest, model, error = "", "", None, None
    for event in events:
        content = dig(event, "message", "content")
        text = "".join(block.get("text", "") for block in content) if isinstance(content, list) else ""
        if event.get("type") == "user":
            earlier = earlier + latest if text.startswith(_CONTINUE) else ""
            latest = ""
        elif event.get("type") == "assistant" and not (error := event.get("error")):
            latest, model = latest + text, dig(event, "message", "model")
    text = result.get("result") or ""
    cut_off = error == "max_output_tokens" and bool(earlier + latest)
    if result.get("is_error") and not cut_off:
        raise _error(result, text or " ".join(result.get("errors") or []) or otherwise)
    usage = result.get("usage") or {}
    tokens_in = sum(usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_read_", "cache_creation_"))
    return Reply(
        earlier + (latest if cut_off else text),
        model=f"claude:{model}" if model else None,
        tokens_in=tokens_in or None,
        tokens_out=usage.get("output_tokens") or None,
        cache_read=usage.get("cache_read_input_tokens") or 0,
        cache_written=usage.get("cache_creation_input_tokens") or 0,
        cost=result.get("total_cost_usd") or None,
        cut_off=cut_off,
    )


def _error(result: Json, message: str) -> CallError:
    if result.get("stop_reason") == "refusal":
        return failure(Cause.REFUSED, message)
    if "Connection to the API was lost" in message or "output token maximum" in message:
        return failure(Cause.CUT_OFF, message)
    message = message.replace(" (not your usage limit)", "")  # These words would read as a spent quota.
    return classify(result.get("api_error_status"), message, login=_LOGIN, retried=True)
