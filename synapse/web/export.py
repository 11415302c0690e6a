"""A session as one page to send to a colleague: no script, no token and no path of this machine."""

import re
import tempfile
from pathlib import Path

from markupsafe import Markup, escape

from synapse.api import Session
from synapse.options import Options
from synapse.runs import Runs
from synapse.web.drawing import JINJA, report_variables


def standalone(session: Session) -> str:
    status = Runs(Options(), limit=0).status(session, replies=True)
    style = Markup((Path(__file__).parent / "static" / "style.css").read_text(encoding="utf-8"))
    page = JINJA.get_template("export.html").render(report_variables(session, status), live=False, style=style)
    attached = [] if session.by_agent else [Path(one.name) for one in session.material.attachments]
    private = [Path.home(), Path(tempfile.gettempdir()), *(path.parent for path in attached if path.is_absolute())]
    # A path in the project keeps its place there. Any other keeps only the file's name.
    page = _without(session.home(Options()), "", page)
    for folder in [session.folder, *private]:
        page = _without(folder, r"(?:[/\\][\w.@+-]+(?=[/\\]))*", page)
    return page


def _without(folder: Path, subfolders: str, page: str) -> str:
    start = rf"(?<![\w.<…-]){re.escape(escape(folder))}(?![\w-])"
    return page if folder == folder.parent else re.sub(start + subfolders, "…", page)
