"""From what a provider or a program said, to one cause and its fix."""

import os
import re

from synapse.models.base import CallError, Cause

LONGEST_DETAIL = 300
TRANSIENT = (Cause.THROTTLED, Cause.TIMED_OUT, Cause.CUT_OFF)
FIXES = {
    Cause.UNKNOWN_MODEL: "Check the name: `synapse models` lists what is on offer.",
    Cause.NOT_LOGGED_IN: "Log in again, or check the key.",
    Cause.NO_CREDIT: "Add credit, wait for the quota to reset, or use another model.",
    Cause.NO_ACCESS: "Check that your account or plan includes this model, or use another.",
    Cause.BLOCKED: "The provider's moderation, region or data rules forbid this call. Use another provider.",
    Cause.THROTTLED: "Try again later, or put fewer seats on this provider.",
    Cause.APP_ONLY: "The provider keeps this model for certain apps. Use another model.",
    Cause.TOO_LONG: "Shorten the problem, attach less, or use a model with a larger context.",
    Cause.REFUSED: "Reword the problem, or use another model.",
    Cause.CUT_OFF: "Try again, or use another model.",
    Cause.EMPTY: "Try again, or use another model.",
    Cause.TIMED_OUT: "Raise --timeout, or try again.",
    Cause.FAILED: "Check the set-up with `synapse doctor`, or use another model.",
}
_PASSING_FIX = "Try again, or use another model."
_CERTIFICATE = r"certificate|self.signed|unknownissuer"
_CERTIFICATE_FIX = (
    "Check the address. If your network has its own certificate authority, name its file in SSL_CERT_FILE and "
    "NODE_EXTRA_CA_CERTS."
)
_FREE_TIER = "free tier can only be used"
_FREE_TIER_FIX = (
    "opencode keeps its free models for its own agents. Use agent mode (in opencode, say "
    '"Read AGENTS.md and run a SYNAPSE session on: ..."), --model local, or another provider.'
)

# Providers disagree on statuses (a bad key can be a 400, an empty account a 429), so words come first, in this order.
_WORDS = {
    Cause.APP_ONLY: rf"{_FREE_TIER}|freetiererror|agentic harness"
    r"|only (?:available|authorized|be used) (?:\w+ ){1,4}(?:apps?|clients|coding agents|claude code)\b",
    Cause.TOO_LONG: r"context.?(?:length|window|overflow|size|limit)|(?:prompt|input) is too long|request.too.large"
    r"|maximum prompt length|input token count.{0,40}exceeds",
    Cause.NO_CREDIT: r"insufficient.(?:quota|credit|balance|funds)|credit balance|(?:no|any|more|out of|available) "
    r"credits|exceeded your current quota|(?:usage|spend|spending|key).limit|hit your (?:\w+ )?limit"
    r"|daily (?:quota|limit)|per.?day|payment required|exhausted your|quota (?:is |has been )?exhausted",
    Cause.BLOCKED: r"moderation|flagged|content.?(?:filter|policy|management)|data policy|unsupported.country"
    r"|(?:in|from) your (?:region|country|location)|(?:location|region|territory) (?:is )?not supported",
    Cause.NOT_LOGGED_IN: r"(?:invalid|incorrect|missing|no).(?:x-)?api.?key|api.?key.(?:is |was )?(?:not valid|invalid"
    r"|missing|expired)|no key found|not logged in|please (?:run /?)?log.?in|unauthori[sz]ed|unauthenticated"
    r"|no authentication information|authentication.?(?:error|failed|required)|token (?:has |is )?expired",
    Cause.NO_ACCESS: r"model is not supported (?:when|with|for|on|by)\b.{0,60}(?:account|plan|subscription)",
    Cause.UNKNOWN_MODEL: r"model.?not.?found|(?:unknown|invalid|no such) model|not a valid model"
    r"|model\b.{0,80}(?:not found|does not exist|flag is not available)",
    Cause.THROTTLED: r"rate.?limit|too many requests|resource.exhausted",
    Cause.CUT_OFF: r"connection (?:reset|closed|aborted)|econnreset|socket hang up|stream disconnected",
}
_STATUSES = {
    401: Cause.NOT_LOGGED_IN,
    402: Cause.NO_CREDIT,
    403: Cause.NO_ACCESS,
    404: Cause.UNKNOWN_MODEL,
    408: Cause.TIMED_OUT,
    413: Cause.TOO_LONG,
    429: Cause.THROTTLED,
    451: Cause.BLOCKED,
}
_STATUS = r"(?i)\b(?:http(?:/[\d.]+| ?error)?|status(?:.?code)?|code|error)\W{1,4}([45]\d\d)\b"
_PASSING = (
    r"overloaded|temporar(?:y|ily)|service unavailable|internal server error|bad gateway|gateway time"
    r"|connection error"
)
_KEY_NAME = r"(?i)key|token|secret|passw|credential"
_KEY = re.compile(
    r"\b(?:sk|xai|gsk|hf|pplx|gh[pousr]|github_pat)[-_][\w*.-]{8,}|\b(?:AIza|AKIA|ya29\.|eyJ)[\w.-]{12,}"
    r"|(?i:(?<=bearer )|(?<=basic )|(?<=key=)|(?<=token=))[\w.+/=~-]{16,}|(?<=://)[^\s/@]+:[^\s/@]+(?=@)"
    r"|\b(?=[A-Za-z]*\d)[A-Za-z\d]{32,}"
)


def classify(
    status: int | None,
    message: str,
    *,
    login: str | None = None,
    retry_after: float | None = None,
    retried: bool = False,
) -> CallError:
    """The error for an HTTP status and a provider's message, which may be a whole JSON body.

    `login` is the harness's own fix for a missing or bad key, and `retry_after` the wait that the provider asked for.
    A transient fault is marked for the pool to retry, unless the harness has `retried` it already.
    """
    message = _without_keys(message[:20_000])
    words = message.lower()
    if status is None and (named := re.search(_STATUS, message)):
        status = int(named[1])
    cause = next((cause for cause, pattern in _WORDS.items() if re.search(pattern, words)), None)
    if status in (401, 402) and cause not in (Cause.APP_ONLY, Cause.NO_CREDIT):
        cause = None
    if cause is Cause.NO_CREDIT and re.search(r"per.?minute", words) and not re.search(r"per.?day", words):
        cause = Cause.THROTTLED  # Google words a limit per minute as an exceeded quota.
    cause = cause or _STATUSES.get(status or 0, Cause.FAILED)

    reason = re.search(r'"message"\s*:\s*"((?:[^"\\]|\\.)+)"', message)
    detail = re.sub(r"\\(.)", lambda escape: escape[1].strip("nrt") or " ", reason[1]) if reason else message
    if status and str(status) not in detail[:100]:
        detail = f"HTTP {status}: {detail}" if detail.strip() else f"HTTP {status}"
    if cause in (Cause.FAILED, Cause.CUT_OFF) and re.search(_CERTIFICATE, words):
        # Clients word this as a lost connection, but it will not pass.
        return CallError(Cause.FAILED, redacted(detail), _CERTIFICATE_FIX)

    fix, transient = FIXES[cause], cause in TRANSIENT
    if _FREE_TIER in words:
        fix = _FREE_TIER_FIX
    elif cause is Cause.NOT_LOGGED_IN and login:
        fix = login
    elif cause is Cause.FAILED and (status >= 500 if status else re.search(_PASSING, words)):
        fix, transient = _PASSING_FIX, True
    return CallError(cause, redacted(detail), fix, (retry_after or 0) if transient and not retried else None)


def failure(cause: Cause, detail: str, retry_after: float | None = None) -> CallError:
    """The error for a cause that is known already, with its usual fix."""
    return CallError(cause, redacted(detail), FIXES[cause], retry_after)


def redacted(text: str) -> str:
    """Someone else's words, fit to show and to store: one short line, with no key and no terminal codes."""
    text = re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text[:20_000])
    line = " ".join("".join(c if c.isprintable() else " " for c in _without_keys(text)).split())
    return line if len(line) <= LONGEST_DETAIL else line[: LONGEST_DETAIL - 1] + "…"


def tail(output: str) -> str:
    """The last lines of a program's output, where it says what went wrong: as many as fit a detail."""
    lines = _without_keys(output[-20_000:]).strip().splitlines()[-20:]
    while len(lines) > 1 and sum(map(len, lines)) + len(lines) > LONGEST_DETAIL:
        del lines[0]
    return "\n".join(lines)


def _without_keys(text: str) -> str:
    keys = [value.strip() for name, value in os.environ.items() if re.search(_KEY_NAME, name)]
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= 8:
            text = text.replace(key, "[key]")
    return _KEY.sub("[key]", text)
