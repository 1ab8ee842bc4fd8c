"""What is refused, and how."""

import itertools

import pytest

import unstream
from unstream import UnstreamError

from ..support import wire
from ..support.process import run_python
from ..support.server import DONE, sse
from ..support.wire import chunk, fragment

FIRST = {
    "chat": chunk({"content": "a"}),
    "completions": wire.legacy("a"),
    "responses": wire.response_events(wire.response())[0],
    "anthropic": wire.message_events(wire.message())[0],
    "assistants": wire.run_events()[0][1],
}


def nested(depth):
    value = "x"
    for _ in range(depth):
        value = [value]
    return value


def test_no_chunks():
    with pytest.raises(UnstreamError, match="no chunks"):
        unstream.aggregate(iter([]))
    assert issubclass(UnstreamError, ValueError)
    assert unstream.Aggregator().result() == {}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (None, "NoneType is not a chunk"),
        ("data: {}", "aggregate_sse"),
        ([1], "list is not a chunk"),
        ({"choices": "abc"}, "choices must be a list"),
        ({"choices": [7]}, "expected an object, got int"),
        (chunk({"content": "b"}, index="first"), "index must be a whole number"),
        (chunk(extra=nested(100_000)), "nested more than 100 deep"),
        (chunk({"tool_calls": [fragment(0, {"a": nested(200)})]}), "nested more than 100 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_chunk_is_named_and_loses_nothing(bad, cause):
    merger = unstream.Aggregator()
    merger.add(chunk({"content": "a"}))
    with pytest.raises(UnstreamError, match=f"^chunk 2: .*{cause}"):
        merger.add(bad)
    merger.add(chunk({"content": "c"}))
    assert merger.result()["choices"][0]["message"]["content"] == "ac"


@pytest.mark.parametrize(
    ("argument", "hint"), [(b"data: {}", "aggregate_sse"), (chunk(), "iterable of chunks"), ([{"a": 1}], "not a chunk")]
)
def test_misuse_gets_a_hint(argument, hint):
    with pytest.raises(UnstreamError, match=hint):
        unstream.aggregate(argument)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(FIRST, 2)))
def test_two_protocols(first, second):
    with pytest.raises(UnstreamError, match=f"chunk 3: .*{second} protocol .*{first} protocol"):
        unstream.aggregate([FIRST[first], FIRST[first], FIRST[second]])


@pytest.mark.parametrize(
    "make",
    [
        lambda n: chunk({"content": "a"}, index=n),
        lambda n: chunk({"tool_calls": [fragment(0, "{}", "f", f"id{n}")]}),
        lambda n: {"type": "content_block_start", "index": n, "content_block": {"type": "text"}},
        lambda n: {"type": "response.output_text.delta", "output_index": n, "delta": "a"},
    ],
    ids=["choices", "calls", "blocks", "items"],
)
def test_ten_thousand_entries_and_no_more(make):
    with pytest.raises(UnstreamError, match="chunk 10001: more than the limit of 10,000"):
        unstream.aggregate(map(make, itertools.count()))


def test_an_endless_event_is_refused():
    with pytest.raises(UnstreamError, match="64 MiB"):
        unstream.aggregate_sse(itertools.chain([b'data: {"a": "'], itertools.repeat(b"x" * 2**20)))


def test_deep_json_is_refused_without_recursion_error():
    with pytest.raises(UnstreamError, match="nested more than 100 deep"):
        unstream.aggregate_sse(b'data: {"id": ' + b"[" * 500_000 + b"]" * 500_000 + b"}\n\n")


def test_deep_arguments_are_only_text():
    text = "[" * 200_000 + "{}{}"
    assert wire.calls_of(unstream.aggregate(wire.calling(fragment(0, text, "f", "x")))) == [("x", "f", text)]


def test_two_responses_in_one_body_are_never_fused():
    with pytest.raises(UnstreamError, match="line 5: a second response"):
        unstream.aggregate_sse(sse([chunk({"content": "a"}), DONE] * 2))


def test_an_error_of_the_source_is_not_ours():
    def chunks():
        yield chunk()
        raise KeyError("theirs")

    with pytest.raises(KeyError, match="theirs"):
        unstream.aggregate(chunks())


def test_a_protocol_that_we_do_not_know_is_not_passed_off_as_an_empty_chat():
    with pytest.raises(UnstreamError, match="known protocol"):
        unstream.aggregate([{"model": "m", "token": {"text": piece}} for piece in "ab"])


def test_a_snapshot_that_is_no_object_leaves_the_result_readable():
    merger = unstream.Aggregator()
    merger.add(FIRST["responses"])
    with pytest.raises(UnstreamError, match="chunk 2: expected an object, got int"):
        merger.add({"type": "response.completed", "response": 1})
    assert merger.result()["id"] == "resp_1"


@pytest.mark.parametrize("body", [None, 7, [b"data: ", {"a": 1}]])
def test_a_body_that_is_not_bytes(body):
    with pytest.raises(UnstreamError, match="expected bytes"):
        unstream.aggregate_sse(body)


#: Each makes the merger link many of its objects, one to the next. Compiled code frees such a chain by recursion.
LONG_CHAINS = {
    "keys": "[{'choices': [{'delta': {'content': 'a'}}], **dict.fromkeys(map(str, range(100_000)), 1)}]",
    "calls": "[{'choices': [{'delta': {'tool_calls': [{'index': n} for n in range(10_000)]}}]}]",
    "classes": "(type('Chunk', (dict,), {})(choices=[{'delta': {'content': 'a'}}]) for _ in range(10_000))",
}


@pytest.mark.parametrize("chunks", LONG_CHAINS.values(), ids=LONG_CHAINS)
def test_a_wide_stream_does_not_overflow_a_small_stack(chunks):
    done = run_python(f"""
        import gc, threading, unstream

        def merge():
            print(len(unstream.aggregate({chunks})["choices"]))
            gc.collect()

        unstream.aggregate([{chunk()}])  # Imports need the main thread's stack.
        threading.stack_size(128 * 1024)  # This is the default on Alpine Linux.
        threading.Thread(target=merge).start()
    """)
    assert done.stdout == "1\n", done.stderr
