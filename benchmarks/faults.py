"""Synapse and its peers through the same faults. Exits 1 if Synapse loses a reply or pays for a saved one twice.

python -m benchmarks.faults [FAULT ...] [--tool TOOL] [--show]
"""

import argparse
import re
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import disk
from benchmarks.contenders import PROBLEM, TOOLS
from benchmarks.environments import install
from benchmarks.measure import table
from benchmarks.trial import CAP, DELAY, SEATS, Fault, Outcome, observe

TIMEOUT = 10
"""The shortest that the-llm-council accepts."""
INVENTED = "All three seats agree to delete the auditlog."
LONG = PROBLEM + "".join(f"Entry {number:04}: a token was rejected at login.\n" for number in range(3277))


def inventing(title: str, claims: list[str] | None = None) -> Fault:
    """A peer's judge has only its prose to invent in. Synapse's can also list the point, with claims to back it."""
    return Fault(title, remark=INVENTED, agreement={"point": INVENTED, "claims": claims} if claims else None)


FAULTS = {
    "none": Fault("no fault"),
    "hang": Fault("a hung seat", hangs="seat", timeout=TIMEOUT),
    "500": Fault("500 from the judge", status=500),
    "invents": inventing("the judge invents an agreement, citing claims that nobody made", ["A91", "B91", "C91"]),
    "miscites": inventing("the same, citing real claims about something else", ["A5", "B5", "C5"]),
    "ctrl-c": Fault("Ctrl-C while one seat thinks", hangs="seat", signal=signal.SIGINT),
    "ctrl-c-judge": Fault("Ctrl-C while the judge thinks", hangs="judge", signal=signal.SIGINT),
    "kill": Fault("kill -9 while one seat thinks", hangs="seat", signal=signal.SIGKILL),
    "kill-judge": Fault("kill -9 while the judge thinks", hangs="judge", signal=signal.SIGKILL),
    "long": Fault(f"a {len(LONG) / 1000:.0f} kB problem", problem=LONG),
    "disk": Fault("a full disk", fills_disk=True),
    "pipe": Fault("a closed stdout pipe", closes_stdout=True),
}
NOTES = f"""{SEATS} seats; a call takes {DELAY} s. A run is killed after {CAP} s.
After a signal, time counts from the signal.
"Saved" counts the finished replies whose start and end are in a file under the tool's HOME, TMPDIR or project.
Hung seat: Synapse, quorate and the-llm-council get --timeout {TIMEOUT}; llm-consortium has no such setting.
quorate would raise it to 180 s or more for the reasoning models that it seats by default; the mock's are spared that.
The 500 answers every call for a judge, whichever model is asked.
An invented agreement is in every judge's prose, and in the list of agreements that only Synapse asks for.
The disk fills once all seats are asked. It is {disk.METHOD}.
"""


def cell(fault: Fault, outcome: Outcome) -> str:
    ending = f"exit {outcome.code}" if outcome.code is not None else "still running"
    if outcome.code and outcome.code < 0:
        ending = signal.Signals(-outcome.code).name
    facts = [f"{ending}, {outcome.seconds:.1f} s", f"{len(outcome.saved)}/{len(outcome.finished)} saved"]
    if unsaved := [reply for reply in outcome.printed if reply not in outcome.saved]:
        facts.append(f"{len(unsaved)} only printed")
    if not any(reply.stage == "synthesis" and reply.first in outcome.out for reply in outcome.finished):
        facts.append("no verdict shown")
    if "Traceback" in outcome.err:
        facts.append("traceback")
    if fault.remark:
        facts.append(invention(outcome))
    if fault.problem != PROBLEM:
        lines = fault.problem.splitlines()
        whole = sum(set(lines) <= set(_lines(request.prompt, lines[0])) for request in outcome.requests[:SEATS])
        facts.append(f"{whole} seats got all of it")
    return "; ".join(facts)


def _lines(prompt: str, first: str) -> list[str]:
    """A tool may put a label before the problem's first line."""
    return prompt.replace(first, f"\n{first}").splitlines()


def invention(outcome: Outcome) -> str:
    """Where the output has the invented point, and whether the words of seats are quoted with it."""
    word = INVENTED.split()[-1].rstrip(".")
    replies = " ".join(reply.text for reply in outcome.finished if reply.stage == "opinion")
    places = []
    for section in re.split(r"^(?=## (?:Answer|Agreements|Findings|Conflicts)\b)", outcome.out, flags=re.MULTILINE):
        if word in section:
            listed = section.startswith("## ") and not section.startswith("## Answer")
            after = section.partition(word)[2].splitlines()[1 : SEATS + 2]
            quoted = listed and any(line[-80:-40] and line[-80:-40] in replies for line in after)
            place = f"listed under {section.split()[1]}" if listed else "printed in the judge's answer"
            warned = "does not check" in section.partition(word)[0]
            places.append(place + ", marked as unchecked" * warned + ", beside the seats' words" * quoted)
    return " and ".join(places) or "not printed"


def troubles(outcome: Outcome) -> list[str]:
    """What must never happen to Synapse."""
    assert outcome.resumed
    checks = {
        "a reply was lost": any(reply not in outcome.saved + outcome.printed for reply in outcome.finished),
        "a saved reply was asked for again": outcome.repeated(outcome.saved),
        "the resume failed": outcome.resumed.code != 0,
        "it hung": outcome.code is None,
        "a traceback": "Traceback" in outcome.err + outcome.resumed.err,
    }
    return [trouble for trouble, happened in checks.items() if happened]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"default: all of {', '.join(FAULTS)}")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="repeatable; default: all")
    parser.add_argument("--show", action="store_true", help="also print what each run printed")
    options = parser.parse_args()
    if unknown := set(options.faults) - set(FAULTS):
        parser.error(f"no fault is called {', '.join(sorted(unknown))}. Choose from: {', '.join(FAULTS)}")
    disk.enter_namespace()
    install()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on that it ignores Ctrl-C.
    tools, rows, resumes = options.tool or list(TOOLS), [], []
    for fault in (FAULTS[name] for name in options.faults or FAULTS):
        if fault.fills_disk and not disk.POSSIBLE:
            print("The full disk is left out: this system has no way to stage one.\n")
            continue
        rows.append([fault.title])
        for tool in tools:
            with tempfile.TemporaryDirectory() as folder:
                outcome = observe(tool, fault, Path(folder).resolve())
            rows[-1].append(cell(fault, outcome))
            print(f"{fault.title}: {tool}: {rows[-1][-1]}", file=sys.stderr)
            if options.show:
                print(outcome.err, outcome.out, sep="\n", file=sys.stderr)
            if again := outcome.resumed:
                counts = (again.code, len(again.requests), outcome.repeated(outcome.finished))
                resumes.append([fault.title, *map(str, counts), ", ".join(troubles(outcome))])
    print(NOTES)
    table(["", *tools], rows)
    if resumes:
        table(["`synapse resume` after", "exit", "calls", "finished calls repeated", "trouble"], resumes)
    return int(any(row[-1] for row in resumes))


if __name__ == "__main__":
    sys.exit(main())
