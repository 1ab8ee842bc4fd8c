"""Any response, cut into fragments and interleaved in any legal order, merges back to itself."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

import unstream
from unstream._protocols import PROTOCOLS

from ..support import native, wire
from ..support.server import sse
from .streams import damaged_streams, merged, values

words = st.text(min_size=1, max_size=12)
inputs = st.dictionaries(st.sampled_from("ab"), values, max_size=2)
indexes = st.lists(st.integers(0, 3) | st.integers(0, 10**12), unique=True, max_size=3).map(sorted)


def cut(draw, text):
    points = sorted(draw(st.lists(st.integers(0, len(text)), max_size=4)))
    return [text[start:end] for start, end in zip([0, *points], [*points, len(text)], strict=True)]


def shuffle(draw, lanes):
    """Any order that keeps each lane's own."""
    turns = draw(st.permutations([at for at, lane in enumerate(lanes) for _ in lane]))
    lanes = [iter(lane) for lane in lanes]
    return [next(lanes[at]) for at in turns]


def group(draw, items):
    groups = []
    for item in items:
        if groups and draw(st.booleans()):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


@st.composite
def chat_choices(draw, index):
    message, lanes = {"role": "assistant", "content": None}, []
    for key in draw(st.sets(st.sampled_from(["content", "refusal", "reasoning_content"]))):
        message[key] = draw(words)
        lanes.append([{"delta": {key: piece}} for piece in cut(draw, message[key])])
    calls = []
    for at in draw(indexes):
        name, arguments = (
            draw(st.sampled_from(["get", "put"])),
            json.dumps(draw(inputs), indent=draw(st.sampled_from([None, 1]))),
        )
        message.setdefault("tool_calls", []).append(
            {"id": f"call_{at}", "type": "function", "function": {"name": name, "arguments": arguments}}
        )
        first, *rest = cut(draw, arguments)
        calls.append([wire.fragment(at, first, name, f"call_{at}"), *(wire.fragment(at, piece) for piece in rest)])
    lanes.append([{"delta": {"tool_calls": some}} for some in group(draw, shuffle(draw, calls))])
    choice = {
        "index": index,
        "message": message,
        "finish_reason": draw(st.sampled_from(["stop", "length", "tool_calls"])),
    }
    if tokens := [
        {"token": word, "logprob": -0.5, "bytes": None, "top_logprobs": []}
        for word in draw(st.lists(words, max_size=2))
    ]:
        choice["logprobs"] = {"content": tokens}
        lanes.append([{"delta": {}, "logprobs": {"content": [token], "refusal": None}} for token in tokens])
    parts = [
        {"delta": {"role": "assistant"}},
        *shuffle(draw, lanes),
        {"delta": {}, "finish_reason": choice["finish_reason"]},
    ]
    return choice, [{"index": index} | part for part in parts]


@st.composite
def chat_streams(draw):
    choices, lanes = zip(*(draw(chat_choices(index)) for index in draw(indexes.filter(len))), strict=True)
    chunks = [wire.chunk() | {"choices": parts} for parts in group(draw, shuffle(draw, lanes))]
    return wire.completion() | {"choices": list(choices)}, [*chunks, wire.usage_chunk()]


@given(chat_streams())
def test_chat_merges_back(stream):
    whole, chunks = stream
    aggregator = unstream.Aggregator()
    for chunk in chunks:
        aggregator.add(chunk)
    assert (aggregator.result(), aggregator.complete, aggregator.notes) == (whole, True, [])


@given(chat_streams(), st.data())
def test_bytes_may_be_split_anywhere(stream, data):
    whole, chunks = stream
    body = sse(chunks).replace(b"\n", data.draw(st.sampled_from([b"\n", b"\r\n", b"\r"])))
    assert unstream.aggregate_sse(cut(data.draw, body)) == whole


@given(st.lists(words | inputs, max_size=4))
def test_anthropic_merges_back(contents):
    blocks = [
        {"type": "text", "text": each}
        if isinstance(each, str)
        else {"type": "tool_use", "id": "t", "name": "f", "input": each}
        for each in contents
    ]
    whole = wire.message(*blocks)
    assert unstream.aggregate(wire.message_events(whole)) == whole


@given(st.lists(words, min_size=1, max_size=4), st.data())
def test_responses_merge_back_from_interleaved_deltas_alone(texts, data):
    events = wire.response_events(wire.response(*map(wire.text_item, texts)))
    lanes = [
        [e for e in events if e.get("output_index") == at and not e["type"].endswith("done")]
        for at in range(len(texts))
    ]
    result = unstream.aggregate([events[0], *shuffle(data.draw, lanes)])
    assert result["output"] == [wire.text_item(text) for text in texts]


@settings(max_examples=600)
@given(damaged_streams())
def test_a_damaged_stream_is_refused_on_purpose_or_merged(chunks):
    aggregator = unstream.Aggregator()
    for position, chunk in enumerate(chunks, 1):
        try:
            aggregator.add(chunk)
        except unstream.UnstreamError as error:
            assert str(error).startswith(f"chunk {position}: ")
            if not isinstance(error.__cause__, unstream.UnstreamError):
                raise
        result = aggregator.result()
        assert json.loads(json.dumps(result)) == result
        assert isinstance(aggregator.complete, bool)
    assert not [note for note in aggregator.notes if "malformed" in note]
    for protocol in PROTOCOLS.values():  # A request or a response of any shape can be read.
        for body in (result, *(chunk for chunk in chunks if type(chunk) is dict)):
            protocol.output_messages(body), protocol.usage(body), protocol.cost(body), protocol.error(body)
            protocol.input_messages(body), protocol.tools(body), protocol.settings(body), protocol.system_parts(body)


gemini_parts = st.lists(
    st.fixed_dictionaries({"text": words}, optional={"thought": st.just(True), "thoughtSignature": st.just("c2ln")})
    | st.fixed_dictionaries({"functionCall": st.fixed_dictionaries({"name": st.just("f"), "args": inputs})}),
    min_size=1,
    max_size=4,
)


@given(gemini_parts)
def test_gemini_merges_back(parts):
    image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    whole = native.gemini(*(each for part in parts for each in (image, part)))
    aggregator = merged(native.gemini_chunks(whole))
    assert (aggregator.result(), aggregator.complete, aggregator.notes) == (whole, True, [])


@given(st.lists(words | inputs, max_size=4))
def test_converse_merges_back(contents):
    thought = {"reasoningContent": {"reasoningText": {"text": "Let me see.", "signature": "c2ln"}}}
    blocks = [
        {"text": each} if isinstance(each, str) else {"toolUse": {"toolUseId": f"t{at}", "name": "f", "input": each}}
        for at, each in enumerate(contents)
    ]
    whole = native.converse(*(each for block in blocks for each in (thought, block)))
    for events in (native.converse_events(whole), native.invoked(native.converse_events(whole))):
        aggregator = merged(events)
        assert (aggregator.result(), aggregator.complete, aggregator.notes) == (whole, True, [])


@given(words, words, st.lists(inputs, min_size=1, max_size=3))
def test_ollama_merges_back(thinking, content, arguments):
    calls = [{"function": {"name": "f", "arguments": each}} for each in arguments]
    whole = native.ollama(thinking=thinking, content=content, tool_calls=calls)
    aggregator = merged(native.ollama_chunks(whole))
    assert (aggregator.result(), aggregator.complete, aggregator.notes) == (whole, True, [])


envelopes = st.dictionaries(st.sampled_from(["id", "object", "obfuscation", "tier", "cost"]), st.sampled_from("ab"))


@given(st.lists(envelopes, min_size=1, max_size=6), st.booleans())
def test_no_change_in_the_envelope_is_missed(sent, typed):
    chunks = [each | {"choices": [{"index": 0, "delta": {"content": "x"}}]} for each in sent]
    result = unstream.aggregate(ChatCompletionChunk.construct(**each) if typed else each for each in chunks)
    for key, at in (("id", 0), ("tier", -1), ("cost", -1)):
        assert result.get(key) == ([each[key] for each in sent if key in each] or [None])[at]
