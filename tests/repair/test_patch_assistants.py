"""`patch_openai()` on the Assistants event handlers."""

import asyncio

import openai
import pytest

import unstream

from ..support.sdks import OPENAI
from ..support.server import DONE
from ..support.wire import fragment, run_events

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
RUN = {"thread_id": "t", "assistant_id": "a"}
X, Y = ("x", "f", '{"a":1}'), ("y", "g", '{"b":2}')
SHAPES = {
    "duplicate index": [[fragment(0, "", "f", "x"), fragment(0, '{"a":1}')], [fragment(1, '{"b":2}', "g", "y")]],
    "out of order and sparse": [[fragment(900, '{"b":2}', "g", "y")], [fragment(3, '{"a":1}', "f", "x")]],
    "interleaved": [
        [fragment(0, '{"a"', "f", "x"), fragment(1, '{"b"', "g", "y")],
        [fragment(1, ":2}")],
        [fragment(0, ":1}")],
    ],
    "repeated header": [[fragment(0, piece, "f", "x")] for piece in ('{"a"', ":1}")]
    + [[fragment(1, '{"b":2}', "g", "y")]],
    "two ids at one index": [[fragment(0, '{"a":1}', "f", "x")], [fragment(0, '{"b":2}', "g", "y")]],
    "no index": [[fragment(None, '{"a"', "f", "x")], [fragment(None, ":1}")], [fragment(None, '{"b":2}', "g", "y")]],
}


def brief(call):
    return call.id, call.function.name, call.function.arguments


class Recorder(openai.AssistantEventHandler):
    def __init__(self):
        super().__init__()
        self.done = []

    def on_tool_call_done(self, tool_call):
        self.done.append(brief(tool_call))


@pytest.fixture(autouse=True)
def patched():
    with unstream.patch_openai():
        yield


@pytest.mark.parametrize("groups", SHAPES.values(), ids=SHAPES)
def test_each_call_is_done_once_and_whole(server, groups):
    url = server.play([*run_events(*groups), DONE]).url
    with OPENAI.client(url).beta.threads.runs.stream(**RUN, event_handler=Recorder()) as stream:
        stream.until_done()

    async def main():
        async with OPENAI.client(url, True).beta.threads.runs.stream(**RUN) as stream:
            return await stream.get_final_run_steps()

    assert stream.done == [brief(call) for call in asyncio.run(main())[0].step_details.tool_calls] == [X, Y]


def test_content_out_of_order(server):
    url = server.play([*run_events(content=[(1, "wor"), (0, "hel"), (1, "ld"), (0, "lo")]), DONE]).url
    with OPENAI.client(url).beta.threads.runs.stream(**RUN) as stream:
        assert [part.text.value for part in stream.get_final_messages()[0].content] == ["hello", "world"]
