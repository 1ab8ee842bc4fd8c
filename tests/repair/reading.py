"""An irregular stream that every SDK can parse, and a reader for any SDK's stream."""

import asyncio

import pytest

from ..support.wire import chunk, fragment

BOTH_WAYS = pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])
#: Two calls that are interleaved and out of order, with a placeholder and repeated names.
IRREGULAR = [
    chunk({"role": "assistant", "content": "Looking."}),
    chunk({"tool_calls": [fragment(2, '{"zone":', "clock", "y"), fragment(1, "{}", "weather", "x")]}),
    chunk({"tool_calls": [fragment(1, '{"city":', "weather")]}),
    chunk({"content": " Still looking.", "tool_calls": [fragment(2, '"WET"}', "clock")]}),
    chunk({"tool_calls": [fragment(1, '"Porto"}', "weather")]}),
    chunk(finish="tool_calls"),
]
CALLS = {0: [["x", "weather", '{"city":"Porto"}'], ["y", "clock", '{"zone":"WET"}']]}


def read(sdk, client, asynchronous, wrap=lambda stream: stream, **request):
    """The chunks that an application gets from one call, and the exception that follows them, if any does."""
    chunks = []

    async def main():
        async for each in wrap(await sdk.create(client, asynchronous=True, **request)):
            chunks.append(each)

    try:
        if asynchronous:
            asyncio.run(main())
        else:
            for each in wrap(sdk.create(client, **request)):
                chunks.append(each)
    except Exception as error:
        return chunks, error
    return chunks, None
