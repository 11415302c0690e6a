"""`synapse mcp`, driven by the official client and by the real agents."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
from mcp import Client, StdioServerParameters

from synapse.files import write_text
from synapse.mcp.server import AT_ONCE, ToolServer
from synapse.options import REMOTE, Options, names
from synapse.runs import Runs
from tests import forks
from tests.harnesses import environment
from tests.harnesses.opencode import configure
from tests.holding import held_seat, hold
from tests.mock import Answer, Mock, ToolCall
from tests.panel import opinion, until
from tests.test_agent_mode import Desk

SERVER = [sys.executable, "-m", "synapse", "mcp"]
PROBLEM = {"problem": "Phones get 401"}


@asynccontextmanager
async def connected(mode=None, **variables):
    """With a mode or a variable the server is a real process. Otherwise it runs in this one, which is quicker."""
    runs = Runs(Options(confined=True, wait=False), AT_ONCE)
    if mode or variables:
        # One mode starts a fresh Python, as an agent does. Forks are quicker for the rest.
        command = SERVER if mode == "legacy" else [*forks.program(forks.MCP), "mcp"]
        server = StdioServerParameters(command=command[0], args=command[1:], env={**os.environ, **variables})
    else:
        server = ToolServer(runs)
    try:
        async with Client(server, mode=mode or "auto", read_timeout_seconds=120) as client:
            yield client
    finally:
        await runs.close()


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


def test_a_blank_problem_asks_about_the_attachments(panel):
    said = drive(lambda client: ask(client, "debate", {"problem": "", "files": ["auth.py"], "wait": 100}))
    assert said["state"] == "undecided" and "token.iat" in panel.calls()[0]["brief"]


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

    seat = drive(test, mode="auto")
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

    with panel.fork("run", "problem.md") as process:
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

    drive(test, mode="auto")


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


def test_points_are_dismissed_by_the_ids_on_the_page_and_the_work_is_rechecked(panel):
    panel.script({"recheck": "- [P1] done: it is there (auth.py:2)."})

    async def test(client):
        debate = await ask(
            client, "debate", PROBLEM | {"wait": 100, "persona": "A night nurse", "dir": "", "lead": None}
        )
        assert "A night nurse" in panel.calls()[0]["brief"]
        part = {"session": "get-401"}
        point = re.search(r"(?m)^- (\w+): .*Allow for clock skew", debate["report"])[1]
        skipped = await ask(client, "decide", part | {"skip": [1], "dismiss": {point: "Not now"}})
        assert (skipped["session"], skipped["state"]) == (debate["session"], "done") and skipped["plan"]
        cleared = await ask(client, "decide", part | {"clear": [1]})
        assert (cleared["state"], cleared["plan"]) == ("undecided", None)
        assert f"- {point}: ~~**Should:** Allow for clock skew" in cleared["report"]
        await ask(client, "decide", part | {"restore": [point], "picks": {"1": 1}})
        assert f"- {point}: **Should:** Allow for clock skew" in (await ask(client, "result", part))["report"]

        panel.asked()
        rechecked = await ask(client, "recheck", part | {"models": ["c"], "wait": 100})
        assert rechecked["report"] == (panel.session / "recheck.md").read_text() and "1 done" in rechecked["report"]
        assert (await ask(client, "result", part))["report"].endswith(rechecked["report"])
        assert [call["model"] for call in panel.calls()] == ["c"]
        panel.script({"recheck": {"exit": 1, "stderr": "out of tea"}})
        said = await refusal(client, "recheck", part | {"wait": 100})
        assert "out of tea" in said and "1 done" not in said
        assert (await ask(client, "decide", part))["plan"]
        assert "out of tea" in (await ask(client, "result", part))["error"]

        for words, found in [("", True), ("CACHE phones", True), ("tablets", False)]:
            listed = await client.call_tool("sessions", {"words": words})
            assert (f"{debate['session']} (done): Phones get 401" in listed.content[0].text) == found

    drive(test)


def test_progress_says_what_each_seat_does_and_the_agent_can_go_on_without_a_slow_one(panel):
    hold(panel, "opinion/research")

    async def test(client):
        name, quorum = (await ask(client, "debate", PROBLEM | {"wait": 0}))["session"], asyncio.Event()

        async def listen(progress, total, message):
            if message.count("opinion: answered") == 2 and "research, opinion: thinking" in message:
                assert message.startswith(name)
                quorum.set()

        waiting = asyncio.create_task(ask(client, "result", {"wait": 100}, progress_callback=listen))
        await asyncio.wait_for(quorum.wait(), 60)
        assert "`go_on`" in (await ask(client, "result", {"wait": 0}))["next"]
        assert "Missing: research" in (await ask(client, "result", {"go_on": True, "wait": 100}))["report"]
        await waiting

    drive(test)


def test_an_agent_can_lower_the_budget_and_raise_it_again_only_up_to_the_configs(panel):
    panel.configure(models=["openai:gpt-4o"], budget=2)

    def respond(request):
        if "brief: synthesis" in request.prompt:
            return json.dumps({"answer": "Allow skew.", "agreements": [], "conflicts": []})
        return Answer(opinion("Allow skew.", "It is strict."), tokens_in=100_000)

    async def test(client):
        for tool, arguments in [("debate", PROBLEM), ("validate", {"statement": "So."})]:
            assert "at most 2 dollars" in await refusal(client, tool, arguments | {"budget": 2.01})
        assert "0 or more dollars" in await refusal(client, "debate", PROBLEM | {"budget": "nan"})
        assert "over the budget" in await refusal(client, "debate", PROBLEM | {"budget": 0, "wait": 100})
        assert not mock.requests
        assert "pass the budget" in await refusal(client, "debate", PROBLEM | {"budget": 0.5, "wait": 100})
        assert "at most 2 dollars" in await refusal(client, "result", {"resume": True, "budget": 3})
        assert "at most 2 dollars" in await refusal(client, "recheck", {"session": "401", "budget": 3})
        assert (await ask(client, "result", {"resume": True, "budget": 2, "wait": 100}))["state"] == "done"
        assert len(mock.requests) == 4

    with Mock(respond) as mock:
        drive(test, OPENAI_API_KEY="dummy", OPENAI_BASE_URL=f"{mock.url}/v1")


def test_a_variable_that_the_client_left_empty_reaches_no_seat(panel):
    seat = ["sh", "-c", 'echo "accept: ${BLANK-unset} and ${FILLED-unset}"']
    panel.configure(models=["mine"], harnesses={"mine": {"command": seat}})
    said = drive(lambda client: ask(client, "validate", {"statement": "So.", "wait": 100}), BLANK="", FILLED="set")
    assert "unset and set" in said["report"]


def agent_calls(desk, tool, arguments):
    """Have the real agent call a tool. Returns what its model is then given."""
    calls = {
        "opencode": ToolCall(f"synapse_{tool}", arguments),
        "claude": ToolCall(f"mcp__synapse__{tool}", arguments),
        "codex": ToolCall("exec", f"text(await tools.mcp__synapse__{tool}({json.dumps(arguments)}))"),
        "copilot": ToolCall(f"synapse-{tool}", arguments),
        "gemini": ToolCall(f"mcp_synapse_{tool}", arguments),
    }

    def respond(request):
        """Some agents begin before the server has started, so the call is repeated until they know the tool."""
        answered = request.results and not re.search("No tool named|not a function", request.results[-1])
        if answered or not request.tools or len(request.results) > 30:
            return "ok"
        return Answer(tool_calls=[calls[desk.name]], delay=1 if request.results else 0)

    desk.mock.respond = respond
    desk.mock.requests.clear()
    approval = ["-c", 'mcp_servers.synapse.default_tools_approval_mode="approve"'] if desk.name == "codex" else []
    desk.tell("Go on.", *approval)
    return [result for request in desk.mock.requests for result in request.results][-1]


@pytest.mark.real
@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "gemini", "opencode", "opencode-2"])
def test_each_real_agents_model_gets_a_short_page_that_it_can_act_on(panel, tmp_path, agent):
    with Mock() as mock:
        desk = Desk(panel, tmp_path, agent, mock)
        desk.variables["SYNAPSE_CONFIG"] = str(panel.config)
        desk.synapse("init", "--mcp")
        given = agent_calls(desk, "debate", PROBLEM | {"persona": "A night nurse"})
    print(f"{agent} gives its model {len(given)} characters:\n{given}")
    wanted = [panel.session.name, "Conflict 1: Fix", "2. After the release", "A1: **Should:** Allow", "`decide`"]
    assert [words for words in wanted if words not in given] == []
    assert len(given) < 4000 and "A night nurse" in panel.calls()[0]["brief"]


@pytest.mark.real
def test_a_server_from_which_codex_hides_the_config_asks_no_other_model(panel, tmp_path):
    write_text(tmp_path / "config/synapse/config.yaml", panel.config.read_text())
    with Mock() as mock:
        desk = Desk(panel, tmp_path, "codex", mock)
        desk.variables["XDG_CONFIG_HOME"] = str(tmp_path / "config")
        desk.run("codex", "mcp", "add", "synapse", "--", sys.executable, "-P", *SERVER[1:])
        assert "synapse init --mcp" in agent_calls(desk, "debate", PROBLEM)
        assert not any("Synapse brief" in request.prompt for request in mock.requests)
        assert not (panel.project / ".synapse").exists()
        assert "waiting" in agent_calls(desk, "debate", PROBLEM | {"models": ["file"]})
        desk.synapse("init", "--mcp")
        assert "89% agreement" in agent_calls(desk, "debate", PROBLEM)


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
