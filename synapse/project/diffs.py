"""Reads a unified diff as one section for each file."""

import codecs
import re
from dataclasses import dataclass

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLAIN_START = r"---\ .*\n\+\+\+\ .*\n@@\ "
_HUNK_LINE = r"(?:[-+@\\ ].*)?\n"
_SECTION = re.compile(
    rf"""^diff\ .*\n(?:(?:index|old|new|deleted|(?:dis)?similarity|rename|copy|Binary\ files)\ .*\n)*+
            (?:GIT\ binary\ patch\n(?:(?!diff\ ).*\n)*+|(?:{_HUNK_LINE})*+)  # a file, as git writes it
       |^(?={_PLAIN_START}).*\n(?:(?!{_PLAIN_START}){_HUNK_LINE})*+  # a file with no `diff` line above it
       |^(?:Binary\ files\ .*\ differ|Submodule\ \S+\ (?:contains\ modified|\w+\.\.).*)\n""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])+)"')
_NAMES = [
    r"^(?:rename|copy) from (.+)\n(?:rename|copy) to (.+)$",
    r"^--- (?:[abciow]/)?([^\t\n]+).*\n\+\+\+ (?:[abciow]/)?([^\t\n]+)",
    r"^diff --git (?:[abciow]/)?(.+) (?:[abciow]/)?(\1) *$",
    r"^Binary files (?:[abciow]/)?(.+) and (?:[abciow]/)?(.+) differ *$",
    r"^Submodule ((\S+)) ",
]
_GENERATED = re.compile(
    r"""(?:^|/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.(?:work\.)?sum
              |Package\.resolved|\.terraform\.lock\.hcl|pylock\.toml)$
      |(?:\.lock|\.lockfile|\.min\.(?:js|css)|\.(?:js|css)\.map|\.snap|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?
        |\.(?:g|freezed)\.dart)$""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Section:
    text: str
    names: tuple[str, ...] = ()
    """The file's old and new names, or its only one. Text between the files, such as a commit message, has none."""

    @property
    def name(self) -> str:
        return self.names[-1] if self.names else ""

    @property
    def is_binary(self) -> bool:
        """Whether git called the file binary, and so showed none of its text."""
        return bool(self.names and re.search(r"(?m)^(?:Binary files .* differ|GIT binary patch) *$", self.text))

    @property
    def is_submodule(self) -> bool:
        return bool(self.names and re.search(r"(?m)^[-+]Subproject commit [0-9a-f]{40}|\ASubmodule ", self.text))


def is_generated(name: str) -> bool:
    """Judged by name alone, since a change could otherwise excuse itself with a comment or a git attribute."""
    return bool(_GENERATED.search(name))


def sections(text: str) -> list[Section]:
    """All of the text, in order, without a terminal's colours. Text that is no diff is one section with no names."""
    plain = _COLOUR.sub("", text).removesuffix("\n") + "\n"
    found, done = [], 0
    for match in _SECTION.finditer(plain):
        header, mark, hunks = match[0].partition("\n@@")
        header = _QUOTED.sub(_unquoted, header)
        pair = next(filter(None, (re.search(pattern, header, re.MULTILINE) for pattern in _NAMES)), None)
        if pair:
            names = tuple(dict.fromkeys(name for name in map(str.rstrip, pair.groups()) if name != "/dev/null"))
            found += [Section(plain[done : match.start()]), Section(header + mark + hunks, names)]
            done = match.end()
    return [section for section in [*found, Section(plain[done:])] if section.text] if found else [Section(text)]


def _unquoted(name: re.Match[str]) -> str:
    """Git writes a name that is not ASCII with octal escapes. A line end in a name stays escaped."""
    data = codecs.escape_decode(name[1].encode())[0]
    return data.decode(errors="replace").replace("\n", "\\n").replace("\t", "\\t")
