"""Stands in for the program `synapse`: python fork_client.py ADDRESS ARGUMENTS. See forks.py.

It hands its streams, folder and environment to a fork, passes signals on, and ends with the fork's exit code.
It imports the C halves of `signal` and `socket`, since the whole modules would double the time that it takes.
"""

import _signal
import _socket
import marshal
import os
import struct
import sys

COMMAND_LINE = "import synapse.__main__"


def start(address, source, arguments, cwd, streams):
    """Gives the connection and the fork's process id. Closing the connection kills the fork."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    connection.connect(address)
    request = {"source": source, "arguments": arguments, "cwd": cwd, "variables": dict(os.environ)}
    descriptors = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", *streams))
    connection.sendmsg([marshal.dumps(request)], [descriptors])
    return connection, number(connection)


def number(connection):
    """The server sends the fork's process id, and later its exit code."""
    return int(connection.recv(100))


def main():
    connection, pid = start(sys.argv[1], COMMAND_LINE, sys.argv[2:], os.getcwd(), [0, 1, 2])  # noqa: PTH109
    for signal in (_signal.SIGINT, _signal.SIGTERM):
        _signal.signal(signal, lambda signal, frame: os.kill(pid, signal))
    code = number(connection)
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
