"""The one loop that every recipe drives: opinions, rebuttals, synthesis, the count, critique.

Each step takes its reply from the session's folder if it is there, so resuming is the same as starting.
"""

from synapse.consensus.count import count, quorum
from synapse.consensus.ledger import Ledger
from synapse.consensus.opinion import spoken
from synapse.consensus.result import Result
from synapse.consensus.synthesis import parse_synthesis
from synapse.debate import steps
from synapse.debate.calls import Caller
from synapse.debate.outcome import seats_of
from synapse.debate.steps import Step
from synapse.errors import SynapseError
from synapse.session.folder import Session
from synapse.session.records import step_key


async def debate(caller: Caller) -> tuple[Result, Ledger]:
    session = caller.session
    settings = session.record.settings
    ledger = Ledger({seat.name: seat.letter for seat in settings.seats}, settings.short)

    ledger.add_opinions(await _together(caller, [steps.opinion(settings, seat) for seat in settings.seats]))
    if not quorum(len(ledger.opinions), len(settings.seats)):
        raise _too_few(session, ledger)

    for round in range(1, settings.rounds + 1):
        if not ledger.open_for(round):
            break
        for seats in steps.speakers(settings, ledger):
            replies = await _together(caller, [steps.rebuttal(settings, seat, ledger, round) for seat in seats])
            ledger.add_rebuttals(replies, round, steps.challenger(settings, ledger, round))

    leads = _leads(session, ledger)
    reply = await caller.ask(steps.synthesis(settings, ledger, leads)) if settings.has_lead else None
    synthesis = parse_synthesis(reply) if reply else None
    result = count(ledger, seats_of(session, ledger), settings.recipe.verdict, synthesis, settings.recipe.choices)

    if settings.has_lead and not synthesis:
        result.error = "No lead could group the claims, so they are listed ungrouped."
    elif settings.has_critic:
        lead = session.last_call("synthesis")
        critics = sorted(leads, key=lambda model: lead is not None and model == lead.model)
        result.critique = spoken(await caller.ask(steps.critique(ledger, result, critics)) or "")
    return result, ledger


async def _together(caller: Caller, round: list[Step]) -> dict[str, str]:
    """Ask these seats at once. A round that closes with a quorum stays closed, as does a single turn."""
    closed = caller.session.record.closed
    turn = len(round) == 1 and round[0].stage == "rebuttal"
    name = round[0].key if turn else round[0].key.rpartition("/")[0]
    replies = await caller.ask_all([step for step in round if name not in closed or step.seat in closed[name]])
    if turn or quorum(len(replies), len(round)):
        closed[name] = list(replies)
    else:
        closed.pop(name, None)
    return replies


def _leads(session: Session, ledger: Ledger) -> list[str]:
    """The lead, then the rest of the panel. A model that has just failed as a seat goes last, unless it was named."""
    settings = session.record.settings
    worked = [call.model for seat in ledger.opinions if (call := session.last_call(step_key("opinion", seat)))]
    failed = {call.model for call in session.record.calls if call.state == "failed" and call.stage == "opinion"}
    panel = [model for seat in settings.seats for model in seat.models if model in worked or model == seat.models[0]]
    named = settings.lead if settings.lead_named else []
    rest = sorted([*settings.lead, *panel], key=lambda model: model in failed and model not in worked)
    return list(dict.fromkeys([*named, *rest]))


def _too_few(session: Session, ledger: Ledger) -> SynapseError:
    seats = seats_of(session, ledger)
    saved = {0: "", 1: " Its opinion is saved."}.get(len(ledger.opinions), " Their opinions are saved.")
    missing = [f"{seat.name} ({seat.model}): {seat.error}" for seat in seats if seat.error]
    lines = [f"only {len(ledger.opinions)} of {len(seats)} seats answered.{saved}", *missing]
    ways = [
        f"Continue with: synapse resume {session.handle}",
        f"Or with other models: synapse rerun {session.handle} --seat SEAT=MODEL",
    ]
    return SynapseError("\n".join([*lines, *ways]))
