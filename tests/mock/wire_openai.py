"""OpenAI's chat completions and model list, under any path prefix."""

import json
import uuid

from tests.mock.server import Request


def handle(http):
    if http.command == "GET" and http.route.endswith("/v1/models"):
        models = [{"id": name, "object": "model", "created": 0, "owned_by": "mock"} for name in http.mock.models]
        http.send_json({"object": "list", "data": models})
    elif http.command == "POST" and http.route.endswith("/chat/completions"):
        _complete(http, http.json)


def _texts(body, *roles):
    contents = [message.get("content") or "" for message in body["messages"] if message["role"] in roles]
    return [c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents]


def _complete(http, body):
    request = Request(
        model=body["model"],
        prompt="\n".join(_texts(body, "user")),
        system="\n".join(_texts(body, "system", "developer")),
        tools=[tool.get("function", {}).get("name", tool["type"]) for tool in body.get("tools", [])],
        results=_texts(body, "tool"),
    )
    if not (answer := http.ask(request)):
        return
    calls = [
        {
            "index": index,
            "id": f"call_{uuid.uuid4().hex[:8]}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for index, call in enumerate(answer.tool_calls)
    ]
    tools = {"tool_calls": calls} if calls else {}
    finish = "tool_calls" if calls else answer.finish
    head = {"id": "chatcmpl-mock", "created": 0, "model": body["model"]}
    usage = {
        "prompt_tokens": answer.tokens_in,
        "completion_tokens": answer.tokens_out,
        "total_tokens": answer.tokens_in + answer.tokens_out,
        "prompt_tokens_details": {"cached_tokens": answer.cached},
    }
    if not body.get("stream"):
        message = {"role": "assistant", "content": answer.text, **tools}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        http.send_json({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
        return

    head["object"] = "chat.completion.chunk"

    def chunk(delta, finish=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    half = len(answer.text) // 2
    events = [
        chunk({"role": "assistant", "content": ""}),
        chunk({"content": answer.text[:half]}),
        chunk({"content": answer.text[half:], **tools}),
        chunk({}, finish),
    ]
    if body.get("stream_options", {}).get("include_usage"):
        events.append({**head, "choices": [], "usage": usage})
    http.send_events([*events, "[DONE]"])
