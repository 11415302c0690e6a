"""The cases file: JSON Lines or CSV. What could be misread is refused, with its line."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import MB, read_text
from synapse.models.base import REPLY_LIMIT
from synapse.options import MAX_SEATS
from synapse.session.problem import PROBLEM_LIMIT
from synapse.text import clip

CASES_LIMIT = 200 * MB
TITLE_ROWS = 50
"""The most rows that may stand above a table's header."""
NAMES = {
    "id": ("id", "caseid", "questionid", "taskid", "case", "name"),
    "question": ("question", "prompt", "problem", "input", "query"),
    "truth": (
        "truth", "groundtruth", "answer", "correctanswer", "expected", "expectedanswer", "expectedoutput", "gold",
        "target", "reference", "label", "solution",
    ),
    "replies": ("replies", "responses"),
}  # fmt: skip
_FIELD_OF = {name: field for field, names in NAMES.items() for name in names}
_REPLY = re.compile(r"(?:repl(?:y|ies)[\s:./_-]|responses?\s*[:.])[\s:]*(\S.*)|(reply)", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+]?[\d.]*\d(?:,\d{3})*,\d+(?:\.\d+)?")
_FORMATTED = re.compile(
    rf"{_COMMA_NUMBER.pattern}|\([\d.]+\)|[\d.]+-|-?\d{{1,3}}(?:[\s'’]\d{{3}})+(?:\.\d+)?|[-.－．]*[０-９][０-９.．]*"
    r"|#(?:N/A|[A-Z/0]{3,6}[!?])"
)
"""What a spreadsheet may have made of a number."""
_SPACE = re.compile(r"\s*")
Row = list[tuple[str, object]]


@dataclass(frozen=True)
class Case:
    id: str
    question: str
    truth: str
    replies: dict[str, str]
    """Recorded, by model. Without any, the case is asked live."""
    line: int


@dataclass(frozen=True)
class Cases:
    path: Path
    cases: list[Case]
    notes: list[str]


def read_cases(path: Path) -> Cases:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise BadInput(f"{path} is not JSON Lines or CSV. Export it as one of those, in UTF-8.")
    text = read_text(path, CASES_LIMIT)
    suffix = path.suffix.lower()
    is_json = "json" in suffix or (suffix not in (".csv", ".tsv") and re.match(r"\s*[\[{]", text))
    cases: dict[str, Case] = {}
    unused: dict[str, None] = {}
    for number, (line, row) in enumerate(_objects(text, path) if is_json else _rows(text, path), 1):
        case = _case(row, str(number), line, f"{path}, line {line}", unused)
        if (first := cases.setdefault(case.id, case)) is not case:
            raise BadInput(f'{path}, line {line}: line {first.line} has the id "{clip(case.id, 60)}" too. Change one.')
    if not cases:
        raise BadInput(f"{path} holds no cases. Each needs a question and a truth.")
    notes = [f"Fields not used: {clip(', '.join(unused), 200)}."] if unused else []
    if odd := next((case for case in cases.values() if _FORMATTED.fullmatch(case.truth)), None):
        notes.append(
            f"{path}, line {odd.line}: the truth {clip(odd.truth, 40)} is compared as text, as is any like it. "
            "If it is a number, write it plainly, as in -1000.5."
        )
    return Cases(path, list(cases.values()), notes)


def _field(name: str) -> str | None:
    return _FIELD_OF.get(re.sub(r"[\W_]", "", name.lower()))


def _case(row: Row, number: str, line: int, where: str, unused: dict[str, None]) -> Case:
    found: dict[str | None, Row] = {}
    replies: Row = []
    for name, value in row:
        if not (field := _field(name)) and (column := _REPLY.fullmatch(name.strip())):
            replies.append((column[1] or column[2], value))
        else:
            found.setdefault(field, []).append((name.strip(), value))
    values: dict[str, object] = {}
    for field in NAMES:
        given = found.pop(field, [])
        best = [pair for pair in given if pair[0].lower() == field] or (given[:1] if field == "id" else given)
        if len(best) > 1:
            raise BadInput(f'{where}: both "{best[0][0]}" and "{best[1][0]}" could be the {field}. Rename one.')
        values[field] = best[0][1] if best else None
        unused.update((pair[0], None) for pair in given if pair is not best[0])
    unused.update((name, None) for name, _ in found.get(None, []) if name)
    id, question, truth = (_text(values[field]) for field in ("id", "question", "truth"))
    for field, value in (("question", question), ("truth", truth)):
        if not value.strip():
            has = clip(", ".join(name for name, value in row if _text(value).strip()), 200) or "nothing"
            empty = " For the empty string, write ''." if field == "truth" else ""
            raise BadInput(f'{where} has no {field} (it has: {has}). Fill in "{field}", or remove the case.{empty}')
    if "\0" in question:
        raise BadInput(f"{where}: the question holds a NUL character, which no model can be sent. Remove it.")
    if len(question.encode()) > PROBLEM_LIMIT - 100:
        raise BadInput(f"{where}: the question is over the limit of {PROBLEM_LIMIT / MB:g} MB. Shorten it.")
    return Case(id.strip() or number, question, truth.strip(), _replies(values["replies"], replies, where), line)


def _replies(field: object, columns: Row, where: str) -> dict[str, str]:
    if isinstance(field, str):
        field = _decode(field.strip(), 0, f"{where}, in its replies")[0] if field.strip() else None
    if field and not isinstance(field, dict):
        raise BadInput(f'{where}: replies go by model. Write them as {{"MODEL": "its reply"}}.')
    pairs = [*(field.items() if isinstance(field, dict) else ()), *columns]
    replies = {_text(model).strip(): _text(reply) for model, reply in pairs}
    if len(replies) < len(pairs) or "" in replies:
        raise BadInput(f"{where}: each reply needs a model's name of its own. Rename one.")
    if len(replies) > MAX_SEATS or any(len(reply.encode()) > REPLY_LIMIT for reply in replies.values()):
        raise BadInput(f"{where}: a case holds at most {MAX_SEATS} replies of {REPLY_LIMIT / MB:g} MB. Cut it down.")
    return replies if field or any(reply.strip() for reply in replies.values()) else {}


def _text(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def _objects(text: str, path: Path) -> Iterator[tuple[int, Row]]:
    """Objects one after another, however they are laid out, or in one list."""
    line, counted, at = 1, 0, 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        value, at = _decode(text, at, str(path), line)
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict):
                raise BadInput(f'{path}, line {line}, is no case. Write each as {{"question": "…", "truth": "…"}}.')
            yield line, list(item.items())


def _decode(text: str, start: int, name: str, line: int = 1) -> tuple[object, int]:
    try:
        return json.JSONDecoder(object_pairs_hook=_once).raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at').lower()} at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise BadInput(f"{name}, line {line}: not valid JSON: {cause}. Write one whole object a line, with no comments.")


def _once(pairs: Row) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'"{clip(key, 60)}" is set twice')
        found[key] = value
    return found


def _rows(text: str, path: Path) -> Iterator[tuple[int, Row]]:
    """The rows below the header: the first row that names a question and a truth, under any usual delimiter."""
    csv.field_size_limit(CASES_LIMIT)
    lines = io.StringIO(text)
    for top, first in enumerate(itertools.islice(lines, TITLE_ROWS), 1):  # noqa: B007
        headers = {mark: next(csv.reader([first], delimiter=mark, skipinitialspace=True), []) for mark in ",;\t|"}
        if marks := [mark for mark, names in headers.items() if {"question", "truth"} <= set(map(_field, names))]:
            break
    else:
        raise BadInput(
            f'{path} has no header row with "question" and "truth" columns. Add one, or rename the columns. '
            + (f"It starts with: {clip(text[:500], 80)}" if text.strip() else "The file is empty.")
        )
    header = headers[marks[0]]
    reader = csv.reader(lines, delimiter=marks[0], skipinitialspace=True, strict=True)
    while True:
        line = top + reader.line_num + 1
        fix = 'Put a cell that holds a delimiter, quote or line break in "double quotes", and double its own quotes.'
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise BadInput(f"{path}, line {line}: a quote is out of place ({error}). {fix}") from None
        if cells == header or not any(map(str.strip, cells)):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise BadInput(f"{path}, line {line}, has {len(cells)} cells under a header of {len(header)}. {fix}")
        row: Row = list(itertools.zip_longest(header, cells[: len(header)], fillvalue=""))
        for name, cell in zip(header, cells, strict=False):
            if marks[0] == ";" and _field(name) == "truth" and _COMMA_NUMBER.fullmatch(cell.strip()):
                raise BadInput(
                    f"{path}, line {line}: the truth {cell} may have a decimal comma. "
                    f"Write a number as 3.5 or 1000, or mark it as text: '{cell.strip()}'"
                )
        yield line, row
