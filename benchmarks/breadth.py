"""Every protocol, SDK and interface, on a short and a long stream."""

import asyncio
import base64
import io
import json
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import unstream
from tests.support import native, native_sdks, sdks, wire
from tests.support.server import DONE, Server, sse
from unstream._cli import main
from unstream._hooks import make_options
from unstream._tracing.recording import Recording
from unstream._tracing.request import Request
from unstream._tracing.streams import tapped

from . import workloads
from .timing import fastest, table

SIZES = (30, 3000)
SERVER, FOLDER = Server(), tempfile.TemporaryDirectory()


def words(count):
    return "".join(f" w{n % 97:02}" for n in range(count))


def through(sdk, events):
    """The SDK's own objects for these events."""
    client = sdk.client(SERVER.play(events).url)
    return list(sdk.create(client))


def native_stream(sdk, whole):
    return through(sdk, sdk.events(whole))


def chat(sdk, size):
    return through(sdk, [*workloads.text(size), DONE])


def with_logprobs(size):
    chunks, token = workloads.text(size), {"token": " w", "logprob": -0.5, "bytes": [32, 119]}
    for chunk in chunks[1:-2]:
        chunk["choices"][0]["logprobs"] = {"content": [token | {"top_logprobs": [token] * 3}], "refusal": None}
    return workloads.typed(chunks)


def through_a_gateway(size):
    """As OpenRouter sends it: with fields of its own, and the role on every delta."""
    chunks = [each | {"provider": "x"} for each in workloads.text(size)]
    for each in chunks[:-1]:
        each["choices"][0]["native_finish_reason"] = None
        each["choices"][0]["delta"]["role"] = "assistant"
    return workloads.typed(chunks)


def two_at_once(size):
    chunks = workloads.text(size)
    for each in chunks[:-1]:
        each["choices"].append(each["choices"][0] | {"index": 1})
    return workloads.typed(chunks)


def audio(size):
    return workloads.around([{"audio": {"data": base64.b64encode(bytes(3001)).decode()}}] * size, "stop")


def details(size):
    entry = {"type": "reasoning.text", "format": "x", "index": 0, "text": " word"}
    return workloads.around([{"reasoning": " word", "reasoning_details": [entry]}] * size, "stop")


def responses(size):
    return wire.response_events(wire.response(wire.text_item(words(size))))


def messages(size):
    return wire.message_events(wire.message({"type": "text", "text": words(size)}))


def assistants(size):
    return [data for _, data in wire.run_events(content=[(0, " word")] * size)]


STREAMS = {
    "chat, openai": partial(chat, sdks.OPENAI),
    "chat, openai, with padding": lambda size: workloads.typed(
        [c | {"obfuscation": "x"} for c in workloads.text(size)]
    ),
    "chat, openai, through a gateway": through_a_gateway,
    "chat, openai, two choices a chunk": two_at_once,
    "chat, groq": partial(chat, sdks.GROQ),
    "chat, cerebras": partial(chat, sdks.CEREBRAS),
    "chat, mistralai": partial(chat, sdks.MISTRAL),
    "chat, litellm": partial(chat, sdks.LITELLM),
    "chat, dicts": workloads.text,
    "tool calls, dicts": partial(workloads.tool_calls, 3),
    "reasoning, openai": lambda size: workloads.typed(workloads.text(size, "reasoning_content")),
    "reasoning details, openai": lambda size: workloads.typed(details(size)),
    "running usage, openai": lambda size: workloads.typed([c | {"usage": wire.USAGE} for c in workloads.text(size)]),
    "logprobs, top 3, openai": with_logprobs,
    "audio, 4 kB a chunk, openai": lambda size: workloads.typed(audio(size)),
    "legacy completions, dicts": lambda size: [wire.legacy(" word")] * size,
    "Responses, openai": lambda size: through(sdks.RESPONSES, responses(size)),
    "Responses, dicts": responses,
    "Messages, anthropic": lambda size: through(sdks.ANTHROPIC, messages(size)),
    "Messages, dicts": messages,
    "Assistants, dicts": assistants,
    "Gemini, google-genai": lambda size: native_stream(native_sdks.GEMINI, native.gemini({"text": words(size)})),
    "Gemini, dicts": lambda size: native.gemini_chunks(native.gemini({"text": words(size)})),
    "Converse, boto3": lambda size: native_stream(native_sdks.CONVERSE, native.converse({"text": words(size)})),
    "InvokeModel, boto3": lambda size: list(native.invoked(messages(size))),
    "Ollama, ollama": lambda size: native_stream(native_sdks.OLLAMA, native.ollama(content=words(size))),
}


def snapshot_each(chunks):
    aggregator = unstream.Aggregator()
    for chunk in chunks:
        aggregator.add(chunk)
        aggregator.result()


async def replayed(chunks):
    for chunk in chunks:
        yield chunk


def finish(coroutine):
    """Run a coroutine that never waits."""
    try:
        coroutine.send(None)
    except StopIteration:
        return
    raise asyncio.InvalidStateError


def traced(items, **controls):
    request, sinks = Request("openai", "chat", {}, streamed=True), [unstream.MemorySink()]
    return tapped(Recording(request, sinks, make_options(sinks, **controls)), items)


def command(capture):
    """The function that runs `unstream FILE` on this capture, in this process."""
    path = Path(tempfile.mkdtemp(dir=FOLDER.name), "capture")
    path.write_text(capture)

    def run():
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()):
            assert main([str(path)]) == 0

    return run


async def drain(items):
    async for _ in items:
        pass


def interfaces(size):
    chunks = workloads.text(size)
    typed, body, lines = workloads.typed(chunks), sse(chunks), "\n".join(map(json.dumps, chunks))
    return {
        "aggregate_sse": lambda: unstream.aggregate_sse(body),
        "aggregate_sse, 100-byte pieces": lambda: unstream.aggregate_sse(wire.pieces(body, 100)),
        "aggregate_sse, JSON Lines": lambda: unstream.aggregate_sse(lines),
        "command, server-sent events": command(body.decode()),
        "command, log lines": command("".join(f"09:15:01 DEBUG {json.dumps(chunk)}\n" for chunk in chunks)),
        "command, printed objects": command("\n".join(map(repr, typed))),
        "aggregate_async": lambda: finish(unstream.aggregate_async(replayed(typed))),
        "result() after every chunk": lambda: snapshot_each(typed),
        "stream hook, sync": lambda: list(traced(iter(typed))),
        "stream hook, with a mask": lambda: list(traced(iter(typed), mask=str.upper)),
        "stream hook, with keep_chunks": lambda: list(traced(iter(typed), keep_chunks=True)),
        "repair": lambda: list(unstream.repair(typed)),
        "stream hook, async": lambda: finish(drain(traced(replayed(typed)))),
    }


def per_chunk(function, count):
    return fastest(function, seconds=0.3)[0] / count


if __name__ == "__main__":
    header = [f"{size:,} chunks" for size in SIZES]
    rows = (
        [name, *(per_chunk(partial(unstream.aggregate, chunks), len(chunks)) for chunks in map(make, SIZES))]
        for name, make in STREAMS.items()
    )
    table("aggregate, µs per chunk", ["Stream", *header], rows)
    timed = {size: interfaces(size) for size in SIZES}
    rows = ([name, *(per_chunk(timed[size][name], size) for size in SIZES)] for name in timed[SIZES[0]])
    table("Other interfaces on chat text, µs per chunk", ["Interface", *header], rows)
