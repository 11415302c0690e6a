"""The one loop that every recipe drives: each batch of steps that the stages yield is asked at once.

A step takes its reply from the session's folder if it is there, so resuming is the same as starting.
"""

import asyncio
import threading
from collections.abc import Sequence

from synapse.briefs.step import Step
from synapse.consensus.count import quorum
from synapse.debate.calls import Caller
from synapse.debate.stages import batches
from synapse.debate.state import Debate, replies
from synapse.errors import SynapseError, Waiting


async def conduct(debate: Debate, caller: Caller, go_on: threading.Event) -> None:
    """Setting `go_on` stops the wait for the slow seats of a batch that has a quorum."""
    closed = caller.session.record.closed
    for batch in batches(debate):
        name = batch[0].closes
        for step in batch:
            step.call = caller.session.last_call(step.key)
        await _ask_all(
            [step for step in batch if name not in closed or step.seat in closed[name]], batch, caller, go_on
        )
        answered = list(replies(batch))
        is_turn = name == batch[0].key
        if name and (is_turn or quorum(len(answered), len(batch))):
            closed[name] = answered
        else:
            closed.pop(name, None)


async def _ask_all(steps: Sequence[Step], batch: Sequence[Step], caller: Caller, go_on: threading.Event) -> None:
    """An error is raised only at the end: it must not cancel calls that are being paid for."""
    tasks = {asyncio.create_task(caller.ask(step)): step for step in steps}
    pending, offered = set(tasks), False
    try:
        while pending and not (offered and go_on.is_set()):
            _, pending = await asyncio.wait(pending, timeout=0.1)
            if pending and not offered and quorum(len(replies(batch)), len(batch)):
                offered = True
                go_on.clear()
                slow = ", ".join(step.seat for task, step in tasks.items() if task in pending)
                caller.say(f"Enough seats have answered to go on without {slow}.", "quorum")
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for task in pending:
        caller.give_up(tasks[task])
    errors = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    if faults := [error for error in errors if not isinstance(error, Waiting)] or errors:
        if all(isinstance(fault, SynapseError) for fault in faults):
            raise type(faults[0])("\n".join(dict.fromkeys(map(str, faults))))
        raise faults[0]
