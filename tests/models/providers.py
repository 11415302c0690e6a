"""Every HTTP provider, pointed at a mock."""

import asyncio
from types import SimpleNamespace

from synapse.config import Config
from synapse.models.base import Call
from synapse.models.pool import Pool

KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GOOGLE_API_KEY",
    "xai": "XAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
}


def isolate(monkeypatch, mock):
    """Each provider is under its own path on the mock, no key is set, and no installed harness is found."""
    for variable, path in {
        "OPENAI_BASE_URL": "openai/v1",
        "ANTHROPIC_BASE_URL": "anthropic",
        "GOOGLE_GEMINI_BASE_URL": "google",
        "XAI_BASE_URL": "xai/v1",
        "OPENROUTER_BASE_URL": "openrouter/v1",
        "OLLAMA_HOST": "ollama",
    }.items():
        monkeypatch.setenv(variable, f"{mock.url}/{path}")
    monkeypatch.delenv("OLLAMA_CONTEXT_LENGTH", raising=False)
    monkeypatch.setenv("PATH", "")


def give_keys(monkeypatch, *providers):
    for provider in providers or KEYS:
        monkeypatch.setenv(KEYS[provider], f"secret-of-{provider}")


def serve(mock, route, body, status=200):
    """Answer one route with this body, or with what this function returns. Gives the exchanges as they happen."""
    seen = []

    def handle(http):
        if http.route == route:
            seen.append(http)
            http.send_json(body() if callable(body) else body, status)

    mock.wires.insert(0, SimpleNamespace(handle=handle))
    return seen


def ask(name, config=None, brief="Why?", **call):
    async def run():
        async with Pool(config or Config()) as pool:
            return await pool.ask(name, Call(brief, "seat", "opinion", "Be brief.", **call))

    return asyncio.run(run())
