import os
import threading
from pathlib import Path

import pytest

from synapse.cli import stdin
from synapse.files import as_text, decode, write_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_says_how_to_read(encoding):
    assert decode("\ufeffé\r\n中".encode(encoding), "x") == "é\n中"


def test_utf_16_without_its_mark_stays_readable_and_so_can_be_masked():
    assert as_text("password=x1".encode("utf-16-le")) == "password=x1"


def test_a_write_waits_for_a_reader_that_blocks_it(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(), PermissionError()]

    def as_on_windows(self, target):
        if refusals:
            raise refusals.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").read_text() == "new"


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of a pipe that is this process's standard input."""
    (reader, writer), saved = os.pipe(), os.dup(0)
    os.dup2(reader, 0)
    monkeypatch.setattr(stdin, "NOTICE", 0.01)
    with os.fdopen(writer, "wb") as file:
        yield file
    os.dup2(saved, 0)
    os.close(saved)
    os.close(reader)


def test_a_slow_pipe_is_waited_for(pipe):
    threading.Timer(0.1, lambda: (pipe.write(b"caf\xe9\0\r\n"), pipe.close())).start()
    assert stdin.read_stdin(asked=False) == "caf\ufffd␀\n"


def test_a_silent_pipe_is_an_empty_one(pipe, monkeypatch):
    monkeypatch.setattr(stdin, "PATIENCE", 0.05)
    assert stdin.read_stdin(asked=False) == ""
