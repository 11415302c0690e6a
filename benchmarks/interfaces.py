"""Each feature through the command line, Python and MCP: python -m benchmarks.interfaces [--runs N]

The model is a mock that answers at once, so the times are Synapse's own. The command line starts a process for each
use. Python and the MCP server are already running, and the time that each takes to start has a row of its own.
A usual project is taken to have 500 files and 100 sessions, and a usual opinion 8 claims.
"""

import argparse
import asyncio
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import synapse
from benchmarks.measure import run, table
from tests.harnesses import environment, swapped
from tests.mock import Mock, Request
from tests.panel import GROUPING, SCRIPT, Panel
from tests.seat import grouping

SEARCH_LIMIT = 2
"""Seconds in which any interface has to search the most sessions."""
SEATS = {"a": "explore", "b": "general", "c": "research"}
PROBLEM = "Why do phones get 401 from the token check?"
NAME, WORD = "subject", "zebra"
"""The session that is shown, decided and rechecked, and a word that only the oldest session's report has."""


class Size(NamedTuple):
    files: int
    claims: int
    """In each opinion, beyond the few that the lead groups."""
    sessions: int
    features: tuple[str, ...] = ("show", "decide", "recheck", "list", "search", "run")


SIZES = {
    "small": Size(5, 0, 3, ("start", *Size._field_defaults["features"])),
    "ten times the usual": Size(5000, 80, 1000),
    "10,000 sessions": Size(5, 8, 10_000, ("search",)),
}
Features = dict[str, Callable[[], object]]


def respond(claims: int, request: Request) -> str:
    if "# Synapse brief: synthesis" in request.prompt:
        weighty = [{"point": f"Mend rule {n}", "weight": "should", "claims": f"~rule {n} "} for n in range(claims)]
        return grouping(request.prompt, GROUPING | {"agreements": GROUPING["agreements"] + weighty[::2]})
    if "# Synapse brief: recheck" in request.prompt:
        points = re.findall(r"(?m)^\[(\w+)\]", request.prompt)
        return "\n".join(f"- [{point}] done: it is there (auth.py:2)." for point in points)
    more = [f"- Seat {request.model} finds rule {n} too strict (app/0/rule_{n % 5}.py:2).\n" for n in range(claims)]
    return SCRIPT[f"opinion/{SEATS[request.model]}"].replace("\n## Reasoning", "".join(more) + "\n## Reasoning")


@contextmanager
def project(size: Size) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, Mock(partial(respond, size.claims)) as mock:
        panel = Panel(Path(folder).resolve())
        panel.configure(models=[f"mock:{name}" for name in SEATS], harnesses={"mock": {"base_url": f"{mock.url}/v1"}})
        for n in range(size.files):
            code = "".join(f"def rule_{n}_{k}(token, now):\n    return token.age(now) < {k}\n\n" for k in range(50))
            panel.write(f"app/{n // 50}/rule_{n}.py", code)
        with swapped(environment(folder, SYNAPSE_CONFIG=str(panel.config))):
            run(["git", "init", "-q"], panel.project)
            first = Path(synapse.run(PROBLEM, synapse.Options(cwd=panel.project)).session)
            for n in range(size.sessions - 1):
                copy = first.with_name(f"earlier-{n}")
                copy.mkdir()
                for name in ("problem.md", "session.json", "consensus.md"):  # All that a list or a search reads.
                    shutil.copyfile(first / name, copy / name)
            oldest = first.with_name("earlier-0") / "consensus.md"
            oldest.write_text(f"{oldest.read_text()}\n{WORD}\n")
            first.rename(first.with_name(NAME))
            yield panel.project


def command_line(here: Path) -> Features:
    picks = cycle("12")

    def call(*arguments: str) -> str:
        return run([sys.executable, "-m", "synapse", *arguments], here)

    return {
        "start": lambda: call("--version"),
        "run": lambda: call("run", PROBLEM),
        "show": lambda: call("show", NAME),
        "decide": lambda: call("decide", NAME, "--pick", f"1={next(picks)}"),
        "recheck": lambda: call("recheck", NAME),
        "list": lambda: call("list", "--limit", "20"),
        "search": lambda: call("list", WORD),
    }


def python(here: Path) -> Features:
    picks, options = cycle([1, 2]), synapse.Options(cwd=here)
    found = partial(synapse.find_session, NAME, here)
    return {
        "start": lambda: run([sys.executable, "-c", "import synapse; synapse.run"], here),
        "run": lambda: synapse.run(PROBLEM, options),
        "show": lambda: synapse.view(synapse.load_result(found())),
        "decide": lambda: synapse.decide(found(), {1: next(picks)}, options),
        "recheck": lambda: asyncio.run(synapse.recheck(found(), options)),
        "list": lambda: synapse.list_sessions(here, 20),
        "search": lambda: synapse.list_sessions(here, words=WORD),
    }


@contextmanager
def mcp(here: Path) -> Iterator[Features]:
    picks = cycle([1, 2])
    server = StdioServerParameters(command=sys.executable, args=["-m", "synapse", "mcp"], env={**os.environ}, cwd=here)

    async def start() -> None:
        async with Client(server) as fresh:
            await fresh.list_tools()

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool: str, **arguments: Any) -> object:
            reply = portal.call(client.call_tool, tool, arguments)
            if reply.is_error or (reply.structured_content or {}).get("state") == "running":
                raise RuntimeError(reply.content)
            return reply.content

        yield {
            "start": lambda: portal.call(start),
            "run": lambda: call("debate", problem=PROBLEM, wait=600),
            "show": lambda: call("result", session=NAME),
            "decide": lambda: call("decide", session=NAME, picks={"1": next(picks)}),
            "recheck": lambda: call("recheck", session=NAME, wait=600),
            "list": lambda: call("sessions", limit=20),
            "search": lambda: call("sessions", words=WORD),
        }


def median_seconds(work: Callable[[], object], runs: int, expected: str = "") -> float:
    """After one warm-up, whose result has to hold the expected text."""
    if expected not in str(work()):
        raise RuntimeError(f"{expected} was not found")
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    runs, rows, slowest_search = parser.parse_args().runs, [], 0.0
    for label, size in SIZES.items():
        with project(size) as here, mcp(here) as served:
            interfaces = [command_line(here), python(here), served]
            for feature in size.features:
                expected = "earlier-0" if feature == "search" else ""
                times = [median_seconds(interface[feature], runs, expected) for interface in interfaces]
                rows.append([label, feature, *(f"{seconds:.3f}" for seconds in times)])
                if feature == "search":
                    slowest_search = max(slowest_search, *times)
    print(f"Wall seconds, the median of {runs} runs on {os.cpu_count()} cores, at load {os.getloadavg()[0]:.1f}:\n")
    table(["input", "feature", "command line", "Python", "MCP"], rows)
    if slowest_search > SEARCH_LIMIT:
        sys.exit(f"A search took {slowest_search:.2f} s, which is over the limit of {SEARCH_LIMIT} s.")


if __name__ == "__main__":
    main()
