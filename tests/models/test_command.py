import asyncio
import sys
from pathlib import Path

import pytest

from synapse.config import Config, Entry
from synapse.models.base import Call, CallError, Cause
from synapse.models.pool import Pool
from tests.harnesses import descendants


def pool(code, *arguments, **entry):
    return Pool(Config(harnesses={"mine": Entry(command=[sys.executable, "-c", code, *arguments], **entry)}))


def ask(pool, name="mine", **call):
    return asyncio.run(pool.ask(name, Call("# Brief {model}", "explore", "opinion", "", **call)))


def failure(*arguments, **call):
    with pytest.raises(CallError) as caught:
        ask(*arguments, **call)
    return caught.value


def test_the_brief_goes_in_and_the_reply_comes_out_with_unknown_usage():
    reply = ask(pool("import os; print(input(), os.environ['SYNAPSE_SEAT'], os.environ['SYNAPSE_STAGE'])"))
    assert (reply.text, reply.tokens_in, reply.cost) == ("# Brief {model} explore opinion\n", None, None)


def test_the_model_is_plain_text():
    echo = pool("import sys; print(sys.argv[1:])", "--model={model}", "{other}")
    assert ask(echo, "mine:a:b $(id) {0}").text == "['--model=a:b $(id) {0}', '{other}']\n"


def test_a_missing_model_is_refused():
    error = failure(pool("print(1)", "{model}"))
    assert (error.cause, error.fix) == (Cause.UNKNOWN_MODEL, "Write mine:MODEL.")


def test_a_missing_program_is_known_before_any_call():
    absent = Pool(Config(harnesses={"mine": Entry(command=["no-such-program"])})).absent("mine")
    assert absent.cause is Cause.NOT_INSTALLED


def test_it_runs_in_the_snapshot_or_else_in_an_empty_folder(tmp_path):
    (tmp_path / "app.py").touch()
    where = pool("import os; print(os.getcwd(), os.listdir())")
    assert ask(where, project=tmp_path).text == f"{tmp_path} ['app.py']\n"
    folder, files = ask(where).text.split()
    assert (files, Path(folder).exists()) == ("[]", False)


def test_tools_and_context_come_from_the_entry():
    plain, able = pool("").find("mine")[0], pool("", tools=True, context=4000).find("mine")[0]
    assert (plain.tools, plain.context(""), able.tools, able.context("")) == (False, None, True, 4000)


@pytest.mark.parametrize(
    ("said", "cause", "tries"),
    [
        ("Error code: 401 - bad key", Cause.NOT_LOGGED_IN, 1),
        ("HTTP 402", Cause.NO_CREDIT, 1),
        ("HTTP 500", Cause.FAILED, 3),
        ("no such option", Cause.FAILED, 1),
    ],
)
def test_a_failure_is_named_and_retried_only_if_transient(tmp_path, said, cause, tries):
    code = f"import sys; open('tries', 'a').write('x'); print('half a reply'); sys.exit('noise\\n' * 999 + {said!r})"
    error = failure(pool(code), project=tmp_path)
    assert (error.cause, len((tmp_path / "tries").read_text())) == (cause, tries)
    assert error.detail.startswith("mine exited with code 1")
    assert error.detail.endswith(said)


def test_a_throttled_command_is_asked_again(tmp_path):
    code = "import os, sys\nif os.listdir(): print('ok')\nelse: os.mkdir('tried'); sys.exit('429 Too Many Requests')"
    assert ask(pool(code), project=tmp_path).text == "ok\n"


def test_silence_is_an_empty_reply():
    assert failure(pool("print()")).cause is Cause.EMPTY


def test_a_hang_times_out_and_leaves_nothing():
    before = descendants()
    assert failure(pool("import time; time.sleep(600)"), timeout=0.3).cause is Cause.TIMED_OUT
    assert descendants() == before
