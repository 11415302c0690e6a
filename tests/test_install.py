"""The package as users get it, run from a folder outside the checkout."""

import os
import subprocess
import sys

import pytest

from synapse.files import SHIPPED

pytestmark = pytest.mark.real
UV = SHIPPED / "scripts/uv"


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    source = f"git+{SHIPPED.as_uri()}"
    if request.param == "wheel":
        subprocess.run([UV, "build", "--quiet", "--out-dir", tmp_path / "dist", SHIPPED], check=True)
        source = next((tmp_path / "dist").glob("*.whl"))
    elif not (SHIPPED / ".git").exists():
        pytest.skip("this is not a git checkout")
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--python", tmp_path / "venv", source], check=True)
    return tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "synapse"


def test_the_base_install_runs_a_session_and_names_missing_extras(panel, installed):
    def synapse(*arguments):
        return subprocess.run([installed, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)

    assert "89% agreement" in synapse("run", "problem.md").stdout
    assert synapse("decide", "--pick", "1=1").returncode == synapse("init").returncode == 0
    assert "SYNAPSE session" in (panel.project / "AGENTS.md").read_text()
    for extra, arguments in {"web": ["serve"], "mcp": ["mcp"], "local": ["run", "Why?", "--model", "local"]}.items():
        refused = synapse(*arguments)
        assert refused.returncode == 2 and f"[{extra}]" in refused.stderr
