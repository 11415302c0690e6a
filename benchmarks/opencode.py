"""Three seats and a lead: `synapse run` against one cold `opencode run` per call.

    python -m benchmarks.opencode [RUNS] [VERSION, 1 or 2]

The model is a mock that answers at once, so only the overhead is measured. Exits 1 if a target is missed.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import Sample, compare, run, table
from tests.harnesses import environment
from tests.harnesses.opencode import VERSIONS, configure
from tests.mock import Mock, Request

TARGETS = {1: Sample(wall=1 / 2, cpu=1 / 3, memory=0.4), 2: Sample(wall=0.4, cpu=0.4, memory=0.4)}
QUESTION = "Why are fresh tokens rejected?"
LEAD = "# Synapse brief: synthesis"
OPINION = "## Position\nAllow for clock skew.\n\n## Claims\n- There is no leeway (auth.py:1).\n"
SYNTHESIS = {
    "answer": "Allow for clock skew.",
    "agreements": [{"point": "Allow for clock skew.", "claims": ["A1", "B1", "C1"]}],
    "conflicts": [],
    "learned": {},
}


def respond(request: Request) -> str:
    return json.dumps(SYNTHESIS) if LEAD in request.prompt else OPINION


def main(runs: int = 5, version: int = 2) -> int:
    with tempfile.TemporaryDirectory() as name, Mock(respond) as mock:
        folder = Path(name)
        env = environment(folder, VERSIONS[version - 1])
        configure(env, mock)
        project = folder / "project"
        project.mkdir()
        (project / "auth.py").write_text("LEEWAY = 0\n")
        run(["git", "init", "--quiet"], project, env)

        def cold_call(brief: str) -> None:
            # With a title, a run makes no extra model call.
            command = ["opencode", "run", "--model", "mock/a", "--title", "seat"]
            if version == 2:  # Its logins are in the shared database.
                run([*command, "--standalone"], project, env, brief)
            else:  # With a database of its own, it waits for no lock.
                run(command, project, {**env, "OPENCODE_DB": ":memory:"}, brief)

        def cold() -> None:
            mock.requests.clear()
            with ThreadPoolExecutor(3) as seats:
                list(seats.map(cold_call, [QUESTION] * 3))
            cold_call(LEAD)
            assert len(mock.requests) == 4

        def synapse() -> None:
            mock.requests.clear()
            out = Path(tempfile.mkdtemp(dir=folder), "session")
            flags = ["--dir", project, "--model", "opencode:mock/a", "--out", out, "--json"]
            result = json.loads(run([Path(sys.executable).with_name("synapse"), "run", QUESTION, *flags], folder, env))
            assert (len(mock.requests), result["agreement"]) == (4, 100)

        cold_call(QUESTION)  # Runs that make the database at the same time collide.
        before, after = compare({"cold opencode run": cold, "synapse run": synapse}, runs).values()
    ratios = [ours / theirs for ours, theirs in zip(after, before, strict=True)]
    targets = TARGETS[version]
    rows = [["ratio", *(f"{ratio:.2f}" for ratio in ratios)], ["target", *(f"{target:.2f}" for target in targets)]]
    table(["", "wall", "CPU", "peak memory"], rows)
    return int(any(ratio > target for ratio, target in zip(ratios, targets, strict=True)))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
