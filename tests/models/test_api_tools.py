"""An API seat reads the project with Synapse's tools, in each format."""

import asyncio
import json
import threading
from dataclasses import replace
from unittest.mock import patch

import pytest

from synapse.config import Config, Entry
from synapse.models.base import Activity, Call, CallError, Cause, Reading
from synapse.models.http.reading import MOST_READ, MOST_TURNS
from synapse.models.pool import Pool
from synapse.project.tools import Toolbox
from tests.mock import Answer, Mock, ToolCall, in_turn, using_tools
from tests.models.providers import KEYS, ask, give_keys, isolate

READ = ToolCall("read_file", {"path": "auth.py", "start_line": 2, "end_line": 2})
READS = Answer(tool_calls=[READ])
FORMATS = ["openai:m", "anthropic:m", "responses:m"]


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    with Mock() as mock:
        isolate(monkeypatch, mock)
        give_keys(monkeypatch)
        monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "32768")
        yield mock


@pytest.fixture
def config(mock):
    url = f"{mock.url}/v1"
    entries = {
        "office": Entry(base_url=url),
        "responses": Entry(base_url=f"{url}/responses"),
        "plain": Entry(base_url=url, tools=False),
        "small": Entry(base_url=url, context=9000),
        "tiny": Entry(base_url=url, context=4000),
    }
    return Config(harnesses=entries)


@pytest.fixture
def seat(config, tmp_path):
    (tmp_path / "auth.py").write_text("import time\nLEEWAY = 0\n")
    (tmp_path / "long.py").write_text(("x" * 79 + "\n") * 5000)
    return lambda name, **call: ask(name, config, project=tmp_path, **call)


class Heard(Activity):
    def __init__(self):
        self.opened, self.searched, self.written = [], [], []
        self.reads, self.searches, self.writes = self.opened.append, self.searched.append, self.written.append


def reads_for_ever(request):
    start = 1 + 200 * len(request.results)
    calls = [ToolCall("read_file", {"path": "long.py", "start_line": start + more}) for more in (0, 200)]
    return Answer(tool_calls=calls) if request.tools else "Answered."


@pytest.mark.parametrize("provider", [*KEYS, "ollama", "office", "responses"])
def test_every_provider_reads_searches_and_lists(provider, mock, seat):
    mock.respond = using_tools(ToolCall("list_files", {}), ToolCall("grep", {"pattern": "LEE"}), READ)
    heard = Heard()
    reply = seat(f"{provider}:m", activity=heard)
    assert (reply.text, reply.tokens_in, reply.tokens_out) == ("done", 400, 80)
    assert mock.requests[0].tools == ["read_file", "grep", "list_files"]
    assert mock.requests[-1].results == ["auth.py\nlong.py", "auth.py:2:LEEWAY = 0", "2: LEEWAY = 0"]
    assert (heard.opened, heard.searched, "".join(heard.written)) == (["auth.py"], [".", "LEE"], "done")


@pytest.mark.parametrize(
    ("name", "rates", "marked"),
    [
        ("anthropic:claude-sonnet-4-5", (3, 0.3, 15), True),
        ("openrouter:anthropic/claude-sonnet-4.5", (3, 0.3, 15), True),
        ("openai:gpt-4o-mini", (0.15, 0.075, 0.6), False),
    ],
)
def test_cost_adds_up_over_turns_with_cached_tokens_priced_as_such(name, rates, marked, mock, seat):
    mock.respond = in_turn(Answer("Let me look.", [READ], tokens_in=1000), Answer("ok", tokens_in=1200, cached=1000))
    reply = seat(name)
    assert (reply.text, reply.tokens_in, reply.cache_read) == ("ok", 2200, 1000)
    assert reply.cost == pytest.approx((1200 * rates[0] + 1000 * rates[1] + 40 * rates[2]) / 1e6)
    assert ["cache_control" in request.body for request in mock.requests] == [marked, marked]


@pytest.mark.parametrize("name", FORMATS)
def test_a_model_that_calls_tools_for_ever_is_made_to_answer(name, mock, seat):
    mock.respond = lambda request: READS if request.tools else "Answered."
    assert seat(name).text == "Answered."
    assert len(mock.requests) == MOST_TURNS + 1
    assert mock.requests[-1].prompt.startswith("Why?") and mock.requests[-1].prompt.count("2: LEEWAY = 0") == 1


@pytest.mark.parametrize(("name", "most"), [("small:m", 9000 * 3), ("office:m", MOST_READ + 20_000)])
def test_results_never_overflow_the_context(name, most, mock, seat):
    mock.respond = reads_for_ever
    assert seat(name, brief="word " * 2000).text == "Answered."
    assert most / 2 < max(len(json.dumps(request.body)) for request in mock.requests) < most


@pytest.mark.parametrize("window", [12_000, 40_000])
def test_a_context_that_proves_too_small_still_gives_an_answer(window, mock, seat):
    too_long = Answer("maximum context length exceeded", status=400)
    mock.respond = lambda request: too_long if len(json.dumps(request.body)) > window else reads_for_ever(request)
    assert seat("office:m").text == "Answered."
    assert "1: xxx" in mock.requests[-1].prompt


@pytest.mark.parametrize(("status", "times"), [(503, 1), (429, 5)])
def test_a_passing_fault_repeats_only_its_own_turn(status, times, mock, seat):
    mock.respond = in_turn(READS, *[Answer(status=status, headers={"Retry-After": "0.01"})] * times, "ok")
    assert seat("openai:m").tokens_in == 200
    assert [len(request.results) for request in mock.requests] == [0, *[1] * times, 1]


@pytest.mark.parametrize("second", [Answer(), Answer("invalid tool call arguments", status=400)])
def test_a_conversation_that_goes_wrong_ends_in_an_answer_from_what_was_read(second, mock, seat):
    mock.respond = in_turn(READS, second, "ok")
    assert seat("openai:m").text == "ok"
    assert "2: LEEWAY = 0" in mock.requests[-1].prompt and not mock.requests[-1].tools


def test_a_slow_model_is_made_to_answer_before_the_timeout(mock, seat):
    mock.respond = lambda request: Answer(tool_calls=[READ], delay=0.2) if request.tools else "Answered."
    assert seat("office:m", timeout=1.5).text == "Answered."


@pytest.mark.parametrize("fault", [Answer(hang=True), Answer(status=503, headers={"Retry-After": "0.01"})])
def test_a_call_that_fails_after_a_paid_turn_keeps_its_cost(fault, mock, seat):
    mock.respond = in_turn(READS, fault)
    with pytest.raises(CallError) as caught:
        seat("openai:gpt-4o-mini", timeout=1)
    assert caught.value.spent.cost == pytest.approx((100 * 0.15 + 20 * 0.6) / 1e6)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("ollama:m", Answer("registry.ollama.ai/library/m:latest does not support tools", status=400)),
        ("openrouter:m", Answer("No endpoints found that support tool use.", status=404)),
        ("office:m", Answer("tools param requires --jinja flag", status=500)),
        ("office:m", Answer(status=422)),
        ("office:m", Answer('<tool_call>\n{"name": "grep", "arguments": {"pattern": "x"}}\n</tool_call>')),
        ("xai:m", Answer("No endpoints found that support tool use.", status=404)),
    ],
)
def test_a_model_without_tools_is_found_out_once(name, answer, mock, config, tmp_path, monkeypatch):
    monkeypatch.setenv("SYNAPSE_OPENROUTER_KEY", "routed")
    monkeypatch.delenv("XAI_API_KEY")  # so that it is asked through the fallback
    mock.respond = lambda request: answer if request.tools else "ok"
    call = Call("Why?", "seat", "opinion", "", project=tmp_path)

    async def run():
        async with Pool(config) as pool:
            with pytest.raises(CallError) as caught:
                await pool.ask(name, call)
            assert caught.value.cause is Cause.NO_TOOLS
            harness, model = pool.find(name)
            assert (harness.reading(model), harness.reading("other")) == (Reading.PASSAGES, Reading.TOOLS)
            return await pool.ask(name, call)

    assert asyncio.run(run()).text == "ok"
    assert len(mock.requests) == 2


@pytest.mark.parametrize("name", ["plain:m", "tiny:m"])
def test_no_tools_where_the_entry_says_so_or_there_is_no_room(name, mock, seat):
    seat(name)
    assert "tools" not in mock.requests[0].body


def chunks(*deltas):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return Answer(events=[*events, {"choices": [{"delta": {}, "finish_reason": "stop"}]}, "[DONE]"])


def test_calls_in_pieces_and_reasoning_go_back_whole(mock, seat):
    def piece(index, arguments, **first):
        function = {"arguments": arguments, **({"name": "grep"} if first else {})}
        return {"tool_calls": [{"index": index, "function": function, **first}]}

    def thought(**fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}]}

    pieces = [piece(0, "", id="a"), piece(1, '{"pattern"', id="b"), piece(0, '{"pattern": "LEE"}'), piece(1, ':"imp"}')]
    thoughts = [thought(text="Look "), thought(text="first."), thought(signature="signed")]
    mock.respond = in_turn(chunks(*thoughts, {"reasoning_content": "Hm"}, {"reasoning_content": "m"}, *pieces), "ok")
    seat("openrouter:m")
    said = mock.requests[1].body["messages"][2]
    assert said["reasoning_details"] == thought(text="Look first.", signature="signed")["reasoning_details"]
    assert said["reasoning_content"] == "Hmm"
    assert mock.requests[1].results == ["auth.py:2:LEEWAY = 0", "auth.py:1:import time"]


@pytest.mark.parametrize("ids", [("a", "b"), ("", "")])
def test_googles_calls_have_no_index_and_keep_their_signature(ids, mock, seat):
    signed = {"google": {"thought_signature": "signed"}}
    calls = [{"id": id, "type": "function", "function": {"name": "list_files", "arguments": "{}"}} for id in ids]
    mock.respond = in_turn(
        chunks({"tool_calls": [{**calls[0], "extra_content": signed}]}, {"tool_calls": calls[1:]}), "ok"
    )
    seat("google:m")
    said, *results = mock.requests[1].body["messages"][2:]
    assert [call.get("extra_content") for call in said["tool_calls"]] == [signed, None]
    assert len({result["tool_call_id"] for result in results}) == 2


def test_anthropics_thinking_goes_back_signed_and_cache_writes_are_priced(mock, seat):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)

    usage = {"input_tokens": 10, "cache_creation_input_tokens": 2000, "output_tokens": 1}
    use = {"type": "tool_use", "id": "a", "name": "list_files", "input": {}}
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    events = [
        {"type": "message_start", "message": {"content": [], "usage": usage}},
        *block(
            0, thinking, {"type": "thinking_delta", "thinking": "Hm"}, {"type": "signature_delta", "signature": "s"}
        ),
        *block(1, use, {"type": "input_json_delta", "partial_json": ""}),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"input_tokens": None, "output_tokens": 30},
        },
    ]
    mock.respond = in_turn(Answer(events=events), "ok")
    assert seat("anthropic:claude-sonnet-4-5").cost == pytest.approx((110 * 3 + 2000 * 3.75 + 50 * 15) / 1e6)
    assert mock.requests[1].body["messages"][1]["content"] == [{**thinking, "thinking": "Hm", "signature": "s"}, use]


def test_ollamas_reasoning_goes_back_in_its_own_field(mock, seat):
    call = {"index": 0, "id": "a", "type": "function", "function": {"name": "list_files", "arguments": "{}"}}
    mock.respond = in_turn(chunks({"reasoning": "Look "}, {"reasoning": "first."}, {"tool_calls": [call]}), "ok")
    seat("ollama:m")
    assert mock.requests[1].body["messages"][2]["reasoning"] == "Look first."


NO_TOOLS_IN_CHAT = Answer(
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    status=400,
)


def test_a_conversation_keeps_its_format_whatever_another_call_learns(mock, tmp_path):
    """OpenAI's newer models take chat completions only from a call without tools."""
    reading, other_ended = threading.Event(), threading.Event()

    def respond(request):
        if not request.tools:
            reading.wait(10)
            return "plain"
        return using_tools(READ)(request) if request.path.endswith("/responses") else NO_TOOLS_IN_CHAT

    def slow_tool(*_):
        reading.set()
        other_ended.wait(10)
        return "read"

    async def run():
        async with Pool(Config()) as pool:
            call = Call("Why?", "seat", "opinion", "", effort="high")
            plain = asyncio.create_task(pool.ask("openai:m", call))
            plain.add_done_callback(lambda _: other_ended.set())
            return await asyncio.gather(plain, pool.ask("openai:m", replace(call, project=tmp_path)))

    mock.respond = respond
    with patch.object(Toolbox, "run", slow_tool):
        assert [reply.text for reply in asyncio.run(run())] == ["plain", "done"]
    assert len(mock.requests) == 4
    assert mock.requests[-1].body["reasoning"] == {"effort": "high"}


def test_an_entry_turns_tools_off_for_a_named_provider(mock, tmp_path):
    entry = Entry(base_url=f"{mock.url}/v1/messages", api_key_env="ANTHROPIC_API_KEY", tools=False)
    assert ask("anthropic:m", Config(harnesses={"anthropic": entry}), project=tmp_path).text == "ok"
    [request] = mock.requests
    assert (request.tools, request.headers["x-api-key"]) == ([], "secret-of-anthropic")
