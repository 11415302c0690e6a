"""What a stored session may reach. It may be a stranger's, so its permissions are kept outside it."""

from pathlib import Path

import msgspec
import platformdirs

from synapse.errors import BadInput
from synapse.files import digest, write_text
from synapse.options import Options
from synapse.session.folder import Session
from synapse.session.places import owner, reachable, too_wide
from synapse.session.records import Access


def private(folder: Path, created: str) -> Path:
    """The user's own notes on a session, where no repository can supply them."""
    return platformdirs.user_state_path("synapse", appauthor=False) / "sessions" / digest(str(folder), created)


def grant(folder: Path, created: str, access: Access) -> None:
    """Remember what the user allowed beyond reading the project that keeps the session."""
    if access not in (Access(), Access(owner(folder))) or (access.project and too_wide(access.project)):
        write_text(private(folder, created) / "access.json", msgspec.json.encode(access, enc_hook=str).decode())


def access_of(session: Session, options: Options) -> Access:
    """By today's flags, by the flags that started it, or else inside its project."""
    granted, record, here = Access(), session.record, options.here
    if (path := private(session.folder, record.created) / "access.json").exists():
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
