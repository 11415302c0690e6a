import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from synapse.models import process
from synapse.models.base import CallError, Cause
from tests.harnesses import descendants, eventually, running

FAMILY = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
print(os.getpid(), *(child.pid for child in children), flush=True)
time.sleep(600)
"""
"""Three processes that ignore SIGTERM, one of them outside the group."""


def python(code, folder, **options):
    return asyncio.run(process.run([sys.executable, "-c", code], cwd=folder, seat="explore", **options))


def alive(pid):
    return psutil.pid_exists(pid) and running(psutil.Process(pid))


def test_a_large_brief_arrives_whole(tmp_path):
    brief = "é$(x)\n" * 300_000
    done = python("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())", tmp_path, stdin=brief)
    assert (done.code, done.out == brief) == (0, True)


def test_a_child_that_never_reads_still_answers(tmp_path):
    assert python("print('hi')", tmp_path, stdin="x" * 2_000_000).out == "hi\n"


def test_an_endless_writer_is_stopped(tmp_path):
    before = descendants()
    with pytest.raises(CallError, match="over the limit of 1 MB"):
        python("while True: print('x' * 9999)", tmp_path, limit=1_000_000)
    assert descendants() == before


def test_only_the_end_of_stderr_is_kept(tmp_path):
    done = python("import sys; sys.exit('x' * 5_000_000 + 'last')", tmp_path)
    assert (done.code, len(done.err), done.err[-5:]) == (1, process.STDERR_LIMIT, "last\n")


def test_a_grandchild_that_holds_the_pipes_is_ended_with_the_call(tmp_path):
    code = "import subprocess; print(subprocess.Popen(['sleep', '600']).pid)"
    assert not alive(int(python(code, tmp_path, stdin="x" * 2_000_000).out))


def test_a_daemon_that_holds_the_pipes_does_not_hang_the_call(tmp_path):
    code = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    done = python(code, tmp_path)
    os.kill(int(done.out), signal.SIGKILL)
    assert done.code == 0


def test_cancelling_ends_a_stubborn_tree(tmp_path):
    async def scenario():
        async with asyncio.timeout(None) as deadline:
            async with process.started([sys.executable, "-c", FAMILY], cwd=tmp_path, seat="a") as child:
                await child.wait(lambda: child.out.endswith(b"\n"))
                family.extend(psutil.Process(int(pid)) for pid in child.out.split())
                deadline.reschedule(0)
                await child.wait()

    family = []
    with pytest.raises(TimeoutError):
        asyncio.run(scenario())
    assert len(family) == 3
    eventually(lambda: not any(map(running, family)))


@pytest.mark.parametrize("steps", range(1, 5))
def test_cancelling_during_the_start_leaves_nothing(tmp_path, steps):
    async def scenario():
        task = asyncio.create_task(process.run(["sleep", "600"], cwd=tmp_path, seat="a"))
        for _ in range(steps):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    before = descendants()
    asyncio.run(scenario())
    assert descendants() == before


def test_children_and_folders_do_not_outlive_a_kill():
    code = f"""
import asyncio, sys
from synapse.models import process
async def main():
    with process.scratch() as folder:
        async with process.started([sys.executable, "-c", {FAMILY!r}], cwd=folder, seat="a") as child:
            await child.wait(lambda: child.out.endswith(b"\\n"))
            print(folder, flush=True)
            await child.wait()
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as synapse:
        folder = Path(synapse.stdout.readline().strip())
        family = psutil.Process(synapse.pid).children(recursive=True)
        synapse.kill()
    assert len(family) == 4  # The watchdog too.
    eventually(lambda: not any(map(running, family)) and not folder.exists())


def test_a_scratch_folder_is_removed_after_an_error():
    with pytest.raises(KeyError), process.scratch() as folder:
        (folder / "file").touch()
        raise KeyError
    assert not folder.exists()


def test_a_program_is_never_found_in_the_project(tmp_path, monkeypatch):
    (tmp_path / "planted").write_text("#!/bin/sh\n")
    (tmp_path / "planted").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", os.environ["PATH"]]))
    with pytest.raises(CallError) as caught:
        asyncio.run(process.run(["planted"], cwd=tmp_path, seat="a"))
    assert caught.value.cause is Cause.NOT_INSTALLED
    assert python("import shutil; print(shutil.which('planted'))", tmp_path).out == "None\n"


def test_a_program_that_cannot_start_is_a_call_error(tmp_path):
    (tmp_path / "broken").write_text("no first line")
    (tmp_path / "broken").chmod(0o755)
    with pytest.raises(CallError, match="cannot start"):
        asyncio.run(process.run([str(tmp_path / "broken")], cwd=tmp_path, seat="a"))


def test_variables_are_set_and_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("UNWANTED", "1")
    code = "import os; print(*map(os.getenv, ['SYNAPSE_SEAT', 'SYNAPSE_STAGE', 'UNWANTED', 'WANTED']))"
    done = python(code, tmp_path, stage="opinion", env={"UNWANTED": None, "WANTED": "yes"})
    assert done.out == "explore opinion None yes\n"


def test_several_event_loops_run_children_at_once(tmp_path):
    with ThreadPoolExecutor(6) as threads:
        replies = threads.map(lambda number: python(f"print({number})", tmp_path).out, range(6))
    assert list(map(int, replies)) == list(range(6))
