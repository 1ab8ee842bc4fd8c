"""Anthropic Messages: one message, and blocks that are keyed by index."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from .._merge.log import Log
from .._merge.record import Path, Rules, Slot, drop, label
from .._merge.rules import extend, guess, keyed, last, nested, replace, text
from .._merge.text import Text
from .._plain import Json, dig, objects, plain, view
from . import reading
from .accumulator import Accumulator
from .base import Protocol
from .usage import token_counts, total

MESSAGE = Rules({
    "type":    drop,
    "delta":   lambda message, key, delta: message.add(delta),
    "usage":   nested(Rules({"*": replace})),  # running totals
    "message": drop,  # the SDK's own snapshot, on the events of its `.stream()` helper
    "*":       last,
})  # fmt: skip

BLOCK = Rules({
    "type":              drop,
    "text":              text,
    "thinking":          text,
    "partial_json":      text,  # becomes `input`
    "citation":          lambda block, key, citation: extend(block, "citations", citation),
    "signature":         replace,
    "content":           replace,
    "encrypted_content": replace,
    "*":                 guess,
})  # fmt: skip

_BLOCKS = keyed(BLOCK, "content blocks")
_EVENTS = frozenset({
    "message_start", "message_delta", "message_stop",
    "content_block_start", "content_block_delta", "content_block_stop",
})  # fmt: skip


class MessageAccumulator(Accumulator):
    name = "anthropic"
    rules = MESSAGE

    def __init__(self, log: Log, recognise: Callable[[Json], type[Accumulator] | None]) -> None:
        super().__init__(log, recognise)
        self._blocks = _BLOCKS(log)
        self._started: set[int] = set()
        #: Where the blocks went that started at an index already in use.
        self._moved: dict[int, int] = {}
        self._highest = -1
        self._stopped = False

    @staticmethod
    def claims(sent: Json) -> bool:
        kind = sent.get("type")
        return isinstance(kind, str) and kind in _EVENTS

    def add(self, sent: Json) -> None:
        kind = sent.get("type")
        if kind == "content_block_delta":
            index = sent.get("index") or 0
            index = self._moved.get(index, index)
            (self._blocks.entries.get(index) or self._blocks.at(index)).add(sent.get("delta") or {})
        elif kind == "content_block_start":
            self._start_block(label(sent.get("index") or 0), plain(sent.get("content_block") or {}))
        elif kind == "content_block_stop":
            if sent.get("incomplete"):
                self.log.note("the provider marked a block as incomplete; kept as far as it came")
        elif kind == "message_start":
            self._start(sent.get("message") or {})
        elif kind in ("message_delta", "message_stop"):
            self.root.add(sent)
            self._stopped |= kind == "message_stop"
        else:
            self.add_unknown(sent)

    def _start(self, message: Any) -> None:
        if self.root.fields:
            self.log.note("message_start came again; kept the first")
            return
        self.root.seed(message)
        for index, block in enumerate(self.root.fields.get("content") or []):
            self._start_block(index, block)

    def _start_block(self, index: int, start: Json) -> None:
        if index in self._started:
            self.log.note("a block started at the index of another; kept apart")
            self._moved[index] = self._highest + 1
            index = self._highest + 1
        self._started.add(index)
        self._highest = max(self._highest, index)
        block = self._blocks.at(index)
        block.fields = view(start) | block.fields
        if start.get("type") == "fallback" and (model := dig(start, "to", "model")):
            self.root.fields["model"] = model

    @property
    def ended(self) -> bool:
        return self._stopped

    def result(self) -> Json:
        result = self.root.value()
        result.setdefault("type", "message")
        result["content"] = content = []
        for _, block in self._blocks.ordered():
            entry = block.value()
            if source := entry.pop("partial_json", None):
                entry["input"] = self._parse_input(source, block.fields["partial_json"])
            content.append(entry)
        return self.with_error(result)

    def _parse_input(self, source: str, slot: Text) -> Any:
        try:
            return plain(json.loads(source))
        except (ValueError, RecursionError):
            self.log.repairs.add("a tool's input is not valid JSON; kept as text", slot.opened)
            return source

    def is_followed_by(self, sent: Json) -> bool:
        if sent.get("type") != "message_start":
            return False
        return bool(self._stopped or self._blocks.entries) or dig(sent, "message", "id") != self.root.fields.get("id")

    def walk(self) -> Iterator[tuple[Path, Slot]]:
        return self._blocks.walk(("content",))


class Anthropic(Protocol):
    name = "anthropic"
    accumulator = MessageAccumulator
    input_keys = ("messages", "system")
    output_keys = ("content",)
    finish_reasons = {
        "end_turn": "stop",
        "stop_sequence": "stop",
        "tool_use": "tool_call",
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "refusal": "content_filter",
    }

    def input_messages(self, request: Json) -> list[Json]:
        return [
            {"role": turn.get("role") or "user", "parts": _parts(turn.get("content"))}
            for turn in reading.turns(request.get("messages"))
        ]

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
