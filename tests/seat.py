"""A scripted model for `command` seats: python seat.py FOLDER MODEL.

It logs each brief, and answers from FOLDER/script.json. The first of these keys that the script has gives the answer:
`stage/seat/model`, `stage/seat`, `stage`. A list is used up one call at a time. An answer is the reply's text, or an
object with `say`, `exit`, `stderr`, `sleep`, `until` (a file to wait for), or `group` (see `grouping`).
"""

import json
import os
import re
import sys
import time
from pathlib import Path


def grouping(brief, plan):
    """A lead's reply in which each "~word" stands for the IDs of the claims that hold the word."""
    claims = re.findall(r"(?m)^\[([A-Z]+\d+)\] (.*)", brief)

    def fill(value):
        if isinstance(value, str) and value.startswith("~"):
            return [claim for claim, text in claims if value[1:] in text]
        if isinstance(value, dict):
            return {key: fill(item) for key, item in value.items()}
        return [fill(item) for item in value] if isinstance(value, list) else value

    return json.dumps(fill(plan))


def main():
    folder, model = Path(sys.argv[1]), sys.argv[2]
    stage, seat = os.environ["SYNAPSE_STAGE"], os.environ["SYNAPSE_SEAT"]
    brief = sys.stdin.buffer.read().decode()
    script = json.loads((folder / "script.json").read_text())
    earlier = len(list(folder.glob(f"call-*-{stage}-{seat}.json")))
    files = sorted(str(path) for path in Path().rglob("*") if path.is_file())
    log = {"stage": stage, "seat": seat, "model": model, "brief": brief, "files": files, "pid": os.getpid()}
    draft = folder / f"draft-{os.getpid()}"
    draft.write_text(json.dumps(log))
    draft.rename(folder / f"call-{time.time_ns()}-{stage}-{seat}.json")
    answer = next((script[key] for key in (f"{stage}/{seat}/{model}", f"{stage}/{seat}", stage) if key in script), "")
    if isinstance(answer, list):
        answer = answer[min(earlier, len(answer) - 1)]
    if isinstance(answer, str):
        answer = {"say": answer}
    time.sleep(answer.get("sleep", 0))
    while "until" in answer and not Path(answer["until"]).exists():
        time.sleep(0.02)
    text = grouping(brief, answer["group"]) if "group" in answer else answer.get("say", "")
    # In a rebuttal, "[~word]" is the ID of the first claim that holds the word.
    text = re.sub(r"\[~([^\]]+)\]", lambda word: f"[{(json.loads(grouping(brief, '~' + word[1])) or ['Z9'])[0]}]", text)
    sys.stdout.buffer.write(text.replace("{cwd}", str(Path.cwd())).encode())
    sys.stderr.write(answer.get("stderr", ""))
    sys.exit(answer.get("exit", 0))


if __name__ == "__main__":
    main()
