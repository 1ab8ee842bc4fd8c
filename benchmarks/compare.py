"""Scores each aggregator on the project's cases, which go to it as the openai SDK's own chunks."""

import json
import logging
import warnings
from types import SimpleNamespace

import litellm
from langfuse.openai import _extract_streamed_openai_response
from openai.lib.streaming.chat import ChatCompletionStreamState
from opik.integrations.openai import chat_completion_chunks_aggregator

import unstream
from tests.support.wire import CASES, mismatches

from .timing import table
from .workloads import typed

#: What every peer sets out to record.
BASICS = ("content", "tool_calls")


def messages_of(result):
    return [choice["message"] for choice in result["choices"]]


def opik(chunks):
    return messages_of(chat_completion_chunks_aggregator.aggregate(typed(chunks)).model_dump(warnings=False))


def langfuse(chunks):
    output = _extract_streamed_openai_response(SimpleNamespace(type="chat"), typed(chunks))[1]
    return [output if isinstance(output, dict) else {"content": output}]


def openai_sdk(chunks):
    state = ChatCompletionStreamState()
    for chunk in typed(chunks):
        if chunk.object == "chat.completion.chunk":  # as its .stream() does
            state.handle_chunk(chunk)
    return messages_of(state.current_completion_snapshot.model_dump(warnings=False))


def lite(chunks):
    return messages_of(
        litellm.stream_chunk_builder([litellm.ModelResponseStream(**each) for each in chunks]).model_dump()
    )


AGGREGATORS = {
    "Opik": opik,
    "Langfuse": langfuse,
    "openai SDK": openai_sdk,
    "litellm": lite,
    "unstream": lambda chunks: messages_of(unstream.aggregate(typed(chunks))),
}


def normal(message):
    """Forgives what does no harm: no role, an empty string for no text, an index left on a call."""
    calls = [{key: value for key, value in call.items() if key != "index"} for call in message.get("tool_calls") or ()]
    return message | {"role": "assistant", "content": message.get("content") or None, "tool_calls": calls or None}


def passes(aggregate, case, keys=None):
    expected = [{key: normal(each)[key] for key in keys or each} for each in messages_of(case["expect"])]
    try:
        got = [normal(message) for message in aggregate(json.loads(json.dumps(case["chunks"])))]
    except Exception:
        return False
    return not mismatches(got, expected)


def is_ordinary(name):
    return name.startswith("trap-") or name in ("core-tool-call-and-usage", "finish-reason", "no-arguments")


if __name__ == "__main__":
    logging.disable()
    litellm.suppress_debug_info = True
    warnings.simplefilter("ignore")
    groups = {
        "Whole message": (list(CASES.values()), None),
        "Text and calls, one choice": (
            [case for case in CASES.values() if len(case["expect"]["choices"]) == 1],
            BASICS,
        ),
        "Well-formed text and calls": ([case for name, case in CASES.items() if is_ordinary(name)], BASICS),
    }
    rows = [
        [
            name,
            *(
                f"{sum(passes(aggregate, case, keys) for case in cases)}/{len(cases)}"
                for cases, keys in groups.values()
            ),
        ]
        for name, aggregate in AGGREGATORS.items()
    ]
    table("Cases passed", ["Aggregator", *groups], rows)
