"""Where each provider's API is, which key it takes, and what OpenRouter calls its models."""

import os
import re
from dataclasses import dataclass, field, replace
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
VARIABLES = [name for keys, addresses, *_ in _PROVIDERS.values() for name in (*keys, *addresses)]
"""All that say where a provider is, and with which key."""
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
    path: str = ""
    """The last part of an address that was given in full, such as /chat/completions."""
    query: str = field(default="", repr=False)
    own_headers: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def bases(self) -> list[str]:
        """Where the API may be: docs often give an address without its /v1."""
        return [self.url] if self.path or re.search(r"[^/]/v\d", self.url) else [self.url, f"{self.url}/v1"]

    @property
    def loopback(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        return bool(re.fullmatch(r"(.+\.)?localhost\.?|127(\.\d+){1,3}|0\.0\.0\.0|::1?", name))

    def headers(self, anthropic: bool) -> dict[str, str]:
        if anthropic:
            return {"x-api-key": self.key or "none", "anthropic-version": "2023-06-01"}
        azure = {"api-key": self.key} if "api-version=" in self.query else {}
        return {"authorization": f"Bearer {self.key or 'none'}", **azure, **self.own_headers}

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
    endpoint = _endpoint(url, url_setting, key_variables)
    if path and not endpoint.path and not endpoint.url.endswith("/v1"):
        endpoint = replace(endpoint, url=endpoint.url.removesuffix(path).removesuffix("/v1beta") + path)
    return replace(endpoint, own_headers=_openai_headers()) if provider == "openai" else endpoint


def of_entry(name: str, entry: Entry) -> Endpoint:
    key_variables = (entry.api_key_env,) if entry.api_key_env else ()
    return _endpoint(entry.base_url or "", f'the base_url of "{name}" in your config', key_variables)


def _endpoint(address: str, url_setting: str, key_variables: tuple[str, ...]) -> Endpoint:
    url, _, query = address.strip().partition("?")
    url = url.rstrip("/")
    path = next((path for path in ("/chat/completions", "/responses", "/messages") if url.endswith(path)), "")
    return Endpoint(url.removesuffix(path), url_setting, *_first_set(key_variables), path, query)


def _openai_headers() -> dict[str, str]:
    """Those that OpenAI's own SDK takes from the environment."""
    lines = [
        f"OpenAI-Organization: {os.environ.get('OPENAI_ORG_ID', '')}",
        f"OpenAI-Project: {os.environ.get('OPENAI_PROJECT_ID', '')}",
        *os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines(),
    ]
    pairs = (line.partition(":") for line in lines)
    return {name.strip().lower(): value.strip() for name, _, value in pairs if value.strip()}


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
