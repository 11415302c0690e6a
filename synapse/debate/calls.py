"""Gets one step's reply: from the session's folder if it is there, else from a model. No paid reply is lost."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from synapse.briefs.step import Step
from synapse.briefs.writer import Brief, Briefs, is_small
from synapse.debate.activity import CallActivity
from synapse.debate.budget import Budget
from synapse.debate.events import Detail, Event, Kind, Listener
from synapse.debate.rehearsal import planned
from synapse.errors import SynapseError, Waiting
from synapse.files import digest, shown, write_text
from synapse.models.base import Call, CallError, Cause, Reply, by_hand
from synapse.models.pool import Pool
from synapse.session.access import private
from synapse.session.folder import Session, brief_name, reply_name
from synapse.session.records import CallRecord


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

    @cached_property
    def _budget(self) -> Budget:
        return Budget(self.session)

    @property
    def _elsewhere(self) -> Path:
        """Where a reply waits that the session's own disk has no room for."""
        return private(self.session.folder, self.session.record.created)

    async def ask(self, step: Step) -> None:
        """Fill in the step's reply. It stays None if no model gave a usable one."""
        basis = digest(msgspec.json.encode(step.shown).decode()) if step.shown else ""
        retry = False
        if call := await self._on_disk(step, basis):
            if self._accept(step, call) or not step.asked_twice:
                return
            retry = True
        for model in step.models:
            while call := await self._call(step, model, basis, retry):
                if self._accept(step, call):
                    return
                if retry or not step.asked_twice or self.pool.find(model)[0].pointless_retry:
                    break
                retry = True
            retry = False

    def give_up(self, step: Step) -> None:
        """Record that the person went on without this step, whose call has been cancelled."""
        if step.call and step.reply is None:
            step.call.seconds = round(time.time() - step.call.started, 2)
            self._fail(step, step.call, "it was still thinking when you went on without it.", "skipped")

    def say(self, text: str, detail: Detail = "") -> None:
        self.listener(Event("note", text, str(self.session.folder), detail=detail))

    async def _on_disk(self, step: Step, basis: str) -> CallRecord | None:
        """The call whose reply is already in the folder, unless it answers claims that have since changed."""
        session, name = self.session, reply_name(step.key)
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            session.write(name, (self._elsewhere / name).read_bytes().decode())
            (self._elsewhere / name).unlink()
        if not session.has(name):
            return None
        call = session.last_call(step.key)
        if call and call.basis != basis:
            kept = session.set_aside(name, "unusable")
            self.say(f"{name} answers claims that have since changed. It is kept as {kept}.")
            return None
        if not call or call.state == "failed":  # someone wrote it by hand
            call = CallRecord(step=step.key, model="file", state="asked", started=time.time(), basis=basis)
            session.record.calls.append(call)
        step.call = call
        if call.state == "asked" and by_hand(call.model):
            from synapse.models.file import settled

            if await settled(session.path(name), step.whole) is None:
                return None
        return call

    async def _call(self, step: Step, model: str, basis: str, retry: bool) -> CallRecord | None:
        """One call. If it returns a record, the reply is in its file."""
        calls, before = self.session.record.calls, self.session.last_call(step.key)
        if before and before.state == "asked":
            calls.remove(before)
        call = step.call = CallRecord(step=step.key, model=model, state="asked", started=time.time(), basis=basis)
        calls.append(call)
        resumed = bool(before and (before.model, before.basis, before.state) == (model, basis, "asked"))
        try:
            request = await self._request(step, call, retry, resumed and by_hand(model))
            if not self._reused(step, call):
                self._keep(step, call, await self._send(step, call, request))
            return call
        except CallError as error:
            self._account(call, error.spent or Reply(""))
            if error.cause == Cause.NO_TOOLS and not (before and before.cause == error.cause):
                call.state, call.cause = "failed", str(error.cause)
                self._tell("progress", step, "it cannot use tools, so it is asked again with more of the code")
                return await self._call(step, model, basis, retry)
            self._fail(step, call, str(error), error.cause)
            return None

    async def _request(self, step: Step, call: CallRecord, retry: bool, keep_brief: bool) -> Call:
        """Write the brief. One that is kept may have been read, or edited, since it was written."""
        session, briefs = self.session, self.briefs
        harness, name = self.pool.find(call.model)
        snapshot = briefs.snapshot if step.reads_project else None
        web = step.reads_project and briefs.access.web and harness.web

        def notify(line: str) -> None:
            self._tell("progress", step, line)

        if missing := harness.absent(name):
            raise missing
        await harness.prepare(name, notify)
        reading = harness.reading(name)
        brief = await asyncio.to_thread(briefs.write, step, reading, web, harness.context(name), retry)
        self._describe(step, call, brief, web)
        text, file = brief.text, brief_name(step.key)
        if keep_brief and session.has(file):
            text = session.read(file)
        else:
            session.write(file, text)
        effort = briefs.settings.in_force.effort if harness.takes_effort(name) else None
        seen = snapshot.digest if snapshot else ""
        call.fingerprint = digest(text, call.model, briefs.system, seen, str(web) + (effort or ""))
        return Call(
            text,
            step.seat,
            step.stage,
            briefs.system,
            self.timeout,
            project=snapshot.root if snapshot else None,
            original=briefs.access.project if snapshot else None,
            reading=reading,
            location=briefs.location(snapshot.root) if snapshot else "",
            web=web,
            schema=step.schema(is_small(harness.context(name))),
            reply_path=session.path(reply_name(step.key)),
            whole=step.whole,
            notify=notify,
            activity=CallActivity(snapshot, call.opened, lambda what, line: self._tell("progress", step, line, what)),
            effort=effort,
        )

    async def _send(self, step: Step, call: CallRecord, request: Call) -> Reply:
        session, path = self.session, self.session.path(reply_name(step.key))
        if session.record.budget is not None and not by_hand(call.model):
            try:
                expected = planned(step, call.model, request.brief, self.pool, self._budget.offers)
                request = replace(request, allowance=self._budget.admit_call(expected))
            except SynapseError:
                session.record.calls.remove(call)
                raise
        path.parent.mkdir(parents=True, exist_ok=True)
        session.save()
        if not by_hand(call.model):
            self._tell("asking", step)
        elif self.wait:
            self._tell("asking", step, f"waiting for {shown(path)}", "waiting")
        else:
            raise Waiting(session.request(step.key))
        call.started = time.time()
        return await self.pool.ask(call.model, request)

    def _account(self, call: CallRecord, reply: Reply) -> None:
        call.seconds = round(time.time() - call.started, 2)
        call.tokens_in, call.tokens_out, call.cost = reply.tokens_in, reply.tokens_out, reply.cost

    def _keep(self, step: Step, call: CallRecord, reply: Reply) -> None:
        self._account(call, reply)
        call.answered_by, call.cut_off = reply.model, reply.cut_off
        call.notes += [reply.note] if reply.note else []
        if self.briefs.snapshot and str(self.briefs.snapshot.root) in reply.text:
            call.root = str(self.briefs.snapshot.root)
        name = reply_name(step.key)
        try:
            if not by_hand(call.model):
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
        old, name = self.reuse.last_call(step.key) if self.reuse else None, reply_name(step.key)
        if not self.reuse or not old or (old.state, old.fingerprint) != ("answered", call.fingerprint):
            return False
        fresh = [one for one in self.session.record.calls if one.state == "answered" and not one.reused]
        if not self.reuse.has(name) or any((one.stage, one.round) != (call.stage, call.round) for one in fresh):
            return False
        call.reused = True
        for field in ("answered_by", "cut_off", "root", "notes", "opened"):
            setattr(call, field, getattr(old, field))
        self.session.save()
        write_text(self.session.path(name), self.reuse.path(name).read_bytes().decode(errors="replace"))
        return True

    def _accept(self, step: Step, call: CallRecord) -> bool:
        """Read the reply from its file, and set it aside if it cannot be used."""
        reply = self.session.reply(step.key, call)
        if fault := step.fault(reply):
            kept = self.session.set_aside(reply_name(step.key), "unusable")
            self._fail(step, call, f"unusable reply: {fault}. Read it in {kept}.", "unusable")
            return False
        detail: Detail = "cut off" if call.cut_off else ""
        if call.state == "asked":
            call.state = "answered"
            self.session.save()
        else:
            detail = "saved"
        step.reply, detail = reply, "reused" if call.reused else detail
        self._tell("answered", step, detail, detail)
        return True

    def _fail(self, step: Step, call: CallRecord, error: str, cause: str) -> None:
        call.state, call.error, call.cause = "failed", error, str(cause)
        self._tell("failed", step, error)
        self.session.save()

    def _describe(self, step: Step, call: CallRecord, brief: Brief, web: bool) -> None:
        """Note what this model is not shown, and which passages it is."""
        call.unseen = brief.unseen
        if brief.cuts:
            call.notes.append(brief.cuts)
            self.say(f"{step.seat} ({call.model}): {brief.cuts}")
        if step.stage != "opinion":
            return
        if self.briefs.access.web and not web:
            call.notes.append("It cannot search the web.")
        if brief.passages and brief.passages.listing not in self.session.record.sources:
            self.session.record.sources.append(brief.passages.listing)
            self.say(brief.passages.summary)

    def _tell(self, kind: Kind, step: Step, text: str = "", detail: Detail = "") -> None:
        call, folder = step.call, str(self.session.folder)
        assert call
        self.listener(
            Event(
                kind, text, folder, step.seat, step.stage, step.round, call.who, call.seconds, call.cost,
                step.reply or "", detail,
            )
        )  # fmt: skip
