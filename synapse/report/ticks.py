"""The boxes in `consensus.md`, which are the one home of a person's decisions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from synapse.consensus.markdown import inline, plain
from synapse.consensus.result import Conflict, Result
from synapse.errors import BadInput

_CONFLICT = re.compile(r" {0,3}#{1,6} *\**conflict +(\d{1,6})\b[*:.]* *(.*)", re.IGNORECASE)
_BOX = re.compile(r"[ \t]*(?:[-*+•][ \t]*)?\\?\[(?P<mark>[^\[\]\\]{0,3})\\?\][ \t]*(?P<label>.*)")
_LABEL = re.compile(r"\**(?:(?P<number>\d{1,4})\\?[.)]|other\b:?)(?:\*\*)?:? *(?P<text>.*)", re.IGNORECASE)
_TICKS = ("x", "✓", "✔", "✅", "×", "✗", "х", "ｘ")


@dataclass
class Box:
    line: int
    number: int | None
    """None for the reader's own answer."""
    mark: str
    text: str
    note: str = ""
    extra_lines: int = 0


@dataclass
class Question:
    number: int
    text: str
    boxes: list[Box] = field(default_factory=list)

    def ticked(self) -> Box | None:
        """The box that decides it. Anything ambiguous is an error, never a guess."""
        marked = [box for box in self.boxes if box.mark]
        where = f"consensus.md, conflict {self.number}"
        for box in marked:
            if box.mark not in _TICKS:
                raise BadInput(f"{where}, line {box.line + 1}: [{box.mark}] is not a tick. Write [x] or [ ].")
        if len(marked) > 1:
            raise BadInput(f"{where} has {len(marked)} ticks. Leave one, or write your answer after Other.")
        own = next((box for box in self.boxes if box.number is None), None)
        if own and own.mark and not (own.text or own.note):
            raise BadInput(f"{where}: Other is ticked but empty. Write your answer after it.")
        if own and own.text and not marked:
            raise BadInput(f"{where}: Other has an answer but no tick. Tick it with [x], or remove the text.")
        return marked[0] if marked else None


def read_questions(report: str) -> list[Question]:
    questions: list[Question] = []
    current = None
    lines = plain(report).split("\n")
    for number, line in enumerate(lines):
        if heading := _CONFLICT.match(line):
            questions.append(current := Question(int(heading[1]), heading[2].strip()))
        elif re.match(r" {0,3}#{1,6} ", line):
            current = None
        elif current and (box := _BOX.match(line)) and (label := _LABEL.match(box["label"])):
            option = int(label["number"]) if label["number"] else None
            mark = box["mark"].replace("\ufe0f", "").strip().lower()
            current.boxes.append(Box(number, option, mark, label["text"].strip()))
        elif current and current.boxes and line.strip() and (last := current.boxes[-1]).mark:
            # What the person wrote under a ticked box: the very next line, or whatever is indented below it.
            end = last.line + last.extra_lines + 1
            unbroken = number - end < 4 and not any(map(str.strip, lines[end:number]))
            if (number == end and not line.startswith(("**", ">", "For "))) or (line[0] in " \t" and unbroken):
                last.note, last.extra_lines = f"{last.note} {line.strip()}".strip(), number - last.line
    return questions


def tick(report: str, picks: Mapping[int, int | str]) -> str:
    """The report with conflicts decided, by an option's number or in the person's words. The rest is untouched."""
    questions = {question.number: question for question in read_questions(report)}
    lines: list[str | None] = [*report.split("\n")]
    for number, pick in picks.items():
        if number not in questions:
            have = f"Its conflicts are 1 to {len(questions)}." if questions else "It has none."
            raise BadInput(f"the report has no conflict {number!r}. {have}")
        boxes = questions[number].boxes
        chosen = next((box for box in boxes if box.number == (pick if isinstance(pick, int) else None)), None)
        if chosen is None or not str(pick).strip():
            options = sum(box.number is not None for box in boxes)
            raise BadInput(f'conflict {number} has no option "{pick}". Pick 1 to {options}, or give your own answer.')
        for box in boxes:
            lines[box.line] = re.sub(
                r"\\?\[[^\]]*\]", "[x]" if box is chosen else "[ ]", lines[box.line] or "", count=1
            )
        if isinstance(pick, str):
            own = f"- [x] Other: {' '.join(pick.split())}"
            lines[chosen.line : chosen.line + chosen.extra_lines + 1] = [own, *[None] * chosen.extra_lines]
    return "\n".join(line for line in lines if line is not None)


def apply_ticks(result: Result, report: str, strict: bool) -> None:
    """Set each conflict's decision. The person decided from the report, so where its words differ, they stand."""
    for question in read_questions(report):
        try:
            if not 0 < question.number <= len(result.conflicts):
                raise BadInput(
                    f"consensus.md has a conflict {question.number} that the count has not. Run: synapse check"
                )
            box = question.ticked()
        except BadInput:
            if strict:
                raise
            continue
        conflict = result.conflicts[question.number - 1]
        if box and box.number is None:
            conflict.decision = f"{box.text} {box.note}".strip()
        elif box:
            conflict.picked, meaning = _meaning(conflict, box)
            conflict.decision = f"{meaning} ({box.note})" if box.note else meaning


def _meaning(conflict: Conflict, box: Box) -> tuple[int | None, str]:
    """The option that a box stands for: by its words, else by its seats, else by its number."""
    options = list(enumerate(conflict.options, 1))
    options.sort(key=lambda option: option[0] != box.number)
    for number, option in options:
        if box.text.rpartition(" (")[0] in (inline(option.option), option.option):
            return number, option.option
    for number, option in options:
        if (seats := f"({', '.join(option.seats)})") in box.text:
            return number, " ".join(box.text.replace(seats, "").split())
    return next((number for number, _ in options if number == box.number), None), box.text
