"""The problem, and the settings in its front matter."""

import re
from dataclasses import dataclass
from pathlib import Path

from synapse import schema
from synapse.errors import BadInput
from synapse.files import MB, decode, inside, read_text
from synapse.options import PROBLEM, Options, names
from synapse.session.places import boundary, reachable, too_wide
from synapse.text import clip

PROBLEM_LIMIT = 2 * MB
"""For the problem and its attachments together."""


@dataclass(frozen=True)
class Problem:
    text: str
    front: Options
    """What its front matter sets."""
    name: str
    folder: Path
    """Where the paths of its front matter start."""
    first_line: int = 1
    path: Path | None = None


def read_problem(source: str | Path, cwd: Path, limit: int = PROBLEM_LIMIT, plain: bool = False) -> Problem:
    """A Path is a file to read; a str is the problem itself. A `plain` one has no front matter."""
    if isinstance(source, Path):
        link = (cwd / source).parent.resolve() / source.name
        if (
            link.is_symlink()
            and inside(link.parent, boundary(cwd, cwd))
            and not too_wide(cwd)
            and not reachable(link, link.parent, cwd)
        ):
            raise BadInput(
                f"{source} is a link to {link.resolve()}, which is private or outside the project. "
                "If you mean it, name that file."
            )
        name, folder, text = str(source), (cwd / source).parent.resolve(), read_text(cwd / source, limit)
    elif len(data := source.encode(errors="replace")) > PROBLEM_LIMIT:
        raise BadInput(f"the problem is over the limit of {PROBLEM_LIMIT / MB:g} MB. Shorten it or split it.")
    else:
        name, folder, text = "the problem", cwd, decode(data, "the problem")
    front, body = Options(), text
    if not plain and (opening := re.match(r"\s*---[ \t]*\n", text)):
        closing = re.compile(r"(?m)^(?:---|\.\.\.)[ \t]*$").search(text, opening.end())
        if not closing:
            raise BadInput(f'{name} opens front matter with "---" but never closes it. Add a "---" line after it.')
        first_line = opening[0].count("\n") + 1
        front = schema.load(text[opening.end() : closing.start()], Options, name, first_line, names(PROBLEM))
        body = text[closing.end() :]
    elif not plain and re.match(rf"(?i)\s*+.+\n\s*+---[ \t]*\n\s*+(?:{'|'.join(names(PROBLEM))}) *:", text):
        raise BadInput(f"{name} has a line above its front matter. Move that line below the closing ---.")
    body = re.sub(r"\A\s*\n", "", body)
    path = cwd / source if isinstance(source, Path) else None
    return Problem(body.rstrip(), front, name, folder, text.count("\n") - body.count("\n") + 1, path)


def as_file(text: str) -> str:
    """A problem file that reads back as exactly this text, even if part of it looks like front matter."""
    return f"---\n---\n{text}\n" if re.search(r"(?m)^[ \t]*+---[ \t]*+$", text) else f"{text}\n"


def as_source(argument: str, cwd: Path = Path()) -> str | Path:
    """A command-line argument as a file or a question. What looks like a path is never taken for a question."""
    words = argument.split()
    if not words or "\n" in argument.strip() or len(argument.encode(errors="replace")) > 1000:
        return argument
    path = Path(argument).expanduser() if argument.startswith("~/") else cwd / argument
    if all(len(part.encode(errors="replace")) < 256 for part in path.parts) and path.exists():
        return path
    document = re.search(r"\.(md|markdown|txt|diff|patch|rst)$", argument, re.IGNORECASE)
    if len(words) == 1:
        pathlike = bool(re.search(r"[/\\]|\.[A-Za-z]\w{0,7}$", argument)) and not argument.endswith(tuple("?？。!！"))
    else:
        pathlike = bool(document and (len(words) <= 3 or re.search(r"[/\\]", words[0])))
    if pathlike:
        raise BadInput(f'{argument} does not exist. Check the path; if it is a question, end it with "?".')
    return argument


def title_of(text: str) -> str:
    first = re.search(r"[^\s#].{0,400}", text)
    return clip(first[0], 100) if first else ""
