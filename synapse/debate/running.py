"""Runs a session: takes its lock, its snapshot and its harnesses, drives the loop, and gives them all back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from synapse.briefs.library import Library
from synapse.briefs.templates import Templates
from synapse.briefs.writer import Briefs
from synapse.config import load_config
from synapse.consensus.result import Result
from synapse.debate.calls import Caller
from synapse.debate.events import Event, Listener, ignore
from synapse.debate.loop import debate
from synapse.debate.outcome import complete
from synapse.deciding.stored import load_result, publish, restore
from synapse.errors import BadInput, Waiting
from synapse.files import shown
from synapse.models.base import CallError, Cause, Notify
from synapse.models.pool import Pool
from synapse.models.process import scratch
from synapse.options import Options
from synapse.project.snapshot import Snapshot, take
from synapse.session.access import access_of
from synapse.session.folder import REPORT, Session
from synapse.session.material import Material
from synapse.session.records import Access, Settings

CHANGED = "The project changed during the session, so not every call saw the same files."


async def advance(
    session: Session,
    options: Options | None = None,
    listener: Listener = ignore,
    reuse: Session | None = None,
    pool: Pool | None = None,
) -> Result:
    """Ask for whatever the session still lacks, and return its result. Cancelling it loses no finished reply.

    If no lead succeeded, the result has an `error` and the session stays unfinished. Of the options, only `wait`,
    `timeout`, and the paths and permissions apply: the rest are the session's own. Replies to unchanged briefs are
    taken from `reuse`. Many sessions can share one `pool` of harnesses, which the caller then closes.
    """
    options = options or Options()
    with nullcontext() if session.record.state == "finished" and session.has(REPORT) else session.locked():
        if session.record.state != "finished":
            with session.reserving():
                await _run(session, options, listener, reuse, pool)
        elif not session.has(REPORT):
            restore(session)
    return await asyncio.to_thread(load_result, session)


async def _run(
    session: Session, options: Options, listener: Listener, reuse: Session | None, shared: Pool | None
) -> None:
    record, access = session.record, access_of(session, options)
    settings = record.settings

    def say(text: str) -> None:
        listener(Event("note", text, str(session.folder)))

    listener(Event("started", "\n".join(describe(settings, session.material, access)), str(session.folder)))
    for warning in record.warnings:
        say(warning)
    library = Library(access.project, session.home(options), settings.wishes.base)
    record.state = "unfinished"
    try:
        harnesses = nullcontext(shared) if shared else Pool(load_config(access.config))
        async with snapshot_of(access.project, session.folder) as snapshot, harnesses as pool:
            if not record.calls:
                await _warm_up(pool, settings, say)
            if snapshot and record.snapshot not in (None, snapshot.digest) and CHANGED not in record.warnings:
                record.warnings.append(CHANGED)
            record.snapshot = snapshot.digest if snapshot else None
            briefs = Briefs(Templates(library), session.problem, settings, session.material, access, snapshot)
            wait = (settings.wishes.wait if options.wait is None else options.wait) is not False
            caller = Caller(session, pool, briefs, listener, options.timeout or settings.timeout, wait, reuse)
            result, ledger = await debate(caller)
            record.sources = list(dict.fromkeys([*record.sources, *library.sources]))
            await asyncio.to_thread(complete, result, ledger, session, snapshot)
    except Waiting as needed:
        record.state = "waiting"
        session.save()
        raise Waiting(f"waiting for reply files:\n{needed}\nThen run: synapse resume {session.handle}") from None
    except BadInput:
        if not record.calls:
            session.discard()
        raise
    if kept := publish(session, result):
        say(f"Your edited report is kept as {shown(session.path(kept))}.")


@asynccontextmanager
async def snapshot_of(project: Path | None, session: Path | None) -> AsyncIterator[Snapshot | None]:
    if not project:
        yield None
        return
    if not project.is_dir():
        raise BadInput(f"the project {project} is gone. Say where it is with --dir, or go on without it: --general.")
    with scratch() as folder:
        yield await asyncio.to_thread(take, project, folder, [session] if session else [])


async def _warm_up(pool: Pool, settings: Settings, say: Notify) -> None:
    """Start the harnesses, so that a model which does not exist is bad input and not a paid-for failure."""

    async def prepare(model: str, *others: str) -> None:
        harness, name = pool.find(model)
        try:
            if not harness.absent(name):
                await harness.prepare(name, say)
        except CallError as error:
            if error.cause == Cause.UNKNOWN_MODEL and not others:
                raise BadInput(f"{model}: {error}") from None

    chains = [*(seat.models for seat in settings.seats), *([settings.lead] if settings.has_lead else [])]
    await asyncio.gather(*(prepare(*chain) for chain in dict.fromkeys(map(tuple, chains))))


def describe(settings: Settings, material: Material, access: Access) -> list[str]:
    """The recipe, the models and what is read: said before the first call."""
    models = [f"{seat.name} ({' or '.join(seat.models)})" for seat in settings.seats]
    lead = [f"lead ({' or '.join(settings.lead)})"] if settings.has_lead else []
    attached = [one.name for one in material.attachments]
    reads = [*([str(access.project)] if access.project else []), *attached[:8]]
    reads += [f"{len(attached) - 8} more attachments"] * (len(attached) > 8) + ["the web"] * access.web
    return [
        f"Recipe: {settings.recipe_name}",
        f"Seats: {', '.join(models + lead)}",
        f"Reads: {', '.join(reads) or 'nothing'}",
    ]
