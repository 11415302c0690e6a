"""How long the page is, and how much the lead reads and writes.

    python -m benchmarks.report DEBATES [--released PATH_TO_SYNAPSE] [--keep FOLDER]
    python -m benchmarks.report --sessions FOLDER...

DEBATES has a folder for each debate, with `opinions/<seat>.md`, `lead.json` (a claim is `seat:number`) and `alone.md`,
the same model's answer to a plain request. Each is replayed through `file` seats, so no model is called. A folder may
also have `problem.md` and `change.diff`, which are then the problem and its attachment. With `--released`, that command
is given the same replies, and its brief to the lead is measured too. `--sessions` measures finished sessions as they
are; put an `alone.md` in one to compare with it.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import synapse
from synapse.report.markdown import page_of


def replay(command: list[str], debate: Path, out: Path) -> Path:
    """Run a session whose replies are the recorded ones."""
    project = out.with_name(f"{out.name}-project")
    project.mkdir(parents=True)
    problem = debate / "problem.md"
    title = problem.read_text() if problem.exists() else f"# {debate.name}\n\nWhat should we do?"
    (project / "problem.md").write_text(title)
    attached = ["--file", str(debate / "change.diff")] if (debate / "change.diff").exists() else []

    def call(*arguments: str) -> None:
        done = subprocess.run(
            [*command, *arguments], cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode not in (0, 3):
            sys.exit(done.stderr)

    recipe = debate.name.split("-")[0]
    call(recipe, "problem.md", *attached, "--general", "--model=file", "--lead=file", "--no-wait", f"--out={out}")
    shutil.copytree(debate / "opinions", out / "opinions", dirs_exist_ok=True)
    call("resume", str(out))
    letters = {
        seat["name"]: seat["letter"] for seat in json.loads((out / "session.json").read_text())["settings"]["seats"]
    }
    lead = re.sub(r'"(\w+):(\d+)"', lambda id: f'"{letters[id[1]]}{id[2]}"', (debate / "lead.json").read_text())
    (out / "synthesis.json").write_text(json.dumps(json.loads(lead), ensure_ascii=False))
    call("resume", str(out))
    return out


def words(text: str) -> int:
    return len(text.split())


def measure(folder: Path, alone: Path) -> dict[str, float]:
    session = synapse.find_session(folder)
    report = synapse.report_of(session)
    page = page_of(report)
    quoted = re.findall(r"(?m)^- [\w-]+ \(([A-Z]+\d+)", report[len(page) :])
    ids = [claim.id for claim in synapse.load_result(session).claims()]
    figures: dict[str, float] = {
        "page words": words(page),
        "file words": words(report),
        "claims": len(ids),
        "not quoted once": sum(quoted.count(id) != 1 for id in ids),
        "departures": len(synapse.check(session)),
    }
    if session.has("briefs/synthesis.md"):
        figures["brief chars"] = len(session.read("briefs/synthesis.md"))
        figures["reply chars"] = len(session.read("synthesis.json"))
    if alone.exists():
        figures["page / alone"] = words(page) / words(alone.read_text())
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("debates", nargs="?", type=Path)
    parser.add_argument("--sessions", nargs="+", type=Path, default=[])
    parser.add_argument("--released", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the replayed sessions")
    arguments = parser.parse_args()
    rows = {str(folder): measure(folder, folder / "alone.md") for folder in arguments.sessions}
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.keep or Path(scratch)).resolve()
        for debate in sorted(arguments.debates.resolve().iterdir()) if arguments.debates else []:
            session = replay([sys.executable, "-m", "synapse"], debate, work / debate.name)
            rows[debate.name] = figures = measure(session, debate / "alone.md")
            if arguments.released:
                old = replay([str(arguments.released.resolve())], debate, work / f"{debate.name}-released")
                figures["brief / released"] = figures["brief chars"] / len((old / "briefs/synthesis.md").read_text())
    if not rows:
        parser.error("give a folder of debates, or --sessions")
    columns = list(dict.fromkeys(column for figures in rows.values() for column in figures))
    for name, summary in (("median", statistics.median), ("largest", max)):
        measured = [figures for key, figures in rows.items() if key != "median"]
        rows[name] = {column: summary([one[column] for one in measured if column in one]) for column in columns}
    print(" | ".join(["session", *columns]))
    for name, figures in rows.items():
        print(" | ".join([name, *(f"{round(figures[one], 2):g}" if one in figures else "-" for one in columns)]))


if __name__ == "__main__":
    main()
