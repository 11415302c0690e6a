"""Picks the recipe for a bare question, with one short call."""

import re
from pathlib import Path

from msgspec import structs

from synapse.briefs.library import recipes
from synapse.briefs.step import Step
from synapse.consensus.opinion import spoken
from synapse.debate.budget import refuse_over
from synapse.debate.events import Listener
from synapse.debate.running import calling
from synapse.errors import BadInput
from synapse.models.base import by_hand
from synapse.options import Options
from synapse.prepare.draft import Draft, draft
from synapse.prepare.estimate import estimate
from synapse.session.folder import Session
from synapse.session.records import Access


class ClassifyStep(Step):
    stage = "classify"


async def start_picked(usual: Draft, question: str | Path, listener: Listener) -> Session:
    """A new session for the question: as drafted, unless the call names a recipe that fits the options."""
    if usual.budget is not None:
        refuse_over(usual.budget, await estimate(usual))
    session, options = usual.start(), usual.options
    offered = {info.name: info.description for info in recipes(options.here) if info.recipe}
    shown = {
        "recipes": [{"name": name, "description": text} for name, text in offered.items()],
        "reads_project": usual.access.project is not None,
    }
    async with calling(session, Access(config=usual.access.config), options, listener) as caller:
        model = next((model for model in usual.settings.lead if not caller.pool.absent(model)), "file")
        if by_hand(model):
            return session
        await caller.ask(step := ClassifyStep("lead", [model], shown))
        if picked := _picked(question, options, spoken(step.reply or ""), set(offered)):
            record = session.record
            record.settings, record.warnings, record.notes = picked.settings, picked.warnings, picked.notes
            session.save()
            caller.say(f"It picked {record.settings.recipe_name}.")
        else:
            caller.say(f"No usable pick. Using {usual.settings.recipe_name}.")
    return session


def _picked(question: str | Path, options: Options, reply: str, names: set[str]) -> Draft | None:
    words = re.findall(r"[\w-]+", reply.lower())
    named = set(words[:1]) & names or set(words) & names
    try:
        return draft(question, structs.replace(options, recipe=named.pop())) if len(named) == 1 else None
    except BadInput:
        return None
