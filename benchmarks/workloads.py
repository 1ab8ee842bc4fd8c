"""The streams that are measured."""

import json

from openai._models import construct_type
from openai.types.chat import ChatCompletionChunk

from tests.support import wire

PROMPT = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}. " + "Some words. " * 30} for n in range(10)]


def chunk(delta=None, finish=None):
    """With all the fields that OpenAI sends on each chunk."""
    made = wire.chunk(delta, finish, id="chatcmpl-0123456789abcdefghijklmn", service_tier="default", usage=None)
    made["choices"][0]["logprobs"] = None
    return made


def around(deltas, finish):
    return [chunk({"role": "assistant"}), *map(chunk, deltas), chunk(finish=finish), wire.usage_chunk()]


def text(chunks, key="content"):
    return around([{key: f" w{n % 97:02}"} for n in range(chunks - 3)], "stop")


def tool_calls(calls, chunks):
    deltas = []
    for index in range(calls):
        count = (chunks - 3 + index) // calls - 3
        fragments = [wire.fragment(index, "", f"tool_{index}", f"call_{index}"), wire.fragment(index, '{"text":"')]
        fragments += [*(wire.fragment(index, f" w{n % 97:02}") for n in range(count)), wire.fragment(index, '"}')]
        deltas += [{"tool_calls": [fragment]} for fragment in fragments]
    return around(deltas, "tool_calls")


def typed(chunks):
    """As the SDK builds them: from JSON, so that no two chunks share a string."""
    return [construct_type(type_=ChatCompletionChunk, value=each) for each in json.loads(json.dumps(chunks))]


def payloads(chunks):
    """Strings that the span of this stream must hold, found without the code under test."""
    joined = {}
    for each in chunks:
        for choice in each["choices"]:
            joined["text"] = joined.get("text", "") + choice["delta"].get("content", "")
            for call in choice["delta"].get("tool_calls", ()):
                joined[call["index"]] = joined.get(call["index"], "") + call["function"]["arguments"]
    return [value.removeprefix('{"text":"').removesuffix('"}') for value in joined.values()]
