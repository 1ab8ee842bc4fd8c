"""Gemini's `generateContent`. Each chunk has the shape of the whole response, and no type.

    {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hel"}]}}], "modelVersion": "m"}
    {"candidates": [{"content": {"role": "model", "parts": [{"text": "lo"}]}}], "modelVersion": "m"}
    {"candidates": [{"content": {"parts": [{"functionCall": {"name": "weather", "args": {}}}]}}]}
    {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 4}}

Parts have no index, so each either continues the part before it or opens a new one. A finish reason does not always
end the stream: one also comes between rounds of code execution.
"""

from __future__ import annotations

import re
from typing import Any

from .._merge import rules as rule
from .._merge.assembly import Assembly
from .._merge.counts import has_counts
from .._merge.json_paths import PathValues
from .._merge.record import Keyed, Record, Rules, Slot, as_list, filled
from .._merge.state import MergeState
from .._plain import Json, dig, objects, plain, view
from . import reading
from .accumulator import Accumulator
from .base import Protocol
from .usage import token_counts, total

TEXT_RULES: Rules = {"text": rule.concat, "*": rule.last}
#: The fields of a part that say something about its content, and are no content themselves.
_PART_MARKS = ("text", "thought", "thoughtSignature")


class GeminiParts(Slot):
    """The parts of one candidate. Texts are joined, a call may come in fragments, and all other parts come whole."""

    def __init__(self, state: MergeState) -> None:
        self._state = state
        self._parts: list[Record] = []
        #: The last part, if it is a text.
        self._text: Record | None = None
        #: The last call, for as long as its fragments say that it will continue.
        self._open_call: Record | None = None
        #: The chunk that brought the last output.
        self.latest_at = 0

    def add(self, fragment: Any) -> None:
        for entry in as_list(fragment):
            part = view(entry or {})
            if part.get("text"):
                self._add_text(part)
            elif part.get("functionCall") is not None:
                self._add_call(part, view(part["functionCall"]))
            elif any([key not in _PART_MARKS and filled(value) for key, value in part.items()]):
                self._open(rule.ALL_LAST).seed({key: value for key, value in part.items() if value is not None})
            elif part.get("thoughtSignature"):  # A signature that comes last, on empty text, signs the text before it.
                self._add_text(part)

    def _add_text(self, part: Json) -> None:
        text = self._text
        if (
            text is None
            or bool(part.get("thought")) != bool(text.fields.get("thought"))
            or (part.get("thoughtSignature") and "thoughtSignature" in text.fields)
        ):
            text = self._open(TEXT_RULES)
            self._text = text
        text.merge(part)
        if part.get("text"):
            self.latest_at = self._state.position

    def _add_call(self, part: Json, call: Json) -> None:
        if call.get("name") or self._open_call is None:
            if not (call.get("name") or filled(reading.without(call, "willContinue"))):
                return
            self._open_call = self._open(rule.ALL_LAST)
        opened = self._open_call
        merged: Record = opened.slot("functionCall", rule.records(_CALL_RULES))
        merged.merge(call)
        opened.merge(reading.without(part, "functionCall"))
        if not call.get("willContinue"):
            self._open_call = None

    def _open(self, rules: Rules) -> Record:
        self._state.count("parts")
        self._parts.append(Record(self._state, rules))
        self._text, self.latest_at = None, self._state.position
        return self._parts[-1]

    def value(self, assembly: Assembly) -> Any:
        return [part.value(assembly) for part in self._parts]


def _whole_arguments(call: Record, key: str, fragment: Any) -> None:
    if not isinstance(call.fields.get(key), Slot):
        call.put(key, plain(fragment))


def _partial_arguments(call: Record, key: str, fragment: Any) -> None:
    """Streamed arguments are values with the JSON paths of their places. A string may come in several pieces."""
    arguments: PathValues = call.slot("args", PathValues)
    for entry in as_list(fragment):
        fields = view(entry)
        path, is_open = fields.get("jsonPath"), bool(fields.get("willContinue"))
        if fields.get("numberValue") is not None:
            number = fields["numberValue"]  # The SDK makes a float of every number.
            arguments.put(path, int(number) if type(number) is float and number.is_integer() else number)
        elif fields.get("boolValue") is not None:
            arguments.put(path, fields["boolValue"])
        elif "nullValue" in fields:
            arguments.put(path, None)
        else:
            arguments.append(path, fields.get("stringValue"), is_open)


_CALL_RULES: Rules = {
    "args":         _whole_arguments,
    "partialArgs":  _partial_arguments,
    "willContinue": rule.drop,
    "*":            rule.last,
}  # fmt: skip


class FinishReason(Slot):
    """The last finish reason, and the chunk that brought it."""

    def __init__(self, state: MergeState) -> None:
        self._state = state
        self._reason: Any = None
        self.at = 0

    def add(self, fragment: Any) -> None:
        reason = plain(fragment)
        if reason and reason != "FINISH_REASON_UNSPECIFIED":
            self._reason, self.at = reason, self._state.position

    def value(self, assembly: Assembly) -> Any:
        return assembly.copy(self._reason)


def _extend_lists(record: Record, key: str, fragment: Any) -> None:
    is_list = type(fragment) is list or isinstance(record.fields.get(key), Slot)
    (rule.extend if is_list else rule.last)(record, key, fragment)


def _usage(response: Record, key: str, fragment: Any) -> None:
    """The last report that has counts, whole. Counts can fall, and one that is left over would break the total."""
    report = plain(fragment)
    if has_counts(report) or not has_counts(response.fields.get(key)):
        response.fields[key] = report


_GROWING = rule.nested({"*": _extend_lists})
_CONTENT_RULES: Rules = {"role": rule.first, "parts": rule.into(GeminiParts), "*": rule.last}

CANDIDATE_RULES: Rules = {
    "content":           rule.into(rule.records(_CONTENT_RULES)),
    "finishReason":      rule.into(FinishReason),
    "citationMetadata":  _GROWING,
    "groundingMetadata": _GROWING,
    "logprobsResult":    _GROWING,
    "urlContextMetadata": _GROWING,
    "*":                 rule.last,
}  # fmt: skip


class Candidates(Keyed):
    """The candidates. One that has no index is candidate 0."""

    def __init__(self, state: MergeState) -> None:
        Keyed.__init__(self, state, rule.records(CANDIDATE_RULES), "candidates")

    def add(self, fragment: Any) -> None:
        for entry in as_list(fragment):
            fields = view(entry)
            candidate: Record = self.at(fields.get("index"))
            candidate.merge(fields)

    def value(self, assembly: Assembly) -> Any:
        entries = []
        for index in sorted(self.entries):
            entry = self.entries[index].as_dict(assembly, False)
            if not _has_finished(self.entries[index]):
                entry.pop("finishReason", None)
            if dig(entry, "content", "parts") == []:
                del entry["content"]["parts"]
            entries.append(entry)
        return entries


def _has_finished(candidate: Record) -> bool:
    """Whether the candidate has a finish reason, and no output after it."""
    reason, content = candidate.fields.get("finishReason"), candidate.fields.get("content")
    parts = content.fields.get("parts") if content is not None else None
    return reason is not None and reason.at > 0 and (parts is None or parts.latest_at <= reason.at)


CHUNK_RULES: Rules = {
    "candidates":    rule.into(Candidates),
    "usageMetadata": _usage,
    "responseId":    rule.first,
    "modelVersion":  rule.first,
    "createTime":    rule.first,
    # The SDK adds these three to its objects.
    **dict.fromkeys(("sdkHttpResponse", "automaticFunctionCallingHistory", "parsed"), rule.drop),
    "*":             rule.last,
}  # fmt: skip


class GeminiAccumulator(Accumulator):
    """Each chunk goes whole to one record, whose rules lead on to the candidates and their parts."""

    def __init__(self, state: MergeState) -> None:
        Accumulator.__init__(self, state)
        self._response = Record(state, CHUNK_RULES)
        self._is_from_sdk = False

    def add(self, event: Json) -> bool:
        if event.get("error") or not _is_gemini(event):
            return False
        if "modelVersion" not in event and any(["_" in str(key) for key in event]):  # It is a dump of the SDK's object.
            event, self._is_from_sdk = in_camel_case(plain(event)), True
        elif type(candidates := event.get("candidates")) is list and candidates and type(candidates[0]) is not dict:
            self._is_from_sdk = True
        self._response.merge(event)
        return True

    def is_complete(self) -> bool:
        if dig(self._response.fields.get("promptFeedback"), "blockReason"):
            return True
        candidates = self._response.fields.get("candidates")
        return (
            candidates is not None and bool(candidates.entries) and all(map(_has_finished, candidates.entries.values()))
        )

    def result(self, assembly: Assembly) -> Json:
        response = self._response.as_dict(assembly, False)
        # The SDK renames this field as Vertex does. Only Vertex sends `createTime`.
        for candidate in response.get("candidates", ()) if self._is_from_sdk and "createTime" not in response else ():
            if citations := dig(candidate, "citationMetadata", "citations"):
                candidate["citationMetadata"] = {"citationSources": citations}
        return response

    def is_followed_by(self, event: Json) -> bool:
        old, new = self._response.fields.get("responseId"), event.get("responseId") or event.get("response_id")
        return bool(old and new and old != new)


_CHUNK_MARKS = ("candidates", "usageMetadata", "promptFeedback", "modelVersion", "usage_metadata", "prompt_feedback")
_AFTER_UNDERSCORE = re.compile("(?<=[a-z])_([a-z])")
#: The fields whose values are the application's own data. Their keys keep their case.
_FREE_FORM = frozenset({"args", "response", "partMetadata", "parameters", "parametersJsonSchema"})


def _is_gemini(event: Json) -> bool:
    for key in _CHUNK_MARKS:
        if event.get(key) is not None:
            return True
    return False


def in_camel_case(value: Any) -> Any:
    """Plain data with the wire's keys. The SDK writes snake_case in its dumps and in patches of its requests."""
    if type(value) is list:
        return list(map(in_camel_case, value))
    if type(value) is not dict:
        return value
    renamed = {}
    for key, field in value.items():
        name = _AFTER_UNDERSCORE.sub(lambda match: match[1].upper(), key) if "_" in str(key) else key
        if field is not None or name == "nullValue" == key:
            renamed[name] = field if name in _FREE_FORM else in_camel_case(field)
    return renamed


_SETTING_NAMES = {
    "topP": "top_p",
    "topK": "top_k",
    "maxOutputTokens": "max_tokens",
    "candidateCount": "n",
    "stopSequences": "stop",
    "presencePenalty": "presence_penalty",
    "frequencyPenalty": "frequency_penalty",
}
_FILTERED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "MODEL_ARMOR")


class Gemini(Protocol):
    name = "gemini"
    operation = "generate_content"
    accumulator = GeminiAccumulator
    input_keys = ("contents", "systemInstruction", "system_instruction")
    output_keys = ("candidates",)
    finish_reasons = {
        "STOP": "stop",
        "MAX_TOKENS": "length",
        **dict.fromkeys((*_FILTERED, "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"), "content_filter"),
        **dict.fromkeys(("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"), "error"),
    }

    def claims(self, event: Json) -> bool:
        return _is_gemini(event)

    def input_messages(self, request: Json) -> list[Json]:
        return [
            {"role": "assistant" if turn.get("role") == "model" else turn.get("role") or "user", "parts": _parts(turn)}
            for turn in reading.turns(request.get("contents"))
        ]

    def system_parts(self, request: Json) -> list[Json]:
        return _parts(request.get("systemInstruction") or request.get("system_instruction"))

    def tools(self, request: Json) -> list[Json]:
        tools = []
        for tool in objects(in_camel_case(request.get("tools"))):
            for function in objects(tool.pop("functionDeclarations", None)):
                schema = function.get("parametersJsonSchema") or function.get("parameters")
                tools.append(reading.function_tool(function.get("name"), function.get("description"), schema))
            tools += [{"type": name, "name": name} for name in tool]
        return tools

    def settings(self, request: Json) -> Json:
        config = request.get("generationConfig")
        settings = reading.read_settings(config, _SETTING_NAMES)
        if mime_type := dig(config, "responseMimeType"):
            settings["output_type"] = "json" if mime_type == "application/json" else "text"
        return settings

    def response_id(self, response: Json) -> str | None:
        return reading.text_or_none(response.get("responseId"))

    def response_model(self, response: Json) -> str | None:
        return reading.text_or_none(response.get("modelVersion"))

    def output_messages(self, response: Json) -> list[Json]:
        return [
            reading.answer(_parts(candidate.get("content")), candidate.get("finishReason"))
            for candidate in objects(response.get("candidates"))
        ]

    def reported_usage(self, response: Json) -> Any:
        return response.get("usageMetadata")

    def usage(self, response: Json) -> Json | None:
        """The prompt count includes the cache. Thoughts, and what the server's tools have read, are counted apart."""
        usage = response.get("usageMetadata")
        if not has_counts(usage):
            return None
        # The wire leaves out a count that is zero, such as the answer to a blocked prompt.
        return token_counts(
            total(dig(usage, "promptTokenCount"), dig(usage, "toolUsePromptTokenCount")),
            total(0, dig(usage, "candidatesTokenCount"), dig(usage, "thoughtsTokenCount")),
            reported_total=dig(usage, "totalTokenCount"),
            cache_reads=dig(usage, "cachedContentTokenCount"),
            # Audio costs more than text, unless it is read from the cache.
            audio_input=_audio_tokens(usage, "promptTokensDetails") - _audio_tokens(usage, "cacheTokensDetails"),
            reasoning=dig(usage, "thoughtsTokenCount"),
        )


def _audio_tokens(usage: Any, key: str) -> int:
    """The audio in one of the lists that break a count down by modality."""
    return total(*[each.get("tokenCount") for each in objects(dig(usage, key)) if each.get("modality") == "AUDIO"]) or 0


def _parts(content: Any) -> list[Json]:
    if type(content) is not dict or "parts" not in content:
        return reading.content_parts(dig(content, "content") if type(content) is dict else content, {})
    return [part for each in objects(content["parts"]) for part in _read_part(each)]


def _read_part(part: Json) -> list[Json]:
    if (text := part.get("text")) is not None:
        return reading.reasoning_part(text) if part.get("thought") else reading.content_parts(text, {})
    part = in_camel_case(part)
    kind = next((key for key in part if key not in _PART_MARKS and type(part[key]) is dict), None)
    if kind is None:
        return []
    member = part[kind]
    if kind == "functionCall":
        return [reading.tool_call(member.get("id"), member.get("name"), member.get("args", {}))]
    if kind == "functionResponse":
        return [reading.tool_result(member.get("id"), member.get("response"))]
    if kind in ("inlineData", "fileData"):
        data = member.get("data")
        if isinstance(data, str):  # The SDK sends base64 in the URL-safe alphabet, which backends do not decode.
            data = data.replace("-", "+").replace("_", "/")
        return [reading.media_part(None, data=data, url=member.get("fileUri"), mime_type=member.get("mimeType"))]
    tool, details = member.get("toolType") or "code_execution", reading.without(member, "id", "toolType")
    if kind in ("executableCode", "toolCall"):
        return [reading.server_tool_call(member.get("id"), tool, details)]
    if kind in ("codeExecutionResult", "toolResponse"):
        return [reading.server_tool_result(member.get("id"), tool, details)]
    return [{"type": kind} | part]
