"""What claude, codex and gemini share: a vendor's own CLI, run once for each call on the user's login."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from synapse.errors import BadInput
from synapse.files import MB, read_text
from synapse.models import prices, process
from synapse.models.base import Call, CallError, Cause, Harness, Listed
from synapse.models.causes import FIXES, redacted

Json = dict[str, Any]


class Subscription(Harness):
    tools = True
    web = True
    program: str
    package: str
    provider: str
    """Whose price list applies."""
    window: int
    """The context of its smallest model, assumed for an alias or a default that only the CLI can resolve."""

    def absent(self, model: str) -> CallError | None:
        if process.find(self.program):
            return None
        return CallError(Cause.NOT_INSTALLED, f"{self.program} is not on PATH", f"Run: npm install -g {self.package}")

    async def version(self) -> str | None:
        return await process.version(self.program)

    def context(self, model: str) -> int | None:
        return prices.context_window(self.provider, model) or self.window

    def price(self, model: str, tokens_in: int, tokens_out: int) -> float | None:
        return prices.price(self.provider, model, tokens_in, tokens_out)

    def listed(self, name: str, model: str, context: int | None = None) -> Listed:
        """The catalog's entry for a name, which may be an alias of `model`."""
        context = context or prices.context_window(self.provider, model)
        return Listed(name, self.provider, *prices.per_million(self.provider, model), context)

    async def query(self, arguments: Sequence[str], stdin: str = "", env: process.Changes | None = None) -> str:
        """What the CLI prints for a question about itself, or "" if it cannot say."""
        with process.scratch() as folder, suppress(CallError, TimeoutError):
            env = {**(env or {}), **temporary(folder)}
            async with asyncio.timeout(30):
                done = await process.run([self.program, *arguments], cwd=folder, seat="query", stdin=stdin, env=env)
            return done.out if done.code == 0 else ""
        return ""


def located(call: Call) -> str:
    """The brief, for a CLI that runs outside the snapshot."""
    return f"{call.brief}\n\n{call.location}" if call.project and call.location else call.brief


def temporary(folder: Path) -> dict[str, str]:
    """Variables that send a CLI's temporary files, which can hold the brief, to a folder that will be removed."""
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(folder))


def failure(cause: Cause, detail: str, retry_after: float | None = None) -> CallError:
    return CallError(cause, redacted(detail), FIXES[cause], retry_after)


def record(text: str) -> Json:
    """The JSON object that the text holds, or an empty one."""
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def records(text: str) -> list[Json]:
    """The JSON objects in output that has one to a line."""
    return [found for line in text.split("\n") if (found := record(line))]


def own_settings(path: Path, parse: Callable[[str], object] = json.loads) -> Json:
    """A CLI's own settings. A file that cannot be read is an error, since it may say who pays."""
    try:
        text = read_text(path, 100 * MB) if path.exists() else ""
        settings = parse(text) if text.strip() else {}
    except (BadInput, ValueError) as error:
        raise CallError(Cause.FAILED, redacted(f"cannot read {path}: {error}"), "Correct that file.") from None
    if not isinstance(settings, dict):
        raise CallError(Cause.FAILED, f"{path} holds no settings", "Correct that file.")
    return settings


def dig(data: object, *keys: str) -> Any:
    """The value under the nested keys, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
