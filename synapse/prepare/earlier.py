"""Finds the last review of the same branch.

The list of a branch's reviews is kept in the user's state folder. A change could otherwise bring along a session of its
own making, in which its faults are dismissed.
"""

from contextlib import suppress
from pathlib import Path

from synapse.config import state_folder
from synapse.debate.stored import load_result
from synapse.errors import SynapseError
from synapse.files import digest, read_text
from synapse.report.shown import Point
from synapse.report.view import view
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


def dismissed_points(session: Session) -> list[Task]:
    """What the person dismissed in it, or in the session that it is a rerun of."""
    if session.record.state != "finished":
        return session.record.settings.dismissed
    result = load_result(session)
    said = {claim.text for claim in result.claims()}
    inherited = [task for task in session.record.settings.dismissed if said.isdisjoint(task.quotes)]
    return [*(as_task(point) for point in view(result).points() if point.dismissed is not None), *inherited]


def as_task(point: Point) -> Task:
    quotes, places = [claim.text for claim in point.claims], [point.location] if point.location else []
    return Task(point.text, point.weight, quotes, places, point.dismissed)


def _points(session: Session) -> list[Task]:
    """What is dismissed in it or in the reviews before it, then what stands."""
    before, repeated = session.record.settings.earlier_review, session.record.repeated
    older = [task for number, task in enumerate(before.points if before else [], 1) if number not in repeated]
    standing = [as_task(point) for point in view(load_result(session)).standing() if not point.repeats_verdict]
    return [
        *dismissed_points(session),
        *(task for task in older if task.dismissed is not None),
        *(task for at, task in enumerate(standing) if at < MOST_POINTS or task.weight != "note"),
    ]
