"""Real providers' recorded streams. They belong to other projects, so they live outside this one."""

import json
import os
import runpy
from functools import cache
from importlib import import_module
from pathlib import Path

import openai
import pytest

import unstream

from ..merging.test_vendor_types import CLASSES as TYPES
from ..repair.test_patch_chat import function_calls, play
from ..support import sdks, wire

pytestmark = [pytest.mark.recorded, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

SHARED = Path(os.environ.get("UNSTREAM_SHARED", "no-such-folder"))
FILES = sorted(SHARED.glob("streams/*/*.sse"))
CHAT = [path for path in FILES if path.parent.name == "chat"]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}")


@cache
def oracle():
    return runpy.run_path(str(SHARED / "checks/recorded.py"))


def load(path):
    return oracle()["load"](path)


def test_the_recordings_are_there():
    assert len(FILES) >= 231


@each(FILES)
def test_against_independent_oracles(path):
    chunks = load(path)
    if path.match("responses/bedrock-reasoning-01.sse"):
        # Its only part has content_index 1. The oracle takes that for a position, which would need a
        # placeholder at 0; the provider's own final response has the part at 0, as we do.
        chunks = [each | {"content_index": 0} if "content_index" in each else each for each in chunks]
        assert unstream.aggregate(load(path)[:-4]) == unstream.aggregate(chunks[:-4])
    assert oracle()["check"](path.parent.name, chunks, unstream.aggregate) == []
    assert unstream.aggregate_sse(path.read_bytes()) == unstream.aggregate(load(path))


@each(FILES)
def test_only_errors_are_incomplete(path):
    merger = unstream.Aggregator()
    for chunk in load(path):
        merger.add(chunk)
    assert merger.complete == ("error" not in path.stem)


def pieces_in(chunk):
    """Each piece of text in a chunk, with a key for the string that it continues."""
    delta = chunk.get("delta")
    if isinstance(delta, str):
        yield [chunk.get(key) for key in ("type", "output_index", "content_index", "summary_index")], delta
    elif isinstance(delta, dict):
        yield from (([chunk.get("index"), key], delta[key]) for key in ("text", "thinking") if key in delta)
        for part in delta["content"] if isinstance(delta.get("content"), list) else ():
            yield [chunk["id"], part["index"]], part.get("text", {}).get("value")
    for choice in chunk.get("choices") or ():
        fields = choice.get("delta") or choice
        for key in ("content", "text", "reasoning", "reasoning_content", "refusal"):
            yield [choice.get("index"), key], fields.get(key)
        for call in fields.get("tool_calls") or ():
            if "index" in call:
                yield [choice.get("index"), call["index"]], (call.get("function") or {}).get("arguments")


def strings_in(value):
    if isinstance(value, (dict, list)):
        return [text for inner in (value.values() if isinstance(value, dict) else value) for text in strings_in(inner)]
    return [value] if isinstance(value, str) else []


@each(FILES)
def test_a_cut_after_any_chunk_holds_all_the_text_so_far(path):
    merger, texts = unstream.Aggregator(), {}
    for chunk in load(path):
        merger.add(chunk)
        for key, piece in pieces_in(chunk):
            if isinstance(piece, str) and piece:
                texts[str(key)] = texts.get(str(key), "") + piece
        found = strings_in(merger.result())
        assert all(any(text in each for each in found) for text in texts.values())


def message_facts(result):
    keys = ("content", "refusal", "reasoning", "tool_calls")
    return [{key: choice["message"].get(key) for key in keys} for choice in result["choices"]]


REPLAYS = [
    *((sdks.OPENAI, path) for path in CHAT),
    *(
        (sdk, path)
        for sdk in (sdks.GROQ, sdks.CEREBRAS, sdks.MISTRAL)
        for path in CHAT
        if path.stem.startswith(sdk.name)
    ),
    *((sdks.LITELLM, path) for path in CHAT if path.stem.startswith("openai")),
    *((sdks.RESPONSES, path) for path in FILES if path.parent.name == "responses"),
    *((sdks.ANTHROPIC, path) for path in FILES if path.parent.name == "anthropic"),
]


@pytest.mark.parametrize(
    ("sdk", "path"),
    [
        pytest.param(sdk, path, id=f"{sdk.name}/{path.stem}", marks=sdks.needs(sdk.package.partition(".")[0]))
        for sdk, path in REPLAYS
    ],
)
def test_replayed_through_a_tracked_client(server, sink, sdk, path):
    events = load(path) if sdk is sdks.ANTHROPIC else [path.read_bytes()]  # it needs event names, which some lack
    stream = sdk.create(sdk.track(sdk.client(server.play(events).url), sink))
    expected = unstream.aggregate(load(path))
    if "error" in path.stem:
        with pytest.raises(Exception):  # noqa: B017
            list(stream)
        assert sink.spans[0].status == "error"
        return
    try:
        list(stream)
    except Exception as error:
        if sdk is sdks.LITELLM and "before a finish_reason" in str(error):
            pytest.skip("this release of litellm raises on a stream without a finish reason")
        raise
    (span,) = sink.spans
    assert span.status == "ok"
    if sdk in (sdks.MISTRAL, sdks.LITELLM):  # they rebuild the chunks, and drop fields that they do not know
        assert message_facts(span.output) == message_facts(expected)
    else:
        assert wire.mismatches(span.output, json.loads(json.dumps(expected))) == []


@each(CHAT)
def test_through_the_patched_stream_helper(server, path):
    with unstream.patch_openai():
        if "error" in path.stem:
            with pytest.raises(openai.APIError):
                play(server, [path.read_bytes()])
        else:
            assert function_calls(play(server, [path.read_bytes()])[1]) == function_calls(
                unstream.aggregate(load(path))
            )


CLASSES = {"mistral": "mistralai.client.models:ChatCompletionResponse", "azure": TYPES["openai"], **TYPES}


@each([path for path in FILES if path.parent.name in ("chat", "anthropic") and path.stem.split("-")[0] in CLASSES])
def test_a_finished_stream_is_valid_for_its_vendors_own_class(path):
    result = unstream.aggregate(load(path))
    if (
        "error" in result
        or path.stem.startswith("litellm")
        or not all(c["finish_reason"] for c in result.get("choices", ()))
    ):
        pytest.skip("not a finished stream")
    if path.match("anthropic/anthropic-mcp_thinking-01.sse"):
        pytest.skip("recorded before the provider added a usage count that the class now requires")
    module, name = CLASSES[path.stem.split("-")[0]].split(":")
    if path.parent.name == "anthropic":
        module, name = "anthropic.types.beta", "BetaMessage"
    assert getattr(import_module(module), name).model_validate(result).model == result["model"]
