"""Synapse beside quorate, the-llm-council and llm-consortium, on one loopback mock. Exits 1 if a target is missed.

    python -m benchmarks.peers [PART ...] [--runs N]

debate    the default debate beside all three, with three seats, at 1 s a call
council   `council` beside quorate, with six seats, at 5 s a call
deep      the same with --deep
help      `--help` beside quorate's
runner    a default debate on instant command seats, beside `python -c "import typer"`

The first run installs the tools under .tools/peers.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.contenders import TOOLS, Launch, Setting, synapse
from benchmarks.environments import ROOT, install, program
from benchmarks.measure import Sample, run, summarise, table, take_turns
from benchmarks.replies import CONTESTED, SIZE, Model, command_replies
from tests.mock import Answer, Mock, Request


class Target(NamedTuple):
    what: str
    measured: float
    most: float


class Traffic(NamedTuple):
    calls: float
    waits: float
    """The longest chain of calls that do not overlap."""
    prompt: float
    """Bytes of message text in all requests."""


def traffic(requests: list[Request], delay: float) -> Traffic:
    waits, free = 0, 0.0
    for started in sorted(request.started for request in requests):
        if started >= free:
            waits, free = waits + 1, started + delay
    contents = [message["content"] for request in requests for message in request.body["messages"]]
    texts = [text if isinstance(text, str) else "".join(part["text"] for part in text) for text in contents]
    return Traffic(len(requests), waits, len("".join(texts).encode()))


@dataclass
class Race:
    mock: Mock
    contested: float
    seen: dict[str, list[Traffic]] = field(default_factory=dict)

    def run(self, name: str, launch: Launch, seats: int, delay: float) -> None:
        """One run. Unless it finishes properly, the benchmark ends."""
        model = Model(self.contested)
        self.mock.requests.clear()
        self.mock.respond = lambda request: Answer(model.reply(request).text, delay=delay)
        output = launch.run()
        if len(self.mock.requests) != launch.calls:
            sys.exit(f"{name} made {len(self.mock.requests)} calls, and a proper run makes {launch.calls}.")
        verdict = next(reply for reply in model.replies if reply.stage == "synthesis")
        if not all(opinion.first in verdict.request.prompt for opinion in model.replies[:seats]):
            sys.exit(f"{name} did not show every seat's opinion to its judge.")
        if not verdict.within(output):
            sys.exit(f"{name} did not print its judge's answer:\n{output}")
        if delay:
            self.seen.setdefault(name, []).append(traffic(self.mock.requests, delay))


def race(
    names: list[str], folder: Path, options: argparse.Namespace, delay: float, runs: int, **shape: Any
) -> tuple[dict[str, Sample], dict[str, Traffic]]:
    delay = options.delay or delay
    with Mock() as mock:
        setting, track = Setting(folder, mock.url, **shape), Race(mock, options.contested)
        print(f"{setting.seats} seats; each call takes {delay:g} s and returns {SIZE:,} bytes.")
        launches = {name: TOOLS[name](replace(setting, folder=folder / name)) for name in names}
        works = {name: partial(track.run, name, launch, setting.seats) for name, launch in launches.items()}
        for work in works.values():
            work(0)
        samples = take_turns({name: partial(work, delay) for name, work in works.items()}, options.runs or runs)
    sent = {name: Traffic(*map(statistics.median, zip(*seen, strict=True))) for name, seen in track.seen.items()}
    headings = enumerate(["calls", "serial waits", "prompt bytes"])
    return summarise(samples, {text: {name: f"{sent[name][at]:,.0f}" for name in names} for at, text in headings}), sent


def debate(folder: Path, options: argparse.Namespace) -> list[Target]:
    cost, sent = race(list(TOOLS), folder, options, delay=1, runs=5)
    ours = cost.pop("synapse")
    ratios = [Target(f"wall ÷ {name}'s", ours.wall / theirs.wall, 1) for name, theirs in cost.items()]
    return [Target("serial waits", sent["synapse"].waits, 2), *ratios]


def council(folder: Path, options: argparse.Namespace, deep: bool = False) -> list[Target]:
    print(f"In Synapse's ballots, {options.contested:.0%} of the claims are contested, and stay so.")
    cost, sent = race(["synapse", "quorate"], folder, options, delay=5, runs=1, seats=6, council=True, deep=deep)
    targets = [
        Target("serial waits", sent["synapse"].waits, 4 + deep),
        Target("wall ÷ quorate's", cost["synapse"].wall / cost["quorate"].wall, 1 / 2),
    ]
    return targets + [Target("prompt bytes ÷ quorate's", sent["synapse"].prompt / sent["quorate"].prompt, 1 / 2)] * deep


def quick(launches: dict[str, tuple[Launch, str]], runs: int) -> list[Sample]:
    """Time short commands, each of which must print the text that is paired with it."""

    def work(launch: Launch, expected: str) -> None:
        if expected not in (output := launch.run()):
            sys.exit(f"{launch.command} did not print {expected!r}:\n{output}")

    works = {name: partial(work, *pair) for name, pair in launches.items()}
    take_turns(works, 1)
    return list(summarise(take_turns(works, runs), digits=3).values())


def usage(folder: Path, options: argparse.Namespace) -> list[Target]:
    with Mock() as mock:
        cwd, env = Setting(folder, mock.url).prepare()
        launches = {name: Launch([program(name, name), "--help"], cwd, env, 0) for name in ("synapse", "quorate")}
        ours, theirs = quick({f"{name} --help": (one, "council") for name, one in launches.items()}, options.runs or 20)
    return [Target("wall ÷ quorate's", ours.wall / theirs.wall, 1)]


def runner(folder: Path, options: argparse.Namespace) -> list[Target]:
    for stage, text in command_replies().items():
        (folder / stage).write_text(text)
    seat = {"command": ["sh", "-c", 'cat >/dev/null; exec cat "$1/$SYNAPSE_STAGE"', "{model}", str(folder)]}
    with Mock() as mock:
        launch = synapse(Setting(folder, mock.url), seat)
        shutil.copytree(ROOT / "demo" / "app", launch.cwd / "app", ignore=shutil.ignore_patterns("__pycache__"))
        run(["git", "init", "--quiet"], launch.cwd, launch.env)
        bare = replace(launch, command=[program("synapse", "python"), "-c", "import typer"])
        tally = "3 agreed, 1 conflict, 9 findings, 3 of 3 seats"
        ours, theirs = quick({"synapse run": (launch, tally), "import typer": (bare, "")}, options.runs or 20)
    return [
        Target("wall ÷ import typer's", ours.wall / theirs.wall, 10),
        Target("CPU ÷ import typer's", ours.cpu / theirs.cpu, 10),
        Target("peak MB, seats included", ours.memory, 60),
    ]


PARTS: dict[str, Callable[[Path, argparse.Namespace], list[Target]]] = {
    "debate": debate,
    "council": council,
    "deep": partial(council, deep=True),
    "help": usage,
    "runner": runner,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--runs", type=int, help="default: 5 for debate, 1 for council and deep, 20 for the rest")
    parser.add_argument("--delay", type=float, help="seconds a call, in place of each part's own")
    parser.add_argument("--contested", type=float, default=CONTESTED, help="share of claims (default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}")
    install()
    rows = []
    for part in options.parts or PARTS:
        print(f"## {part}\n", flush=True)
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            targets = PARTS[part](Path(folder).resolve(), options)
        print(f"This part took {time.monotonic() - started:.0f} s.\n")
        rows += [
            [part, what, f"{got:.3g}", f"{most:g}", "met" if got <= most else "MISSED"] for what, got, most in targets
        ]
    print("## Synapse's targets\n")
    table(["part", "", "measured", "at most", ""], rows)
    return int(any("MISSED" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
