"""`material.json`: what goes into a session's briefs beside the problem."""

from msgspec import Struct

from synapse.project.document import Document

DIFF, COMMITS, PIPED = "changes.diff", "commit messages", "piped input"
"""The names of the attachments that are no files."""


class Earlier(Struct, frozen=True):
    """What a follow-up knows of the session before it."""

    problem: str
    answer: str
    decisions: list[str]


class Material(Struct, frozen=True, omit_defaults=True):
    """The session's own copy of what goes into its briefs beside the problem."""

    attachments: list[Document] = []
    criteria: str = ""
    decisions: str = ""
    earlier: Earlier | None = None
    subject: str = ""
    """What is under review, as a title: the branch with its base and commit, or the attachment."""
    branch: str = ""
    """The branch whose diff is attached, by which a later review finds this one."""
    unseen: list[str] = []
    """Changed or attached files whose text is missing here, so that no seat sees it. They hold the gate."""
