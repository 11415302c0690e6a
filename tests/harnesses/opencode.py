"""Points the real opencode at a mock."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

VERSIONS = ("opencode", "opencode-2")


def configure(variables, mock, **settings):
    """Write the user's opencode config into the scratch HOME. The mock's models become `mock/a`, `mock/b`, ..."""
    model = {"tool_call": True, "cost": {"input": 1, "output": 2}, "limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{mock.url}/v1", "apiKey": "mock"},
        "models": {**dict.fromkeys(mock.models, model), "unpriced": {"tool_call": True}},
    }
    provider["models"]["thinker"] = {**model, "reasoning": True, "cost": {"input": 1, "output": 2, "cache_read": 0.1}}
    path = Path(variables["HOME"], ".config", "opencode", "opencode.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"enabled_providers": ["mock"], "provider": {"mock": provider}, **settings}))
    return path


def store_login(variables, config, key):
    """Take the key out of the config, and have OpenCode 2 store it as it stores any login."""
    settings = json.loads(config.read_text())
    del settings["provider"]["mock"]["options"]["apiKey"]
    config.write_text(json.dumps(settings))
    value = {"type": "key", "key": key}
    logins = json.dumps([{"id": "cred_x", "integrationID": "mock", "label": "x", "active": True, "value": value}])
    command = ["opencode", "auth", "import", "--standalone"]
    subprocess.run(command, input=logins, text=True, env=variables, cwd=variables["HOME"], check=True, timeout=120)


def history(variables, query="select title from session_v2"):
    """By default the titles of the sessions in the user's database, which version 1 does not even make."""
    path = Path(variables["HOME"], ".local/share/opencode/opencode.db")
    if not path.exists():
        return []
    with closing(sqlite3.connect(path)) as database:
        return [value for (value,) in database.execute(query)]
