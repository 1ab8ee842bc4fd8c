"""The command line, on captures as people save them."""

import json
import subprocess
import sys

import pytest

from unstream._cli import main

from ..support import wire
from ..support.server import DONE, sse
from ..support.wire import chunk, fragment

WHOLE = wire.completion({"role": "assistant", "content": "Olá\u2028\u0085 🦊", "tool_calls": wire.CALLS})
CHUNKS = wire.streamed(WHOLE)
LINES = [json.dumps(each, ensure_ascii=False) for each in CHUNKS]
CLEAN = "".join(f"data: {line}\n\n" for line in [*LINES, "[DONE]"])
HEADERS = "HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200 \r\ncontent-type: text/event-stream\r\n\r\n"
FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "comments and fields": CLEAN.replace("data: ", ": hello\nevent: message\nid: 7\nretry: 5\ndata: "),
    "no space": CLEAN.replace("data: ", "data:"),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "indented": CLEAN.replace("data: ", "    data: "),
    "no done, no last newline": CLEAN.removesuffix("\n\ndata: [DONE]\n\n"),
    "curl -i": HEADERS + CLEAN,
    "data over several lines": "".join(
        "data: " + json.dumps(each, indent=1).replace("\n", "\ndata: ") + "\n\n" for each in CHUNKS
    ),
    "json lines": "\n".join(LINES),
    "json lines, windows": "\ufeff" + "\r\n".join([*LINES, "[DONE]", ""]),
    "json lines under headers": HEADERS + "\n".join(LINES),
    "fenced": f"```text\n{CLEAN}```",
    "fenced json lines, with a comment": "# from staging\n```json\n" + "\n".join(LINES) + "\n```",
    "array": json.dumps(CHUNKS, ensure_ascii=False),
    "indented array": json.dumps(CHUNKS, indent=2),
    "indented objects": "\n".join(json.dumps(each, indent=2) for each in CHUNKS),
}


def documents(text):
    return json.loads("[" + text.replace("}\n{", "},{") + "]")


@pytest.mark.parametrize("capture", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_result(run, capture):
    status, out, err = run(capture)
    assert (status, json.loads(out), err) == (0, WHOLE, "")


@pytest.mark.parametrize(
    "form", ["clean", "no blank lines", "data over several lines", "json lines", "array", "indented array"]
)
def test_a_cut_at_any_byte_prints_the_partial_result(run, form):
    data = FORMS[form].encode()
    start = data.index(b"Ol")
    for end in range(start, start + 700, 3):
        status, out, err = run(data[:end] + b"\n" * (end % 2 and data[end - 1] < 128))
        assert (status, json.loads(out)["id"], "incomplete" in err) == (1, "c1", True), data[:end]


def test_large_captures_in_every_framing(run):
    words = [f"é{number} " for number in range(3000)]
    chunks = [*(chunk({"content": word}) for word in words), chunk(finish="stop")]
    for capture in (sse(chunks), json.dumps(chunks, ensure_ascii=False), "\n".join(map(json.dumps, chunks))):
        assert json.loads(run(capture)[1])["choices"][0]["message"]["content"] == "".join(words)


OTHER = wire.streamed(wire.TEXT)
RENAMED = [each | {"id": "c2"} for each in OTHER]
MESSAGE = wire.message_events(wire.message({"type": "text", "text": "Hi"}))
RESPONSE = wire.response_events(wire.response(wire.text_item("Hi")))
RUN = wire.run_events(content=[(0, "Hi")])


@pytest.mark.parametrize(
    ("first", "between", "second", "status"),
    [
        (CHUNKS, [DONE], OTHER, 0),
        (CHUNKS, [], OTHER, 0),
        (CHUNKS, [], RENAMED, 0),
        (CHUNKS[:3], [], RENAMED, 1),
        (CHUNKS[:3], [HEADERS.encode()], OTHER, 1),
        (CHUNKS, [], MESSAGE, 0),
        (MESSAGE, [], MESSAGE, 0),
        (RESPONSE[:4], [], RESPONSE, 1),
        (RUN, [], RUN, 0),
    ],
)
def test_several_responses_come_out_separately(run, first, between, second, status):
    apart = [json.loads(run(sse(each))[1]) for each in (first, second)]
    together = run(sse([*first, *between, *second]))
    assert (together[0], documents(together[1])) == (status, apart)


@pytest.mark.parametrize(
    ("capture", "message"),
    [
        ("", "the input is empty"),
        (" \n\n", "the input is empty"),
        ("\n<!DOCTYPE html><h1>502</h1>", "line 2: an HTML page"),
        (HEADERS + "<html>", "line 6: an HTML page"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (CLEAN.encode("latin-1", "replace"), "line 3: not UTF-8"),
        ("\n".join(LINES).encode("latin-1", "replace"), "line 2: not UTF-8"),
        (CLEAN.replace(LINES[2], LINES[2][:40]), "line 5: not valid JSON"),
        (FORMS["no blank lines"].replace(LINES[2], LINES[2][:40]), "line 3: not valid JSON"),
        ("\n".join(f"data: {line}" for line in LINES).replace(LINES[2], LINES[2][:40]), "line 3: not valid JSON"),
        (CLEAN.replace(f"data: {LINES[2]}", LINES[2][9:]), "line 5: a part of a chunk"),
        ("\n".join(LINES).replace(LINES[2], LINES[2][:-1]), "line 3: not valid JSON"),
        (CLEAN.replace(LINES[2], "42"), "line 5, chunk 3: a value of type int is not a chunk"),
        ("\n".join(LINES)[:-1] + ",,}", f"line {len(LINES)}: not valid JSON"),
        ("Bad Gateway", "line 1"),
        ('data: {"type": "unknown"}', "known stream protocol"),
        ('{"detail": "Not Found"}', "no whole chunk"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) and len(value) < 70 else "",
)
def test_an_unreadable_capture_gets_one_message(run, capture, message):
    status, out, err = run(capture)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_missing_file(tmp_path, capsys):
    assert main([str(tmp_path / "none")]) == 2
    assert "No such file" in capsys.readouterr().err


def test_an_error_body(run):
    status, out, _ = run(HEADERS + json.dumps({"error": {"message": "bad key"}}, indent=2))
    assert (status, json.loads(out)["error"]) == (1, {"message": "bad key"})


def test_standard_input():
    done = subprocess.run([sys.executable, "-m", "unstream", "-"], input=CLEAN.encode(), capture_output=True)
    assert (done.returncode, json.loads(done.stdout)) == (0, WHOLE)


def test_explain(run):
    fragments = [fragment(0, "{}", "f", "x"), fragment(1, '{"b"', "g", "y"), fragment(0, '{"a":1}'), fragment(1, ":")]
    assert run(sse(wire.calling(*fragments)), "--explain")[:2] == (
        0,
        """\
Response: chat, m-1, c1
6 chunks, complete

Choice 0, finish reason: tool_calls
  call 0: f, id x
    arguments: {"a":1}
  call 1: g, id y
    arguments: {"b":
    not valid JSON: Expecting value at character 6

Timeline, one chunk a column
  choices[0].tool_calls[0]  .#.#..  chunks 2-4
  choices[0].tool_calls[1]  ..#.#.  chunks 3-5

Irregularities
  chunk 2: arguments were resent or followed a {} placeholder; kept once
  chunk 3: a finished call's arguments are not valid JSON; left as sent
""",
    )


@pytest.mark.parametrize(
    ("events", "lane"),
    [(MESSAGE, "content[0].text"), (RESPONSE, "output[0].content[0].text"), (RUN, "messages[0].content[0].text.value")],
)
def test_explain_other_protocols(run, events, lane):
    out = run(sse(events), "--explain")[1]
    assert "text: Hi" in out
    assert f"  {lane}  " in out


@pytest.mark.parametrize("options", [(), ("--explain",)])
def test_control_characters_never_reach_the_terminal(run, options):
    hostile = "\x1b[2J\x9b\x7f\u202e\r\ud83e"
    events = [
        chunk(
            {"content": hostile, hostile: "a", "tool_calls": [fragment(0, hostile, hostile, hostile)]},
            hostile,
            model=hostile,
        )
    ]
    _, out, err = run(sse([*events, {"error": hostile}]), *options)
    assert (out + err).replace("\n", "").isprintable()
    assert options or json.loads(out)["model"] == hostile
