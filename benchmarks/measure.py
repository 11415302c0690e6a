"""Wall time, CPU time and peak memory of whole process trees."""

import os
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Sample(NamedTuple):
    wall: float
    cpu: float
    """Seconds, of every descendant that its parent waited for."""
    memory: float
    """MB: the largest sum of the descendants' resident sets, looked at every 20 ms."""


def run(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """The command's stdout. A failure ends the benchmark, so that no broken run is measured."""
    with tempfile.TemporaryFile() as out:  # Some programs exit before a pipe has taken all they wrote.
        done = subprocess.run(command, cwd=cwd, env=env, input=stdin.encode(), stdout=out, stderr=subprocess.PIPE)
        if done.returncode:
            raise subprocess.SubprocessError(f"{command} exited with {done.returncode}:\n{done.stderr.decode()}")
        out.seek(0)
        return out.read().decode()


def _cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _only_forked(process: psutil.Process) -> bool:
    """Until it starts its own program, a child reports its parent's memory, which would be counted twice."""
    parent = process.parent()
    return parent is not None and process.cmdline() == parent.cmdline()


def _peak(stop: threading.Event) -> float:
    peak = 0
    while not stop.wait(0.02):
        total = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if not _only_forked(process):
                    total += process.memory_info().rss
        peak = max(peak, total)
    return peak / 1e6


def measure(work: Callable[[], object]) -> Sample:
    """What the processes that `work` starts, and waits for, use. This process itself is not counted."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(_peak, stop)
        wall, cpu = time.perf_counter(), _cpu()
        try:
            work()
            wall, cpu = time.perf_counter() - wall, _cpu() - cpu
        finally:
            stop.set()
    return Sample(wall, cpu, peak.result())


def compare(works: Mapping[str, Callable[[], object]], runs: int = 5) -> dict[str, Sample]:
    """Print and return each work's medians, after one warm-up."""
    for work in works.values():
        work()
    return summarise(take_turns(works, runs))


def take_turns(works: Mapping[str, Callable[[], object]], runs: int) -> dict[str, list[Sample]]:
    """The works take turns, so that noise falls on all alike."""
    rounds = [{name: measure(work) for name, work in works.items()} for _ in range(runs)]
    return {name: [samples[name] for samples in rounds] for name in works}


def summarise(
    samples: Mapping[str, Sequence[Sample]], more: Mapping[str, Mapping[str, str]] | None = None, digits: int = 2
) -> dict[str, Sample]:
    """Print and return each work's medians. `more` holds further columns: by heading, then by work."""
    medians, rows, more = {}, [], more or {}
    for name, taken in samples.items():
        columns = list(zip(*taken, strict=True))
        medians[name] = Sample(*map(statistics.median, columns))
        rows.append([name, *(cells[name] for cells in more.values()), *map(_spread, columns, (digits, digits, 0))])
    runs = max(map(len, samples.values()))
    print(f"Median (least to most) of {runs} runs on {os.cpu_count()} cores, at load {os.getloadavg()[0]:.1f}:\n")
    table(["", *more, "wall s", "CPU s", "peak MB"], rows)
    return medians


def _spread(values: Sequence[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table."""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows, strict=True)]
    for row in (head, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    print()
