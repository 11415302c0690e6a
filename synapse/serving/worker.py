"""The process in which a server's debates run, so that their imports, snapshots and writes never stall the server.

Both ways, a message is a job's number and one pickled value. The server sends a `Job`, or None to stop it. The worker
sends the session's name, its events, and `Ended`. When the server goes, however it goes, every job is stopped.
"""

import asyncio
import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from synapse.debate.running import advance
from synapse.errors import SynapseError
from synapse.options import Options
from synapse.prepare.draft import draft
from synapse.session.folder import Session

COMMAND = [sys.executable, "-P", "-c", "from synapse.serving.worker import main; main()"]
"""Without -P, files in the project could be imported."""


@dataclass(frozen=True)
class Job:
    what: str | Path
    """A problem to start on, or the folder of a session to resume."""
    options: Options


@dataclass(frozen=True)
class Ended:
    error: Exception | None = None


class Line:
    """One end of the pair of pipes."""

    def __init__(
        self, source: IO[bytes], sink: IO[bytes], hear: Callable[[int, Any], None], gone: Callable[[], None]
    ) -> None:
        self._sink, loop = sink, asyncio.get_running_loop()

        def read() -> None:
            with source, suppress(RuntimeError):  # the loop may have closed
                with suppress(EOFError, pickle.UnpicklingError):
                    while True:
                        loop.call_soon_threadsafe(hear, *pickle.load(source))
                loop.call_soon_threadsafe(gone)

        threading.Thread(target=read, daemon=True).start()

    def send(self, number: int, value: object) -> None:
        with suppress(OSError, ValueError):  # `gone` tells of that
            self._sink.write(pickle.dumps((number, value)))
            self._sink.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._sink.close()


async def _do(job: Job, send: Callable[[object], None]) -> Exception | None:
    what, options = job.what, job.options
    try:
        session = (
            Session(what) if isinstance(what, Path) else await asyncio.to_thread(lambda: draft(what, options).start())
        )
        send(session.name)
        await advance(session, options, send)
    except (SynapseError, OSError) as error:
        return error
    except Exception as error:  # a bug in one debate must neither go unseen nor end the others
        logging.getLogger(__name__).exception("A debate failed")
        return SynapseError(f"Synapse failed ({type(error).__name__}). The server's stderr has the details.")
    return None


async def _work(source: IO[bytes], sink: IO[bytes]) -> None:
    tasks: dict[int, asyncio.Task[Exception | None]] = {}
    gone = asyncio.Event()

    def end(number: int) -> None:
        task = tasks.pop(number)
        line.send(number, Ended(None if task.cancelled() else task.result()))

    def hear(number: int, job: Job | None) -> None:
        if job:
            tasks[number] = asyncio.create_task(_do(job, lambda value: line.send(number, value)))
            tasks[number].add_done_callback(lambda _: end(number))
        elif number in tasks and not tasks[number].cancelling():  # a second cancel would interrupt the clean-up
            tasks[number].cancel()

    line = Line(source, sink, hear, gone.set)
    await gone.wait()
    for number in tasks:
        hear(number, None)
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    line.close()


def main() -> None:
    """The pipes move to descriptors of their own, which no child inherits and no `print` reaches."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    asyncio.run(_work(source, sink))
