"""Makes text fit for seats to read, and keeps account of every file that loses something on the way."""

import os
import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from synapse.files import LOST
from synapse.project.diffs import Section, is_generated, sections
from synapse.project.git import repository_of
from synapse.project.listing import BINARY, IGNORED, KEY_FILE, is_key_path, matters
from synapse.project.masking import mask
from synapse.project.unignored import IGNORE, forbidden

SUBMODULE, _MASKED = "inside a submodule", "Secrets are masked"
_NOTEBOOK_IMAGE = re.compile(r'("(?:image/\w+|application/pdf)": ")(?:[A-Za-z0-9+/=]|\\n){100,}+"')
_CODE = re.compile(r"[;|&][A-Za-z./]|[A-Za-z]\(")


@dataclass
class Screen:
    """`folder` is the project, and `base` is the commit whose `.synapse/ignore` applies."""

    folder: Path
    base: str | None = None
    allow_secrets: bool = False
    unseen: list[str] = field(default_factory=list)
    """Files whose text matters to a review and reaches no seat."""
    _noted: dict[str, list[str]] = field(default_factory=dict)

    def note(self, what: str, name: str, unseen: bool = False) -> None:
        name = name if name.isprintable() else ascii(name)
        self._noted.setdefault(what, []).append(name)
        if unseen and not is_generated(name):
            self.unseen.append(name)

    @property
    def notes(self) -> list[str]:
        """One sentence for each thing that was done, with its files. Those that hold secrets are all named."""
        most = {what: len(names) for what, names in self._noted.items() if KEY_FILE in what or _MASKED in what}
        return [f"{what}: {some(names, most.get(what, 20))}." for what, names in self._noted.items()]

    @property
    def summary(self) -> list[str]:
        """The notes if they are short, or else one line in their place."""
        line = f"Masked or left out: {some([*chain(*self._noted.values())], 8)}. See --dry-run or the report."
        return self.notes if len("".join(self.notes)) <= 500 else [line]

    def text(self, text: str, name: str, where: str, raw: bytes = b"") -> str:
        """One file's text without its secrets, or a notebook's images. Every line keeps its number.

        `raw`, the file's bytes, tells a file that spells out the replacement character from one that lost characters.
        """
        if name.lower().endswith(".ipynb") and _NOTEBOOK_IMAGE.search(text):
            text = _NOTEBOOK_IMAGE.sub(r'\1…"', text)
            self.note(f"Images are left out of notebooks in {where}", name)
        if LOST in text and LOST.encode() not in raw:
            self.note(f"Characters are lost in {where}, as when a file is not UTF-8", name)
        if not self.allow_secrets and (masked := mask(text, name)) != text:
            self.note(f"{_MASKED} in {where}", name)
            return masked
        return text

    def document(self, text: str, name: str) -> str:
        """Attached or piped text. If it holds a diff, each file in that is treated as the file itself would be."""
        parts = sections(text)
        if not any(part.names for part in parts):
            return self.text(text, name, "the attachments")
        # Git's names start at the repository's top, and those of `--relative` and other tools at the folder.
        starts = (repository_of(self.folder) or self.folder, self.folder)
        return self.diff(parts, name, max(starts, key=lambda at: sum(os.path.lexists(at / one.name) for one in parts)))

    def diff(self, parts: list[Section], name: str, folder: Path) -> str:
        """The diff's text. Its names start at `folder`."""
        names = {each: _within(folder, each) for part in parts for each in part.names}
        hidden = forbidden(folder, set(names.values()) - {""}, self.base)
        ignored = {each for each, path in names.items() if path in hidden}
        # Without a base to read the rules at, a change to them may be hiding the rest of that change.
        trusted = bool(self.base) or not any(each.endswith(IGNORE) for each in names)
        shown = []
        for part in parts:
            if not part.names:
                shown.append(self.text(part.text, name, "the attachments"))
                continue
            if not ignored.isdisjoint(part.names):
                reason, unseen = IGNORED, not (trusted and ignored.issuperset(part.names))
            elif any(is_key_path(Path(each)) for each in part.names):
                reason, unseen = KEY_FILE, True
            elif part.is_submodule:
                reason, unseen = SUBMODULE, True
            elif part.is_binary:
                is_deleted_program = "\ndeleted file" in part.text and not Path(part.name).suffix
                unseen = matters(folder / part.name, BINARY) and not is_deleted_program
                reason = "text that git shows as binary" if unseen else BINARY
            else:
                shown.append(self._changed(part))
                continue
            self.note(f"Not in the diff ({reason})", part.name, unseen)
            if unseen:  # seats are still told that it changed
                shown.append(part.text.partition("\n")[0] + "\n")
        return "".join(shown)

    def _changed(self, part: Section) -> str:
        text = self.text(part.text, part.name, "the diff")
        # A password may hold `;` or `(`, and so may code that poses as one. Nobody has read it, so the gate holds.
        for before, after in zip(part.text.split("\n"), text.split("\n"), strict=True):
            if before.startswith("+") and len(_CODE.findall(before)) > len(_CODE.findall(after)):
                self.note("A masked value in the diff could be code", part.name, unseen=True)
        return text


def _within(folder: Path, name: str) -> str:
    """A diff may write a name as `./a`, `../old/a` or `/home/me/project/a`."""
    return "/".join(part for part in name.removeprefix(f"{folder}/").split("/") if part not in ("", ".", ".."))


def some(names: list[str], most: int = 20) -> str:
    """The names, or the first of them and a count of the rest."""
    names = list(dict.fromkeys(names))
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
