"""Anthropic Messages: one message, and blocks that are keyed by index."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from .._merge.log import Log
from .._merge.record import Path, Rules, Slot, drop, label
from .._merge.rules import extend, guess, keyed, last, nested, replace, text
from .._merge.text import Text
from .._plain import Json, dig, plain, view
from .base import Protocol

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


class Messages(Protocol):
    name = "anthropic"
    rules = MESSAGE

    def __init__(self, log: Log, recognise: Callable[[Json], type[Protocol] | None]) -> None:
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
