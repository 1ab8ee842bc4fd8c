"""Response bodies in every framing, read as they arrive."""

import json
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import unstream
from unstream import UnstreamError
from unstream._capture.body import BodyReader

from .frames import event_frame, frame, sealed

EVENTS = [{"messageStart": {"role": "assistant"}}, {"contentBlockDelta": {"delta": {"text": "é}\n🦊 data: [DONE]"}}}]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
SSE = "".join(f"data: {line}\n\n" for line in LINES)
BODIES = {
    "sse": (SSE + "data: [DONE]\n\n").encode(),
    "sse with crlf": ("\ufeff: hello\n\n" + SSE).replace("\n", "\r\n").encode(),
    "sse with cr": SSE.replace("\n", "\r").encode(),
    "sse without spaces or blank lines": "".join(f"event:e\ndata:{line}\n" for line in LINES).encode(),
    "json lines": ("\n".join(LINES) + "\n[DONE]\n").encode(),
    "array": ("\ufeff \n" + json.dumps(EVENTS)).encode(),
    "indented array": json.dumps(EVENTS, indent=2).encode(),
    "binary": b"".join(map(event_frame, EVENTS)),
}


def read(*pieces):
    reader = BodyReader()
    chunks = [chunk for piece in pieces for chunk in reader.feed(piece.encode() if isinstance(piece, str) else piece)]
    return [*chunks, *reader.close()]


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_body_may_be_split_anywhere(body):
    assert read(*(bytes([byte]) for byte in body)) == EVENTS
    for end in range(len(body)):
        assert read(body[:end], b"", body[end:]) == EVENTS


@pytest.mark.parametrize(
    "first",
    [f"data: {LINES[0]}\n\n".encode(), f"{LINES[0]}\n".encode(), f"[{LINES[0]}".encode(), event_frame(EVENTS[0])],
)
def test_a_chunk_is_given_as_soon_as_it_is_whole(first):
    reader = BodyReader()
    assert [*reader.feed(first[:-9]), *reader.feed(first[-9:])] == EVENTS[:1]


@pytest.mark.parametrize("name", ["sse", "json lines", "array", "binary"])
def test_a_cut_body_gives_its_whole_chunks(name):
    reader = BodyReader()
    assert [*reader.feed(BODIES[name][:-30]), *reader.close()] == EVENTS[:1]
    assert reader.cut


def test_one_large_json_body():
    whole = {"text": "word}\n" * 50_000}
    body = json.dumps(whole, indent=1)
    assert read(*(body[start : start + 100] for start in range(0, len(body), 100))) == [whole]


@pytest.mark.parametrize("line", ["keepalive", "x.trace: 1", "still working...", 'x-cost: {"usd": 1}', "data", "error"])
@pytest.mark.parametrize("ending", ["\n", "\n\n"])
def test_an_unknown_field_is_ignored(line, ending):
    assert read(SSE.replace("data: {", f"{line}{ending}data: {{")) == EVENTS
    assert read(SSE.replace("\n\n", f"\n{line}\n\n")) == EVENTS


@pytest.mark.parametrize(
    "error",
    [
        'event: error\ndata: {"message": "boom"}\n\n',
        'data: {"message": "boom"}\nid: 4\nevent: error\n\n',
        'data: {"message":\nevent: error\ndata: "boom"}\n\n',
        'data: {"message": "boom"}\nevent: error',
        "data: boom\nevent: error\n\n",
        'error: {"message": "boom"}\n\ndata: [DONE]\n\n',
        'error: {"error": {"message": "boom"}}\n\n',
        "error: boom\n\n",
        '{\n  "error": {\n    "message": "boom"\n  }\n}\n',
    ],
)
def test_every_form_of_an_error(error):
    assert read(SSE + error) == [*EVENTS, {"error": {"message": "boom"}}]


def test_without_blank_lines_a_name_belongs_to_the_data_after_it():
    assert read(f'data: {LINES[0]}\nevent: error\ndata: {{"code": 1}}\n') == [EVENTS[0], {"error": {"code": 1}}]


def test_the_name_of_an_event_supplies_a_missing_type():
    assert read("event: message_stop\ndata: {}\n\nevent: ping\ndata: still here\n\n") == [{"type": "message_stop"}]


@pytest.mark.parametrize(
    ("headers", "payload"),
    [
        ({":message-type": "exception", ":exception-type": "throttlingException"}, b'{"message": "slow", "p": "a"}'),
        ({":message-type": "exception", ":exception-type": "throttlingException"}, b"slow"),
        ({":message-type": "error", ":error-code": "throttlingException", ":error-message": "slow"}, b""),
    ],
)
def test_a_binary_error(headers, payload):
    assert read(frame(headers, payload)) == [{"error": {"type": "throttlingException", "message": "slow"}}]


def test_aggregate_sse_reads_binary_frames():
    result = unstream.aggregate_sse(BODIES["binary"])
    assert result["output"]["message"]["content"] == [EVENTS[1]["contentBlockDelta"]["delta"]]


def test_binary_headers_of_every_type():
    sizes = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 6: 2, 8: 8, 9: 16}
    headers = b"".join(b"\1x" + bytes([kind]) + bytes(size) for kind, size in sizes.items())
    assert read(event_frame(EVENTS[0], headers)) == EVENTS[:1]


def test_any_damaged_byte_of_a_frame_is_an_error():
    first, second = map(event_frame, EVENTS)
    for place in range(len(second)):
        with pytest.raises(UnstreamError, match=r"frame 2: .*checksum"):
            read(first + second[:place] + bytes([second[place] ^ 1]) + second[place + 1 :])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (sealed(struct.pack(">II", 0, 0)), "frame 1: its headers are longer"),
        (BODIES["binary"] + sealed(struct.pack(">II", 2**30, 0)), "frame 3: .*64 MiB"),
        (frame({":event-type": "chunk"}, b"{"), "frame 1: .*cannot be read"),
        (frame({}, b"{}", b"\1x\x63"), "frame 1: .*cannot be read"),
        ("\n<html>", "line 2: an HTML page"),
        (b"\x1f\x8b\x08", "not UTF-8"),
        (f"data: {LINES[0][:-1]}\n\n{SSE}", "line 1: not valid JSON"),
        (f"data: {LINES[0][:-1]}\ndata: {LINES[1]}", "line 1: not valid JSON"),
        (f"{SSE}{LINES[0][5:]}\n\n{SSE}", "line 5: neither"),
        (f"{LINES[0]}\n{LINES[0][:-1]}\n{LINES[1]}\n", "line 2: not valid JSON"),
        (f"{LINES[0]}\nnonsense\n{LINES[1]}\n", "line 2: not valid JSON"),
        ('{"a": ' + "9" * 5000 + "x}\n", "line 1: not valid JSON"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_broken_body_names_the_place(body, message):
    with pytest.raises(UnstreamError, match=message):
        read(body)


@given(st.sampled_from(list(BODIES.values())), st.integers(0, 200), st.integers(0, 9), st.binary(max_size=6))
def test_damage_raises_no_other_error(body, place, length, junk):
    with suppress(UnstreamError):
        assert len(read(body[:place], junk, body[place + length :])) <= len(EVENTS) + 3
