"""Finds a child's process tree. Run as a script, it clears up after a Synapse that was killed.

The script reads what to clear up from stdin, and acts when that pipe closes. Until then it imports nothing, so that it
costs a few milliseconds.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

GRACE = 2.0
"""Seconds between SIGTERM and SIGKILL."""


class Tree:
    """A child that leads a session, the rest of that session, and their descendants, wherever those have gone."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.seen: set[psutil.Process] = set()

    def running(self) -> "list[psutil.Process]":
        from contextlib import suppress

        import psutil

        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if (os.getsid(pid) if os.name == "posix" else pid) == self.pid:
                    self.seen.add(psutil.Process(pid))
        running = set()
        for process in self.seen:
            with suppress(psutil.Error):
                if process not in running and process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    running |= {process, *process.children(recursive=True)}
        self.seen = running
        return list(running)

    def end(self, *, force: bool) -> None:
        from contextlib import suppress

        import psutil

        for process in self.running():
            with suppress(psutil.Error):
                (process.kill if force else process.terminate)()
        if force and self.seen and os.name == "posix":
            with suppress(OSError):
                os.killpg(self.pid, 9)  # Reaches whatever was forked since the look.


def main() -> None:
    """Each line is + or -, then a process id, or a colon and a folder's path in hex."""
    left = set()
    for line in sys.stdin.buffer:
        if line.startswith(b"+"):
            left.add(line[1:].strip().decode())
        else:
            left.discard(line[1:].strip().decode())
    if not left:
        return
    sys.path[:] = sys.argv[1:]
    import shutil
    import time

    trees = [Tree(int(item)) for item in left if item.isdigit()]
    for tree in trees:
        tree.end(force=False)
    deadline = time.monotonic() + GRACE
    while time.monotonic() < deadline and any(tree.running() for tree in trees):
        time.sleep(0.02)
    for tree in trees:
        tree.end(force=True)
    for item in left:
        if item.startswith(":"):
            shutil.rmtree(os.fsdecode(bytes.fromhex(item[1:])), ignore_errors=True)


if __name__ == "__main__":
    main()
