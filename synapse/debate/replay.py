"""Counts a session again from its saved replies alone, whether the runner or an agent wrote the folder."""

from contextlib import suppress

from synapse.briefs.library import Library
from synapse.consensus.ledger import Ledger, letter
from synapse.consensus.result import Result
from synapse.debate.stages import batches
from synapse.debate.stages.opinions import NoQuorum
from synapse.debate.state import Debate
from synapse.errors import SynapseError
from synapse.models.base import REPLY_LIMIT
from synapse.options import DEFAULT_RECIPE, DEFAULT_TIMEOUT, Options
from synapse.session.folder import PROBLEM, REPORT, Session, reply_name
from synapse.session.places import owner
from synapse.session.problem import read_problem, title_of
from synapse.session.records import RULES, SeatSettings, Settings


def replay(session: Session) -> Debate:
    """The debate as far as its replies reach. No model is called."""
    return _replay_agent(session) if session.by_agent else _replay_runner(session)


def _replay_runner(session: Session) -> Debate:
    debate = Debate(session.record.settings)
    with suppress(NoQuorum):
        for batch in batches(debate):
            for step in batch:
                step.call = session.last_call(step.key)
                if step.call and step.call.state == "answered" and session.has(reply_name(step.key)):
                    step.reply = session.reply(step.key, step.call)
    return debate


def _replay_agent(session: Session) -> Debate:
    """An agent follows AGENTS.md: it holds no round, and its letters are in the recipe's order."""
    name = read_problem(session.path(PROBLEM), session.folder).front.recipe or DEFAULT_RECIPE
    recipe = Library(None, owner(session.folder) or session.folder).recipe(name)
    files = session.agent_opinions()
    roles = recipe.roles if set(files) & set(recipe.roles) or not files else []
    seats = [SeatSettings(seat, seat, letter(at), ["agent"]) for at, seat in enumerate(dict.fromkeys([*roles, *files]))]
    rules = 1 if session.has(REPORT) and "\n## Evidence" not in session.read(REPORT) else RULES
    debate = Debate(
        Settings(
            options=Options(),
            recipe_name=name,
            recipe=recipe,
            seats=seats,
            lead=["agent"],
            timeout=DEFAULT_TIMEOUT,
            rules=rules,
        )
    )
    with suppress(NoQuorum):
        for batch in batches(debate):
            for step in batch:
                file = files.get(step.seat) if step.stage == "opinion" else reply_name(step.key)
                if file and session.has(file):
                    step.reply = session.read(file, REPLY_LIMIT)
    if debate.result.error:
        debate.result.error = 'synthesis.json is missing, or is not a JSON object with "agreements" and "conflicts".'
    return debate


def recount(session: Session) -> tuple[Result, Ledger]:
    debate = replay(session)
    result, settings = debate.result, debate.settings
    if not result.seats:
        raise SynapseError(
            f"only {len(debate.ledger.opinions)} of {len(settings.seats)} seats have an opinion in "
            f"{session.path('opinions')}. A report needs more than half."
        )
    result.title = title_of(session.problem) if session.by_agent else session.record.title
    result.recipe, result.layout = settings.recipe_name, settings.recipe.report
    return result, debate.ledger
