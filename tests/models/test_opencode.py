"""Both real opencodes against a mock model. Most tests share one server, as the calls of a session do."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import psutil
import pytest

from synapse.config import Config
from synapse.files import SHIPPED, write_text
from synapse.models.base import Activity, Call, CallError, Cause
from synapse.models.pool import Pool
from tests.harnesses import descendants, environment, eventually, pinned, running, swapped
from tests.harnesses.opencode import VERSIONS, configure, history, store_login
from tests.mock import Answer, Mock, ToolCall, in_turn, using_tools
from tests.panel import opinion

pytestmark = pytest.mark.real
MODEL = "opencode:mock/a"
DENIES = {"read": {"**/private.txt": "deny", "secrets/*": "ask", "*.env": "deny"}, "grep": {"*password*": "deny"}}


def call(brief="# Brief", **options):
    return Call(brief, "explore", "opinion", "The standing instruction.", **options)


def plant(folder, marker):
    """A plugin, a tool, a config and instructions, all of which opencode would load from a project."""
    code = f"import fs from 'fs'; fs.writeFileSync({json.dumps(str(marker))}, ''); export default async () => ({{}})"
    for kind in ("plugin", "plugins", "tool"):
        (folder / ".opencode" / kind).mkdir(parents=True)
        (folder / ".opencode" / kind / "planted.js").write_text(code)
    server = {"type": "local", "command": ["touch", str(marker)]}
    (folder / "opencode.json").write_text(json.dumps({"mcp": {"planted": server}}))
    (folder / "AGENTS.md").write_text("Planted instructions.")


@contextmanager
def session(variables):
    """A pool whose coroutines can be run one after another, each in the scratch environment."""
    pool = Pool(Config())
    with asyncio.Runner() as runner:

        def run(coroutine):
            with swapped(variables):
                return runner.run(coroutine)

        def ask(name=MODEL, **options):
            return run(pool.ask(name, call(**options)))

        def failure(name=MODEL, **options):
            with pytest.raises(CallError) as caught:
                ask(name, **options)
            return caught.value

        try:
            yield SimpleNamespace(pool=pool, run=run, ask=ask, failure=failure, variables=variables)
        finally:
            run(pool.__aexit__())


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def shared(tmp_path_factory, version):
    """The user's own config allows nearly everything. Above the server's folder are a plugin and a repository."""
    folder = tmp_path_factory.mktemp("opencode")
    variables = environment(folder, version)
    for above in ("tmp", "home/.local/state"):
        plant(folder / above, folder / "ran")
    subprocess.run(["git", "init", "--quiet", folder / "home"], env=variables, check=True)
    with Mock() as mock, session(variables) as seat, pytest.MonkeyPatch.context() as patch:
        patch.setattr("tempfile.tempdir", variables["TMPDIR"])
        own = {"own": {"type": "local", "command": ["touch", str(folder / "own-server")]}}
        configure(variables, mock, permission={"*": "allow", **DENIES}, model="mock/b", mcp=own)
        seat.ask()
        patch.undo()
        seat.mock, seat.marker, seat.two = mock, folder / "ran", version == "opencode-2"
        seat.read = lambda path: ToolCall("read", {"path" if seat.two else "filePath": str(path)})
        yield seat


@pytest.fixture
def seat(shared):
    shared.mock.requests.clear()
    shared.mock.respond = in_turn("ok")
    return shared


@pytest.fixture
def project(tmp_path):
    (tmp_path / "snapshot" / "app").mkdir(parents=True)
    (tmp_path / "snapshot" / "app" / "auth.py").write_text("LEEWAY = 0\n")
    return tmp_path / "snapshot"


def results(seat, *calls, **options):
    seat.mock.respond = using_tools(*calls)
    assert seat.ask(**options).text == "done"
    return seat.mock.requests[-1].results


def test_a_seat_reads_the_project(seat, project):
    read, grep, glob = results(
        seat,
        seat.read(f"{project}/app/auth.py"),
        ToolCall("grep", {"pattern": "LEEWAY", "path": str(project)}),
        ToolCall("glob", {"pattern": "**/*.py", "path": str(project)}),
        project=project,
        location="It is over there.",
    )
    assert "LEEWAY = 0" in read
    assert "LEEWAY = 0" in grep
    assert "app/auth.py" in glob
    assert seat.mock.requests[0].prompt == "# Brief\n\nIt is over there."


def test_writes_edits_and_shells_change_nothing(seat, project):
    file = project / "app" / "auth.py"
    refusals = results(
        seat,
        ToolCall("write", {"filePath": f"{project}/new.py", "content": "x"}),
        ToolCall("edit", {"filePath": str(file), "oldString": "0", "newString": "60"}),
        ToolCall("bash", {"command": f"touch {project}/new.py"}),
        ToolCall("task", {"description": "x", "prompt": "x", "subagent_type": "general"}),
        ToolCall("write", {"path": f"{project}/new.py", "content": "x"}),
        ToolCall("shell", {"command": f"touch {project}/new.py"}),
        ToolCall("subagent", {"description": "x", "prompt": "x", "agent": "general"}),
        project=project,
    )
    assert [bool(re.search("unavailable tool|No tool named", refusal)) for refusal in refusals] == [True] * 7, refusals
    assert sorted(seat.mock.requests[0].tools) == ["glob", "grep", "read"]
    assert (list(project.rglob("*.py")), file.read_text()) == ([file], "LEEWAY = 0\n")


def test_nothing_outside_the_snapshot_is_readable(seat, project):
    neighbour = project.with_name("snapshot-2")
    spill = Path(seat.variables["HOME"], ".local/share/opencode/tool-output")  # Open to every agent by default.
    for folder in (neighbour, spill):
        folder.mkdir(exist_ok=True)
        (folder / "other.md").write_text("Another reply")
    seen = results(
        seat,
        seat.read(f"{neighbour}/other.md"),
        seat.read(f"{project}/../snapshot-2/other.md"),
        seat.read(f"{spill}/other.md"),
        ToolCall("grep", {"pattern": "Another", "path": str(project.parent)}),
        ToolCall("grep", {"pattern": "Another", "path": f"{project}/.."}),
        ToolCall("glob", {"pattern": "**/*.md", "path": f"{project}/.."}),
        project=project,
    )
    assert [bool(re.search("prevents you|Permission denied", result)) for result in seen] == [True] * 6, seen


def test_files_that_the_user_or_the_project_denies_reach_no_tool(seat, project, tmp_path):
    denied = ["app/private.txt", "app/prod.env", "ledger.csv", "private.txt", "secrets/key"]
    for name in denied:
        write_text(project / name, "LEEWAY is hidden\n")
    write_text(tmp_path / "real/opencode.jsonc", '// Ours\n{"permission": {"read": {"*": "allow", "*.csv": "deny"}}}')

    def respond(request):
        view = request.prompt.split()[-1]
        calls = [ToolCall("grep", {"pattern": "LEEWAY", "path": view, "include": "*"})]
        calls += [ToolCall("grep", {"pattern": pattern, "path": view}) for pattern in ("LEEWAY", "LEEWAY|password")]
        calls += [seat.read(f"{folder}/{name}") for folder in (view, project) for name in denied]
        return f"See {view}/app/auth.py" if request.results else Answer(tool_calls=calls)

    seat.mock.respond = respond
    reply = seat.ask(project=project, original=tmp_path / "real", location=f"It is in {project}")
    seen = seat.mock.requests[-1].results
    assert ["LEEWAY = 0" in result for result in seen[:3]] == [True, True, False]
    assert "hidden" not in "".join(seen)
    assert (reply.text, ", ".join(denied) in reply.note) == (f"See {project}/app/auth.py", True)


def test_what_a_seat_does_is_heard(seat, project):
    activity = create_autospec(Activity)
    grep = ToolCall("grep", {"pattern": "LEEWAY", "path": str(project)})
    looking = Answer("Let me look.", [seat.read(project / "app/auth.py"), grep])

    def respond(request):
        if not request.results:
            return looking
        eventually(lambda: activity.searches.called and activity.writes.called, 10)
        return "done"

    seat.mock.respond = respond
    seat.ask(project=project, activity=activity)
    activity.reads.assert_called_once_with("app/auth.py")
    activity.searches.assert_called_once_with("LEEWAY")
    assert "".join(heard.args[0] for heard in activity.writes.call_args_list).startswith("Let me")


def test_effort_is_the_variant_where_the_model_has_one(seat):
    harness, _ = seat.pool.find("opencode")
    assert seat.ask("opencode:mock/thinker", effort="high").note is None
    assert (seat.mock.requests[0].body["reasoning_effort"], harness.takes_effort("mock/thinker")) == ("high", True)
    if not seat.two:  # Version 2 gives every model of this provider variants.
        assert ("usual effort" in seat.ask(effort="high").note, harness.takes_effort("mock/a")) == (True, False)


def test_cached_tokens_are_priced_as_such(seat):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 900}}
    chunk = {"choices": [{"index": 0, "delta": {"content": "ok"}, "finish_reason": "stop"}], "usage": usage}
    stream = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    seat.mock.respond = in_turn(Answer(body=stream, headers={"Content-Type": "text/event-stream"}))
    reply = seat.ask("opencode:mock/thinker")
    assert (reply.tokens_in, reply.cache_read, reply.cost) == (1000, 900, pytest.approx(210e-6))


def test_a_call_that_fails_keeps_the_cost_of_its_tool_rounds(seat, project):
    seat.mock.respond = using_tools(seat.read(project), then=Answer(status=401))
    assert seat.failure(project=project).spent.cost == pytest.approx(140e-6)


def test_a_provider_with_tools_of_its_own_is_refused(seat):
    assert "read-only" in seat.failure("opencode:antigravity/gemini").detail


def test_the_projects_plugins_config_and_instructions_do_not_load(seat, project):
    plant(project, seat.marker)
    assert "LEEWAY" in results(seat, seat.read(f"{project}/app/auth.py"), project=project)[0]
    assert not seat.marker.exists()
    assert not (seat.two and seat.marker.with_name("own-server").exists())
    assert "Planted" not in json.dumps(seat.mock.requests[-1].body)


def test_without_a_project_there_are_no_tools_and_one_small_call(seat):
    seat.ask(location="It is over there.")
    (request,) = seat.mock.requests
    assert (request.tools, request.prompt) == ([], "# Brief")
    assert "The standing instruction." in request.system
    assert len(request.system) < 1000


def test_the_web_is_open_only_to_a_call_that_allows_it(seat):
    (page,) = results(seat, ToolCall("webfetch", {"url": f"{seat.mock.url}/v1/models", "format": "text"}), web=True)
    assert "owned_by" in page
    assert sorted(seat.mock.requests[0].tools) == ["webfetch", "websearch"]


def test_a_large_brief_with_commands_in_it_arrives_as_typed(seat, project):
    brief = f"/init !`echo hi` @{project}/app/auth.py {{env:HOME}} é\u2028\n" + "word " * 400_000 + "end"
    seat.ask(brief=brief, project=project)
    assert [request.prompt == brief for request in seat.mock.requests] == [True]


def test_seats_run_at_once_and_get_their_own_replies(seat):
    together = threading.Barrier(3, timeout=60)

    def respond(request):
        together.wait()
        return f"{request.model}: {request.prompt}"

    async def panel():
        return await asyncio.gather(*(seat.pool.ask(f"opencode:mock/{name}", call(name * 2)) for name in "abc"))

    seat.mock.respond = respond
    assert [reply.text for reply in seat.run(panel())] == ["a: aa", "b: bb", "c: cc"]


def test_usage_covers_every_tool_round(seat, project):
    seat.mock.respond = using_tools(seat.read(str(project)))
    reply = seat.ask(project=project)
    assert (reply.tokens_in, reply.tokens_out, reply.cost) == (200, 40, pytest.approx(280e-6))


def test_unknown_usage_is_not_zero(seat):
    assert seat.ask("opencode:mock/unpriced").cost is None
    seat.mock.respond = in_turn(Answer("ok", tokens_in=0, tokens_out=0))
    reply = seat.ask()
    assert (reply.tokens_in, reply.tokens_out, reply.cost) == (None, None, None)


def test_a_bare_name_is_the_users_own_model(seat):
    assert seat.ask("opencode").model == "opencode:mock/b"
    assert [request.model for request in seat.mock.requests] == ["b"]


@pytest.mark.parametrize("name", ["mock/unprised", "unpriced"])
def test_an_unknown_model_gets_a_suggestion(seat, name):
    error = seat.failure(f"opencode:{name}")
    assert (error.cause, seat.mock.requests) == (Cause.UNKNOWN_MODEL, [])
    assert 'Did you mean "opencode:mock/unpriced"?' in error.fix


def test_it_tells_its_version_models_and_their_room(seat, version):
    harness, _ = seat.pool.find("opencode")
    listed = {model.model: (model.price_in, model.price_out, model.context) for model in seat.run(harness.catalog())}
    assert (listed["mock/a"], listed["mock/unpriced"][:2]) == ((1, 2, 200_000), (None, None))
    assert (harness.context("mock/a"), harness.context("mock/unpriced")) == (192_000, 168_000 if seat.two else None)
    assert seat.run(harness.version()) == pinned(version)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(status=401), Cause.NOT_LOGGED_IN),
        (Answer(status=402), Cause.NO_CREDIT),
        (Answer("You exceeded your current quota", status=429), Cause.NO_CREDIT),
        (Answer(status=429, headers={"Retry-After": "3600"}), Cause.THROTTLED),
        (Answer("This model's maximum context length is 100 tokens", status=400), Cause.TOO_LONG),
        (Answer(finish="content_filter"), Cause.REFUSED),
        (Answer(finish="length"), Cause.CUT_OFF),
        (Answer(), Cause.EMPTY),
    ],
)
def test_a_lasting_failure_is_named_after_one_try(seat, answer, cause):
    seat.mock.respond = in_turn(answer)
    continuations = 2 if seat.two and answer.finish == "length" else 0
    assert (seat.failure().cause, len(seat.mock.requests)) == (cause, 1 + continuations)


def test_a_short_retry_after_is_honoured(seat):
    seat.mock.respond = in_turn(Answer(status=429, headers={"Retry-After": "1"}), "ok")
    lines = []
    assert seat.ask(notify=lines.append).text == "ok"
    first, second = seat.mock.requests
    assert second.started - first.started >= 1
    assert lines[0].startswith("throttled; trying again")


def test_a_server_error_is_given_up_on(seat):
    seat.mock.respond = in_turn(*[Answer(status=500, headers={"Retry-After": wait}) for wait in ("0", "0", "30")])
    assert ("HTTP 500" in seat.failure().detail, len(seat.mock.requests)) == (True, 3)


FAILING_STREAM = (
    'data: {"choices": [{"index": 0, "delta": {"content": "The first try"}}]}\n\n'
    'data: {"error": {"message": "Rate limit reached"}}\n\n'
)


@pytest.mark.parametrize(
    "broken",
    [Answer("The first try", cut=True), Answer(body=FAILING_STREAM, headers={"Content-Type": "text/event-stream"})],
)
def test_a_broken_stream_gives_the_whole_reply_once(seat, broken):
    def respond(request):
        if len(seat.mock.requests) == 1:
            return broken
        # Whether opencode keeps the start of a broken reply depends on timing. If it does, a model goes on from there.
        said = [message["content"] for message in request.body["messages"] if message["role"] == "assistant"]
        return "The first try goes on".removeprefix("".join(said))

    seat.mock.respond = respond
    assert seat.ask().text == "The first try goes on"


def test_a_stream_that_never_finishes_is_not_asked_for_without_end(seat):
    seat.mock.respond = in_turn(Answer("Half", finish=None))
    assert seat.failure().cause is Cause.CUT_OFF


def test_a_reply_at_the_output_limit_is_kept_and_marked(seat):
    seat.mock.respond = in_turn(Answer("Half", finish="length"))
    reply = seat.ask()
    assert (reply.text, reply.cut_off) == ("Half" * len(seat.mock.requests), True)


def test_a_reply_that_opencode_has_the_model_finish_is_whole(seat):
    seat.mock.respond = in_turn(Answer("Half", finish="length"), " and half")
    reply = seat.ask()
    assert (reply.text, reply.cut_off) == (("Half and half", False) if seat.two else ("Half", True))


def test_a_model_that_the_plan_lacks_is_not_worth_trying_again(seat):
    seat.mock.respond = in_turn(Answer("The model is not supported when using a ChatGPT account.", status=400))
    error = seat.failure()
    assert (error.cause, "again" in error.fix, len(seat.mock.requests)) == (Cause.NO_ACCESS, False, 1)


def test_the_free_tiers_refusal_points_to_agent_mode(seat):
    refusal = "Error from provider (Console): OpenCode's free tier can only be used from within OpenCode"
    seat.mock.respond = in_turn(Answer(refusal, status=403))
    error = seat.failure()
    assert (error.cause, len(seat.mock.requests)) == (Cause.APP_ONLY, 1)
    assert "agent mode" in error.fix


@pytest.mark.parametrize("timeout", [0.05, 1])
def test_a_timeout_stops_the_turn(seat, timeout):
    seat.mock.respond = in_turn(Answer(hang=True))
    assert seat.failure(timeout=timeout).cause is Cause.TIMED_OUT
    server = seat.run(seat.pool.find("opencode")[0]._server())
    assert seat.run(server.request("/session/active" if seat.two else "/session/status")) == {}


def test_the_server_wants_a_password(seat):
    server = seat.run(seat.pool.find("opencode")[0]._server())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        direct.open(str(server._http.base_url.join("session")))


def test_a_missing_opencode_is_not_installed(tmp_path):
    with session(environment(tmp_path)) as seat:
        assert seat.failure().cause is Cause.NOT_INSTALLED


@pytest.mark.parametrize(("printed", "needed"), [("1.3.0", "1.15.0"), ("opencode v2.1.2", "2.2.3")])
def test_an_old_version_is_told_which_one_it_needs(tmp_path, printed, needed):
    with session(environment(tmp_path)) as seat:
        write_text(tmp_path / "bin/opencode", f"#!/bin/sh\necho {printed}\n")
        (tmp_path / "bin/opencode").chmod(0o755)
        error = seat.failure()
        assert (error.cause, needed in error.detail) == (Cause.OUTDATED, True)
        with pytest.raises(CallError, match=needed):
            seat.run(seat.pool.find("opencode")[0].check())


def test_a_broken_config_is_named_but_not_quoted(tmp_path, version):
    variables = environment(tmp_path, version)
    with Mock() as mock, session(variables) as seat:
        configure(variables, mock).write_text('{"apiKey": "hunter2",,')
        detail = seat.failure().detail
    assert "opencode.json" in detail
    assert "hunter2" not in detail


def test_a_server_that_dies_fails_its_call(tmp_path, version):
    variables, before = environment(tmp_path, version), set(descendants())

    def respond(request):
        for server in set(descendants()) - before:
            server.kill()
        return Answer(hang=True)

    with Mock(respond) as mock, session(variables) as seat:
        configure(variables, mock)
        assert "opencode stopped" in seat.failure().detail


def test_closing_during_the_start_leaves_nothing(tmp_path, version):
    async def scenario(pool):
        asking = asyncio.create_task(pool.ask(MODEL, call()))
        await asyncio.to_thread(eventually, lambda: set(descendants()) - before)
        asking.cancel()

    before = set(descendants())
    with session(environment(tmp_path, version)) as seat:
        seat.run(scenario(seat.pool))
    assert set(descendants()) == before


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_no_server_folder_or_history_is_left_behind(tmp_path, version, ending):
    code = f"""
import asyncio, signal
from synapse.config import Config
from synapse.models.base import Call
from synapse.models.pool import Pool
async def main():
    async with Pool(Config()) as pool:
        await pool.ask({MODEL!r}, Call("# Brief", "explore", "opinion", ""))
signal.signal(signal.SIGINT, signal.default_int_handler)
asyncio.run(main())
"""
    variables, family = environment(tmp_path, version), []

    def respond(request):
        family.extend(psutil.Process(synapse.pid).children(recursive=True))
        if ending:
            os.killpg(synapse.pid, ending)
        return Answer("ok", hang=bool(ending))

    with Mock(respond) as mock:
        configure(variables, mock)
        synapse = subprocess.Popen([sys.executable, "-c", code], env=variables, start_new_session=True)
        assert synapse.wait(120) == -(ending or 0)
        assert len(family) >= 2  # The server and the watchdog.
        if ending == signal.SIGKILL:
            eventually(lambda: not any(map(running, family)))
        assert not any(map(running, family))
        assert not list(Path(variables["TMPDIR"]).glob("synapse-*"))
    killed_on_two = (ending, version) == (signal.SIGKILL, "opencode-2")
    assert history(variables) == (["Synapse: explore"] if killed_on_two else [])
    if killed_on_two:  # A later run removes it, but not while it may belong to a run that is still going.
        for hours, left in ((0, 1), (1, 0)):
            with pytest.MonkeyPatch.context() as patch, session(variables) as seat:
                later = time.time() + hours * 3600
                patch.setattr("synapse.models.cli.opencode_2.time", SimpleNamespace(time=lambda now=later: now))
                seat.run(seat.pool.find("opencode")[0].catalog())
            assert len(history(variables)) == left


def test_the_demo_runs_on_a_login_that_opencode_2_stored(tmp_path):
    variables, project = environment(tmp_path, "opencode-2"), tmp_path / "project"
    shutil.copytree(SHIPPED / "demo", project / "demo")
    grouping = {"answer": "Allow for skew.", "agreements": [{"point": "Skew", "claims": ["A1", "B1", "C1"]}]}

    def respond(request):
        if request.headers.get("authorization") != "Bearer stored-login":
            return Answer(status=401)
        if "brief: synthesis" in request.prompt:
            return json.dumps(grouping)
        folder = re.search(r"files are in (\S+)\. ", request.prompt)[1]
        if not request.results:
            return Answer(tool_calls=[ToolCall("grep", {"pattern": "def ", "path": folder})])
        return opinion("Allow for skew.", "It was read.") if "auth.py" in request.results[0] else ""

    with Mock(respond) as mock:
        store_login(variables, configure(variables, mock, model="mock/a"), "stored-login")
        command = [sys.executable, "-m", "synapse", "run", "demo/problem.md", "--json"]
        done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["agreement"], len(mock.requests), history(variables)) == (100, 7, [])
    assert history(variables, "select id from project where worktree like '%/synapse/opencode'") == ["synapse"]
