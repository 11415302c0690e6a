"""Every command at a tenth of each limit and at the limit. Ten times the input should cost at most ten times as much.

Run it with: python -m benchmarks.width [CASE ...]
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure, run, table
from tests.panel import Panel, opinion

WORDS = [
    "token",
    "clock",
    "cache",
    "retry",
    "queue",
    "index",
    "lock",
    "schema",
    "deploy",
    "budget",
    "review",
    "session",
    "header",
    "limit",
]


def prose(size, seed=0):
    words = random.Random(seed).choices(WORDS, k=size // 7)
    return "\n".join(" ".join(words[at : at + 12]) + ("." if at % 60 else ".\n") for at in range(0, len(words), 12))


def grouped(count):
    """The lead's reply for three seats with this many claims each: a third agreed, a third in conflict."""
    agreed = [{"point": f"Point {n}", "claims": [f"A{n}", f"B{n}", f"C{n}"]} for n in range(1, count, 3)]
    split = [
        {"question": f"Which {n}?", "options": [{"option": seat, "claims": [f"{seat}{n}"]} for seat in "AB"]}
        for n in range(2, count, 3)
    ]
    return json.dumps({"answer": "An answer.", "agreements": agreed, "conflicts": split})


def everyone(panel, reply, **more):
    keys = ("opinion", "opinion/explore", "opinion/general", "opinion/research")
    panel.script(dict.fromkeys(keys, reply) | more)


def problem(panel, size):
    panel.write("problem.md", prose(size))
    return [["run", "problem.md"]]


def seats(panel, size):
    return [["council", "Why?", "--seats", size]]


def replies(panel, size):
    everyone(panel, prose(size))
    return [["run", "Why?"], ["check"], ["show", "--diff"]]


def claims(panel, size):
    each = size // 3
    listed = [f"Claim {n}: {prose(100, n).replace(chr(10), ' ')} (auth.py:{n})" for n in range(each - 1)]
    everyone(panel, opinion("A position.", *listed), synthesis=grouped(each))
    picks = [word for n in range(1, len(range(2, each, 3)) + 1) for word in ("--pick", f"{n}=1")]
    return [["run", "Why?"], ["show", "--json"], ["check"], ["decide", *picks], ["rerun"]]


def rounds(panel, size):
    panel.script({"rebuttal": "- [A2] dispute: no.\n- [B2] dispute: no.\n\n## Claims\n- " + prose(200)})
    return [["council", "Why?", "--seats", 6, "--rounds", size]]


def sessions(panel, size):
    synapse(panel, "run", "Why?")
    first = panel.session
    for number in range(size - 1):
        shutil.copytree(first, first.with_name(f"copy-{number}"), ignore=shutil.ignore_patterns("briefs", "opinions"))
    return [["list"], ["show"], ["run", "Why?"]]


CASES = {
    problem: ("bytes of problem", 200_000, 1_990_000),
    seats: ("seats", 3, 32),
    replies: ("bytes in each reply", 99_000, 990_000),
    claims: ("claims", 500, 5_000),
    rounds: ("rounds", 1, 10),
    sessions: ("past sessions", 1_000, 10_000),
}


def synapse(panel, *arguments):
    config = ["--config", panel.config] if arguments[0] in ("run", "council") else []
    run([sys.executable, "-m", "synapse", *map(str, arguments), *config], panel.project)


def sample(case, size):
    with tempfile.TemporaryDirectory() as folder:
        panel = Panel(Path(folder))
        return {
            " ".join(str(word) for word in command[:2] if word in (command[0], "--json", "--diff")): measure(
                lambda command=command: synapse(panel, *command)
            )
            for command in case(panel, size)
        }


def main():
    rows = []
    for case, (what, small, large) in CASES.items():
        if case.__name__ in (sys.argv[1:] or [case.__name__]):
            before, after = sample(case, small), sample(case, large)
            for command, one in before.items():
                ten = after[command]
                times, memory = f"{one.wall:.2f} → {ten.wall:.2f}", f"{one.memory:.0f} → {ten.memory:.0f}"
                rows.append([f"{small:,} → {large:,} {what}", command, times, memory])
    table(["input", "command", "wall s", "peak MB, seats included"], rows)


if __name__ == "__main__":
    main()
