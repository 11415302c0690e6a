"""Times the snapshot and the selection of files on generated git repositories: python -m benchmarks.project"""

import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

from synapse.project.selection import rank, select
from synapse.project.snapshot import take

PROBLEM = "Phones with a skewed clock are logged out: their tokens are rejected as not yet valid."
TARGET = "pkg7/part3/checks.py"
TARGET_TEXT = """CLOCK_SKEW_SECONDS = 0

def verifyToken(token, now):
    if token.issued_at > now + CLOCK_SKEW_SECONDS:
        raise Rejected("not yet valid")
"""
BUDGET = 100_000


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
        start, cpu = time.perf_counter(), time.process_time()
        snapshot = take(project, Path(into))
        copied = time.perf_counter()
        chosen = [document.name for document in select(snapshot, rank(snapshot, PROBLEM), BUDGET).documents]
        end, cpu = time.perf_counter(), time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    place = chosen.index(TARGET) + 1 if TARGET in chosen else "missed"
    return f"| {len(snapshot.files):,} | {copied - start:.2f} | {end - start:.2f} | {cpu:.2f} | {peak:.0f} | {place} |"


def main() -> None:
    print("| Files | Snapshot, s | With selection, s | CPU, s | Peak MB | Place of the right file |")
    print("|---|---|---|---|---|---|")
    # A new process for each step, so that the peak memory is that step's own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for count in (5_000, 50_000):
            with tempfile.TemporaryDirectory() as project:
                pool.submit(generate, Path(project), count).result()
                print(pool.submit(measure, Path(project)).result(), flush=True)


if __name__ == "__main__":
    main()
