"""The settings, requests and events of OpenCode 2.

Its logins are in the same database as its history. So seats share that database, and are deleted from it afterwards.
"""

import secrets
import time
from contextlib import AbstractContextManager, nullcontext
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlencode

from synapse.config import state_folder
from synapse.files import write_text
from synapse.models.base import CallError, Cause
from synapse.models.cli.opencode_rules import Permission, for_seat, parsed
from synapse.models.cli.opencode_server import AGENT, ServedModel, Server
from synapse.models.cli.opencode_turn import Turn, failure
from synapse.models.cli.records import commented_json, dig
from synapse.models.cli.subscription import located, report_tool

_CAUSES = {
    "provider.no-route": Cause.UNKNOWN_MODEL,
    "provider.content-filter": Cause.REFUSED,
    "provider.invalid-output": Cause.CUT_OFF,
}


class Version2(Server):
    package = "@opencode/cli"
    oldest = "2.2.3"  # Before it, no policy keeps the user's MCP servers from starting.
    prefix = "/api"
    flags = ("--stdio",)  # A server of our own, which leaves the user's background service alone.
    variables: ClassVar = {"OPENCODE_CONFIG_PROJECT_DISABLE": "1"}
    settings: ClassVar = {
        "share": "disabled",
        "snapshots": False,
        "update": "disable",
        "compaction": {"auto": False},
        "policies": [{"action": action, "resource": "*", "effect": "deny"} for action in ("mcp.use", "skill.use")],
        # No other server knows this agent, so none can resume the turn of a Synapse that was killed.
        "agents": {AGENT: {"mode": "primary", "system": " "}},
    }

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._mark = secrets.token_hex(8)

    @staticmethod
    def folder() -> AbstractContextManager[Path]:
        """Always the same one, since opencode keeps every folder in its list of projects."""
        folder = state_folder() / "opencode"
        try:
            # The project's id. Without one, it would share an entry with the user's repositories that have no commit.
            write_text(folder / ".git/opencode", "synapse")
        except OSError as error:
            fix = "Set XDG_STATE_HOME to a folder that you can write to."
            raise CallError(Cause.FAILED, f"cannot make {folder}: {error.strerror}", fix) from None
        return nullcontext(folder)

    async def request(self, path: str, body: object = None, method: str | None = None) -> Any:
        reply = await super().request(path, body, method)
        return reply.get("data", reply) if isinstance(reply, dict) else reply

    async def offers(self) -> list[ServedModel]:
        offers = []
        for model in await self.request("/model"):
            variants = [variant["id"] for variant in model["variants"]]
            offers.append(ServedModel(_name(model), next(iter(model["cost"]), {}), model["limit"], variants))
        await self._refuse_skipped_config()
        return offers

    async def _refuse_skipped_config(self) -> None:
        """opencode passes over a broken config in silence, and goes on with another provider and no denies."""
        sources = await self.request("/config")
        loaded = {source.get("path") for source in sources}
        folders = [Path(source["path"]) for source in sources if source["type"] == "directory"]
        for path in (folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")):
            if str(path) not in loaded and path.is_file() and commented_json(path.read_text("utf-8", "replace")):
                raise CallError(Cause.FAILED, f"opencode could not load {path}", "Correct that file.")

    async def usual_model(self) -> str:
        model = await self.request("/model/default")
        return _name(model) if dig(model, "id") else ""

    async def permissions(self) -> dict[str, list[Permission]]:
        return {agent["id"]: parsed(agent["permissions"], 2) for agent in await self.request("/agent")}

    async def new_session(self, turn: Turn, theirs: list[Permission]) -> str:
        session = {
            "title": f"Synapse: {turn.call.seat}",
            "agent": AGENT,
            "model": {"providerID": turn.provider, "id": turn.model, **turn.variant},
            "permissions": for_seat(turn.call, theirs, 2),
            "metadata": {"synapse": {"server": self._mark, "deadline": time.time() + turn.call.timeout}},
        }
        return str((await self.request("/session", session))["id"])

    async def answer(self, session: str, turn: Turn) -> tuple[str, bool]:
        role = {"value": turn.call.system}
        await self.request(f"/experimental/session/{session}/instructions/entries/role", role, "PUT")
        await self.request(f"/session/{session}/prompt", {"text": located(turn.call)})
        await self.request(f"/experimental/session/{session}/wait", method="POST")
        # Only the last message counts: a background service that starts meanwhile adds a false failure.
        newest_first = f"/session/{session}/message?order=desc"
        (end,) = await self.request(f"{newest_first}&limit=1")
        cut_off = dig(end, "error", "type") == "output-limit"
        if end.get("outcome") != "succeeded" and not cut_off:
            raise _failure(end.get("error") or {"message": "the turn was interrupted"})
        # When a reply breaks off, opencode has the model go on with it in another message.
        messages = await self.request(f"{newest_first}&limit=20&type=assistant")
        broken_off = takewhile(lambda message: message.get("finish") in ("length", "error"), messages[1:])
        return "".join(_text(message) for message in reversed([*messages[:1], *broken_off])), cut_off

    async def abort(self, session: str) -> None:
        await self.request(f"/session/{session}/interrupt", method="POST")

    async def tidy(self) -> None:
        """Also removes those that a killed Synapse left, once their time is up. Another's that are running stay."""
        here = urlencode({"directory": (await self.request("/location"))["directory"], "limit": 10_000})
        for session in await self.request(f"/session?{here}"):
            seat = dig(session, "metadata", "synapse")
            if seat and (seat["server"] == self._mark or seat["deadline"] + 60 < time.time()):
                await self.request(f"/session/{session['id']}", method="DELETE")

    def hear(self, kind: str, event: Any, turn: Turn) -> None:
        match kind, event:
            case "session.retry.scheduled", {"error": error, "attempt": next_attempt, "at": at}:
                turn.retries(_failure(error), next_attempt - 1, at)
            case "session.tool.called", {"input": arguments}:
                report_tool(turn.call, arguments)
            case "session.text.delta", {"delta": words}:
                turn.call.activity.writes(words)


def _name(model: Any) -> str:
    return f"{model['providerID']}/{model['id']}"


def _text(message: Any) -> str:
    return "\n\n".join(part["text"] for part in message["content"] if part["type"] == "text")


def _failure(error: Any) -> CallError:
    status = None if error.get("status") == 200 else error.get("status")  # A stream can fail after it has begun.
    return failure(error["message"], status, _CAUSES.get(error.get("type")))
