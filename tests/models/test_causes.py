import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.models.base import Cause
from synapse.models.causes import LONGEST_DETAIL, classify, redacted, tail


@pytest.mark.parametrize(
    ("status", "message", "cause", "transient"),
    [
        (401, "", Cause.NOT_LOGGED_IN, False),
        (401, "This key's rate limit tier was revoked", Cause.NOT_LOGGED_IN, False),
        (400, "API key not valid. Please pass a valid API key.", Cause.NOT_LOGGED_IN, False),
        (None, "Error code: 401 - nope", Cause.NOT_LOGGED_IN, False),
        (402, "", Cause.NO_CREDIT, False),
        (400, "Your credit balance is too low", Cause.NO_CREDIT, False),
        (429, "You exceeded your current quota, please check your plan", Cause.NO_CREDIT, False),
        (429, '{"error": {"message": "No.", "code": "insufficient_quota"}}', Cause.NO_CREDIT, False),
        (429, "Rate limit exceeded: free-models-per-day", Cause.NO_CREDIT, False),
        (429, "You exceeded your current quota. GenerateRequestsPerMinutePerProject", Cause.THROTTLED, True),
        (429, "slow down", Cause.THROTTLED, True),
        (None, "rate limit reached", Cause.THROTTLED, True),
        (403, "Forbidden", Cause.NO_ACCESS, False),
        (403, "Your input was flagged by moderation", Cause.BLOCKED, False),
        (403, "Country, region, or territory not supported", Cause.BLOCKED, False),
        (400, "User location is not supported for the API use.", Cause.BLOCKED, False),
        (403, "x/y:free is only available on agentic harnesses.", Cause.APP_ONLY, False),
        (403, "OpenCode's free tier can only be used from within OpenCode", Cause.APP_ONLY, False),
        (400, "This model's maximum context length is 8192 tokens", Cause.TOO_LONG, False),
        (400, "prompt is too long: 250000 tokens > 200000 maximum", Cause.TOO_LONG, False),
        (413, "", Cause.TOO_LONG, False),
        (404, "The model `gpt-9` does not exist", Cause.UNKNOWN_MODEL, False),
        (None, "Connection reset by server", Cause.CUT_OFF, True),
        (500, "", Cause.FAILED, True),
        (529, "Overloaded", Cause.FAILED, True),
        (400, "The 'o3' model is not supported when using Codex with a ChatGPT account.", Cause.NO_ACCESS, False),
        (None, "Connection error: certificate verify failed", Cause.FAILED, False),
        (None, "stream disconnected: invalid peer certificate: UnknownIssuer", Cause.FAILED, False),
        (400, "temperature is out of range", Cause.FAILED, False),
        (None, 'File "seat.py", line 401, in main', Cause.FAILED, False),
    ],
)
def test_a_providers_words_and_status_give_the_cause(status, message, cause, transient):
    error = classify(status, message)
    assert (error.cause, error.retry_after is not None) == (cause, transient)
    assert error.fix
    assert ("try again" in error.fix.lower()) == transient


def test_the_detail_has_the_status_and_the_reason_from_a_json_body():
    assert classify(403, '{"error": {"message": "Not\\nfor \\"you\\""}}').detail == 'HTTP 403: Not for "you"'


def test_a_harness_gives_its_own_fix_for_a_login_only():
    assert classify(401, "", login="Run login.").fix == "Run login."
    assert classify(402, "", login="Run login.").fix != "Run login."


def test_the_providers_wait_is_kept_unless_the_harness_has_retried():
    assert classify(429, "", retry_after=7).retry_after == 7
    assert classify(429, "", retry_after=7, retried=True).retry_after is None


@pytest.mark.parametrize(
    "key", ["sk-proj-abc123DEF456", "sk-ab***********wxyz", "AIza" + "x" * 35, "xai-" + "a1" * 20, "0f" * 16]
)
def test_what_looks_like_a_key_is_removed(key):
    assert classify(401, f"Wrong key {key} given").detail == "HTTP 401: Wrong key [key] given"


@pytest.mark.parametrize("padding", [0, LONGEST_DETAIL - 20])
def test_a_key_from_the_environment_is_removed_whatever_it_looks_like(monkeypatch, padding):
    monkeypatch.setenv("OFFICE_KEY", "plain words here")
    assert "plain" not in str(classify(400, "." * padding + " plain words here is wrong"))


def test_a_models_name_is_not_taken_for_a_key():
    name = "meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8"
    assert redacted(name) == name


def test_the_tail_keeps_a_programs_last_words():
    assert redacted(tail("loading\n" * 5000 + "Error: no such file\n")).endswith("Error: no such file")


@given(st.none() | st.integers(100, 599), st.text() | st.text(max_size=20).map(lambda text: text * 3000))
def test_any_message_gives_one_bounded_printable_line(status, message):
    detail = classify(status, message).detail
    assert len(detail) <= LONGEST_DETAIL
    assert detail.isprintable()
