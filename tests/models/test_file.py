import asyncio
import os
import sys
import time

import pytest

from synapse.config import Config
from synapse.errors import BadInput
from synapse.models import file
from synapse.models.base import REPLY_LIMIT, Call, CallError, Cause
from synapse.models.pool import Pool


def whole(text):
    return text.endswith("END")


def ask(path, timeout=60):
    call = Call("brief", "explore", "opinion", "", timeout=timeout, reply_path=path, whole=whole)
    return asyncio.create_task(Pool(Config()).ask("file", call))


def date(path, seconds):
    os.utime(path, (time.time() + seconds,) * 2)


async def still_waiting(task):
    done, _ = await asyncio.wait([task], timeout=1)
    return not done


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Only a file that looks whole, or is dated over an hour ago, can settle during a test."""
    monkeypatch.setattr(file, "QUIET_OTHER", 3600)
    return tmp_path / "explore.md"


@pytest.mark.parametrize("start", [b"", b"\n", b"caf", b"caf\xc3"])
def test_a_half_written_reply_is_not_taken(path, start):
    async def scenario():
        task = ask(path)
        path.write_bytes(start)
        assert await still_waiting(task)
        path.write_bytes("café END".encode())
        return await task

    assert asyncio.run(scenario()).text == "café END"


def test_a_reply_left_open_in_a_pager_is_taken(path):
    path.write_text("one END")
    with path.open():
        assert asyncio.run(asyncio.wait_for(file.settled(path, whole), 60)) == "one END"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells whether a file has a writer.")
def test_a_reply_is_not_taken_while_its_writer_holds_it_open(path):
    async def scenario():
        with path.open("w") as writer:
            print("one END", end="", file=writer, flush=True)
            date(path, -7200)
            task = ask(path)
            assert await still_waiting(task)
            writer.write(" two END")
        return await task

    assert asyncio.run(scenario()).text == "one END two END"


@pytest.mark.parametrize(("text", "seconds"), [("no headings", -7200), ("END", 7200)])
def test_an_old_reply_and_one_dated_in_the_future_are_taken(path, text, seconds):
    path.write_text(text)
    date(path, seconds)
    assert asyncio.run(asyncio.wait_for(file.settled(path, whole), 60)) == text


def test_a_reply_that_never_looks_whole_is_taken_once_it_is_quiet(path, monkeypatch):
    monkeypatch.setattr(file, "QUIET_OTHER", 0.6)
    path.write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    assert asyncio.run(file.settled(path, whole)) == "one\ntwo"


def test_a_missing_or_blank_file_is_no_reply(path):
    assert asyncio.run(file.settled(path, whole)) is None
    for blank in (b"", b"\xef\xbb\xbf\r\n"):
        path.write_bytes(blank)
        assert asyncio.run(file.settled(path, whole)) is None


@pytest.mark.parametrize(
    ("data", "message"), [(b"\xe9 END", "not UTF-8"), (b"x" * (REPLY_LIMIT + 1), "limit")], ids=["latin-1", "huge"]
)
def test_a_bad_file_is_bad_input_and_stays_as_it_is(path, data, message):
    path.write_bytes(data)
    date(path, -7200)

    async def scenario():
        await ask(path)

    with pytest.raises(BadInput, match=message):
        asyncio.run(scenario())
    assert path.read_bytes() == data


def test_32_seats_each_get_the_reply_that_is_renamed_into_place(tmp_path):
    async def scenario():
        tasks = [ask(tmp_path / f"{seat}.md") for seat in range(32)]
        assert await still_waiting(tasks[0])
        for seat in range(32):
            (tmp_path / "draft").write_text(f"{seat} END")
            (tmp_path / "draft").replace(tmp_path / f"{seat}.md")
        return [reply.text for reply in await asyncio.gather(*tasks)]

    assert asyncio.run(scenario()) == [f"{seat} END" for seat in range(32)]


def test_the_deadline_ends_the_wait(path):
    async def scenario():
        await ask(path, timeout=0.3)

    with pytest.raises(CallError) as caught:
        asyncio.run(scenario())
    assert caught.value.cause == Cause.TIMED_OUT
