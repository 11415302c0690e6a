import asyncio
import socket
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.config import Config, Entry
from synapse.models.base import Call, CallError, Cause
from synapse.models.http.endpoints import of_provider, openrouter_slug
from synapse.models.pool import Pool
from tests.mock import Answer, Mock, in_turn
from tests.models.providers import KEYS, ask, give_keys, isolate, serve

FALLBACK = Config(fallback="openrouter")


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    with Mock() as mock:
        isolate(monkeypatch, mock)
        yield mock


@pytest.fixture
def keys(monkeypatch):
    give_keys(monkeypatch)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def office(mock, **more):
    return Config(harnesses={"office": Entry(base_url=f"{mock.url}/office/v1", **more)})


def failure(name, config=None, **call):
    with pytest.raises(CallError) as caught:
        ask(name, config, **call)
    return caught.value


def one_attempt(name, config=None):
    """The error of a single try, without the pool's waits."""

    async def run():
        async with Pool(config or Config()) as pool:
            harness, model = pool.find(name)
            await harness.ask(model, Call("Why?", "seat", "opinion", ""))

    with pytest.raises(CallError) as caught:
        asyncio.run(run())
    return caught.value


def completion(content="ok", finish="stop", refusal=None, **usage):
    choice = {"message": {"content": content, "refusal": refusal}, "finish_reason": finish}
    return Answer(body={"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5, **usage}})


@pytest.mark.parametrize("provider", [*KEYS, "ollama", "office"])
def test_a_call_reaches_its_provider_with_that_key_alone(provider, mock, keys, monkeypatch):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, "secret-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: secret-of-openai\nauthorization: Bearer secret-of-openai")
    reply = ask(f"{provider}:some/model:7b", office(mock), brief="/clear {{ x }} é")
    assert (reply.text, reply.tokens_in, reply.tokens_out, reply.cost) == ("ok", 100, 20, None)
    [request] = mock.requests
    paths = {"google": "v1beta/openai/chat/completions", "anthropic": "v1/messages"}
    assert request.path == f"/{provider}/{paths.get(provider, 'v1/chat/completions')}"
    assert request.body["stream"] and not request.tools and "cache_control" not in request.body
    assert (request.model, request.system, request.prompt) == ("some/model:7b", "Be brief.", "/clear {{ x }} é")
    assert [owner for owner in KEYS if f"secret-of-{owner}'" in str(request.headers)] == [provider] * (provider in KEYS)
    assert ("x-gate" in request.headers) == (provider == "openai")
    assert ("max_tokens" in request.body) == (provider == "anthropic")
    assert ("plugins" in request.body) == (provider == "openrouter")


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        ("google:m", {"GEMINI_API_KEY": "right"}),
        ("google:m", {"GOOGLE_API_KEY": " ", "GEMINI_API_KEY": "right\r\n"}),
        ("google:m", {"GOOGLE_API_KEY": "right", "GEMINI_API_KEY": "wrong"}),
        ("openrouter:m", {"SYNAPSE_OPENROUTER_KEY": "right", "OPENROUTER_API_KEY": "wrong"}),
        ("office:m", {"OFFICE": "right", "OPENAI_API_KEY": "wrong"}),
    ],
)
def test_which_variable_gives_the_key(name, variables, mock, monkeypatch):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    ask(name, office(mock, api_key_env="OFFICE"))
    assert mock.requests[0].headers["authorization"] == "Bearer right"


@pytest.mark.parametrize(
    ("provider", "variable", "value", "url"),
    [
        ("openai", "OPENAI_BASE_URL", "", "https://api.openai.com/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "", "https://api.anthropic.com/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "http://gate/v1/", "http://gate/v1"),
        ("google", "GOOGLE_GEMINI_BASE_URL", "", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("google", "GOOGLE_GEMINI_BASE_URL", "http://gate/v1beta/openai/", "http://gate/v1beta/openai"),
        ("xai", "XAI_BASE_URL", "", "https://api.x.ai/v1"),
        ("openrouter", "OPENROUTER_BASE_URL", "", "https://openrouter.ai/api/v1"),
        ("ollama", "OLLAMA_HOST", "", "http://127.0.0.1:11434/v1"),
        ("ollama", "OLLAMA_HOST", "0.0.0.0", "http://127.0.0.1:11434/v1"),
        ("ollama", "OLLAMA_HOST", ":9000", "http://127.0.0.1:9000/v1"),
        ("ollama", "OLLAMA_HOST", "box", "http://box:11434/v1"),
        ("ollama", "OLLAMA_HOST", "[::1]", "http://[::1]:11434/v1"),
        ("ollama", "OLLAMA_HOST", "https://box/", "https://box/v1"),
    ],
)
def test_addresses_as_people_write_them(provider, variable, value, url, monkeypatch):
    monkeypatch.setenv(variable, value)
    assert of_provider(provider).url == url


def test_what_is_missing_is_named_before_anything_is_sent(mock, monkeypatch):
    assert "Set GOOGLE_API_KEY or GEMINI_API_KEY." in str(failure("google:m"))
    assert "Set OFFICE." in str(failure("office:m", office(mock, api_key_env="OFFICE")))
    give_keys(monkeypatch)
    assert "Write openai:MODEL" in str(failure("openai"))
    monkeypatch.setenv("XAI_API_KEY", "“pasted”")
    assert failure("xai:m").cause is Cause.NOT_LOGGED_IN
    assert not mock.requests


@pytest.mark.parametrize(
    "url", ["localhost:8000/v1", "ftp://box", "http://", "http://box:port", "http://[", "http://a\nb"]
)
def test_a_bad_address_is_a_clear_error(url):
    error = Pool(Config(harnesses={"office": Entry(base_url=url)})).absent("office:m")
    assert 'the base_url of "office" in your config is not an HTTP address' in str(error)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, '{"error": {"message": "Incorrect API key provided: secret-of-openai"}}', Cause.NOT_LOGGED_IN),
        (400, '[{"error": {"code": 400, "message": "API key not valid."}}]', Cause.NOT_LOGGED_IN),
        (402, '{"error": {"message": "Insufficient credits"}}', Cause.NO_CREDIT),
        (429, '{"error": {"message": "Sorry", "code": "insufficient_quota"}}', Cause.NO_CREDIT),
        (400, '{"error": {"message": "Sorry", "code": "context_length_exceeded"}}', Cause.TOO_LONG),
        (400, '{"error": {"message": "input length and `max_tokens` exceed context limit"}}', Cause.TOO_LONG),
        (403, "<html>Forbidden</html>", Cause.NO_ACCESS),
        (404, "", Cause.UNKNOWN_MODEL),
        (200, '{"error": {"code": 402, "message": "Sorry"}}', Cause.NO_CREDIT),
        (200, '{"choices": [{"message": {"content": "ha"}, "error": {"code": 403, "message": "x"}}]}', Cause.NO_ACCESS),
        (200, '{"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}', Cause.REFUSED),
        (200, completion("half an answer", "content_filter").body, Cause.REFUSED),
        (200, completion("half an answer", "sensitive").body, Cause.REFUSED),
        (200, completion(None, refusal="I will not.").body, Cause.REFUSED),
        (200, completion("", "length").body, Cause.CUT_OFF),
        (200, completion(None).body, Cause.EMPTY),
        (200, '{"choices": []}', Cause.EMPTY),
        (200, "<html>Welcome</html>", Cause.FAILED),
        (200, "{}", Cause.FAILED),
    ],
)
def test_a_lasting_fault_fails_at_once_with_its_cause(status, body, cause, mock, keys):
    mock.respond = lambda request: Answer(status=status, body=body)
    error = failure("openai:m")
    assert (error.cause, len(mock.requests)) == (cause, 1)
    assert error.fix and "secret-of" not in str(error)
    assert ("OPENAI_API_KEY" in error.fix) == (cause is Cause.NOT_LOGGED_IN)


def test_any_json_gives_a_reply_or_a_call_error(mock, keys):
    names = st.sampled_from(["choices", "message", "content", "usage", "error", "finish_reason", "refusal", "code"])
    leaves = st.none() | st.integers() | st.text(max_size=3)
    values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner))
    fields = st.dictionaries(names, values)

    with asyncio.Runner() as runner:
        harness, model = Pool(Config()).find("openai:m")

        @given(fields | st.builds(lambda c, m: {"choices": [{**c, "message": m}]}, fields, fields))
        def check(body):
            mock.respond = lambda request: Answer(body=body)
            try:
                assert isinstance(runner.run(harness.ask(model, Call("Why?", "seat", "opinion", ""))).text, str)
            except CallError as error:
                assert error.fix

        check()
        runner.run(harness.close())


def test_a_key_under_any_name_stays_out_of_messages(mock, monkeypatch):
    monkeypatch.setenv("OFFICE", "hunter2")
    mock.respond = lambda request: Answer(f"bad {request.headers['authorization']}", status=401)
    assert "hunter2" not in str(failure("office:m", office(mock, api_key_env="OFFICE")))


def test_a_redirect_is_not_followed(mock, keys):
    with Mock() as other:
        mock.respond = lambda request: Answer(status=307, headers={"Location": f"{other.url}/v1/chat/completions"})
        assert "OPENAI_BASE_URL" in failure("openai:m").fix
        assert not other.requests


@pytest.mark.parametrize(
    "fault",
    [
        Answer(status=429, headers={"Retry-After": "0.1"}),
        Answer(status=500),
        Answer("half", cut=True),
        Answer(body={"error": {"code": 502, "message": "Provider returned error"}}),
        completion("half", "error"),
        completion("Let me look.", "function_call_filter: MALFORMED_FUNCTION_CALL"),
        completion("half", "insufficient_system_resource"),
        completion("half", "network_error"),
        Answer(events=[{"type": "error", "error": {"type": "timeout_error", "message": "Sorry"}}]),
    ],
)
def test_a_passing_fault_is_tried_again(fault, mock, keys):
    mock.respond = in_turn(fault, "whole")
    assert (ask("openrouter:m").text, len(mock.requests)) == ("whole", 2)


def test_the_wait_is_the_providers_and_only_the_pool_retries(mock, keys):
    def wait(**answer):
        mock.respond = lambda request: Answer(status=429, **answer)
        return one_attempt("google:m").retry_after

    assert wait(headers={"Retry-After": "7"}) == 7
    assert 900 < wait(headers={"Retry-After": formatdate(time.time() + 1000, usegmt=True)}) < 1001
    assert wait(headers={"Retry-After": formatdate(0, usegmt=True)}) == 0
    assert wait(headers={"Retry-After": "soon"}) == 0
    assert wait(body='[{"error": {"message": "Slow down", "details": [{"retryDelay": "12s"}]}}]') == 12
    assert len(mock.requests) == 5


def test_a_hang_times_out(mock, keys):
    mock.respond = lambda request: Answer(hang=True)
    assert failure("xai:m", timeout=0.3).cause is Cause.TIMED_OUT


def test_a_server_that_is_down_is_named_without_its_password(closed_port):
    config = Config(harnesses={"office": Entry(base_url=f"http://me:hunter2@127.0.0.1:{closed_port}/v1")})
    error = one_attempt("office:m", config)
    assert f"cannot reach 127.0.0.1:{closed_port}" in str(error) and "hunter2" not in str(error)


def test_a_reply_that_hit_the_limit_is_kept_and_marked(mock, keys):
    mock.respond = lambda request: Answer("So far", finish="length")
    reply = ask("anthropic:m")
    assert (reply.text, reply.cut_off) == ("So far", True)


def test_other_words_for_an_unfinished_reply_mark_it_too(mock):
    message = {"type": "message", "content": [{"type": "output_text", "text": "So far"}]}
    unfinished = {"output": [message], "incomplete_details": {"reason": "reasoning_deadline_exceeded"}}
    for path, answer in {"responses": Answer(body=unfinished), "v1": completion("So far", "model_length")}.items():
        mock.respond = in_turn(answer)
        reply = ask("office:m", Config(harnesses={"office": Entry(base_url=f"{mock.url}/{path}")}))
        assert (reply.text, reply.cut_off) == ("So far", True)


def test_a_reply_in_parts_gives_its_text(mock):
    mock.respond = lambda request: completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes"}])
    assert ask("office:m", office(mock)).text == "Yes"


@pytest.mark.parametrize(
    ("name", "usage", "tokens_out", "cost"),
    [
        ("openai:gpt-4o-mini", {}, 5, (10 * 0.15 + 5 * 0.6) / 1e6),
        ("openai:gpt-4o-mini", {"prompt_tokens": 0, "completion_tokens": 0}, None, None),
        ("office:gpt-4o-mini", {}, 5, None),
        ("google:m", {"total_tokens": 115}, 105, None),
        ("xai:m", {"cost_in_usd_ticks": 25_000_000}, 5, 0.0025),
        ("openrouter:openai/gpt-4o-mini", {"cost": 0}, 5, 0),
        ("openrouter:m", {"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, 5, 0.5),
        ("openrouter:m", {"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 10}}, 5, 10.5),
    ],
)
def test_cost_is_the_providers_then_the_list_price_then_unknown(name, usage, tokens_out, cost, mock, keys):
    mock.respond = lambda request: completion(**usage)
    reply = ask(name, office(mock))
    assert (reply.tokens_out, reply.cost) == (tokens_out, pytest.approx(cost))


def test_context_comes_from_the_entry_or_the_table(mock):
    pool = Pool(office(mock, context=9000))
    assert [pool.find(kind)[0].context("gpt-4o") for kind in ("office", "openai", "xai")] == [9000, 128_000, None]


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("anthropic:claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5"),
        ("anthropic:claude-sonnet-4-20250514", "anthropic/claude-sonnet-4"),
        ("anthropic:claude-opus-4-0", "anthropic/claude-opus-4"),
        ("anthropic:claude-3-5-haiku-latest", "anthropic/claude-3.5-haiku"),
        ("openai:gpt-4o-2024-05-13", "openai/gpt-4o-2024-05-13"),
        ("google:models/gemini-2.5-pro", "google/gemini-2.5-pro"),
        ("xai:grok-4-0709", "x-ai/grok-4"),
        ("xai:grok-2-1212", "x-ai/grok-2-1212"),
        ("xai:grok-build-0.1", "x-ai/grok-build-0.1"),
    ],
)
def test_openrouters_name_for_the_same_model(name, slug):
    assert openrouter_slug(*name.split(":")) == slug


def test_an_openrouter_key_that_lies_around_is_no_fallback(mock, monkeypatch):
    give_keys(monkeypatch, "openrouter", "openai")
    mock.respond = lambda request: Answer(status=402)
    assert failure("anthropic:m").cause is Cause.NOT_LOGGED_IN
    assert failure("openai:m").cause is Cause.NO_CREDIT
    assert [request.path for request in mock.requests] == ["/openai/v1/chat/completions"]


@pytest.mark.parametrize(("variable", "config"), [("OPENROUTER_API_KEY", FALLBACK), ("SYNAPSE_OPENROUTER_KEY", None)])
@pytest.mark.parametrize("has_key", [False, True])
def test_a_chosen_fallback_answers_and_says_so(variable, config, has_key, mock, monkeypatch):
    monkeypatch.setenv(variable, "routed")
    if has_key:
        give_keys(monkeypatch, "anthropic")
    mock.respond = lambda request: "ok" if "openrouter" in request.path else Answer(status=402)
    said = []
    reply = ask("anthropic:claude-haiku-4-5", config, notify=said.append)
    assert reply.model == "openrouter:anthropic/claude-haiku-4.5" and reply.cost > 0
    assert "OpenRouter" in reply.note and ("no credit" if has_key else "no key") in reply.note
    assert "OpenRouter" in said[0]
    assert [(request.model, request.headers.get("authorization")) for request in mock.requests] == [
        *[("claude-haiku-4-5", None)] * has_key,
        ("anthropic/claude-haiku-4.5", "Bearer routed"),
    ]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("ollama:m", Answer(status=402)),
        ("office:m", Answer(status=402)),
        ("xai:m", Answer(status=402)),
        ("openai:m", Answer(finish="content_filter")),
    ],
)
def test_no_fallback_for_private_servers_or_a_refusal(name, answer, mock, keys):
    own = Entry(base_url=f"{mock.url}/office/v1")
    mock.respond = lambda request: answer
    failure(name, Config(fallback="openrouter", harnesses={"office": own, "xai": own}))
    [request] = mock.requests
    assert "secret-of-xai" not in str(request.headers)


def test_when_the_fallback_fails_too_both_reasons_are_given(mock, monkeypatch):
    give_keys(monkeypatch, "openai")
    mock.respond = lambda request: Answer(status=401)
    error = failure("openai:m", FALLBACK)
    assert "OPENAI_API_KEY" in error.fix and "Set OPENROUTER_API_KEY" in error.fix


@pytest.fixture
def ollama(mock):
    """A server that has a context of 2048 tokens for `m`, once that is loaded."""
    loads = serve(mock, "/ollama/api/generate", {"done_reason": "load"})
    serve(mock, "/ollama/api/ps", lambda: {"models": [{"name": "m:latest", "context_length": 2048}] * len(loads)})
    return loads


def test_ollama_is_asked_once_for_its_real_context(ollama):
    async def run():
        async with Pool(Config()) as pool:
            harness, model = pool.find("ollama:m")
            assumed = harness.context(model)
            await asyncio.gather(*(harness.prepare(model, print) for _ in range(3)))
            return assumed, harness.context(model)

    assert asyncio.run(run()) == (4096, 2048)
    assert [load.json for load in ollama] == [{"model": "m"}]


def test_ollama_cuts_no_brief_silently(mock, ollama):
    error = failure("ollama:m", brief="word " * 3000)
    assert error.cause is Cause.TOO_LONG and "OLLAMA_CONTEXT_LENGTH" in error.fix and not mock.requests
    assert ask("ollama:m").note is None
    for read in (2048, 1026):
        mock.respond = in_turn(Answer("ok", tokens_in=read))
        assert "dropped the start" in ask("ollama:m").note


def test_ollama_errors_give_its_own_commands(mock, monkeypatch, closed_port):
    mock.respond = lambda request: Answer("model 'm' not found", status=404)
    assert "ollama pull m" in failure("ollama:m").fix
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")
    assert "ollama serve" in failure("ollama:m").fix
