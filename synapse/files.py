"""Reading and writing the files that people and models touch."""

import hashlib
import os
import tempfile
import time
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from synapse.errors import BadInput

MB = 1_000_000
LOST = "\N{REPLACEMENT CHARACTER}"
_PACKAGE = Path(__file__).parent
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""Holds prompts/, recipes/ and AGENTS.md: inside the wheel, or the top of a checkout."""


def decode(data: bytes, name: object) -> str:
    """A person's file as text, with plain line ends. It is UTF-8, unless a byte-order mark says UTF-16."""
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name}, line {line}, is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise BadInput(f"{name} is not UTF-8 text: it holds NUL bytes. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def as_text(data: bytes) -> str:
    """Material for seats, which is never refused: a byte that cannot be read becomes LOST, and NUL becomes visible."""
    text: str = webencodings.decode(data, "utf-8", errors="replace")[0]
    mostly_padding = text.count("\0") * 4 > len(text)  # as in UTF-16 without its mark
    return text.replace("\0", "" if mostly_padding else "␀")


def read_text(path: Path, limit: int = 2 * MB) -> str:
    """The file's text. One over `limit` bytes is refused without being read to its end."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise BadInput(f"{path} is over the limit of {limit / MB:g} MB. Shorten it or split it.")
    return decode(data, path)


def write_text(path: Path, text: str) -> None:
    """Replace the file in one step, so that no reader and no crash ever sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        _replace(draft, path)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses to replace a file that is open, and a front end or a virus scanner may be reading this one."""
    for pause in (0.01, 0.03, 0.1, 0.3, 0.6, 1):
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    draft.replace(path)


def inside(path: Path, folder: Path) -> bool:
    """Whether the path stays in the folder once links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def shown(path: Path) -> Path:
    """The path as short as it can be written from the current directory without going up."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
