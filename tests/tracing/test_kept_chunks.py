"""`keep_chunks=True` leads from a flagged span back to the stream that caused it."""

import json
from contextlib import suppress

import unstream

from ..support import native_sdks, sdks, wire
from ..support.sdks import KEY, OPENAI

PLACEHOLDER = wire.calling(wire.fragment(0, "{}", "f", "c1"), wire.fragment(0, '{"a":1}'))


def call(server, sink, events, **controls):
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(events).url), sink, **controls)))
    return sink.spans[-1]


def merged(span):
    return unstream.aggregate(map(json.loads, span.chunks.splitlines()))


@native_sdks.each(*sdks.ALL, *native_sdks.ALL)
def test_only_a_call_that_went_wrong_keeps_its_chunks(server, sink, sdk):
    events = sdk.events(sdk.text)
    for served in (events, events[: len(events) // 2 + 1]):
        client = sdk.track(sdk.client(server.play(served).url), sink, keep_chunks=True)
        with suppress(Exception):  # Newer releases of litellm raise where a stream ends early.
            list(sdk.create(client))
    whole, cut = sink.spans
    assert (whole.status, whole.chunks, cut.status) == ("ok", None, "error")
    assert len(cut.chunks.splitlines()) == cut.chunk_count
    assert sdk.text_of(merged(cut)) == sdk.text_of(cut.output) != ""


def test_the_chunks_reproduce_the_notes(server, sink):
    span, aggregator = call(server, sink, PLACEHOLDER, keep_chunks=True), unstream.Aggregator()
    aggregator.extend(map(json.loads, span.chunks.splitlines()))
    assert (aggregator.result(), aggregator.notes) == (span.output, span.notes) and span.notes


def test_none_are_kept_by_default_or_under_a_mask(server, sink):
    assert call(server, sink, PLACEHOLDER).chunks is None
    assert call(server, sink, PLACEHOLDER, keep_chunks=True, mask=str).chunks is None


def test_the_first_mebibyte_is_kept_in_whole_lines(server, sink):
    span = call(server, sink, [wire.chunk({"content": "é" * 20_000})] * 12, keep_chunks=True)
    assert 0.8 * 2**20 < len(span.chunks.encode()) <= 2**20
    assert len(OPENAI.text_of(merged(span))) < len(OPENAI.text_of(span.output)) == 240_000
    assert any("1 MiB" in note for note in span.notes)


def test_a_key_is_not_kept_whole_or_in_pieces(server, sink):
    whole = call(server, sink, [wire.chunk({"content": "Hi"}, echo=KEY)], keep_chunks=True)
    assert "[redacted]" in whole.chunks and KEY not in whole.chunks
    in_pieces = call(server, sink, [wire.chunk({"content": piece}) for piece in wire.pieces(KEY)], keep_chunks=True)
    assert in_pieces.chunks is None and any("credential" in note for note in in_pieces.notes)


def test_a_chunk_is_kept_as_it_arrived(server, sink):
    client = OPENAI.track(OPENAI.client(server.play([wire.chunk({"content": "Hi"})]).url), sink, keep_chunks=True)
    for chunk in OPENAI.create(client):
        chunk.choices[0].delta.content = "changed"
    assert OPENAI.text_of(merged(sink.spans[0])) == "Hi"
