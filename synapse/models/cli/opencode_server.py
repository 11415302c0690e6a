"""A private `opencode serve`: its start and end, its HTTP API and its events."""

import asyncio
import json
import os
import re
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from synapse.models import process
from synapse.models.base import CallError, Cause
from synapse.models.causes import redacted, tail

AGENT = "synapse-seat"
START_LIMIT = 120
CHECK = "Check that `opencode run hello` works in a terminal."
_SETTINGS = {"share": "disabled", "snapshot": False, "autoupdate": False, "lsp": False, "formatter": False}
# A blank prompt displaces opencode's own, which is for editing code. Each call adds its prompt and its permissions.
_AGENT = {"mode": "primary", "prompt": " ", "permission": {"*": "deny"}}
_VARIABLES = {
    "OPENCODE_DB": ":memory:",  # Nothing to lock, and nothing in the user's history.
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_AUTOCOMPACT": "1",  # Otherwise a brief that is too long is silently summarised.
    "OPENCODE_ENABLE_EXA": "1",  # Web search for every provider, in the calls that allow it.
    "OPENCODE_SERVER_USERNAME": "opencode",
    # Set in a git hook, these would make the user's repository the server's own.
    **dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")),
}


class Server:
    def __init__(self, child: process.Child, url: str, password: str) -> None:
        import httpx2

        self._child = child
        self._fault = httpx2.HTTPError
        self._http = httpx2.AsyncClient(
            base_url=url,
            auth=("opencode", password),
            timeout=None,
            trust_env=False,  # No proxy.
            verify=False,  # Plain HTTP on loopback: this only saves loading certificates.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )
        self.listeners: dict[str, Callable[[str, Any], None]] = {}
        """By session: takes the type and the properties of each of its events."""

    async def request(self, path: str, body: object = None) -> Any:
        """GET, or POST the body."""
        content = None if body is None else json.dumps(body)
        try:
            response = await self._http.request(
                "GET" if body is None else "POST", path, content=content, headers={"Content-Type": "application/json"}
            )
        except self._fault:
            raise _stopped(self._child) from None
        if response.is_success:
            with suppress(ValueError):
                return response.json()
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
                        properties = event.get("properties", {})
                        if listener := self.listeners.get(properties.get("sessionID")):
                            listener(event["type"], properties)
        finally:
            connected.set()


def _without_config(text: str) -> str:
    """opencode quotes a broken config file whole, keys included."""
    return text.partition("--- JSONC Input")[0]


def _stopped(child: process.Child) -> CallError:
    said = redacted(tail(_without_config(child.err.decode(errors="replace"))))
    return CallError(Cause.FAILED, f"opencode stopped: {said}".rstrip(": "), CHECK)


def _config() -> str:
    """Ours, on top of any that the user passes the same way."""
    try:
        theirs = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        return json.dumps({**theirs, **_SETTINGS, "agent": {**theirs.get("agent", {}), AGENT: _AGENT}})
    except (ValueError, TypeError):
        detail = "OPENCODE_CONFIG_CONTENT is not a plain JSON object"
        raise CallError(Cause.FAILED, detail, "Correct it, or unset it.") from None


@asynccontextmanager
async def serving() -> AsyncIterator[Server]:
    """A server in an empty folder, with the user's own providers and logins."""
    password = secrets.token_hex()
    env = {**_VARIABLES, "OPENCODE_CONFIG_CONTENT": _config(), "OPENCODE_SERVER_PASSWORD": password}
    # Not a cap: opencode's runtime collects garbage as it would on a small machine, which saves a tenth of its memory.
    env["BUN_JSC_forceRAMSize"] = os.environ.get("BUN_JSC_forceRAMSize", str(2**30))  # noqa: SIM112
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(process.scratch())
        # opencode runs the plugins of every folder above its own, up to the top of a repository.
        git = await process.run(["git", "init", "--quiet", "--template="], cwd=folder, seat="opencode", env=env)
        if git.code:
            raise CallError(Cause.FAILED, f"git init failed: {redacted(git.err)}", "Check your git config.")
        command = ["opencode", "serve", "--hostname", "127.0.0.1", "--port", "0"]
        child = await stack.enter_async_context(process.started(command, cwd=folder, seat="opencode", env=env))

        def address() -> re.Match[bytes] | None:
            return re.search(rb"listening on (http://127\.0\.0\.1:\d+)\s", child.out)

        await child.wait(address)
        if not (found := address()):
            raise _stopped(child)
        server = Server(child, found[1].decode(), password)
        stack.push_async_callback(server._http.aclose)
        connected = asyncio.Event()
        listening = asyncio.create_task(server._listen(connected))
        stack.push_async_callback(asyncio.wait, [listening])
        stack.callback(listening.cancel)
        await connected.wait()
        yield server
