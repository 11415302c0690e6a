"""The local seat, on a real model that is small enough to be quick."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from synapse.config import Config
from synapse.models.base import Call, CallError, Cause
from synapse.models.local import seat as local
from synapse.models.local import worker as local_worker
from synapse.models.pool import Pool

pytest.importorskip("mistralrs")

TINY = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
CALL = Call("Write a long story about a clock.", "explore", "opinion", "You are helpful.")


@pytest.fixture(autouse=True)
def short_replies(monkeypatch):
    monkeypatch.setattr(local, "TEXT_TOKENS", 5)
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")  # its threads spin, which is very slow on a busy machine


def in_pool(scenario):
    async def run():
        async with Pool(Config()) as pool:
            return await scenario(pool)

    return asyncio.run(run())


def failure(name):
    with pytest.raises(CallError) as caught:
        in_pool(lambda pool: pool.ask(name, CALL))
    return caught.value


def workers():
    return [child for child in psutil.Process().children() if local_worker.__name__ in child.cmdline()]


@pytest.mark.real
def test_one_quiet_load_answers_every_kind_of_call(capfd, tmp_path, monkeypatch):
    (tmp_path / "mistralrs.py").write_text("raise SystemExit('the current folder was imported')")
    monkeypatch.chdir(tmp_path)
    lines = []
    call = replace(CALL, notify=lines.append)
    choice = {"enum": ["fast", "slow"]}
    schema = {"type": "object", "properties": {"clock": choice}, "required": ["clock"], "additionalProperties": False}
    calls = [replace(call, brief="clock " * 9000), call, replace(call, schema=schema)]

    too_long, story, held = in_pool(
        lambda pool: asyncio.gather(*(pool.ask(TINY, each) for each in calls), return_exceptions=True)
    )

    assert too_long.cause == Cause.TOO_LONG
    assert (story.cut_off, story.tokens_out, story.cost, story.model) == (True, 5, 0.0, TINY)
    assert story.tokens_in > 10
    assert "this machine" in story.note
    assert json.loads(held.text) in ({"clock": "fast"}, {"clock": "slow"})
    assert not held.cut_off
    assert lines.count("loading the model") == 1
    assert capfd.readouterr() == ("", "")
    assert not workers()


@pytest.mark.real
@pytest.mark.parametrize("moment", ["loading the model", "reading the brief"])
def test_cancelling_leaves_nothing_running_and_the_next_call_works(moment):
    async def scenario(pool):
        task = asyncio.create_task(pool.ask(TINY, replace(CALL, notify=lambda line: line == moment and task.cancel())))
        await asyncio.wait([task])
        assert task.cancelled()
        assert not workers()
        return await pool.ask(TINY, CALL)

    assert in_pool(scenario).text


@pytest.mark.real
def test_a_model_that_the_system_kills_is_a_clear_error():
    call = replace(CALL, notify=lambda line: line == "loading the model" and workers()[0].kill())
    with pytest.raises(CallError, match="too little memory"):
        in_pool(lambda pool: pool.ask(TINY, call))


def test_the_wait_for_a_turn_does_not_count_against_the_timeout(monkeypatch):
    """Three calls of 400 s each, with a timeout of 600 s. The test moves the clock, so they take no real time."""
    elapsed, under_way = 0, []

    async def exchange(worker, request, notify):
        nonlocal elapsed
        under_way.append(request)
        await asyncio.sleep(0.01)
        elapsed += 400
        await asyncio.sleep(0.01)
        assert under_way == [request]
        under_way.clear()
        return {"text": "An answer."}

    async def scenario(pool):
        loop = asyncio.get_running_loop()
        clock = loop.time
        loop.time = lambda: clock() + elapsed
        return await asyncio.gather(*(pool.ask(TINY, replace(CALL, timeout=600)) for _ in range(3)))

    monkeypatch.setattr(local, "WORKER_COMMAND", [sys.executable, "-c", "input()"])
    monkeypatch.setattr(local._Worker, "exchange", exchange)
    assert [reply.text for reply in in_pool(scenario)] == ["An answer."] * 3


def test_the_model_ends_when_its_parent_is_gone():
    command = [sys.executable, "-m", local_worker.__name__]
    assert subprocess.run(command, input=b"", timeout=60).returncode == 0


@pytest.mark.real
def test_a_name_that_is_no_model_is_a_clear_error():
    assert failure("local:not/a/model").cause == Cause.UNKNOWN_MODEL


def test_a_folder_with_only_code_and_pickles_is_refused(tmp_path):
    for name in ("config.json", "modeling.py", "pytorch_model.bin"):
        (tmp_path / name).write_text("{}")
    assert "no .safetensors weights" in str(failure(f"local:{tmp_path}"))


def test_a_broken_model_is_a_clear_error(tmp_path):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    assert f"cannot load {tmp_path}" in str(failure(f"local:{tmp_path}"))


def test_a_model_larger_than_memory_is_refused():
    with pytest.raises(CallError, match="Name a smaller model"):
        local_worker._check_weights("huge", 3 * psutil.virtual_memory().total)


def test_a_first_run_without_a_network_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "Check the network" in failure(TINY).fix


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    assert "[local]" in failure("local").fix
