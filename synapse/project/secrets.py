"""Finds API keys and private keys in text, before it goes to a model. Nothing is ever checked over the network."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from threading import Lock

# The detectors of detect-secrets for keys with a form of their own; its others (entropy, keywords, passwords in URLs,
# JWTs) fire on ordinary code and hashes. Importing it takes longer than any scan, so each waits for a hint of its key.
_DETECTORS = {
    ("aws", "AWSKeyDetector"): r"A(?:KIA|SIA|BIA|CCA|3T.)[A-Z0-9]{16}|aws.{0,50}['\"][\w/+]{40}['\"]",
    ("azure_storage_key", "AzureStorageKeyDetector"): r"AccountKey=",
    ("discord", "DiscordBotTokenDetector"): r"\.[\w-]{6}\.[\w-]{27}",
    ("github_token", "GitHubTokenDetector"): r"gh[pousr]_\w{36}",
    ("gitlab_token", "GitLabTokenDetector"): r"gl[a-z]{2,5}-[\w-]{20}|GR1348941",
    ("mailchimp", "MailchimpDetector"): r"-us\d",
    ("pypi_token", "PypiTokenDetector"): r"pypi-Ag",
    ("sendgrid", "SendGridDetector"): r"SG\.[\w-]{22}",
    ("slack", "SlackDetector"): r"xox.-\d|hooks\.slack",
    ("square_oauth", "SquareOAuthDetector"): r"sq0csp-",
    ("stripe", "StripeDetector"): r"k_live_\w{24}",
    ("telegram_token", "TelegramBotTokenDetector"): r":AA[\w-]{33}",
}
# Forms that it lacks. Its private key detector takes a header alone for a key, and so any code that parses one.
_OTHERS = {
    "Anthropic key": r"sk-ant-[\w-]{40,}",
    "OpenRouter key": r"sk-or-v1-[A-Za-z0-9]{48,}",
    "OpenAI key": r"sk-(?:proj|svcacct|admin|None)-[\w-]{40,}",
    "OpenAI-style key": r"sk-[A-Za-z0-9]{32,}",
    "xAI key": r"xai-[A-Za-z0-9]{60,}",
    "Google API key": r"AIza[\w-]{35}(?![\w+/-])",
    "Google client secret": r"GOCSPX-[\w-]{28}",
    "Google access token": r"ya29\.[\w.-]{60,}",
    "Groq key": r"gsk_[A-Za-z0-9]{48,}",
    "Perplexity key": r"pplx-[A-Za-z0-9]{48}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34}\b",
    "GitHub token": r"github_pat_\w{60,}",
    "npm token": r"npm_[A-Za-z0-9]{36}\b",
    "Slack token": r"xapp-\d-\w{9,13}-\d{9,15}-[a-z0-9]{32,}",
    "Stripe webhook secret": r"whsec_[A-Za-z0-9]{32,}",
    "AWS secret key": r"(?i:(?:aws_?)?secret_?access_?key)\W{1,8}(?P<key>[A-Za-z0-9/+]{40})(?![\w/+])",
    "private key": r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?s:(?!-----).){0,200}?(?<![A-Za-z0-9+/])(?P<key>[A-Za-z0-9+/]{60,}+)(?!\.\.\.)",
}
_MID_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})(?<!\dm)(?<!/bot)[A-Za-z0-9]")
"""A key does not start inside a word, but may after an escape, a colour code or Telegram's /bot."""
_PLACEHOLDER = re.compile(r"(?i:example|placeholder|redacted|[_-](?:your|dummy|fake)[_-]|x{8})|\A[a-z_-]+\Z")
_IMPORTING = Lock()


@dataclass(frozen=True)
class Secret:
    line: int
    kind: str


def find_secret(text: str) -> Secret | None:
    """The first secret in the text. Its value is never kept."""
    found = []
    for kind, pattern in _patterns(text):
        if match := next(filter(_is_real, pattern.finditer(text)), None):
            found.append((match.start(), kind))
    if not found:
        return None
    start, kind = min(found)
    return Secret(text.count("\n", 0, start) + 1, kind)


def _patterns(text: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    for kind, pattern in _OTHERS.items():
        yield kind, re.compile(pattern, re.ASCII)
    for (module, name), hint in _DETECTORS.items():
        if re.search(hint, text):
            with _IMPORTING:  # its modules import each other in a circle
                detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
            yield from ((detector.secret_type, pattern) for pattern in detector.denylist)


def _is_real(match: re.Match[str]) -> bool:
    """Not a piece of a longer word, nor a stand-in such as xxxx or 1234abcd."""
    key = match.groupdict().get("key")
    if key is None:
        key = match[0]
        if len(key) < 20 or _MID_WORD.match(match.string, match.start()):
            return False
    orderly = sum(ord(after) - ord(before) in (0, 1) for before, after in pairwise(key))
    return orderly < len(key) * 0.6 and not _PLACEHOLDER.search(key)
