"""Keeps the `real` marker on each test that installs or runs a real harness, browser or model.

PYTEST_DONT_REWRITE, since the benchmarks and the harness helpers import this plugin too.
"""

import sys
from pathlib import Path

import pytest

REAL_FIXTURES = {
    "test_agent_mode.py": "desk",
    "test_browser.py": "page",
    "test_clis.py": "cli",
    "test_opencode.py": "shared",
}
"""A test that uses its file's fixture is marked without saying so."""

_unmarked = False


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects by the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if REAL_FIXTURES.get(item.path.name) in item.fixturenames:
            item.add_marker("real")


@pytest.hookimpl(tryfirst=True)  # Before any fixture is set up.
def pytest_runtest_setup(item):
    global _unmarked
    _unmarked = not item.get_closest_marker("real")


def pytest_configure():
    sys.addaudithook(_watch_programs)


def require_mark(action):
    # Not pytest.fail: Playwright cleans up only after an ordinary exception.
    assert not _unmarked, f"This test {action}, so mark it with @pytest.mark.real."


def _watch_programs(event, arguments):
    if event == "subprocess.Popen":
        program = Path(str(arguments[0]))
        if "playwright" in program.parts or program.name.startswith(("chromium", "google-chrome")):
            require_mark("starts a browser")
        if program.name in ("npm", "uv"):
            require_mark("installs packages")


@pytest.fixture(autouse=True)
def no_model_unless_real(same_environment, monkeypatch, tmp_path_factory):
    """An unmarked test can neither download a model nor find one that is already on this machine."""
    if _unmarked:
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path_factory.getbasetemp() / "no-models"))
        # It stays on loopback too, so no client has to spend 20 ms on reading the public certificates.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp() / "no-certificates"))
