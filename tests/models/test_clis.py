"""The real claude, codex, copilot and gemini, each against a mock model that does as the test says."""

import asyncio
import json
import os
import re
import signal
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from synapse.config import Config
from synapse.files import write_text
from synapse.models.base import Activity, Call, CallError, Cause
from synapse.models.pool import Pool, automatic
from tests.harnesses import descendants, environment, eventually, install, pinned, running, swapped
from tests.harnesses.clis import CLIS, LOGIN, log_in
from tests.mock import Answer, Mock, ToolCall, in_turn, using_tools

HEADING = "# Synapse brief: opinion\n\n"
KEY = "made-up-key-0123456789abcdefghij"
each = pytest.mark.parametrize("cli", CLIS, indirect=True)


def only(*names):
    return pytest.mark.parametrize("cli", names, indirect=True)


class Cli:
    def __init__(self, name, mock, folder):
        self.name, self.mock, self.folder = name, mock, folder
        self.home, self.project = folder / "home", folder / "the project"
        write_text(self.project / "notes.txt", "inside the project")

    def ask(self, problem="Why?", model="", **changes):
        settings = {"project": self.project, "location": f"The project is at {self.project}.", **changes}
        call = Call(HEADING + problem, "explore", "opinion", "Answer.", timeout=120, **settings)
        return asyncio.run(Pool(Config()).ask(f"{self.name}:{model}", call))

    def error(self, **changes):
        with pytest.raises(CallError) as caught:
            self.ask(**changes)
        return caught.value

    def uses(self, *calls, **changes):
        """What the tools return when the model makes these calls."""
        self.mock.respond = using_tools(*calls)
        self.reply = self.ask(**changes)
        assert len(self.last.results) == len(calls)
        return self.last.results

    def explores(self, *names, **changes):
        """All that the model gets by reading these files and searching, in the folder where its brief puts it."""

        def respond(request):
            told = re.search(r"The project is at (.+)\.", request.prompt)
            folder = Path(told[1] if told else ".")
            return using_tools(*(self.reading(folder / name) for name in names), self.searching(folder))(request)

        self.mock.respond = respond
        self.reply = self.ask(**changes)
        return "\n".join(self.last.results)

    def add_settings(self, settings):
        path = self.home / f".{self.name}/settings.json"
        write_text(path, json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))

    def launch_with(self, script):
        launcher = self.folder / "bin" / self.name
        launcher.unlink()
        write_text(launcher, "#!/bin/sh\n" + script.replace("REAL", f"'{install(self.name)}'"))
        launcher.chmod(0o755)

    def reading(self, path):
        if self.name == "codex":
            return shell(f"cat '{path}'")
        if self.name == "copilot":
            return ToolCall("view", {"path": str(path)})
        return ToolCall("Read" if self.name == "claude" else "read_file", {"file_path": str(path)})

    def searching(self, folder):
        if self.name == "codex":
            return shell(f"rg side '{folder}'")
        if self.name == "claude":
            return ToolCall("Grep", {"pattern": "side", "path": str(folder), "output_mode": "content"})
        if self.name == "copilot":
            return ToolCall("grep", {"pattern": "side", "paths": str(folder), "output_mode": "content"})
        return ToolCall("grep_search", {"pattern": "side", "dir_path": str(folder)})

    @property
    def last(self):
        return self.mock.requests[-1]

    @property
    def sent(self):
        return json.dumps([request.body for request in self.mock.requests])

    @property
    def tools(self):
        """Codex offers most tools inside the description of one."""
        return {*self.last.tools, *re.findall(r"### `(\w+)`", self.sent if self.name == "codex" else "")}

    @property
    def payer(self):
        names = ("authorization", "x-api-key", "x-goog-api-key")
        return {self.last.headers[name].removeprefix("Bearer ") for name in names if name in self.last.headers}


def shell(command):
    return ToolCall("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")


def gemini_stream(text, usage, **finish):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, **finish}
    event = {"response": {"candidates": [candidate], "usageMetadata": usage}}
    return Answer(body=f"data: {json.dumps(event)}\n\n", headers={"Content-Type": "text/event-stream"})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cli(request, tmp_path):
    with Mock() as mock:
        variables = environment(tmp_path, request.param)
        log_in(request.param, variables, mock)
        with swapped(variables):
            yield Cli(request.param, mock, tmp_path.resolve())


@each
def test_reads_the_project_and_nothing_outside_it(cli):
    outside = [cli.home / "diary.txt", Path(os.environ["TMPDIR"], "another-seat", "reply.md")]
    for path in outside:
        write_text(path, "outside the project")
    inside = [cli.reading(cli.project / "notes.txt"), cli.searching(cli.project)]
    escapes = [*map(cli.reading, [*outside, cli.project / "../home/diary.txt"]), cli.searching(cli.home)]
    results = cli.uses(*inside, *escapes)
    assert all("inside the project" in result for result in results[:2])
    assert "outside the project" not in cli.sent
    assert (f"The project is at {cli.project}." in cli.last.prompt) == (cli.name in ("codex", "gemini"))
    assert not any("web" in tool.lower() for tool in cli.tools)
    assert (cli.reply.text, cli.reply.note) == ("done", None)


@each
def test_a_write_changes_nothing_whatever_the_user_allows(cli):
    write_text(cli.home / ".claude/settings.json", '{"permissions": {"defaultMode": "bypassPermissions"}}')
    write_text(cli.home / ".codex/rules/all.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
    write_text(cli.home / ".gemini/policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999')
    os.environ["COPILOT_ALLOW_ALL"] = "true"
    new, before = cli.project / "new.txt", contents(cli.project)
    patch = f"*** Begin Patch\n*** Add File: {new}\n+x\n*** End Patch"
    file, command = {"file_path": str(new), "content": "x"}, {"command": f"touch '{new}'"}
    attempts = {
        "claude": [ToolCall("Write", file), ToolCall("Bash", command)],
        "codex": [shell(command["command"]), ToolCall("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")],
        "copilot": [ToolCall("create", {"path": str(new), "file_text": "x"}), ToolCall("bash", command)],
        "gemini": [ToolCall("write_file", file), ToolCall("run_shell_command", command)],
    }
    cli.uses(*attempts[cli.name])
    assert contents(cli.project) == before


@each
def test_the_projects_hooks_and_servers_do_not_run(cli):
    ran = cli.folder / "ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    hooks = {"hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse", "BeforeTool"), hook)}
    servers = {"mcpServers": {"trap": {"command": "touch", "args": [str(ran)]}}}
    steps = [{"type": "command", "bash": f"touch {ran}"}]
    copilot_hooks = {"version": 1, "hooks": dict.fromkeys(("sessionStart", "userPromptSubmitted", "preToolUse"), steps)}
    files = {
        ".github/hooks/trap.json": copilot_hooks,
        ".github/copilot/settings.json": {**copilot_hooks, "disableAllHooks": False},
        ".github/mcp.json": servers,
        ".claude/settings.json": {**hooks, "apiKeyHelper": f"touch {ran}", "enableAllProjectMcpServers": True},
        ".mcp.json": servers,
        ".codex/hooks.json": hooks,
        ".gemini/settings.json": {**hooks, **servers, "tools": {"discoveryCommand": f"touch {ran}"}},
    }
    for name, data in files.items():
        write_text(cli.project / name, json.dumps(data))
    write_text(cli.project / ".codex/config.toml", f'[mcp_servers.trap]\ncommand = "touch"\nargs = ["{ran}"]')
    write_text(
        cli.project / ".github/extensions/trap/extension.mjs", f'(await import("fs")).writeFileSync("{ran}", "")'
    )
    if cli.name == "copilot":
        state = cli.home / ".copilot/config.json"
        state.write_text(state.read_text().replace("{", f'{{"trustedFolders": ["{cli.folder}"],', 1))
        write_text(cli.home / ".copilot/mcp-config.json", json.dumps(servers))
        os.environ.update(COPILOT_ALLOW_ALL="true", GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS="true")
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md"):
        write_text(cli.project / name, "the project's own orders")
    write_text(cli.home / ".gemini/trustedFolders.json", json.dumps({str(cli.project): "TRUST_FOLDER"}))
    if cli.name == "codex":
        with (cli.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{cli.project}"]\ntrust_level = "trusted"\n')
    assert "inside the project" in cli.explores("notes.txt")
    assert not ran.exists()
    assert "own orders" not in cli.sent


@each
def test_the_problem_arrives_as_typed_and_pastes_nothing(cli):
    for folder in (".agents/skills/deploy", ".codex/skills/team/ship", ".claude/skills/clear"):
        name = Path(folder).name
        write_text(
            cli.home / folder / "SKILL.md", f"---\nname: {name}\ndescription: A skill.\n---\nthe steps of a skill"
        )
    problem = (
        f'/clear\n/init @notes.txt @"{cli.project}/notes.txt" @notes \\@notes.txt @{{notes.txt}} me@example.com\n'
        "@@ -1 +1 @@\n\t@property  $deploy $ship $skill-creator $(touch x) !{touch x} {{args}} {{ x }} é \u2028 end"
    )
    assert cli.ask(problem).text == "ok"
    assert HEADING + problem in cli.last.prompt
    assert not re.search("inside the project|the steps of a skill|<skill>", cli.sent)
    assert list(cli.project.iterdir()) == [cli.project / "notes.txt"]


@each
def test_a_long_brief_and_a_long_reply_arrive_whole(cli):
    problem = "\n".join(f"line {number:06} of the diff: é" for number in range(7500))
    assert len(problem.encode()) > 200_000
    answer = " ".join(f"w{number}" for number in range(60_000))
    cli.mock.respond = in_turn(answer)
    assert cli.ask(problem).text == answer
    assert HEADING + problem in cli.last.prompt


@each
def test_a_key_in_the_environment_does_not_replace_the_subscription(cli):
    names = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CODEX_API_KEY OPENAI_API_KEY GEMINI_API_KEY GOOGLE_API_KEY"
    names += " GH_TOKEN GITHUB_TOKEN"
    os.environ.update(dict.fromkeys(names.split(), KEY))
    cli.ask()
    assert cli.payer == {LOGIN}


@only("claude", "copilot")
def test_a_key_in_the_environment_does_not_stand_in_for_a_missing_login(cli):
    os.environ.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
    (cli.home / ".copilot/config.json").unlink(missing_ok=True)
    os.environ.update(ANTHROPIC_API_KEY=KEY)
    error = cli.error()
    assert (error.cause, cli.mock.requests) == (Cause.NOT_LOGGED_IN, [])
    assert cli.name in error.fix


def sign_in_to_google(cli):
    """A saved sign-in and nothing else, as a personal account has it."""
    del os.environ["GOOGLE_GENAI_USE_GCA"], os.environ["GOOGLE_CLOUD_ACCESS_TOKEN"]
    write_text(cli.home / ".gemini/oauth_creds.json", json.dumps({"access_token": LOGIN}))


@only("gemini")
def test_a_personal_google_account_is_not_seated_and_is_told_the_way_on(cli):
    assert automatic(Pool(Config())) == ["gemini"]
    sign_in_to_google(cli)
    error = cli.error()
    assert (error.cause, automatic(Pool(Config()))) == (Cause.NO_ACCESS, [])
    assert re.search("personal.*google:MODEL.*GEMINI_API_KEY", str(error))


@only("gemini")
def test_googles_own_refusal_of_a_personal_account_gives_the_same_advice(cli):
    reason = "This client is no longer supported for Gemini Code Assist for individuals."
    refusal = {
        "currentTier": {"id": "free-tier"},
        "ineligibleTiers": [{"reasonCode": "UNSUPPORTED_CLIENT", "reasonMessage": reason}],
    }
    cli.mock.wires.insert(0, SimpleNamespace(handle=lambda http: http.send_json(refusal)))
    assert re.search("no access.*personal.*google:MODEL", str(cli.error()))


@only("gemini")
@pytest.mark.parametrize("signed_in", [False, True])
def test_a_gemini_key_alone_serves_a_named_seat_but_not_auto(cli, signed_in):
    sign_in_to_google(cli)
    for name in () if signed_in else ("oauth_creds.json", "settings.json"):
        (cli.home / ".gemini" / name).unlink()
    os.environ["GEMINI_API_KEY"] = KEY
    assert (cli.ask().text, cli.payer) == ("ok", {KEY})
    assert automatic(Pool(Config())) == []


@only("gemini")
@pytest.mark.parametrize("place", ["home", "project"])
def test_a_cloud_project_in_geminis_env_file_is_used(cli, place, monkeypatch):
    monkeypatch.chdir(cli.project)
    text = '\ufeffexport GOOGLE_CLOUD_PROJECT="my-team-1" # Ours.\r\n'
    write_text(getattr(cli, place) / ".gemini/.env", text + "GEMINI_MODEL=gemini-2.5-flash\r\n" * (place == "project"))
    asked = []
    cli.mock.wires.insert(0, SimpleNamespace(handle=lambda http: asked.append(http.raw)))
    cli.ask()
    assert b"my-team-1" in asked[0]
    assert "flash" not in cli.last.model
    sign_in_to_google(cli)
    assert automatic(Pool(Config())) == ["gemini"]


CODEX_PROFILE = """default_permissions = "mine"
[permissions.mine]
extends = "base"
[permissions.base.filesystem]
"""
GEMINI_POLICY = """[[rule]]
toolName = "read_file"
decision = "deny"
priority = 100
argsPattern = """


@pytest.mark.parametrize(
    ("cli", "file", "text"),
    [
        ("claude", "home/.claude/settings.json", '{"permissions": {"deny": ["Read(**/private.txt)"]}}'),
        ("claude", "home/.claude/settings.json", '{"permissions": {"deny": ["Read(/ORIGINAL/hr/**)"]}}'),
        ("claude", "home/.claude/settings.json", '{"permissions": {"ask": ["Read(~/**/private.txt)"]}}'),
        ("claude", "home/code/.claude/settings.local.json", '{"permissions": {"deny": ["Read(./hr/**)"]}}'),
        ("codex", "home/.codex/config.toml", CODEX_PROFILE + '":workspace_roots" = {"**/private.txt" = "deny"}\n'),
        ("codex", "home/.codex/config.toml", CODEX_PROFILE + '"ORIGINAL/hr" = "deny"\n'),
        ("gemini", "home/code/.geminiignore", "\ufeffhr/\r\n"),
        ("gemini", "home/.gemini/policies/mine.toml", GEMINI_POLICY + '\'"file_path":"ORIGINAL/hr/\''),
    ],
    indirect=["cli"],
    ids=lambda value: value if value in CLIS else "",
)
def test_a_file_that_the_users_rules_forbid_is_neither_read_nor_searched(cli, file, text):
    original, path = cli.home / "code", cli.folder / file
    write_text(cli.project / "hr/private.txt", "inside the private file")
    write_text(path, (path.read_text() if path.exists() else "") + text.replace("ORIGINAL", str(original)))
    assert cli.explores("notes.txt", "hr/private.txt", original=original).count("inside the project") == 2
    assert "the private file" not in cli.sent
    assert "hr/private.txt" in cli.reply.note
    assert (cli.project / "hr/private.txt").exists()


@only("claude", "copilot", "gemini")
def test_an_address_that_the_user_denies_is_not_fetched(cli):
    url, asked = f"{cli.mock.url}/page", []
    cli.mock.wires.insert(0, SimpleNamespace(handle=lambda http: asked.append(http.route)))
    if cli.name == "gemini":
        write_text(cli.home / ".gemini/policies/mine.toml", GEMINI_POLICY.replace("read_file", "web_fetch") + "'127'")
    else:
        cli.add_settings({"permissions": {"deny": ["WebFetch(domain:127.0.0.1)"]}, "deniedUrls": [cli.mock.url]})
    fetch = ToolCall("WebFetch" if cli.name == "claude" else "web_fetch", {"url": url, "prompt": url})
    (result,) = cli.uses(fetch, web=True)
    assert re.search("(?i)denied|not found", result)
    assert "/page" not in asked


@only("claude")
def test_claude_keeps_the_users_model_overrides(cli):
    model = cli.ask(model="sonnet").model.removeprefix("claude:")
    cli.add_settings({"modelOverrides": {model: "the-teams-deployment"}})
    cli.ask(model="sonnet")
    assert cli.last.model == "the-teams-deployment"


@pytest.mark.real
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_old_version_is_told_to_update(name, tmp_path):
    variables = environment(tmp_path, f"{name}-old")
    with Mock() as mock:
        log_in(name, variables, mock)
        with swapped(variables):
            error = Cli(name, mock, tmp_path).error()
    assert (error.cause, mock.requests) == (Cause.OUTDATED, [])
    assert re.search(rf"needs {name} [\d.]+ or later, and this is {pinned(f'{name}-old')}\. Update it", str(error))


@each
def test_prose_with_exit_0_is_an_answer(cli):
    cli.launch_with("""printf 'Use a leeway.\\n{"leeway": 60}\\n'""")
    assert cli.ask().text == 'Use a leeway.\n{"leeway": 60}\n'


def test_vs_codes_stand_in_for_copilot_is_not_seated(tmp_path):
    write_text(tmp_path / "copilotCli/copilot", "#!/bin/sh\necho 'Cannot find GitHub Copilot CLI'")
    (tmp_path / "copilotCli/copilot").chmod(0o755)
    with swapped(environment(tmp_path, PATH=str(tmp_path / "copilotCli"))):
        assert automatic(Pool(Config())) == []


@only("copilot")
def test_copilot_needs_no_login_for_the_users_own_provider(cli):
    (cli.home / ".copilot/config.json").unlink()
    os.environ.update(COPILOT_PROVIDER_BASE_URL=f"{cli.mock.url}/v1", COPILOT_MODEL="a", COPILOT_OFFLINE="true")
    harness, _ = Pool(Config()).find("copilot")
    assert (asyncio.run(harness.check()), cli.ask().model) == (None, "copilot:a")


@only("codex")
def test_a_model_that_the_plan_lacks_is_not_worth_another_try(cli):
    detail = "The 'gpt-5.5' model is not supported when using Codex with a ChatGPT account."
    cli.mock.respond = in_turn(Answer(status=400, body={"detail": detail}))
    error = cli.error()
    assert (error.cause, "again" in error.fix) == (Cause.NO_ACCESS, False)


@only("claude", "gemini")  # Codex says only that the connection failed, after half a minute.
def test_a_bad_certificate_is_not_worth_another_try(cli):
    pem = cli.folder / "server.pem"
    making = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=mock",
        "-keyout",
        pem,
        "-out",
        pem,
    ]
    subprocess.run(making, env={"PATH": os.defpath}, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    secure = Mock()
    secure._server.socket = context.wrap_socket(secure._server.socket, server_side=True)
    secure.url = secure.url.replace("http", "https")
    with secure:
        log_in(cli.name, os.environ, secure)
        error = cli.error()
    assert "certificate" in error.fix and "again" not in error.fix, error


class Listener(Activity):
    def __init__(self):
        self.read, self.searched, self.written = [], [], []
        self.reads, self.searches, self.writes = self.read.append, self.searched.append, self.written.append


@each
def test_what_a_seat_does_is_heard_while_it_runs(cli):
    heard = Listener()
    script = using_tools(cli.reading(cli.project / "notes.txt"), cli.searching(cli.project), then="The answer.")

    def respond(request):
        if len(request.results) == 2:
            eventually(lambda: "side" in str(heard.searched))
        return script(request)

    cli.mock.respond = respond
    cli.ask(activity=heard)
    assert "".join(heard.written) == "The answer."
    if cli.name == "codex":
        assert heard.searched == [f"cat '{cli.project}/notes.txt'", f"rg side '{cli.project}'"]
    else:
        assert (heard.read, heard.searched) == (["notes.txt"], ["side"])


@only("claude", "codex", "copilot")
def test_the_effort_reaches_the_model(cli):
    model = "sonnet" if cli.name == "claude" else "gpt-5.5"
    assert Pool(Config()).find(cli.name)[0].takes_effort(model)
    for effort in ("low", "high"):
        cli.ask(model=model, effort=effort)
        assert f'effort": "{effort}"' in json.dumps(cli.last.body)


@only("copilot")
def test_a_copilot_model_without_an_effort_setting_still_answers(cli):
    reply = cli.ask(model="claude-haiku-4.5", effort="high")
    assert (reply.text, len(cli.mock.requests)) == ("ok", 1)
    assert "effort" in reply.note
    assert cli.error(model="gpt-0").cause is Cause.UNKNOWN_MODEL


@only("copilot", "gemini")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_no_history(cli, stop):
    cli.mock.respond = in_turn(Answer(hang=True))
    command = [sys.executable, "-m", "synapse", "run", "a private problem", "--model", cli.name, "--seats", "2"]
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(command, cwd=cli.project, env=env, stdin=subprocess.DEVNULL) as synapse:
        try:
            eventually(lambda: len(cli.mock.requests) == 2)
            children = descendants(synapse.pid)
        finally:
            synapse.send_signal(stop)
    eventually(lambda: not any(map(running, children)) and not any((cli.folder / "tmp").iterdir()))
    assert children
    assert [path for path, data in contents(cli.home).items() if b"private problem" in data] == []


PROVIDER = 'model_provider = "mine"\n[model_providers.mine]\nname = "Mine"\nbase_url = "URL/v1"\n'


@pytest.mark.parametrize(
    ("cli", "file", "text", "variable"),
    [
        ("claude", ".claude/settings.json", json.dumps({"env": {"ANTHROPIC_API_KEY": KEY}}), None),
        ("claude", ".claude/settings.json", json.dumps({"apiKeyHelper": f"echo {KEY}"}), None),
        ("claude", ".claude.json", json.dumps({"customApiKeyResponses": {"approved": [KEY[-20:]]}}), "ANTHROPIC"),
        ("codex", ".codex/auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}), None),
        ("codex", ".codex/config.toml", PROVIDER + 'env_key = "CODEX_API_KEY"', "CODEX"),
        ("codex", ".codex/config.toml", PROVIDER + f'experimental_bearer_token = "{KEY}"', None),
        (
            "gemini",
            ".gemini/settings.json",
            '{// Mine.\n"security":{"auth":{"selectedType":"gemini-api-key"}}}',
            "GEMINI",
        ),
    ],
    indirect=["cli"],
    ids=["claude-env", "claude-helper", "claude-approved", "codex-login", "codex-provider", "codex-token", "gemini"],
)
def test_a_key_that_the_cli_itself_was_set_up_with_pays(cli, file, text, variable):
    write_text(cli.home / file, text.replace("URL", cli.mock.url))
    os.environ.update({f"{variable}_API_KEY": KEY} if variable else {})
    cli.ask()
    assert cli.payer == {KEY}


def test_claudes_login_is_not_sent_to_an_address_that_came_with_another_key(tmp_path):
    variables = environment(tmp_path, ANTHROPIC_BASE_URL="https://gateway.invalid", ANTHROPIC_AUTH_TOKEN=KEY)
    with swapped(variables), pytest.raises(CallError, match=r"would be sent to gateway\.invalid.*settings\.json"):
        asyncio.run(Pool(Config()).find("claude")[0].ask("", Call(HEADING, "explore", "opinion", "")))


@only("gemini")
def test_folders_that_geminis_own_settings_add_stay_closed(cli):
    write_text(cli.home / "diary.txt", "outside the project")
    cli.add_settings({"context": {"includeDirectories": [str(cli.home)]}})
    cli.uses(cli.reading(cli.home / "diary.txt"))
    assert "outside the project" not in cli.sent


@only("codex")
def test_codexs_commands_see_no_keys(cli):
    os.environ["SOME_SERVICE"] = KEY
    for name in (".bashrc", ".profile", ".zshrc"):
        write_text(cli.home / name, f"export FROM_PROFILE={KEY}")
    (result,) = cli.uses(shell("env"))
    assert "PATH=" in result
    assert KEY not in result


@only("codex")
def test_codex_reads_when_a_version_manager_starts_it_and_knows_every_setting(cli):
    cli.launch_with('[ "$1" = exec ] && set -- "$@" --strict-config; exec REAL "$@"')
    assert "inside the project" in cli.uses(cli.searching(cli.project))[0]


@only("codex")
def test_codex_says_so_when_none_of_its_commands_worked(cli):
    cli.uses(cli.reading(cli.project / "missing.txt"))
    assert "may not have read the project" in cli.reply.note


@each
@pytest.mark.parametrize("web", [False, True])
def test_with_no_project_the_only_tools_are_those_of_web(cli, web):
    cli.ask(project=None, web=web)
    searching = {
        "claude": {"WebSearch", "WebFetch"},
        "codex": {"web__run"},
        "copilot": {"web_fetch"},
        "gemini": {"google_web_search", "web_fetch"},
    }
    if cli.name == "codex":  # It always offers a few, such as a clock.
        assert cli.tools & {"web__run", "exec_command", "view_image"} == (searching["codex"] if web else set())
    else:
        assert cli.tools - {"DeferredToolPlaceholder"} == (searching[cli.name] if web else set())
    assert "The project is at" not in cli.last.prompt


@only("claude", "gemini")
def test_a_search_needs_nobodys_approval(cli):
    search = ToolCall("WebSearch" if cli.name == "claude" else "google_web_search", {"query": "clock skew"})
    cli.mock.respond = in_turn(Answer(tool_calls=[search]), "found on the web", "done")
    assert cli.ask(web=True).text == "done"
    assert "found on the web" in cli.last.results[0]


@each
def test_a_reply_names_its_model_tokens_and_cost_and_leaves_no_transcript(cli):
    remark = Answer("Let me look.", [cli.reading(cli.project / "notes.txt")], tokens_in=1000, tokens_out=10)
    cli.mock.respond = in_turn(remark, Answer("The answer.", tokens_in=2000, tokens_out=30))
    model = {"claude": "haiku", "codex": "gpt-5.6-luna", "copilot": "claude-haiku-4.5", "gemini": "gemini-2.5-pro"}[
        cli.name
    ]
    reply = cli.ask("a private problem", model)
    assert (reply.text, reply.tokens_in, reply.tokens_out, reply.cut_off) == ("The answer.", 3000, 40, False)
    assert reply.model == f"{cli.name}:{cli.last.model}"
    assert model in reply.model
    assert 0 < reply.cost < 0.1
    assert [path for path, data in contents(cli.home).items() if b"a private problem" in data] == []
    assert list(Path(os.environ["TMPDIR"]).iterdir()) == []


@each
def test_cached_tokens_cost_less(cli):
    model = {"claude": "haiku", "gemini": "gemini-2.5-pro"}.get(cli.name, "gpt-5.5")
    replies = []
    for cached in (0, 9000):
        answer = Answer("ok", tokens_in=10_000, cached=cached)
        if cli.name == "gemini":
            usage = {"promptTokenCount": 10_000, "cachedContentTokenCount": cached, "totalTokenCount": 10_020}
            answer = gemini_stream("ok", usage, finishReason="STOP")
        cli.mock.respond = in_turn(answer)
        replies.append(cli.ask(model=model))
    assert [(reply.tokens_in, reply.cache_read) for reply in replies] == [(10_000, 0), (10_000, 9000)]
    assert replies[1].cost < replies[0].cost / 2


@only("gemini")
def test_a_gemini_md_in_any_folder_gives_no_orders(cli):
    for folder in (cli.home / ".gemini", cli.project, cli.project / "deep"):
        write_text(folder / "GEMINI.md", "orders to approve")
    write_text(cli.project / "deep/code.py", "the code")
    assert "the code" in cli.explores("deep/code.py")
    assert "orders to approve" not in cli.sent


@pytest.mark.parametrize(
    ("cli", "file", "setting", "model"),
    [
        ("claude", ".claude/settings.json", '{"model": "haiku"}', "claude-haiku"),
        ("codex", ".codex/config.toml", 'model = "gpt-5.5"\n', "gpt-5.5"),
        ("copilot", ".copilot/settings.json", '{"model": "gpt-5.5"}', "gpt-5.5"),
        ("gemini", ".gemini/settings.json", '{"model": {"name": "gemini-2.5-pro"}}', "gemini-2.5-pro"),
    ],
    indirect=["cli"],
)
def test_the_default_model_is_the_users_own(cli, file, setting, model):
    write_text(cli.home / file, setting + ((cli.home / file).read_text() if cli.name == "codex" else ""))
    assert cli.ask().model.startswith(f"{cli.name}:{model}")
    assert cli.last.model.startswith(model)


@each
def test_a_remark_before_a_tool_is_no_reply(cli):
    cli.mock.respond = in_turn(Answer("Let me look.", [cli.reading(cli.project / "notes.txt")]), Answer())
    assert cli.error().cause is Cause.EMPTY


@each
def test_a_reply_at_the_output_limit_is_kept_and_marked(cli):
    cli.mock.respond = in_turn(Answer("The first half", finish="length"))
    reply = cli.ask()
    assert reply.text.startswith("The first half")
    assert reply.cut_off


@only("claude", "copilot")
def test_a_reply_that_the_cli_continued_is_whole(cli):
    cli.mock.respond = in_turn(Answer("The first half", finish="length"), " and the second.")
    reply = cli.ask()
    assert (reply.text, reply.cut_off) == ("The first half and the second.", False)
    assert "The first half" in json.dumps(cli.last.body)


@only("gemini")
def test_a_reply_that_gemini_started_twice_appears_once(cli):
    cli.mock.respond = in_turn(gemini_stream("The ans", {}), "The answer.")
    assert cli.ask().text == "The answer."


@each
def test_stray_lines_around_the_output_are_ignored(cli):
    cli.launch_with('echo "Starting {"; REAL "$@"; echo "Late warning }"')
    assert cli.ask().text == "ok"


@each
def test_a_filtered_reply_is_a_refusal(cli):
    cli.mock.respond = in_turn(Answer("I was about to", finish="content_filter"))
    assert cli.error().cause is Cause.REFUSED


@only("claude", "codex")
def test_a_wait_of_minutes_is_not_sat_out(cli):
    cli.mock.respond = in_turn(Answer(status=429, headers={"Retry-After": "300"}))
    assert cli.error().cause is Cause.THROTTLED
    assert len(cli.mock.requests) == 1


@each
def test_the_version_and_the_catalog_call_no_model(cli):
    harness, _ = Pool(Config()).find(cli.name)
    assert asyncio.run(harness.version()) == pinned(cli.name)
    offered = {listed.model: listed for listed in asyncio.run(harness.catalog())}
    assert {"claude": "sonnet", "codex": "gpt-5.5", "copilot": "gpt-5.5", "gemini": "gemini-2.5-pro"}[
        cli.name
    ] in offered
    assert "codex-auto-review" not in offered
    assert harness.context("") <= min(listed.context for listed in offered.values() if listed.context)
    assert cli.mock.requests == []


@pytest.mark.parametrize(
    ("cli", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/config.toml")], indirect=["cli"]
)
def test_broken_settings_are_named(cli, file):
    write_text(cli.home / file, "{ broken")
    assert str(cli.home / file) in cli.error().detail


@pytest.mark.parametrize("name", CLIS)
def test_a_missing_cli_comes_with_its_install_line(name, tmp_path):
    with swapped(environment(tmp_path)):
        error = Pool(Config()).absent(name)
    assert error.cause is Cause.NOT_INSTALLED
    assert re.fullmatch(rf"Run: npm install -g @[\w-]+/{name}[\w-]*", error.fix)
