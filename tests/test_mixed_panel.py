"""One session on opencode, claude, codex, copilot, gemini and an HTTP endpoint together, all real clients."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from synapse.files import write_text
from tests.harnesses import environment, opencode
from tests.harnesses.clis import CLIS, log_in
from tests.mock import Mock

MODELS = ("opencode:mock/a", *CLIS, "office:a")
KINDS = [model.partition(":")[0] for model in MODELS]
QUESTION = "Why does @login fail for $user in auth.py?"


def model(kind):
    def respond(request):
        if "# Synapse brief: synthesis" not in request.prompt:
            return f"## Position\nAllow for clock skew.\n\n## Claims\n- Only {kind} saw this.\n"
        positions = re.findall(r"(?m)^\[([A-Z]1)\]", request.prompt)
        return json.dumps({"answer": "Add leeway.", "agreements": [{"point": "Clock skew", "claims": positions}]})

    return respond


@pytest.mark.real
def test_six_kinds_of_seat_share_one_session(tmp_path):
    project, session = tmp_path / "project", tmp_path / "session"
    write_text(project / "auth.py", "LEEWAY = 0\n")
    variables = environment(tmp_path, "opencode", *CLIS, PYTHONPATH=str(Path(__file__).parents[1]))
    with ExitStack() as stack:
        mocks = {kind: stack.enter_context(Mock(model(kind))) for kind in KINDS}
        opencode.configure(variables, mocks["opencode"])
        for name in CLIS:
            log_in(name, variables, mocks[name])
        config = tmp_path / "config.yaml"
        write_text(config, f"harnesses:\n  office: {{base_url: '{mocks['office'].url}/v1'}}\n")
        command = [sys.executable, "-m", "synapse", "run", QUESTION, "--dir", project, "--out", session, "--json"]
        command += ["--config", config, *(f"--model={name}" for name in MODELS)]
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    kinds = {seat["name"]: seat["model"].partition(":")[0] for seat in result["seats"] if seat["answered"]}
    assert list(kinds.values()) == KINDS, done.stderr
    assert (result["answer"], result["agreement"]) == ("Add leeway.", 100)
    assert [sorted(point["seats"]) for point in result["agreements"]] == [sorted(kinds)]
    findings = {kinds[claim["seat"]]: claim["text"] for claim in result["findings"]}
    assert findings == {kind: f"Only {kind} saw this." for kind in KINDS}
    for kind, mock in mocks.items():
        opinion = mock.requests[0].prompt
        assert QUESTION in opinion
        assert "saw this" not in opinion
        assert ("LEEWAY = 0" in opinion) == (kind == "office")  # The others have tools.
    assert list(project.iterdir()) == [project / "auth.py"]
