"""Picks the recipe for a bare question, with one short call."""

import re
import time
from pathlib import Path

from msgspec import structs

from synapse.briefs.library import recipes
from synapse.briefs.templates import Templates
from synapse.briefs.writer import headed
from synapse.config import load_config
from synapse.consensus.opinion import spoken
from synapse.debate.calls import BY_HAND
from synapse.debate.events import Event, Listener
from synapse.errors import BadInput
from synapse.models.base import Call, CallError
from synapse.models.pool import Pool
from synapse.options import Options
from synapse.prepare.draft import Draft, draft
from synapse.session.folder import Session
from synapse.session.records import CallRecord


async def start_picked(chosen: Draft, question: str | Path, listener: Listener) -> Session:
    """A new session for the question: as drafted, unless the call names a recipe that fits the options."""
    options = chosen.options
    offered = [info for info in recipes(options.here) if info.recipe]
    async with Pool(load_config(chosen.access.config)) as pool:
        model = next((model for model in chosen.settings.lead if not pool.absent(model)), BY_HAND)
        if model == BY_HAND:
            return chosen.start()
        templates = Templates(chosen.library)
        listed = [{"name": info.name, "description": info.description} for info in offered]
        variables = {"problem": chosen.problem, "recipes": listed, "reads_project": bool(chosen.access.project)}
        brief = headed("classify", templates.render("classify", variables))
        record = CallRecord(step="classify", model=model, state="answered", started=time.time())
        listener(Event("asking", seat="lead", stage="classify", model=model))
        text = ""
        try:
            system = templates.render("parts/system", {})
            call = Call(
                brief,
                "lead",
                "classify",
                system,
                chosen.settings.timeout,
                notify=lambda line: listener(Event("note", line)),
            )
            reply = await pool.ask(model, call)
            text, record.cost, record.tokens_in, record.tokens_out = (
                reply.text,
                reply.cost,
                reply.tokens_in,
                reply.tokens_out,
            )
        except CallError as error:
            record.state, record.error, record.cause = "failed", str(error), str(error.cause)
    record.seconds = round(time.time() - record.started, 2)
    picked = _picked(question, options, spoken(text), [info.name for info in offered])
    chosen = picked or chosen
    name = chosen.settings.recipe_name
    said = f"picked {name}" if picked else f"{record.error or 'no usable pick.'} Using {name}."
    listener(
        Event(
            "failed" if record.error else "answered",
            said,
            "",
            "lead",
            "classify",
            0,
            model,
            record.seconds,
            record.cost,
        )
    )
    session = chosen.start()
    session.write("briefs/classify.md", brief)
    session.write("classify.md", text)
    session.record.calls.append(record)
    session.save()
    return session


def _picked(question: str | Path, options: Options, reply: str, names: list[str]) -> Draft | None:
    words = re.findall(r"[\w-]+", reply.lower())
    named = set(words[:1]) & set(names) or set(words) & set(names)
    try:
        return draft(question, structs.replace(options, recipe=named.pop())) if len(named) == 1 else None
    except BadInput:
        return None
