"""Whether the selection holds the code that real fixes changed.

    python -m benchmarks.selection CHECKOUTS [--issues FILE] [--released PYTHON]

CHECKOUTS holds a clone of each project as OWNER/NAME, and is only read. FILE has one bug report to a line:
{"repo": "OWNER/NAME", "commit": the commit before the fix, "problem": the report, "places": [[path, line]]}.
PYTHON is an interpreter with version 0.1.0 installed, whose selection is then measured as well.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from synapse.briefs.passages import FULL_BUDGET, SMALL_BUDGET
from synapse.project.ranking import rank
from synapse.project.selection import select
from synapse.project.snapshot import Snapshot, take

HELD_OUT = [("caddyserver/caddy", "0cf03d32f", ".go"), ("vuejs/core", "e2bede961", ".ts")]
"""These projects and the rule in `fixes` were chosen before the ranking was written. Do not tune on them."""
FIXES_PER_PROJECT = 20
NOT_A_BUG = re.compile(r"\b(docs?|tests?|typos?|ci|chore|lint\w*|deps|comments?|revert)\b", re.IGNORECASE)
TRAILER = re.compile(r"^[\w-]+-by:.*", re.IGNORECASE | re.MULTILINE)
TEST = re.compile(r"test|spec\b|playground")
RELEASED = """
import json, pathlib, sys
from synapse.project.selection import rank, select
from synapse.project.snapshot import Snapshot
root, files, problem = json.load(sys.stdin)
snapshot = Snapshot(pathlib.Path(root), tuple(files), "")
chosen = select(snapshot, rank(snapshot, problem), 120_000).documents
print(json.dumps({one.name: list(range(1, len(one.text.splitlines()) + 1)) for one in chosen}))
"""

Case = dict[str, Any]
Shown = dict[str, list[int]]
"""The numbers of the lines shown of each file, with the files in the brief's order."""


def git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=folder, encoding="utf-8", errors="replace")


def fixes(checkouts: Path, repo: str, newest: str, ending: str) -> Iterator[Case]:
    """Newest first, each commit whose subject says "fix", that has ten words, and that edits one to three source files.

    The problem is the commit's message. Its author knew the fix, so it is often closer to the code than a bug report.
    """
    folder = checkouts / repo
    for entry in git(folder, "log", "-z", "--no-merges", "--format=%H %B", newest).split("\0"):
        commit, _, message = entry.partition(" ")
        problem = TRAILER.sub("", message).strip()
        subject = problem.partition("\n")[0]
        if not re.search(r"\bfix", subject, re.IGNORECASE) or NOT_A_BUG.search(subject) or len(problem.split()) < 10:
            continue
        diff = git(folder, "show", "--format=", "--unified=0", "--diff-filter=M", commit, "--", f"*{ending}")
        places = [
            [path, max(int(line), 1)]
            for path, hunks in re.findall(r"^\+\+\+ b/(\S+)(.*?)(?=^diff |\Z)", diff, re.MULTILINE | re.DOTALL)
            if not TEST.search(path)
            for line in re.findall(r"^@@ -(\d+)", hunks, re.MULTILINE)
        ]
        if 1 <= len({path for path, _ in places}) <= 3:
            yield {"repo": repo, "commit": f"{commit}^", "problem": problem, "places": places}


def snapshot_of(case: Case, checkouts: Path, scratch: Path) -> Snapshot:
    git(scratch, "clone", "--quiet", "--shared", "--no-checkout", str(checkouts / case["repo"]), "project")
    git(scratch / "project", "checkout", "--quiet", "--detach", case["commit"])
    (scratch / "snapshot").mkdir()
    return take(scratch / "project", scratch / "snapshot")


def selections(snapshot: Snapshot, problem: str, released: str | None) -> Iterator[tuple[str, Shown]]:
    ranked = rank(snapshot, problem)
    for name, budget in (("full", FULL_BUDGET), ("small", SMALL_BUDGET)):
        yield name, {path: list(lines) for path, lines in select(snapshot, ranked, budget).files.items()}
    if released:
        request = json.dumps([str(snapshot.root), snapshot.files, problem])
        yield "0.1.0", json.loads(subprocess.check_output([released, "-I", "-c", RELEASED], input=request, text=True))


def measure(title: str, cases: list[Case], checkouts: Path, released: str | None) -> None:
    with_place: Counter[str] = Counter()
    with_file: Counter[str] = Counter()
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            for name, shown in selections(snapshot_of(case, checkouts, Path(scratch)), case["problem"], released):
                with_place[name] += any(line in shown.get(path, ()) for path, line in case["places"])
                with_file[name] += any(path in list(shown)[:5] for path, _ in case["places"])
    for name in with_place:
        shares = (
            f"{count} of {len(cases)} ({count / len(cases):.0%})" for count in (with_place[name], with_file[name])
        )
        print(f"| {title} | {name} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--issues", type=Path)
    parser.add_argument("--released")
    arguments = parser.parse_args()
    checkouts = arguments.checkouts.resolve()
    print("| Problems | Selection | Holds a changed place | A changed file is among the first five |")
    print("|---|---|---|---|")
    if arguments.issues:
        issues = [json.loads(line) for line in arguments.issues.read_text(encoding="utf-8").splitlines()]
        measure("Bug reports", issues, checkouts, arguments.released)
    for repo, newest, ending in HELD_OUT:
        cases = list(islice(fixes(checkouts, repo, newest, ending), FIXES_PER_PROJECT))
        measure(f"Fixes in {repo}", cases, checkouts, arguments.released)


if __name__ == "__main__":
    main()
