"""`review --fail-on block` from end to end, on a panel that accepts whatever it is shown."""

import pytest

from tests.panel import opinion
from tests.project.trees import commit, git, noise

GATE = ("review", "--base", "main", "--fail-on", "block")
FAULT = 'os.system(request.args["cmd"])'


@pytest.fixture
def panel(panel):
    accept = opinion("accept: it is fine.", "Nothing is wrong.")
    seats = ("opinion", "opinion/explore", "opinion/general", "opinion/research")
    panel.script(dict.fromkeys(seats, accept) | {"synthesis": {"group": {"agreements": [], "conflicts": []}}})
    panel.configure({"context": 32_000})
    git(commit(panel.project), "branch", "-M", "main")
    git(panel.project, "checkout", "-b", "feature")
    return panel


def change(panel, files):
    for name, text in files.items():
        panel.write(name, text)
    commit(panel.project)


def test_a_fault_between_two_lock_files_reaches_every_seat(panel):
    lock = f"{noise(150)}\n" * 600
    change(panel, {"package-lock.json": lock, "server/app.py": FAULT, "uv.lock": lock})
    assert "package-lock.json" in panel.cli(*GATE).stdout
    assert all(FAULT in call["brief"] for call in panel.calls("opinion"))


def test_the_gate_holds_and_names_what_was_cut_or_withheld(panel):
    change(panel, {"long.py": f"{noise(150)}\n" * 900, "short.py": FAULT, ".npmrc": "a=b"})
    assert "no seat saw all of .npmrc, long.py" in panel.cli(*GATE, code=4).stderr


def test_an_empty_pipe_costs_nothing(panel):
    assert "nothing to review" in panel.cli("review", "Is this safe?", stdin="", code=2).stderr
    assert not panel.calls()
