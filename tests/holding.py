"""Keeps a scripted seat in the middle of its call."""

from tests.panel import SCRIPT, until


def hold(panel, key):
    """Keep a seat thinking until the returned file exists."""
    gate = panel.log / "gate"
    panel.script({key: {"say": SCRIPT[key], "until": str(gate)}})
    return gate


def held_seat(panel):
    """The process of the seat `research`, once the two others have answered."""
    until(lambda: len(panel.calls()) == 3 and len(list(panel.session.glob("opinions/*.md"))) == 2)
    return next(call["pid"] for call in panel.calls() if call["seat"] == "research")
