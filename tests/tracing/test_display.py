"""The console summary and the notebook card."""

from ..support import wire
from ..support.sdks import OPENAI

HOSTILE = "<script>\x1b[2J\n"


def call(server, sink, whole):
    list(OPENAI.create(OPENAI.track(OPENAI.client(server.play(OPENAI.events(whole)).url), sink)))


def test_the_default_sink_summarises_without_message_text(server, capsys):
    call(server, None, wire.TOOLS)
    out, line = capsys.readouterr()
    assert (out, line.count("\n")) == ("", 1)
    assert all(fact in line for fact in ("openai m-1 | ok", "11 tokens in, 7 out", "tools: weather, clock"))
    assert "Porto" not in line and "Looking" not in line


def test_model_text_stays_text(server, sink, capsys):
    whole = wire.completion(
        {"role": "assistant", "content": HOSTILE, "tool_calls": [wire.call(HOSTILE, HOSTILE, a=HOSTILE)]}
    )
    call(server, None, whole)
    assert capsys.readouterr().err.endswith("tools: <script>\\x1b[2J\\n\n")
    call(server, sink, whole)
    html = sink.spans[0]._repr_html_()
    assert "<script>" not in html
    assert html.count("&lt;script&gt;") == 4
