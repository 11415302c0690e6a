"""Where each provider's OpenAI-compatible API is, which key it takes, and what OpenRouter calls its models."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from synapse.config import Entry

# The variables that hold its key, those that move it, its own address, and the path that the API is under.
_PROVIDERS = {
    "openai": (("OPENAI_API_KEY",), ("OPENAI_BASE_URL",), "https://api.openai.com/v1", ""),
    "anthropic": (("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",), "https://api.anthropic.com", "/v1"),
    "google": (
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"),
        "https://generativelanguage.googleapis.com",
        "/v1beta/openai",
    ),
    "xai": (("XAI_API_KEY",), ("XAI_BASE_URL",), "https://api.x.ai/v1", ""),
    "openrouter": (
        ("SYNAPSE_OPENROUTER_KEY", "OPENROUTER_API_KEY"),
        ("OPENROUTER_BASE_URL",),
        "https://openrouter.ai/api/v1",
        "",
    ),
    "ollama": ((), ("OLLAMA_HOST",), "127.0.0.1", "/v1"),
}
MAKERS = {"openai": "openai", "anthropic": "anthropic", "google": "google", "xai": "x-ai"}
"""The providers that make their own models, and their names on OpenRouter."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    url_setting: str
    """Where the user sets the address."""
    key_setting: str = ""
    """The variable that the key came from, or those it may be put in. Empty if no key is needed."""
    key: str = field(default="", repr=False)

    @property
    def host(self) -> str | None:
        """The part of the address that is safe to show, or None if it is no HTTP address."""
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            return None
        return parts.netloc.rpartition("@")[2] if usable and self.url.isprintable() else None


def of_provider(provider: str) -> Endpoint:
    key_variables, url_variables, home, path = _PROVIDERS[provider]
    url_setting, url = _first_set(url_variables)
    url = url or home
    if provider == "ollama" and "://" not in url:
        host, slash, rest = url.partition("/")
        host = re.sub(r"^(0\.0\.0\.0|\[::\])?(?=:|$)", "127.0.0.1", host)  # where the server listens, not its address
        url = "http://" + (host if re.search(r":\d+$", host) else f"{host}:11434") + slash + rest
    url = url.rstrip("/")
    if path and not url.endswith("/v1"):
        url = url.removesuffix(path).removesuffix("/v1beta") + path
    return Endpoint(url, url_setting, *_first_set(key_variables))


def of_entry(name: str, entry: Entry) -> Endpoint:
    key_variables = (entry.api_key_env,) if entry.api_key_env else ()
    return Endpoint(entry.base_url or "", f'the base_url of "{name}" in your config', *_first_set(key_variables))


def openrouter_slug(maker: str, model: str) -> str:
    """OpenRouter's name for a maker's model: `claude-sonnet-4-5-20250929` is `anthropic/claude-sonnet-4.5`."""
    name = model.lower().removeprefix("models/")
    if maker in ("anthropic", "xai"):
        name = re.sub(r"-(\d{8}|0709|latest|0)$", "", name)
        name = re.sub(r"(?<=-\d)-(?=\d\b)", ".", name)
    return f"{MAKERS[maker]}/{name}"


def _first_set(variables: tuple[str, ...]) -> tuple[str, str]:
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return variable, value
    return " or ".join(name for name in variables if not name.startswith("SYNAPSE_")), ""
