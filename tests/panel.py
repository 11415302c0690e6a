"""A scratch project with a scripted panel, driven through the real command line or the API."""

import json
import marshal
import subprocess
import sys
import time
from pathlib import Path

from tests import forks
from tests.fork_client import COMMAND_LINE

SEAT = Path(__file__).with_name("seat.py")
FRESH = (sys.executable, "-m", "synapse")


def opinion(position, *claims, reasoning="I read the code."):
    items = "".join(f"- {claim}\n" for claim in claims)
    return f"## Position\n{position}\n\n## Claims\n{items}\n## Reasoning\n{reasoning}\n"


GROUPING = {
    "answer": "Add leeway to the token check.",
    "agreements": [{"point": "Allow for clock skew", "claims": "~skew"}, {"point": "iat is strict", "claims": "~iat"}],
    "conflicts": [
        {
            "question": "Fix the refresh endpoint now or later?",
            "options": [{"option": "Now", "claims": "~today"}, {"option": "After the release", "claims": "~wait"}],
            "recommended": "Now, since it is one line.",
            "check": "Call it with a fast clock.",
        }
    ],
    "learned": {"A": "Something of its own."},
}
SCRIPT = {
    "opinion": opinion("Allow for skew.", "The iat check is strict.", "Refresh can wait."),
    "opinion/explore": opinion(
        "Allow for clock skew.", "No leeway for iat (auth.py:2).", "Fix refresh today.", "The cache never expires."
    ),
    "opinion/general": opinion("Tolerate skew.", "The iat check is strict.", "Refresh can wait.", "Log rejections."),
    "opinion/research": opinion("Permit skew.", "Libraries relax iat.", "Let refresh wait.", "Use a JWT library."),
    "rebuttal": "No objection.",
    "synthesis": {"group": GROUPING},
    "critique": "No objection.",
}
"""The default recipe on this gives: 89% agreement: 2 agreed, 1 conflict, 3 findings, 3 of 3 seats."""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def _with_group_as_text(answer):
    """Spares the seat the import of `json`."""
    if "group" in answer:
        answer["group"] = json.dumps(answer["group"], ensure_ascii=False)
    return answer


class Panel:
    """The models `a`, `b` and `c` (and `any:NAME`) run tests/seat.py."""

    def __init__(self, folder):
        self.project, self.log, self.config = folder / "project", folder / "log", folder / "config.yaml"
        self.project.mkdir()
        self.log.mkdir()
        self.write("auth.py", "def verify(token, now):\n    return token.iat <= now\n")
        self.write("problem.md", "# Phones get 401\n\nSome phones are rejected right after login.\n")
        self.configure()
        self.script()

    def configure(self, entry=None, **settings):
        command = [sys.executable, "-I", "-S", str(SEAT), str(self.log)]
        names = {"a": "a", "b": "b", "c": "c", "any": "{model}"}
        harnesses = {name: {"command": [*command, model], **(entry or {})} for name, model in names.items()}
        self.config.write_text(json.dumps({"models": ["a", "b", "c"], "harnesses": harnesses, **settings}))

    def script(self, changes=None):
        self.scripted = SCRIPT | (changes or {})
        plain = json.loads(json.dumps(self.scripted), object_hook=_with_group_as_text)
        (self.log / "script").write_bytes(marshal.dumps(plain))

    def write(self, name, text):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def calls(self, stage=None):
        calls = [marshal.loads(path.read_bytes()) for path in sorted(self.log.glob("call-*"))]
        return [call for call in calls if stage in (None, call["stage"])]

    def asked(self):
        """The seats called so far, which are then forgotten."""
        seats = sorted(call["seat"] for call in self.calls())
        for path in self.log.glob("call-*"):
            path.unlink()
        return seats

    def start(self, *arguments, stdin=subprocess.DEVNULL, cwd=None, program=FRESH, **more):
        """A command that runs beside the test. In a fresh Python, the default, it takes every signal and limit."""
        command = [*program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | more
        return subprocess.Popen(command, cwd=cwd or self.project, stdin=stdin, text=True, encoding="utf-8", **pipes)

    def fork(self, *arguments, **more):
        """A quicker `start`, for a test that sends no signal."""
        return self.start(*arguments, program=forks.program(), **more)

    def cli(self, *arguments, code=0, stdin=None, cwd=None):
        """Run a command to its end, and check its exit code."""
        done = forks.run(COMMAND_LINE, arguments, cwd or self.project, stdin)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def python(self, source, *arguments):
        """Like `python -c` in the project, but with Synapse's imports already paid for."""
        return forks.run(source, arguments, self.project)

    def json(self, *arguments, **more):
        return json.loads(self.cli(*arguments, "--json", **more).stdout)

    @property
    def session(self):
        """The latest session's folder."""
        problems = (self.project / ".synapse/sessions").glob("[!.]*/problem.md")
        return max(problems, key=lambda path: path.stat().st_mtime_ns).parent
