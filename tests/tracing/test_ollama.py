"""What is particular to ollama."""

import base64

import pytest

import unstream

from ..support.native_sdks import OLLAMA, TEXT
from ..support.process import run_python

ollama = pytest.importorskip("ollama")

ENDING = {"model": "m-1", "done": True, "done_reason": "stop", "prompt_eval_count": 11, "eval_count": 7}
GENERATED = [{"model": "m-1", "response": "It is ", "done": False}, ENDING | {"response": "mild in Porto."}]


def test_generate(server, sink):
    script = server.play(list(map(OLLAMA.encode, GENERATED)), ENDING | {"response": TEXT})
    client = OLLAMA.track(OLLAMA.client(script.url), sink)
    client.generate("m", "How is Porto?", images=[b"\x89PNG"])
    list(client.generate("m", "How is Porto?", images=[b"\x89PNG"], stream=True))
    assert [span.output for span in sink.spans] == [ENDING | {"response": TEXT}] * 2
    assert [span.input for span in sink.spans] == [request.body for request in script.requests]
    assert sink.spans[0].input["images"] == [base64.b64encode(b"\x89PNG").decode()]


def test_other_calls_are_untouched(server, sink):
    script = server.play([b'{"status": "success"}\n'], {"embeddings": [[0.5]]})
    client = OLLAMA.track(OLLAMA.client(script.url), sink)
    assert client.embed("m", "Hi").embeddings == [[0.5]]
    progress = client.pull("m", stream=True)
    assert (progress.gi_code.co_name, [each.status for each in progress]) == ("inner", ["success"])
    assert not sink.spans


def test_a_tracked_client_outlasts_uninstrument(server, sink):
    client, other = OLLAMA.client(server.play(OLLAMA.events(OLLAMA.text)).url), unstream.MemorySink()
    unstream.instrument(other)
    try:
        early = OLLAMA.create(OLLAMA.track(client, sink))
    finally:
        unstream.uninstrument()
    list(early), list(OLLAMA.create(client))
    assert (len(sink.spans), len(other.spans)) == (2, 1)


def test_the_functions_of_the_module(server):
    program = """
        import os, sys, unstream
        os.environ["OLLAMA_HOST"] = sys.argv[1]
        from ollama import chat, generate
        unstream.instrument(sink := unstream.MemorySink())
        list(generate("m", "Hi", stream=True))
        chat("m", [])
        print(*[span.status for span in sink.spans])
    """
    script = server.play(list(map(OLLAMA.encode, GENERATED)), OLLAMA.text)
    assert run_python(program, script.url).stdout == "ok ok\n"
