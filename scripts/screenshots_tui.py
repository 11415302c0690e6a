"""Makes the pictures in docs/tui.md: python -m scripts.screenshots_tui

The real app debates the demo problem. Every model, price, score and reply in it is scripted, and served on loopback.
"""

import asyncio
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

import synapse
from synapse.config import load_config
from synapse.setup import browser
from synapse.tui.models import known_models
from tests.mock import Answer, Mock, Request
from tests.models.providers import give_keys, isolate, serve
from tests.panel import opinion
from tests.seat import grouping
from tests.tui.driver import Driver, opened

ROOT = Path(__file__).resolve().parents[1]
SIZE = (116, 26)
MODELS = {
    "acme/large": (5, 25, 400_000, 61.5),
    "acme/medium": (1.5, 7.5, 200_000, 54.0),
    "acme/small": (0.25, 1.25, 200_000, 38.2),
    "birch/thinker": (0.6, 2.4, 128_000, 52.8),
    "birch/chat": (0.3, 1.2, 128_000, 35.1),
    "cedar/pro": (2, 12, 1_000_000, 58.4),
    "cedar/flash": (0.1, 0.4, 1_000_000, 33.0),
    "cedar/preview": (3, 15, 1_000_000, None),
    "dune/open:free": (0, 0, 32_000, 21.7),
}
"""Dollars in and out, context, score."""
OPINIONS = {
    "acme/medium": opinion(
        "Allow for clock skew when verifying tokens.",
        "`verify` rejects a token from a clock even one second fast (auth.py:32).",
        "Allow five minutes: that covers the phone that was four minutes fast.",
        "Logging out leaves the session in the cache.",
        reasoning="The phone signs each token with its own clock, and the server compares that time with no leeway.",
    ),
    "birch/thinker": opinion(
        "Add leeway for skew on the server.",
        "Allow one minute: each extra second keeps a stolen token alive.",
        "Log the offset of each rejected token.",
    ),
    "cedar/pro": opinion(
        "Tolerate some skew, as token libraries do.",
        "Keep it to one minute, and log the phones that still fail.",
        "After Friday, send the server's time at login.",
    ),
}
GROUPING = {
    "answer": "Before Friday, add leeway to both time checks in `verify`. Afterwards, send the server's time at login.",
    "agreements": [{"point": "Allow for clock skew", "claims": "~skew", "weight": "must"}],
    "conflicts": [
        {
            "question": "How much leeway should the server allow?",
            "options": [
                {"option": "Five minutes", "claims": "~five minutes"},
                {"option": "One minute", "claims": "~one minute"},
            ],
            "recommended": "One minute: it covers all but one of the phones that were checked.",
            "check": "Count yesterday's rejected tokens that were over 60 seconds early.",
        }
    ],
}


@contextmanager
def scene() -> Iterator[threading.Event]:
    """The demo app in a scratch home, with two earlier sessions. One seat answers only while the event is set."""
    gate = threading.Event()

    def respond(request: Request) -> Answer:
        if request.model not in OPINIONS:
            return Answer("Insufficient credits", status=402)
        lead = request.prompt.startswith("# Synapse brief: synthesis")
        if request.model == "cedar/pro":
            gate.wait()
        text = grouping(request.prompt, GROUPING) if lead else OPINIONS[request.model]
        (price_in, price_out, *_), read = MODELS[request.model], len(request.prompt) // 4
        usage = {"prompt_tokens": read, "completion_tokens": 600, "cost": (read * price_in + 600 * price_out) / 1e6}
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return Answer(body={"choices": [choice], "usage": usage}, delay=0.7)

    listing = [
        {
            "id": name,
            "context_length": context,
            "pricing": {"prompt": str(price_in / 1e6), "completion": str(price_out / 1e6)},
            "architecture": {"output_modalities": ["text"]},
            "benchmarks": {"artificial_analysis": {"intelligence_index": score}},
        }
        for name, (price_in, price_out, context, score) in MODELS.items()
    ]
    with tempfile.TemporaryDirectory() as folder, Mock(respond, []) as mock, pytest.MonkeyPatch.context() as patch:
        home, git = Path(folder).resolve(), shutil.which("git")
        for name in set(os.environ) - {"TERM", "LANG"}:
            patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("SYNAPSE_CONFIG", str(home / "synapse.yaml"))
        patch.chdir(shutil.copytree(ROOT / "demo/app", home / "app", ignore=shutil.ignore_patterns("__pycache__")))
        isolate(patch, mock)
        (home / "git").symlink_to(git)
        patch.setenv("PATH", str(home))
        give_keys(patch, "openrouter")
        serve(mock, "/openrouter/v1/models", {"data": listing})
        panel = [f"openrouter:{name}" for name in OPINIONS]
        (home / "synapse.yaml").write_text(f"models: {panel}\nfavourites: {panel[:1]}\n")
        gate.set()
        asyncio.run(browser.refresh(load_config()))
        synapse.run("Should sessions move from SQLite to Redis?")
        synapse.decide(synapse.find_session(), {1: 1})
        synapse.draft("Review the logout flow", synapse.Options(recipe="review")).start()
        try:
            yield gate
        finally:
            gate.set()


async def tour(user: Driver, gate: threading.Event) -> None:
    def save(name: str) -> None:
        svg = user.app.export_screenshot(title="synapse (scripted data)", simplify=True)
        svg = re.sub(r"(?s)@font-face \{.*?\}", "", svg)  # no font is fetched by whoever opens it
        svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
        (ROOT / "docs/images" / f"tui-{name}.svg").write_text(re.sub(r"\s*\n\s*", "\n", svg), encoding="utf-8")

    gate.clear()
    await user.press("n", see="explore")
    user.app.screen.problem.text = re.sub(
        r"(?<=.)\n(?=.)", " ", (ROOT / "demo/problem.md").read_text().partition("# ")[2]
    )
    await user.see("4 calls", "Seats read")
    await user.until(lambda: "come on top" not in user.text)
    save("new")
    await user.press("ctrl+s", see="no leeway")
    await user.until(lambda: user.text.count("✓ answered") == 2)
    await user.see("Go on without")
    save("running")
    gate.set()
    await user.see("Conflict 1", "Findings", "Own answer")
    save("result")
    await user.press("escape", see="undecided")
    save("home")
    await user.press("m", see="acme/large")
    await user.until(lambda: not known_models(user.app).fetching)
    await user.press("P", see="fine")
    await user.press("slash", *"large", "enter", "P", see="no credit")
    await user.press("escape", "v", see="Best for the price")
    await user.until(lambda: "Type to filter" not in user.text)
    save("models")


async def shoot(gate: threading.Event) -> None:
    async with opened(SIZE) as user:
        await tour(user, gate)


if __name__ == "__main__":
    (ROOT / "docs/images").mkdir(exist_ok=True)
    with scene() as open_gate:
        asyncio.run(shoot(open_gate))
