"""Runs a session: takes its lock, its snapshot and its harnesses, drives the loop, and gives them all back."""

import asyncio
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from msgspec import structs

from synapse.briefs.library import Library
from synapse.briefs.writer import Briefs
from synapse.config import load_config
from synapse.consensus.result import Result
from synapse.debate.budget import refuse_over
from synapse.debate.calls import Caller
from synapse.debate.events import Event, Listener, ignore
from synapse.debate.loop import conduct
from synapse.debate.outcome import citations_in, complete
from synapse.debate.rehearsal import estimate_calls
from synapse.debate.stages.opinions import NoQuorum
from synapse.debate.state import Debate
from synapse.debate.stored import load_result, publish, restore
from synapse.errors import BadInput, SynapseError, Waiting
from synapse.files import shown
from synapse.models.base import CallError, Cause
from synapse.models.pool import Pool
from synapse.models.process import scratch
from synapse.options import Options, check_values
from synapse.project.snapshot import Snapshot, take
from synapse.session.access import access_of
from synapse.session.folder import REPORT, Session
from synapse.session.records import RULES, Access
from synapse.session.status import describe

CHANGED = "The project changed during the session, so not every call saw the same files."


async def advance(
    session: Session,
    options: Options | None = None,
    listener: Listener = ignore,
    reuse: Session | None = None,
    pool: Pool | None = None,
    go_on: threading.Event | None = None,
) -> Result:
    """Ask for whatever the session still lacks, and return its result. Cancelling it loses no finished reply.

    If no lead succeeded, the result has an `error` and the session stays unfinished. Of the options, only `wait`,
    `timeout`, `budget`, the paths and the permissions apply: the rest are the session's own. Replies to unchanged
    briefs are taken from `reuse`. Many sessions can share one `pool` of harnesses, which the caller then closes. After
    an event whose detail is `quorum`, setting `go_on` stops the wait for the seats still thinking.
    """
    options = options or Options()
    check_values(options)
    with nullcontext() if session.record.state == "finished" and session.has(REPORT) else session.locked():
        if session.record.state != "finished":
            with session.reserving():
                await _run(session, options, listener, reuse, pool, go_on or threading.Event())
        elif not session.has(REPORT):
            restore(session)
    return await asyncio.to_thread(load_result, session)


async def _run(
    session: Session,
    options: Options,
    listener: Listener,
    reuse: Session | None,
    pool: Pool | None,
    go_on: threading.Event,
) -> None:
    record, access = session.record, access_of(session, options)
    if all(call.stage in ("classify", "opinion") for call in record.calls):  # no reply depends on the claims' IDs yet
        record.settings = structs.replace(record.settings, rules=RULES)
    record.state, record.budget = "unfinished", record.budget if options.budget is None else options.budget
    listener(Event("started", "\n".join(describe(record.settings, session.material, access)), str(session.folder)))
    try:
        async with calling(session, access, options, listener, pool) as caller:
            caller.reuse, snapshot = reuse, caller.briefs.snapshot
            for note in [*record.warnings, *record.notes, *(snapshot.summary if snapshot else ())]:
                caller.say(note)
            if not any(call.stage == "opinion" for call in record.calls):
                await _before_first_call(caller)
            if snapshot and record.snapshot not in (None, snapshot.digest) and CHANGED not in record.warnings:
                record.warnings.append(CHANGED)
            record.snapshot = snapshot.digest if snapshot else None
            debate = Debate(record.settings, citations_in(snapshot, {}).locations if snapshot else None)
            await conduct(debate, caller, go_on)
            record.sources = list(dict.fromkeys([*record.sources, *caller.briefs.templates.library.sources]))
            result = await asyncio.to_thread(complete, debate, session, snapshot)
    except Waiting as needed:
        record.state = "waiting"
        session.save()
        raise Waiting(f"waiting for reply files:\n{needed}\nThen run: synapse resume {session.handle}") from None
    except NoQuorum as error:
        raise SynapseError(
            f"{error}\nContinue with: synapse resume {session.handle}\n"
            f"Or with other models: synapse rerun {session.handle} --seat SEAT=MODEL"
        ) from None
    except BadInput:
        if not record.calls:
            session.discard()
        raise
    if kept := publish(session, result):
        caller.say(f"The earlier report is kept as {shown(session.path(kept))}.")


@asynccontextmanager
async def calling(
    session: Session, access: Access, options: Options, listener: Listener, shared: Pool | None = None
) -> AsyncIterator[Caller]:
    """A caller for the session, with the snapshot and the harnesses that it needs."""
    settings, base = session.record.settings, session.record.settings.options.base
    harnesses = nullcontext(shared) if shared else Pool(load_config(access.config))
    async with snapshot_of(access, base, [session.folder]) as snapshot, harnesses as pool:
        library = Library(access.project, session.home(options), base)
        briefs = Briefs(library, session.problem, settings, session.material, access, snapshot)
        wait = settings.options.wait if options.wait is None else options.wait
        yield Caller(session, pool, briefs, listener, options.timeout or settings.timeout, wait is not False)


@asynccontextmanager
async def snapshot_of(access: Access, base: str | None, exclude: Sequence[Path] = ()) -> AsyncIterator[Snapshot | None]:
    if not (project := access.project):
        yield None
        return
    if not project.is_dir():
        raise BadInput(f"the project {project} is gone. Say where it is with --dir.")
    with scratch() as folder:
        yield await asyncio.to_thread(take, project, folder, exclude, base=base, allow_secrets=access.allow_secrets)


async def _before_first_call(caller: Caller) -> None:
    """Start the harnesses, so that a model which does not exist, or a run over budget, is refused at no cost."""
    settings, pool = caller.briefs.settings, caller.pool

    async def prepare(model: str, *fallbacks: str) -> None:
        harness, name = pool.find(model)
        try:
            if not harness.absent(name):
                await harness.prepare(name, caller.say)
        except CallError as error:
            if error.cause == Cause.UNKNOWN_MODEL and not fallbacks:
                raise BadInput(f"{model}: {error}") from None

    chains = [*(seat.models for seat in settings.seats), *([settings.lead] if settings.has_lead else [])]
    await asyncio.gather(*(prepare(*chain) for chain in dict.fromkeys(map(tuple, chains))))
    if settings.in_force.effort:
        found = {chain[0]: pool.find(chain[0]) for chain in chains}
        if deaf := [model for model, (harness, name) in found.items() if not harness.takes_effort(name)]:
            caller.say(f"No setting for effort: {', '.join(deaf)}.")
    if (budget := caller.session.record.budget) is not None and not caller.reuse:  # a rerun may reuse replies
        estimate = await asyncio.to_thread(estimate_calls, caller.briefs, pool)
        if note := refuse_over(budget, estimate):
            caller.say(note)
