"""Gemini, Converse, Ollama and Bedrock's older text models, in other shapes than the cases have."""

import base64

import pytest

import unstream
from unstream._protocols import PROTOCOLS

from ..support import native, wire
from ..support.native import METRICS, converse_delta, gemini_chunk
from .streams import TITAN, merged


def parts_of(*parts):
    return unstream.aggregate(map(gemini_chunk, parts))["candidates"][0]["content"]["parts"]


def test_a_second_signature_opens_a_part():
    parts = [{"text": "a", "thoughtSignature": "one"}, {"text": "b", "thoughtSignature": "two"}]
    assert parts_of(*parts) == parts


def test_a_signature_with_no_text_of_its_kind_before_it_stays_a_part():
    parts = [{"text": "a", "thought": True}, {"text": "", "thoughtSignature": "one"}]
    assert parts_of(*parts) == parts


def test_output_after_a_finish_reason_reopens_the_candidate():
    aggregator = merged([gemini_chunk({"text": "a"}, finishReason="STOP"), gemini_chunk({"text": ""})])
    assert aggregator.complete
    aggregator.add(gemini_chunk({"text": "b"}))
    assert not aggregator.complete
    assert "finishReason" not in aggregator.result()["candidates"][0]


def test_gemini_usage_is_the_last_report_that_has_counts():
    reports = [{"promptTokenCount": 9, "thoughtsTokenCount": 4}, {"promptTokenCount": 8}, {"trafficType": "ON_DEMAND"}]
    assert unstream.aggregate({"usageMetadata": each} for each in reports) == {"usageMetadata": reports[1]}


def test_citations_are_gathered():
    chunks = [gemini_chunk(citationMetadata={"citationSources": [{"uri": uri}]}) for uri in "ab"]
    assert unstream.aggregate(chunks)["candidates"][0]["citationMetadata"] == {
        "citationSources": [{"uri": "a"}, {"uri": "b"}]
    }


def streamed_call(*arguments):
    return {"functionCall": {"name": "f", "partialArgs": list(arguments)}}


def test_paths_with_quotes_and_large_indexes():
    call = streamed_call(
        {"jsonPath": "$['a.b'][999999999]", "numberValue": 2.0},
        {"jsonPath": "$['a.b'][3]", "stringValue": "x"},
        {"jsonPath": "$.c", "stringValue": "old"},
        {"jsonPath": "$.c", "stringValue": "new"},
    )
    assert repr(parts_of(call)) == repr([{"functionCall": {"name": "f", "args": {"a.b": ["x", 2], "c": "new"}}}])


@pytest.mark.parametrize("path", ["$" + ".a" * 200, "a.b", "$.a[x]", None])
def test_a_bad_path_is_refused(path):
    with pytest.raises(unstream.UnstreamError, match="expected a JSON path"):
        parts_of(streamed_call({"jsonPath": path, "stringValue": "x"}))


@pytest.mark.parametrize("form", ["objects", "dumps"])
def test_the_gemini_sdks_chunks_give_the_wires_response(form):
    types = pytest.importorskip("google.genai.types")
    signature = base64.b64encode(b"\xff\xfe\xfd").decode()  # Its URL-safe form is another.
    call = {"functionCall": {"name": "f", "args": {"user_id": {"first_name": None}}}, "thoughtSignature": signature}
    whole = native.gemini({"text": "Let me see.", "thought": True}, {"text": "Hello there"}, call)
    chunks = [types.GenerateContentResponse.model_validate(chunk) for chunk in native.gemini_chunks(whole)]
    assert unstream.aggregate(chunks if form == "objects" else [chunk.model_dump() for chunk in chunks]) == whole


def test_the_ollama_sdks_chunks_give_the_wires_response():
    ollama = pytest.importorskip("ollama")
    thinking = {"thinking": "Hm."} if "thinking" in ollama.Message.model_fields else {}  # Older releases drop it.
    whole = native.ollama(**thinking, content="Hello", tool_calls=[{"function": {"name": "f", "arguments": {}}}])
    assert unstream.aggregate(ollama.ChatResponse(**chunk) for chunk in native.ollama_chunks(whole)) == whole


def test_ollama_generate():
    chunks = [{"model": "m", "response": piece, "done": False, "logprobs": [{"token": piece}]} for piece in "ab"]
    aggregator = merged(chunks)
    assert (aggregator.result()["response"], len(aggregator.result()["logprobs"]), aggregator.complete) == (
        "ab",
        2,
        False,
    )
    aggregator.add({"error": "out of memory"})
    assert aggregator.result()["error"] == "out of memory"


def content_of(*events):
    return unstream.aggregate(events)["output"]["message"]["content"]


def test_bytes_from_botocore_are_joined_and_kept_as_base64():
    events = [converse_delta(0, reasoningContent={"redactedContent": piece}) for piece in (b"\xff", b"\x00a")]
    assert content_of(*events) == [{"reasoningContent": {"redactedContent": base64.b64encode(b"\xff\x00a").decode()}}]


def test_pieces_that_each_have_a_block_of_their_own_are_one_text():
    events = []
    for index in range(12_000):  # That is more than the limit on blocks.
        events += [converse_delta(index, text="a"), {"contentBlockStop": {"contentBlockIndex": index}}]
    assert content_of(*events) == [{"text": "a" * 12_000}]


def test_two_streamed_texts_stay_two_blocks():
    whole = native.converse({"text": "The first text."}, {"text": "The second text."})
    assert unstream.aggregate(native.converse_events(whole)) == whole


def test_a_call_without_input_has_an_empty_one_and_an_empty_text_is_no_block():
    start = {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "a", "name": "f"}}}}
    assert content_of(converse_delta(0, text=""), start) == [{"toolUse": {"toolUseId": "a", "name": "f", "input": {}}}]


def test_a_member_that_botocore_does_not_know_is_noted():
    aggregator = merged([converse_delta(0, SDK_UNKNOWN_MEMBER={"name": "citation"})])
    assert (aggregator.result()["output"]["message"]["content"], len(aggregator.notes)) == ([], 1)


@pytest.mark.parametrize(
    "first", [converse_delta(0, text="a"), *native.invoked(wire.message_events(wire.message())[:1])]
)
def test_an_exception_event_is_an_error_in_any_protocol(first):
    assert merged([first, {"throttlingException": {"message": "slow down"}}]).error == {
        "type": "throttlingException",
        "message": "slow down",
    }


@pytest.mark.parametrize(
    ("chunks", "whole", "texts", "counts"),
    [
        pytest.param(
            TITAN,
            {
                "inputTextTokenCount": 3,
                "results": [{"outputText": "Hello", "tokenCount": 2, "completionReason": "FINISH"}],
            },
            ["Hello"],
            (3, 2),
            id="Titan",
        ),
        pytest.param(
            [
                {"generation": "Hel", "prompt_token_count": 3, "generation_token_count": 1, "stop_reason": None},
                {"generation": "lo", "prompt_token_count": None, "generation_token_count": 2, "stop_reason": "stop"},
            ],
            {"generation": "Hello", "prompt_token_count": 3, "generation_token_count": 2, "stop_reason": "stop"},
            ["Hello"],
            (3, 2),
            id="Llama",
        ),
        pytest.param(
            [{"completion": "Hel"}, {"completion": "lo", "stop_reason": "stop_sequence"} | METRICS],
            {"completion": "Hello", "stop_reason": "stop_sequence"},
            ["Hello"],
            (11, 7),
            id="Claude",
        ),
        pytest.param(
            [
                *(
                    {"text": text, "index": index, "is_finished": False}
                    for text, index in (("a", 1), ("b", 0), ("c", 1))
                ),
                {"is_finished": True, "finish_reason": "COMPLETE"} | METRICS,
            ],
            {"generations": [{"text": text, "finish_reason": "COMPLETE"} for text in ("b", "ac")]},
            ["b", "ac"],
            (11, 7),
            id="Cohere Command",
        ),
        pytest.param(
            [
                *({"event_type": "text-generation", "is_finished": False, "text": text} for text in ("Hel", "lo")),
                {"event_type": "stream-end", "is_finished": True, "finish_reason": "COMPLETE"}
                | {"response": {"text": "Hello", "generation_id": "g"}}
                | METRICS,
            ],
            {"text": "Hello", "finish_reason": "COMPLETE", "generation_id": "g"},
            ["Hello"],
            (11, 7),
            id="Cohere Command R",
        ),
        *(
            pytest.param(
                [
                    {key: [{"text": "Hel", "stop_reason": None}]},
                    {key: [{"text": "lo", "stop_reason": "stop"}]} | METRICS,
                ],
                {key: [{"text": "Hello", "stop_reason": "stop"}]},
                ["Hello"],
                (11, 7),
                id=name,
            )
            for name, key in (("Mistral", "outputs"), ("DeepSeek", "choices"))
        ),
    ],
)
def test_the_older_text_models(chunks, whole, texts, counts):
    aggregator, protocol = merged(native.invoked(chunks)), PROTOCOLS["bedrock_text"]
    result = aggregator.result()
    assert (aggregator.protocol, aggregator.complete, aggregator.notes) == ("bedrock_text", True, [])
    assert result | METRICS == whole | METRICS
    assert [message["parts"][0]["content"] for message in protocol.output_messages(result)] == texts
    assert (protocol.usage(result)["prompt_tokens"], protocol.usage(result)["completion_tokens"]) == counts
    assert unstream.aggregate([whole]) == whole
    assert not merged(chunks[:1]).complete


def test_a_nameless_call_after_a_closed_one_does_not_change_it():
    parts = [{"functionCall": {"name": "f", "args": {"a": 1}}}, {"functionCall": {"args": {"b": 2}}}]
    assert parts_of(*parts) == parts


@pytest.mark.parametrize(
    ("vertex", "key"), [({}, "citationSources"), ({"createTime": "2026-01-01T00:00:00Z"}, "citations")]
)
def test_the_sdks_citations_get_the_wires_name(vertex, key):
    types = pytest.importorskip("google.genai.types")
    chunk = types.GenerateContentResponse.model_validate(
        gemini_chunk(citationMetadata={"citations": [{"uri": "a"}]}) | vertex
    )
    assert unstream.aggregate([chunk])["candidates"][0]["citationMetadata"] == {key: [{"uri": "a"}]}


@pytest.mark.parametrize(("reason", "expected"), [("tool_use", {"a": 1}), ("max_tokens", '{"a"{"a":1}')])
def test_growing_input_is_repaired_only_if_the_model_finished(reason, expected):
    deltas = [converse_delta(0, toolUse={"input": text}) for text in ('{"a"', '{"a":1}')]
    assert content_of(*deltas, {"messageStop": {"stopReason": reason}})[0]["toolUse"]["input"] == expected


def test_a_prompt_that_a_guardrail_blocked_is_complete():
    assert merged([{"outputText": "Blocked", "index": 0.0, "amazon-bedrock-guardrailAction": "INTERVENED"}]).complete
