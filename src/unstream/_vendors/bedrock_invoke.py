"""Bedrock's InvokeModel, which is only an envelope. The bodies in it are in the model's own protocol.

The protocol is recognised from those bodies, because the model's id may be an ARN that tells nothing. A family that
no protocol claims, such as an embedding or image model, is recorded as `bedrock_text`, without its bulk.
"""

from __future__ import annotations

import json
import re
from time import time
from typing import Any

from .._errors import MAX_DEPTH, UnstreamError
from .._plain import Json, objects
from .._protocols import PROTOCOLS, recognise
from .._protocols.accumulator import error_in
from .._protocols.bedrock_text import INVOCATION_METRICS
from .._protocols.envelopes import unwrap
from .._protocols.reading import without
from .._tracing.recording import Recording

_FALLBACK = "bedrock_text"
#: Bedrock's own counts: their names in the invocation metrics, and the headers that have them for a whole response.
_COUNT_HEADERS = {
    "inputTokenCount": "x-amzn-bedrock-input-token-count",
    "outputTokenCount": "x-amzn-bedrock-output-token-count",
}
#: The names of the same two counts in the `usage` of each protocol that does not read the metrics itself.
_COUNT_NAMES = {
    "anthropic": ("input_tokens", "output_tokens"),
    "chat": ("prompt_tokens", "completion_tokens"),
    "completions": ("prompt_tokens", "completion_tokens"),
    "converse": ("inputTokens", "outputTokens"),
}
#: A longer list of numbers is taken for a vector, and a longer run of base64 for a file.
_MAX_NUMBERS, _MAX_BASE64 = 16, 1024
_BASE64 = re.compile(r"(?:data:[\w/.+-]+;base64,)?[\w+/=-]+", re.ASCII)
#: The names under which a string is a text, however much it looks like base64.
_TEXT_NAME = re.compile("text|prompt|message|query", re.IGNORECASE)
#: How much is kept of a body that is not JSON, and of a stream that no protocol claims.
_MAX_UNREADABLE_BYTES, _MAX_UNCLAIMED_CHUNKS = 2048, 1000


def invoked_request(params: Json, is_masked: bool) -> tuple[str, Json]:
    """The protocol of a request, and what to record: the fields of its body beside the call's other arguments."""
    request, body = without(params, "body", "contentType", "accept"), params.get("body")
    fields = _parsed(body) if isinstance(body, (str, bytes, bytearray)) else None
    if type(fields) is dict:
        protocol = _protocol_of(fields)
        if protocol == _FALLBACK:
            fields = _without_bulk(fields)
            fields = _within_reach_of_mask(fields, PROTOCOLS[protocol].input_keys, "body") if is_masked else fields
        request = fields | request
    else:
        protocol = _FALLBACK
        if body is not None:  # A file is never read.
            request["body"] = f"<{len(body)} bytes>" if isinstance(body, (bytes, bytearray)) else _without_bulk(body)
    if PROTOCOLS[protocol].request_model(request) is None and "modelId" in request:
        request["model"] = request["modelId"]
    return protocol, request


def _protocol_of(request: Json) -> str:
    if "messages" not in request:
        return _FALLBACK
    if "anthropic_version" in request:
        return "anthropic"
    # Nova's blocks are those of Converse, which have no `type`.
    blocks = (block for turn in objects(request["messages"]) for block in objects(turn.get("content")))
    return "converse" if any("type" not in block for block in blocks) else "chat"


def _parsed(body: str | bytes | bytearray) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _without_bulk(value: Any, name: str = "", depth: int = 0) -> Any:
    """`value`, which is found under `name`, with each vector and each encoded file replaced by its size."""
    if depth > MAX_DEPTH:
        return value
    if type(value) is dict:
        return {key: _without_bulk(field, key, depth + 1) for key, field in value.items()}
    if type(value) is list:
        if len(value) > _MAX_NUMBERS and all(type(item) in (float, int) for item in value):
            return f"<{len(value)} numbers>"
        return [_without_bulk(item, name, depth + 1) for item in value]
    if type(value) is str and len(value) > _MAX_BASE64 and not _TEXT_NAME.search(name) and _BASE64.fullmatch(value):
        return f"<{len(value)} characters of base64>"
    return value


def _within_reach_of_mask(fields: Json, masked_keys: tuple[str, ...], holder: str) -> Json:
    """A mask gets only the keys that a protocol lists. So any other field with a string in it moves to `holder`."""
    moved = {key: value for key, value in fields.items() if key not in masked_keys and _has_string(value)}
    if moved and holder in fields:
        moved[holder] = fields[holder]
    return without(fields, *moved) | {holder: moved} if moved else fields


def _has_string(value: Any) -> bool:
    if type(value) is dict:
        value = list(value.values())
    return any(map(_has_string, value)) if type(value) is list else type(value) is str


class InvokedResponse:
    """Reads the response to one call, and adds what Bedrock itself says about it: the counts and the end."""

    def __init__(self, recording: Recording, headers: Json, is_masked: bool) -> None:
        self._recording = recording
        self._is_masked = is_masked
        self._content_type = str(headers.get("content-type"))
        counts = {name: str(headers.get(header)) for name, header in _COUNT_HEADERS.items()}
        self._counts: Json = {name: int(count) for name, count in counts.items() if count.isdecimal()}
        self._has_metrics = False
        #: The first chunks of a stream, for as long as no protocol has claimed one.
        self._unclaimed: list[Json] = []
        self._unclaimed_count = 0
        recording.correct = self._correct

    def see_body(self, body: bytearray) -> None:
        """Take the body of a response that is not streamed, as far as the application has read it."""
        recording, reply = self._recording, _parsed(body)
        if type(reply) is dict and (protocol := recognise(reply)) is not None:
            recording.span.protocol = protocol.name
            recording.see_reply(reply)
        elif type(reply) is dict and self._is_masked:
            recording.see_reply(_within_reach_of_mask(_without_bulk(reply), ("error", "output"), "output"))
        elif reply is not None:
            recording.see_reply(_without_bulk(reply))
        elif self._content_type.startswith(("image/", "audio/", "video/")):
            recording.span.output = {"output": f"<{len(body)} bytes of {self._content_type}>"}
        else:
            recording.unreadable(body[:_MAX_UNREADABLE_BYTES].decode(errors="replace"))

    def see_event(self, event: Json) -> None:
        recording = self._recording
        try:
            chunk = unwrap(event)
        except UnstreamError:
            chunk = None
        if chunk is None:  # The aggregator leaves a note of what is wrong with it.
            recording.see(event)
            return
        if type(metrics := chunk.get(INVOCATION_METRICS)) is dict:
            self._counts, self._has_metrics = dict(metrics), True
        if recording.aggregator is None:
            if recognise(chunk) is None and error_in(chunk) is None:
                self._keep_unclaimed(chunk)
                return
            for earlier in self._unclaimed:
                recording.see(earlier)
            self._unclaimed.clear()
        recording.see(chunk)

    def _keep_unclaimed(self, chunk: Json) -> None:
        recording = self._recording
        recording.last_chunk_time = time()
        recording.first_chunk_time = recording.first_chunk_time or recording.last_chunk_time
        self._unclaimed_count += 1
        if self._unclaimed_count <= _MAX_UNCLAIMED_CHUNKS:
            self._unclaimed.append(_without_bulk(chunk))

    def _correct(self, output: Json) -> bool | None:
        recording, span = self._recording, self._recording.span
        if self._unclaimed:
            output["output"], span.chunk_count = self._unclaimed, self._unclaimed_count
            kept = f"the first {_MAX_UNCLAIMED_CHUNKS:,}" if span.chunk_count > _MAX_UNCLAIMED_CHUNKS else "they"
            recording.note(f"the chunks belong to no known protocol, so {kept} are listed and not merged")
        if self._counts:
            self._add_counts(output, span.protocol)
        return self._has_metrics or None

    def _add_counts(self, output: Json, protocol: str) -> None:
        """The body's own counts come first."""
        if protocol not in _COUNT_NAMES:
            output.setdefault(INVOCATION_METRICS, self._counts)
            return
        usage = output["usage"] if type(output.get("usage")) is dict else {}
        for name, metric in zip(_COUNT_NAMES[protocol], _COUNT_HEADERS, strict=True):
            if usage.get(name) is None and metric in self._counts:
                usage[name] = self._counts[metric]
                output["usage"] = usage
