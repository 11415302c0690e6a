"""Gets one step's reply: from the session's folder if it is there, else from a model. No paid reply is lost."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from synapse.briefs.writer import Brief, Briefs
from synapse.debate.events import Event, Kind, Listener
from synapse.debate.replies import read_reply
from synapse.debate.steps import Step, reply_name
from synapse.errors import SynapseError, Waiting
from synapse.files import digest, shown, write_text
from synapse.models.base import Call, CallError, Reply
from synapse.models.pool import Pool
from synapse.session.access import private
from synapse.session.folder import Session
from synapse.session.records import CallRecord

BY_HAND = "file"


@dataclass
class Caller:
    session: Session
    pool: Pool
    briefs: Briefs
    listener: Listener
    timeout: float
    wait: bool = True
    reuse: Session | None = None
    """An earlier session, whose replies to unchanged briefs are taken over."""

    @property
    def _elsewhere(self) -> Path:
        """Where a reply waits that the session's own disk has no room for."""
        return private(self.session.folder, self.session.record.created)

    async def ask_all(self, steps: list[Step]) -> dict[str, str]:
        """The replies by seat. An error is raised only at the end: it must not cancel calls that are being paid for."""
        outcomes = await asyncio.gather(*map(self.ask, steps), return_exceptions=True)
        if errors := [outcome for outcome in outcomes if isinstance(outcome, BaseException)]:
            faults = [error for error in errors if not isinstance(error, Waiting)] or errors
            if len(faults) > 1 and all(isinstance(fault, SynapseError) for fault in faults):
                raise type(faults[0])("\n".join(dict.fromkeys(map(str, faults))))
            raise faults[0]
        return {step.seat: reply for step, reply in zip(steps, outcomes, strict=True) if isinstance(reply, str)}

    async def ask(self, step: Step) -> str | None:
        """The usable reply, or None if no model gave one. A lead whose reply is unusable is asked once more."""
        basis = digest(msgspec.json.encode(step.shown).decode()) if step.shown else ""
        retry = False
        if call := await self._on_disk(step, basis):
            if (reply := self._accept(step, call)) is not None or step.stage != "synthesis":
                return reply
            retry = True
        for model in step.models:
            while call := await self._call(step, model, basis, retry):
                if (reply := self._accept(step, call)) is not None:
                    return reply
                if retry or step.stage != "synthesis" or self.pool.find(model)[0].pointless_retry:
                    break
                retry = True
            retry = False
        return None

    async def _on_disk(self, step: Step, basis: str) -> CallRecord | None:
        """The call whose reply is already in the folder, unless it answers claims that have since changed."""
        session, name = self.session, reply_name(step.key)
        if (rescued := self._elsewhere / name).exists():
            session.write(name, rescued.read_bytes().decode())
            rescued.unlink()
        if not session.has(name):
            return None
        call = session.last_call(step.key)
        if call and call.basis != basis:
            kept = session.set_aside(name, "unusable")
            self._tell("note", step, f"{name} answers claims that have since changed. It is kept as {kept}.")
            return None
        if not call or call.state == "failed":  # someone wrote it by hand
            call = CallRecord(step=step.key, model=BY_HAND, state="asked", started=time.time(), basis=basis)
            session.record.calls.append(call)
        if call.state == "asked" and call.model == BY_HAND:
            from synapse.models.file import settled

            if await settled(session.path(name), step.whole) is None:
                return None
        return call

    async def _call(self, step: Step, model: str, basis: str, retry: bool) -> CallRecord | None:
        """One call. If it returns a record, the reply is in its file."""
        session, snapshot = self.session, self.briefs.snapshot if step.chair else None
        harness, name = self.pool.find(model)
        before = session.last_call(step.key)
        if before and before.state == "asked":
            session.record.calls.remove(before)
        call = CallRecord(step=step.key, model=model, state="asked", started=time.time(), basis=basis)
        session.record.calls.append(call)
        web = bool(step.chair) and self.briefs.access.web and harness.web

        def notify(line: str) -> None:
            self._tell("progress", step, line, call)

        try:
            if missing := harness.absent(name):
                raise missing
            await harness.prepare(name, notify)
            brief = await asyncio.to_thread(self.briefs.write, step, harness.tools, web, harness.context(name), retry)
            self._describe(step, call, brief, web)
            text, file = brief.text, f"briefs/{step.key}.md"
            if before and (before.model, before.basis, before.state) == (model, basis, "asked") and session.has(file):
                text = session.read(file)  # it may have been read, or edited, since it was written
            else:
                session.write(file, text)
            call.fingerprint = digest(text, model, self.briefs.system, snapshot.digest if snapshot else "", str(web))
            if self._reused(step, call):
                return call
            path = session.path(reply_name(step.key))
            path.parent.mkdir(parents=True, exist_ok=True)
            session.save()
            if model == BY_HAND and not self.wait:
                raise Waiting(f"read {shown(session.path(file))}, write {shown(path)}")
            self._tell("asking", step, f"waiting for {shown(path)}" if model == BY_HAND else "", call)
            request = Call(text, step.seat, step.stage, self.briefs.system, self.timeout, web=web, notify=notify)
            request = replace(request, schema=step.schema, reply_path=path, whole=step.whole)
            if snapshot:
                request = replace(request, project=snapshot.root, location=self.briefs.location)
            call.started = time.time()
            reply = await self.pool.ask(model, request)
        except CallError as error:
            call.seconds = round(time.time() - call.started, 2)
            self._fail(step, call, str(error), error.cause)
            return None
        self._keep(step, call, reply)
        return call

    def _keep(self, step: Step, call: CallRecord, reply: Reply) -> None:
        call.seconds = round(time.time() - call.started, 2)
        call.answered_by, call.cut_off, call.cost = reply.model, reply.cut_off, reply.cost
        call.tokens_in, call.tokens_out = reply.tokens_in, reply.tokens_out
        call.notes += [reply.note] if reply.note else []
        if self.briefs.snapshot and str(self.briefs.snapshot.root) in reply.text:
            call.root = str(self.briefs.snapshot.root)
        name = reply_name(step.key)
        try:
            if call.model != BY_HAND:
                self.session.write(name, reply.text)
        except OSError as error:
            cause = (
                f"cannot save {self.session.path(name)}: {error.strerror}. Free some space, then run: synapse resume"
            )
            with suppress(OSError):
                write_text(self._elsewhere / name, reply.text)
                raise SynapseError(f"{cause}\nThe reply is safe in {self._elsewhere / name} until then.") from None
            raise SynapseError(f"{cause}\nTo keep the reply, first save this as that file:\n\n{reply.text}") from None

    def _reused(self, step: Step, call: CallRecord) -> bool:
        """Take the earlier session's reply, unless an earlier stage of this one has had to be asked afresh."""
        old = self.reuse.last_call(step.key) if self.reuse else None
        if not self.reuse or not old or (old.state, old.fingerprint) != ("answered", call.fingerprint):
            return False
        if not self.reuse.has(name := reply_name(step.key)) or any(
            one.state == "answered" and not one.reused and (one.stage, one.round) != (call.stage, call.round)
            for one in self.session.record.calls
        ):
            return False
        call.reused, call.answered_by, call.cut_off, call.root, call.notes = (
            True,
            old.answered_by,
            old.cut_off,
            old.root,
            old.notes,
        )
        self.session.save()
        write_text(self.session.path(name), self.reuse.path(name).read_bytes().decode(errors="replace"))
        call.state = "answered"
        self.session.save()
        return True

    def _accept(self, step: Step, call: CallRecord) -> str | None:
        reply = read_reply(self.session, step.key, call)
        if fault := step.fault(reply):
            kept = self.session.set_aside(reply_name(step.key), "unusable")
            self._fail(step, call, f"unusable reply: {fault}. Read it in {kept}.", "unusable")
            return None
        fresh = call.state == "asked"
        if fresh:
            call.state = "answered"
            self.session.save()
        self._tell(
            "answered",
            step,
            "reused" if call.reused else "cut off" if call.cut_off else "" if fresh else "saved",
            call,
            reply,
        )
        return reply

    def _fail(self, step: Step, call: CallRecord, error: str, cause: str) -> None:
        call.state, call.error, call.cause = "failed", error, str(cause)
        self._tell("failed", step, error, call)
        self.session.save()

    def _describe(self, step: Step, call: CallRecord, brief: Brief, web: bool) -> None:
        """Note what this model is not shown, and which files it is."""
        if cuts := brief.describe_cuts():
            call.notes.append(cuts)
        if step.stage == "opinion" and self.briefs.access.web and not web:
            call.notes.append("It cannot search the web.")
        record = self.session.record
        for line in brief.describe_selection():
            if line not in record.sources:
                record.sources.append(line)
                self._tell("note", step, line)

    def _tell(self, kind: Kind, step: Step, text: str, call: CallRecord | None = None, reply: str = "") -> None:
        model, seconds, cost = (call.who, call.seconds, call.cost) if call else ("", None, None)
        round = step.round if step.stage == "rebuttal" else 0
        self.listener(
            Event(kind, text, str(self.session.folder), step.seat, step.stage, round, model, seconds, cost, reply)
        )
