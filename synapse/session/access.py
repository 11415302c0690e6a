"""What a stored session may reach. It may be a stranger's, so its permissions are kept outside it."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from synapse.config import state_folder
from synapse.errors import BadInput
from synapse.files import digest, write_text
from synapse.options import Options
from synapse.session.folder import Session
from synapse.session.places import owner, reachable, too_wide
from synapse.session.records import Access


def private(folder: Path, created: str) -> Path:
    """The user's own notes on a session, where no repository can supply them."""
    return state_folder() / "sessions" / digest(str(folder), created)


def grant(session: Session, access: Access) -> None:
    """Remember what the user allowed beyond reading the project that keeps the session."""
    session.granted = access
    usual = access in (Access(), Access(owner(session.folder))) and not (access.project and too_wide(access.project))
    if not usual:
        with suppress(OSError):  # with a read-only home, a later resume asks for the flags again
            write_text(_grants(session), msgspec.json.encode(access, enc_hook=str).decode())


def _grants(session: Session) -> Path:
    return private(session.folder, session.record.created) / "access.json"


def access_of(session: Session, options: Options) -> Access:
    """What today's flags allow, or the flags that started the session. Failing both, it stays in its project."""
    granted, record, here = session.granted or Access(), session.record, options.here
    if not session.granted and os.path.isfile(path := _grants(session)):  # noqa: PTH113 (Path raises if unreadable)
        granted = msgspec.json.decode(path.read_bytes(), type=Access, dec_hook=lambda kind, value: kind(value))
    project = (session.folder / record.dir).resolve() if record.dir else None
    if (options.dir and not options.confined) or options.general:
        project = (here / options.dir).resolve() if options.dir else None
    elif (
        project and project != granted.project and not reachable(project, owner(session.folder) or session.folder, here)
    ):
        raise BadInput(
            f"{session.name} asks to read {project}, which is private or outside its project. "
            f"To allow that, pass --dir {project}"
        )
    config = here / options.config if options.config else granted.config
    return Access(project, granted.web or options.web, granted.allow_secrets or options.allow_secrets, config)
