"""Runs the cases, several at once. Each live one is an ordinary session, kept in the run's folder."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from synapse.config import load_config
from synapse.consensus.count import quorum
from synapse.debate.replay import replay
from synapse.debate.running import advance
from synapse.errors import BadInput, SynapseError, Waiting
from synapse.evaluate.cases import Case
from synapse.evaluate.metrics import RESULT, Evaluation, differences, summarise
from synapse.evaluate.plan import Plan, slug
from synapse.evaluate.scoring import Score, recorded_ledger, score
from synapse.files import digest, read_text, shown, write_text
from synapse.models.pool import Pool
from synapse.session.folder import PROBLEM, RECORD, Session, reply_name
from synapse.session.problem import as_file
from synapse.session.records import CallRecord, step_key
from synapse.session.usage import usage
from synapse.text import one_line

SETUP = "setup.json"
JOBS = 4
HOPELESS = 10
"""A run stops if no seat has answered in this many cases, and none in any other."""
Progress = Callable[[Score | str], None]
"""Hears each case once it is scored, and any note."""


async def evaluate(plan: Plan, jobs: int = JOBS, progress: Progress = lambda news: None) -> Evaluation:
    """Ask for whatever the run still lacks, and return its figures. Cancelling it loses no finished reply."""
    if jobs < 1:
        raise BadInput(f"--jobs is a number of cases above 0, not {jobs}.")
    with _held(plan) as folder:
        sessions = [case for case in plan.cases if plan.needs_session(case)]
        if (folder / "cases").is_dir():
            begun = sum(_place(folder, case).exists() for case in sessions)
            progress(f"Resuming: {begun:,} of {len(sessions):,} cases were begun before, with the same question.")
        scores: dict[str, Score] = {}
        for case in plan.cases:
            if not plan.needs_session(case):
                scores[case.id] = _recorded(plan, case)
                progress(scores[case.id])
                await asyncio.sleep(0)  # lets Ctrl-C in
        if sample := plan.live or plan.led:
            async with Pool(load_config(sample.access.config)) as pool:
                scores |= await _ask_all(plan, sessions, pool, jobs, progress)
        evaluation = summarise(folder, plan.setup, [scores[case.id] for case in plan.cases])
        write_text(folder / RESULT, msgspec.json.encode(evaluation).decode() + "\n")
    return evaluation


@contextmanager
def _held(plan: Plan) -> Iterator[Path]:
    """The run's folder, locked: a new one, or one that was set up in the very same way."""
    folder, name = plan.folder, shown(plan.folder)
    ours = (folder / SETUP).is_file()
    if not ours and folder.exists() and (not folder.is_dir() or {one.name for one in folder.iterdir()} - {".lock"}):
        raise BadInput(f"{name} is in use, and not by an eval. Name a new or empty folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0.3)
    except filelock.Timeout:
        raise SynapseError(f"{name} is being run by another process. Wait for it, or stop it first.") from None
    with lock:
        if (folder / SETUP).is_file():
            try:
                before = msgspec.json.decode(read_text(folder / SETUP), type=dict[str, str])
            except msgspec.DecodeError as error:
                raise BadInput(f"{name / SETUP} is damaged: {error}. Name a new folder with --out.") from None
            changed = differences(before, plan.setup)
            if changed and ((folder / RESULT).exists() or any(folder.glob("cases/*/session.json"))):
                raise BadInput(
                    f"{name} was run with another setup. Changed: {', '.join(changed)}.\n"
                    f"Name a new folder with --out; then --compare {name} shows the difference."
                )
        write_text(folder / SETUP, msgspec.json.format(msgspec.json.encode(plan.setup)).decode() + "\n")
        if not ours:
            write_text(folder / ".gitignore", "*\n")
        yield folder


def _place(folder: Path, case: Case) -> Path:
    """Named by what the models are shown, so an edited case is asked anew, and a corrected truth costs nothing."""
    said = [text for pair in case.replies.items() for text in pair]
    return folder / "cases" / f"{slug(case.id)}-{digest(case.id, case.question, *said)[:12]}"


def _recorded(plan: Plan, case: Case, lead: bool = False) -> Score:
    return score(
        case, recorded_ledger(case.replies), {model: model for model in case.replies}, plan.recipe.choices, lead=lead
    )


async def _ask_all(plan: Plan, cases: list[Case], pool: Pool, jobs: int, progress: Progress) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    faults: list[Exception] = []
    waiting: list[str] = []
    queue, answered = iter(cases), False

    async def work() -> None:
        nonlocal answered
        while not faults and (case := next(queue, None)):
            try:
                one = scores[case.id] = await _ask(plan, case, pool, progress)
            except Waiting as needed:
                waiting.extend(str(needed).split("\n")[1:-1])
            except Exception as error:  # raised only once the cases under way, which are being paid for, are over
                faults.append(error)
            else:
                progress(one)
                answered = answered or any(answer.text is not None for answer in one.seats.values())
                if len(scores) >= HOPELESS and not answered and len(cases) > HOPELESS:
                    faults.append(
                        SynapseError(f"no seat answered in {HOPELESS} cases, so the run stopped: {one.error}")
                    )

    await asyncio.gather(*(work() for _ in range(min(jobs, len(cases)))))
    if faults:
        raise faults[0]
    if waiting:
        raise Waiting("\n".join(["waiting for reply files:", *waiting, "Then run the same command again."]))
    return scores


async def _ask(plan: Plan, case: Case, pool: Pool, progress: Progress) -> Score:
    if case.replies and not quorum(len(recorded_ledger(case.replies).opinions), len(case.replies)):
        return _recorded(plan, case, lead=True)
    session, result, error = await asyncio.to_thread(_session, plan, case), None, None
    try:
        result = await advance(
            session,
            plan.options,
            lambda event: progress(event.text) if event.kind == "asking" and event.text else None,
            pool=pool,
        )
    except (BadInput, Waiting):
        raise
    except SynapseError as failure:
        error = failure
    debate = await asyncio.to_thread(replay, session)
    settings, ledger = debate.settings, debate.ledger
    names = list(case.replies) or [f"{seat.name} ({' or '.join(seat.models)})" for seat in settings.seats]
    labels = dict(zip(ledger.letters, names, strict=True))
    one = score(case, ledger, labels, plan.recipe.choices, bool(settings.rounds), settings.has_lead, result)
    if error and not one.failed:  # not the panel's failure, but this machine's
        raise error
    causes = [f"{seat.model}: {seat.error}" for seat in debate.seats() if seat.error and not case.replies]
    if result and result.error:
        one.lead_failed = True
        causes.append(f"no lead succeeded: {call.error if (call := session.last_call('synthesis')) else ''}")
    one.error = one_line(" ".join(dict.fromkeys([one.error or "", *causes]))) or None
    one.usage, one.session = usage(session.record.calls), session.folder.relative_to(plan.folder).as_posix()
    return one


def _session(plan: Plan, case: Case) -> Session:
    """The case's session, begun if need be. Each step can be repeated, should a crash cut it short."""
    folder = _place(plan.folder, case)
    session = Session(folder) if (folder / RECORD).exists() else plan.draft(case, folder).start()
    record = session.record
    if record.state != "finished":
        plan.check_prompts()
    if not record.calls:
        session.write(PROBLEM, as_file(case.question))
        given = recorded_ledger(case.replies).opinions
        for seat, (model, reply) in zip(record.settings.seats, case.replies.items(), strict=False):
            key = step_key("opinion", seat.name)
            record.calls.append(call := CallRecord(step=key, model=model, state="failed", started=0, reused=True))
            if model in given:
                session.write(reply_name(key), reply)
                record.closed.setdefault("opinions", []).append(seat.name)
                call.state = "answered"
        if case.replies:
            session.save()
    return session
