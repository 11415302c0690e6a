"""The boxes and the list of dismissals in `consensus.md`, which are the one home of a person's decisions."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from synapse.consensus.result import Conflict, Result
from synapse.errors import BadInput
from synapse.text import one_line, plain

FACT = "A question of fact, which does not hold up the plan."
"""The line that marks a conflict as a fact. Any other conflict is a choice."""

_CONFLICT = re.compile(r" {0,3}#{1,6} *\**conflict +(\d{1,6})\b[*:.]* *(.*)", re.IGNORECASE)
_BOX = re.compile(r"[ \t]*(?:[-*+•][ \t]*)?\\?\[(?P<mark>[^\[\]\\]{0,3})\\?\][ \t]*(?P<label>.*)")
_LABEL = re.compile(
    r"\**(?:(?P<number>\d{1,4})\\?[.)]|other\b:?|(?P<skip>skip(?:ped)?\b))(?:\*\*)?:? *(?P<text>.*)", re.IGNORECASE
)
_TICKS = ("x", "✓", "✔", "✅", "×", "✗", "х", "ｘ")
_NOT_A_NOTE = ("**", ">", "For ", "The lead", "Quickest check")
_DISMISSED = re.compile(r"^ {0,3}## +dismissed\b.*", re.IGNORECASE | re.MULTILINE)
_DISMISSAL = re.compile(r"\s*[-*+] +(?P<ids>(?:[A-Z]{1,2}\d+\b[, ]*)+):? *(?P<why>.*)", re.IGNORECASE)


@dataclass
class Box:
    line: int
    number: int | None
    """None for the reader's own answer, and for the box that skips the conflict."""
    mark: str
    text: str
    skips: bool = False
    note: str = ""
    extra_lines: int = 0


@dataclass
class Question:
    number: int
    text: str
    boxes: list[Box] = field(default_factory=list)
    fact: bool = False

    @property
    def own(self) -> Box | None:
        return next((box for box in self.boxes if box.number is None and not box.skips), None)

    def ticked(self) -> Box | None:
        """The box that decides it. Anything ambiguous is an error, never a guess."""
        marked, own = [box for box in self.boxes if box.mark], self.own
        where = f"consensus.md, conflict {self.number}"
        for box in marked:
            if box.mark not in _TICKS:
                raise BadInput(f"{where}, line {box.line + 1}: [{box.mark}] is not a tick. Write [x] or [ ].")
        if len(marked) > 1:
            raise BadInput(f"{where} has {len(marked)} ticks. Leave one, or write your answer after Other.")
        if own and own.mark and not (own.text or own.note):
            raise BadInput(f"{where}: Other is ticked but empty. Write your answer after it.")
        if own and own.text and not marked:
            raise BadInput(f"{where}: Other has an answer but no tick. Tick it with [x], or remove the text.")
        return marked[0] if marked else None


def read_questions(report: str) -> list[Question]:
    """The report's conflicts. A heading that was copied adds its boxes to the first one with that number."""
    questions: dict[int, Question] = {}
    current = None
    lines = plain(report.rsplit("\n## Evidence\n", 1)[0]).split("\n")
    for number, line in enumerate(lines):
        if heading := _CONFLICT.match(line):
            current = questions.setdefault(int(heading[1]), Question(int(heading[1]), heading[2].strip()))
        elif not current or re.match(r" {0,3}#{1,6} ", line):
            current = None
        elif line.lstrip("*_ ").lower().startswith("a question of fact"):
            current.fact = True
        elif (box := _BOX.match(line)) and (label := _LABEL.match(box["label"])):
            option = int(label["number"]) if label["number"] else None
            mark = box["mark"].replace("\ufe0f", "").strip().lower()
            current.boxes.append(Box(number, option, mark, label["text"].strip(), bool(label["skip"])))
        elif current.boxes and line.strip() and (last := current.boxes[-1]).mark:
            # What the person wrote under a ticked box: the very next line, or whatever is indented below it.
            end = last.line + last.extra_lines + 1
            unbroken = number - end < 4 and not any(map(str.strip, lines[end:number]))
            if (number == end and not line.startswith(_NOT_A_NOTE)) or (line[0] in " \t" and unbroken):
                last.note, last.extra_lines = f"{last.note} {line.strip()}".strip(), number - last.line
    return list(questions.values())


def undecided(report: str, conflicts: int | None = None) -> int:
    """How many conflicts keep `decide` from writing the plan. `conflicts` is how many the result has, if known."""
    questions, settled = read_questions(report), set()
    for question in questions:
        with suppress(BadInput):
            if question.ticked() or question.fact:
                settled.add(question.number)
    written = {question.number for question in questions}
    counted = written if conflicts is None else set(range(1, conflicts + 1))
    return len((written | counted) - (settled & counted))


def read_pick(text: str) -> int | str:
    """What a person typed for a conflict: "2" is option 2, and anything else is an answer of their own."""
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) < 10 else text


def tick(report: str, picks: Mapping[int, int | str | None], skip: bool = False) -> str:
    """The report with conflicts decided, by an option's number or in the person's words. The rest is untouched.

    A pick of None takes the decision back, or with `skip` leaves the conflict open on purpose.
    """
    questions = {question.number: question for question in read_questions(report)}
    lines: list[str | None] = [*report.split("\n")]

    def replace(box: Box, line: str | None) -> None:
        lines[box.line : box.line + box.extra_lines + 1] = [line, *[None] * box.extra_lines]

    for number, pick in picks.items():
        if number not in questions or not questions[number].boxes:
            have = f"Its conflicts are 1 to {len(questions)}." if questions else "It has none."
            raise BadInput(f"the report has no conflict {number!r} with boxes to tick. {have}")
        boxes, own = questions[number].boxes, questions[number].own
        chosen = own if isinstance(pick, str) else next((box for box in boxes if pick and box.number == pick), None)
        if pick is not None and (chosen is None or not str(pick).strip()):
            options = sum(box.number is not None for box in boxes)
            raise BadInput(f'conflict {number} has no option "{pick}". Pick 1 to {options}, or give your own answer.')
        for box in boxes:
            mark = "[x]" if box is chosen else "[ ]"
            lines[box.line] = re.sub(r"\\?\[[^\]]*\]", mark, lines[box.line] or "", count=1)
            if box.skips:
                replace(box, None)
        if own and not isinstance(pick, int):
            replace(own, f"- [x] Other: {' '.join(pick.split())}" if pick else "- [ ] Other:")
        if skip:
            last = max((box.line for box in boxes if not box.skips), default=boxes[0].line)
            lines[last] = f"{lines[last] or ''}\n- [x] Skipped: left open on purpose"
    return "\n".join(line for line in lines if line is not None)


def read_dismissals(report: str) -> dict[str, str]:
    """The person's reasons, by claim ID."""
    lines = (line for part in _DISMISSED.split(plain(report))[1:] for line in part.split("\n#")[0].split("\n"))
    found = filter(None, map(_DISMISSAL.match, lines))
    return {id.upper(): one["why"].strip() for one in found for id in re.findall(r"\w+", one["ids"])}


def set_dismissal(report: str, ids: list[str], why: str | None) -> str:
    """The report with these claims listed as dismissed at its end, or with None taken off that list."""
    heading = _DISMISSED.search(report)
    before, listed = (report[: heading.start()], report[heading.end() :]) if heading else (report, "")
    lines = [f"- {', '.join(ids)}: {one_line(why)}".removesuffix(": ")] if why is not None else []
    for line in listed.strip("\n").splitlines():
        found = _DISMISSAL.match(line)
        if not found or set(ids).isdisjoint(re.findall(r"\w+", found["ids"].upper())):
            lines.append(line)
    return "\n".join([before.rstrip("\n"), *(["", "## Dismissed", "", *lines] if lines else [])]) + "\n"


def apply_ticks(result: Result, report: str, strict: bool) -> None:
    """Set the decisions and dismissals. The person decided from the report, so where its words differ, they stand."""
    dismissals, claims = read_dismissals(report), {claim.id: claim for claim in (*result.claims(), *result.carried)}
    if strict and (unknown := dismissals.keys() - claims.keys()):
        raise BadInput(f"consensus.md lists {min(unknown)} as dismissed, but no claim has that ID. Mend the line.")
    for claim in claims.values():
        claim.dismissed = dismissals.get(claim.id)
    for question in read_questions(report):
        try:
            if not 0 < question.number <= len(result.conflicts):
                raise BadInput(
                    f"consensus.md has a conflict {question.number} that the count has not. Run: synapse check"
                )
            conflict = result.conflicts[question.number - 1]
            conflict.kind = "fact" if question.fact else "choice"
            box = question.ticked()
        except BadInput:
            if strict:
                raise
            continue
        if box and box.skips:
            conflict.skipped = True
        elif box and box.number is None:
            conflict.decision = f"{box.text} {box.note}".strip()
        elif box:
            conflict.picked, meaning = _meaning(conflict, box)
            conflict.decision = f"{meaning} ({box.note})" if box.note else meaning


def explain(conflict: Conflict, question: Question) -> str:
    """What an edit of the file did to a conflict that its options alone do not show; empty if nothing."""
    try:
        box = question.ticked()
    except BadInput as error:
        return str(error)
    if not box or box.number is None:
        return ""
    picked, meaning = _meaning(conflict, box)
    as_offered = picked and meaning == conflict.options[picked - 1].option
    reworded = "" if as_offered else f"In consensus.md you reworded option {box.number} as: {meaning}"
    noted = f"In consensus.md you added the note: {box.note}" if box.note else ""
    return "\n".join(filter(None, [reworded, noted]))


def _unescaped(text: str) -> str:
    return re.sub(r"[`\\]", "", html.unescape(one_line(text)))


def _meaning(conflict: Conflict, box: Box) -> tuple[int | None, str]:
    """The option that a box stands for: by its words, else by its seats, else by its number."""
    options = list(enumerate(conflict.options, 1))
    options.sort(key=lambda option: option[0] != box.number)
    for number, option in options:
        if _unescaped(box.text.rpartition(" (")[0]) == _unescaped(option.option):
            return number, option.option
    for number, option in options:
        if (seats := f"({', '.join(option.seats)})") in box.text:
            if not option.claims and box.text.endswith(f"” {seats}"):  # An objection is shown without its claim IDs.
                return number, option.option
            return number, " ".join(box.text.replace(seats, "").split())
    return next((number for number, _ in options if number == box.number), None), box.text
