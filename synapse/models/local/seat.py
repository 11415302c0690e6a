"""The `local` seat: a model on this machine, with no account and no server.

The model lives in a child process (worker.py). Native code cannot be interrupted, prints what it likes and may be
killed for want of memory; in a child, none of that touches the session.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from synapse.extras import has_extra, install_line
from synapse.models.base import REPLY_LIMIT, Call, CallError, Cause, Harness, Notify, Reply

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
BRIEF_TOKENS = 4000
"""Far less than the model holds: a small CPU reads only about a hundred tokens a second."""
TEXT_TOKENS = 400
JSON_TOKENS = 900
WORKER_COMMAND = (sys.executable, "-P", "-m", "synapse.models.local.worker")
"""With -P, Python imports nothing from the current folder."""


class Local(Harness):
    pointless_retry = True

    def __init__(self) -> None:
        self._workers: dict[str, _Worker] = {}

    def absent(self, model: str) -> CallError | None:
        if has_extra("local"):
            return None
        return CallError(Cause.NOT_INSTALLED, "local models need the mistralrs package", install_line("local"))

    def context(self, model: str) -> int:
        return BRIEF_TOKENS

    async def prepare(self, model: str, notify: Notify) -> None:
        await self._worker(model).load(notify)

    def turn(self, model: str, notify: Notify) -> AbstractAsyncContextManager[None]:
        return self._worker(model).turn(notify)

    async def ask(self, model: str, call: Call) -> Reply:
        request = {
            "messages": [{"role": "system", "content": call.system}, {"role": "user", "content": call.brief}],
            "schema": call.schema,
            "max_tokens": JSON_TOKENS if call.schema else TEXT_TOKENS,
        }
        fields = await self._worker(model).exchange(request, call.notify)
        name = model or DEFAULT
        note = "This is a small local model. It is weak: treat its opinions as a demonstration."
        if name != DEFAULT:
            note = "It ran on this machine, quantised to 8 bits, with short briefs and replies."
        return Reply(**fields, model=f"local:{name}", cost=0.0, note=note)

    async def close(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self._workers.values()))

    def _worker(self, model: str) -> "_Worker":
        name = model or DEFAULT
        if name not in self._workers:
            self._workers[name] = _Worker(_source(name))
        return self._workers[name]


def _source(name: str) -> str:
    """The absolute path of the folder that the name means, or else the name itself, for Hugging Face."""
    if name == DEFAULT:  # A folder of this name in the project must not replace the default model.
        return name
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    return str(folder.resolve()) if folder.is_dir() else name


class _Worker:
    """The child process that holds one model. It answers one call at a time."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._turn = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._ready = False
        self._failure: CallError | None = None

    async def load(self, notify: Notify) -> None:
        if not self._ready:
            async with self._turn:
                await self._start(notify)

    @asynccontextmanager
    async def turn(self, notify: Notify) -> AsyncIterator[None]:
        """Wait until the model is free and loaded, and keep it for the length of the block."""
        if self._turn.locked():
            notify("waiting for its turn on the local model")
        async with self._turn:
            await self._start(notify)  # The call before may have been cancelled, which ends the process.
            yield

    async def stop(self) -> None:
        process = self._process
        self._process, self._ready = None, False
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _start(self, notify: Notify) -> None:
        if self._failure:
            raise self._failure
        if self._ready:
            return
        self._process = await asyncio.create_subprocess_exec(
            *WORKER_COMMAND,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            # By default its threads spin while they wait, which is several times slower on a busy machine.
            env={"CANDLE_BARRIER_POOL_SPIN_LIMIT": "0", **os.environ, "RUST_BACKTRACE": "0"},
            limit=REPLY_LIMIT,
            start_new_session=True,  # Ctrl-C then reaches Synapse alone, which stops the child itself.
        )
        try:
            await self.exchange({"source": self._source}, notify)
        except CallError as error:
            self._failure = error
            await self.stop()
            raise
        self._ready = True

    async def exchange(self, request: dict[str, Any], notify: Notify) -> dict[str, Any]:
        """Send a request and wait for its answer. The caller must hold the turn."""
        process = self._process
        assert process and process.stdin and process.stdout
        process.stdin.write(json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n")
        try:
            async for line in process.stdout:
                match json.loads(line):
                    case {"progress": progress}:
                        notify(progress)
                    case {"error": [cause, detail, fix]}:
                        raise CallError(Cause(cause), detail, fix)
                    case {"done": dict(fields)}:
                        return fields
        except asyncio.CancelledError:
            await self.stop()
            raise
        code = await process.wait()
        await self.stop()
        fix = "The usual cause is too little memory: close other programs, or name a smaller model."
        raise CallError(Cause.FAILED, f"the local model's process ended with code {code}", fix)
