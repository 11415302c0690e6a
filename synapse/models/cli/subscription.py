"""What claude, codex, copilot and gemini share: a vendor's own CLI, run once for each call on the user's login."""

import os
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from synapse.models import process
from synapse.models.base import Call, CallError, Cause, Harness, Reply
from synapse.models.causes import tail
from synapse.models.cli.records import Json, dig, records
from synapse.models.cli.withheld import Rule, answer_within


@dataclass(frozen=True)
class Transcript:
    """What one run of a CLI printed."""

    events: list[Json]
    code: int | None
    stderr: str
    last_words: str
    """What to report if it failed and no event says why."""
    prose: str
    """Its answer, if it succeeded and printed text in place of events."""


class Subscription(Harness):
    tools = True
    web = True
    program: str
    package: str
    least_version: str
    window: int
    """The context of its smallest model, assumed for an alias or a default that only the CLI can resolve."""

    def absent(self, model: str) -> CallError | None:
        return None if process.find(self.program) else self.not_found()

    def not_found(self) -> CallError:
        return CallError(Cause.NOT_INSTALLED, f"{self.program} is not on PATH", f"Run: npm install -g {self.package}")

    async def version(self) -> str | None:
        return await process.version(self.program)

    def outdated(self, version: str | None) -> CallError | None:
        return too_old(self.program, version, self.least_version, f"npm install -g {self.package}@latest")

    def takes_effort(self, model: str) -> bool:
        return True

    def context(self, model: str) -> int | None:
        return super().context(model) or self.window

    def rules(self, original: Path) -> list[Rule]:
        """The user's rules against reading files of the project in this folder."""
        return []

    @abstractmethod
    async def answer(self, model: str, call: Call) -> Reply:
        """Run the CLI once, on a snapshot that it may read whole."""

    async def ask(self, model: str, call: Call) -> Reply:
        try:
            return await answer_within(self.rules, self.program, call, partial(self.answer, model))
        except CallError as error:
            # An old version shows by refusing an option. Asking for the version first would slow every call.
            if error.cause is Cause.FAILED and (outdated := self.outdated(await self.version())):
                raise outdated from None
            raise

    async def stream(
        self,
        arguments: Sequence[str],
        call: Call,
        *,
        brief: str,
        cwd: Path,
        env: process.Changes,
        on_event: Callable[[Json, Call], None],
        on_stderr: Callable[[bytearray], None] = lambda log: None,
    ) -> Transcript:
        """Run the CLI to its end, and pass on each event as it is printed. Either listener may raise to end it."""
        events: list[Json] = []
        position = 0

        def take(end: int) -> None:
            nonlocal position
            lines, position = child.out[position:end], max(position, end)
            for event in records(lines.decode(errors="replace")):
                if "type" in event:
                    events.append(event)
                    on_event(event, call)
            on_stderr(child.err)

        with process.scratch() as private:
            command, env = [self.program, *arguments], {**env, **process.temporary(private)}
            async with process.started(
                command, cwd=cwd, seat=call.seat, stage=call.stage, stdin=brief, env=env
            ) as child:
                await child.wait(lambda: take(child.out.rfind(b"\n", position) + 1))
        take(len(child.out))
        stderr = child.err.decode(errors="replace")
        prose = child.out.decode("utf-8-sig", "replace") if child.code == 0 and not events else ""
        last_words = tail(stderr) or f"{self.program} exited with code {child.code}"
        return Transcript(events, child.code, stderr, last_words, prose)


def too_old(program: str, version: str | None, least: str, update: str) -> CallError | None:
    if not version or numbers(version) >= numbers(least):
        return None
    detail = f"Synapse needs {program} {least} or later, and this is {version}"
    return CallError(Cause.OUTDATED, detail, f"Update it: {update}")


def numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def report_tool(call: Call, arguments: object) -> None:
    """Tell the listener of a tool call. The CLIs give their tools' arguments much the same names."""
    if sought := dig(arguments, "pattern") or dig(arguments, "query"):
        call.activity.searches(str(sought))
    elif path := next(filter(None, (dig(arguments, key) for key in ("file_path", "path", "dir_path", "url"))), None):
        call.activity.reads(str(path).removeprefix(f"{call.project}{os.sep}"))


def located(call: Call) -> str:
    """The brief, for a CLI that runs outside the snapshot."""
    return f"{call.brief}\n\n{call.location}" if call.project and call.location else call.brief
