"""The three formats that model APIs speak. An object is one turn: it writes the request and gathers the answer."""

import io
import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from synapse.models.base import Effort, Reply

Json = dict[str, Any]
ANTHROPIC_MAX_TOKENS = 32_000
"""Anthropic has no "unlimited". Every Claude from 4 on allows this many."""
_IN_PIECES = {"arguments", "partial_json", "text", "summary", "thinking", "reasoning", "reasoning_content"}
"""The fields whose text a stream sends bit by bit."""


@dataclass(frozen=True)
class Conversation:
    model: str
    system: str
    brief: str
    effort: Effort | None = None
    tools: list[Json] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)
    """The turns so far."""
    format: "type[Wire] | None" = None
    """The one that the history is in."""

    @property
    def messages(self) -> list[Json]:
        return [{"role": "user", "content": self.brief}, *self.history]


class ToolUse(NamedTuple):
    id: str
    name: str
    arguments: str


class Wire(ABC):
    path: str

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.on_text = on_text
        self.text = io.StringIO()
        self.parts: list[Json] = []
        """The tool calls, and in some formats the text and the reasoning too."""
        self.usage: Json = {}
        self.refusal = ""
        self.finish = ""
        """Why the model stopped. Empty until it has."""

    def write(self, text: str) -> None:
        if text:
            self.text.write(text)
            self.on_text(text)

    @abstractmethod
    def body(self, talk: Conversation) -> Json:
        """The request. Empty values are not sent."""

    @abstractmethod
    def take(self, event: Json) -> None:
        """One event of the stream, or the whole answer from a server that does not stream."""

    @abstractmethod
    def tool_uses(self) -> list[ToolUse]: ...

    @abstractmethod
    def followed_by(self, results: list[tuple[str, str]]) -> list[Json]:
        """This turn and its tools' results, by ID. Reasoning goes back as it came, or providers refuse the next."""

    def spent(self) -> Reply:
        """Tokens and dollars, as far as the provider has reported them."""
        usage = self.usage
        tokens_in = usage.get("prompt_tokens", usage.get("input_tokens"))
        tokens_out = usage.get("completion_tokens", usage.get("output_tokens"))
        if not (isinstance(tokens_in, int) and isinstance(tokens_out, int)):
            return Reply("")
        tokens_out = max(tokens_out, _count(usage, "total_tokens") - tokens_in)  # Google and xAI add reasoning there
        read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
        if isinstance(self, Messages):  # only Anthropic leaves cached tokens out of the input
            tokens_in += read + written
        elif isinstance(details := usage.get("prompt_tokens_details", usage.get("input_tokens_details")), dict):
            read, written = _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
        if tokens_in <= 0:
            return Reply("")
        return Reply("", None, tokens_in, tokens_out, _dollars(usage), cache_read=read, cache_written=written)


class Chat(Wire):
    """OpenAI's chat completions, which nearly every server offers."""

    path = "/chat/completions"

    def __init__(self, on_text: Callable[[str], None]) -> None:
        super().__init__(on_text)
        self.reasoning: Json = {}

    def body(self, talk: Conversation) -> Json:
        system = [{"role": "system", "content": talk.system}] if talk.system else []
        return {
            "messages": system + talk.messages,
            "tools": [{"type": "function", "function": tool} for tool in talk.tools],
            "reasoning_effort": talk.effort,
            "stream_options": {"include_usage": True},
        }

    def take(self, event: Json) -> None:
        self.usage = dict(event.get("usage") or self.usage)
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            text = delta.get("content") or ""
            if not isinstance(text, str):  # Mistral's reasoning models send a list of parts
                text = "".join(part["text"] for part in text if part["type"] == "text")
            self.write(text)
            self.refusal += delta.get("refusal") or ""
            self.finish = str(choice.get("finish_reason") or self.finish)
            # Ollama and vLLM use the first name, DeepSeek and llama.cpp the second.
            _merge(self.reasoning, {name: delta.get(name) for name in ("reasoning", "reasoning_content")})
            for piece in delta.get("reasoning_details") or []:
                _gather(self.reasoning.setdefault("reasoning_details", []), piece)
            for piece in delta.get("tool_calls") or []:
                _gather(self.parts, piece)

    def tool_uses(self) -> list[ToolUse]:
        for call in self.parts:  # Some servers leave these out, and then ask for them.
            call.setdefault("id", uuid.uuid4().hex[:9])
            call.setdefault("type", "function")
            call["function"].setdefault("arguments", "{}")
            call.pop("index", None)
        return [ToolUse(c["id"], c["function"]["name"], _as_json(c["function"]["arguments"])) for c in self.parts]

    def followed_by(self, results: list[tuple[str, str]]) -> list[Json]:
        said = {"role": "assistant", "content": self.text.getvalue(), "tool_calls": self.parts, **self.reasoning}
        return [said, *({"role": "tool", "tool_call_id": id, "content": text} for id, text in results)]


class Responses(Wire):
    """OpenAI's Responses API, the only way to some of its models."""

    path = "/responses"

    def body(self, talk: Conversation) -> Json:
        return {
            "instructions": talk.system,
            "input": talk.messages,
            "tools": [{"type": "function", "strict": False, **tool} for tool in talk.tools],
            "reasoning": talk.effort and {"effort": talk.effort},
            "store": False,
            "include": talk.tools and ["reasoning.encrypted_content"],
        }

    def take(self, event: Json) -> None:
        match event:
            case {"type": "response.output_text.delta", "delta": text}:
                self.write(text)
            case {"type": "response.output_item.done", "item": item}:
                self.parts.append(item)
            case {"type": "response.completed" | "response.incomplete", "response": whole} | ({"output": _} as whole):
                self.parts = whole.get("output") or self.parts
                self.usage = dict(whole.get("usage") or {})
                reason = (whole.get("incomplete_details") or {}).get("reason") or "stop"
                self.finish = reason if reason in ("stop", "content_filter") else "length"
                said = [part for item in self.parts if item["type"] == "message" for part in item["content"]]
                self.refusal = "".join(part.get("refusal", "") for part in said)
                if not self.text.tell():
                    self.write("".join(part.get("text", "") for part in said))

    def tool_uses(self) -> list[ToolUse]:
        calls = [item for item in self.parts if item["type"] == "function_call"]
        return [ToolUse(call["call_id"], call["name"], _as_json(call["arguments"])) for call in calls]

    def followed_by(self, results: list[tuple[str, str]]) -> list[Json]:
        return [*self.parts, *({"type": "function_call_output", "call_id": id, "output": text} for id, text in results)]


class Messages(Wire):
    """Anthropic's own API. Its OpenAI-compatible one is meant for trials, and caches nothing."""

    path = "/messages"

    def body(self, talk: Conversation) -> Json:
        return {
            "system": talk.system,
            "messages": talk.messages,
            "tools": [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in talk.tools
            ],
            "output_config": talk.effort and {"effort": talk.effort},
            "max_tokens": ANTHROPIC_MAX_TOKENS,
        }

    def take(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": whole} | ({"type": "message"} as whole):
                for block in whole.get("content") or []:
                    self.take({"type": "content_block_start", "content_block": block})
                self.take({"type": "message_delta", "delta": whole, "usage": whole.get("usage")})
            case {"type": "content_block_start", "content_block": block}:
                self.parts.append(block)
                self.write(block.get("text", ""))
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                _merge(self.parts[index], {**delta, "type": None})
                self.write(delta.get("text", ""))
            case {"type": "message_delta", "delta": delta}:
                _merge(self.usage, event.get("usage") or {})
                self.finish = str(delta.get("stop_reason") or "")

    def tool_uses(self) -> list[ToolUse]:
        calls = [block for block in self.parts if block["type"] == "tool_use"]
        for call in calls:
            if streamed := call.pop("partial_json", ""):
                with suppress(ValueError):  # The token limit can cut it short.
                    call["input"] = json.loads(streamed)
        return [ToolUse(call["id"], call["name"], _as_json(call["input"])) for call in calls]

    def followed_by(self, results: list[tuple[str, str]]) -> list[Json]:
        said = [block for block in self.parts if block["type"] != "text" or block["text"].strip()]
        returned = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
        return [{"role": "assistant", "content": said}, {"role": "user", "content": returned}]


def _gather(parts: list[Json], piece: Json) -> None:
    """Add a piece to the part that it continues, or begin a new one. Google tells calls apart only by their IDs."""
    # Only the first piece of a call names its tool, and encrypted reasoning comes whole.
    begins = piece.get("data") or ((piece.get("function") or {}).get("name") and not piece.get("id"))
    same = [old for old in parts if all(piece.get(key) in (None, "", old.get(key)) for key in ("index", "id", "type"))]
    if begins or not same:
        parts.append({})
        same = parts
    _merge(same[-1], piece)


def _merge(whole: Json, piece: Json) -> None:
    for key, value in piece.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif key in _IN_PIECES and isinstance(value, str) and key in whole:
            whole[key] += value
        elif value is not None and (value != "" or key in ("text", "reasoning_content")):
            whole[key] = value


def _as_json(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _count(usage: Json, key: str) -> int:
    return value if isinstance(value := usage.get(key), int) else 0


def _dollars(usage: Json) -> float | None:
    """What OpenRouter or xAI says that the request cost."""
    match usage:
        case {"is_byok": True, "cost": int(fee) | float(fee), "cost_details": {"upstream_inference_cost": upstream}}:
            return float(fee + upstream) if isinstance(upstream, int | float) else None
        case {"cost": int(dollars) | float(dollars)}:
            return float(dollars)
        case {"cost_in_usd_ticks": int(ticks)}:
            return ticks / 1e10
    return None
