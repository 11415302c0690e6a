"""The optional parts of the install. The core never imports them."""

from importlib.util import find_spec

from synapse.errors import BadInput

EXTRAS = {
    "local": ("mistralrs", "huggingface_hub"),
    "tui": ("textual",),
    "web": ("fastapi", "uvicorn"),
    "mcp": ("mcp",),
}
"""The modules that each extra brings."""


def has_extra(extra: str) -> bool:
    return all(map(find_spec, EXTRAS[extra]))


def install_line(extra: str) -> str:
    return f"Install synapse-debate[{extra}]: in a clone of Synapse, run uv tool install --force '.[all]'"


def require(extra: str) -> None:
    if not has_extra(extra):
        raise BadInput(f"this needs more than the base install. {install_line(extra)}")
