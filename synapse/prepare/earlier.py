"""Finds the last review of the same branch.

The list of a branch's reviews is kept in the user's state folder. A change could otherwise bring along a session of its
own making, in which its faults are dismissed.
"""

from contextlib import suppress
from pathlib import Path

from synapse.debate.stored import load_result
from synapse.errors import SynapseError
from synapse.files import digest, read_text
from synapse.report.view import view
from synapse.session.access import state_folder
from synapse.session.folder import Session
from synapse.session.records import EarlierReview, Task

MOST_POINTS = 60
"""Beyond this many, notes are left out of the lead's brief."""


def reviews_file(project: Path | None, branch: str, recipe: str) -> Path | None:
    """Lists the folders of a branch's reviews, the oldest first."""
    return state_folder() / "reviews" / digest(str(project), branch, recipe) if project and branch else None


def remember(reviews: Path, session: Session) -> None:
    with suppress(OSError):  # with a read-only home, every review is a first one
        reviews.parent.mkdir(parents=True, exist_ok=True)
        with reviews.open("a", encoding="utf-8") as file:
            file.write(f"{session.folder}\n")


def earlier_review(reviews: Path) -> EarlierReview | None:
    """The latest that is finished and can still be read."""
    with suppress(SynapseError):
        for folder in reversed(read_text(reviews).splitlines()):
            with suppress(SynapseError):
                if (session := Session(Path(folder))).record.state == "finished":
                    return EarlierReview(session.name, _points(session))
    return None


def _points(session: Session) -> list[Task]:
    """Its own points, and those of the reviews before it that are dismissed or not known to be fixed."""
    result = load_result(session)
    shown, before = view(result), session.record.settings.earlier_review
    points = [*(point for point in shown.points() if point.dismissed is not None), *shown.standing()]
    tasks = [Task(one.text, one.weight, [claim.text for claim in one.claims], one.dismissed) for one in points]
    unfixed = {point.point for point in result.earlier_points if point.state != "done"}
    for number, task in enumerate(before.points if before else [], 1):
        if task.text in unfixed or (task.dismissed is not None and number not in session.record.repeated):
            tasks.append(task)
    return [
        task for at, task in enumerate(tasks) if at < MOST_POINTS or task.weight != "note" or task.dismissed is not None
    ]
