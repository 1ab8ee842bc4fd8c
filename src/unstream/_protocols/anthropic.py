"""Anthropic Messages: one message, whose content is a list of blocks.

{"type": "message_start", "message": {"id": "msg_1", "content": [], "usage": {"input_tokens": 9}}}
{"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello"}}
{"type": "content_block_stop", "index": 0}
{"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}}
{"type": "message_stop"}
"""

from __future__ import annotations

from typing import Any

from .._merge import rules as rule
from .._merge.arguments import ToolInput
from .._merge.assembly import Assembly
from .._merge.blocks import Block, Blocks
from .._merge.counts import Usage
from .._merge.record import Record, Rules, as_id, as_list
from .._merge.state import MergeState
from .._plain import Json, dig, objects, plain, view
from . import reading
from .accumulator import Accumulator, failure_in
from .base import Protocol
from .usage import token_counts, total

MESSAGE_RULES: Rules = {
    "type":    rule.drop,  # It is the event's.
    "delta":   lambda message, key, delta: message.add(delta),
    "usage":   rule.into(Usage),
    "message": rule.drop,  # The events of the SDK's `.stream()` helper have its own copy of the message.
    "*":       rule.last,
}  # fmt: skip

DELTA_RULES: Rules = {
    "type":              rule.drop,  # It has led to this block.
    "text":              rule.concat,
    "thinking":          rule.concat,
    "partial_json":      rule.into(ToolInput),  # It becomes `input`.
    "citation":          rule.into(rule.Extend, "citations"),
    "signature":         rule.replace,
    "content":           rule.replace,
    "encrypted_content": rule.replace,
    "estimated_tokens":  rule.drop,  # It only shows progress.
    "*":                 rule.guess,
}  # fmt: skip

#: The kind of block that each type of delta belongs in. A delta of another type goes to the block at its index.
DELTA_KINDS = {
    "text_delta": "text",
    "citations_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "thinking",
    "input_json_delta": "tool_use",
    "compaction_delta": "compaction",
}
EVENT_TYPES = frozenset({
    "message_start", "message_delta", "message_stop",
    "content_block_start", "content_block_delta", "content_block_stop",
})  # fmt: skip
_KNOWN_BLOCKS = ("text", "thinking", "redacted_thinking", "compaction", "fallback")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal")


class MessageAccumulator(Accumulator):
    """The message's own fields go to one record, and the `content_block_*` events to its blocks."""

    def __init__(self, state: MergeState) -> None:
        Accumulator.__init__(self, state)
        self._begin()

    def _begin(self) -> None:
        self._message = Record(self.state, MESSAGE_RULES)
        self._blocks = Blocks(self.state, DELTA_RULES, "content blocks")
        #: The block that the provider has closed as incomplete, and so left out of the content.
        self._incomplete: Block | None = None
        self._is_started = self._is_stopped = False
        #: Whether the unfinished message was started again, with no block started since.
        self._may_replay = False

    def add(self, event: Json) -> bool:
        event_type = event.get("type")
        if event_type == "content_block_delta":
            self._add_delta(event.get("index"), view(event.get("delta") or {}))
        elif event_type == "content_block_start":
            self._start_block(event.get("index"), view(plain(event.get("content_block") or {})))
        elif event_type == "content_block_stop":
            self._stop_block(self._blocks.at(event.get("index")), bool(event.get("incomplete")))
        elif event_type == "message_start":
            self._start_message(view(plain(event.get("message") or {})))
        elif event_type == "message_delta" or event_type == "message_stop":
            self._message.merge(event)
            self._see_ending(event_type == "message_stop")
        elif event_type == "message":  # A server that ignores `stream` sends the whole response.
            self._start_message(plain({key: value for key, value in event.items() if value is not None}))
            self._see_ending(True)
        else:
            return False
        return True

    def _add_delta(self, index: Any, delta: Json) -> None:
        kind = DELTA_KINDS.get(as_id(delta.get("type")))
        block = self._blocks.find(index, kind)
        if not block.fields and not block.is_started:
            self.state.note("a delta came for a block that was not started; its start is missing")
            block.fill({"type": kind} if kind else {})
        block.merge(delta)

    def _start_block(self, index: Any, start: Json) -> None:
        if self._may_replay and index == 0 and self._blocks.at(index) is not None:
            self.state.note("the message was sent again from its start; the unfinished copy was dropped")
            self._blocks = Blocks(self.state, DELTA_RULES, "content blocks")
        self._may_replay = False
        if start.get("text") or start.get("thinking"):  # A start that brings text cannot be a mere repeat.
            self._stop_block(self._blocks.at(index), False)
        block = self._blocks.start(index, _kind_of(start.get("type")), start.get("id"), start.get("name"))
        block.fill(start)
        if start.get("type"):
            block.put("type", start["type"])
        if start.get("type") == "fallback" and (model := dig(start, "to", "model")):
            self._message.put("model", model)
        self._incomplete = None

    def _stop_block(self, block: Block | None, is_incomplete: bool) -> None:
        if block is not None:
            block.close()
            if is_incomplete:
                self._blocks.remove(block)
                self._incomplete = block

    def _start_message(self, message: Json) -> None:
        if self._is_started and self._has_other_id(message) and not self._is_stopped:
            self.state.note("a new message started before the last had ended; the unfinished one was dropped")
            self._begin()
        elif self._is_started:
            self.state.note("the message was started again; its gaps were filled")
            self._may_replay = not self._is_stopped
        self._is_started, self._is_stopped = True, False
        content, usage = message.get("content"), message.get("usage")
        self._message.fill(message | {"content": []} | ({"usage": None} if usage else {}))
        self._message.merge({"usage": usage})
        for index, block in enumerate(as_list(content or [])):
            self._start_block(index, {"type": "text", "text": block} if type(block) is str else view(block))

    def _has_other_id(self, message: Any) -> bool:
        old, new = self._message.fields.get("id"), dig(message, "id")
        return bool(old and new and old != new)

    def _see_ending(self, is_stop: bool) -> None:
        """Some gateways send no `message_stop`, so a stop reason ends the message too."""
        reason = self._message.fields.get("stop_reason")
        self._is_stopped = self._is_stopped or is_stop or bool(reason)
        if failure := failure_in(reason):
            self.state.fail(failure, is_detailed=False)

    def is_complete(self) -> bool:
        return self._is_stopped

    def result(self, assembly: Assembly) -> Json:
        message = self._message.as_dict(assembly, True)
        message.setdefault("type", "message")
        assembly.finished = self._is_stopped and message.get("stop_reason") not in _CUT_OFF
        message["content"] = self._blocks.value(assembly)
        for block in message["content"]:
            if "partial_json" in block:
                block["input"] = block.pop("partial_json") or block.get("input") or {}
        if self._incomplete is not None:
            message["incomplete_content"] = [_as_incomplete(self._incomplete)]
        return message

    def is_followed_by(self, event: Json) -> bool:
        if event.get("type") == "message":
            return True
        if event.get("type") != "message_start":
            return False
        return self._is_stopped or self._blocks.is_open() or self._has_other_id(event.get("message"))


def _kind_of(block_type: Any) -> Any:
    """All calls take the same deltas. A block of a type that we do not know may take any."""
    name = str(block_type)
    if name.endswith("tool_use"):
        return "tool_use"
    return name if name in _KNOWN_BLOCKS or name.endswith("tool_result") else None


def _as_incomplete(block: Block) -> Json:
    """The form in which the response shows a block that was left out. It is such that nobody can run it as a call."""
    entry: Json = block.value(Assembly())
    if block.kind == "tool_use":
        text = block.fields.get("partial_json")
        entry["partial_json"] = text.joined() if isinstance(text, ToolInput) else ""
        entry["tool_use_id"] = entry.get("id")
    return reading.without(entry, "id", "input", "signature") | {"type": f"incomplete_{entry.get('type')}"}


class Anthropic(Protocol):
    name = "anthropic"
    accumulator = MessageAccumulator
    input_keys = ("messages", "system")
    output_keys = ("content", "incomplete_content")
    finish_reasons = {
        "end_turn": "stop",
        "stop_sequence": "stop",
        "tool_use": "tool_call",
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "refusal": "content_filter",
    }

    def claims(self, event: Json) -> bool:
        event_type = event.get("type")
        is_whole = event_type == "message" and event.get("content") is not None and event.get("model") is not None
        return is_whole or (type(event_type) is str and event_type in EVENT_TYPES)

    def input_messages(self, request: Json) -> list[Json]:
        return reading.messages(request.get("messages"), lambda turn: _parts(turn.get("content")))

    def system_parts(self, request: Json) -> list[Json]:
        return _parts(request.get("system"))

    def tools(self, request: Json) -> list[Json]:
        return [
            reading.function_tool(tool.get("name"), tool.get("description"), tool["input_schema"])
            if "input_schema" in tool
            else {"name": tool.get("type")} | tool
            for tool in objects(request.get("tools"))
        ]

    def settings(self, request: Json) -> Json:
        output_format = dig(request, "output_config", "format") or request.get("output_format")
        return reading.read_settings(request | {"response_format": output_format})

    def output_messages(self, response: Json) -> list[Json]:
        if response.get("content") is None:
            return []
        return [reading.answer(_parts(response["content"]), response.get("stop_reason"))]

    def service_tier(self, response: Json) -> str | None:
        return reading.text_or_none(dig(response, "usage", "service_tier"))

    def usage(self, response: Json) -> Json | None:
        """`input_tokens` leaves out the cache, and all the counts leave out what compaction has used."""
        reported = response.get("usage")
        compactions = [each for each in objects(dig(reported, "iterations")) if each.get("type") == "compaction"]

        def summed(*path: str) -> int | None:
            return total(*(dig(report, *path) for report in (reported, *compactions)))

        uncached = summed("input_tokens")
        reads, writes = summed("cache_read_input_tokens"), summed("cache_creation_input_tokens")
        return token_counts(
            None if uncached is None else total(uncached, reads, writes),
            summed("output_tokens"),
            cache_reads=reads,
            cache_writes=writes,
            hour_writes=summed("cache_creation", "ephemeral_1h_input_tokens"),
            reasoning=summed("output_tokens_details", "thinking_tokens"),
        )


def _parts(content: Any) -> list[Json]:
    return reading.content_parts(content, _BLOCK_READERS, _read_server_tool)


def _read_media(block: Json) -> list[Json]:
    source = block.get("source")
    if type(source) is not dict or source.get("type") not in ("base64", "url", "file"):
        return [block]
    place = {"data": source.get("data"), "url": source.get("url"), "file_id": source.get("file_id")}
    return [reading.media_part(block["type"], mime_type=source.get("media_type"), **place)]


def _read_server_tool(block: Json) -> list[Json]:
    """Each tool that the provider runs has block types of its own, which are known by their endings."""
    kind = str(block.get("type"))
    if kind.endswith("_tool_use"):
        return [
            reading.server_tool_call(block.get("id"), block.get("name"), reading.without(block, "type", "id", "name"))
        ]
    if kind.endswith("_tool_result"):
        details = reading.without(block, "type", "tool_use_id")
        return [reading.server_tool_result(block.get("tool_use_id"), kind.removesuffix("_tool_result"), details)]
    return [block]


_BLOCK_READERS: dict[str, reading.BlockReader] = {
    "text": reading.text_part,
    "thinking": lambda block: reading.reasoning_part(block.get("thinking")),
    "tool_use": lambda block: [reading.tool_call(block.get("id"), block.get("name"), block.get("input"))],
    "tool_result": lambda block: [reading.tool_result(block.get("tool_use_id"), block.get("content"))],
    "image": _read_media,
    "document": _read_media,
}
