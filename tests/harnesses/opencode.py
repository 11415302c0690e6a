"""Points the real opencode at a mock."""

import json
from pathlib import Path


def configure(variables, mock, **settings):
    """Write the user's opencode config into the scratch HOME. The mock's models become `mock/a`, `mock/b`, ..."""
    model = {"tool_call": True, "cost": {"input": 1, "output": 2}, "limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{mock.url}/v1", "apiKey": "mock"},
        "models": {**dict.fromkeys(mock.models, model), "unpriced": {"tool_call": True}},
    }
    path = Path(variables["HOME"], ".config", "opencode", "opencode.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"enabled_providers": ["mock"], "provider": {"mock": provider}, **settings}))
    return path
