"""The web UI and its JSON API."""

from synapse.web.server import serve

__all__ = ["serve"]
