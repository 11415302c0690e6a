"""Gemini CLI as a read-only seat.

It runs in an empty folder, with a home of its own that holds the login and settings that leave it only tools that read.
Its transcript, which cannot be turned off, is removed with that home.
"""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from synapse.files import write_text
from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Listed, Reply
from synapse.models.causes import classify, failure
from synapse.models.cli.records import Json, commented_json, dig, own_settings, records
from synapse.models.cli.subscription import Subscription, Transcript, located, report_tool
from synapse.models.cli.withheld import Rule, rule

_FLAGS = ("-o", "stream-json", "--approval-mode=default", "--extensions=none", "--allowed-mcp-server-names=none")
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "general": {"maxAttempts": 3},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {},  # The user's would add folders to read, and names of instruction files.
}
_VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": None,
    "GEMINI_CLI_IDE_WORKSPACE_PATH": None,
    "NO_BROWSER": "true",
    "NO_COLOR": "1",
}
_SIGN_IN = "oauth-personal"
"""Gemini's name for any sign-in with Google, a company's too."""
_LOGIN = "Set GEMINI_API_KEY, or run gemini once and sign in with a Code Assist licence. Or use --model google:MODEL."
_PERSONAL = "Gemini CLI no longer serves personal Google accounts"
_PERSONAL_FIX = "Use --model google:MODEL, or set GEMINI_API_KEY. With a Code Assist licence, set GOOGLE_CLOUD_PROJECT."


class Gemini(Subscription):
    program = "gemini"
    package = "@google/gemini-cli"
    least_version = "0.58.0"
    provider = "google"
    window = 1_048_576

    def absent(self, model: str) -> CallError | None:
        if missing := super().absent(model):
            return missing
        with suppress(CallError):  # Settings that cannot be read are reported by the call.
            if _account() or _variables().get("GEMINI_API_KEY"):
                return None
            if dig(_own(), "security", "auth", "selectedType") or (_home() / "oauth_creds.json").exists():
                return CallError(Cause.NO_ACCESS, f"{_PERSONAL}, and this login has no Cloud project", _PERSONAL_FIX)
            return CallError(Cause.NOT_LOGGED_IN, "gemini has no saved sign-in", _LOGIN)
        return None

    def uses_stray_key(self) -> bool:
        with suppress(CallError):
            return not _account()
        return False

    def takes_effort(self, model: str) -> bool:
        return False

    def rules(self, original: Path) -> list[Rule]:
        found = [rule(original, "GEMINI.md")]  # No setting stops gemini from taking this file as its orders.
        ignore_files = [".geminiignore", *(dig(_own(), "context", "fileFiltering", "customIgnoreFilePaths") or [])]
        for folder in (original, *original.parents):
            found += [rule(folder, *_lines(folder / name)) for name in ignore_files if (folder / name).exists()]
        patterns = [pattern for tools, pattern in _denials() if pattern and tools & {"*", "read_file"}]
        return found + [partial(_policy_matches, pattern, original) for pattern in patterns]

    async def answer(self, model: str, call: Call) -> Reply:
        model = model or os.environ.get("GEMINI_MODEL") or dig(_own(), "model", "name") or "pro"
        flags = [*_FLAGS, f"--model={model}"]
        flags += [f"--include-directories={call.project}"] if call.project else []
        with process.scratch() as home:
            folder, log = home / "work", home / "log.json"
            folder.mkdir()
            _furnish(home / ".gemini", _settings(call, log))
            brief = located(call)
            if "@" in brief or brief.startswith("/"):
                # What follows a custom command reaches the model as it is. Elsewhere `@path` pastes in a file.
                write_text(home / ".gemini/commands/synapse-brief.toml", 'prompt = ""')
                brief = f"/synapse-brief\n{brief}"
            env = {**_cloud_project(), **_VARIABLES, "GEMINI_CLI_HOME": str(home)}
            ran = await self.stream(flags, call, brief=brief, cwd=folder, env=env, on_event=_report)
            finishes = re.findall(r'finish_reasons": \[[^\]]*"(\w+)"\s*\]', "".join(_lines(log)))
            chat = records(
                "\n".join(line for path in home.glob(".gemini/tmp/*/chats/*.jsonl") for line in _lines(path))
            )
        if ran.code:
            raise _error(ran)
        return Reply(ran.prose) if ran.prose else _reply(ran.events, chat, finishes[-1] if finishes else "stop")

    async def catalog(self) -> list[Listed]:
        command, models = [self.program, "--list-models", "--output-format=json"], []
        with suppress(ValueError):
            models = json.loads(await process.output(command, env=_VARIABLES))
        return [self.listed(model["id"], model["id"], dig(model, "contextLimits", "inputTokens")) for model in models]


def _home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def _own() -> Json:
    return own_settings(_home() / "settings.json", commented_json)


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        if path.is_file():
            return path.read_text("utf-8-sig", "replace").split("\n")
    return []


def _dotenv(path: Path) -> dict[str, str]:
    settings = (re.match(r"""\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"'#]+)""", line) for line in _lines(path))
    return {setting[1]: setting[2] for setting in settings if setting}


def _own_dotenv() -> Path:
    path = _home() / ".env"
    return path if path.is_file() else _home().parent / ".env"


def _cloud_project() -> dict[str, str]:
    """The Cloud project that gemini would find from here. The file may be a stranger's, so no more is taken."""
    files = (folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in (".gemini/.env", ".env"))
    given = {**next(filter(None, map(_dotenv, files)), {}), **os.environ}
    names = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION")
    return {name: given[name] for name in names if re.fullmatch(r"[\w-]+", given.get(name, ""))}


def _variables() -> dict[str, str]:
    return {**_dotenv(_own_dotenv()), **_cloud_project(), **os.environ}


def _account() -> str | None:
    """How the user set gemini up to pay. A sign-in without a Cloud project is a personal one, and does not count."""
    variables = _variables()
    chosen: str = dig(_own(), "security", "auth", "selectedType") or ""
    if chosen not in ("", _SIGN_IN):
        return chosen
    if not chosen and variables.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return "vertex-ai"
    signed_in = chosen or variables.get("GOOGLE_GENAI_USE_GCA") or (_home() / "oauth_creds.json").exists()
    cloud = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_ACCESS_TOKEN")
    if signed_in and any(map(variables.get, cloud)):
        return _SIGN_IN
    return "gemini-api-key" if "GEMINI_API_KEY" in _dotenv(_home() / ".env") else None


def _denials() -> Iterator[tuple[set[str], str | None]]:
    """The tools and the pattern of arguments of each policy that does not allow. Our list of tools would outrank it."""
    for place in (Path(place).expanduser() for place in _own().get("policyPaths") or [_home() / "policies"]):
        for path in [place] if place.is_file() else place.glob("*.toml"):
            for policy in own_settings(path, tomllib.loads).get("rule", []):
                applies = "default" in policy.get("modes", ["default"]) and not policy.get("mcpName")
                if applies and policy.get("decision") != "allow":
                    tools = policy.get("toolName", "*")
                    yield {tools} if isinstance(tools, str) else set(tools), policy.get("argsPattern")


def _policy_matches(pattern: str, project: Path, path: Path) -> bool:
    """Gemini matches a pattern against the arguments as JSON, with a NUL around each of them."""
    names = (json.dumps(str(name), ensure_ascii=False) for name in (path, path.relative_to(project)))
    try:
        return any(re.search(pattern, f'{{\0"file_path":{name}\0}}') for name in names)
    except re.error:
        raise CallError(Cause.FAILED, f"cannot read the gemini policy {pattern!r}", "Simplify it.") from None


def _settings(call: Call, log: Path) -> Json:
    own = _own()
    reading = ["read_file", "list_directory", "glob", "grep_search"] if call.project else []
    searching = ["google_web_search", "web_fetch"] if call.web else []
    denied = {tool for tools, pattern in _denials() for tool in tools if not pattern or tool in searching}
    allowed = dig(own, "tools", "core") or reading + searching
    tools = [tool for tool in reading + searching if tool in allowed and tool not in denied]
    security = own.get("security", {})
    return {
        **own,
        **_SETTINGS,
        "tools": {"core": tools, **{key: dig(own, "tools", key) or [] for key in ("exclude", "confirmationRequired")}},
        "security": {**security, "auth": {**security.get("auth", {}), "selectedType": _account() or "gemini-api-key"}},
        # Only this log, which stays in a local file, says why the model stopped.
        "telemetry": {"enabled": True, "target": "local", "outfile": str(log), "logPrompts": False},
    }


def _furnish(folder: Path, settings: Json) -> None:
    """Fill a seat's home. The user's JSON files hold the login."""
    folder.mkdir()
    for path in filter(Path.is_file, [*_home().glob("*.json"), _home() / "installation_id"]):
        shutil.copy(path, folder)
    # It is written even when empty, or gemini would look for one in the folders above.
    write_text(folder / ".env", "\n".join(_lines(_own_dotenv())))
    write_text(folder / "settings.json", json.dumps(settings))


def _report(event: Json, call: Call) -> None:
    if event["type"] == "tool_use":
        report_tool(call, event.get("parameters"))
    elif event.get("role") == "assistant":
        call.activity.writes(event.get("content", ""))


def _reply(events: list[Json], chat: list[Json], finish: str) -> Reply:
    text, problem, result = "", "", {}
    for event in events:
        if event["type"] == "tool_use":
            text = ""  # That was a remark on the way to a tool.
        elif event.get("role") == "assistant":
            text += event.get("content", "")
        elif event["type"] == "error" and event.get("severity") == "error":
            problem = event.get("message", "")
        elif event["type"] == "result":
            result = event
    # The saved chat mends two faults of the output: gemini can exit before it has printed all of a long reply, and
    # after a retry it prints the abandoned start of the reply too.
    said = next((entry.get("content") for entry in reversed(chat) if entry.get("type") == "gemini"), None)
    if said and isinstance(said, str) and (not result or text.endswith(said)):
        text = said
    if finish == "content_filter" or "blocked" in problem:
        raise failure(Cause.REFUSED, problem or "the model's safety filter stopped the reply")
    if finish == "length" and not text.strip():
        raise failure(Cause.CUT_OFF, problem or "the model reached its output limit before it wrote anything")
    stats = result.get("stats", {})
    models = stats.get("models", {})
    main = max(models, key=lambda name: models[name].get("total_tokens", 0), default=None)
    return Reply(
        text,
        model=f"gemini:{main}" if main else None,
        tokens_in=stats.get("input_tokens") or None,
        tokens_out=stats.get("total_tokens", 0) - stats.get("input_tokens", 0) or None,  # Thinking included.
        cache_read=stats.get("cached", 0),
        cut_off=finish == "length" or bool(problem),
    )


def _error(ran: Transcript) -> CallError:
    message = next(filter(None, (dig(event, "error", "message") for event in reversed(ran.events))), ran.last_words)
    if re.search(r"UNSUPPORTED_CLIENT|Code Assist for individuals", ran.stderr):
        return CallError(Cause.NO_ACCESS, _PERSONAL, _PERSONAL_FIX)
    if ran.code == 41:
        return CallError(Cause.NOT_LOGGED_IN, "gemini has no working login", _LOGIN)
    if re.search(r"API Error: (terminated|aborted)\b", message):  # Node's words for a dropped stream.
        return failure(Cause.CUT_OFF, "the connection dropped during the reply", retry_after=0)
    status = (ran.code or 0) + 256  # Its exit code is the HTTP status, cut to one byte.
    return classify(status if status >= 400 else None, message, login=_LOGIN, retried=True)
