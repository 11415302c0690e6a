"""The JSON API and its guard, on a real `synapse serve`."""

import json
import re
import shutil
import signal
import socket

import jsonschema
import psutil
import pytest

from synapse.web.server import AT_ONCE, BODY_LIMIT
from tests.holding import held_seat, hold
from tests.panel import until
from tests.released.record import HERE
from tests.web.served import served


def test_a_debate_from_start_to_plan_as_openapi_describes_it(panel, server):
    document = server.http.get("/openapi.json").json()
    name = server.debate()

    def described(method, path, **more):
        response = server.http.request(method, path.format(name=name), **more)
        ((media, content),) = document["paths"][path][method]["responses"][str(response.status_code)]["content"].items()
        assert response.headers["content-type"].startswith(media)
        body = response.json() if media == "application/json" else response.text
        jsonschema.validate(body, content["schema"] | {"components": document["components"]})
        return body

    *events, end = server.events(name)
    assert events[0]["kind"] == "started" and end == {"state": "undecided", "error": None}
    assert {one["seat"] for one in events if one["kind"] == "answered"} == {"explore", "general", "research", "lead"}
    assert described("get", "/api/sessions/{name}/result") == panel.json("show", name)
    assert [(one["name"], one["state"]) for one in described("get", "/api/sessions")] == [(name, "undecided")]
    assert "The cache never expires" in described("get", "/api/sessions/{name}")["calls"][0]["reply"]
    assert "council" in [one["name"] for one in described("get", "/api/recipes")]
    assert server.http.get(f"/api/sessions/{name}/plan").status_code == 409
    assert described("post", "/api/sessions/{name}/decide", json={})["plan"] is None
    plan = described("post", "/api/sessions/{name}/decide", json={"picks": {"1": 2}})["plan"]
    assert "**Decided:** After the release" in plan and described("get", "/api/sessions/{name}/plan") == plan
    assert "- [x] 2." in described("get", "/api/sessions/{name}/report")
    assert server.get("")[0]["state"] == "done"
    assert panel.json("show")["conflicts"][0]["decision"] == "After the release"
    assert set(re.findall(r"#/components/schemas/(\w+)", str(document))) <= set(document["components"]["schemas"])


def test_estimate_rerun_and_recheck(panel, server):
    preview = server.http.post("/api/estimate", json={"problem": "Why?", "general": True, "seats": 2}).json()
    assert preview["setup"][1] == "Seats read: the problem" and preview["estimate"].startswith("3 calls")
    assert server.get("") == [] and panel.calls() == []
    name = server.debate()
    assert server.http.post(f"/api/sessions/{name}/go-on").status_code == 409
    panel.asked()
    again = server.post(f"/{name}/rerun", pins={"general": "c"})["name"]
    assert server.events(again)[-1]["state"] == "undecided" and "explore" not in panel.asked()
    assert server.get(f"/{name}/recheck") is None
    panel.script({"recheck": "- [~skew] done: added (auth.py:2)."})
    server.post(f"/{name}/recheck")
    server.events(name)
    assert "done" in [point["state"] for point in server.get(f"/{name}/recheck")["points"]]
    assert server.get("?words=kestrel") == [] and len(server.get("?words=phones")) == 2


def test_released_sessions_are_drawn_and_exported(panel, server):
    shutil.copytree(HERE / "sessions", panel.project / ".synapse" / "sessions")
    summaries = server.get("")
    assert len(summaries) == len(list((HERE / "sessions").iterdir()))
    for one in summaries:
        page = server.http.get(f"/sessions/{one['name']}").raise_for_status().text
        if one["state"] in ("undecided", "done"):
            assert "Evidence" in page and "Evidence" in server.http.get(f"/sessions/{one['name']}/export").text


@pytest.mark.parametrize("server", ["fresh"], indirect=True)
def test_every_request_needs_the_token_and_our_host_and_origin(panel, server):
    port = int(server.origin.rpartition(":")[2])
    listening = [one.laddr for one in psutil.Process(server.process.pid).net_connections() if one.status == "LISTEN"]
    assert listening == [("127.0.0.1", port)]
    requests = [("GET", path) for path in ("/", "/openapi.json", "/static/page.js", "/api/sessions", "/nothing")]
    refusals = [
        (401, {"Authorization": ""}),
        (401, {"Authorization": f"Bearer {server.token[:-1]}"}),
        (401, {"Authorization": "Bearer é".encode()}),
        (403, {"Host": f"other.example:{port}"}),
        (403, {"Host": "127.0.0.1"}),
        (403, {"Origin": "http://other.example"}),
        (403, {"Origin": f"http://127.0.0.1:{port + 1}"}),
        (403, {"Origin": "null"}),
    ]
    for method, path in [*requests, ("POST", "/api/sessions")]:
        for status, headers in refusals:
            response = server.http.request(method, path, headers=headers, json={"problem": "Why?"})
            assert (response.status_code, server.token in response.text) == (status, False), (path, headers)
    assert server.get("") == []
    page = server.http.get(server.link, headers={"Authorization": "", "Host": f"localhost:{port}"})
    assert page.status_code == 200 and "set-cookie" not in page.headers
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_nothing_outside_the_sessions_is_served(panel, server):
    outside = panel.project.parent / "outside"
    panel.cli("run", "The private problem?", "--out", outside)
    name = server.debate()
    session = panel.session
    (session.parent / "link").symlink_to(outside)
    for bad in ("..%2F..%2F..%2Foutside", "%2E%2E", "link", str(outside).replace("/", "%2F"), "%00", "x" * 300):
        for path in (f"/api/sessions/{bad}", f"/api/sessions/{bad}/report", f"/sessions/{bad}"):
            assert server.http.get(path).status_code == 404, path
    assert server.http.get("/static/..%2Fserver.py").status_code == 404
    assert [one["name"] for one in server.get("")] == [name]
    for file in ("plan.md", "opinions/explore.md"):
        (session / file).unlink(missing_ok=True)
        (session / file).symlink_to(outside / "problem.md")
    for path in (f"/api/sessions/{name}/plan", f"/api/sessions/{name}", f"/sessions/{name}"):
        text = server.http.get(path).text
        assert "leads out of the session" in text and "private problem" not in text


def test_bad_input_is_refused_with_its_cause(panel, server):
    (panel.project.parent / "notes.txt").write_text("private")
    cases = [
        ({"problem": " "}, 400, "empty"),
        ({"recipe": "counsil"}, 400, 'Did you mean "council"'),
        ({"recipe": "\ud800"}, 400, "unknown recipe"),
        ({"models": ["echo hello"]}, 400, "unknown model"),
        ({"rounds": 11}, 400, "0 to 10 rounds"),
        ({"files": ["../notes.txt"]}, 400, "outside the project"),
        ({"dir": ".."}, 400, "leaves the project"),
        ({"dir": "a\0"}, 400, "NUL"),
        *(({name: "x"}, 422, name) for name in ("config", "out", "cwd", "allow_secrets", "web", "confined")),
    ]
    for body, status, cause in cases:
        content = json.dumps({"problem": "Why?"} | body)
        response = server.http.post("/api/sessions", content=content, headers={"Content-Type": "application/json"})
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
    for content in (b"x" * (BODY_LIMIT + 1), iter([b"x" * BODY_LIMIT, b"x"])):  # with a length, and chunked
        assert server.http.post("/api/sessions", content=content).status_code == 413
    assert server.get("") == [] and panel.calls() == []


def test_debates_at_once_are_limited_and_stopping_one_makes_room(server):
    body = {"problem": "Why?", "recipe": "validate", "models": ["file"]}
    names = [server.post("", **body)["name"] for _ in range(AT_ONCE)]
    assert server.http.post("/api/sessions", json=body).status_code == 429
    assert server.post(f"/{names[0]}/stop")["state"] == "unfinished"
    assert server.post("", **body)["state"] == "running"
    assert server.http.post(f"/api/sessions/{names[0]}/resume").status_code == 429


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_ending_the_server_ends_the_seats_and_loses_no_reply(panel, how):
    gate = hold(panel, "opinion/research")
    with served(panel, fresh=True) as server:
        name = server.post("", problem="Phones get 401")["name"]
        seat = held_seat(panel)
        with server.http.stream("GET", f"/api/sessions/{name}/events"):
            server.process.send_signal(how)
            server.process.wait(60)
    until(lambda: not psutil.pid_exists(seat))
    panel.asked()
    gate.touch()
    with served(panel) as server:
        assert server.get(f"/{name}")["resumable"]
        server.post(f"/{name}/resume")
        assert server.events(name)[-1]["state"] == "undecided"
    assert panel.asked() == ["lead", "research"]


def test_a_session_of_the_command_line_is_watched_but_not_stopped(panel, server):
    gate = hold(panel, "opinion/research")
    with panel.fork("run", "problem.md") as process:
        try:
            held_seat(panel)
            name = panel.session.name
            states = ["answered", "answered", "asked", "pending"]
            until(lambda: [one["state"] for one in server.get(f"/{name}")["calls"]] == states)
            assert "another process" in server.http.post(f"/api/sessions/{name}/stop").json()["error"]
        finally:
            gate.touch()
        assert server.events(name) == [{"state": "undecided", "error": None}]
        process.communicate()


def test_a_port_in_use_is_bad_input(panel):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "leave out --port" in panel.cli("serve", "--port", taken.getsockname()[1], code=2).stderr
