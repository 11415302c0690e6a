"""Reads a unified diff as one section for each file."""

import codecs
import re
from dataclasses import dataclass
from itertools import zip_longest

GAP = "\n[…]\n"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLAIN_START = r"---\ .*\n\+\+\+\ .*\n@@\ "
_HUNK_LINE = r"(?:[-+@\\ ].*)?\n"
_SECTION = re.compile(
    rf"""^diff\ .*\n(?=\d[\d,]*[acd]\d|\*{{3}}\ )(?:[-+<>!*\\ \d].*\n)++  # a file, as `diff -r` or `-rc` writes it
       |^\*{{3}}\ .*\n---\ .*\n\*{{15}}.*\n(?:[-+!*\\ ].*\n)++  # as `diff -c` writes it
       |^diff\ .*\n(?:(?:index|old|new|deleted|(?:dis)?similarity|rename|copy|Binary\ files)\ .*\n)*+
            (?:GIT\ binary\ patch\n(?:(?!diff\ ).*\n)*+|(?:{_HUNK_LINE})*+)  # a file, as git writes it
       |^(?={_PLAIN_START}).*\n(?:(?!{_PLAIN_START}){_HUNK_LINE})*+  # a file with no `diff` line above it
       |^(?:Binary\ files\ .*\ differ|Submodule\ \S+\ (?:contains\ modified|\w+\.\.).*)\n""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])+)"')
_NAMES = [
    r"\Adiff (?:-\S+ )+(\S+) (\S+)\n\d",
    r"^(?:rename|copy) from (.+)\n(?:rename|copy) to (.+)$",
    r"^[-*]{3} (?:[abciow]/)?([^\t\n]+).*\n[-+]{3} (?:[abciow]/)?([^\t\n]+)",
    r"^diff --git (?:[abciow]/)?(.+) (?:[abciow]/)?(\1) *$",
    r"^Binary files (?:[abciow]/)?(.+) and (?:[abciow]/)?(.+) differ *$",
    r"^Submodule ((\S+)) ",
]
_HUNK_SIZES = re.compile(r" -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_INDENTED = re.compile(r"(?m)^([ \t|>]{1,40})diff --git .*\n(?:(?:\1.*|[ >]*)\n)*+")  # quoted, or by `git log --graph`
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
    if found := _files(plain):  # a CR or a margin inside a diff belongs to a file's text
        return found
    plain = _INDENTED.sub(lambda file: f"\n{file[0]}".replace(f"\n{file[1]}", "\n")[1:], re.sub(r"\r\n?", "\n", plain))
    return _files(plain) or [Section(text)]


def _files(text: str) -> list[Section]:
    found, done = [], 0
    matches = list(_SECTION.finditer(text))
    for match, following in zip_longest(matches, matches[1:]):
        header, mark, hunks = match[0].partition("\n@@")
        header = _QUOTED.sub(_unquoted, header)
        if pair := next(filter(None, (re.search(form, header, re.MULTILINE) for form in _NAMES)), None):
            names = tuple(dict.fromkeys(name for name in map(str.rstrip, pair.groups()) if name != "/dev/null"))
            found.append(Section(text[done : match.start()]))
            done = match.end()
            if _stops_short(hunks.rpartition("\n@@")[2]):
                done = following.start() if following else len(text)
            found.append(Section(header + mark + hunks + text[match.end() : done], names))
    return [section for section in [*found, Section(text[done:])] if section.text] if found else []


def _stops_short(hunk: str) -> bool:
    """Whether it has fewer lines than it announces. With `--word-diff` the rest follows, with no sign before it."""
    sizes = _HUNK_SIZES.match(hunk)
    return bool(sizes and hunk.count("\n") <= max(map(int, sizes.groups("1"))))


def without_generated(text: str, excess: int) -> tuple[str, dict[str, int]]:
    """The text without its longest generated files, until `excess` characters are gone; and what each has lost."""
    files, lost = sections(text), {}
    for index, file in sorted(enumerate(files), key=lambda entry: -len(entry[1].text)):
        if excess > 0 and file.names and all(map(is_generated, file.names)):
            files[index] = Section(file.text.partition("\n")[0] + GAP)
            lost[file.name] = len(file.text) - len(files[index].text)
            excess -= lost[file.name]
    return "".join(file.text for file in files) if lost else text, lost


def _unquoted(name: re.Match[str]) -> str:
    """Git writes a name that is not ASCII with octal escapes. A line end in a name stays escaped."""
    data = codecs.escape_decode(name[1].encode())[0]
    return data.decode(errors="replace").replace("\n", "\\n").replace("\t", "\\t")
