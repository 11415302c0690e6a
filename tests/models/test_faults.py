"""One table of provider faults, for every kind of seat."""

import asyncio
import sys

import pytest

from synapse.config import Config, Entry
from synapse.models.base import Call, CallError, Cause
from synapse.models.pool import Pool
from tests.harnesses import descendants, environment, opencode, running, swapped
from tests.harnesses.clis import CLIS, log_in
from tests.mock import Answer, Mock, in_turn

SEATS = (*(pytest.param(name, marks=pytest.mark.real) for name in ("opencode:mock/a", *CLIS)), "http:a", "command")
COMMAND = """
import json, sys, urllib.request
body = json.dumps({"model": "a", "messages": [{"role": "user", "content": sys.stdin.read()}]})
try:
    reply = json.load(urllib.request.urlopen(sys.argv[1], body.encode()))
except Exception as error:
    sys.exit(str(error))
print(reply["choices"][0]["message"]["content"])
"""
FAULTS = {
    "401": ([Answer(status=401)], Cause.NOT_LOGGED_IN),
    "402": ([Answer(status=402)], Cause.NO_CREDIT),
    "429 then success": ([Answer(status=429, headers={"Retry-After": "1"}), "The answer."], "The answer."),
    "500": ([Answer(status=500)], Cause.FAILED),
    "hang": ([Answer(hang=True)], Cause.TIMED_OUT),
    "empty reply": ([Answer()], Cause.EMPTY),
    "cut stream": ([Answer("Half of this answer is lost.", cut=True)], Cause.CUT_OFF),
}


def set_up(seat, mock, folder):
    """The config and the environment in which the seat reaches the mock."""
    kind = seat.partition(":")[0]
    variables = environment(folder, *([kind] if kind in ("opencode", *CLIS) else []))
    if kind == "opencode":
        opencode.configure(variables, mock)
    elif kind in CLIS:
        log_in(kind, variables, mock)
    harnesses = {
        "http": Entry(base_url=f"{mock.url}/v1"),
        "command": Entry(command=[sys.executable, "-c", COMMAND, f"{mock.url}/v1/chat/completions"]),
    }
    return Config(harnesses=harnesses), variables


async def outcome(config, seat, mock, hangs):
    """The reply or the error, and every process that ran meanwhile."""
    seen, before = set(), set(descendants())
    loop = asyncio.get_running_loop()
    clock = loop.time
    async with Pool(config) as pool:
        asking = asyncio.create_task(pool.ask(seat, Call("# Synapse brief: opinion", "explore", "opinion", "Answer.")))
        while not asking.done():
            seen |= set(descendants())
            if hangs and mock.requests:  # However slow the start was, the deadline passes once the call hangs.
                loop.time = lambda: clock() + 600
            await asyncio.wait([asking], timeout=0.1)
    return asking.exception() or asking.result(), (seen | set(descendants())) - before


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_has_the_same_outcome_on_every_seat(seat, fault, tmp_path):
    answers, expected = FAULTS[fault]
    if (seat, fault) == ("command", "cut stream"):
        expected = Cause.FAILED  # Synapse sees only that the command failed, in words of its own.
    with Mock(in_turn(*answers)) as mock:
        config, variables = set_up(seat, mock, tmp_path)
        with swapped(variables):
            result, processes = asyncio.run(outcome(config, seat, mock, fault == "hang"))
    assert [process for process in processes if running(process)] == []
    assert mock.requests
    if isinstance(expected, Cause):
        assert isinstance(result, CallError)
        assert result.cause is expected, result
        assert result.fix
    else:
        assert result.text.strip() == expected
    assert len(mock.requests) <= (3 if fault in ("401", "402") else 30)
