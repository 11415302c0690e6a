"""Which files of a folder a seat may see. The snapshot and attached folders share these rules."""

import codecs
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synapse.errors import BadInput
from synapse.files import LOST, as_text
from synapse.project.unignored import IGNORE, forbidden, is_dependency, is_ignored, unignored

MAX_FILES = 200_000
HEAD = 8000
"""How many bytes tell text from binary, as in git."""

KEY_FILE, BINARY, IGNORED = "a .env or key file", "binary", f"named in {IGNORE}"
_OWN, _HISTORY, _INSTALLED = "Synapse's own files", "version control data", "dependencies or caches"
NO_SOURCE = (BINARY, _OWN, _HISTORY, _INSTALLED)
"""The reasons for leaving out what nobody expects a seat to read."""
_KEY_NAME = re.compile(
    r"""\.env(?:[._~-].*)? | env\.(?:local|prod|production) | \.envrc | \.flaskenv | \.dev\.vars(?:\..*)?
    | (?: .*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|tfstate|tfvars|tfvars\.json)
        | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | [._]netrc | tokens?\.json
        | (?:.*\.)?kubeconfig(?:\.ya?ml)? | secrets?(?:\.[\w-]+|[_-](?:prod|stag|dev|local)\w*)\.(?:json|ya?ml|toml|ini)
        | \.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto|vault-token)
        | .+\.secrets?\.(?:json|ya?ml|toml) | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|csv))?
        | (?:client_secret|service[_-]?account).*\.json | oauth_creds\.json | application_default_credentials\.json
      )(?:~|\.(?:bak|backup|old|orig))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_KEY_FOLDERS = {".ssh", ".aws", ".azure", ".gnupg", ".kube", ".env", ".envs", ".secrets"}
_KEY_PATHS = (".docker/config.json", ".codex/auth.json", "opencode/auth.json", "gh/hosts.yml")
_VERSION_CONTROL = (".git", ".hg", ".svn", ".jj", "..")
_TEMPLATES = (".example", ".sample", ".template", ".dist")
_SOURCE = re.compile(
    r"""\.(?:sh|bash|zsh|ps[dm]?1|bat|cmd|vbs|reg|py|rb|php|pl|lua|[cm]?[jt]sx?|go|rs|java|kt|cs|swift|[ch](?:pp)?|cc
      |sql|html?|xml|json|ya?ml|toml|ini|cfg|conf|config|tf|md|txt)$|(?:Docker|Make)file$""",
    re.VERBOSE | re.IGNORECASE,
)
_CONTROL = re.compile(f"[\x01-\x08\x0e-\x1a\x1c-\x1f{LOST}]")
_KEY_CONTENT = re.compile(rb'(?:\A(?:\xef\xbb\xbf)?\s*|"private_key": ?")-----BEGIN [A-Z ]*PRIVATE KEY')
_SESSION_PART = re.compile(
    r"""(?:opinions|rebuttals|verifications?|briefs|unusable|edited|session|material|result|synthesis|classify|critique
      |consensus|plan|rechecks?)(?:\.md|\.json)?|\.lock|\.writing-.*|.*\.sarif""",
    re.VERBOSE,
)
"""What a session writes, for when its folder is also the project's."""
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
    return bool(reserved or is_key_path(within) or is_ignored(path, project) or forbidden(project, [within.as_posix()]))


def is_binary(head: bytes) -> bool:
    """Whether a file that starts with these bytes is no text. UTF-16, or text with a stray NUL, is text."""
    if head.startswith((b"%PDF-", b"SQLite format")) or head[257:262] == b"ustar":
        return True
    if b"\0" not in head:
        return False
    text = as_text(head if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else head.replace(b"\0", b""))
    # A format's signature is at the start, and a long stretch of text, such as an image's metadata, may follow it.
    return len(_CONTROL.findall(text, 0, 32)) > 1 or len(_CONTROL.findall(text)) * 50 >= len(text)


def matters(path: Path, reason: str) -> bool:
    """Whether a review has to see a file that is left out. One called binary may be text, or run as a script."""
    if reason != BINARY:
        return reason not in (IGNORED, *NO_SOURCE)
    if _SOURCE.search(path.name):
        return True
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return not path.suffix
    with path.open("rb") as file:
        head = file.read(HEAD)
    return head.startswith(b"#!") or not is_binary(head)


def unfit(head: bytes) -> str | None:
    """Why a file that starts with these bytes is left out, if it is."""
    if is_binary(head):
        return BINARY
    return KEY_FILE if b"PRIVATE KEY" in head and _KEY_CONTENT.search(head) else None


def list_files(
    folder: Path,
    exclude: Sequence[Path] = (),
    project: Path | None = None,
    base: str | None = None,
    checkout: tuple[Path, list[str]] | None = None,
) -> Listing:
    """The folder's regular files, in order, judged by name and place. `unfit` judges their contents.

    A `checkout` is a copy of the folder at some commit, with its files' names, and is listed in the folder's place.
    """
    root = Path(os.path.realpath(folder))
    if not os.access(root, os.R_OK | os.X_OK) or not root.is_dir():
        raise BadInput(f"{folder} is not a folder that can be read. Check the path.")
    if root.name.lower() in _KEY_FOLDERS:
        raise BadInput(f"{folder} is a folder of keys, which no model may read. Name another folder.")
    root, names = checkout or (root, unignored(root, project or root))
    rules, hidden = _Rules(root, exclude), forbidden(folder, names, base)
    listing = Listing()
    links = []
    for name in names:
        if verdict := (name, IGNORED) if name in hidden else rules.judge(name):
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
            listing.skipped[name] = "a submodule without its files" if stat.S_ISDIR(status.st_mode) else "not a file"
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
    """The runner's sessions hold `session.json`, and those that an agent wrote hold `opinions/`."""

    def holds(*names: str) -> bool:
        return any(os.access(f"{folder}/{name}", os.F_OK) for name in names)

    return holds("session.json", "opinions/") and holds("problem.md", "briefs/", "consensus.md")


class _Rules:
    """Judges each folder once, however many files it holds."""

    def __init__(self, root: Path, exclude: Sequence[Path]) -> None:
        self.root = root
        paths = [Path(os.path.realpath(path)) for path in exclude]
        self.excluded = {path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)}
        if _is_session(str(root)):
            self.excluded |= {path.name for path in root.iterdir() if _SESSION_PART.fullmatch(path.name)}
        self.folders: dict[str, tuple[str, str] | None] = {"": None}

    def judge(self, name: str) -> tuple[str, str] | None:
        """What is left out, the file or a folder above it, and why."""
        parent, _, base = name.rpartition("/")
        if verdict := self._folder(parent):
            return verdict
        if not base:
            return name, "another checkout of this repository"
        if _UNPRINTABLE.search(name):
            return ascii(name), "its name is not plain text"
        reason = KEY_FILE if is_key_file(name) else self._reserved(name, base)
        return (name, reason) if reason else None

    def _reserved(self, name: str, base: str) -> str | None:
        if base.lower() in _VERSION_CONTROL:
            return _HISTORY
        return _OWN if base.lower() == ".synapse" or name in self.excluded else None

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
            return _INSTALLED
        if base.lower() in _KEY_FOLDERS:
            return "a folder of keys"
        return _OWN if _is_session(path) else None
