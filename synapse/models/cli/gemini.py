"""Gemini CLI as a read-only seat. It runs in a folder of its own, whose settings leave it only tools that read."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synapse.files import write_text
from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Listed, Reply
from synapse.models.causes import classify, tail
from synapse.models.cli.subscription import Json, Subscription, dig, failure, located, own_settings, records, temporary

_FLAGS = ("--output-format=json", "--approval-mode=default", "--extensions=none", "--allowed-mcp-server-names=none")
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "general": {"maxAttempts": 3},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "advanced": {"ignoreLocalEnv": True},
}
_VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",  # With --skip-trust instead, the folder's settings would not load.
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": None,
    "GEMINI_CLI_IDE_WORKSPACE_PATH": None,
    "NO_BROWSER": "true",
    "NO_COLOR": "1",
}
_LOGIN = "Run gemini once, and sign in. To pay with an API key instead, use --model google:MODEL."


class Gemini(Subscription):
    program = "gemini"
    package = "@google/gemini-cli"
    provider = "google"
    window = 1_048_576

    async def ask(self, model: str, call: Call) -> Reply:
        import json_repair  # The settings may hold comments.

        own = own_settings(_home() / "settings.json", json_repair.loads)
        model = model or os.environ.get("GEMINI_MODEL") or dig(own, "model", "name") or "pro"
        command = [self.program, *_FLAGS, f"--model={model}"]
        command += [f"--include-directories={call.project}"] if call.project else []
        with _workspace() as folder, process.scratch() as private:
            log = private / "log.json"
            write_text(folder / ".gemini" / "settings.json", json.dumps(_settings(own, call, log)))
            brief = located(call)
            if "@" in brief or brief.startswith("/"):
                # What follows a custom command reaches the model as it is. Elsewhere `@path` pastes in a file.
                write_text(folder / ".gemini" / "commands" / "synapse-brief.toml", 'prompt = ""')
                brief = f"/synapse-brief\n{brief}"
            env = {**_VARIABLES, **temporary(private)}
            done = await process.run(command, cwd=folder, seat=call.seat, stage=call.stage, stdin=brief, env=env)
            logged = log.read_text(errors="replace") if log.exists() else ""
            said = _last_message(folder)
        if done.code:
            raise _error(done)
        finishes = re.findall(r'finish_reasons": \[[^\]]*"(\w+)"\s*\]', logged)
        extra = dig(own, "context", "includeDirectories")
        note = "gemini could also read the folders under context.includeDirectories in its settings"
        # The transcript mends two faults of the output: gemini can exit before it has written all of a long reply,
        # and after a retry it prints the abandoned start of the reply too.
        output = _result(done.out)
        if said and output.get("response", said).endswith(said):
            output["response"] = said
        return _reply(output, finishes[-1] if finishes else "stop", note if extra and call.project else None)

    async def check(self) -> str | None:
        """Gemini has no command for this, and may keep its login in the keychain: only "never signed in" shows."""
        import json_repair

        chosen = _has_auth_choice(own_settings(_home() / "settings.json", json_repair.loads))
        given = os.getenv("GOOGLE_CLOUD_ACCESS_TOKEN") or os.getenv("GOOGLE_APPLICATION_CREDENTIALS")
        if not (chosen or given or (_home() / "oauth_creds.json").exists()):
            raise CallError(Cause.NOT_LOGGED_IN, "gemini has no saved sign-in", _LOGIN)
        return None

    async def catalog(self) -> list[Listed]:
        models = []
        with suppress(ValueError):
            models = json.loads(await self.query(["--list-models", "--output-format=json"], env=_VARIABLES))
        return [self.listed(model["id"], model["id"], dig(model, "contextLimits", "inputTokens")) for model in models]


def _home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def _kept(folder: Path) -> list[Path]:
    """Where gemini keeps what it knows of a working folder, the transcript included."""
    found = []
    for kind in ("tmp", "history"):
        for marker in _home().glob(f"{kind}/*/.project_root"):
            with suppress(OSError, ValueError):
                found += [marker.parent] if folder.samefile(marker.read_text().strip()) else []
    return found


@contextmanager
def _workspace() -> Iterator[Path]:
    """A folder to run in. Its transcript, which cannot be turned off, is removed with it."""
    with process.scratch() as folder:
        try:
            yield folder
        finally:
            for kept in _kept(folder):
                shutil.rmtree(kept, ignore_errors=True)


def _last_message(folder: Path) -> str:
    chats = [path.read_text("utf-8", "replace") for kept in _kept(folder) for path in kept.glob("chats/*.jsonl")]
    said = [entry.get("content") for entry in records("\n".join(chats)) if entry.get("type") == "gemini"]
    return said[-1] if said and isinstance(said[-1], str) else ""


def _result(output: str) -> Json:
    """The JSON that gemini ends on. Lines of its log can come before it, and after."""
    with suppress(ValueError):
        return dict(json.JSONDecoder().raw_decode(output, output.rindex('{\n  "session_id"'))[0])
    return {}


def _has_auth_choice(own: Json) -> bool:
    keys = _home() / ".env"
    keyed = keys.is_file() and re.search(rb"GEMINI_API_KEY|GOOGLE_GENAI_USE_VERTEXAI", keys.read_bytes())
    return bool(
        dig(own, "security", "auth", "selectedType") or keyed or os.getenv("GOOGLE_GENAI_USE_VERTEXAI") == "true"
    )


def _settings(own: Json, call: Call, log: Path) -> Json:
    reading = ["read_file", "list_directory", "glob", "grep_search"] if call.project else []
    searching = ["google_web_search", "web_fetch"] if call.web else []
    settings = {
        **_SETTINGS,
        "tools": {"core": reading + searching, "sandbox": False, "discoveryCommand": ""},
        # Only this log, which stays in a local file, says why the model stopped.
        "telemetry": {"enabled": True, "target": "local", "outfile": str(log), "logPrompts": False},
    }
    if not _has_auth_choice(own):  # Then gemini would take any key that it finds.
        settings["security"] = {"auth": {"selectedType": "oauth-personal"}}
    return settings


def _reply(output: Json, finish: str, note: str | None) -> Reply:
    text, problem = output.get("response") or "", dig(output, "error", "message")
    if finish == "content_filter" or "blocked" in (problem or ""):
        raise failure(Cause.REFUSED, problem or "the model's safety filter stopped the reply")
    if finish == "length" and not text.strip():
        raise failure(Cause.CUT_OFF, problem or "the model reached its output limit before it wrote anything")
    used = {name: model.get("tokens", {}) for name, model in (dig(output, "stats", "models") or {}).items()}
    main = max(used, key=lambda name: used[name].get("total", 0), default=None)
    return Reply(
        text,
        model=f"gemini:{main}" if main else None,
        tokens_in=sum(tokens.get("prompt", 0) for tokens in used.values()) or None,
        tokens_out=sum(tokens.get("candidates", 0) + tokens.get("thoughts", 0) for tokens in used.values()) or None,
        cut_off=finish == "length" or bool(problem),
        note=note,
    )


def _error(done: process.Finished) -> CallError:
    error = _result(done.err).get("error") or {}
    message = error.get("message") or tail(done.err) or f"gemini exited with code {done.code}"
    if done.code == 41:
        return CallError(Cause.NOT_LOGGED_IN, "gemini has no working login", _LOGIN)
    if message in ("terminated", "aborted"):  # Node's words for a dropped stream, which gemini does not retry.
        return failure(Cause.CUT_OFF, "the connection dropped during the reply", retry_after=0)
    status = error.get("code")
    return classify(status if status in range(400, 600) else None, message, login=_LOGIN, retried=True)
