"""A command from the user's config: the brief on stdin, the reply on stdout."""

from contextlib import nullcontext

from synapse.config import Entry
from synapse.models import process
from synapse.models.base import REPLY_LIMIT, Call, CallError, Cause, Harness, Reply
from synapse.models.causes import classify, redacted, tail


class Command(Harness):
    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.entry, self.tools = name, entry, bool(entry.tools)

    def _command(self, model: str) -> list[str]:
        return [word.replace("{model}", model) for word in self.entry.command or []]

    def absent(self, model: str) -> CallError | None:
        if not model and self._command("") != self.entry.command:
            detail = f'the command of "{self.name}" has {{model}} in it, and no model was named'
            return CallError(Cause.UNKNOWN_MODEL, detail, f"Write {self.name}:MODEL.")
        if not process.find(program := self._command(model)[0]):
            fix = f'Install it, or correct the command of "{self.name}" in your config.'
            return CallError(Cause.NOT_INSTALLED, f"cannot find the program {redacted(program)}", fix)
        return None

    def context(self, model: str) -> int | None:
        return self.entry.context

    async def ask(self, model: str, call: Call) -> Reply:
        with nullcontext(call.project) if call.project else process.scratch() as folder:
            done = await process.run(
                self._command(model), cwd=folder, seat=call.seat, stage=call.stage, stdin=call.brief, limit=REPLY_LIMIT
            )
        if done.code == 0:
            return Reply(done.out)
        error = classify(None, tail(done.err) or tail(done.out))
        ending = f"exited with code {done.code}" if done.code > 0 else f"was ended by signal {-done.code}"
        fix = f'Check the command of "{self.name}" in your config.' if error.cause is Cause.FAILED else error.fix
        raise CallError(error.cause, f"{self.name} {ending}: {error.detail}".rstrip(": "), fix, error.retry_after)
