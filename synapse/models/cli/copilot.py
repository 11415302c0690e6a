"""GitHub Copilot CLI as a read-only seat.

It runs in the snapshot, with a home of its own that holds only the login and a few settings. So it trusts no folder,
loads none of the user's hooks, plugins or servers, and keeps its history in a folder that is removed.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Listed, Reply
from synapse.models.causes import classify, failure
from synapse.models.cli.records import Json, commented_json, dig, own_settings, records
from synapse.models.cli.subscription import Subscription, Transcript, report_tool

_FLAGS = (
    *("--output-format=json", "--deny-tool=write", "--deny-tool=shell", "--disallow-temp-dir", "--no-ask-user"),
    *("--no-custom-instructions", "--disable-builtin-mcps", "--no-auto-update", "--no-remote-export"),
)
_CARRIED = ("model", "effortLevel", "autoTier", "deniedUrls", "proxyUrl", "proxyKerberosServicePrincipal")
_WIDENING = r"COPILOT_(ALLOW_ALL|PROMPT_MODE_|PLAN_THEN_AUTOPILOT)"
"""Variables that approve every tool, or load the project's hooks and servers."""
_MAKERS = {"claude": "anthropic", "gpt": "openai", "gemini": "google", "grok": "xai"}
_LOGIN = "Run: copilot login."


class Copilot(Subscription):
    program = "copilot"
    package = "@github/copilot"
    least_version = "1.0.81"
    provider = "github"
    window = 128_000

    def absent(self, model: str) -> CallError | None:
        """VS Code puts a stand-in on PATH, in the folder copilotCli. Without the real CLI it offers to install it."""
        folders = [folder for folder in os.get_exec_path() if Path(folder).name != "copilotCli"]
        return super().absent(model) if shutil.which(self.program, path=os.pathsep.join(folders)) else self.not_found()

    def maker(self, model: str) -> str:
        return _MAKERS.get(model.partition("-")[0], self.provider)

    def context(self, model: str) -> int | None:
        """Copilot allows most models less than their makers do."""
        return self.window

    async def answer(self, model: str, call: Call) -> Reply:
        tools = ["view", "grep", "glob"] if call.project else []
        tools += ["web_fetch", "web_search"] if call.web else []
        flags = [*_FLAGS, f"--available-tools={','.join(tools) or 'none'}"]  # An empty list would allow them all.
        flags += ["--allow-all-urls"] if call.web else []
        flags += [f"--model={model}"] if model else []
        flags += [f"--reasoning-effort={call.effort}"] if call.effort else []
        with _private_home() as (home, env), process.scratch() as empty:
            ran = await self.stream(flags, call, brief=call.brief, cwd=call.project or empty, env=env, on_event=_report)
            # Only the session's log has the tokens, and says why the model stopped.
            log = "\n".join(path.read_text("utf-8", "replace") for path in home.glob("session-state/*/events.jsonl"))
        if call.effort and ran.code and "reasoning effort" in ran.stderr.lower():  # It refused before any request.
            reply = await self.answer(model, replace(call, effort=None))
            return replace(reply, note="its model has no such effort setting")
        return Reply(ran.prose) if ran.prose else _reply(ran, records(log))

    async def check(self) -> str | None:
        if os.environ.get("COPILOT_PROVIDER_BASE_URL"):  # The user's own provider needs no login.
            return None
        status = await self._request("auth.getStatus")
        if status.get("isAuthenticated") is False:
            raise CallError(Cause.NOT_LOGGED_IN, "copilot has no login", _LOGIN)
        return f"has a login ({status.get('authType')})" if status else None

    async def catalog(self) -> list[Listed]:
        models = (await self._request("models.list")).get("models", [])
        return [
            self.listed(model["id"], model["id"], dig(model, "capabilities", "limits", "max_prompt_tokens"))
            for model in models
            if dig(model, "policy", "state") != "disabled"
        ]

    async def _request(self, method: str) -> Json:
        """Ask the JSON-RPC server that Copilot's SDK uses, since no command tells the login or the models."""
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {}})
        request = f"Content-Length: {len(body)}\r\n\r\n{body}"
        command = [self.program, "--headless", "--stdio", "--no-auto-update"]

        def response() -> Json:
            messages = records(re.sub(r"Content-Length: \d+", "\n", server.out.decode(errors="replace")))
            return next((message for message in messages if message.get("id") == 1), {})

        with _private_home() as (_, env), process.scratch() as folder:
            env |= process.temporary(folder)
            async with process.started(
                command, cwd=folder, seat="query", stdin=request, env=env, hold_stdin=True
            ) as server:
                await server.wait(response)
        return response().get("result") or {}


@contextmanager
def _private_home() -> Iterator[tuple[Path, dict[str, str | None]]]:
    """A home for one run, and the variables that send copilot there."""
    own = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    state, settings = (own_settings(own / name, commented_json) for name in ("config.json", "settings.json"))
    state = {key: value for key, value in state.items() if not re.search(r"(?i)trusted|plugin|hook", key)}
    settings = {key: settings[key] for key in _CARRIED if key in settings}
    env: dict[str, str | None] = {name: None for name in os.environ if re.search(_WIDENING, name)}
    if state.get("lastLoggedInUser"):  # A token that is meant for gh or for a CI job would replace the login.
        env |= {"GH_TOKEN": None, "GITHUB_TOKEN": None}
    with process.scratch() as home:
        (home / "config.json").write_text(json.dumps(state))
        (home / "settings.json").write_text(json.dumps({**settings, "disableAllHooks": True}))
        if (own / "providers.json").is_file():
            shutil.copy(own / "providers.json", home)
        yield home, {**env, "COPILOT_HOME": str(home)}


def _report(event: Json, call: Call) -> None:
    if event["type"] == "assistant.message_delta":
        call.activity.writes(dig(event, "data", "deltaContent") or "")
    elif event["type"] == "tool.execution_start":
        report_tool(call, dig(event, "data", "arguments"))


def _reply(ran: Transcript, log: list[Json]) -> Reply:
    # At the output limit copilot has the model go on, and only the last piece becomes a message.
    text, piece = "", ""
    for event in ran.events:
        match event["type"]:
            case "model.call_start":
                piece = ""
            case "assistant.message_delta":
                piece += dig(event, "data", "deltaContent") or ""
            case "assistant.message":
                piece = dig(event, "data", "content") or ""
            case "assistant.turn_end":
                text, piece = text + piece, ""
            case "tool.execution_start":  # What came before was a remark on the way to a tool.
                text, piece = "", ""
            case "session.error" if ran.code:
                raise _error(dig(event, "data", "statusCode"), dig(event, "data", "message") or ran.last_words)
    if ran.code:
        raise _error(None, ran.stderr.strip().partition("\n\n")[0] or ran.last_words)

    def last(*keys: str) -> Any:
        return next(filter(None, (dig(event, "data", *keys) for event in reversed(log))), None)

    def total(name: str) -> int:
        return sum(dig(metrics, "usage", name) or 0 for metrics in (last("modelMetrics") or {}).values())

    model, finish = last("usage", "model") or last("currentModel"), last("usage", "finishReason")
    if finish == "content_filter":
        raise failure(Cause.REFUSED, "the model's safety filter stopped the reply")
    return Reply(
        text,
        model=f"copilot:{model}" if model else None,
        tokens_in=total("inputTokens") or None,
        tokens_out=total("outputTokens") or None,
        cache_read=total("cacheReadTokens"),
        cache_written=total("cacheWriteTokens"),
        cut_off=finish == "length",
    )


def _error(status: int | None, message: str) -> CallError:
    message = message.rpartition("Last error: ")[2]  # Before that it counts its retries.
    if "No response was returned" in message:
        return failure(Cause.EMPTY, "")
    if "end of file before message length" in message:
        return failure(Cause.CUT_OFF, message)
    return classify(status, message, login=_LOGIN, retried=True)
