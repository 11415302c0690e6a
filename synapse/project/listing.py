"""Which files of a folder a seat may see. The snapshot and attached folders share these rules."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synapse.errors import BadInput
from synapse.project.unignored import is_dependency, is_ignored, unignored

MAX_FILES = 200_000
HEAD = 8000
"""How many bytes tell text from binary, as in git."""

KEY_FILE = "a .env or key file"
_KEY_NAME = re.compile(
    r"""\.env(?:[._~-].*)? | \.envrc | \.flaskenv | \.dev\.vars(?:\..*)?
    | (?: .*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|tfstate|tfvars|tfvars\.json)
        | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | [._]netrc | kubeconfig
        | \.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto|vault-token)
        | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|csv))?
        | (?:client_secret|service[_-]?account).*\.json | oauth_creds\.json | application_default_credentials\.json
      )(?:~|\.(?:bak|backup|old|orig))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_KEY_FOLDERS = {".ssh", ".aws", ".azure", ".gnupg", ".kube", ".env", ".envs", ".secrets"}
_KEY_PATHS = (".docker/config.json", ".codex/auth.json", "opencode/auth.json", "gh/hosts.yml")
_VERSION_CONTROL = (".git", ".hg", ".svn", ".jj", "..")
_TEMPLATES = (".example", ".sample", ".template", ".dist")
_KEY_CONTENT = re.compile(rb'(?:\A(?:\xef\xbb\xbf)?\s*|"private_key": ?")-----BEGIN [A-Z ]*PRIVATE KEY')
_SESSION_PARTS = {"opinions", "rebuttals", "briefs", "unusable", "session.json", "synthesis.json"}
_SESSION_PARTS |= {"critique.md", "consensus.md", "plan.md"}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass
class Listing:
    """Names are relative to the folder, with forward slashes. A skipped folder's ends in one."""

    sizes: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def is_key_file(path: str) -> bool:
    """Whether the path, written with forward slashes, is one that holds credentials by convention."""
    path = path.lower()
    name = path.rpartition("/")[2]
    return not name.endswith(_TEMPLATES) and (bool(_KEY_NAME.fullmatch(name)) or path.endswith(_KEY_PATHS))


def is_key_path(path: Path) -> bool:
    """Whether the path is a key file, a folder of keys, or anything in one."""
    return is_key_file(path.as_posix()) or any(part.lower() in _KEY_FOLDERS for part in path.parts)


def is_private(path: Path, project: Path) -> bool:
    """Whether a file or folder in the project is one that its snapshot would leave out."""
    within = path.relative_to(project)
    reserved = {".synapse", *_VERSION_CONTROL} & {part.lower() for part in within.parts}
    return bool(reserved) or is_key_path(within) or is_ignored(path, project)


def unfit(head: bytes) -> str | None:
    """Why a file that starts with these bytes is left out, if it is."""
    if b"\0" in head or head.startswith(b"%PDF-"):
        return "binary"
    return KEY_FILE if b"PRIVATE KEY" in head and _KEY_CONTENT.search(head) else None


def list_files(folder: Path, exclude: Sequence[Path] = (), project: Path | None = None) -> Listing:
    """The folder's regular files, in order, judged by name and place. `unfit` judges their contents."""
    root = Path(os.path.realpath(folder))
    if not os.access(root, os.R_OK | os.X_OK) or not root.is_dir():
        raise BadInput(f"{folder} is not a folder that can be read. Check the path.")
    if root.name.lower() in _KEY_FOLDERS:
        raise BadInput(f"{folder} is a folder of keys, which no model may read. Name another folder.")
    rules = _Rules(root, exclude)
    listing = Listing()
    links = []
    for name in unignored(root, project or root):
        if verdict := rules.judge(name):
            listing.skipped.setdefault(*verdict)
            continue
        try:
            status = os.lstat(f"{root}/{name}")
        except OSError:  # deleted, but git still tracks it
            continue
        if stat.S_ISREG(status.st_mode):
            listing.sizes[name] = status.st_size
        elif stat.S_ISLNK(status.st_mode):
            links.append(name)
        else:
            listing.skipped[name] = "not a regular file"
        if len(listing.sizes) + len(links) > MAX_FILES:
            raise BadInput(
                f"{folder} has over {MAX_FILES:,} files. Name a smaller folder, or list more in its .gitignore."
            )
    for name in links:
        target = Path(os.path.realpath(root / name))
        size = listing.sizes.get(target.relative_to(root).as_posix()) if target.is_relative_to(root) else None
        if size is None:
            listing.skipped[name] = "a link that leads to no file of this folder that may be read"
        else:
            listing.sizes[name] = size
    listing.sizes = dict(sorted(listing.sizes.items()))
    return listing


def _is_session(folder: str) -> bool:
    return os.access(f"{folder}/problem.md", os.F_OK) and (
        os.access(f"{folder}/session.json", os.F_OK) or Path(folder, "opinions").is_dir()
    )


class _Rules:
    """Judges each folder once, however many files it holds."""

    def __init__(self, root: Path, exclude: Sequence[Path]) -> None:
        self.root = root
        paths = [Path(os.path.realpath(path)) for path in exclude]
        self.excluded = {path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)}
        if _is_session(str(root)):
            self.excluded |= _SESSION_PARTS
        self.folders: dict[str, tuple[str, str] | None] = {"": None}

    def judge(self, name: str) -> tuple[str, str] | None:
        """What is left out, the file or a folder above it, and why."""
        parent, _, base = name.rpartition("/")
        if verdict := self._folder(parent):
            return verdict
        if _UNPRINTABLE.search(name):
            return ascii(name), "its name is not plain text"
        reason = KEY_FILE if is_key_file(name) else self._reserved(name, base)
        return (name, reason) if reason else None

    def _reserved(self, name: str, base: str) -> str | None:
        if base.lower() in _VERSION_CONTROL:
            return "version control data"
        return "Synapse's own files" if base.lower() == ".synapse" or name in self.excluded else None

    def _folder(self, name: str) -> tuple[str, str] | None:
        if name not in self.folders:
            parent, _, base = name.rpartition("/")
            verdict = self._folder(parent)
            if not verdict and (reason := self._reserved(name, base) or self._kind(name, base)):
                verdict = f"{name}/", reason
            self.folders[name] = verdict
        return self.folders[name]

    def _kind(self, name: str, base: str) -> str | None:
        path = f"{self.root}/{name}"
        if Path(path).is_symlink():
            return "a link to a folder"
        if is_dependency(path):
            return "dependencies or caches"
        if base.lower() in _KEY_FOLDERS:
            return "a folder of keys"
        return "a session folder" if _is_session(path) else None
