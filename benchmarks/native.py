"""`aggregate` beside Opik's aggregators for Gemini, Bedrock and Ollama, on the chunks that each SDK hands out."""

import base64
import json
import tracemalloc
from functools import partial

from google.genai.types import GenerateContentResponse
from ollama import ChatResponse
from opik.integrations.bedrock.converse.chunks_aggregator import aggregate_converse_stream_chunks
from opik.integrations.bedrock.invoke_model.chunks_aggregator import aggregate_chunks_to_dataclass
from opik.integrations.genai.generations_aggregators import aggregate_response_content_items
from opik.integrations.ollama.chat_chunks_aggregator import aggregate as aggregate_ollama

import unstream
from tests.support import native, wire
from unstream._aggregator import build_name

from .timing import fastest, table

PIECE = "word"
TIMED_LENGTHS, MEASURED_LENGTHS = (30, 2_000), (2_000, 20_000)
KIB = 2**10


def gemini(text):
    """As in a real stream, every chunk has a usage report."""
    chunks = [native.gemini_chunk({"text": piece}) for piece in wire.pieces(text)] + [native.gemini({"text": ""})]
    return [chunk | {"usageMetadata": native.GEMINI_USAGE} for chunk in chunks]


def converse(text):
    return native.converse_events(native.converse({"text": text}))


def invoke_model(text):
    return native.invoked(wire.message_events(wire.message({"type": "text", "text": text})))


def invoked_event(line):
    return {"chunk": {"bytes": base64.b64decode(json.loads(line)["chunk"]["bytes"])}}


def ollama(text):
    return native.ollama_chunks(native.ollama(content=text))


#: For each protocol: the JSON of a stream of some text, how the SDK's chunk is made from that, and Opik's aggregator.
PROTOCOLS = {
    "Gemini": (gemini, GenerateContentResponse.model_validate_json, aggregate_response_content_items),
    "Converse": (converse, json.loads, aggregate_converse_stream_chunks),
    "InvokeModel (Claude)": (invoke_model, invoked_event, aggregate_chunks_to_dataclass),
    "Ollama": (ollama, ChatResponse.model_validate_json, aggregate_ollama),
}


def lines_of(name, length):
    return [json.dumps(chunk) for chunk in PROTOCOLS[name][0](PIECE * length)]


def time_row(name, length):
    _, parse, opiks = PROTOCOLS[name]
    chunks = list(map(parse, lines_of(name, length)))
    for aggregate in (opiks, unstream.aggregate):
        assert PIECE * length in str(getattr(result := aggregate(chunks), "text", None) or result)
    theirs, ours = fastest(partial(opiks, chunks), partial(unstream.aggregate, chunks))
    return name, len(chunks), theirs / len(chunks), ours / len(chunks), theirs / ours


def peak(function):
    tracemalloc.start()
    function()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size / KIB


def memory_row(name, length):
    """Each chunk is a new object, as on the wire. Opik's aggregators take a list, so its wrappers keep every chunk."""
    _, parse, opiks = PROTOCOLS[name]
    lines = lines_of(name, length)
    theirs, ours = peak(lambda: opiks(list(map(parse, lines)))), peak(lambda: unstream.aggregate(map(parse, lines)))
    return name, len(lines), len(PIECE) * length / KIB, theirs, ours


if __name__ == "__main__":
    table(
        f"Merging the native protocols, {build_name()}, µs per chunk",
        ["Protocol", "Chunks", "Opik", "unstream", "Times as fast"],
        (time_row(name, length) for name in PROTOCOLS for length in TIMED_LENGTHS),
    )
    table(
        "Peak memory while merging, KiB",
        ["Protocol", "Chunks", "The text itself", "Opik", "unstream"],
        (memory_row(name, length) for name in PROTOCOLS for length in MEASURED_LENGTHS),
    )
