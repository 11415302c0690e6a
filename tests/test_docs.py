"""Every command in the docs runs, in the order of its page, with scripted seats under the names that the page uses.

Other files run the rest: the install lines and the test command (test_install.py), `synapse serve` (web/), and the
lines that register the MCP server (test_agent_mode.py). Benchmarks and scripts are only imported.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import synapse
from scripts import cli_reference
from synapse import schema
from synapse.config import KEYS, Config
from synapse.files import SHIPPED
from synapse.models.pool import BUILT_IN
from synapse.report.markdown import page_of
from tests import forks
from tests.harnesses import environment

PAGES = [
    path.relative_to(SHIPPED).as_posix()
    for glob in ("[CR]*.md", "docs/*.md", "demo/*.md")
    for path in SHIPPED.glob(glob)
]
SERVE = """
synapse serve > link 2>/dev/null &
trap "kill $!" EXIT
until grep -q token link; do sleep 0.1; done
PORT=$(sed -E 's/.*:([0-9]+).*/\\1/' link) TOKEN=$(sed 's/.*token=//' link)
"""
ELSEWHERE = re.compile(r"pip install|uv tool install|pipx install|.* pytest\b|python -m (benchmarks|scripts)\.")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (SHIPPED / page).read_text(encoding="utf-8"))


@pytest.fixture
def shell(panel, tmp_path):
    config = json.loads(panel.config.read_text())
    config["harnesses"] |= {name: config["harnesses"]["a"] for name in BUILT_IN if name != "file"}
    panel.config.write_text(json.dumps(config))
    reviews = {f"opinion/{seat}": "accept: fine" for seat in ("correctness", "security", "operations")}
    panel.script(reviews | {"ping": "ready", "recheck": "[P1] done: it is (auth.py:1)."})
    shutil.copytree(SHIPPED / "demo", panel.project / "demo")
    panel.write("cases.jsonl", '{"question": "What is 2 + 2?", "truth": "4"}\n')
    panel.write(".synapse/prompts/panellist.md", "Answer it.\n")
    variables = environment(tmp_path / "shell", SYNAPSE_CONFIG=str(panel.config), EDITOR="touch")
    for name in ("curl", "jq"):
        (Path(variables["PATH"]) / name).symlink_to(shutil.which(name) or name)
    variables["PATH"] += os.pathsep + str(Path(sys.executable).parent)

    def run(script):
        command = ["bash", "-c", f"set -eo pipefail\n{script}"]
        done = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    run("git init -qb main; git add .; git -c user.name=t -c user.email=t@example.test commit -qm base")
    panel.write("auth.py", "changed = True\n")
    return run


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "sh")))
def test_the_commands_run(shell, page, tmp_path):
    program = tmp_path / "forked/synapse"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(forks.program())} "$@"\n')
    program.chmod(0o755)
    lines = "".join(blocks(page, "sh")).splitlines()
    for module in re.findall(r"python -m ((?:benchmarks|scripts)\.\w+)", "\n".join(lines)):
        assert forks.run(f"import {module}", [], SHIPPED).returncode == 0
    script = "\n".join(line for line in lines if not ELSEWHERE.match(line))
    script = re.sub(r"(?m)^scripts/uv run (--\S+ \S+ )*", "", script)
    script = re.sub(r"(?m)^(.*)# exits (\d)$", r"\1 && false || test $? = \2", script)
    if "$TOKEN" in script:
        if not all(map(shutil.which, ("curl", "jq"))):
            pytest.skip("needs curl and jq")
        script = SERVE + script
    assert "finished" in shell(f"PATH={shlex.quote(str(program.parent))}:$PATH\n{script}\necho finished")


def test_the_python_example_runs(shell, panel):
    panel.write("example.py", blocks("docs/python.md", "python")[0])
    assert shell("python example.py").strip().endswith("plan.md")


def test_the_examples_of_files_are_valid(panel):
    assert schema.load(blocks("docs/models.md", "yaml")[0], Config, "example", keys=KEYS).lead == "claude"
    assert msgspec.json.decode(blocks("docs/sessions.md", "json")[0], type=synapse.Result).open_conflicts == [1]


def test_the_readme_quotes_the_demo_session():
    report = (SHIPPED / "demo/session/consensus.md").read_text(encoding="utf-8")
    assert blocks("README.md", "markdown")[0] == page_of(report)
    assert all(line in report for block in blocks("docs/first-debate.md", "markdown") for line in block.splitlines())


def test_the_command_reference_is_current(panel):
    assert cli_reference.PAGE.read_text(encoding="utf-8") == cli_reference.reference()


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", (SHIPPED / page).read_text(encoding="utf-8"))
    assert [target for target in targets if not (SHIPPED / page).parent.joinpath(target).exists()] == []


def test_version_and_completion(shell):
    assert shell("synapse --version") == f"synapse {synapse.__version__}\n"
    completed = shell('_SYNAPSE_COMPLETE=complete_bash COMP_WORDS="synapse re" COMP_CWORD=1 synapse').split()
    assert {"resume", "rerun", "review"} <= set(completed)
