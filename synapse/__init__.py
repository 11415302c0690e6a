"""Synapse: several blind opinions on one problem, and a report that code has counted."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from synapse.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, which keeps `synapse --help` quick."""
        from importlib.util import find_spec

        if name.startswith("_") or find_spec(f"synapse.{name}"):
            raise AttributeError(name)
        from synapse import api

        return getattr(api, name)
