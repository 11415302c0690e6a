"""Twenty debates at once through `synapse serve`, on a mock model: python -m benchmarks.web

Checks that all finish with nothing mixed up, and times the session list from the first start to the last report.
Then kills a server in the middle of twenty more, and checks that no finished reply is lost or asked for again.
Last, it times each feature on a usual session and on one with ten times the claims, and a search of many sessions.
"""

import json
import os
import re
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import table
from tests.harnesses import environment, swapped
from tests.mock import Answer, Mock, Request
from tests.panel import GROUPING, SCRIPT, Panel, opinion, until
from tests.seat import grouping
from tests.web.served import Served, served

DEBATES, EARLIER, RUNS = 20, 30, 3
THINKING = 1.0
"""Seconds that the mock takes over each call."""
SEATS = {"a": "explore", "b": "general", "c": "research"}
MARK = re.compile(r"case-\d+")


def respond(request: Request) -> Answer:
    """Every reply carries the mark of the one problem that its brief may mention."""
    (mark,) = set(MARK.findall(request.prompt))
    if "# Synapse brief: synthesis" in request.prompt:
        return Answer(grouping(request.prompt, GROUPING | {"answer": mark}), delay=THINKING)
    return Answer(SCRIPT[f"opinion/{SEATS[request.model]}"].replace(".\n", f" in {mark}.\n"), delay=THINKING)


@contextmanager
def project() -> Iterator[tuple[Panel, Mock]]:
    with tempfile.TemporaryDirectory() as folder, Mock(respond) as mock:
        panel = Panel(Path(folder).resolve())
        panel.configure(models=[f"mock:{name}" for name in SEATS], harnesses={"mock": {"base_url": f"{mock.url}/v1"}})
        with swapped(environment(folder, SYNAPSE_CONFIG=str(panel.config))):
            panel.cli("run", "Why does case-0 fail?")
            first = panel.session
            for number in range(1, EARLIER):
                shutil.copytree(first, first.with_name(f"earlier-{number}"))
            mock.requests.clear()
            yield panel, mock


def start_all(server: Served) -> list[str]:
    with ThreadPoolExecutor(DEBATES) as pool:
        return list(pool.map(lambda n: server.post("", problem=f"Why does case-{n} fail?")["name"], range(DEBATES)))


def check(server: Served, names: list[str]) -> None:
    for number, name in enumerate(names):
        events, result = server.events(name), server.get(f"/{name}/result")
        assert result["agreement"] == 89 and result["answer"] == f"case-{number}", result
        assert set(MARK.findall(json.dumps([events, result]))) == {f"case-{number}"}


def time_list(server: Served) -> float:
    began = time.perf_counter()
    server.get("")
    return (time.perf_counter() - began) * 1000


def under_load() -> list[str]:
    with project() as (panel, mock), served(panel) as server:
        idle = statistics.median(time_list(server) for _ in range(10))
        times, over = [], threading.Event()

        def keep_listing() -> None:
            while not over.wait(0.05):
                times.append(time_list(server))

        with ThreadPoolExecutor(1) as pool:
            listing, began = pool.submit(keep_listing), time.perf_counter()
            try:
                names = start_all(server)
                for name in names:
                    server.events(name)
                wall = time.perf_counter() - began
            finally:
                over.set()
            listing.result()
        check(server, names)
        assert len(mock.requests) == 4 * DEBATES
    figures = (idle, statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1], max(times))
    return [f"{wall:.1f}", str(len(times)), *(f"{ms:.0f}" for ms in figures), f"{os.getloadavg()[0]:.1f}"]


def killed() -> None:
    with project() as (panel, mock):
        mock.respond = lambda request: Answer(hang=True) if request.model == "c" else respond(request)
        with served(panel) as server:
            names = start_all(server)
            folders = [panel.project / ".synapse" / "sessions" / name for name in names]
            until(lambda: all(len(list(folder.glob("opinions/*.md"))) == 2 for folder in folders))
            server.process.kill()
        mock.respond = respond
        mock.requests.clear()
        with served(panel) as server:
            for name in names:
                server.post(f"/{name}/resume")
            check(server, names)
        assert len(mock.requests) == 2 * DEBATES
    print(f"After kill -9, all {2 * DEBATES} finished replies were kept, and only the other {2 * DEBATES} asked for.")


def features(claims: int, sessions: int) -> list[str]:
    """Milliseconds, the median of five. Each seat makes this many claims, and the search finds nothing."""
    said = opinion("Allow for skew.", "Fix it today.", *(f"Claim {n} is in `auth.py:2`." for n in range(claims)))
    lead = {"answer": "Yes.", "agreements": [{"point": "Allow for skew", "claims": "~skew"}]}
    with project() as (panel, mock), served(panel) as server:
        mock.respond = lambda request: grouping(request.prompt, lead) if "brief: synthesis" in request.prompt else said
        name = server.debate()
        folder = panel.session
        for number in range(sessions - EARLIER - 1):
            (copy := folder.with_name(f"copy-{number}")).mkdir()
            for file in ("problem.md", "session.json", "consensus.md"):
                os.link(folder.with_name("earlier-1") / file, copy / file)
        requests = [
            ("POST", "/api/estimate", {"problem": "Why?"}),
            ("GET", f"/sessions/{name}", None),
            ("POST", f"/api/sessions/{name}/decide", {}),
            ("GET", f"/sessions/{name}/export", None),
            ("GET", "/", None),
            ("GET", "/?words=absent", None),
            ("GET", "/?undecided=true", None),
        ]
        figures = []
        for method, path, body in requests:
            replies = [server.http.request(method, path, json=body).raise_for_status() for _ in range(5)]
            figures.append(statistics.median(reply.elapsed.total_seconds() * 1000 for reply in replies))
    return [str(claims), f"{sessions:,}", *(f"{ms:.0f}" for ms in figures)]


if __name__ == "__main__":
    print(f"{DEBATES} debates beside {EARLIER} earlier sessions, {THINKING:g} s a call, {os.cpu_count()} cores:\n")
    head = ["all done, s", "lists", "idle ms", "median ms", "95th ms", "worst ms", "load"]
    table(head, [under_load() for _ in range(RUNS)])
    killed()
    head = ["claims", "sessions", "estimate", "page", "decide", "export", "list", "search", "undecided"]
    table(head, [features(8, 1000), features(80, 10_000)])
