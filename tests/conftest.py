import gc
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from tests import forks, shortcuts
from tests.panel import Panel
from tests.sampling import QUICK_PERCENT, is_quick

pytest_plugins = ["tests.real"]
MEMORY = "/dev/shm"

# Many container images turn Python's bytecode cache off. Each process that a test starts would then compile Synapse.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ["TEXTUAL_ANIMATIONS"] = "none"
shortcuts.take()
# A shell makes its background jobs ignore Ctrl-C. The processes that tests interrupt would inherit that, and hang.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """Named files run in this process, which starts sooner. The suite gets spare workers, since tests often wait."""
    if config.args_source == pytest.Config.ArgsSource.ARGS:
        return 0
    return min(os.cpu_count() + 2, 8)


def pytest_configure(config):
    if is_quick(config):
        settings.register_profile("quick", settings(), max_examples=QUICK_PERCENT)
        settings.load_profile("quick")
        keep_files_in_memory(config)


def keep_files_in_memory(config):
    """Only where there is room, and programs may run from there."""
    if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK):
        disk = os.statvfs(MEMORY)
        if disk.f_bavail * disk.f_frsize > 2 * 10**9 and not disk.f_flag & os.ST_NOEXEC:
            os.environ["TMPDIR"] = tempfile.tempdir = folder = tempfile.mkdtemp(dir=MEMORY)
            config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def pytest_configure_node(node):
    """The workers share the servers that fork commands, since each takes a second or two to start."""
    if forks.SUPPORTED:
        node.workerinput["forks"] = {modules: forks.address(*modules) for modules in [(), (forks.WEB,), (forks.MCP,)]}


def pytest_sessionstart(session):
    forks.adopt(getattr(session.config, "workerinput", {}).get("forks", {}))


def pytest_make_collect_report():
    gc.disable()  # Until the collection is finished, since importing makes many objects and little garbage.


def pytest_collection_finish():
    gc.freeze()  # Otherwise the garbage collector walks through every imported library again and again.
    gc.enable()


@pytest.fixture
def same_environment():
    """Outlasts every other change, so that the order in which those are undone cannot leak into the next test."""
    with patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def users(tmp_path_factory):
    """One folder for them all, since pytest lists every folder that it has made whenever it makes another."""
    return tmp_path_factory.mktemp("users")


@pytest.fixture(autouse=True)
def no_user_settings(users, same_environment, monkeypatch):
    """No test sees the config, state or keys of the person who runs it."""
    user = Path(tempfile.mkdtemp(dir=users))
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
