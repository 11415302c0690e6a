"""What `synapse init` installs, in the real agents. The model is a script, which takes its names and commands from the
protocol's own text; whether a real model follows that text is not tested here."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from subprocess import PIPE

import httpx2
import pytest

from synapse.files import SHIPPED, write_text
from synapse.setup.agents import AGENTS
from tests.harnesses import environment, opencode, swapped
from tests.harnesses.clis import log_in
from tests.mock import Answer, Mock, ToolCall, using_tools
from tests.panel import opinion

PROTOCOL = (SHIPPED / "AGENTS.md").read_text()
SEATS = re.findall(r"(?m)^\| (\w+) \| [A-Z] \| `(\S+)` \| .*?`?(explore|general)", PROTOCOL)
SEAT_LINE = re.search(r'The line: "(.*?)"', PROTOCOL)[1]
FOLDER = ".synapse/sessions/2030-01-02-phones-rejected"
PROBLEM = "# Phones get 401\n\nSome phones are rejected right after login.\n"
REPLIES = {
    "explore": opinion("Allow for skew.", "Fix refresh today.", "The cache never expires (auth.py:2)."),
    "general": opinion("Tolerate skew.", "Refresh can wait."),
    "research": opinion("Permit skew.", "Let refresh wait."),
}
CONSENSUS = """# Phones get 401

**83% agreement: 1 agreed, 1 conflict, 1 finding, 3 of 3 seats**

Add leeway. Counted by a model, not by code.
## Conflicts
### Conflict 1: When?
- [ ] 1. Now (explore)
- [ ] 2. Later (general, research)
- [ ] Other:

The lead leans to 1: Now. Quickest check: Try it.
## Agreements
- **Must:** Allow for skew (3 of 3)
## Findings
- The cache never expires (auth.py:2). (explore)
## Evidence
### Behind conflict 1: When?
For 1:
- explore (A2): Fix refresh today.

For 2:
- general (B2): Refresh can wait.
- research (C2): Let refresh wait.
### Behind the agreements
**Allow for skew** (3 of 3: explore, general, research)
- explore (A1): Allow for skew.
- general (B1): Tolerate skew.
- research (C1): Permit skew.
### Behind the findings
- explore (A3): The cache never expires (auth.py:2).
"""


class Desk:
    """A project, one real agent, and the mock that is its model."""

    def __init__(self, panel, folder, name, mock):
        self.panel, self.name, self.mock = panel, name.removesuffix("-2"), mock
        self.tools = Tools(two=name == "opencode-2")
        self.variables = environment(folder, name, GEMINI_CLI_TRUST_WORKSPACE="true")
        self.home = Path(self.variables["HOME"])
        if self.name == "opencode":
            opencode.configure(self.variables, mock, model="mock/a")
        else:
            log_in(name, self.variables, mock)
        if name == "copilot":  # On the made-up subscription it starts no MCP server, so give it a provider too.
            provider = {"COPILOT_PROVIDER_BASE_URL": f"{mock.url}/v1", "COPILOT_MODEL": "a", "COPILOT_OFFLINE": "true"}
            self.variables |= provider
        self.run("git", "init")

    def synapse(self, *arguments, **more):
        with swapped(self.variables):
            return self.panel.cli(*arguments, **more)

    def run(self, *command, typed=""):
        variables = {**self.variables, "PWD": str(self.panel.project)}
        done = subprocess.run(
            command, cwd=self.panel.project, env=variables, input=typed, text=True, capture_output=True, timeout=180
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def tell(self, typed, *flags):
        """Send the agent one message. OpenCode 2 would otherwise leave its background service running."""
        arguments = {
            "opencode": ["run", "--title=t", *(["--standalone"] if self.tools.two else [])],
            "claude": ["-p", "--allowed-tools=Bash,mcp__synapse"],
            "codex": ["exec", "--disable=plugins", "--disable=apps", "-c", "analytics.enabled=false", "-"],
            "copilot": ["--allow-all-tools", "--no-auto-update"],
            "gemini": ["--model=pro", "--approval-mode=yolo"],
        }
        return self.run(self.name, *arguments[self.name], *flags, typed=typed)


@pytest.fixture
def desk(request, panel, tmp_path):
    with Mock() as mock:
        yield Desk(panel, tmp_path, request.param, mock)


class Tools:
    """Calls to opencode's tools, which its two versions name differently."""

    def __init__(self, two):
        self.two, self.path = two, "path" if two else "filePath"

    def read(self, path):
        return ToolCall("read", {self.path: path})

    def write(self, path, text):
        return ToolCall("write", {self.path: f"{FOLDER}/{path}", "content": text})

    def shell(self, start):
        """The protocol's one command that starts with these words."""
        (command,) = set(re.findall(rf"`({start}[^`]*)`", PROTOCOL))
        command = command.replace("<folder>", FOLDER) + '; echo "exit $?"'
        return ToolCall("shell" if self.two else "bash", {"command": command})

    def task(self, seat, prompt, subagent):
        name, key = ("subagent", "agent") if self.two else ("task", "subagent_type")
        return ToolCall(name, {"description": seat, "prompt": prompt, key: subagent})


def content(result):
    """A file's text, from what the read tool returned."""
    assert "<content>" in result or result.startswith("Read file"), result
    return "\n".join(re.findall(r"(?m)^\d+: (.*)$", result))


def grouping(ids):
    options = [{"option": "Now", "claims": ids("today")}, {"option": "Later", "claims": ids("wait")}]
    conflict = {"question": "When?", "options": options, "recommended": "Now.", "check": "Try it."}
    agreement = {"point": "Allow for skew", "weight": "must", "claims": ids("skew")}
    return json.dumps({"answer": "Add leeway.", "agreements": [agreement], "conflicts": [conflict]})


def ask_seats(tools, prompts):
    tasks = [tools.task(seat, prompt, subagent) for (seat, _, subagent), prompt in zip(SEATS, prompts, strict=True)]
    return [re.search(r"(?s)<(task_result|subagent)\b[^>]*>\n(.*)</\1>", result)[2] for result in (yield tasks)]


def host(tools):
    """The leading agent: yields each message's tool calls, and is sent their results."""
    read, write, shell = tools.read, tools.write, tools.shell
    (instructions,) = yield [read("AGENTS.md")]
    (protocol,) = yield [read(re.search(r"`(\S+protocol\.md)`", instructions)[1])]
    assert content(protocol) == PROTOCOL.rstrip("\n")
    yield [write("problem.md", PROBLEM), write("../.gitignore", "*\n")]
    (version,) = yield [shell("synapse --version")]
    if "exit 0" in version:
        yield from with_runner(tools)
        return
    names = [*(prompt for _, prompt, _ in SEATS), "parts/format.md", "parts/grouping.md"]
    *roles, form, _ = map(content, (yield [read(f".synapse/prompts/{name}") for name in names]))
    replies = yield from ask_seats(tools, ["\n\n".join([role, PROBLEM, SEAT_LINE, form]) for role in roles])
    yield [write(f"opinions/{seat}.md", reply) for (seat, _, _), reply in zip(SEATS, replies, strict=True)]
    yield [write("synthesis.json", grouping({"today": ["A2"], "wait": ["B2", "C2"], "skew": ["A1", "B1", "C1"]}.get))]
    yield [write("consensus.md", CONSENSUS)]


def with_runner(tools):
    read, write, shell = tools.read, tools.write, tools.shell
    (listed,) = yield [shell("synapse debate <folder>/problem.md --model")]
    assert "exit 3" in listed
    briefs = [f"{FOLDER}/briefs/opinions/{seat}.md" for seat, _, _ in SEATS]
    files = [brief.replace("briefs/", "") for brief in briefs]
    assert all(path in listed for path in [*briefs, *files]), listed
    texts = yield [read(brief) for brief in briefs]
    replies = yield from ask_seats(tools, [f"{content(text)}\n\n{SEAT_LINE}" for text in texts])
    yield [write(f"opinions/{seat}.md", reply) for (seat, _, _), reply in zip(SEATS, replies, strict=True)]
    (listed,) = yield [shell("synapse resume")]
    assert "exit 3" in listed and "briefs/synthesis.md" in listed
    (brief,) = yield [read(f"{FOLDER}/briefs/synthesis.md")]
    yield [write("synthesis.json", grouping(lambda word: re.findall(rf"(?m)^\[(\w+)\] .*{word}", content(brief))))]
    (finished,) = yield [shell("synapse resume")]
    assert "exit 0" in finished


def seat_of(request):
    (seat,) = [seat for seat, role, _ in SEATS if (SHIPPED / "prompts" / role).read_text().strip() in request.prompt]
    return seat


class Model:
    """Plays the host and the seats. No seat is answered until all three are asking."""

    def __init__(self, tools):
        self.host, self.seen, self.error = host(tools), 0, None
        self.together = threading.Barrier(3, timeout=90)
        self.seats = {}

    def __call__(self, request):
        try:
            return self.seat(request) if SEAT_LINE in request.prompt else self.lead(request)
        except StopIteration:
            return "Conflict 1 is yours to decide."
        except Exception as error:
            self.error = self.error or error
            return "The script failed."

    def lead(self, request):
        new, self.seen = request.results[self.seen :], len(request.results)
        return Answer(tool_calls=self.host.send(new or None))

    def seat(self, request):
        seat = seat_of(request)
        self.seats[seat] = request
        self.together.wait()
        return REPLIES[seat]


@pytest.mark.parametrize("desk", opencode.VERSIONS, indirect=True)
@pytest.mark.parametrize("runner", [False, True], ids=["alone", "with the runner"])
def test_the_protocols_steps_work_in_opencode(desk, panel, runner):
    desk.synapse("init")
    if runner:
        Path(desk.variables["PATH"], "synapse").symlink_to(Path(sys.executable).with_name("synapse"))
    desk.mock.respond = model = Model(desk.tools)
    said = desk.tell(f"Read AGENTS.md and run a SYNAPSE session on: {PROBLEM}")
    if model.error:
        raise model.error
    assert "yours to decide" in said
    assert sorted(model.seats) == sorted(REPLIES)
    for request in model.seats.values():
        assert "read" in request.tools and not {"task", "subagent"} & set(request.tools)
        assert "Ask the three seats" not in request.system + request.prompt

    folder = panel.project / FOLDER
    assert (folder / "session.json").exists() == runner
    assert {path.stem: path.read_text().strip() for path in (folder / "opinions").iterdir()} == {
        seat: reply.strip() for seat, reply in REPLIES.items()
    }
    assert "sessions" not in desk.run("git", "status", "--short", "--untracked-files=all")
    desk.synapse("check")
    assert json.loads(desk.synapse("show", "--json").stdout)["agreement"] == 83
    desk.synapse("decide", code=3)
    desk.synapse("decide", FOLDER, "--pick", "1=2")
    assert "Later" in (folder / "plan.md").read_text()
    assert "When? **Later**" in (panel.project / ".synapse/decisions.md").read_text()


@pytest.mark.parametrize("desk", opencode.VERSIONS, indirect=True)
def test_an_agent_without_subagents_gets_its_seats_from_the_runner(desk):
    Path(desk.variables["PATH"], "synapse").symlink_to(Path(sys.executable).with_name("synapse"))
    steps = [desk.tools.write("problem.md", PROBLEM), desk.tools.shell("synapse debate <folder>/problem.md --out")]

    def respond(request):
        if "# Synapse brief: synthesis" in request.prompt:
            return grouping(lambda word: re.findall(rf"(?m)^\[(\w+)\] .*{word}", request.prompt))
        if "# Synapse brief: opinion" in request.prompt:
            return REPLIES[seat_of(request)]
        left = steps[len(request.results) :]
        return Answer(tool_calls=left[:1]) if left else request.results[-1]

    desk.mock.respond = respond
    said = desk.tell(f"Read AGENTS.md and run a SYNAPSE session on: {PROBLEM}")
    assert "83% agreement" in said and "exit 0" in said, said
    desk.synapse("check")


TYPED = "Why does !`echo ran-$((6*7))` or !{echo ran-$((6*7))} fail?"


@pytest.mark.parametrize("desk", ["opencode", "claude", "codex", "gemini"], indirect=True)
def test_each_agent_knows_the_command_and_runs_nothing_in_the_problem(desk):
    desk.synapse("init", *(f"--agent={agent.name}" for agent in AGENTS))
    if desk.name == "opencode":
        desk.tell(TYPED, "--command=synapse")
    else:
        desk.tell(f"{'$' if desk.name == 'codex' else '/'}synapse {TYPED}")
    prompt = desk.mock.requests[-1].prompt
    assert "`.synapse/protocol.md`" in prompt and "ran-42" not in prompt
    assert (TYPED in prompt) == (desk.name != "opencode")


@pytest.mark.parametrize("desk", ["opencode-2"], indirect=True)
def test_opencode_2_knows_the_command_and_runs_nothing_in_the_problem(desk):
    """Its `run` takes no command, so this sends the requests that its terminal interface does."""
    desk.synapse("init", *(f"--agent={agent.name}" for agent in AGENTS))
    command = ["opencode", "serve", "--stdio", "--hostname=127.0.0.1", "--port=0"]
    variables, pipes = {**desk.variables, "OPENCODE_PASSWORD": "x"}, {"stdin": PIPE, "stdout": PIPE}
    with subprocess.Popen(command, cwd=desk.panel.project, env=variables, **pipes) as server:
        url = json.loads(server.stdout.readline())["url"]
        with httpx2.Client(base_url=f"{url}/api", auth=("opencode", "x"), trust_env=False, timeout=60) as api:
            api.get("/model")
            assert "protocol.md" not in api.get("/skill").text
            session = api.post("/session", json={"title": "t"}).json()["data"]["id"]
            api.post(f"/session/{session}/command", json={"name": "synapse", "text": TYPED}).raise_for_status()
            api.post(f"/experimental/session/{session}/wait")
        server.communicate()
    prompt = desk.mock.requests[-1].prompt
    assert "`.synapse/protocol.md`" in prompt and "ran-" not in prompt


@pytest.mark.parametrize("desk", ["copilot"], indirect=True)
def test_copilot_offers_the_skill_and_runs_nothing_in_the_problem(desk):
    desk.synapse("init", *(f"--agent={agent.name}" for agent in AGENTS))
    desk.mock.respond = using_tools(ToolCall("skill", {"skill": "synapse"}))
    desk.tell(f"/synapse {TYPED}")
    first, last = desk.mock.requests
    assert "types /synapse" in first.system and TYPED in first.prompt
    assert "`.synapse/protocol.md`" in json.dumps(last.body) and "ran-42" not in json.dumps(last.body)


@pytest.mark.parametrize("desk", ["opencode"], indirect=True)
def test_opencode_takes_no_other_agents_file_for_a_command_of_its_own(desk):
    desk.synapse("init", "--agent=claude", "--agent=codex", "--agent=copilot", "--agent=gemini")
    assert "protocol.md" not in desk.run("opencode", "debug", "skill")


MINE = {
    "opencode": (
        "opencode/opencode.jsonc",
        '{\n// Mine.\n"mcp": {"mine": {"type": "local", "command": ["echo", "{env:HOME}"]}}}',
    ),
    "claude": (".claude.json", '{"note": "Mine.", "mcpServers": {"mine": {"command": "echo", "args": ["${HOME}"]}}}'),
    "codex": ("config.toml", '# Mine.\n[mcp_servers.mine]\ncommand = "echo"\nargs = ["$HOME"]\n'),
    "opencode-2": (
        "opencode/opencode.jsonc",
        '{\n// Mine.\n"mcp": {"servers": {"mine": {"type": "local", "command": ["echo", "{env:HOME}"]}}}}',
    ),
    "copilot": ("mcp-config.json", '{"note": "Mine.", "mcpServers": {"mine": {"command": "echo", "args": ["$HOME"]}}}'),
    "gemini": (
        ".gemini/settings.json",
        '{"note": "Mine.", "mcpServers": {"mine": {"command": "echo", "args": ["$HOME"]}}}',
    ),
}


@pytest.mark.parametrize("desk", MINE, indirect=True)
def test_each_agent_lists_the_registered_server_and_keeps_its_settings(desk):
    (agent,) = [agent for agent in AGENTS if agent.name == desk.name]
    name, text = MINE["opencode-2" if desk.tools.two else desk.name]
    path = desk.home / agent.folder / name
    if desk.name == "opencode":
        path.with_suffix(".json").unlink()
    write_text(path, text)
    assert "Added the MCP server" in desk.synapse("init", "--mcp").stdout
    after = path.read_text()
    assert "Mine." in after and "HOME" in after and "synapse" in after
    assert "already has" in desk.synapse("init", "--mcp").stdout
    assert path.read_text() == after

    if desk.tools.two:  # Its `mcp list` would start the background service. The next test calls the server.
        return
    if desk.name == "claude":  # It starts servers only in a folder that its user has said yes to.
        trusted = {str(desk.panel.project): {"hasTrustDialogAccepted": True}}
        path.write_text(json.dumps({**json.loads(after), "projects": trusted}))
    listed = desk.run(desk.name, "mcp", "list")
    line = next(line for line in listed.splitlines() if "synapse" in line and "mine" not in line)
    assert "mine" in listed
    state = {"codex": "enabled", "copilot": "local"}.get(desk.name, "connected")
    assert re.search(rf"(?i)(\b|\dm){state}", line), listed


APPROVAL = ["-c", 'mcp_servers.synapse.default_tools_approval_mode="approve"']
APPROVAL += ["-c", "mcp_servers.synapse.required=true"]  # Codex then waits until the server has started.
STATEMENT = {"statement": "Leeway is safe."}
CALLS = {
    "opencode": ToolCall("synapse_validate", STATEMENT),
    "claude": ToolCall("mcp__synapse__validate", STATEMENT),
    "codex": ToolCall("exec", f"text(await tools.mcp__synapse__validate({json.dumps(STATEMENT)}))"),
    "copilot": ToolCall("synapse-validate", STATEMENT),
    "gemini": ToolCall("mcp_synapse_validate", STATEMENT),
}


@pytest.mark.parametrize("desk", MINE, indirect=True)
def test_the_registered_server_runs_the_users_panel_with_their_keys_proxy_and_state(desk, tmp_path):
    theirs = {
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "XDG_STATE_HOME": str(tmp_path / "state"),
        "HTTPS_PROXY": "http://me:hunter2@127.0.0.1:9",
        "OFFICE_KEY": "hunter2",
        "XAI_API_KEY": "hunter2",
    }
    if desk.name == "opencode":
        (desk.home / ".config").rename(tmp_path / "config")
    desk.variables |= theirs
    desk.synapse("init", "--mcp")
    # The config comes after `init`, so that only the agent's own variables can lead to it.
    seat = ["sh", "-c", 'env > "$0"; echo "$1"', str(tmp_path / "seen"), opinion("accept: it is safe.", "It is small.")]
    config = {"models": ["mine"], "harnesses": {"mine": {"command": seat}}}
    write_text(tmp_path / "config/synapse/config.yaml", json.dumps(config))

    def respond(request):
        """Some agents begin before the server has started, so the call is repeated until it works."""
        if (tmp_path / "seen").exists() or not request.tools or len(request.results) > 20:
            return "ok"
        return Answer(tool_calls=[CALLS[desk.name]], delay=1 if request.results else 0)

    desk.mock.respond = respond
    approval = APPROVAL if desk.name == "codex" else []
    desk.tell("Validate it.", *approval)
    results = [result for request in desk.mock.requests for result in request.results]
    assert (tmp_path / "seen").exists(), results[-1:]
    assert set((tmp_path / "seen").read_text().splitlines()) > {f"{name}={value}" for name, value in theirs.items()}
    assert not any("Synapse brief" in request.prompt for request in desk.mock.requests)


@pytest.mark.parametrize("desk", ["codex"], indirect=True)
def test_an_entry_without_variables_asks_no_other_provider_and_init_mends_it(desk, tmp_path):
    desk.variables["XDG_CONFIG_HOME"] = str(tmp_path / "config")
    write_text(tmp_path / "config/synapse/config.yaml", desk.panel.config.read_text())
    desk.run("codex", "mcp", "add", "synapse", "--", sys.executable, "-P", "-m", "synapse", "mcp")
    desk.mock.respond = using_tools(CALLS["codex"])
    desk.tell("Validate it.", *APPROVAL)
    assert "synapse init --mcp" in desk.mock.requests[-1].results[0] and not desk.panel.calls()
    desk.synapse("init", "--mcp")
    desk.tell("Validate it.", *APPROVAL)
    assert desk.panel.calls("opinion"), desk.mock.requests[-1].results
    assert not any("Synapse brief" in request.prompt for request in desk.mock.requests)
