"""Captures as people paste them: in logs, among commands and chatter, and as literals."""

import json
import pprint
import textwrap
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstream import UnstreamError
from unstream._capture.paste.reader import PasteReader
from unstream._capture.source import Source
from unstream._capture.split import read_responses

from ..support import wire
from ..support.server import DONE, sse

#: Model text that looks like all the things that a paste has around its chunks.
TEXT = "> $ curl -d '{\"a\": [1}'\n12:00 INFO data: [DONE] \x1b[0m <A.B: 'b'> b'x' │ Foo(a=None) \\ \"\"\" é🦊"
WHOLE = wire.completion({"role": "assistant", "content": TEXT, "tool_calls": wire.CALLS})
CHUNKS = [wire.chunk({"role": "assistant", "content": TEXT})]
CHUNKS += wire.streamed(wire.completion({"role": "assistant", "tool_calls": wire.CALLS}))[1:]
LINES = [json.dumps(chunk, ensure_ascii=False) for chunk in CHUNKS]
BODY = sse([*CHUNKS, DONE])
SSE = BODY.decode()
INDENTED = "\n".join(json.dumps(chunk, indent=2) for chunk in CHUNKS)
MESSAGE = wire.message({"type": "text", "text": TEXT}, wire.use_block(wire.CALLS[0]))


def lines(items, form="{}"):
    return "".join(form.replace("{n}", str(n)).replace("{}", str(item)) + "\n" for n, item in enumerate(items, 8))


FORMS = {
    "sse": SSE,
    "json lines": lines(LINES),
    "indented json": INDENTED,
    "indented array": json.dumps(CHUNKS, indent=2),
    "indented data": lines((json.dumps(chunk, indent=2) for chunk in CHUNKS), "data: {}\n"),
    "dicts": lines(CHUNKS),
    "dicts as data": lines(CHUNKS, "data: {}\n"),
    "list": str(CHUNKS),
    "pprint": lines(pprint.pformat(chunk, width=60) for chunk in CHUNKS),
    "pprint of a list": pprint.pformat(CHUNKS, width=60),
    "iter_lines as bytes": lines(BODY.splitlines()),
    "iter_lines as strings": lines(map(repr, SSE.splitlines())),
    "bytes of json lines": lines(line.encode() for line in LINES),
    "bytes of the body": str(BODY),
    "bytes in pieces": lines(wire.pieces(BODY, 77)),
    "text in pieces": lines(map(repr, wire.pieces(SSE, 77))),
    "list of bytes": str(wire.pieces(BODY, 500)),
    "pprint of bytes": pprint.pformat(BODY),
    "no line breaks": SSE.replace("\n\n", " "),
    "without indentation": "\n".join(line.strip() for line in INDENTED.splitlines()),
    "from a web page": INDENTED.replace("  ", "\xa0 "),
    "structured log": lines(json.dumps({"level": "debug", "msg": "got", "chunk": chunk}) for chunk in CHUNKS),
    "docker's log file": lines(json.dumps({"log": line, "stream": "stdout"}) for line in SSE.splitlines(True)),
    "logfmt": lines(map(json.dumps, LINES), 'time="12:{n}" level=debug chunk={}'),
}
PREFIXES = [
    "",
    "    ",
    "> ",
    "2026-03-01 09:15:{n},120 - app.client - DEBUG - ",
    "[2026-03-01T09:15:{n}Z] [INFO] [app.client:{n}] it's here: ",
    "api-1  | ",
    "[pod/api-7d9f/api] 2026-03-01T09:15:{n}.1Z ",
    "chunk {n}: ",
    "\x1b[32m09:15:{n}\x1b[0m | \x1b[1mINFO\x1b[0m | ",
    "(APIServer pid={n}) INFO ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("paste", FORMS.values(), ids=FORMS)
def test_every_form_under_every_prefix(run, paste, prefix):
    status, out, err = run(lines(paste.split("\n"), prefix + "{}"))
    assert (status, out and json.loads(out)) == (0, WHOLE), err
    assert "skipped" in err or not prefix.strip()


CONTEXTS = ["{'user': {n}} {}", "Replica(pid={n}, ip=10.0.0.1) {}", "got model='m' chunk={} request=ab{n}"]


@pytest.mark.parametrize(
    "form", ["{n} INFO chunk: {}", "chunk={}", "got {} in 3 ms", "Out[{n}]: {}", "received [{}]", *CONTEXTS]
)
@pytest.mark.parametrize("show", [json.dumps, str, pprint.pformat, lambda chunk: json.dumps(chunk, indent=2)])
def test_a_prefix_on_the_first_line_only(run, form, show):
    status, out, err = run(lines(map(show, CHUNKS), form))
    assert (status, out and json.loads(out)) == (0, WHOLE), err


REQUEST = {"model": "m", "stream": True, "messages": [{"role": "user", "content": f"Why {LINES[0]}?"}]}
TOOL = {"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}
CHATTER = {
    "curl": f"$ curl -N localhost/v1/chat/completions \\\n  -H 'Accept: */*' \\\n  -d '{json.dumps(REQUEST)}'",
    "curl over lines": f"curl localhost --data-raw '{json.dumps(REQUEST | {'tools': [TOOL]}, indent=2)}' | tee out",
    "curl on windows": f"C:\\>curl localhost -d {json.dumps(json.dumps(REQUEST))}",
    "curl with a prompt on each line": '$ curl localhost -d \'{\n> "model": "m",\n> "input": "it\'\\\'\'s"\n> }\'',
    "curl with a broken body": 'curl localhost -d \'{"model": $MODEL, "messages": [{"content": "one\ntwo"}]}\'',
    "curl with a body that starts on its line": """curl localhost -d '{"model": "m",\n  "max_tokens": 5}'""",
    "curl with a quoted chunk": """curl localhost/replay -d '{"choices": [$FIRST]}'""",
    "commented out": f"# data: {LINES[0]}",
    "here document": f"curl localhost -d @- <<EOF\n{json.dumps(REQUEST, indent=2)}\nEOF",
    "curl -v": '* Connected\n> POST /v1 HTTP/1.1\n>\n} [5 bytes data]\n< nel: {"max_age":1}\n<\n{ [5 bytes data]',
    "prompt": "root@box:~/app (main)# ",
    "logged request": f"DEBUG Request options: { {'method': 'post', 'json_data': REQUEST} }\nsend data: {REQUEST}",
    "httpcore": "DEBUG receive_response_headers.complete return_value=(b'HTTP/1.1', 200, [(b'Date', b'Mon')])",
    "code": 'for chunk in Client(key=KEY).create(\n    messages=[{"content": ask}],\n):\n    print(chunk)',
    "prose": 'Here\'s what I get (note the "index" :( and {braces}):\n...',
    "other values": 'ChoiceDelta(content="Hi")\n{"level": "error", "error": "no cache"}\n{"city": "Porto"}',
}


@pytest.mark.parametrize("form", ["sse", "json lines", "dicts"])
@pytest.mark.parametrize("chatter", CHATTER.values(), ids=CHATTER)
def test_chatter_before_between_and_after(run, chatter, form):
    first, rest = FORMS[form].split("\n", 1)
    status, out, err = run(f"{chatter}\n{first}\n{chatter}\n{rest}{chatter}")
    assert (status, out and json.loads(out)) == (0, WHOLE), err
    assert err.count("skipped line") == 3


def test_the_report_names_what_was_skipped_but_no_key(run):
    paste = "export KEY=sk-0123456789abcdefghij\n$ python app.py\n" + lines(LINES, "INFO {}") + "Done.\n"
    assert run(paste)[2].splitlines() == [
        "unstream: skipped lines 1-2, starting with: export KEY=...",
        f"unstream: skipped line {len(LINES) + 3}: Done.",
        f"unstream: skipped the text beside the chunks on {len(LINES)} lines, first on line 3: INFO",
    ]


def test_the_report_is_short(run):
    report = run(lines(LINES, "waiting\n{}"))[2].splitlines()
    assert report[10:] == [f"unstream: skipped {len(LINES) - 10} lines more without a chunk"]


def test_curls_progress_meter(run):
    meter = "\r100  1234    0  1100  100   134    500     60  0:00:02  0:00:02 --:--:--   560"
    assert json.loads(run(SSE.replace("data: {", meter + "data: {") + "* Connection #0 left intact")[1]) == WHOLE


@pytest.mark.parametrize("prefix", ["", "api-1  | "])
@pytest.mark.parametrize("as_pasted", [str, lambda body: lines(body.encode().splitlines())])
@pytest.mark.parametrize(
    "error",
    [
        'event: error\ndata: {"message": "boom"}\n\n',
        'data: {"message": "boom"}\nevent: error\n\n',
        "event: error\ndata: boom\n\n",
        'error: {"message": "boom"}\n\n',
        "error: boom\n\n",
        '{\n  "error": {\n    "message": "boom"\n  }\n}\n',
        "Traceback (most recent call last):\nopenai.APIError: Error code: 500 - {'error': {'message': 'boom'}}\n",
    ],
)
def test_every_form_of_an_error(run, error, as_pasted, prefix):
    if as_pasted is not str and not error.startswith(("event", "data", "error")):
        as_pasted = lambda body: str(body.encode())  # noqa: E731
    status, out, _ = run(textwrap.indent(as_pasted(sse(CHUNKS[:2]).decode() + error), prefix, lambda _: True))
    assert (status, json.loads(out)["error"]) == (1, {"message": "boom"})


@pytest.mark.parametrize("form", ["{}", "12:{n} DEBUG {}"])
@pytest.mark.parametrize("show", [str, lambda line: line.encode()])
def test_named_events(run, form, show):
    start, *rest = wire.message_events(MESSAGE)
    body = sse([start, {"type": "ping"}, b"event: ping\ndata: hello\n\n: waiting\n\n", *rest]).decode()
    status, out, _ = run(lines(map(show, body.splitlines()), form))
    assert (status, json.loads(out)) == (0, MESSAGE)


def test_a_named_error_under_another_prefix(run):
    status, out, _ = run(f'INFO data: {LINES[0]}\nWARN event: error\nWARN data: {{"message": "boom"}}')
    assert (status, json.loads(out)["error"]) == (1, {"message": "boom"})


SHOWS = {
    "sse": lambda chunk: f"data: {json.dumps(chunk)}",
    "json": json.dumps,
    "dict": str,
    "object": lambda chunk: "Chunk(" + ", ".join(f"{key}={value!r}" for key, value in chunk.items()) + ")",
    "bytes": lambda chunk: str(sse([chunk])),
}


def merged(paste):
    return list(read_responses(PasteReader(), Source([paste]).as_text()))


@pytest.mark.parametrize("prefix", ["", "12:{n} INFO "])
@pytest.mark.parametrize("show", SHOWS.values(), ids=SHOWS)
@pytest.mark.parametrize("events", [CHUNKS[1:5], wire.message_events(MESSAGE)[1:5]], ids=["chat", "anthropic"])
@pytest.mark.parametrize("broken", [1, 2])
def test_a_chunk_that_has_lost_its_end_is_an_error_that_names_its_line(events, show, prefix, broken):
    shown = list(map(show, events))
    for end in range(12, len(shown[broken])):
        paste = lines([*shown[:broken], shown[broken][:end], *shown[broken + 1 :]], prefix + "{}")
        with pytest.raises(UnstreamError, match=f"^line {broken + 1}: "):
            merged(paste)


@pytest.mark.parametrize("show", [SHOWS[name] for name in ("sse", "json", "dict")])
def test_a_chunk_that_has_lost_its_start_is_an_error_that_names_its_line(show):
    first, second, *rest = map(show, CHUNKS)
    for start in range(second.index("{") + 1, second.index("finish_reason")):
        with pytest.raises(UnstreamError, match=r"^line 2: "):
            merged(lines([first, second[start:], *rest]))


@pytest.mark.parametrize("show", [pprint.pformat, lambda chunk: json.dumps(chunk, indent=2)])
def test_a_chunk_of_several_lines_that_has_lost_some(show):
    first, second, third = map(show, CHUNKS[1:4])
    kept = second.split("\n")
    for count in range(1, len(kept)):
        with pytest.raises(UnstreamError, match=f"^line {first.count(chr(10)) + 2}: "):
            merged(lines([first, *kept[:count], third]))


@pytest.mark.parametrize("form", ["dicts", "pprint", "list", "bytes in pieces"])
def test_a_cut_at_the_end_prints_the_partial_result(run, form):
    status, out, err = run(FORMS[form][: len(FORMS[form]) // 2] + "\n$ ")
    assert (status, json.loads(out)["choices"][0]["message"]["content"]) == (1, TEXT)
    assert "stops in the middle" in err


def test_an_unclosed_chunk_is_an_error_even_if_the_paste_has_lost_its_indentation():
    paste = FORMS["without indentation"].replace("]\n}\n{", ']\n,\n"usage": {}\n{', 1)
    with pytest.raises(UnstreamError, match=r"^line 2: "):
        merged(f"{LINES[0]}\n{paste}")


def test_raw_pieces_are_not_taken_for_lines(run):
    head, middle, tail = sse([wire.chunk({"content": "}data: x"}, "stop")]).partition(b"data: x")
    out = run(lines([b": hello\n\n", head, middle + tail]))[1]
    assert json.loads(out)["choices"][0]["message"]["content"] == "}data: x"


def test_an_event_of_an_unknown_type_is_no_chatter():
    start, *rest = wire.message_events(MESSAGE)
    (response,) = merged(lines([start, {"type": "novelty"}, *rest]))
    assert response.aggregator.chunk_count == len(rest) + 2


def test_a_field_whose_name_python_reserves(run):
    assert json.loads(run("Chunk(choices=[Choice(delta=Delta(content='a'))], from_='b')")[1])["from"] == "b"


def test_an_array_on_one_line_may_be_larger_than_the_limit_for_a_line(run, monkeypatch):
    monkeypatch.setattr("unstream._capture.paste.reader.MAX_EVENT_BYTES", 100_000)
    out = run(json.dumps([wire.chunk({"content": "a"})] * 2000))[1]
    assert json.loads(out)["choices"][0]["message"]["content"] == "a" * 2000


def test_nothing_is_evaluated(run, tmp_path):
    status, _, err = run(f"Chunk(id=open({str(tmp_path / 'made')!r}, 'w'), choices=[])")
    assert (status, (tmp_path / "made").exists()) == (2, False)
    assert "line 1: neither JSON nor a printed Python object" in err


def test_two_lists_are_two_responses():
    assert len(merged(f"{CHUNKS[1:4]}\n{CHUNKS[1:4]}")) == 2


@pytest.mark.parametrize("form", ["data: {}\n", "12:{n} INFO {}\nwaiting {n}"])
def test_memory_does_not_grow_with_the_paste(form):
    def peak(count):
        block = lines([json.dumps(wire.chunk({"content": ""}))] * 100, form).encode()
        tracemalloc.start()
        try:
            list(read_responses(PasteReader(), [block] * count))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) < peak(3) + 50_000


@given(st.text(), st.sampled_from(list(SHOWS.values())), st.sampled_from(PREFIXES))
def test_any_model_text_stays(text, show, prefix):
    (response,) = merged(
        lines(map(show, [wire.chunk({"content": "a" + text}), wire.chunk(finish="stop")]), prefix + "{}")
    )
    assert response.aggregator.finish()["choices"][0]["message"]["content"] == "a" + text


@given(st.sampled_from(list(FORMS.values())), st.integers(0, 900), st.integers(0, 40), st.text("{}[]()'\"\\\n<>=b ,:"))
def test_damage_raises_no_other_error(paste, place, length, junk):
    try:
        assert merged(paste[:place] + junk + paste[place + length :])
    except UnstreamError as error:
        assert "line" in str(error)
