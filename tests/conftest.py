import gc
import os
import signal
import sys
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from tests.panel import Panel

pytest_plugins = ["tests.real"]

# Many container images turn Python's bytecode cache off. Each process that a test starts would then compile Synapse.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ["TEXTUAL_ANIMATIONS"] = "none"
os.fsync = lambda descriptor: None  # Only a power cut could tell the difference.
# A shell makes its background jobs ignore Ctrl-C. The processes that tests interrupt would inherit that, and hang.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """Named files run in this process, which starts sooner. The suite gets a spare worker, since tests often wait."""
    if config.args_source == pytest.Config.ArgsSource.ARGS:
        return 0
    return min(os.cpu_count() + 1, 8)


def pytest_collection_finish():
    gc.freeze()  # Otherwise the garbage collector walks through every imported library again and again.


@pytest.fixture
def same_environment():
    """Outlasts every other change, so that the order in which those are undone cannot leak into the next test."""
    with patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def no_user_settings(tmp_path_factory, same_environment, monkeypatch):
    """No test sees the config, state or keys of the person who runs it."""
    user = tmp_path_factory.mktemp("user")
    for kind in ("CONFIG", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(user / kind.lower()))
    for name in list(os.environ):
        if name.startswith("SYNAPSE_") or name.endswith(("_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture
def panel(tmp_path, monkeypatch, no_user_settings):
    panel = Panel(tmp_path)
    monkeypatch.setenv("SYNAPSE_CONFIG", str(panel.config))
    monkeypatch.chdir(panel.project)
    return panel
