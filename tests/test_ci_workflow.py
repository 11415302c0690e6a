"""The GitHub Actions workflow in docs/ci.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from synapse.files import SHIPPED
from tests.project.trees import commit, git
from tests.test_verification import REVIEW

ZIZMOR = "zizmor==1.32.0"
(WORKFLOW,) = re.findall(r"(?ms)^```yaml\n(.*?)^```", (SHIPPED / "docs/ci.md").read_text(encoding="utf-8"))


@pytest.mark.real
def test_the_workflow_passes_a_security_linter(tmp_path):
    (tmp_path / "synapse.yml").write_text(WORKFLOW)
    command = [SHIPPED / "scripts/uv", "tool", "run", ZIZMOR, "--offline", "--pedantic", tmp_path / "synapse.yml"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_review_step_reads_a_change_that_is_not_checked_out_and_hands_on_a_failed_gate(panel, tmp_path):
    seat = json.loads(panel.config.read_text())["harnesses"]["any"]
    panel.configure(models=["auto"], harnesses={"openai": seat, "anthropic": seat})
    panel.script(REVIEW)
    commit(panel.project)
    git(panel.project, "branch", "synapse-base")
    git(panel.project, "checkout", "-b", "pull-7")
    panel.write("auth.py", "def verify(token, now):\n    return token.iat < now - 1\n")
    git(panel.project, "-c", "user.name=t", "-c", "user.email=t@example.test", "commit", "-am", "Tighten it")
    git(panel.project, "checkout", "synapse-base")

    (step,) = [step for step in yaml.safe_load(WORKFLOW)["jobs"]["review"]["steps"] if step.get("id") == "review"]
    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "RUNNER_TEMP")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | files | {"NUMBER": "7", "PATH": path}
    done = subprocess.run(["bash", "-ec", step["run"]], env=variables, capture_output=True, text=True, timeout=120)

    assert done.returncode == 4 and "a must stands: Allow for skew" in done.stderr, done.stderr
    assert "now - 1" in panel.calls()[0]["brief"]
    assert re.fullmatch(r"commit=\w{40}\n", (tmp_path / "GITHUB_OUTPUT").read_text())
    assert "## Evidence" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    (run,) = json.loads((tmp_path / "RUNNER_TEMP/review/review.sarif").read_text())["runs"]
    assert [result["level"] for result in run["results"]] == ["error", "warning"]
