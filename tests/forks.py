"""Runs Python code in forks of a process that has imported Synapse, since that takes longer than most commands do.

Each command still is a process of its own, with real pipes, its own environment and folder, and a real exit code.
"""

import atexit
import functools
import gc
import importlib
import marshal
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from tests import fork_client, shortcuts

SUPPORTED = sys.platform == "linux"
"""Windows cannot fork, and on macOS a fork may crash in the system's libraries."""
LEFT_TO_EACH_COMMAND = ("synapse.__main__", "synapse.tui", "synapse.web", "synapse.mcp", "synapse.models.local")
LAZY_LIBRARIES = ("markdown_it", "psutil", "jinja2.sandbox", "yaml", "concurrent.futures.thread")
LONGEST_MESSAGE = 1_000_000
REHEARSAL = ("run problem.md", "check", "decide --pick 1=1", "run Why? --recipe council --json", "validate Why?")
TEMPORARY = tempfile.gettempdir()
WEB, MCP = "synapse.web.server", "synapse.mcp"

_servers = {}
"""Addresses, by the further modules that the server has imported and the variables that Python read at its start."""


def _key(modules):
    return modules, frozenset(item for item in os.environ.items() if item[0].startswith(("PYTHON", "LC_", "LANG")))


def address(*modules):
    """Of a server that has imported these modules too. It is started if there is none, and lives as long as we do."""
    if _key(modules) not in _servers:
        _servers[_key(modules)] = _start_server(modules)
    return _servers[_key(modules)]


def adopt(addresses):
    """Use the servers of another process, given by their modules."""
    _servers.update({_key(modules): address for modules, address in addresses.items()})


def _start_server(modules):
    folder = tempfile.TemporaryDirectory(prefix="forks-", dir=TEMPORARY, ignore_cleanup_errors=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"{folder.name}/socket")
        listener.listen()
        command = [sys.executable, "-m", "tests.forks", str(listener.fileno()), *modules]
        # Python sets its streams up for what they are at the start, so they have to be pipes, as a command's are.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, cwd=Path(__file__).parents[1], pass_fds=[listener.fileno()], **pipes)
        atexit.register(_stop_server, process, folder)
        return listener.getsockname()


def _stop_server(process, folder):
    sys.stderr.write(process.communicate()[1].decode())
    folder.cleanup()


def program(*modules):
    """A command that does what `synapse` does, for a shell or a client to start. The modules are already imported."""
    if not SUPPORTED:
        return [sys.executable, "-m", "synapse"]
    return [sys.executable, "-I", "-S", fork_client.__file__, address(*modules)]


def run(source, arguments, cwd, stdin=None, timeout=180):
    """Like `python -c SOURCE ARGUMENTS`, with the output captured. With `stdin=None` it reads the null device."""
    arguments = [str(argument) for argument in arguments]
    if not SUPPORTED:
        feed = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
        command = [sys.executable, "-c", source, *arguments]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=timeout, **feed)
    their_in, our_in = (os.open(os.devnull, os.O_RDWR), None) if stdin is None else os.pipe()
    (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe()
    streams = [their_in, their_out, their_err]
    connection, _ = fork_client.start(address(), source, arguments, str(Path(cwd).absolute()), streams)
    for stream in streams:
        os.close(stream)
    with ThreadPoolExecutor() as threads, closing(connection):
        out, err = threads.submit(_read, our_out), threads.submit(_read, our_err)
        if stdin is not None:
            threads.submit(_write, our_in, stdin.encode())
        connection.settimeout(timeout)
        code = fork_client.number(connection)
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


def _warm_up(modules):
    """Do once what every command would do again."""
    import typer.main

    import synapse.cli

    _import_all(synapse)
    for library in (*LAZY_LIBRARIES, *modules):
        with suppress(ImportError):
            importlib.import_module(library)
    shortcuts.take()
    typer.main.get_command = functools.cache(typer.main.get_command)
    _rehearse(typer.main.get_command(synapse.cli.app))


def _rehearse(app):
    """Debates in a scratch project compile the patterns, templates and options that most commands need."""
    from synapse.models import process
    from tests.panel import Panel

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        panel = Panel(Path(folder))
        os.chdir(panel.project)
        variables = {"HOME": folder, "PATH": os.defpath, "SYNAPSE_CONFIG": str(panel.config)}
        with patch.dict(os.environ, variables, clear=True), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            for line in REHEARSAL:
                with suppress(SystemExit):
                    app.main(line.split(), prog_name="synapse")
    # Each fork has to start a watchdog of its own.
    atexit.unregister(process._watchdog.communicate)
    process._watchdog.communicate()
    process._watchdog = None


def _serve(descriptor, *modules):
    """Fork for each connection, until the tests close this process's input."""
    listener = socket.socket(fileno=int(descriptor))
    tests = os.dup(0)
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)  # The rehearsal would wait for piped text.
    gc.disable()
    _warm_up(modules)
    gc.freeze()  # Otherwise each fork's first collection would copy all of the memory.
    gc.enable()
    forks = {}  # By connection: the process id, and a descriptor that is readable once the process has ended.
    while True:
        ready, _, _ = select.select([tests, listener, *forks, *(ended for _, ended in forks.values())], [], [])
        for connection, (pid, ended) in list(forks.items()):
            if ended in ready or connection in ready or tests in ready:
                os.kill(pid, signal.SIGKILL)  # It has ended already, or nobody waits for it any more.
                with connection, suppress(ConnectionError):
                    connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                os.close(ended)
                del forks[connection]
        if tests in ready:
            os._exit(0)
        if listener in ready:
            connection, _ = listener.accept()
            pid = _fork(connection, [listener, *forks])
            forks[connection] = pid, os.pidfd_open(pid)


def _fork(connection, others):
    message, streams, _, _ = socket.recv_fds(connection, LONGEST_MESSAGE, 3)
    pid = os.fork()
    if pid == 0:
        for inherited in (connection, *others):
            inherited.close()
        request = marshal.loads(message)
        _become(streams, request["arguments"], request["cwd"], request["variables"])
        os._exit(_execute(request["source"]))
    for stream in streams:
        os.close(stream)
    with suppress(ConnectionError):
        connection.send(b"%d" % pid)
    return pid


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
    _serve(*sys.argv[1:])
