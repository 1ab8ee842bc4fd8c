"""How each field of a chat completion merges. `"*"` stands for the fields that are not named."""

from __future__ import annotations

from typing import Any

from ..._merge import rules as rule
from ..._merge.counts import Usage
from ..._merge.hindsight import RepairedToolCalls
from ..._merge.parts import Content, Parts
from ..._merge.record import Record, Rules, Slot
from ..._merge.text import Base64
from ..._merge.tool_calls import ToolCall
from ..._plain import plain
from ..accumulator import failure_in

#: The fields in which servers put a message's reasoning, in order of preference.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def finish_reason(choice: Record, key: str, fragment: Any) -> None:
    """The last reason, except that `stop` does not replace another."""
    if fragment == "stop" and choice.fields.get(key, "stop") != "stop":
        choice.state.note("a second finish reason, stop, followed the first; kept the first")
    elif fragment:
        rule.replace(choice, key, fragment)
        if fragment != "stop" and fragment != "tool_calls" and (failure := failure_in(fragment)):
            choice.state.fail(failure, is_detailed=False)


def error(record: Record, key: str, fragment: Any) -> None:
    """An error beside the choices. The result has it under `error`."""
    if fragment:
        record.state.fail(plain(fragment))


def choice_error(choice: Record, key: str, fragment: Any) -> None:
    error(choice, key, fragment)
    rule.last(choice, key, fragment)


def padding(record: Record, key: str, fragment: Any) -> None:
    """A string of random length that hides the size of the chunk. A value of another type is kept."""
    if type(fragment) is not str:
        rule.last(record, key, fragment)


def whole_tool_calls(message: Record, key: str, fragment: Any) -> None:
    """The calls of a whole message have no indexes, and are known by their places."""
    calls: Slot = message.slot(key, RepairedToolCalls)
    calls.seed(fragment)


#: The fields of a chunk. The accumulator adds the rule for `choices`.
CHUNK_RULES: Rules = {
    "id":          rule.first,
    "object":      rule.drop,  # The response has another.
    "created":     rule.first,
    "model":       rule.first,
    "usage":       rule.into(Usage),
    "x_groq":      rule.nested({"usage": rule.into(Usage), "error": error, "*": rule.last}),
    "error":       error,
    "obfuscation": rule.drop,
    "p":           padding,
    "*":           rule.last,
}  # fmt: skip

AUDIO_RULES: Rules = {"id": rule.first, "transcript": rule.concat, "data": rule.into(Base64), "*": rule.last}

DELTA_RULES: Rules = {
    "role":              rule.first,
    "content":           rule.into(Content),
    "tool_calls":        rule.into(RepairedToolCalls),
    "function_call":     rule.into(ToolCall),
    "refusal":           rule.concat,
    "reasoning":         rule.concat,
    "reasoning_content": rule.concat,
    "reasoning_details": rule.into(Parts),
    "thinking_blocks":   rule.into(Parts),
    "annotations":       rule.into(rule.Distinct),
    "audio":             rule.nested(AUDIO_RULES),
    "executed_tools":    rule.into(rule.LatestAtIndex),
    "channel":           rule.last,
    "obfuscation":       rule.drop,
    "*":                 rule.guess,
}  # fmt: skip

#: For a choice that comes with a whole `message` in place of a delta.
WHOLE_MESSAGE_RULES: Rules = DELTA_RULES | {"tool_calls": whole_tool_calls}

_LOGPROBS = rule.nested({"*": rule.extend})

CHOICE_RULES: Rules = {
    "index":              rule.drop,  # It has led to this choice.
    "delta":              rule.into(rule.records(DELTA_RULES)),
    "message":            rule.drop,  # Beside a delta, it is a copy of that or of all so far.
    "text":               rule.drop,  # It is a copy of the delta's content.
    "finish_reason":      finish_reason,
    "error":              choice_error,
    "logprobs":           _LOGPROBS,
    "reasoning_logprobs": _LOGPROBS,
    "token_ids":          rule.extend,
    "usage":              rule.into(Usage),
    "obfuscation":        rule.drop,
    "*":                  rule.last,
}  # fmt: skip
