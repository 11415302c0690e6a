"""What a server's rejection of a request says about how to ask it instead."""

import re
from collections.abc import Container

from synapse.models.base import CallError, Cause

_NEEDS_RESPONSES = (
    r"v1/responses|responses (api|endpoint)|not a chat model|chatcompletion operation does not work"
    r"|not (supported|accessible).{0,40}chat/completions"
)
_TOOLS = r"\btools?\b|tool.(choice|call)|function.call"
_OPTIONAL = {
    "stream_options": r"stream_options|include_usage",
    "cache_control": r"cache_control",
    "include": r"encrypted.content",
    "reasoning_effort": r"effort|thinking|reasoning",
    "reasoning": r"effort",
    "output_config": r"effort|output_config",
    "stream": r"\bstream(ing)?\b",  # OpenAI streams some models only to verified organisations.
}
"""Fields that a request can do without, and the words in which servers reject them."""


class Unreachable(CallError):
    """No connection could be made."""


class Rejected(CallError):
    """The server did not take the request, so nothing was paid."""

    def __init__(self, error: CallError, status: int, body: str) -> None:
        super().__init__(error.cause, error.detail, error.fix, error.retry_after)
        self.status, self._words = status, body[:20_000].lower()

    @property
    def wrong_address(self) -> bool:
        """A web page has answered, or a 404 that is not about the model."""
        return self.status in (200, 404, 405, 501) and not re.search(r"model(?!s)", self.detail.lower())

    @property
    def needs_responses(self) -> bool:
        return self.status in (400, 404) and bool(re.search(_NEEDS_RESPONSES, self._words))

    @property
    def about_tools(self) -> bool:
        """Some servers do not say why a request is bad. If tools were not the reason, asking without them shows it."""
        if self.status in (400, 422) and self.cause is Cause.FAILED:
            return True
        vague = self.cause in (Cause.FAILED, Cause.UNKNOWN_MODEL, Cause.NO_ACCESS)
        return vague and bool(re.search(_TOOLS, self.detail.lower()))

    def unwanted(self, sent: Container[str]) -> str | None:
        """The optional field of the request that it complains of."""
        if self.status not in (400, 422):
            return None
        return next((name for name, words in _OPTIONAL.items() if name in sent and re.search(words, self._words)), None)
