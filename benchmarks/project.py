"""Times the snapshot and the selection on generated git repositories: python -m benchmarks.project"""

import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

from synapse.briefs.passages import FULL_BUDGET
from synapse.project.ranking import rank
from synapse.project.selection import select
from synapse.project.snapshot import take

PROBLEM = "Phones with a skewed clock are logged out: their tokens are rejected as not yet valid."
TARGET = "pkg7/part3/checks.py"
TARGET_TEXT = """CLOCK_SKEW_SECONDS = 0

def verifyToken(token, now):
    if token.issued_at > now + CLOCK_SKEW_SECONDS:
        raise Rejected("not yet valid")
"""


def generate(project: Path, count: int) -> None:
    """Files of about 2 kB. Words follow Zipf's law, and the problem's own words turn up all over."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghiklmnoprstuvw", k=chance.randint(3, 9))) for _ in range(20_000)]
    words[100:100] = PROBLEM.lower().replace(":", "").rstrip(".").split()
    weights = list(accumulate(1 / place for place in range(1, len(words) + 1)))
    files = {TARGET: TARGET_TEXT}
    for number in range(count - 1):
        own = chance.choices(words, cum_weights=weights, k=60)
        lines = ["    {} = {}.{}({}, {})\n".format(*chance.choices(own, k=5)) for _ in range(chance.randint(10, 90))]
        name = f"pkg{number % 50}/part{number // 50 % 40}/{own[0]}_{number}.py"
        files[name] = f"def {own[1]}_{own[2]}_{number}():\n{''.join(lines)}"
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)
    subprocess.run(["git", "add", "."], cwd=project, check=True)


def measure(project: Path) -> str:
    import resource  # not on Windows

    with tempfile.TemporaryDirectory() as into:
        start = time.perf_counter()
        snapshot = take(project, Path(into))
        copied, cpu = time.perf_counter(), time.process_time()
        chosen = list(select(snapshot, rank(snapshot, PROBLEM), FULL_BUDGET).files)
        end, cpu = time.perf_counter(), time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    assert TARGET in chosen
    return f"| {len(snapshot.files):,} | {copied - start:.2f} | {end - copied:.2f} | {cpu:.2f} | {peak:.0f} |"


def main() -> None:
    print("| Files | Snapshot, s | Selection, s | Its CPU, s | Peak MB |")
    print("|---|---|---|---|---|")
    # A new process for each step, so that the peak memory is that step's own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for count in (5_000, 50_000):
            with tempfile.TemporaryDirectory() as project:
                pool.submit(generate, Path(project), count).result()
                print(pool.submit(measure, Path(project)).result(), flush=True)


if __name__ == "__main__":
    main()
