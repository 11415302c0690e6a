"""Reads a session's saved replies back, whether the runner or an agent wrote the folder."""

import os

from synapse.briefs.library import Library
from synapse.consensus.ledger import Ledger, letter
from synapse.debate.steps import challenger, reply_name, speakers
from synapse.files import decode
from synapse.models.base import REPLY_LIMIT
from synapse.session.folder import Session
from synapse.session.places import owner
from synapse.session.problem import read_problem
from synapse.session.recipe import DEFAULT_RECIPE, Recipe
from synapse.session.records import CallRecord, step_key


def read_reply(session: Session, key: str, call: CallRecord | None = None) -> str:
    """A saved reply, with any path into the snapshot made relative to the project."""
    name = reply_name(key)
    if call and call.model != "file":  # saved as received, so it may hold what no person's file would
        text = decode(session.path(name).read_bytes()[:REPLY_LIMIT].replace(b"\0", b""), name)
    else:
        text = session.read(name, REPLY_LIMIT)
    return text.replace(call.root + os.sep, "").replace(call.root, ".") if call and call.root else text


def replay(session: Session) -> Ledger:
    """The claims and votes of a session that the runner made, from the rounds that it closed."""
    record = session.record
    ledger = Ledger({seat.name: seat.letter for seat in record.settings.seats}, record.settings.short)
    calls = {call.step: call for call in record.calls}

    def replies(stage: str, round: int = 0) -> dict[str, str]:
        keys = {seat: step_key(stage, seat, round) for seat in ledger.letters}
        answered = {seat: call for seat, key in keys.items() if (call := calls.get(key)) and call.state == "answered"}
        return {
            seat: read_reply(session, call.step, call)
            for seat, call in answered.items()
            if session.has(reply_name(call.step))
        }

    ledger.add_opinions(replies("opinion"))
    for round in range(1, record.settings.rounds + 1):
        if not ledger.open_for(round):
            break
        said = replies("rebuttal", round)
        for group in speakers(record.settings, ledger):
            spoken = {seat.name: said[seat.name] for seat in group if seat.name in said}
            ledger.add_rebuttals(spoken, round, challenger(record.settings, ledger, round))
    return ledger


def replay_agent(session: Session) -> tuple[Ledger, str, Recipe]:
    """The same for a folder that an agent wrote, with its recipe. Its letters are in the recipe's order."""
    name = read_problem(session.path("problem.md"), session.folder).front.recipe or DEFAULT_RECIPE
    recipe = Library(None, owner(session.folder) or session.folder).recipe(name)
    files = {path.stem.lower(): path.name for path in sorted(session.path("opinions").glob("*.[mM][dD]"))}
    roles = recipe.roles if set(files) & set(recipe.roles) or not files else []
    ledger = Ledger({seat: letter(index) for index, seat in enumerate(dict.fromkeys([*roles, *files]))})
    ledger.add_opinions(
        {seat: session.read(f"opinions/{files[seat]}", REPLY_LIMIT) for seat in ledger.letters if seat in files}
    )
    return ledger, name, recipe
