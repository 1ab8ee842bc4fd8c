"""What a chunk lacks outside its tool calls, where that makes an accumulator raise or skip the chunk."""

from __future__ import annotations

from typing import Any

from .._merge.assembly import Assembly
from .._merge.counts import Usage
from .._merge.record import indexed
from .._merge.state import MergeState
from .._plain import Json, is_object, plain, view
from .._protocols.chat.ending import has_output
from . import chunks

CHUNK_OBJECT = "chat.completion.chunk"


class Gaps:
    """Fills the gaps of one stream's chunks with what the merger takes them to mean.

    A null `choices` or `delta` is empty, a null `index` of a choice is 0, and a whole response in one chunk is its
    own delta. A usage report with null counts is held until a later report has them.
    """

    def __init__(self) -> None:
        #: Whether a delta has brought anything that the model said. Only then is the stream known to be chat.
        self.has_output = False
        self._has_messages = False
        #: The reports that are held, merged, and the chunk that brought the last of them.
        self._usage: Usage | None = None
        self._usage_chunk: Any = None

    def is_holding(self) -> bool:
        return self._usage is not None

    def fill(self, chunk: Any) -> Any:
        """`chunk` itself if it has no gaps, a copy without them, or `None` if all that it has is held."""
        body = view(chunks.body_of(chunk))
        choices = body.get("choices")
        changes: Json = {}
        is_chat = self.has_output or body.get("object") == CHUNK_OBJECT
        if type(choices) is list:
            is_chat = is_chat or any([is_object(choice) and "delta" in view(choice) for choice in choices])
        if not is_chat or "choices" not in body or not (choices is None or type(choices) is list):
            return chunk
        filled = [self._fill_choice(choice) for choice in choices or () if choice is not None]
        if choices is None or list(map(id, filled)) != list(map(id, choices)):
            changes["choices"] = filled
        # The openai SDK's helpers skip a chunk with another `object`, as they take it for a report of Azure's filter.
        if body.get("object") != CHUNK_OBJECT and chunks.requires(chunk, "object") and (filled or body.get("usage")):
            changes["object"] = CHUNK_OBJECT
        if is_object(usage := body.get("usage")) and (self._usage is not None or lacks_counts(usage)):
            if (report := self._report(chunk, usage)) is not usage:
                changes["usage"] = report
        self.has_output = self.has_output or has_output(filled)
        if not changes:
            return chunk
        copy = chunks.with_fields(chunk, changes)
        return None if self._usage_chunk is chunk and not filled and chunks.is_blank(copy) else copy

    def _fill_choice(self, choice: Any) -> Any:
        fields, changes = view(choice), {}
        if "index" in fields and fields["index"] is None:
            changes["index"] = 0
        if fields.get("delta") is None and (delta := self._delta_for(fields)) is not None:
            changes["delta"] = view(chunks.typed_like(choice, {"delta": delta}))["delta"]
        return chunks.changed(choice, changes) if changes else choice

    def _delta_for(self, choice: Json) -> Json | None:
        """The delta that a choice without one stands for, or `None` if that is not certain."""
        if choice.get("text") is not None:
            return None
        if not choice.get("message") or (self.has_output and not self._has_messages):
            return {}
        if self._has_messages or not choice.get("finish_reason"):
            self._has_messages = True  # A message that comes in pieces may or may not restate its text.
            return None
        delta: Json = view(plain(choice["message"]))
        if delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": index} for index, call in indexed(delta["tool_calls"])]
        return delta

    def _report(self, chunk: Any, usage: Any) -> Any:
        """What the application gets in place of the report `usage`, which is `None` if that is held."""
        if self._usage is None:
            self._usage = Usage(MergeState())
        self._usage.add(usage)
        merged = self._usage.value(Assembly())
        if lacks_counts(merged):
            self._usage_chunk = chunk
            return None
        self._usage = self._usage_chunk = None
        return usage if merged == plain(usage) else chunks.typed_like(usage, merged)

    def flush(self) -> list[Any]:
        """A chunk with the usage that is still held, if any is."""
        if self._usage is None:
            return []
        merged, self._usage = self._usage.value(Assembly()), None
        sample = view(chunks.body_of(self._usage_chunk))["usage"]
        return [chunks.bare(self._usage_chunk, {"choices": [], "usage": chunks.typed_like(sample, merged)})]


def lacks_counts(usage: Any) -> bool:
    """Whether a report has null for one of the two counts that accumulators add up."""
    counts = view(usage)
    return counts.get("prompt_tokens", 0) is None or counts.get("completion_tokens", 0) is None
