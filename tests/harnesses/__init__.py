"""The real harnesses, pinned in pins.json, and an environment in which they can reach only a mock.

with swapped(environment(tmp_path, "opencode")):
    ...  # Synapse now finds that opencode, a scratch HOME and nothing else
"""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import psutil
from filelock import FileLock

from tests import real

PINS = json.loads(Path(__file__).with_name("pins.json").read_text())
FOLDER = Path(__file__).parents[2] / ".tools" / "harnesses"
BASICS = "node git sh bash env cat ls echo printf sleep touch mkdir rm cp mv head tail sed grep find uname which ps"
_OUTSIDE = dict(os.environ)
"""The environment before any test changed it. Only npm gets it."""
_NOWHERE = "http://127.0.0.1:9"


def pinned(name):
    """The version of the harness that the tests run."""
    return PINS[name].rpartition("@")[2]


def install(name):
    """The harness's program, installed first if need be. Each has its own folder, since versions share a command."""
    real.require_mark("installs a harness")
    folder = FOLDER / f"{name}@{pinned(name)}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "install.lock"):
        if not (folder / "installed").exists():
            npm = shutil.which("npm", path=_OUTSIDE["PATH"])
            assert npm, "These tests install the real harnesses with npm. Install Node.js."
            command = [npm, "install", "--prefix", folder, "--no-package-lock", "--no-audit", "--no-fund", PINS[name]]
            subprocess.run(command, cwd=folder, env=_OUTSIDE, check=True)
            (folder / "installed").touch()
    return folder / "node_modules" / ".bin" / name.partition("-")[0]


def environment(folder, *harnesses, **variables):
    """A whole environment, with its HOME, TMPDIR and PATH made under `folder`. PATH has only the named harnesses."""
    home, programs, temporary = (Path(folder).resolve() / name for name in ("home", "bin", "tmp"))
    for path in (home, programs, temporary):
        path.mkdir(parents=True, exist_ok=True)
    links = {name: shutil.which(name, path=_OUTSIDE["PATH"]) for name in BASICS.split()}
    if harnesses:
        links |= {program.name: program for program in map(install, harnesses)}
        links["rg"] = next(install("codex").parents[1].glob("@openai/codex-*/vendor/*/*/rg"))
    for name, target in links.items():
        if target and not (programs / name).exists():
            (programs / name).symlink_to(Path(target).resolve())
    proxies = {"http_proxy": _NOWHERE, "https_proxy": _NOWHERE, "all_proxy": _NOWHERE}
    proxies["no_proxy"] = "127.0.0.1,localhost"
    return {
        "HOME": str(home),
        "PATH": str(programs),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        "npm_config_offline": "true",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        **variables,
    }


def swapped(variables):
    """A context manager in which `os.environ` holds these variables and no others."""
    # pytest removes its own variable after each test, and fails if that is gone.
    return patch.dict(os.environ, {"PYTEST_CURRENT_TEST": "", **variables}, clear=True)


def descendants(pid=None):
    """The running processes below this one, or below `pid`, apart from Synapse's watchdog and the panel's forks.py."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            is_helper = any(part.endswith(("watchdog.py", "tests.forks")) for part in process.cmdline())
            if running(process) and not is_helper:
                found.append(process)
    return found


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=60):
    """Wait until the condition holds, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
