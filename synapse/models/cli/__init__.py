"""Seats on a coding agent's command line. Each is the class `Name` in the file `name.py`."""

CLIS = ("claude", "codex", "copilot", "gemini", "opencode")
"""In the order in which `auto` seats them."""
