"""How many files of real projects are masked, and how long a snapshot takes: python -m benchmarks.masking FOLDER..."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from synapse.files import as_text
from synapse.project.snapshot import take


def processor_time() -> float:
    """Git's included."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(project: Path) -> str:
    with tempfile.TemporaryDirectory() as into:
        start, cpu = time.perf_counter(), processor_time()
        snapshot = take(project, Path(into))
        seconds, cpu = time.perf_counter() - start, processor_time() - cpu
        masked = size = 0
        for name in snapshot.files:
            copy = (snapshot.root / name).read_bytes()
            masked += copy.count(b"[masked]") > as_text((project / name).read_bytes()).count("[masked]")
            size += len(copy)
    return f"| {project.name} | {len(snapshot.files):,} | {size / 1e6:.0f} | {masked} | {seconds:.2f} | {cpu:.2f} |"


def main() -> None:
    print("| Project | Files | MB | Masked | Seconds | Processor seconds |\n|---|---|---|---|---|---|")
    for folder in sys.argv[1:]:
        print(measure(Path(folder).resolve()))


if __name__ == "__main__":
    main()
