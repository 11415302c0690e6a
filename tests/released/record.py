"""Stores what a released Synapse writes, for test_released.py: python -m tests.released.record PATH/TO/synapse

The files beside this one came from version 0.1.0 (commit 1a95e1e) with scripted seats. They stand for what users have
on their disks, so never edit them, and never record them again with a later version.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.panel import GROUPING, SCRIPT, Panel, opinion, until

HERE = Path(__file__).parent
FAILS = {"exit": 1, "stderr": "The model is down."}
COUNCIL = {
    "opinion/panellist": opinion("Allow skew.", "Fix refresh today.", "The iat check is too tight."),
    "opinion/panellist-2": opinion("Tolerate skew.", "Refresh can wait.", "Logging is costly."),
    "opinion/panellist-3": opinion("Permit skew.", "Let refresh wait.", "Libraries relax iat."),
    "rebuttal/panellist": "- [~costly] dispute: it is one line for each rejection.",
    "rebuttal/panellist-2": "- [~tight] agree: I saw that too.",
    "critique": "The answer does not say how much leeway to allow.",
}
VERDICTS = {
    "answer": "Add leeway before this is merged.",
    "agreements": [{"point": "iat is strict", "claims": "~iat"}],
    "conflicts": [
        {
            "question": "Can this be merged as it is?",
            "options": [{"option": "Yes", "claims": "~harmless"}, {"option": "No", "claims": "~phones"}],
            "recommended": "No, since users are locked out.",
            "check": "Log in with a fast clock.",
        }
    ],
}
REVIEW = {
    "opinion/correctness": opinion("revise: it rejects phones.", "No leeway for iat (auth.py:2)."),
    "opinion/security": opinion("accept: it is harmless.", "The iat check is strict."),
    "opinion/operations": opinion("block: phones are locked out.", "Rejections are not logged."),
    "synthesis": {"group": VERDICTS},
}


class Recorder:
    def __init__(self, program, panel):
        self.program, self.panel = program, panel
        self.sessions = panel.project / ".synapse/sessions"

    def synapse(self, *arguments, code=0):
        done = subprocess.run([self.program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout

    def session(self, name, *arguments, script=None, code=0):
        self.panel.script(script)
        self.synapse(*arguments, "--out", self.sessions / name, code=code)

    def killed_at_the_lead(self, name, *arguments, script):
        self.panel.asked()
        self.panel.script(script | {"synthesis": {"group": GROUPING, "sleep": 60}})
        command = [self.program, *arguments, "--out", self.sessions / name]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            until(lambda: self.panel.calls("synthesis"))
            process.kill()

    def record(self):
        run, council = ("run", "problem.md"), ("council", "problem.md")
        self.session("open-conflict", *run, "--persona", "a new maintainer", "--lens", "general=sre")
        self.session("lead-failed", *run, script={"synthesis": FAILS}, code=1)
        self.session("seat-missing", *run, script={"opinion/research": FAILS, "synthesis": FAILS}, code=1)
        self.session("no-quorum", *run, script={"opinion/research": FAILS, "opinion/general": FAILS}, code=1)
        self.session("waiting", *run, "--model", "file", "--lead", "file", "--no-wait", code=3)
        (self.sessions / "waiting/opinions").mkdir(exist_ok=True)
        (self.sessions / "waiting/opinions/explore.md").write_text(SCRIPT["opinion/explore"])
        self.synapse("resume", "waiting", code=3)
        self.killed_at_the_lead("council-stopped", *council, script=COUNCIL)
        self.session("council", *council, script=COUNCIL)
        self.session("review", "review", "Can we merge this?", "--file", "auth.py", script=REVIEW)
        shutil.copytree(HERE / "sessions/by-agent", self.sessions / "by-agent")
        self.synapse("check", "by-agent")
        self.synapse("init", "--agent", "opencode", "--no-mcp")
        self.session("decided", *run)
        self.synapse("decide", "decided", "--pick", "1=2")

        shutil.copytree(self.sessions, HERE / "sessions", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        initialised = shutil.ignore_patterns("sessions", "auth.py", "problem.md")
        shutil.copytree(self.panel.project, HERE / "initialised", dirs_exist_ok=True, ignore=initialised)
        # Under its own name, an agent that works on Synapse would take this for instructions.
        (HERE / "initialised/AGENTS.md").rename(HERE / "initialised/AGENTS.txt")
        listed = json.loads(self.synapse("list", "--json"))
        shown = [one["name"] for one in listed if (self.sessions / one["name"] / "consensus.md").exists()]
        (HERE / "results").mkdir(exist_ok=True)
        for name in shown:
            result = json.loads(self.synapse("show", name, "--json"))
            del result["session"]
            (HERE / f"results/{name}.json").write_text(json.dumps(result) + "\n")


def main():
    with tempfile.TemporaryDirectory() as folder:
        panel = Panel(Path(folder))
        os.environ.update({f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "STATE", "DATA")})
        os.environ["SYNAPSE_CONFIG"] = str(panel.config)
        program = Path(sys.argv[1]).resolve()
        os.chdir(panel.project)
        Recorder(program, panel).record()


if __name__ == "__main__":
    main()
