"""The turns in which a model reads the project with Synapse's tools, until it answers."""

import asyncio
import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from synapse.models.base import Call, CallError, Cause, Reply
from synapse.models.http.client import Client
from synapse.models.http.rejections import Rejected
from synapse.models.http.wires import Conversation
from synapse.models.retries import retrying
from synapse.project.tools import TOOLS, WORDS, Toolbox, shortened
from synapse.text import fence

MOST_TURNS = 12
"""With tools. One more follows without them."""
MOST_USES = 10
"""In one turn."""
MOST_READ = 160_000
"""Bytes of results in one call."""
LEAST_READ = 1000
BYTES_PER_TOKEN = 3
_CALL_AS_TEXT = re.compile(r'\A\W*(?:tool_calls?|json|python_tag)?\W*name"\s*:\s*"(?:read_file|grep|list_files)"', re.I)


async def read_and_answer(client: Client, talk: Conversation, call: Call, root: Path, context: int | None) -> Reply:
    loop = asyncio.get_running_loop()
    toolbox = Toolbox(  # It works in a thread, and the activity is told on the loop.
        root,
        on_read=lambda path: loop.call_soon_threadsafe(call.activity.reads, path),
        on_search=lambda pattern: loop.call_soon_threadsafe(call.activity.searches, pattern),
    )
    time_to_answer = loop.time() + call.timeout * 0.6
    room = MOST_READ
    if context:  # A fifth of it is left for the answer.
        room = min(room, context * 4 // 5 * BYTES_PER_TOKEN - _size([talk.system, talk.brief, TOOLS]))
    asking, read = replace(talk, tools=TOOLS), list[str]()
    for _ in range(MOST_TURNS):
        if room < LEAST_READ or loop.time() > time_to_answer or not _affordable(call):
            break
        ask = partial(client.turn, asking, call)
        try:
            # The pool would try again from the start, and pay for the earlier turns twice.
            wire, reply = await (retrying(ask, call) if read else ask())
        except CallError as error:
            # The conversation has grown too long, or the server dislikes a tool call in it.
            if read and (error.cause is Cause.TOO_LONG or (isinstance(error, Rejected) and error.status in (400, 422))):
                break
            raise
        uses = wire.tool_uses()
        if not uses and _CALL_AS_TEXT.match(reply.text):
            call.paid.append(reply)
            raise CallError(Cause.NO_TOOLS, "it wrote a tool call as its reply", "Ask again, without tools.")
        if not uses and (reply.text.strip() or not read):
            return reply
        call.paid.append(reply)
        if not uses:
            break
        room -= _size([reply.text, uses])
        results = []
        for number, use in enumerate(uses):
            result = WORDS["too_many"]
            if number < MOST_USES and room > 0:
                result = shortened(await asyncio.to_thread(toolbox.run, use.name, use.arguments), room)
                read.append(f"{use.name} {use.arguments}\n{result}")
            room -= _size(result)
            results.append((use.id, result))
        asking = replace(asking, history=asking.history + wire.followed_by(results), format=type(wire))
    return await _last_turn(client, talk, call, "\n\n".join(dict.fromkeys(read)))


def _affordable(call: Call) -> bool:
    """Whether the allowance has room for one more turn and the answer, each at least as long as the last turn."""
    turns = [reply.tokens_in or 0 for reply in call.paid]
    return call.allowance is None or not turns or sum(turns) + 2 * turns[-1] <= call.allowance


async def _last_turn(client: Client, talk: Conversation, call: Call, read: str) -> Reply:
    """A new conversation that quotes what was read and has no tools, since not every server obeys `tool_choice`."""
    while True:
        brief = WORDS["last_turn"].format(brief=talk.brief, results=fence(read))
        try:
            _, reply = await retrying(partial(client.turn, replace(talk, brief=brief), call), call)
            return reply
        except CallError as error:
            if error.cause is not Cause.TOO_LONG or len(read) < LEAST_READ:
                raise
            read = shortened(read, len(read) // 2)


def _size(sent: object) -> int:
    return len(json.dumps(sent, ensure_ascii=False).encode(errors="replace"))
