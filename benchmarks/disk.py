"""A disk that can be filled: a small tmpfs in a mount namespace of our own, or else a limit on the size of files."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

_UNSHARE = ["unshare", "--map-root-user", "--mount"]
_MOUNT = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs"]
_INSIDE = "SYNAPSE_BENCHMARK_MOUNTS"
TMPFS = _INSIDE in os.environ
POSSIBLE = TMPFS or hasattr(psutil.Process, "rlimit")
METHOD = "an 8 MB tmpfs with HOME, TMPDIR and the project on it" if TMPFS else "a limit of 0 bytes on file size"


def enter_namespace() -> None:
    """Start this program afresh with mounts of its own, if the system permits that."""
    if TMPFS or not shutil.which("unshare"):
        return
    with tempfile.TemporaryDirectory() as folder:
        refused = subprocess.run([*_UNSHARE, *_MOUNT, folder], capture_output=True).returncode
    if not refused:
        os.execvpe("unshare", [*_UNSHARE, sys.executable, *sys.orig_argv[1:]], {**os.environ, _INSIDE: "1"})


@contextmanager
def small(folder: Path, wanted: bool) -> Iterator[None]:
    if mounts := wanted and TMPFS:
        subprocess.run([*_MOUNT, folder], check=True)
    try:
        yield
    finally:
        if mounts:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder: Path, pid: int) -> None:
    if not TMPFS:
        psutil.Process(pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
        return
    try:
        (folder / "filler").write_bytes(bytes(9 << 20))
    except OSError as error:
        if error.errno == errno.ENOSPC:
            return
    raise RuntimeError(f"{folder} could not be filled")


def free(folder: Path) -> None:
    (folder / "filler").unlink(missing_ok=True)
