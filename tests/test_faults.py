"""Whatever goes wrong around a session, no finished reply is lost, and no wrong report exits 0."""

import errno
import os
import random
import sys
from collections import Counter

import pytest

import synapse
from synapse.session import folder as session_module
from tests.panel import opinion
from tests.sampling import is_quick

KILLED_AT = """
import os, sys
import synapse

countdown, mark = int(sys.argv[1]), sys.argv[2]

def die(event, arguments):
    global countdown
    touches = event in ("open", "os.rename", "os.mkdir", "os.rmdir") and mark in str(arguments[0])
    if touches or event == "subprocess.Popen":
        countdown -= 1
        if countdown == 0:
            os.kill(os.getpid(), 9)

sys.addaudithook(die)
synapse.run("Why?", synapse.Options(recipe="council", out=synapse.api.Path(mark)))
print(int(sys.argv[1]) - countdown)
"""
SCRIPT = {
    "opinion/panellist": opinion("Allow skew.", "Fix refresh today."),
    "rebuttal/panellist": "- [~strict] dispute: it is not.",
}


def essence(result):
    return result.agreement, result.agreements, result.conflicts, result.findings, result.critique, result.warnings


@pytest.mark.parametrize("quarter", range(4))
def test_killed_at_100_random_moments_a_session_resumes_to_the_same_result(panel, quarter, pytestconfig):
    """A moment is a step on the session's files, or the start of a process: all that a kill can fall between.

    The quick run, `-m "not real"`, takes the first 24 of the 100.
    """
    kills = 24 if is_quick(pytestconfig) else 100

    def run(moment, out):
        return panel.python(KILLED_AT, moment, out)

    panel.script(SCRIPT)
    moments = int(run(-1, "killed-never").stdout)
    expected = essence(synapse.load_result(synapse.find_session("killed-never")))
    for moment in random.Random(1).sample(range(1, moments), 100)[quarter:kills:4]:
        folder = panel.project / f"killed-{moment}"
        assert run(moment, folder.name).returncode == -9
        if not folder.exists():
            continue
        saved = [path for name in ("opinions", "rebuttals/1") for path in folder.glob(f"{name}/*.md")]
        saved += [path for path in (folder / "synthesis.json", folder / "critique.md") if path.exists()]
        events = []
        assert essence(synapse.resume(synapse.find_session(folder), listener=events.append)) == expected, moment
        assert Counter(event.kind for event in events)["asking"] == 8 - len(saved), moment


@pytest.fixture
def full_disk(monkeypatch):
    """Writes under the given folders fail from the first opinion on."""
    real, folders = session_module.write_text, []

    def write(path, text):
        if "briefs" not in path.parts and path.parent.name == "opinions" and any(map(path.is_relative_to, folders)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(path, text)

    monkeypatch.setattr(session_module, "write_text", write)
    monkeypatch.setattr("synapse.debate.calls.write_text", write)
    return folders


def test_on_a_full_disk_replies_wait_elsewhere_for_the_resume(panel, full_disk):
    full_disk.append(panel.project)
    with pytest.raises(synapse.SynapseError, match="No space left"):
        synapse.run("Why?")
    full_disk.clear(), panel.asked()
    assert synapse.resume(synapse.find_session()).agreement == 89
    assert panel.asked() == ["lead"]


def test_with_every_disk_full_the_replies_are_in_the_error(panel, full_disk):
    full_disk.append(panel.project.parents[1])
    with pytest.raises(synapse.SynapseError) as error:
        synapse.run("Why?")
    assert all(text in str(error.value) for text in ("cache never expires", "Log rejections", "JWT library"))


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_pipe_loses_nothing(panel, stream):
    reader, writer = os.pipe()
    os.close(reader)
    process = panel.start("run", "Why?", **{stream: writer})
    os.close(writer)
    assert not any("Traceback" in text or "Exception" in text for text in process.communicate() if text)
    assert synapse.load_result(synapse.find_session()).agreement == 89


def test_paths_with_spaces_and_accents_and_other_scripts(panel):
    panel.write("mon été/données é.py", "x = 1\n")
    panel.write("mon été/問題 1.md", "---\ndir: .\n---\n# لماذا 为什么 Почему?\n")
    panel.script({"opinion/general": "## Position\nДа 🙂\n\n## Claims\n- 缓存永不过期 (données é.py:1)\n- שלום"})
    result = panel.json("run", "mon été/問題 1.md")
    assert "为什么" in panel.session.name and "données é.py" in panel.calls()[0]["files"]
    found = {claim["text"]: claim["bad_citations"] for claim in result["findings"] if claim["seat"] == "general"}
    assert found == {"Да 🙂": [], "缓存永不过期 (données é.py:1)": [], "שלום": []}
    panel.cli("check")


@pytest.mark.skipif(sys.platform != "linux", reason="sets an address-space limit")
@pytest.mark.parametrize("how", ["problem", "attachment", "stdin", "config", "reply"])
def test_past_a_limit_the_refusal_needs_little_memory(panel, how):
    import resource

    huge = panel.write("huge.txt", "x" * 10_000)
    os.truncate(huge, 3_000_000_000)
    panel.configure(harnesses={"endless": {"command": ["yes"]}}, models=["endless"])
    arguments = {
        "problem": [huge],
        "attachment": ["Why?", "--file", huge],
        "stdin": ["-"],
        "config": ["Why?", "--config", huge],
        "reply": ["Why?"],
    }[how]

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))

    with huge.open() if how == "stdin" else open(os.devnull) as stdin:  # noqa: PTH123
        process = panel.start("validate", *arguments, stdin=stdin, preexec_fn=cap)
        error = process.communicate(timeout=120)[1]
    assert "limit of" in error and "Traceback" not in error
    assert process.returncode == (1 if how == "reply" else 2)
