"""How each field of a chat completion merges. `"*"` stands for the fields that are not named."""

from __future__ import annotations

from typing import Any

from ..._merge.calls import Call
from ..._merge.record import Record, Rules, drop
from ..._merge.rules import Distinct, Snapshots, extend, first, guess, into, last, nested, replace, text
from ..._merge.runs import Runs
from ..._merge.text import Base64


def finish(record: Record, key: str, value: Any) -> None:
    """The last reason, except that `stop` does not replace another."""
    if value == "stop" and record.fields.get(key, "stop") != "stop":
        record.log.note("a second finish reason, stop, followed the first; kept the first")
    else:
        replace(record, key, value)


def padding(record: Record, key: str, value: Any) -> None:
    """A string of random length that hides the size of the chunk."""
    if type(value) is not str:
        last(record, key, value)


def content(message: Any, key: str, value: Any) -> None:
    message.content.add(value)


def calls(message: Any, key: str, value: Any) -> None:
    if value:
        message.calls.add(value)


# Where a rule is `drop` with a comment, `Chat` passes that field on to its own merge.

ENVELOPE = Rules({
    "id":          first,
    "object":      drop,
    "created":     first,
    "model":       first,
    "choices":     drop,  # to CHOICE
    "usage":       replace,
    "error":       drop,  # to Accumulator.fail
    "obfuscation": drop,
    "p":           padding,
    "*":           last,
})  # fmt: skip

LOGPROBS = nested(Rules({"*": extend}))

CHOICE = Rules({
    "index":              drop,
    "delta":              drop,  # to MESSAGE
    "message":            drop,  # a copy of the deltas, or of all so far
    "text":               drop,  # a copy of delta.content
    "finish_reason":      finish,
    "logprobs":           LOGPROBS,
    "reasoning_logprobs": LOGPROBS,
    "token_ids":          extend,
    "usage":              replace,
    "obfuscation":        drop,
    "*":                  last,
})  # fmt: skip

AUDIO = Rules({"id": first, "transcript": text, "data": into(Base64), "*": last})

MESSAGE = Rules({
    "role":              first,
    "content":           content,
    "tool_calls":        calls,
    "function_call":     into(Call),
    "refusal":           text,
    "reasoning":         text,
    "reasoning_content": text,
    "reasoning_details": into(Runs),
    "thinking_blocks":   into(Runs),
    "annotations":       into(Distinct),
    "audio":             nested(AUDIO),
    "executed_tools":    into(Snapshots),
    "channel":           last,
    "obfuscation":       drop,
    "*":                 guess,
})  # fmt: skip

#: The fields in which servers put a message's reasoning, in order of preference.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
