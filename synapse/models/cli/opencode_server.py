"""A private `opencode serve`, as far as its two versions are alike: its start and end, its HTTP API and its events."""

import asyncio
import json
import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from synapse.models import process
from synapse.models.base import CallError, Cause
from synapse.models.causes import redacted, tail
from synapse.models.cli.opencode_rules import Permission
from synapse.models.cli.opencode_turn import Turn

AGENT = "synapse-seat"
CHECK = "Check that `opencode run hello` works in a terminal."
_VARIABLES = {
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_SERVER_USERNAME": "opencode",
    # Set in a git hook, these would make the user's repository the server's own.
    **dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")),
}


@dataclass(frozen=True)
class ServedModel:
    """A model as opencode lists it. Where it does not know a price or a limit, it writes 0."""

    name: str
    cost: dict[str, float]
    limit: dict[str, int]
    variants: list[str]


class Server(ABC):
    package: ClassVar[str]
    oldest: ClassVar[str]
    """The first version that is known to work."""
    prefix: ClassVar[str] = ""
    flags: ClassVar[tuple[str, ...]] = ()
    variables: ClassVar[dict[str, str]]
    settings: ClassVar[dict[str, Any]]

    def __init__(self, child: process.Child, url: str, password: str) -> None:
        import httpx2

        self._child = child
        self._fault = httpx2.HTTPError
        self._http = httpx2.AsyncClient(
            base_url=url + self.prefix,
            auth=("opencode", password),
            timeout=None,
            trust_env=False,  # No proxy.
            verify=False,  # Plain HTTP on loopback: this only saves loading certificates.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )
        self.turns: dict[str, Turn] = {}
        """By session, those that are under way."""

    @staticmethod
    @abstractmethod
    def folder() -> AbstractContextManager[Path]:
        """The empty folder to run in."""

    @abstractmethod
    async def offers(self) -> list[ServedModel]: ...

    @abstractmethod
    async def usual_model(self) -> str:
        """What the user's own opencode would pick."""

    @abstractmethod
    async def permissions(self) -> dict[str, list[Permission]]:
        """Those of each agent."""

    @abstractmethod
    async def new_session(self, turn: Turn, theirs: list[Permission]) -> str:
        """Its id. It has a title, or opencode would spend a model call on making one up."""

    @abstractmethod
    async def answer(self, session: str, turn: Turn) -> tuple[str, bool]:
        """Send the brief. Returns the reply, and whether the model's output limit cut it off."""

    @abstractmethod
    async def abort(self, session: str) -> None: ...

    @abstractmethod
    def hear(self, kind: str, event: Any, turn: Turn) -> None:
        """Tell a turn what an event of its session means."""

    async def tidy(self) -> None:
        """Remove the seats from the user's history."""
        return

    async def request(self, path: str, body: object = None, method: str | None = None) -> Any:
        """Without a method: GET, or POST the body."""
        content = None if body is None else json.dumps(body)
        method = method or ("GET" if body is None else "POST")
        try:
            response = await self._http.request(
                method, path, content=content, headers={"Content-Type": "application/json"}
            )
        except self._fault:
            raise _stopped(self._child) from None
        if response.is_success:
            with suppress(ValueError):
                return response.json() if response.content else None
        # A successful reply can hold keys.
        said = "" if response.is_success else f": {redacted(_without_config(response.text))}"
        raise CallError(Cause.FAILED, f"opencode gave an unusable reply (HTTP {response.status_code}){said}", CHECK)

    async def _listen(self, connected: asyncio.Event) -> None:
        try:
            with suppress(self._fault):
                async with self._http.sse("/event", max_event_size=None) as records:
                    async for record in records:
                        connected.set()
                        event = json.loads(record.data)
                        details = event.get("properties") or event.get("data") or {}
                        if turn := self.turns.get(details.get("sessionID", "")):
                            self.hear(event["type"], details, turn)
        finally:
            connected.set()

    @classmethod
    @asynccontextmanager
    async def serving(cls) -> AsyncIterator[Self]:
        """A server in an empty folder, with the user's own providers and logins."""
        password = secrets.token_hex()
        env = {**_VARIABLES, **cls.variables, "OPENCODE_CONFIG_CONTENT": _config(cls.settings)}
        env["OPENCODE_PASSWORD"] = env["OPENCODE_SERVER_PASSWORD"] = password
        # Not a cap: opencode's runtime collects garbage as on a small machine, which saves a tenth of its memory.
        env["BUN_JSC_forceRAMSize"] = os.environ.get("BUN_JSC_forceRAMSize", str(2**30))  # noqa: SIM112
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(cls.folder())
            # opencode takes all that is above its folder for the project, up to the top of a repository.
            git = await process.run(["git", "init", "--quiet", "--template="], cwd=folder, seat="opencode", env=env)
            if git.code and not (folder / ".git/HEAD").exists():
                raise CallError(Cause.FAILED, f"git init failed: {redacted(git.err)}", "Check your git config.")
            command = ["opencode", "serve", *cls.flags, "--hostname", "127.0.0.1", "--port", "0"]
            starting = process.started(command, cwd=folder, seat="opencode", env=env, hold_stdin=True)
            child = await stack.enter_async_context(starting)

            def address() -> re.Match[bytes] | None:
                return re.search(rb'(?:listening on |"url": ?")(http://127\.0\.0\.1:\d+)\D', child.out)

            await child.wait(address)
            if not (found := address()):
                raise _stopped(child)
            server = cls(child, found[1].decode(), password)
            stack.push_async_callback(server._http.aclose)
            connected = asyncio.Event()
            listening = asyncio.create_task(server._listen(connected))
            stack.push_async_callback(asyncio.wait, [listening])
            stack.callback(listening.cancel)
            await connected.wait()
            yield server


def _without_config(text: str) -> str:
    """opencode quotes a broken config file whole, keys included."""
    return text.partition("--- JSONC Input")[0]


def _stopped(child: process.Child) -> CallError:
    said = redacted(tail(_without_config(child.err.decode(errors="replace"))))
    return CallError(Cause.FAILED, f"opencode stopped: {said}".rstrip(": "), CHECK)


def _config(ours: dict[str, Any]) -> str:
    """Our settings, on top of any that the user passes the same way."""
    try:
        theirs = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        merged = {**theirs, **ours}
        for key in theirs.keys() & ours.keys() & {"agent", "agents", "policies"}:
            merged[key] = theirs[key] + ours[key] if key == "policies" else theirs[key] | ours[key]
        return json.dumps(merged)
    except (ValueError, TypeError):
        detail = "OPENCODE_CONFIG_CONTENT is not a plain JSON object"
        raise CallError(Cause.FAILED, detail, "Correct it, or unset it.") from None
