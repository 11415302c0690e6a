"""Retakes the pictures in docs/web.md: python -m scripts.screenshots_web [FOLDER]

The seats are scripted, with the model-written replies below. With a FOLDER, every view goes there instead, in light,
dark and phone width.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.panel import Panel, opinion
from tests.web.served import chromium, served

ROOT = Path(__file__).parents[1]
PROBLEM = (ROOT / "demo" / "problem.md").read_text().rpartition("---\n")[2]
LOOKS = {"light": (1040, "light"), "dark": (1040, "dark"), "phone": (390, "light")}
GROUPING = {
    "answer": "Phones with fast clocks stamp tokens that `verify` takes to be from the future. Allow for that on the "
    "server, and keep `LIFETIME` as it is.",
    "agreements": [
        {"point": "Allow for clock skew on the server.", "weight": "must", "claims": "~skew"},
        {"point": "Give the check for future tokens a margin.", "weight": "should", "claims": "~future"},
    ],
    "conflicts": [
        {
            "question": "How much leeway should a token get?",
            "options": [
                {"option": "A fixed 60 seconds", "claims": "~60"},
                {"option": "Each phone's own offset", "claims": "~offset"},
            ],
            "recommended": "A fixed 60 seconds: it is two lines, and safe to ship by Friday.",
            "check": "Count the rejected tokens that are more than a minute ahead.",
        }
    ],
}
SCRIPT = {
    "opinion/explore": opinion(
        "Allow for clock skew in `verify`.",
        "A token one second in the future is denied (app/auth.py:32).",
        "60 seconds covers all but one of the phones checked.",
        "The session cache has no size limit (app/sessions.py:12).",
        reasoning="The phone stamps each token with its own clock, and the server compares that with its own.",
    ),
    "opinion/general": opinion(
        "Tolerate skew on the server, since phones cannot be updated in time.",
        "The check for future tokens has no margin.",
        "Learn each phone's offset at its first request; a fixed margin misses the phone that is 4 minutes fast.",
        reasoning="Slow clocks explain `token expired`: it is the same fault from the other side.",
    ),
    "opinion/research": opinion(
        "Permit a little skew, as token libraries do.",
        "A fixed leeway of 60 seconds is simple to reason about.",
        "A stolen token can be replayed until it expires.",
    ),
    "synthesis": {"group": GROUPING},
}


def main(everything: Path | None, scratch: Path) -> None:
    panel = Panel(scratch)
    panel.project = panel.project.rename(scratch / "demo")
    shutil.copytree(ROOT / "demo" / "app", panel.project / "app")
    os.environ.update(SYNAPSE_CONFIG=str(panel.config), XDG_CONFIG_HOME=str(scratch), XDG_STATE_HOME=str(scratch))
    gate, models = scratch / "gate", [f"any:scripted-{n}" for n in (1, 2, 3)]
    panel.script(SCRIPT | {"opinion/research": {"say": SCRIPT["opinion/research"], "until": str(gate)}})
    with served(panel) as server, chromium() as browser:
        page = browser.new_page()

        def shoot(view: str) -> None:
            for look, (width, scheme) in LOOKS.items() if everything else ():
                page.set_viewport_size({"width": width, "height": 600})
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=f"{everything}/{view}-{look}.png", full_page=True)
            page.set_viewport_size({"width": 1040, "height": 600})

        page.goto(server.page(server.post("", problem=PROBLEM, models=models)["name"]))
        page.locator(".call.answered").nth(1).wait_for()
        shoot("running")
        gate.touch()
        page.locator(".tally").wait_for()
        shoot("undecided")
        page.get_by_role("button", name="A fixed 60 seconds").click()
        page.get_by_text("The plan is ready", exact=True).wait_for()
        page.locator(".row > summary", has_text="future tokens").click()
        page.mouse.move(0, 0)
        if not everything:
            page.set_viewport_size({"width": 1040, "height": 2000})
            grid = page.locator(".grid").evaluate("grid => grid.getBoundingClientRect().bottom + scrollY")
            clip = {"x": 0, "y": 0, "width": 1040, "height": grid + 24}
            page.screenshot(path=ROOT / "docs" / "images" / "web.png", full_page=True, clip=clip)
        page.get_by_text("Read the plan").click()
        shoot("plan")
        page.goto(server.link)
        shoot("home")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else None, Path(folder).resolve())
