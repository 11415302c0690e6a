"""Replaces the secrets in a text with a marker. Only a value is replaced: never a name, code or a line end."""

import re
from collections.abc import Iterator

from synapse.project.secrets import Patterns, is_stand_in, keys

MASK = "[masked]"
_LONGEST = 6000
"""Bytes in a named secret. A 4096-bit private key in base64 has about 4400."""

# A secret with no form of its own is known by the name beside it. In these patterns the last group is the value.
# The first group is set if the name means a password, which can be any word; a token has to look random.
_PASSWORD = (
    r"pass(?:wor[dt]|wd|phrase)|(?:[_.-]|db)(?:pass|pwd?)|\bpwd|(?-i:\bPASS)|\bpsk|secret(?:[_-]?key|_key_base)?"
)
_NAME = rf"(?i:(?:({_PASSWORD})|token|key|key-data|auth|credentials?|salt|\bpass)(?:[_-]?(?:prod|dev|staging)|_\d)?)"
_QUOTED = r"""(?:(?:[rbu@]|"")?"((?:[^"\\\n]|\\.)+)"|[rbu]?'([^'\n]+)'|\\"([^"\\\n]+)\\")"""
_BARE = r"""(?P<bare>(?:[^\s"'`\\,;&|<>]|[,;&|]\d)+)"""  # ends where a shell or a connection string goes on
_GETS = r"(?:=>|:=|<-|(?:: ?&?\w+ |string )?=|:|\|\||\?\?)"
_THEN_VALUE = r"""(?:,?\s+[+-]?\s*"?value"?: *| value=|</key>\s*<string>| \{[^}]{0,200}\sdefault *= *)"""
_NAMED = Patterns(
    [
        rf"""{_NAME}(?:\\?["'])?\[?\]?[ \t]*{_GETS}[ \t]*{_QUOTED}""",  # password = "…"
        rf"""(?:(?:define|(?i:env)|environ\.\w+|fetch)\(\s*["']|["']--)[\w-]*{_NAME}["'],\s*{_QUOTED}""",
        rf"""{_NAME}["']?{_THEN_VALUE}(?:{_QUOTED}|{_BARE})""",
        rf"""(?:<[\w:.-]*|name="[\w.-]*){_NAME}"?>([^<\s]+)</""",  # XML
        rf"(PASSWORD |(?i:identified by) |(?:store|key)Password |\.(?:set|with)Password\(|SecureString ){_QUOTED}",
        rf"""(auth=\(|BasicAuth\(|getConnection\([^,\n]+, ?)["'][\w.@-]+["'], ?{_QUOTED}""",  # a user, then a password
        rf"(\buser: ?\S+,\s+[+-]?\s*pass: ?){_QUOTED}",
        rf"(?:(PASSWORD|PASSWD|_PASS|SECRET|;\s?Password|;\s?Pwd|[?&;]password|=\w+ password)|TOKEN|_KEY)={_BARE}",
        rf"()(?:[?&](?:\w+_)?(?:token|key|sig|secret)|(?i:session(?:_?id)?))={_BARE}",  # a URL's query, or a cookie
        r"(://)[^\s/:@\"'<>]*:([^\s/\"'<>]+)@[\w.$\[{-]",  # a URL's login
        r"""(["'= ]\w+:|:thin:\w+/)([^\s/"'<>]+)@(?:tcp\(|[\w.-]+:1521)""",  # that of Go's MySQL driver, or Oracle's
        r"(?i:()bearer|authorization\W+(?:basic|token)|x-api-key:) +([\w.~+/=-]+)",  # an HTTP header
    ]
)
_UNQUOTED = Patterns(
    [
        rf"(?m)^[ \t+-]*[\w.-]*{_NAME}[ \t]*(?:[:?]?=|:(?: [>|]-?)?\r?\n[+-]? |:)[ \t]*"
        r"(?P<bare>[^\s\"'](?:\S*[^\s:])?(?: [a-z]+)*)[ \t]*(?:[ \t]#.*|\r)?$",
        rf"{_NAME}(?:=|: ){_BARE}",
        rf"\$\{{\w*{_NAME}:?-([^}}\s]+)\}}",  # a variable's default
        rf"(--[\w-]*password |(?:requirepass|masterauth|rootpw|ENV \w*PASSWORD) |mysql\w* .* -p|curl .*-u \w+:)"
        rf"(?:{_QUOTED}|{_BARE})",
    ]
)
_WHOLE = Patterns(
    [
        r"https://([[:alnum:]]{32,})@",  # a token as a URL's login
        r"(eyJ[\w-]{10,}\.eyJ[\w-]{2,}\.[\w-]{16,})",  # a JSON web token
        r"""SECRET_KEY = ["'](?:django-insecure-)?([a-z0-9!@#$%^&*()_=+-]{50})["']""",  # as Django makes it
        r"define\( *'\w+_(?:KEY|SALT)', *'([^'\n]{64})'",  # as WordPress makes them
    ]
)
_PEM_GAP = r"""(?:[\s"',+#*>-]|\\[rn])+"""
_PEM_LINES = rf"(?:{_PEM_GAP}[[:alnum:]+/]{{60,}}={{0,2}})+"
_PEM_END = rf"(?:{_PEM_GAP}[[:alnum:]+/=]+){{0,2}}?(?:{_PEM_GAP})?-----END [A-Z0-9 ]*PRIVATE KEY"
_PEM_START = rf"PRIVATE KEY(?: BLOCK)?-----(?:{_PEM_GAP}[\w-]+: [\w ,.-]+)*"
# A hunk of a diff may begin below the key's first line, or end above its last.
_PRIVATE_KEY = Patterns([f"{_PEM_START}({_PEM_LINES})", f"({_PEM_LINES}{_PEM_END})"])
_BASE64 = re.compile(rb"(?:\\[rn]|^[+-]|\s)?([A-Za-z0-9+/]{16,}={0,2})", re.MULTILINE)
_KUBERNETES_VALUE = re.compile(rb"(?m)^[+-]? +[\w.-]+: [\"']?([A-Za-z0-9+/]{8,}={0,2})[\"']?\r?$")

_CONFIG = re.compile(
    r"(?i)\.(?:ya?ml|ini|cfg|conf(?:ig)?|cnf|properties|env|sh)(?:\.(?:dist|erb|j2|local|prod\w*|bak))?$"
)
_TEXT = re.compile(r"(?i)(?:^|/)(?:\.?[^./]*|Dockerfile.*)$|\.(?:bash|zsh|service|txt|out|md|log(?:\.\d+)?)$")
"""In configuration and in such text, values need no quotes. Elsewhere, what follows `password =` bare is code."""
_SETTINGS = re.compile(rb"(?:\s*+(?:[\w.-]++ ?[:=]|[-#\[]).*+){3,}+\s*")  # as when a config is piped
_SAMPLES = re.compile(
    r"(?i)(?:^|[/._-])(?:tests?|specs?|fixtures?|examples?|docs?|guides|locales?|i18n|lang|messages|md|rst)[/._-]"
)
_NOT_A_VALUE = re.compile(
    rb"""`|[$#{]\{|\$\(|%[({]|<%|[A-Za-z_]{2}\(.*\)|["'][,;+]  # a command, a template or a call
      |^[,;).\]}%|&?:*].*[,;(+.\[{%|&?:=][frb]?$|^\+.*[,;(+\[]$  # the code between two strings
      |^(?:\$\w+|%\w+%?|<.*>|\{.*|\[.*|[*&!@:][A-Za-z_-]+)$  # a variable or a placeholder
      |^[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|^[A-Z]+(?:_[A-Z0-9]+)+$  # the name of something else
      |://|^(?:~|\.\.?|/[a-z]+)/|^/?[a-z-]+(?:[/|][a-z][\w:|/-]*)$  # an address, a path or a list of rules""",
    re.VERBOSE,
)
_PUBLIC = re.compile(rb"(?i)(?:(?:csrf_?|authenticity_)token|existingsecret)\W*(?:value\W*)?\Z")
"""Such a token is printed on every page of a site, and Helm's `existingSecret` only names one."""
_STOCK = (
    "password|passwd|pass|pwd|secret|token|key|your|my|test|dummy|fake|example|sample|change|me|none|null|nil|true|"
    "false|yes|no|required|optional|string|str|text|user|admin|root|postgres|mysql|foo|bar|baz|inherit|redacted|"
    "filtered|hidden|default|unset|empty|xxx|xx|value|hashed|bcrypt|enabled|disabled"
)
_STAND_IN = re.compile(rf"(?i)(?:(?:{_STOCK})[\W_]?){{1,4}}".encode())
_ABOUT_SECRETS = re.compile(rb"(?:^|[\W_])(?i:password|secret|your)(?:$|[\W_A-Z])|[a-z](?:Password|Secret)")


def mask(text: str, name: str) -> str:
    """The text without its secrets. The file's name tells whether it is code, configuration or a test's sample."""
    data = text.encode(errors="replace")
    pieces, done = [], 0
    for start, end in sorted([*_by_form(data), *_by_name(data, name)]):
        if start >= done:
            pieces += [data[done:start], MASK.encode()]
        done = max(done, end)
    return b"".join([*pieces, data[done:]]).decode(errors="replace") if pieces else text


def _by_form(data: bytes) -> Iterator[tuple[int, int]]:
    yield from ((start, end) for _, start, end, _ in keys(data))
    yield from (match.span(1) for _, match in _WHOLE.matches(data))
    if b"PRIVATE KEY" in data:
        for _, block in _PRIVATE_KEY.matches(data):
            yield from (line.span(1) for line in _BASE64.finditer(data, *block.span(1)))
    if b"kind: Secret" in data:
        yield from (line.span(1) for line in _KUBERNETES_VALUE.finditer(data) if re.search(rb"[\d=]", line[1]))


def _by_name(data: bytes, name: str) -> Iterator[tuple[int, int]]:
    is_text, is_sample = _TEXT.search(name), _SAMPLES.search(f"{name}.")
    is_config = bool(_CONFIG.search(name) or (is_text and _SETTINGS.fullmatch(data)))
    unquoted = _UNQUOTED.matches(data) if is_config or is_text else ()
    for _, match in [*_NAMED.matches(data), *unquoted]:
        group = max(number for number, part in enumerate(match.groups(), 1) if part)
        value, means_password = match[group], match[1]
        start = match.start(group)
        if len(value) > _LONGEST or _NOT_A_VALUE.search(value) or _PUBLIC.search(data, max(start - 40, 0), start):
            continue
        if match.groupdict().get(b"bare") and not is_config and not re.fullmatch(rb"[^\d(\[]*\d[^(\[]*", value):
            continue  # it may be a variable or the start of an expression
        if len(value.split()) > 1:
            is_phrase = re.fullmatch(rb"[a-z0-9]+(?: [a-z0-9]+){2,}", value) and not _ABOUT_SECRETS.search(value)
            is_secret = is_phrase and means_password and (is_config or means_password.isupper()) and not is_sample
        elif means_password and not is_sample:
            is_secret = _may_be_password(value, is_config or means_password == b"://")
        else:
            is_secret = _looks_random(value, 10 if means_password else 16)
        if is_secret:
            yield match.span(group)


def _looks_random(value: bytes, shortest: int) -> bool:
    """Long enough, with digits among its letters, and not a name made of words such as `cache-key-v2`."""
    mixed = len(re.findall(rb"[A-Za-z][\W_]?\d|\d[\W_]?[A-Za-z]", value)) >= 3
    return mixed and len(value) >= shortest and value.isascii() and not is_stand_in(value)


def _may_be_password(value: bytes, is_setting: bool) -> bool:
    """Anything but a stand-in such as `changeme`, or, in code, a label or name: `Passwort`, `invalid_password`."""
    if len(value) < 4 or not re.search(rb"[A-Za-z0-9]", value):
        return False
    is_word = not value.isascii() or (value.istitle() and value.rstrip(b":.?").isalpha())
    is_label = not is_setting and (is_word or _ABOUT_SECRETS.search(value))
    return bool(re.search(rb"\d", value)) or not (is_label or _STAND_IN.fullmatch(value))
