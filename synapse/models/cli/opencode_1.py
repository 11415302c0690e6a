"""The settings, requests and events of opencode 1."""

from typing import Any, ClassVar

from synapse.models import process
from synapse.models.base import Cause
from synapse.models.cli.opencode_rules import Permission, for_seat, parsed
from synapse.models.cli.opencode_server import AGENT, ServedModel, Server
from synapse.models.cli.opencode_turn import Turn, failure
from synapse.models.cli.records import dig
from synapse.models.cli.subscription import located, report_tool

_CAUSES = {
    "ProviderAuthError": Cause.NOT_LOGGED_IN,
    "ContextOverflowError": Cause.TOO_LONG,
    "ContentFilterError": Cause.REFUSED,
}


class Version1(Server):
    package = "opencode-ai"
    oldest = "1.15.0"
    folder = staticmethod(process.scratch)
    variables: ClassVar = {
        "OPENCODE_DB": ":memory:",  # Nothing to lock, and nothing in the user's history.
        "OPENCODE_DISABLE_AUTOCOMPACT": "1",  # Otherwise a brief that is too long is silently summarised.
        "OPENCODE_ENABLE_EXA": "1",  # Web search for every provider, in the calls that allow it.
    }
    settings: ClassVar = {
        "share": "disabled",
        **dict.fromkeys(("snapshot", "autoupdate", "lsp", "formatter"), False),
        # A blank prompt displaces opencode's own, which is for editing code. Each call adds its prompt and tools.
        "agent": {AGENT: {"mode": "primary", "prompt": " ", "permission": {"*": "deny"}}},
    }

    async def offers(self) -> list[ServedModel]:
        return [
            ServedModel(f"{provider['id']}/{name}", model["cost"], model["limit"], list(model.get("variants", ())))
            for provider in (await self.request("/config/providers"))["providers"]
            for name, model in provider["models"].items()
        ]

    async def usual_model(self) -> str:
        """It is learnt from a message that no model is asked to answer."""
        session = await self.request("/session", {"title": "model"})
        message = await self.request(f"/session/{session['id']}/message", {"noReply": True, "parts": []})
        return "{providerID}/{modelID}".format_map(message["info"]["model"])

    async def permissions(self) -> dict[str, list[Permission]]:
        return {agent["name"]: parsed(agent["permission"], 1) for agent in await self.request("/agent")}

    async def new_session(self, turn: Turn, theirs: list[Permission]) -> str:
        session = {"title": turn.call.seat, "permission": for_seat(turn.call, theirs, 1)}
        return str((await self.request("/session", session))["id"])

    async def answer(self, session: str, turn: Turn) -> tuple[str, bool]:
        message = {
            "agent": AGENT,
            "model": {"providerID": turn.provider, "modelID": turn.model},
            **turn.variant,
            "system": turn.call.system,
            "parts": [{"type": "text", "text": located(turn.call)}],
        }
        answer = await self.request(f"/session/{session}/message", message)
        error, parts = answer["info"].get("error"), answer["parts"]
        if error and error["name"] != "MessageOutputLengthError":
            data = error.get("data", {})
            raise failure(data.get("message") or error["name"], data.get("statusCode"), _CAUSES.get(error["name"]))
        # The words of a try that broke off stay in the message, before those of the last.
        start = max((index for index, part in enumerate(parts) if part["type"] == "step-start"), default=0)
        text = "\n\n".join(part["text"] for part in parts[start:] if part["type"] == "text")
        return text, bool(error) or answer["info"].get("finish") == "length"

    async def abort(self, session: str) -> None:
        await self.request(f"/session/{session}/abort", {})

    def hear(self, kind: str, event: Any, turn: Turn) -> None:
        match kind, event:
            case "session.status", {"status": {"type": "retry"} as status}:
                turn.retries(failure(status["message"]), status["attempt"], status["next"])
            case "message.updated", {"info": {"finish": "unknown", "id": message}}:
                turn.stops_short(message)
            case "message.part.updated", {"part": {"state": {"status": "running", "input": dict(arguments)}}}:
                report_tool(turn.call, {"path": dig(arguments, "filePath"), **arguments})
            case "message.part.updated", {"part": {"type": "text", "id": part}}:
                turn.text_parts.add(part)  # The model's reasoning comes in the same kind of delta.
            case "message.part.delta", {"partID": part, "delta": words} if part in turn.text_parts:
                turn.call.activity.writes(words)
