"""Google's generateContent, as gemini speaks it: with a key, or wrapped in Code Assist's envelope under a login."""

import json
import re

from tests.mock.server import Request

_FINISH = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}


def _text(parts):
    return "\n".join(part["text"] for part in parts if "text" in part)


def handle(http):
    if http.route == "/v1internal:loadCodeAssist":
        http.send_json({"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "mock"})
    route = re.search(r"/(?:models/([^/]+)|v1internal):(generateContent|streamGenerateContent)$", http.route)
    if http.command != "POST" or not route:
        return
    model, body = (route[1], http.json) if route[1] else (http.json["model"], http.json["request"])
    said = [part for turn in body["contents"] if turn.get("role") == "user" for part in turn["parts"]]
    request = Request(
        model=model,
        prompt=_text(said),
        system=_text(body.get("systemInstruction", {}).get("parts", [])),
        tools=[tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])],
        results=[json.dumps(part["functionResponse"]["response"]) for part in said if "functionResponse" in part],
    )
    if not (answer := http.ask(request)):
        return

    def record(parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}], "modelVersion": model}

    calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in answer.tool_calls]
    half = len(answer.text) // 2 if route[2] == "streamGenerateContent" else 0
    last = record([{"text": answer.text[half:]}, *calls], finishReason=_FINISH[answer.finish])
    last["usageMetadata"] = {
        "promptTokenCount": answer.tokens_in,
        "candidatesTokenCount": answer.tokens_out,
        "totalTokenCount": answer.tokens_in + answer.tokens_out,
    }
    records = [each if route[1] else {"response": each} for each in (record([{"text": answer.text[:half]}]), last)]
    if route[2] == "generateContent":
        http.send_json(records[-1])
    else:
        http.send_events(records)
