"""OpenAI's responses, as codex speaks them. A tool call whose arguments are text is a custom tool call."""

import json
import uuid

from tests.mock.server import Request

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _names(tools):
    """Tools may be grouped in namespaces."""
    return [name for tool in tools for name in _names(tool.get("tools", [])) or [tool.get("name", tool["type"])]]


def _item(call):
    item = {"call_id": f"call_{uuid.uuid4().hex}", "name": call.name}
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def handle(http):
    if not http.route.endswith("/responses"):
        return
    if http.command != "POST":
        http.send_json({}, 426)  # Sends a client from WebSockets to HTTP at once.
        return
    body = http.json
    items = body["input"]

    def said(*roles):
        return [_text(item["content"]) for item in items if item.get("role") in roles and "content" in item]

    request = Request(
        model=body["model"],
        prompt="\n".join(said("user")),
        system="\n".join([body.get("instructions", ""), *said("system", "developer")]),
        tools=_names([tool for holder in (body, *items) for tool in holder.get("tools") or []]),
        results=[_text(item["output"]) for item in items if item.get("type", "").endswith("_call_output")],
    )
    if not (answer := http.ask(request)):
        return
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer.text}]}
    output = [*([message] if answer.text else []), *map(_item, answer.tool_calls)]
    response = {
        "id": f"resp_{uuid.uuid4().hex}",
        "usage": {
            "input_tokens": answer.tokens_in,
            "input_tokens_details": {"cached_tokens": answer.cached},
            "output_tokens": answer.tokens_out,
            "total_tokens": answer.tokens_in + answer.tokens_out,
        },
    }
    end = {"type": "response.completed", "response": response}
    if reason := _INCOMPLETE.get(answer.finish):
        end = {"type": "response.incomplete", "response": {**response, "incomplete_details": {"reason": reason}}}
    done = [{"type": "response.output_item.done", "item": item} for item in output]
    events = [{"type": "response.created", "response": {"id": response["id"]}}]
    if answer.text:
        half = len(answer.text) // 2
        events.append({"type": "response.output_item.added", "item": {**message, "content": []}})
        events += [{"type": "response.output_text.delta", "delta": d} for d in (answer.text[:half], answer.text[half:])]
    http.send_events([*events, *done, end], named=True)
