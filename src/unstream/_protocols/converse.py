"""Bedrock's Converse. An event is an object with one key, and so is each block of the message.

    {"messageStart": {"role": "assistant"}}
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "Hello"}}}
    {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "a", "name": "weather"}}}}
    {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolUse": {"input": "{}"}}}}
    {"messageStop": {"stopReason": "tool_use"}}
    {"metadata": {"usage": {"inputTokens": 9, "outputTokens": 4}}}

Text and reasoning have no start event. Nova models answer InvokeModel with the same events.
"""

from __future__ import annotations

from typing import Any

from .._merge import rules as rule
from .._merge.arguments import ToolInput
from .._merge.assembly import Assembly
from .._merge.blocks import Block, Blocks
from .._merge.counts import Usage
from .._merge.record import Record, Rules, as_id, filled, in_order
from .._merge.state import MergeState
from .._merge.text import Base64, Text
from .._plain import Json, dig, is_object, objects, plain, view
from . import reading
from .accumulator import Accumulator, failure_in
from .base import Protocol
from .usage import token_counts, total

RESPONSE_RULES: Rules = {
    "usage":            rule.into(Usage),
    "p":                rule.drop,  # It is padding.
    "ResponseMetadata": rule.drop,  # It is botocore's record of the HTTP response.
    "*":                rule.last,
}  # fmt: skip

#: The fields of all kinds of block. A block is merged flat, and `_as_block` gives it the shape of its kind.
BLOCK_RULES: Rules = {
    "text":            rule.concat,
    "citation":        rule.into(rule.Extend, "citations"),
    "signature":       rule.concat,
    "redactedContent": rule.into(Base64),
    "input":           rule.into(ToolInput),
    "toolResult":      rule.into(rule.Extend, "content"),
    "source":          rule.nested({"bytes": rule.into(Base64), "*": rule.last}),
    "*":               rule.guess,
}  # fmt: skip

EVENT_TYPES = ("contentBlockDelta", "contentBlockStart", "contentBlockStop", "messageStart", "messageStop", "metadata")
#: What botocore puts in the place of a member that its release does not know. The data is gone.
_UNKNOWN_MEMBER = "SDK_UNKNOWN_MEMBER"
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "guardrail_intervened", "content_filtered")


class ConverseAccumulator(Accumulator):
    """The `contentBlock*` events go to the message's blocks, and the others to the response's own fields."""

    def __init__(self, state: MergeState) -> None:
        Accumulator.__init__(self, state)
        self._response = Record(state, RESPONSE_RULES)
        self._blocks = Blocks(state, BLOCK_RULES, "content blocks")
        self._role: Any = None
        self._is_stopped = False

    def add(self, event: Json) -> bool:
        payload = event.get("contentBlockDelta")
        if payload is not None and len(event) == 1:
            self._add_delta(view(payload))
            return True
        if not _is_converse(event):
            return False
        for key, payload in event.items():
            if key in EVENT_TYPES:
                self._add_event(key, view(payload))
            else:  # A field of a whole response, or one that InvokeModel has put beside the event.
                self._response.merge({key: payload})
        reason = self._response.fields.get("stopReason")
        self._is_stopped = self._is_stopped or bool(reason)
        if failure := failure_in(reason):
            self.state.fail(failure, is_detailed=False)
        return True

    def _add_event(self, event_type: str, payload: Json) -> None:
        index = payload.get("contentBlockIndex")
        if event_type == "contentBlockDelta":
            self._add_delta(payload)
        elif event_type == "contentBlockStart":
            for kind, start in self._members(payload.get("start")).items():
                fields = view(plain(start))
                self._blocks.start(index, kind, fields.get("toolUseId"), fields.get("name")).fill(fields)
        elif event_type == "contentBlockStop":
            if (block := self._blocks.at(index)) is not None:
                block.close()
                self._join_pieces(block)
        elif event_type == "messageStart":
            self._role = self._role or as_id(payload.get("role"))
        else:
            self._response.merge(payload)
            self._is_stopped = self._is_stopped or event_type == "messageStop"

    def _add_delta(self, payload: Json) -> None:
        index, delta = payload.get("contentBlockIndex"), self._members(payload.get("delta"))
        for member, fragment in delta.items():
            if fragment is not None:
                block = self._blocks.find(index, "text" if member == "citation" else member)
                is_nested = type(fragment) is not str and member != "citation" and is_object(fragment)
                block.merge(view(fragment) if is_nested else delta if len(delta) == 1 else {member: fragment})

    def _members(self, members: Any) -> Json:
        fields = view(members or {})
        if _UNKNOWN_MEMBER not in fields:
            return fields
        self.state.note("botocore dropped a part that its release does not know; upgrade it to record that part")
        return {}

    def _join_pieces(self, block: Block) -> None:
        """Through InvokeModel, each piece of a text is a block of its own, where the whole response has one block."""
        blocks = self._blocks.blocks
        if len(blocks) < 2 or blocks[-1] is not block or blocks[-2].kind != block.kind:
            return
        before, text = blocks[-2].fields.get("text"), block.fields.get("text")
        if len(block.fields) == len(blocks[-2].fields) == 1 and isinstance(before, Text) and isinstance(text, Text):
            if len(text.pieces) == 1 and not text.segments:
                before.append(text.pieces[0])
                self._blocks.remove(block)

    def is_complete(self) -> bool:
        return self._is_stopped

    def result(self, assembly: Assembly) -> Json:
        fields = self._response.as_dict(assembly, True)
        assembly.finished = self._is_stopped and fields.get("stopReason") not in _CUT_OFF
        content = [_as_block(block.kind, block.value(assembly)) for block in in_order(self._blocks.blocks)]
        # Some models open with an empty text, which Bedrock refuses when the message is sent back.
        content = [block for block in content if block != {"text": ""}]
        return {"output": {"message": {"role": self._role or "assistant", "content": content}}} | fields

    def is_followed_by(self, event: Json) -> bool:
        return "output" in event or ("messageStart" in event and (self._is_stopped or bool(self._blocks.blocks)))


def _is_converse(event: Json) -> bool:
    if "stopReason" in event:
        return type(event.get("output")) is dict
    # Other protocols have a field named `metadata` too, among several others.
    keys = [key for key in event if not str(key).startswith("amazon-bedrock-")]
    return len(keys) == 1 and keys[0] in EVENT_TYPES and is_object(event[keys[0]])


def _as_block(kind: str, fields: Json) -> Json:
    if kind == "text" and fields.get("citations"):
        content = {"content": [{"text": fields["text"]}]} if fields.get("text") else {}
        return {"citationsContent": content | {"citations": fields["citations"]}}
    if kind == "text":
        return {"text": fields.get("text", "")}
    if kind == "reasoningContent" and not filled(fields.get("redactedContent")):
        return {kind: {"reasoningText": {"text": ""} | fields}}
    if kind == "toolUse":
        return {kind: fields | {"input": fields.get("input", {})}}
    return {kind: fields.get(kind, fields)}


_SETTING_NAMES = {
    **dict.fromkeys(("maxTokens", "max_new_tokens"), "max_tokens"),
    "topP": "top_p",
    "topK": "top_k",
    "stopSequences": "stop_sequences",
}


class Converse(Protocol):
    name = "converse"
    accumulator = ConverseAccumulator
    input_keys = ("messages", "system", "promptVariables")
    # A guardrail's trace quotes the text that it has found.
    output_keys = ("output", "trace", "amazon-bedrock-trace")
    tool_keys = ("toolConfig",)
    finish_reasons = {
        **dict.fromkeys(("end_turn", "stop_sequence"), "stop"),
        **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "length"),
        **dict.fromkeys(("guardrail_intervened", "content_filtered"), "content_filter"),
        **dict.fromkeys(("malformed_model_output", "malformed_tool_use"), "error"),
        "tool_use": "tool_call",
    }

    def claims(self, event: Json) -> bool:
        return _is_converse(event)

    def request_model(self, request: Json) -> str | None:
        return reading.text_or_none(request.get("modelId") or request.get("model"))

    def input_messages(self, request: Json) -> list[Json]:
        return reading.messages(request.get("messages"), lambda turn: _parts(turn.get("content")))

    def system_parts(self, request: Json) -> list[Json]:
        return _parts(request.get("system"))

    def tools(self, request: Json) -> list[Json]:
        tools = []
        for tool in objects(dig(request, "toolConfig", "tools")):
            if type(spec := tool.get("toolSpec")) is dict:
                schema = dig(spec, "inputSchema", "json")
                tools.append(reading.function_tool(spec.get("name"), spec.get("description"), schema))
            elif name := dig(tool, "systemTool", "name"):
                tools.append({"type": "systemTool", "name": name})
        return tools

    def settings(self, request: Json) -> Json:
        settings = reading.read_settings(request.get("inferenceConfig"), _SETTING_NAMES)
        if tier := reading.text_or_none(dig(request, "serviceTier", "type")):
            settings["service_tier"] = tier
        return settings | {"output_type": "json"} if dig(request, "outputConfig", "textFormat") else settings

    def response_model(self, response: Json) -> str | None:
        """The response names a model only where a prompt router has chosen one."""
        return reading.text_or_none(dig(response, "trace", "promptRouter", "invokedModelId"))

    def output_messages(self, response: Json) -> list[Json]:
        content = dig(response, "output", "message", "content")
        return [] if content is None else [reading.answer(_parts(content), response.get("stopReason"))]

    def service_tier(self, response: Json) -> str | None:
        return reading.text_or_none(dig(response, "serviceTier", "type"))

    def usage(self, response: Json) -> Json | None:
        """`inputTokens` leaves out the cache. Through InvokeModel, the cache's counts have other names."""
        usage = response.get("usage")
        reads = total(dig(usage, "cacheReadInputTokens"), dig(usage, "cacheReadInputTokenCount"))
        writes = total(dig(usage, "cacheWriteInputTokens"), dig(usage, "cacheWriteInputTokenCount"))
        hours = [each.get("inputTokens") for each in objects(dig(usage, "cacheDetails")) if each.get("ttl") == "1h"]
        uncached = dig(usage, "inputTokens")
        return token_counts(
            None if uncached is None else total(uncached, reads, writes),
            dig(usage, "outputTokens"),
            cache_reads=reads,
            cache_writes=writes,
            hour_writes=total(*hours),
        )


def _parts(content: Any) -> list[Json]:
    parts: list[Json] = []
    server_calls: list[Any] = []
    for block in objects(content):
        for kind, member in block.items():
            parts += _read_member(kind, member, server_calls)
    return parts


def _read_member(kind: str, member: Any, server_calls: list[Any]) -> list[Json]:
    """The parts of one block. `server_calls` gathers the ids of the calls that the provider has run itself."""
    if kind == "text":
        return reading.content_parts(member, {})
    if kind == "cachePoint":
        return []
    if type(member) is not dict:
        return [{"type": kind, kind: member}]
    if kind == "citationsContent":
        return reading.content_parts(reading.text_in(member.get("content")), {})
    if kind == "guardContent":
        return _parts([{"text": dig(member, "text", "text")} if "text" in member else member])
    if kind == "reasoningContent":
        return reading.reasoning_part(member.get("reasoningText"))
    call_id = member.get("toolUseId")
    if kind == "toolUse" and member.get("type") == "server_tool_use":
        server_calls.append(call_id)
        return [reading.server_tool_call(call_id, member.get("name"), {"input": member.get("input")})]
    if kind == "toolUse":
        return [reading.tool_call(call_id, member.get("name"), member.get("input"))]
    if kind == "toolResult" and call_id in server_calls:
        return [reading.server_tool_result(call_id, member.get("type"), {"content": member.get("content")})]
    if kind == "toolResult":
        return [reading.tool_result(call_id, member.get("content"))]
    data, url = dig(member, "source", "bytes"), dig(member, "source", "s3Location", "uri")
    if kind in ("image", "video", "audio", "document") and (data or url):
        family = "application" if kind == "document" else kind
        mime_type = f"{family}/{member['format']}" if member.get("format") else None
        return [reading.media_part(kind, data=data, url=url, mime_type=mime_type)]
    return [{"type": kind, kind: member}]
