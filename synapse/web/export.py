"""A session as one page to send to a colleague: no script, no token and no path of this machine."""

import re
import tempfile
from pathlib import Path

from markupsafe import Markup, escape

from synapse.api import Session
from synapse.options import Options
from synapse.runs import Runs
from synapse.web.drawing import JINJA, report_variables

_SUBFOLDERS = r"(?:[/\\][\w.@+-]+(?=[/\\]))*"


def standalone(session: Session) -> str:
    status = Runs(Options(), limit=0).status(session, replies=True)
    style = Markup((Path(__file__).parent / "static" / "style.css").read_text(encoding="utf-8"))
    page = JINJA.get_template("export.html").render(report_variables(session, status), live=False, style=style)
    # A path in the project keeps its place there. One in a snapshot or the home folder keeps only the file's name.
    page = _without(session.home(Options()), "", page)
    for folder in (session.folder, Path.home()):
        page = _without(folder, _SUBFOLDERS, page)
    return _without(Path(tempfile.gettempdir()).resolve(), rf"[/\\]synapse-\w+{_SUBFOLDERS}", page)


def _without(folder: Path, rest: str, page: str) -> str:
    start = rf"(?<![\w.<…-]){re.escape(escape(folder))}(?![\w-])"
    return page if folder == folder.parent else re.sub(start + rest, "…", page)
