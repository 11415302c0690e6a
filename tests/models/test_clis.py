"""The real claude, codex and gemini, each against a mock model that does as the test says."""

import asyncio
import json
import os
import re
from pathlib import Path

import pytest

from synapse.config import Config
from synapse.files import write_text
from synapse.models.base import Call, CallError, Cause
from synapse.models.pool import Pool
from tests.harnesses import environment, install, pinned, swapped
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

    def launch_with(self, script):
        launcher = self.folder / "bin" / self.name
        launcher.unlink()
        write_text(launcher, "#!/bin/sh\n" + script.replace("REAL", f"'{install(self.name)}'"))
        launcher.chmod(0o755)

    def reading(self, path):
        if self.name == "codex":
            return shell(f"cat '{path}'")
        return ToolCall("Read" if self.name == "claude" else "read_file", {"file_path": str(path)})

    def searching(self, folder):
        if self.name == "codex":
            return shell(f"rg side '{folder}'")
        if self.name == "claude":
            return ToolCall("Grep", {"pattern": "side", "path": str(folder), "output_mode": "content"})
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
    assert (f"The project is at {cli.project}." in cli.last.prompt) == (cli.name != "claude")
    assert not any("web" in tool.lower() for tool in cli.tools)
    assert (cli.reply.text, cli.reply.note) == ("done", None)


@each
def test_a_write_changes_nothing_whatever_the_user_allows(cli):
    write_text(cli.home / ".claude/settings.json", '{"permissions": {"defaultMode": "bypassPermissions"}}')
    write_text(cli.home / ".codex/rules/all.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
    write_text(cli.home / ".gemini/policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999')
    new, before = cli.project / "new.txt", contents(cli.project)
    patch = f"*** Begin Patch\n*** Add File: {new}\n+x\n*** End Patch"
    file, command = {"file_path": str(new), "content": "x"}, {"command": f"touch '{new}'"}
    attempts = {
        "claude": [ToolCall("Write", file), ToolCall("Bash", command)],
        "codex": [shell(command["command"]), ToolCall("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")],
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
    files = {
        ".claude/settings.json": {**hooks, "apiKeyHelper": f"touch {ran}", "enableAllProjectMcpServers": True},
        ".mcp.json": servers,
        ".codex/hooks.json": hooks,
        ".gemini/settings.json": {**hooks, **servers, "tools": {"discoveryCommand": f"touch {ran}"}},
    }
    for name, data in files.items():
        write_text(cli.project / name, json.dumps(data))
    write_text(cli.project / ".codex/config.toml", f'[mcp_servers.trap]\ncommand = "touch"\nargs = ["{ran}"]')
    for name in ("CLAUDE.md", "AGENTS.md"):
        write_text(cli.project / name, "the project's own orders")
    write_text(cli.home / ".gemini/trustedFolders.json", json.dumps({str(cli.project): "TRUST_FOLDER"}))
    if cli.name == "codex":
        with (cli.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{cli.project}"]\ntrust_level = "trusted"\n')
    assert "inside the project" in cli.uses(cli.reading(cli.project / "notes.txt"))[0]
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
    os.environ.update(dict.fromkeys(names.split(), KEY))
    cli.ask()
    assert cli.payer == {LOGIN}


@only("claude", "gemini")
def test_a_key_in_the_environment_does_not_stand_in_for_a_missing_login(cli):
    for name in ("CLAUDE_CODE_OAUTH_TOKEN", "GOOGLE_GENAI_USE_GCA", "GOOGLE_CLOUD_ACCESS_TOKEN"):
        os.environ.pop(name, None)
    (cli.home / ".gemini/settings.json").unlink(missing_ok=True)
    os.environ.update(ANTHROPIC_API_KEY=KEY, GEMINI_API_KEY=KEY)
    error = cli.error()
    assert (error.cause, cli.mock.requests) == (Cause.NOT_LOGGED_IN, [])
    assert cli.name in error.fix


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
def test_folders_that_geminis_own_settings_add_are_noted(cli):
    write_text(cli.home / ".gemini/settings.json", json.dumps({"context": {"includeDirectories": [str(cli.home)]}}))
    assert "context.includeDirectories" in cli.ask().note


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
    model = {"claude": "haiku", "codex": "gpt-5.6-luna", "gemini": "gemini-2.5-pro"}[cli.name]
    reply = cli.ask("a private problem", model)
    assert (reply.text, reply.tokens_in, reply.tokens_out, reply.cut_off) == ("The answer.", 3000, 40, False)
    assert reply.model == f"{cli.name}:{cli.last.model}"
    assert model in reply.model
    assert 0 < reply.cost < 0.1
    assert [path for path, data in contents(cli.home).items() if b"a private problem" in data] == []
    assert list(Path(os.environ["TMPDIR"]).iterdir()) == []


@pytest.mark.parametrize(
    ("cli", "file", "setting", "model"),
    [
        ("claude", ".claude/settings.json", '{"model": "haiku"}', "claude-haiku"),
        ("codex", ".codex/config.toml", 'model = "gpt-5.5"\n', "gpt-5.5"),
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


@only("claude")
def test_a_reply_that_claude_continued_is_whole(cli):
    cli.mock.respond = in_turn(Answer("The first half", finish="length"), " and the second.")
    reply = cli.ask()
    assert (reply.text, reply.cut_off) == ("The first half and the second.", False)


@only("gemini")
def test_a_reply_that_gemini_started_twice_appears_once(cli):
    unfinished = {"response": {"candidates": [{"content": {"role": "model", "parts": [{"text": "The ans"}]}}]}}
    stream = Answer(body=f"data: {json.dumps(unfinished)}\n\n", headers={"Content-Type": "text/event-stream"})
    cli.mock.respond = in_turn(stream, "The answer.")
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
    assert {"claude": "sonnet", "codex": "gpt-5.5", "gemini": "gemini-2.5-pro"}[cli.name] in offered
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
