"""A scripted model for `command` seats: python seat.py FOLDER MODEL.

It logs each brief, and answers from FOLDER/script. The first of these keys that the script has gives the answer:
`stage/seat/model`, `stage/seat`, `stage`. A list is used up one call at a time. An answer is the reply's text, or an
object with `say`, `exit`, `stderr`, `sleep`, `until` (a file to wait for), or `group` (see `grouping`).

The tests start it thousands of times. Importing `json`, `re` or `pathlib` would more than double the time of a call.
"""

# ruff: noqa: PTH104, PTH109, PTH110, PTH118, PTH123, PTH208
import marshal
import os
import sys
import time


def claims_with(word, brief):
    """The IDs of the claims, which are lines like "[A1] text", that hold the word."""
    lines = [line[1:].split("] ", 1) for line in brief.split("\n") if line.startswith("[") and "] " in line]
    return [name for name, text in lines if is_id(name) and word in text]


def is_id(name):
    letters = name.rstrip("0123456789")
    return letters != name and letters.isalpha() and letters.isupper()


def replace_words(text, opening, closing, replacement):
    first, *others = text.split(opening)
    parts = (other.partition(closing) for other in others)
    return first + "".join(replacement(word) + rest for word, _, rest in parts)


def grouping(brief, plan):
    """A lead's reply in which each "~word" stands for the IDs of the claims that hold the word."""
    if not isinstance(plan, str):
        import json

        plan = json.dumps(plan, ensure_ascii=False)
    return replace_words(plan, '"~', '"', lambda word: str(claims_with(word, brief)).replace("'", '"'))


def log_call(folder, call):
    files = [os.path.normpath(os.path.join(parent, name)) for parent, _, names in os.walk(".") for name in names]
    draft = f"{folder}/draft-{os.getpid()}"
    with open(draft, "wb") as file:
        marshal.dump(call | {"files": sorted(filter(os.path.isfile, files)), "pid": os.getpid()}, file)
    os.rename(draft, f"{folder}/call-{time.time_ns()}-{call['stage']}-{call['seat']}")


def main():
    folder, model = sys.argv[1:3]
    stage, seat = os.environ["SYNAPSE_STAGE"], os.environ["SYNAPSE_SEAT"]
    brief = sys.stdin.buffer.read().decode()
    with open(f"{folder}/script", "rb") as file:
        script = marshal.loads(file.read())
    earlier = sum(name.endswith(f"-{stage}-{seat}") for name in os.listdir(folder))
    log_call(folder, {"stage": stage, "seat": seat, "model": model, "brief": brief})
    answer = next((script[key] for key in (f"{stage}/{seat}/{model}", f"{stage}/{seat}", stage) if key in script), "")
    if isinstance(answer, list):
        answer = answer[min(earlier, len(answer) - 1)]
    if isinstance(answer, str):
        answer = {"say": answer}
    time.sleep(answer.get("sleep", 0))
    while "until" in answer and not os.path.exists(answer["until"]):
        time.sleep(0.02)
    text = grouping(brief, answer["group"]) if "group" in answer else answer.get("say", "")
    # In a rebuttal, "[~word]" is the ID of the first claim that holds the word.
    text = replace_words(text, "[~", "]", lambda word: f"[{(claims_with(word, brief) or ['Z9'])[0]}]")
    sys.stdout.buffer.write(text.replace("{cwd}", os.getcwd()).encode())
    sys.stderr.write(answer.get("stderr", ""))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(answer.get("exit", 0))


if __name__ == "__main__":
    main()
