"""Any protocol's request or response as messages of typed parts, in OpenTelemetry's GenAI form.

A message is `{role, parts}`, with a `finish_reason` on output. The parts are `text`, `reasoning` and
`refusal` with `content`; `tool_call` with `id`, `name` and `arguments`; `tool_call_response` with `id`
and `response`. Any other part is passed on as it is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._plain import Json, dig, objects

_TEXT = ("text", "input_text", "output_text")
_BASIC = frozenset({"role", "content"})


def input_messages(request: Json) -> list[Json]:
    conversation = request.get("messages") or request.get("input") or request.get("prompt")
    if not conversation:
        conversation = request.get("additional_messages") or dig(request, "thread", "messages") or []
    entries = conversation if type(conversation) is list else [conversation]
    return [_message(entry if type(entry) is dict else {"role": "user", "content": entry}) for entry in entries]


def system_parts(request: Json) -> list[Json]:
    """Instructions that the protocol keeps outside the conversation."""
    return _content(request.get("system") or request.get("instructions"))


def output_messages(protocol: str, output: Json | None) -> list[Json]:
    """One message for each choice. The other protocols have a single one."""
    if not output:
        return []
    if protocol in ("chat", "completions"):
        return [
            _answer(_parts(choice.get("message") or {"content": choice.get("text")}), choice.get("finish_reason"))
            for choice in objects(output.get("choices"))
        ]
    return [_SINGLE[protocol](output)] if protocol in _SINGLE else []


def thoughts(message: Json) -> list[Json]:
    """The `reasoning` parts of a chat message."""
    inline = _content(message["content"]) if type(message.get("content")) is list else ()
    return _thought(_aside(message)) + [part for part in inline if part.get("type") == "reasoning"]


def _answer(parts: list[Json], finish_reason: Any) -> Json:
    return {"role": "assistant", "parts": parts, "finish_reason": finish_reason}


def _from_responses(output: Json) -> Json:
    parts = [part for item in objects(output.get("output")) for part in _parts(item)]
    status = None if output.get("status") in ("in_progress", "queued") else output.get("status")
    return _answer(parts, dig(output, "incomplete_details", "reason") or status)


def _from_assistants(run: Json) -> Json:
    calls = [{"tool_calls": dig(step, "step_details", "tool_calls")} for step in objects(run.get("steps"))]
    parts = [part for entry in calls + objects(run.get("messages")) for part in _parts(entry)]
    return _answer(parts, None if run.get("status") in ("in_progress", "queued") else run.get("status"))


_SINGLE: dict[str, Callable[[Json], Json]] = {
    "responses": _from_responses,
    "assistants": _from_assistants,
    "anthropic": lambda message: _answer(_content(message.get("content")), message.get("stop_reason")),
}


def _message(entry: Json) -> Json:
    role = entry.get("role") or ("tool" if str(entry.get("type")).endswith("_output") else "assistant")
    return {"role": role, "parts": _parts(entry)}


def _parts(entry: Json) -> list[Json]:
    """The parts of a message, or the one part that a Responses item is."""
    if entry.get("type") not in (None, "message"):
        return _part(entry)
    if entry.get("role") == "tool":
        return [{"type": "tool_call_response", "id": entry.get("tool_call_id"), "response": entry.get("content")}]
    parts = _content(entry.get("content") or dig(entry, "audio", "transcript"))
    if _BASIC.issuperset(entry):
        return parts
    parts[:0] = _thought(_aside(entry))
    if entry.get("refusal"):
        parts.append({"type": "refusal", "content": entry["refusal"]})
    for call in objects(entry.get("tool_calls")):
        member = call.get("function") or call.get("custom") or call.get(str(call.get("type")))
        parts.append(_call(call.get("id"), member if type(member) is dict else {}, call.get("type")))
    if type(entry.get("function_call")) is dict:
        parts.append(_call(None, entry["function_call"], "function"))
    return parts


def _aside(message: Json) -> Any:
    thought = message.get("reasoning_content") or message.get("reasoning")
    return thought or message.get("reasoning_details") or message.get("thinking_blocks")


def _thought(value: Any) -> list[Json]:
    return [{"type": "reasoning", "content": text}] if value and (text := _text_in(value)) else []


def _content(content: Any) -> list[Json]:
    parts = []
    for part in content if type(content) is list else (content,):
        if type(part) is dict:
            parts += _part(part)
        elif part or part == 0:
            parts.append({"type": "text", "content": str(part)})
    return parts


def _part(part: Json) -> list[Json]:
    """The typed part that `part` is; none for a thought without text."""
    kind = str(part.get("type"))
    if kind in _TEXT:
        return [{"type": "text", "content": _text_in(part.get("text"))}]
    if kind in ("thinking", "reasoning"):
        return _thought(part.get("thinking") or part.get("content") or part.get("summary"))
    if kind == "refusal":
        return [{"type": "refusal", "content": part.get("refusal")}]
    if kind.endswith(("_call", "tool_use")):
        return [_call(part.get("call_id") or part.get("id"), part, kind)]
    if kind.endswith(("_call_output", "tool_result")):
        call_id = part.get("call_id") or part.get("tool_use_id")
        return [{"type": "tool_call_response", "id": call_id, "response": part.get("output", part.get("content"))}]
    return [part]


def _call(call_id: Any, member: Json, kind: Any) -> Json:
    key = next(filter(member.__contains__, ("arguments", "input", "action", "code")), "arguments")
    arguments = member.get(key)
    if key != "arguments" and isinstance(arguments, str) and not str(kind).endswith("tool_use"):
        arguments = {key: arguments}  # free text, such as code, which was never meant to be JSON
    return {"type": "tool_call", "id": call_id, "name": member.get("name") or kind, "arguments": arguments}


def _text_in(value: Any) -> str:
    if isinstance(value, str):
        return value
    if type(value) is list:
        return "\n\n".join(filter(None, map(_text_in, value)))
    if type(value) is dict:
        return _text_in(value.get("text") or value.get("thinking") or value.get("summary") or value.get("value"))
    return ""
