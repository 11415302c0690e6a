"""Finds keys that have a form of their own, such as an API key or a private key."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import re2

_FORMS = [
    ("Anthropic key", r"sk-ant-[\w-]{40,}"),
    ("OpenRouter key", r"sk-or-v1-[[:alnum:]]{48,}"),
    ("OpenAI key", r"sk-(?:proj|svcacct|admin|None)-[\w-]{40,}"),
    ("OpenAI-style key", r"sk-[[:alnum:]]{32,}"),
    ("xAI key", r"xai-[[:alnum:]]{60,}"),
    ("Google API key", r"AIza[\w-]{35,}"),
    ("Google client secret", r"GOCSPX-[\w-]{28,}"),
    ("Google access token", r"ya29\.[\w.-]{60,}"),
    ("Groq key", r"gsk_[[:alnum:]]{48,}"),
    ("Perplexity key", r"pplx-[[:alnum:]]{48,}"),
    ("Hugging Face token", r"hf_[[:alnum:]]{34,}"),
    ("AWS access key", r"A(?:KIA|SIA|BIA|CCA|3T[A-Z0-9])[A-Z0-9]{16}\b"),
    ("AWS secret key", r"(?i:(?:aws_?)?secret_?access_?key)\W{1,8}([[:alnum:]/+]{40,})"),
    ("Azure storage key", r"AccountKey=([[:alnum:]+/]{86}==)"),
    ("Discord bot token", r"[MNO][[:alnum:]]{23,25}\.[\w-]{6}\.[\w-]{27,}"),
    ("GitHub token", r"gh[pousr]_\w{36,}|github_pat_\w{60,}"),
    ("GitLab token", r"(?:gl(?:pat|dt|ft|soat|rt|cbt|imt|ptt|agent|oas)-|GR1348941)[\w-]{20,}(?:\.[\w-]+)*"),
    ("Mailchimp key", r"[0-9a-f]{32}-us\d{1,2}"),
    ("npm token", r"npm_[[:alnum:]]{36,}"),
    ("PyPI token", r"pypi-AgE[\w-]{80,}"),
    ("SendGrid key", r"SG\.[\w-]{22}\.[\w-]{43,}"),
    ("Slack token", r"xox[abposr]-(?:\d+-)+[[:alnum:]]+|xapp-\d-\w+-\d+-[a-z0-9]{32,}"),
    ("Slack webhook", r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    ("Square secret", r"sq0csp-[\w-]{43,}"),
    ("Stripe key", r"[rs]k_live_[[:alnum:]]{24,}"),
    ("Stripe webhook secret", r"whsec_[[:alnum:]]{32,}"),
    ("Telegram bot token", r"\d{8,10}:AA[\w-]{33,}"),
    ("private key", r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?s:.){0,200}?([[:alnum:]+/]{60,})[^\w.+/]"),
]
_START = r"(?:^|[^[:alnum:]]|\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m|/bot)"
"""A key does not start inside a word, but may after an escape, a colour code or Telegram's /bot."""
_STAND_IN = re.compile(rb"(?i:example|placeholder|redacted|[_-](?:your|dummy|fake)[_-]|x{8})|\A[a-z_-]+\Z")


class Patterns:
    """Searches for many patterns in one pass. RE2 takes linear time whatever the text, but has no lookaround."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = [pattern.encode() for pattern in patterns]

    @cached_property
    def _together(self) -> re2.Set:
        together = re2.Set.SearchSet()
        for pattern in self.patterns:
            together.Add(pattern)
        together.Compile()
        return together

    def matches(self, data: bytes) -> Iterator[tuple[int, Any]]:
        """Each match, with the index of its pattern."""
        found: Any = self._together.Match(data)  # the indices or None, though its stubs say a bool
        for index in found or ():
            yield from ((index, match) for match in re2.finditer(self.patterns[index], data))


_KEYS = Patterns(f"{_START}({form})" for _, form in _FORMS)


class Secret(NamedTuple):
    line: int
    kind: str


def find_secret(text: str) -> Secret | None:
    """The first key in the text. Its value is never kept."""
    data = text.encode(errors="replace")
    first = min(keys(data), default=None)
    return Secret(data.count(b"\n", 0, first[0]) + 1, first[3]) if first else None


def keys(data: bytes) -> Iterator[tuple[int, int, int, str]]:
    """For each key: where its form starts, where its secret part starts and ends, and its kind."""
    for index, match in _KEYS.matches(data):
        start, end = match.span(match.re.groups)
        if end - start >= 20 and not is_stand_in(data[start:end]):
            yield match.start(1), start, end, _FORMS[index][0]


def is_stand_in(key: bytes) -> bool:
    """Whether the key is plainly made up, such as xxxx or 1234abcd."""
    orderly = sum(after - before in (0, 1) for before, after in pairwise(key))
    return orderly >= len(key) * 0.6 or bool(_STAND_IN.search(key))
