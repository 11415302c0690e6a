"""Anthropic's messages, as claude speaks them."""

import json
import uuid

from tests.mock.server import Request

_STOP = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
_ERRORS = {401: "authentication_error", 402: "billing_error", 429: "rate_limit_error", 500: "api_error"}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _error(status, message):
    return {"type": "error", "error": {"type": _ERRORS.get(status, "invalid_request_error"), "message": message}}


def handle(http):
    if http.command != "POST" or not http.route.endswith("/v1/messages"):
        return
    body = http.json

    def said(role):
        return [block for turn in body["messages"] if turn["role"] == role for block in _blocks(turn["content"])]

    request = Request(
        model=body["model"],
        prompt=_text(said("user")),
        system=_text([*_blocks(body.get("system", [])), *said("system")]),
        tools=[tool["name"] for tool in body.get("tools", [])],
        results=[_text(block.get("content", "")) for block in said("user") if block["type"] == "tool_result"],
    )
    if not (answer := http.ask(request, _error)):
        return
    content = [{"type": "text", "text": answer.text}] if answer.text else []
    for call in answer.tool_calls:
        content.append(
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call.name, "input": call.arguments}
        )
    usage = {
        "input_tokens": answer.tokens_in - answer.cached,
        "cache_read_input_tokens": answer.cached,
        "output_tokens": answer.tokens_out,
    }
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
    stop = {"stop_reason": "tool_use" if answer.tool_calls else _STOP[answer.finish]}
    if not body.get("stream"):
        http.send_json({**message, "content": content, "usage": usage, **stop})
        return

    events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    for index, block in enumerate(content):
        if block["type"] == "text":
            start = {**block, "text": ""}
            half = len(answer.text) // 2
            deltas = [{"type": "text_delta", "text": text} for text in (answer.text[:half], answer.text[half:])]
        else:
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    http.send_events(events, named=True)
