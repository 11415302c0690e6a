"""Runs Python code in forks of a process that has imported Synapse, since that takes longer than most commands do.

Each command still is a process of its own, with real pipes, its own environment and folder, and a real exit code.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

SUPPORTED = sys.platform == "linux"
"""Windows cannot fork, and on macOS a fork may crash in the system's libraries."""
LEFT_TO_EACH_COMMAND = ("synapse.__main__", "synapse.tui", "synapse.web", "synapse.mcp", "synapse.models.local")
LAZY_LIBRARIES = ("markdown_it", "psutil", "jinja2.sandbox", "yaml", "concurrent.futures.thread")
LONGEST_MESSAGE = 1_000_000

_idle = defaultdict(list)
"""The servers that are free, by the variables that Python read when they started."""


class Server:
    """The tests' end of a process that forks one command at a time."""

    def __init__(self):
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            # Python sets its streams up for what they are at the start, so they have to be pipes, as a command's are.
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], **pipes)
        atexit.register(self.close)

    def close(self):
        self.socket.close()
        self.process.communicate()

    def start(self, source, arguments, cwd, streams):
        request = {"source": source, "arguments": arguments, "cwd": str(cwd), "variables": dict(os.environ)}
        socket.send_fds(self.socket, [json.dumps(request).encode()], streams)
        for stream in streams:
            os.close(stream)
        return self.number(None)

    def number(self, timeout):
        """The server sends the command's process id, and later its exit code."""
        self.socket.settimeout(timeout)
        message = self.socket.recv(100)
        assert message, self.process.stderr.read().decode()
        return int(message)


def run(source, arguments, cwd, stdin=None, timeout=180):
    """Like `python -c SOURCE ARGUMENTS`, with the output captured. With `stdin=None` it reads the null device."""
    arguments = [str(argument) for argument in arguments]
    if not SUPPORTED:
        feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
        command = [sys.executable, "-c", source, *arguments]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=timeout, **feed)
    idle = _idle[frozenset(item for item in os.environ.items() if item[0].startswith(("PYTHON", "LC_", "LANG")))]
    try:
        server = idle.pop()
    except IndexError:
        server = Server()
    their_in, our_in = (os.open(os.devnull, os.O_RDWR), None) if stdin is None else os.pipe()
    (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe()
    pid = server.start(source, arguments, Path(cwd).absolute(), [their_in, their_out, their_err])
    with ThreadPoolExecutor() as threads:
        out, err = threads.submit(_read, our_out), threads.submit(_read, our_err)
        if stdin is not None:
            threads.submit(_write, our_in, stdin.encode())
        try:
            code = server.number(timeout)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
    idle.append(server)
    return subprocess.CompletedProcess(arguments, code, out.result(), err.result())


def _read(descriptor):
    with os.fdopen(descriptor, encoding="utf-8") as pipe:
        return pipe.read()


def _write(descriptor, data):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _import_all(package):
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if module.name not in LEFT_TO_EACH_COMMAND:
            imported = importlib.import_module(module.name)
            if module.ispkg:
                _import_all(imported)


def _warm_up():
    """Do once what every command would do again."""
    import typer.main

    import synapse.cli

    _import_all(synapse)
    for library in LAZY_LIBRARIES:
        with suppress(ImportError):
            importlib.import_module(library)
    typer.main.get_command = functools.cache(typer.main.get_command)
    typer.main.get_command(synapse.cli.app)


def _serve(tests):
    _warm_up()
    os.fsync = lambda descriptor: None  # Only a power cut could tell the difference.
    gc.freeze()  # Otherwise each fork's first collection would copy all of the memory.
    while True:
        message, streams, _, _ = socket.recv_fds(tests, LONGEST_MESSAGE, 3)
        if not message:
            os._exit(0)
        pid = os.fork()
        if pid == 0:
            tests.close()
            request = json.loads(message)
            _become(streams, request["arguments"], request["cwd"], request["variables"])
            os._exit(_execute(request["source"]))
        for stream in streams:
            os.close(stream)
        tests.send(b"%d" % pid)
        tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(streams, arguments, cwd, variables):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    tempfile.tempdir = None
    sys.argv[:] = ["-c", *arguments]


def _execute(source):
    """Run the code and end as Python does, except for the slow freeing of every object. Gives the exit code."""
    code = 0
    try:
        exec(source, {"__name__": "__main__"})
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        code = traceback.format_exc()
    if not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
