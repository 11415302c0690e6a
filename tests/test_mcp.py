"""`synapse mcp` as a real process, driven by the official client and by the real opencode."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
from mcp import Client, StdioServerParameters

from synapse.mcp.server import AT_ONCE
from synapse.options import REMOTE, names
from tests.harnesses import environment
from tests.harnesses.opencode import configure
from tests.holding import held_seat, hold
from tests.mock import Mock, ToolCall, using_tools
from tests.panel import opinion, until

SERVER = [sys.executable, "-m", "synapse", "mcp"]
PROBLEM = {"problem": "Phones get 401"}


@asynccontextmanager
async def connected(mode="auto", **variables):
    server = StdioServerParameters(command=SERVER[0], args=SERVER[1:], env={**os.environ, **variables})
    async with Client(server, mode=mode, read_timeout_seconds=120) as client:
        yield client


def drive(test, **how):
    async def run():
        async with connected(**how) as client:
            return await test(client)

    return asyncio.run(run())


async def ask(client, tool, arguments, **more):
    reply = await client.call_tool(tool, arguments, **more)
    assert not reply.is_error, reply.content
    return reply.structured_content


async def refusal(client, tool, arguments):
    reply = await client.call_tool(tool, arguments)
    assert reply.is_error, arguments
    return reply.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_debate_validate_and_decide_end_to_end(panel, mode):
    panel.script({"opinion/validator": opinion("Block: it loses data.", "There is no backup.")})
    heard = []

    async def listen(progress, total, message):
        heard.append((progress, message))

    async def test(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        required = {name: tool.input_schema.get("required", []) for name, tool in tools.items()}
        assert required == {"debate": ["problem"], "validate": ["statement"], "result": [], "sessions": []} | {
            "decide": ["session"],
            "recheck": ["session"],
        }
        assert "person's to decide" in tools["debate"].description and "- council: " in tools["debate"].description
        assert all(debate_takes["description"] for debate_takes in tools["debate"].input_schema["properties"].values())
        assert set(tools["debate"].input_schema["properties"]) == {"problem", "wait", *names(REMOTE)}

        debate = await ask(client, "debate", PROBLEM | {"wait": 100}, progress_callback=listen)
        name = debate["session"]
        assert (debate["state"], debate["result"]) == ("undecided", None)
        assert "### Conflict 1: Fix" in debate["report"] and "- [ ] 2. After the release" in debate["report"]
        assert "## Evidence" not in debate["report"] and len(json.dumps(debate)) < 2000
        assert (await ask(client, "result", {"detail": "json"}))["result"] == panel.json("show", name)
        whole = await ask(client, "result", {"detail": "evidence"})
        assert whole["report"] == (panel.session / "consensus.md").read_text()
        assert heard[0] == (1, name)
        assert [step for step, _ in heard] == list(range(1, len(heard) + 1))

        assert (await ask(client, "decide", {"session": name}))["plan"] is None
        assert "no option" in await refusal(client, "decide", {"session": name, "picks": {"1": 9}})
        for pick, decision in [(2, "After the release"), ("1", "Now"), ("Do both", "Do both")]:
            decided = await ask(client, "decide", {"session": name, "picks": {"1": pick}})
            assert decided["state"] == "done" and decision in decided["plan"]
            assert panel.json("show")["conflicts"][0]["decision"] == decision

        verdict = await ask(client, "validate", {"statement": "Drop the table", "model": "b", "wait": 100})
        assert "Verdict: block" in verdict["report"] and panel.calls()[-1]["model"] == "b"

    drive(test, mode=mode)


def test_a_long_debate_hands_back_its_name_for_result(panel):
    gate = hold(panel, "opinion/research")

    async def test(client):
        started = await ask(client, "debate", PROBLEM | {"wait": 0.2})
        assert (started["state"], started["result"]) == ("running", None)
        again = {"session": started["session"], "resume": True, "wait": 0}
        assert (await ask(client, "result", again))["state"] == "running"
        gate.touch()
        assert (await ask(client, "result", {"session": started["session"], "wait": 100}))["state"] == "undecided"

    drive(test)
    assert panel.asked() == ["explore", "general", "lead", "research"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_cancelled_call_stops_its_seats_and_loses_nothing(panel, mode):
    gate = hold(panel, "opinion/research")

    async def test(client):
        call = asyncio.create_task(client.call_tool("debate", PROBLEM | {"wait": 100}))
        seat = await asyncio.to_thread(held_seat, panel)
        call.cancel()
        await asyncio.to_thread(until, lambda: not psutil.pid_exists(seat))
        assert (await ask(client, "result", {}))["state"] == "unfinished"
        panel.asked()
        gate.touch()
        assert "89% agreement" in (await ask(client, "result", {"resume": True, "wait": 100}))["report"]

    drive(test, mode=mode)
    assert panel.asked() == ["lead", "research"]


def test_a_client_that_leaves_stops_the_seats_and_the_command_line_resumes(panel):
    gate = hold(panel, "opinion/research")

    async def test(client):
        await ask(client, "debate", PROBLEM | {"wait": 0})
        return await asyncio.to_thread(held_seat, panel)

    seat = drive(test)
    until(lambda: not psutil.pid_exists(seat))
    panel.asked()
    gate.touch()
    assert panel.json("resume")["agreement"] == 89
    assert panel.asked() == ["lead", "research"]


def test_result_waits_for_a_session_that_the_command_line_runs(panel):
    gate = hold(panel, "opinion/research")

    async def test(client):
        assert (await ask(client, "result", {"wait": 0}))["state"] == "running"
        gate.touch()
        assert (await ask(client, "result", {"wait": 100}))["state"] == "undecided"

    with panel.start("run", "problem.md") as process:
        try:
            held_seat(panel)
            drive(test)
        finally:
            gate.touch()
            process.communicate()


def test_a_caller_reaches_nothing_outside_the_project(panel):
    outside = panel.project.parent / "outside"
    outside.mkdir()
    (outside / "notes.txt").write_text("hunter2")
    (panel.project / "link.txt").symlink_to(outside / "notes.txt")
    panel.cli("quick", "Elsewhere?", "--out", outside / "session")
    panel.asked()

    async def test(client):
        for file in ("../outside/notes.txt", str(outside / "notes.txt"), "link.txt", "../outside/*"):
            assert "outside the project" in await refusal(client, "debate", PROBLEM | {"files": [file]})
        assert "leaves the project" in await refusal(client, "validate", {"statement": "So.", "dir": "../outside"})
        assert "unknown model" in await refusal(client, "debate", PROBLEM | {"models": ["echo hello"]})
        for name in ("config", "out", "cwd", "allow_secrets", "web", "command", "base_url"):
            assert f'no argument "{name}"' in await refusal(client, "debate", PROBLEM | {name: "x"})
        for name in (str(outside / "session"), "../../../outside/session"):
            assert "no session" in await refusal(client, "result", {"session": name})
            assert "no session" in await refusal(client, "decide", {"session": name})
        assert panel.calls() == []
        await ask(client, "validate", {"statement": str(outside / "notes.txt"), "wait": 100})
        await ask(client, "validate", {"statement": "---\nfiles: [../outside/notes.txt]\n---\nWhy?", "wait": 100})
        await ask(client, "debate", PROBLEM | {"lenses": {"explore": "../outside/notes.txt"}, "wait": 100})
        assert not any("hunter2" in call["brief"] for call in panel.calls())

    drive(test)


def test_failures_name_the_session_and_the_cause(panel):
    async def test(client):
        panel.script({"opinion/validator": {"exit": 1, "stderr": "out of tea"}})
        said = await refusal(client, "validate", {"statement": "So.", "wait": 100})
        assert panel.session.name in said and "out of tea" in said
        waiting = await ask(client, "debate", PROBLEM | {"models": ["file"], "wait": 100})
        assert waiting["state"] == "waiting" and "opinions/explore.md" in waiting["error"]

    drive(test)


def test_debates_at_once_are_limited(panel):
    hold(panel, "opinion")

    async def test(client):
        calls = [client.call_tool("validate", {"statement": "So.", "wait": 0}) for _ in range(AT_ONCE + 1)]
        refused = [reply.content[0].text for reply in await asyncio.gather(*calls) if reply.is_error]
        assert len(refused) == 1 and f"at most {AT_ONCE}" in refused[0]

    drive(test)


def test_a_seat_can_use_no_tool(panel):
    async def test(client):
        for tool, arguments in [("debate", PROBLEM), ("validate", {"statement": "So."}), ("result", {"resume": True})]:
            assert "You are a seat" in await refusal(client, tool, arguments)

    drive(test, SYNAPSE_SEAT="explore")
    assert not (panel.project / ".synapse").exists()


@pytest.mark.real
def test_the_real_opencode_calls_a_tool(panel, tmp_path):
    variables = environment(tmp_path, "opencode", SYNAPSE_CONFIG=str(panel.config))
    script = using_tools(ToolCall("synapse_debate", PROBLEM))
    with Mock(lambda request: script(request) if request.tools else "A title") as mock:
        configure(variables, mock, mcp={"synapse": {"type": "local", "command": SERVER}})
        command = ["opencode", "run", "--model", "mock/a", "Debate it."]
        subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=180, check=True)
    (result,) = next(request.results for request in mock.requests if request.results)
    assert "89% agreement" in result and f"session: {panel.session.name}" in result


@pytest.mark.real
def test_a_server_started_by_an_opencode_seat_knows_that_it_is_in_a_seat(panel, tmp_path):
    variables, seen = environment(tmp_path, "opencode"), tmp_path / "seen"
    spy = ["sh", "-c", 'echo "$SYNAPSE_SEAT" > "$0"; exec "$@"', str(seen), *SERVER]
    with Mock(lambda request: opinion("Accept.", "It holds.")) as mock:
        configure(variables, mock, mcp={"synapse": {"type": "local", "command": spy}})
        process = panel.start("validate", "It holds?", "--model", "opencode:mock/a", "--json", env=variables)
        out, err = process.communicate(timeout=180)
    assert process.returncode == 0, err
    assert json.loads(out)["seats"][0]["choice"] == "accept"
    assert seen.read_text().strip()
    assert not [tool for request in mock.requests for tool in request.tools if "synapse" in tool]
